"""Where each row's cluster comes from: a column, a model, or the nearest known row."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import issparse

from validator.arrays import Array
from validator.matrices import Matrix, dense, nonzeros
from validator.models.model import Model
from validator.subject.labels import factorize
from validator.subject.rows import Labeller, Rows


@dataclass(frozen=True)
class Recorded:
    column: str

    def __call__(self, rows: Rows) -> Any:
        return rows.column(self.column)


@dataclass(frozen=True, eq=False)
class Predicted:
    model: Model

    def __call__(self, rows: Rows) -> Any:
        return self.model.predict(rows.prepared_by(self.model))


@dataclass(frozen=True, eq=False)
class Fitted:
    """The `labels_` of a model that cannot predict, which belong to the fitted rows by position."""

    labels: Array

    def __call__(self, rows: Rows) -> Any:
        return self.labels[rows.start : rows.start + len(rows)]


@dataclass(frozen=True, eq=False)
class Nearest:
    """New rows for a model that cannot predict: each takes the label of its nearest known row."""

    index: Any
    labels: Array
    origin: Array
    is_sparse: bool

    @classmethod
    def among(cls, points: Matrix, labels: Array, metric: Any, options: dict[str, Any]) -> Nearest:
        from sklearn.neighbors import NearestNeighbors

        # Only a column that is mostly filled can lie far from zero.
        origin = np.zeros(points.shape[1])
        if metric == "euclidean" and (filled := nonzeros(points) > points.shape[0] / 2).any():
            origin[filled] = np.median(dense(points[:, filled]), axis=0)
        others = {key: value for key, value in options.items() if key != "p"}
        index = NearestNeighbors(n_neighbors=1, metric=metric, p=options.get("p", 2), metric_params=others or None)
        is_sparse = issparse(points) and not origin.any()
        return cls(index.fit(points if is_sparse else dense(points) - origin), labels, origin, is_sparse)

    def assign(self, points: Matrix) -> Array:
        points = points if self.is_sparse else points - self.origin
        return np.asarray(self.labels[self.index.kneighbors(points, return_distance=False)[:, 0]])

    def __call__(self, rows: Rows) -> Any:
        return self.assign(rows.matrix if self.is_sparse else rows.points)


@dataclass(frozen=True, eq=False)
class Renamed:
    """A model's labels under the names that the recorded labels give them."""

    source: Labeller
    names: dict[str, str] = field(default_factory=dict)

    def __call__(self, rows: Rows) -> Any:
        codes, labels = factorize(self.source(rows))
        return np.array([*(self.names.get(label, label) for label in labels), None], object)[codes]
