"""The `Model` protocol: all that the rest of the program knows of a fitted model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

import pandas as pd

from validator.arrays import Array

if TYPE_CHECKING:
    from validator.models.categories import Categories
    from validator.reading.table import DataTable
    from validator.supervised.estimator import SupervisedClustering


@dataclass(frozen=True)
class StepRecord:
    name: str
    settings: Mapping[str, Any]
    stopped_early: bool
    unseeded: bool
    # It was saved by another version of scikit-learn, and is not known to answer as it did there.
    unchecked: bool = False


@dataclass(frozen=True)
class FitRecord:
    """What a model keeps of the rows that it was fitted on. Whatever it does not keep is None.

    `shares` and `centres` are by the model's own label. Only centres that are means are given. They and `mean_square`
    (the mean squared distance from a row to its centre, if the fit was not weighted) are in the model's space.
    `labels` names the clusters of a model that keeps no shares.
    """

    rows: int | None = None
    shares: dict[str, float] | None = None
    centres: dict[str, Array] | None = None
    mean_square: float | None = None
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class ScaledColumn:
    """A column's `values` as they reach a scaler, beside what the scaler learned from the fitted rows.

    By `kind`, `center` and `spread` are the mean and standard deviation, the median and interquartile range, or the
    minimum and range. `name` is the data's name for the column, for as long as the steps before can tell.
    """

    name: str
    values: Array
    kind: Literal["mean", "median", "range"]
    center: float
    spread: float


@dataclass(frozen=True)
class KeptRows:
    """The fitted rows at `positions`, and the function that turns the data's rows into the same form."""

    positions: Array
    rows: Any
    prepare: Callable[[pd.DataFrame], Any]


class Model(Protocol):
    """A frame holds the data's columns; `prepare` turns it into rows of the model's space, which `predict` takes."""

    # What it is

    @property
    def algorithm(self) -> str:
        """The name of the clustering step."""

    @property
    def description(self) -> str:
        """The names of the steps, in order."""

    @property
    def step_records(self) -> list[StepRecord]:
        """Every step, nested ones too. The clustering step is the last."""

    @property
    def saved_with(self) -> str | None:
        """The scikit-learn version that saved it, if that is not the running one."""

    @property
    def notes(self) -> list[str]:
        """What a reader of the report should know about how it was read."""

    @property
    def supervised(self) -> SupervisedClustering | None:
        """The estimator itself, if its clusters were built on a target."""

    @property
    def is_density_based(self) -> bool: ...

    # Its inputs

    @property
    def columns(self) -> tuple[str, ...]:
        """The data's names for the inputs that it reads, in its own order. Empty until `bound_to` is called."""

    @property
    def fitted_names(self) -> list[str] | None: ...

    @property
    def needed_names(self) -> list[str] | None:
        """The fitted names, less those that it takes in only to drop."""

    @property
    def fitted_width(self) -> int | None: ...

    @property
    def categories(self) -> dict[int, Categories]:
        """What its encoders learned, by position in `columns`."""

    @property
    def document_columns(self) -> list[str]:
        """Inputs that a text vectorizer reads, which differ in nearly every row without being identifiers."""

    def for_table(self, table: DataTable) -> Model:
        """Itself, taking this table's columns where it was fitted on flags of them or on other spellings."""

    def bound_to(self, columns: Sequence[str]) -> Model: ...

    def tried_on(self, first_rows: Callable[[], pd.DataFrame]) -> Model:
        """Itself, with whatever it does not record worked out from some rows. It may raise `InputError`."""

    # Its space

    @property
    def takes_sparse(self) -> bool:
        """Whether `prepare`, `scaled_columns` and `refit` also take its columns as a sparse matrix."""

    def prepare(self, frame: pd.DataFrame) -> Any: ...

    def last_inputs(self, frame: pd.DataFrame) -> Any:
        """The rows as the last step receives them. That is `prepare`, unless that step makes a space of its own."""

    @property
    def metric(self) -> tuple[Any, dict[str, Any]]:
        """Its own distance and that distance's options, in scikit-learn's terms."""

    @property
    def space_description(self) -> str | None:
        """A sentence on its space. None if it has no step before the clustering."""

    def space_names(self, features: Sequence[str]) -> list[str]:
        """What the columns of its space are called, as far as the steps can tell."""

    def category_positions(self, prepared: pd.DataFrame) -> list[int]:
        """The columns of its space whose values it only matches, whatever their type."""

    @property
    def level_weight(self) -> float:
        """What the flag of one such value is worth, beside a number."""

    @property
    def is_one_to_one(self) -> bool:
        """Whether each step turns one column into one column, as a scaler does."""

    @property
    def space_is_unknown(self) -> bool:
        """Whether it prepares the rows out of sight, as a user's class with only `predict` may."""

    @property
    def is_embedded(self) -> bool:
        """Whether its space has gaps that the features lack: those of UMAP, t-SNE or a tree's SHAP values."""

    @property
    def units_matter(self) -> bool:
        """False if it learns each feature's spread, as most mixtures do."""

    @property
    def is_costly(self) -> bool:
        """Whether `prepare` takes about a millisecond for each row."""

    # Its answers

    @property
    def can_predict(self) -> bool: ...

    def predict(self, prepared: Any) -> Array: ...

    @property
    def has_probabilities(self) -> bool: ...

    def probabilities(self, prepared: Any) -> Array: ...

    def fitted_labels(self) -> Array:
        """The labels of the fitted rows, in their order. Every model that cannot predict has them."""

    # What it keeps of the fitted rows

    @property
    def fit_record(self) -> FitRecord: ...

    def scaled_columns(self, frame: pd.DataFrame) -> list[ScaledColumn]: ...

    @property
    def kept_rows(self) -> KeptRows | None: ...

    def close_pairs(self, most: int) -> Array:
        """Positions of about `most` pairs of fitted rows that it found close to each other. There may be none."""

    # Fitting it again

    @property
    def why_no_refit(self) -> str | None: ...

    @property
    def needs_target(self) -> bool: ...

    @property
    def takes_seed(self) -> bool: ...

    @property
    def takes_weights(self) -> bool:
        """Whether a refit with `weights` equals one on the rows repeated."""

    @property
    def settings(self) -> dict[str, Any]:
        """Those of the clustering step."""

    @property
    def setting_names(self) -> list[str]:
        """What `refit` can change: the clustering step's settings by name, and any step's as `step__name`."""

    @property
    def count_parameter(self) -> str | None:
        """The setting for the number of clusters, if one is in use."""

    def refit(
        self,
        frame: pd.DataFrame,
        seed: int,
        changes: Mapping[str, Any],
        target: Any = None,
        weights: Array | None = None,
    ) -> Model:
        """A copy with these settings changed, fitted through all its steps.

        Settings that depend on the number of rows, changed ones too, are carried over from the fitted rows to these.
        """

    def own_labels(self, frame: pd.DataFrame) -> Array:
        """The labels of the frame that it was just fitted on, given in the same way as those that are assessed."""
