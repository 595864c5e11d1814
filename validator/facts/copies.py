"""Which rows are one customer's, or copies of each other."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from validator.arrays import Array
from validator.facts.sample import Sample
from validator.matrices import Matrix, dense, nonzeros
from validator.subject.rows import Dataset, Rows
from validator.subject.subject import Subject

# A row is a coincidence if the data would hold this many like it, were its features independent.
CHANCE_OF_A_TWIN = 0.05
PROBES, MOST_COPIES, MOST_FEATURES = 60, 64, 12
# Fewer clumps than this, in all or for each cluster, may be natural groups.
FEWEST_CLUMPS, FEWEST_CLUMPS_TO_A_CLUSTER = 50, 5
# In place of a count of zero, which has no logarithm.
NEVER = 1e-100
CELLS_AT_ONCE = 2**15
NO_LINKS = np.zeros((0, 2), int)


def _hash_of_numbers(values: Array, columns: Array) -> Array:
    """A 64-bit hash of each value in its column, where zero gives zero, so that sparse rows need no dense copy."""
    hashes = np.empty_like(values, np.uint64)
    # The hash takes several passes, which are faster over a block that stays in the cache.
    with np.nditer(
        [values, pd.util.hash_array(columns + 1), hashes],
        ["external_loop", "buffered", "zerosize_ok"],
        [["readonly"], ["readonly"], ["writeonly"]],
        buffersize=CELLS_AT_ONCE,
    ) as blocks:
        for part, marks, out in blocks:
            # 3 and 3.0 are one value, whichever type each file gave the column, and so are all kinds of NaN.
            bits = np.where(np.isnan(part), np.nan, part).view(np.uint64) ^ marks
            np.multiply(pd.util.hash_array(bits), part != 0, out=out)
    return hashes


def cell_hashes(rows: Rows | Sample, features: list[str], numeric: list[str]) -> Matrix:
    """A hash of each cell, the numeric features first. A row's hash is the sum of its cells'."""
    values = rows.numbers(numeric)
    if sparse.issparse(values):
        cells = values.copy()
        cells.data = _hash_of_numbers(values.data, values.indices.astype(np.int64))
        return cells
    texts = sorted({*features} - {*numeric})
    words = [pd.util.hash_array(rows.frame[name].to_numpy(object)) >> 11 for name in texts]
    return _hash_of_numbers(np.column_stack([values, *words]) if words else values, np.arange(len(features)))


def copies_in(known: Array, hashes: Array) -> Array:
    """How often each of `hashes` occurs in `known`, which is sorted."""
    return np.asarray(np.searchsorted(known, hashes, "right") - np.searchsorted(known, hashes, "left"))


def _varying(cells: Any) -> Array:
    """The columns of a CSR array in which some row differs from the first."""
    first, filled = cells[[0]].toarray()[0], nonzeros(cells)
    others = np.bincount(cells.indices, cells.data != first[cells.indices], len(first))
    return np.flatnonzero((others > 0) | ((filled > 0) & (filled < cells.shape[0])))


def coincidental(known: Matrix, asked: Matrix, rows: int) -> Array:
    """Which `asked` rows coarse or discrete values would repeat anyway, in a table of `rows` rows like `known`.

    A repeat is a coincidence if its values are common enough to meet by chance, or if another row differs from it
    in just one feature. A row that was loaded twice has an exact twin and no near one. Both are `cell_hashes`.
    """
    known = sparse.csr_array(known[np.unique(known.sum(axis=1), return_index=True)[1]])
    known_rows, asked_rows, count = known.sum(axis=1), asked.sum(axis=1), known.shape[0]
    itself = np.isin(asked_rows, known_rows)
    varying = _varying(known)
    known, asked = known[:, varying].tocoo(), sparse.csr_array(asked)[:, varying].tocoo()

    # The logarithm of each value's share. A row is first taken to be all zeros, and then its other cells are put in.
    def log_share(alike: Array) -> Array:
        return np.asarray(np.log(np.maximum(alike, NEVER) / count))

    of_zeros = log_share(count - nonzeros(known) - np.arange(2)[:, None])
    own = itself[asked.row].astype(int)
    steps = log_share(copies_in(np.sort(known.data), asked.data) - own) - of_zeros[own, asked.col]
    expected = np.log(rows) + of_zeros.sum(axis=1)[itself.astype(int)] + np.bincount(asked.row, steps, len(itself))

    # Without the cell in which they differ, two rows are one. That cell may be a zero in either.
    known_rest, asked_rest = known_rows[known.row] - known.data, asked_rows[asked.row] - asked.data
    marks = pd.util.hash_array(np.arange(known.shape[1]))
    differs = copies_in(np.sort(known_rest + marks[known.col]), asked_rest + marks[asked.col]) > own
    differs |= copies_in(np.sort(known_rows), asked_rest) > 0
    near_twin = (np.bincount(asked.row, differs, len(itself)) > 0) | (copies_in(np.sort(known_rest), asked_rows) > 0)
    return np.asarray(near_twin | (expected > np.log(CHANCE_OF_A_TWIN)))


def _links(keys: Array) -> Array:
    """Pairs of each row and the first row with its key. Negative keys link nothing."""
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(np.c_[np.arange(len(keys)), first[places]][keys >= 0])


def _exact_copies(cells: Matrix, rows: int) -> Array:
    _, first, keys, counts = np.unique(cells.sum(axis=1), return_index=True, return_inverse=True, return_counts=True)
    copied = counts > 1
    if copied.any():
        copied[copied] = ~coincidental(cells, cells[first[copied]], rows)
    return _links(np.where(copied[keys], keys, -1))


def _clump_sizes(distances: Array) -> Array:
    """How many of each row's nearest neighbours lie before a gap that chance would not leave; 0 if there is none.

    Among points scattered at random in a plane, the next neighbour after the j-th is r times as far with
    probability r ** (-2 j), and less often in more dimensions. A gap counts where that is under 1 in 3,000.
    """
    gaps = np.diff(np.log(np.maximum(distances, 1e-12)), axis=1)
    gaps = gaps * (gaps > np.maximum(np.log(1.5), 4 / np.arange(1, gaps.shape[1] + 1)))
    return np.asarray(np.where(gaps.any(axis=1), gaps.argmax(axis=1) + 1, 0))


def _finely_measured(numbers: Matrix) -> Array:
    """The columns in which over a tenth of the first rows bring a new value."""
    head = numbers[:500]
    filled = np.flatnonzero(nonzeros(head) > head.shape[0] / 10)
    steps = np.diff(np.sort(dense(head[:, filled]), axis=0), axis=0)
    return np.asarray(filled[(steps > 0).sum(axis=0) > head.shape[0] / 10])


def _near_copies(numbers: Matrix, cells: Matrix, clusters: int) -> Array:
    """Pairs of rows in one tight clump, where many rows lie in such clumps: the same customers, a little changed."""
    from scipy.spatial import KDTree
    from scipy.spatial.distance import cdist

    # Flags and counts make clumps of strangers, so only finely measured features can tell.
    fine = _finely_measured(numbers)[:MOST_FEATURES]
    values = dense(numbers[:, fine])
    if len(fine) < 2 or len(values) < 2 * FEWEST_CLUMPS:
        return NO_LINKS
    points = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    places = pd.factorize(cells[:, fine].sum(axis=1))[0]
    distinct = np.unique(places, return_index=True)[1]
    points = np.ascontiguousarray(points[distinct])
    count = min(MOST_COPIES, len(points) // max(FEWEST_CLUMPS, FEWEST_CLUMPS_TO_A_CLUSTER * clusters)) + 1
    if count < 3:
        return NO_LINKS
    # A probe at a time, so that only its nearest distances are held.
    to_all = (cdist([probe], points)[0] for probe in points[:PROBES])
    probed = np.array([np.sort(np.partition(each, count)[: count + 1])[1:] for each in to_all])
    sizes = _clump_sizes(probed)
    if np.mean(sizes > 0) < 0.25:
        return NO_LINKS
    # The search stays fast as long as it looks no further than a typical gap.
    reach = np.median(probed[sizes > 0, sizes[sizes > 0]])
    distances, others = (each[:, 1:] for each in KDTree(points).query(points, count + 1, distance_upper_bound=reach))
    own, rank = np.nonzero(np.arange(count) < _clump_sizes(np.minimum(distances, reach))[:, None])
    pairs = np.c_[distinct[own], distinct[others[own, rank]]]
    return np.vstack([pairs, np.c_[np.arange(len(values)), distinct[places]]])


def row_groups(subject: Subject, dataset: Dataset, rows: Sample) -> Array:
    """A number for each row of a sample, shared by the rows of one customer and by copies or near copies of one row."""
    numeric = subject.numeric_features
    cells = cell_hashes(rows, subject.features, numeric)
    links = [_exact_copies(cells, dataset.rows), _near_copies(rows.numbers(numeric), cells, len(dataset.clusters))]
    if dataset.has(subject.roles.id):
        links.append(_links(pd.factorize(rows.column(str(subject.roles.id)))[0]))
    pairs = np.vstack(links)
    graph = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(rows), len(rows)))
    return np.asarray(connected_components(graph, directed=False)[1])
