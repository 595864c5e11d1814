"""Whole-data facts about each cluster's centre and its rows' distance from it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import issparse

from validator.arrays import Array, ratio
from validator.facts.evidence import Evidence
from validator.matrices import Matrix, Offsets, squared_norms, sum_by, zeros_by
from validator.subject.rows import Rows


@dataclass(frozen=True)
class Centroids:
    """`sizes` counts each cluster's rows, and `mass` adds up their weights."""

    sizes: Array
    mass: Array
    centres: Array
    overall: Array


def _sums(origin: Array, rows: Rows) -> Array:
    return Offsets.of(rows.matrix, origin).sums(rows.codes, rows.weights, len(rows.view.clusters))


def centroids(evidence: Evidence) -> Centroids:
    """The mean of each cluster, and of all clustered rows, in the subject's space."""
    data, origin = evidence.subject.data, evidence.subject.space.origin
    sums, mass = evidence.scan(partial(_sums, origin)), data.mass
    return Centroids(data.sizes, mass, origin + sums / mass[:, None], origin + sums.sum(axis=0) / (mass.sum() or 1))


@dataclass(frozen=True)
class Scatter:
    """`within` and `between` are sums of squares for each column; the rest is for each cluster."""

    within: Array
    between: Array
    mean_distance: Array
    mean_square: Array

    @property
    def explained(self) -> float:
        return float(ratio(self.between.sum(), self.between.sum() + self.within.sum()))


def _sparse_deviations(centres: Array, points: Matrix, codes: Array, weights: Array) -> tuple[Array, Array]:
    """Each stored value's deviation from its centre, and that of all the zeros at once."""
    cells, own = points.tocoo(), np.maximum(codes, 0)
    stored = weights[cells.row] * np.square(cells.data - centres[own[cells.row], cells.col])
    of_zeros = zeros_by(codes, points, weights, len(centres)) * np.square(centres)
    by_column = np.bincount(cells.col, stored, points.shape[1]) + of_zeros.sum(axis=0)
    origin = centres.mean(axis=0)
    return by_column, Offsets.of(points, origin).squares_to(centres - origin, own)


def _deviations(centres: Array, rows: Rows) -> tuple[Array, Array]:
    points, codes = rows.matrix, rows.codes
    weights = rows.weights * (codes >= 0)
    if issparse(points):
        by_column, squares = _sparse_deviations(centres, points, codes, weights)
    else:
        offsets = centres.take(np.maximum(codes, 0), axis=0)
        offsets -= points
        by_column, squares = np.einsum("i,ij,ij->j", weights, offsets, offsets), squared_norms(offsets)
    return by_column, sum_by(codes, np.c_[np.sqrt(squares), squares], len(centres), weights)


def scatter(evidence: Evidence) -> Scatter:
    found = evidence.get(centroids)
    within, by_cluster = evidence.scan(partial(_deviations, found.centres))
    between = found.mass @ np.square(found.centres - found.overall)
    return Scatter(within, between, *(by_cluster / found.mass[:, None]).T)


def unexplained_share(points: Array, codes: Array) -> float:
    """The share of the variance that is left inside the clusters."""
    sizes = np.maximum(np.bincount(codes), 1)
    centres = sum_by(codes, points, len(sizes)) / sizes[:, None]
    return float(
        squared_norms(points - centres[codes]).sum() / (squared_norms(points - points.mean(axis=0)).sum() or 1)
    )
