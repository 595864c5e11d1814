"""Rows of numbers that may be dense or sparse. On sparse ones, each operation costs what the non-zeros cost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
# An Array, or a SciPy CSR array with no stored zeros.
Matrix: TypeAlias = Any


def dense(rows: Any, dtype: Any = np.float64) -> Array:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, dtype)


def tidied(rows: Any, dtype: Any = np.float64) -> Matrix:
    """A copy of any sparse matrix, with each cell stored once and in order. SciPy would otherwise sort it in place."""
    matrix = sparse.csr_array(rows, dtype=dtype, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def stacked(parts: Sequence[Matrix]) -> Matrix:
    if all(map(sparse.issparse, parts)):
        return sparse.vstack(parts, format="csr")
    return np.concatenate(list(map(dense, parts)))


def sum_by(codes: Array, values: Matrix, groups: int, weights: Array | None = None) -> Array:
    """The sum of `values` (a vector or a matrix of rows) for each code from 0. Negative codes are left out."""
    rows = np.flatnonzero(codes >= 0)
    factors = np.ones(len(rows)) if weights is None else weights[rows]
    members = sparse.coo_array((factors, (codes[rows], rows)), shape=(groups, len(codes)))
    return np.atleast_1d(dense(members @ values))  # for one group, SciPy gives a scalar


def squared_norms(points: Matrix) -> Array:
    return np.asarray(
        (points * points).sum(axis=1) if sparse.issparse(points) else np.einsum("ij,ij->i", points, points)
    )


def unit_rows(points: Matrix) -> Matrix:
    """Rows scaled to length 1; a zero row stays zero."""
    lengths = np.sqrt(squared_norms(points))
    lengths[~(lengths > 0)] = 1
    return sparse.diags_array(1 / lengths) @ points if sparse.issparse(points) else points / lengths[:, None]


def nonzeros(values: Matrix) -> Array:
    """For each column, how many rows hold something else than zero. A missing value counts."""
    return np.asarray((values != 0).sum(axis=0))


def zeros_by(codes: Array, points: Matrix, weights: Array, groups: int) -> Array:
    """For each code and each column of a sparse matrix, the weight of the rows that hold zero."""
    filled, ones = points != 0, np.ones(len(codes))
    rows, mass = (
        sum_by(codes, each, groups)[:, None] - sum_by(codes, filled, groups, each) for each in (ones, weights)
    )
    # Where there is no zero, rounding must leave none: it would count as lying very far from the other values.
    return np.where(rows > 0, mass, 0)


def extremes(values: Matrix) -> tuple[Array, Array]:
    """Each column's least and greatest value; NaN where it has none."""
    if not sparse.issparse(values):
        return np.fmin.reduce(values, axis=0, initial=np.nan), np.fmax.reduce(values, axis=0, initial=np.nan)
    low = np.where(nonzeros(values) < values.shape[0], 0, np.nan)
    high = low.copy()
    np.fmin.at(low, values.indices, values.data)
    np.fmax.at(high, values.indices, values.data)
    return low, high


def two_valued(points: Matrix) -> Array:
    """Which columns take at most two values, as a flag does."""
    low, high = extremes(points)
    if not sparse.issparse(points):
        return np.asarray(((points == low) | (points == high)).all(axis=0))
    between = (points.data != low[points.indices]) & (points.data != high[points.indices])
    zero_is_between = (low < 0) & (high > 0) & (nonzeros(points) < points.shape[0])
    return np.asarray((np.bincount(points.indices, between, len(low)) == 0) & ~zero_is_between)


def plus_columns(points: Matrix, columns: Array, steps: Array) -> Matrix:
    """A sparse matrix with the dense `steps` added to these columns."""
    places = sparse.csr_array(
        (np.ones(len(columns)), (np.arange(len(columns)), columns)), (len(columns), points.shape[1])
    )
    return sparse.csr_array(points + sparse.csr_array(steps) @ places)


def with_cells(points: Matrix, columns: Array, values: Array) -> Matrix:
    """A sparse matrix with one cell of each row replaced."""
    cells, rows = points.tocoo(), np.arange(points.shape[0])
    kept = cells.col != columns[cells.row]
    places = np.r_[cells.row[kept], rows], np.r_[cells.col[kept], columns]
    return tidied(sparse.coo_array((np.r_[cells.data[kept], values], places), points.shape))


def named_columns(values: Matrix, names: Sequence[str], wanted: Sequence[str]) -> Matrix:
    position = {name: at for at, name in enumerate(names)}
    return values[:, [position[name] for name in wanted]].astype(np.float64, copy=False)


@dataclass(frozen=True)
class Offsets:
    """Points less an origin: `stored` less `rest`.

    Sparse points lose the origin at once only in columns that are mostly filled, which may lie far from zero. The
    `rest` is multiplied out in each sum, so that they stay sparse.
    """

    stored: Matrix
    rest: Array

    @classmethod
    def of(cls, points: Matrix, origin: Array | None = None) -> Offsets:
        """By default, from the points' mean."""
        origin = points.mean(axis=0) if origin is None else origin
        if not sparse.issparse(points):
            return cls(points - origin, np.zeros(len(origin)))
        is_filled = nonzeros(points) > points.shape[0] / 2
        if is_filled.any():
            points = plus_columns(points, np.flatnonzero(is_filled), np.tile(-origin[is_filled], (points.shape[0], 1)))
        return cls(points, np.where(is_filled, 0, origin))

    def __matmul__(self, axes: Array) -> Array:
        return np.asarray(self.stored @ axes - self.rest @ axes)

    def dots(self, other: Offsets) -> Array:
        """Each row's product with the same row of the other."""
        if not sparse.issparse(self.stored):
            return np.asarray(np.einsum("ij,ij->i", self.toarray(), other.toarray()))
        return np.asarray((self.stored * other.stored).sum(axis=1) - self.stored @ other.rest - other @ self.rest)

    @cached_property
    def squares(self) -> Array:
        """Each row's squared length."""
        return np.asarray(np.maximum(self.dots(self), 0))

    def products(self) -> Array:
        """Of every row with every row."""
        along = self.stored @ self.rest
        return np.asarray(dense(self.stored @ self.stored.T) - along - along[:, None] + self.rest @ self.rest)

    def combined(self, shares: Array) -> Array:
        """For each column of `shares`, that combination of the rows, as a column."""
        return np.asarray(self.stored.T @ shares - np.outer(self.rest, shares.sum(axis=0)))

    def sums(self, codes: Array, weights: Array, groups: int) -> Array:
        """The weighted sum of the rows with each code."""
        sums = sum_by(codes, self.stored, groups, weights)
        return sums - np.outer(sum_by(codes, weights, groups), self.rest) if self.rest.any() else sums

    def squares_to(self, centres: Array, codes: Array) -> Array:
        """Each row's squared distance to the centre with its code. The centres are from the same origin."""
        if not sparse.issparse(self.stored):
            return squared_norms(self.stored - centres[codes])
        cells, centres = self.stored.tocoo(), centres + self.rest
        faced = centres[codes[cells.row], cells.col]
        stored = np.bincount(cells.row, np.square(cells.data - faced) - np.square(faced), len(codes))
        return np.maximum(stored + squared_norms(centres)[codes], 0)

    def toarray(self) -> Array:
        return np.asarray(dense(self.stored) - self.rest if self.rest.any() else dense(self.stored))
