"""Exact silhouettes, for several labelings in one pass over the pairs of rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import issparse

from validator.arrays import Array, ratio
from validator.facts.evidence import Evidence
from validator.facts.sample import Sample
from validator.facts.sampling import MOST_ROWS, sample_of
from validator.matrices import Matrix, Offsets, dense, squared_norms, sum_by, unit_rows
from validator.subject.space import Space
from validator.workers import Workers

TILE = 1024
# A squared distance under this share of the row's own, from the block's middle, has lost too many of float32's digits.
TRUSTED_SHARE = 2e-3
# Squares under this are too near the end of float32's range.
LEAST_SQUARE = 1e-25
# Once the answer cannot be exact, this many rows already give it to about 0.005.
ROWS_OF_A_LARGER_TABLE = 20_000
ROWS_FOR_OTHER_METRICS = 10_000

Tiles = Callable[[slice], Array]


def _euclidean_tiles(points: Array, block: slice) -> Tiles:
    """Distances from the block to any later block, each from one matrix product.

    Rows are measured from the block's own middle, so tight clusters far from the origin keep their digits.
    """
    origin = np.median(points[block], axis=0)

    def widened(rows: slice, precision: type[Any]) -> Array:
        wide = np.empty((rows.stop - rows.start, points.shape[1] + 2), precision)
        np.subtract(points[rows], origin, out=wide[:, :-2], casting="same_kind")
        wide[:, -2], wide[:, -1] = 1, squared_norms(wide[:, :-2])
        return wide

    own = widened(block, np.float64)
    left = np.c_[-2 * own[:, :-2], own[:, -1], own[:, -2]]
    left_single, trusted = left.astype(np.float32), np.maximum(TRUSTED_SHARE * own[:, -1], LEAST_SQUARE)
    buffer = np.empty(TILE * TILE, np.float32)

    def precise(rows: slice | Array, other: slice) -> Array:
        squares = left[rows] @ widened(other, np.float64).T
        return np.asarray(np.maximum(squares, 0, out=squares))

    def tile(other: slice) -> Array:
        if other == block:
            squares = precise(slice(None), other)
            np.fill_diagonal(squares, 0)
            return np.asarray(np.sqrt(squares, out=squares))
        right = widened(other, np.float32)
        squares = np.matmul(left_single, right.T, out=buffer[: len(left) * len(right)].reshape(len(left), len(right)))
        close = np.flatnonzero(squares.min(axis=1) < trusted)
        if LEAST_SQUARE in trusted[close]:
            squares = precise(slice(None), other)
        elif len(close):
            squares[close] = precise(close, other)
        return np.asarray(np.sqrt(squares, out=squares))

    return tile


def _tiles_by_metric(metric: Any, options: dict[str, Any], points: Matrix, block: slice) -> Tiles:
    from sklearn.metrics import pairwise_distances

    def tile(other: slice) -> Array:
        if metric == "cosine":
            distances = np.maximum(1 - dense(unit_rows(points[block]) @ unit_rows(points[other]).T), 0)
        else:
            distances = pairwise_distances(points[block], points[other], metric=metric, **options)
        if other == block:
            np.fill_diagonal(distances, 0)
        return np.asarray(distances)

    return tile


@dataclass(frozen=True)
class _Block:
    """Consecutive rows, the clusters (of any labeling) found among them, and each row's weight in each."""

    rows: slice
    clusters: Array
    members: Array

    @classmethod
    def of(cls, rows: slice, memberships: Array, weights: Array) -> _Block:
        clusters = np.unique(memberships[rows])
        members = (memberships[rows][:, :, None] == clusters).any(axis=1) * weights[rows, None]
        return cls(rows, clusters, members.astype(np.float32))


def _strip(tiles: Callable[[slice], Tiles], blocks: list[_Block], width: int, index: int) -> tuple[Array, Array]:
    """One row of the upper triangle: the block's sums to later rows, and later rows' sums to the block."""
    block = blocks[index]
    tile = tiles(block.rows)
    own = np.zeros((width, len(block.members)))
    later = np.zeros((len(block.clusters), blocks[-1].rows.stop - block.rows.start))
    for other in blocks[index:]:
        distances = tile(other.rows)
        own[other.clusters] += (distances @ other.members).T
        if other is not block:
            later[:, other.rows.start - block.rows.start : other.rows.stop - block.rows.start] = (
                block.members.T @ distances
            )
    return own, later


def silhouettes(
    points: Matrix, labelings: Sequence[Array], weights: Array, space: Space, threads: Workers, member: float = np.inf
) -> list[Array]:
    """Each row's silhouette under each labeling. Noise gets NaN, and a cluster of one row 0, as in scikit-learn.

    A row's mean distance to its own cluster leaves out its own weight, or only that of one `member` if that is less.
    """
    counts = [int(codes.max(initial=0)) + 1 for codes in labelings]
    firsts = np.cumsum([0, *counts])
    order = np.lexsort(labelings[::-1])
    # Noise goes to one spare column, past all clusters.
    memberships = np.stack(
        [np.where(c >= 0, c + first, firsts[-1]) for c, first in zip(labelings, firsts, strict=False)], 1
    )[order]
    points, weights, member = points[order], weights[order] / weights.min(), member / weights.min()
    if space.metric == "euclidean" and not issparse(points):
        # A power of two loses no digits, and keeps float32 from overflowing.
        tiles = partial(_euclidean_tiles, np.ldexp(points, -np.frexp(np.ptp(points, axis=0).max())[1]))
    else:
        points = Offsets.of(points).stored if space.metric == "euclidean" else points
        tiles = partial(_tiles_by_metric, space.metric, space.metric_options, points)
    # A block ends where a cluster of the first labeling does, so that it is tight; small clusters share one.
    edges = [0]
    for edge in [*(np.flatnonzero(np.diff(memberships[:, 0])) + 1).tolist(), len(order)]:
        if edge - edges[-1] >= TILE // 2 or edge == len(order):
            edges.append(edge)
    cuts = [
        cut for a, b in pairwise(edges) for cut in np.linspace(a, b, -(-(b - a) // TILE) + 1, dtype=int)[:-1].tolist()
    ]
    blocks = [_Block.of(slice(a, b), memberships, weights) for a, b in pairwise([*cuts, len(order)])]
    sums = np.zeros((firsts[-1] + 1, len(order)))
    strips = threads.map(partial(_strip, tiles, blocks, len(sums)), range(len(blocks)))
    for block, (own, later) in zip(blocks, strips, strict=True):
        sums[:, block.rows] += own
        sums[block.clusters, block.rows.start :] += later
    restore = np.argsort(order)
    return [
        _from_sums(sums[first : first + count], codes[order], weights.astype(np.float32), member)[restore]
        for codes, first, count in zip(labelings, firsts, counts, strict=False)
    ]


def _from_sums(sums: Array, codes: Array, weights: Array, member: float) -> Array:
    totals = sum_by(codes, weights.astype(np.float64), len(sums))
    own, rows = np.maximum(codes, 0), np.arange(len(codes))
    inside = ratio(sums[own, rows], totals[own] - np.minimum(weights, member))
    means = sums / np.where(totals > 0, totals, 1)[:, None]
    means[totals == 0] = means[own, rows] = np.inf
    outside = means.min(axis=0)
    values = np.nan_to_num(ratio(outside - inside, np.maximum(inside, outside)))
    return np.where((codes >= 0) & np.isfinite(outside), values, np.nan)


def mean_silhouette(values: Array, weights: Array) -> float:
    known = ~np.isnan(values)
    return float(ratio(values[known] @ weights[known], weights[known].sum()))


def row_silhouettes(evidence: Evidence) -> tuple[Sample, Array]:
    evidence.need_clusters()
    space = evidence.subject.space
    is_quick = space.metric in ("euclidean", "cosine")
    most = MOST_ROWS if evidence.subject.data.rows <= MOST_ROWS else ROWS_OF_A_LARGER_TABLE
    rows = sample_of(evidence, most if is_quick else ROWS_FOR_OTHER_METRICS).clustered()
    # Sampling alone gives a cluster's rows one weight, which changes no mean distance to that cluster.
    weights = rows.weights if evidence.subject.data.weighted else np.ones(len(rows))
    return rows, silhouettes(rows.matrix, [rows.codes], weights, space, evidence.threads, member=1)[0]
