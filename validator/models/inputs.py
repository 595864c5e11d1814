"""Which columns an estimator reads, and the form in which it must get them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from validator.arrays import Array, holds_floats
from validator.models import column_names
from validator.models.categories import Categories, find_categories
from validator.models.steps import (
    as_csr,
    branches,
    keeps_sparse,
    reads_documents,
    working_steps,
)

if TYPE_CHECKING:
    from validator.reading.table import DataTable


def _copied(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame.copy()`, which would copy separate columns of floats three times to join them."""
    if holds_floats(frame):
        return pd.DataFrame(frame.to_numpy(copy=True), frame.index, frame.columns, copy=False)
    return frame.copy()


@dataclass(frozen=True, eq=False)
class EstimatorInputs:
    """The part of `Model` that concerns its inputs.

    `takes_array` says that the estimator gets an array, not a frame. `given_names` stand in for its own column names.
    `label_encoders` were saved beside it, each under a key.
    """

    estimator: Any
    columns: tuple[str, ...] = ()
    takes_array: bool = False
    given_names: tuple[str, ...] | None = None
    label_encoders: tuple[tuple[str, Any], ...] = ()

    @cached_property
    def steps(self) -> list[Any]:
        return working_steps(self.estimator)

    @cached_property
    def fitted_names(self) -> list[str] | None:
        names = self.given_names or getattr(self.steps[0], "feature_names_in_", None)
        return None if names is None else [str(name) for name in names]

    @cached_property
    def needed_names(self) -> list[str] | None:
        if self.fitted_names is None or not isinstance(self.steps[0], ColumnTransformer):
            return self.fitted_names
        read = {position for _, _, positions in branches(self.steps[0]) for position in positions}
        return [self.fitted_names[position] for position in sorted(read)]

    @cached_property
    def fitted_width(self) -> int | None:
        first = self.steps[0]
        if reads_documents(first):
            return 1
        kept = getattr(first, "_raw_data", getattr(first, "cluster_centroids_", None))
        return getattr(first, "n_features_in_", None if kept is None else kept.shape[1])

    @property
    def _matched(self) -> dict[int, Array]:
        """The values that the clustering step itself knows as categories, by position in its input."""
        return {}

    @cached_property
    def categories(self) -> dict[int, Categories]:
        position = {name: index for index, name in enumerate(self.needed_names or ())}
        origins = list(map(position.get, self.fitted_names)) if self.fitted_names else range(self.fitted_width or 0)
        return find_categories(self.steps[:-1], list(origins), position, self._matched)

    @property
    def document_columns(self) -> list[str]:
        return [self.columns[position] for position, found in self.categories.items() if not found.values]

    def for_table(self, table: DataTable) -> Self:
        if not (table.named and self.fitted_names and self.needed_names):
            return self
        if getattr(self.steps[0], "names_may_be_mangled", False):
            self = replace(self, given_names=tuple(column_names.unmangled(name, table) for name in self.fitted_names))
        step = column_names.encoding_for(self.fitted_names or [], self.needed_names or [], self.label_encoders, table)
        if step is None:
            return self
        step.gives_array = self.takes_array
        steps = self.estimator.steps if isinstance(self.estimator, Pipeline) else [("model", self.estimator)]
        return replace(self, estimator=Pipeline([("raw-columns", step), *steps]), takes_array=False, given_names=None)

    def bound_to(self, columns: Sequence[str]) -> Self:
        return replace(self, columns=tuple(columns))

    @cached_property
    def takes_sparse(self) -> bool:
        return self.fitted_names is None and not self.categories and all(map(keeps_sparse, self.steps))

    def _inputs(self, frame: pd.DataFrame) -> Any:
        """A copy in the form that the model was fitted on: some transformers write to what they are given."""
        if sparse.issparse(frame):
            return as_csr(frame)
        chosen = frame if frame.columns.tolist() == list(self.columns) else frame[list(self.columns)]
        if self.categories or not self.takes_array:
            chosen = _copied(chosen)
        for position, categories in self.categories.items():
            chosen[self.columns[position]] = categories.restore(chosen[self.columns[position]])
        if reads_documents(self.steps[0]):
            return chosen.iloc[:, 0]
        if self.fitted_names is not None and not self.fitted_names == self.needed_names == list(self.columns):
            chosen = chosen.set_axis(self.needed_names, axis=1).reindex(columns=self.fitted_names)
        return chosen.to_numpy(copy=True) if self.takes_array else chosen
