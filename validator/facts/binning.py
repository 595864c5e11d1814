"""Any column cut into a few bands, so that every row can be counted: for drift, and for protected attributes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from validator.arrays import Array, cross_count
from validator.facts.evidence import Evidence
from validator.facts.sample import Sample
from validator.facts.sampling import sample_of
from validator.schema.values import show
from validator.subject.cells import FEWEST_ROWS_TO_NAME as FEWEST_ROWS_TO_NAME
from validator.subject.cells import OTHER
from validator.subject.labels import factorize, in_reading_order
from validator.subject.rows import Rows

MOST_LEVELS = 30


@dataclass(frozen=True)
class Bands:
    """Bands of a number, open-ended at both ends, or the levels of a category. The last band is "missing"."""

    names: list[str]
    edges: Array | None = None

    def __len__(self) -> int:
        return len(self.names)

    def codes(self, column: pd.Series) -> Array:
        if self.edges is None:
            codes, levels = factorize(column)
            known = {name: code for code, name in enumerate(self.names[:-2])}
            return np.asarray(np.array([*(known.get(level, len(known)) for level in levels), len(self) - 1])[codes])
        values = column.to_numpy(np.float64)
        codes = np.zeros(len(values), np.int8)
        # For a handful of edges this is several times faster than a binary search.
        for edge in self.edges:
            codes += values > edge
        codes[np.isnan(values)] = len(self) - 1
        return codes


def level_bands(evidence: Evidence, name: str, most: int = MOST_LEVELS) -> Bands:
    """A band for each of the commonest values. Those that few rows hold are pooled, and never named."""
    rows = sample_of(evidence)
    codes, levels = factorize(rows.column(name))
    counts, mass = (
        dict(zip(levels, np.bincount(codes + 1, weights, len(levels) + 1)[1:], strict=True))
        for weights in (None, rows.weights)
    )
    common = [level for level in levels if counts[level] >= FEWEST_ROWS_TO_NAME and level != OTHER]
    commonest = sorted(in_reading_order(common), key=lambda level: -mass[level])[:most]
    return Bands([*in_reading_order(commonest), OTHER, "(missing)"])


def _ranges(rows: Sample, name: str, count: int, tight: bool) -> Bands:
    """Edges lie between values, never on one, so that a last digit lost in a file moves no row."""
    values = rows.column(name).to_numpy(np.float64)
    levels, places = np.unique(values[~np.isnan(values)], return_inverse=True)
    sizes = np.bincount(places, rows.weights[~np.isnan(values)])
    if not len(levels):
        return Bands(["(any value)", "(missing)"], np.zeros(0))
    margin = np.diff(levels).min() if len(levels) > 1 else 1e-5 * abs(levels[0]) + 1e-12
    between = (np.r_[levels[0] - margin, levels] + np.r_[levels, levels[-1] + margin]) / 2
    ends = np.searchsorted(np.cumsum(sizes), sizes.sum() * np.arange(1, count) / count) + 1
    # A very common value, as in a flag or a column of mostly zeros, is a band of its own.
    common = np.flatnonzero(sizes > sizes.sum() / count)
    cuts = np.unique(np.r_[ends, common, common + 1]) if tight else np.unique(ends[ends < len(levels)])
    tops = [show(float(levels[max(cut - 1, 0)])) for cut in cuts]
    names = [f"over {low} to {high}" for low, high in pairwise(tops)]
    names = [f"up to {tops[0]}", *names, f"over {tops[-1]}"] if tops else ["(any value)"]
    return Bands([*names, "(missing)"], between[cuts])


def feature_bands(evidence: Evidence, name: str, count: int) -> Bands:
    if evidence.subject.data.table.kinds[name] == "number":
        return _ranges(sample_of(evidence), name, count, tight=True)
    return level_bands(evidence, name)


def group_bands(evidence: Evidence, name: str) -> Bands:
    """The groups of an attribute: its values if there are few, else its quartiles."""
    rows, kind = sample_of(evidence), evidence.subject.data.table.kinds[name]
    if kind == "number" and rows.column(name).nunique() > 10:
        bands = _ranges(rows, name, 4, tight=False)
        return bands if len(bands) > 2 else feature_bands(evidence, name, 4)
    return level_bands(evidence, name)


def count_by_cluster(name: str, bands: Bands, rows: Rows) -> Array:
    """A chunk's mass by cluster and by band. The first row is for rows in no cluster."""
    shape = len(rows.view.clusters) + 1, len(bands)
    return cross_count(np.maximum(rows.codes, -1) + 1, bands.codes(rows.column(name)), shape, rows.weights)


def banded_counts(evidence: Evidence, name: str) -> Array:
    """The mass of all rows by cluster and by the attribute's group. The first row is for rows in no cluster."""
    return evidence.scan(partial(count_by_cluster, name, evidence.get(group_bands, name)))


@dataclass(frozen=True)
class Association:
    """Cohen's w of a contingency table, with a 95% interval; `scale` turns it into Cramer's V.

    Both have Bergsma's correction for bias. For weighted counts, `precision` is the data set's.
    """

    w: float
    low: float
    high: float
    scale: float

    @classmethod
    def of(cls, counts: Array, z: float, precision: float = 1) -> Association:
        counts = counts[counts.any(axis=1)][:, counts.any(axis=0)].astype(float)
        if min(counts.shape) < 2:
            return cls(0, 0, 0, 1)
        rows, smaller = counts.sum(), min(counts.shape) - 1
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / rows
        statistic = (np.square(counts - expected) / expected).sum()
        link = cls.from_statistic(statistic, (len(counts) - 1) * (len(counts.T) - 1), rows, z, precision)
        return replace(link, scale=1 / np.sqrt(max(smaller - smaller**2 / max(1, rows - 1), 1e-9)))

    @classmethod
    def from_statistic(
        cls, chi_squared: float, freedom: int, rows: float, z: float, precision: float = 1
    ) -> Association:
        """The root of a chi-squared statistic has a standard error of at most 1."""
        sizes = rows * np.array([1, precision, precision])
        squares = np.square(np.maximum(0, np.sqrt(chi_squared * sizes / rows) + np.array([0, -z, z])))
        w, low, high = np.sqrt(np.maximum(0, squares / sizes - freedom / np.maximum(1, sizes - 1)))
        return cls(w, low, max(w, high), 1)
