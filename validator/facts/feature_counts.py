"""Every feature of a chunk counted by band at once, so that sparse features cost what their non-zeros cost."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from validator.arrays import Array, cross_count, text_of
from validator.facts.binning import Bands
from validator.matrices import zeros_by
from validator.subject.rows import Rows


def _codes(bands: list[Bands], columns: Array, values: Array) -> Array:
    """`Bands.codes`, for values that are each in a column of their own."""
    sizes, by_level = np.array(list(map(len, bands))), np.array([each.edges is None for each in bands])
    edges = np.full((sizes[~by_level].max(initial=0), len(bands)), np.inf)
    for at in np.flatnonzero(~by_level):
        edges[: sizes[at] - 2, at] = bands[at].edges
    codes = sum((values > edge[columns] for edge in edges), np.zeros(len(values), int))
    named = by_level[columns] & ~np.isnan(values)
    known = {(at, name): code for at in np.flatnonzero(by_level).tolist() for code, name in enumerate(bands[at].names)}
    pairs, places = np.unique(columns[named] + 1j * values[named], return_inverse=True)
    found = [known.get((int(pair.real), text_of(pair.imag)), -1) for pair in pairs.tolist()]
    codes[named] = np.array(found, int)[places]
    return np.where(np.isnan(values), sizes[columns] - 1, np.where(codes < 0, sizes[columns] - 2, codes))


def _sparse_tables(features: Mapping[str, Bands], groupings: Sequence[tuple[Array, int]], rows: Rows) -> list[Array]:
    """The stored values are counted one by one, and the zeros all at once."""
    bands, values = list(features.values()), rows.numbers(list(features))
    cells, sizes = values.tocoo(), np.array(list(map(len, bands)))
    firsts, columns = np.cumsum(sizes) - sizes, np.r_[np.arange(len(bands)), cells.col]
    of_zeros, stored = np.split(firsts[columns] + _codes(bands, columns, np.r_[0 * sizes, cells.data]), [len(bands)])
    tables = []
    for groups, count in groupings:
        table = cross_count(stored, groups[cells.row], (sizes.sum(), count), rows.weights[cells.row]).astype(float)
        table[of_zeros] += zeros_by(groups, values, rows.weights, count).T
        tables.append(table)
    return [table[first:last] for first, last in zip(firsts, firsts + sizes, strict=True) for table in tables]


def count_features(
    features: Mapping[str, Bands], groupings: Sequence[tuple[Array, int]], rows: Rows
) -> tuple[Array, ...]:
    """A chunk's mass by band and by group: for each feature, a table for each grouping (codes, and their number)."""
    if features and rows.sparse is not None:
        return tuple(_sparse_tables(features, groupings, rows))
    levels = ((bands.codes(rows.frame[name]), len(bands)) for name, bands in features.items())
    return tuple(
        cross_count(codes, groups, (height, count), rows.weights)
        for codes, height in levels
        for groups, count in groupings
    )
