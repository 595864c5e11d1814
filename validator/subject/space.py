"""The space in which distances are measured: rows in, a dense matrix of finite numbers out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from validator.arrays import Array, holds_floats, nearest_others
from validator.matrices import Matrix, dense, stacked, tidied, unit_rows, zeros_by
from validator.schema.values import SpaceName

# With more non-zeros than this, products are left to the dense routines, which are far faster for each cell.
SPARSE_SHARE = 0.02


def rows_at(prepared: Any, positions: Array) -> Any:
    """Some rows of whatever a transformer returned: a CSR array if it was sparse, and otherwise a frame."""
    return sparse.csr_array(prepared)[positions] if sparse.issparse(prepared) else as_frame(prepared).iloc[positions]


def joined(parts: Sequence[Any]) -> Any:
    """Frames, or sparse matrices, one below the other."""
    if all(map(sparse.issparse, parts)):
        return stacked(parts)
    return pd.concat([as_frame(part) if sparse.issparse(part) else part for part in parts], ignore_index=True)


def as_frame(prepared: Any) -> pd.DataFrame:
    """Whatever a transformer returned, with its columns numbered."""
    if sparse.issparse(prepared):
        prepared = prepared.toarray()
    if not isinstance(prepared, pd.DataFrame):
        prepared = pd.DataFrame(np.asarray(prepared), copy=False)
    return prepared.infer_objects().set_axis(range(prepared.shape[1]), axis=1)


def row_major(prepared: Any) -> Any:
    """Floats with each row's together. k-means and `Space.points` then take them as they are, and make no copy."""
    if type(prepared) is pd.DataFrame and holds_floats(prepared):
        return pd.DataFrame(np.array(prepared.to_numpy(), order="C"), prepared.index, prepared.columns, copy=False)
    return np.ascontiguousarray(prepared) if type(prepared) is np.ndarray else prepared


@dataclass(frozen=True)
class Moments:
    """Weight, mean and summed squared deviation of each column, merged without losing digits to a large mean."""

    mass: Array
    mean: Array
    squares: Array

    @classmethod
    def of(cls, values: Array, weights: Array | None = None) -> Moments:
        weights = np.ones(len(values)) if weights is None else weights
        gaps = np.isnan(values)
        has_gaps = gaps.any()
        mass = np.einsum("i,ij->j", weights, ~gaps) if has_gaps else np.full(values.shape[1], weights.sum())
        divisor, offsets = np.where(mass > 0, mass, 1), np.empty_like(values, np.float64)

        def about(mean: Array) -> Array:
            np.subtract(values, mean, out=offsets)
            if has_gaps:
                offsets[gaps] = 0
            return offsets

        mean = weights @ (about(np.zeros(values.shape[1])) if has_gaps else values) / divisor
        # A second step removes the rounding of the first, so that a constant column has no spread at all.
        mean += weights @ about(mean) / divisor
        return cls(mass, mean, weights @ np.square(about(mean), out=offsets))

    @classmethod
    def of_sparse(cls, given: Any, weights: Array) -> Moments:
        values = tidied(given)
        cells, width = values.tocoo(), values.shape[1]
        known, stored = ~np.isnan(cells.data), weights[cells.row]
        zeros = zeros_by(np.zeros(len(weights), int), values, weights, 1)[0]
        columns, data, stored = cells.col[known], cells.data[known], stored[known]
        mass = zeros + np.bincount(columns, stored, width)
        mean = np.bincount(columns, stored * data, width) / np.where(mass > 0, mass, 1)
        return cls(mass, mean, np.bincount(columns, stored * np.square(data - mean[columns]), width) + zeros * mean**2)

    def __add__(self, other: Moments) -> Moments:
        mass, step = self.mass + other.mass, other.mean - self.mean
        share = other.mass / np.where(mass > 0, mass, 1)
        return Moments(mass, self.mean + step * share, self.squares + other.squares + step**2 * self.mass * share)

    @property
    def deviation(self) -> Array:
        return np.asarray(np.sqrt(self.squares / np.where(self.mass > 0, self.mass, 1)))


@dataclass(frozen=True)
class Space:
    """Numeric columns come first, then one column for each level of each category, 0 or `level_weight`.

    `transform` is a picklable function of the numeric columns, as they are and with gaps filled by the mean. It
    returns as many columns, and takes the place of standardising. Spaces of one name differ in `description`.
    """

    name: SpaceName
    names: tuple[str, ...]
    numeric: list[int]
    moments: Moments
    levels: dict[int, list[Any]]
    metric: Any = "euclidean"
    metric_options: dict[str, Any] = field(default_factory=dict)
    level_weight: float = 1.0
    transform: Callable[[Array], Array] | None = None
    description: str = ""
    preparation_unknown: bool = False

    @property
    def width(self) -> int:
        return len(self.numeric) + sum(map(len, self.levels.values()))

    @property
    def sources(self) -> list[str]:
        """For each column of the space, the name of the column that it came from."""
        encoded = [self.names[column] for column, levels in self.levels.items() for _ in levels]
        return [self.names[column] for column in self.numeric] + encoded

    @property
    def metric_name(self) -> str:
        return self.metric if isinstance(self.metric, str) else "the model's own function"

    @property
    def origin(self) -> Array:
        """A point amid the rows. Sums about it keep the digits of a column that lies far from zero."""
        return np.pad(self._scaled(self.moments.mean[None])[0], (0, self.width - len(self.numeric)))

    def _scaled(self, numbers: Array) -> Array:
        if self.transform:
            return self.transform(numbers)
        if self.name == "standard":
            return np.asarray(
                (numbers - self.moments.mean) / np.where(self.moments.deviation > 0, self.moments.deviation, 1)
            )
        return numbers

    def points(self, prepared: Any) -> Array:
        frame = as_frame(prepared)
        points = np.asarray((frame[self.numeric] if self.levels else frame).to_numpy(np.float64), order="C")
        if np.isnan(points).any():
            points = np.where(np.isnan(points), self.moments.mean, points)
        points = self._scaled(points)
        if self.levels:
            codes = [pd.Index(levels).get_indexer(frame[column]) for column, levels in self.levels.items()]
            flags = [code[:, None] == np.arange(len(v)) for code, v in zip(codes, self.levels.values(), strict=True)]
            points = np.hstack([points, np.hstack(flags) * self.level_weight])
        return points

    def keeps_sparse(self, prepared: Any) -> bool:
        keeps_zeros = not (self.levels or self.transform or self.name == "standard")
        return sparse.issparse(prepared) and keeps_zeros and not np.isnan(prepared.data).any()

    def matrix(self, prepared: Any) -> Matrix:
        """The points, sparse if they can be."""
        return tidied(prepared) if self.keeps_sparse(prepared) else self.points(prepared)

    def for_pairs(self, points: Matrix) -> Matrix:
        """The points in the form in which distances between them are found sooner."""
        if sparse.issparse(points) and self.metric in ("euclidean", "cosine"):
            return points if points.nnz < SPARSE_SHARE * points.shape[0] * points.shape[1] else dense(points)
        return dense(points)

    def euclidean(self, points: Matrix) -> Matrix:
        """Points whose straight-line distances follow the metric, as far as that can be had."""
        if self.metric == "correlation":
            return unit_rows(points - points.mean(axis=1, keepdims=True))
        return unit_rows(points) if self.metric == "cosine" else points

    def neighbours(self, points: Matrix, count: int, spread: Callable[..., Iterable[Any]] = map) -> tuple[Array, Array]:
        return nearest_others(points, count, self.metric, spread, **self.metric_options)
