"""Rows that were drawn from a data set. Sparse ones stay sparse until their `frame` or `points` are asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from validator.arrays import Array
from validator.matrices import Matrix, dense, named_columns
from validator.models.model import Model


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Rows in random order. Features that were given as a sparse matrix are in `sparse`, and all else in `table`.

    `weights` is how many members of the population a row stands for. `groups` is the same for one customer's rows
    and for copies of a row, which are no evidence about each other. `positions` are the rows' places in the table,
    and `complete` says that no row was left undrawn.
    """

    features: pd.Index
    table: pd.DataFrame
    sparse: Any
    matrix: Matrix
    codes: Array
    weights: Array
    groups: Array
    positions: Array
    complete: bool

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The features, and every column with a role."""
        return self.table if self.sparse is None else self.columns([*self.features, *self.table])

    @cached_property
    def points(self) -> Array:
        return dense(self.matrix)

    @cached_property
    def _by_column(self) -> Any:
        return self.sparse.tocsc()

    def column(self, name: str) -> pd.Series:
        if self.sparse is None or name in self.table:
            return self.table[name]
        cells, at = self._by_column, self.features.get_loc(name)
        values, stored = np.zeros(len(self)), slice(*cells.indptr[at : at + 2])
        values[cells.indices[stored]] = cells.data[stored]
        return pd.Series(values, name=name, copy=False)

    def columns(self, names: Sequence[str]) -> pd.DataFrame:
        if self.sparse is None:
            return self.table[list(names)]
        features = [name for name in names if name in self.features]
        given = pd.DataFrame(dense(self.numbers(features)), columns=features, copy=False)
        return given if len(features) == len(names) else pd.concat([given, self.table], axis=1)[list(names)]

    def numbers(self, names: Sequence[str]) -> Matrix:
        """These numeric features as floats, which are sparse if they were given so."""
        if self.sparse is None or not {*self.table}.isdisjoint(names):
            return self.columns(names).to_numpy(np.float64)
        return named_columns(self.sparse, self.features.tolist(), names)

    def inputs(self, model: Model) -> Any:
        """What `model.prepare` takes: a sparse matrix where it can, and otherwise a frame."""
        return (
            self.numbers(model.columns)
            if model.takes_sparse and self.sparse is not None
            else self.columns(model.columns)
        )

    def take(self, chosen: Array) -> Sample:
        arrays = {name: getattr(self, name)[chosen] for name in ("matrix", "codes", "weights", "groups", "positions")}
        sparse = None if self.sparse is None else self.sparse[chosen]
        return replace(self, table=self.table.iloc[chosen].reset_index(drop=True), sparse=sparse, **arrays)

    def clustered(self) -> Sample:
        """Without noise and unlabelled rows."""
        return self if self.codes.min(initial=0) >= 0 else self.take(np.flatnonzero(self.codes >= 0))
