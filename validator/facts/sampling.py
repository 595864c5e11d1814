"""The one seeded sample that costly facts read: stratified by cluster, and weighted back to the whole."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from validator.arrays import Array, row_keys
from validator.facts.copies import row_groups
from validator.facts.evidence import Evidence
from validator.facts.sample import Sample
from validator.matrices import stacked
from validator.subject.rows import UNLABELLED, Dataset, Rows

MOST_ROWS = 50_000
MOST_CELLS = 5_000_000
FEWEST_ROWS = 1_000
ROWS_FOR_A_RARE_CLUSTER = 100


def effective_size(weights: Array) -> float:
    """For intervals: how many equally weighted rows would be as precise (Kish's effective sample size)."""
    return float(weights.sum() ** 2 / np.square(weights).sum()) if len(weights) else 0.0


def _quotas(dataset: Dataset, rows: int, favour_rare: bool = True) -> Array:
    """How many rows to draw with each code, from UNLABELLED up."""
    strata = dataset.tally[0]
    floor = max(10, min(ROWS_FOR_A_RARE_CLUSTER, rows // (4 * int(np.count_nonzero(strata))))) * favour_rare
    if not favour_rare and rows < dataset.rows:
        # Rounding the running total gives exactly `rows`, however many clusters there are.
        return np.asarray(np.diff(np.round(np.cumsum(strata) * rows / dataset.rows), prepend=0))
    return np.asarray(np.minimum(strata, np.maximum(np.round(strata * min(1, rows / dataset.rows)), floor)), int)


def _first_with_each_code(codes: Array, quotas: Array) -> Array:
    stratum = codes - UNLABELLED
    return np.flatnonzero(pd.Series(stratum).groupby(stratum).cumcount().to_numpy() < quotas[stratum])


def _weighted_up(part: Sample, dataset: Dataset) -> Sample:
    """The rows with each code, made to stand for all rows with that code."""
    if len(part) == dataset.rows:
        return replace(part, complete=True)
    stratum = part.codes - UNLABELLED
    scale = dataset.tally[1][stratum] / np.bincount(stratum, part.weights)[stratum]
    return replace(part, weights=part.weights * scale, complete=False)


def _first_of_each(whole: Sample, dataset: Dataset, quotas: Array) -> Sample:
    chosen = _first_with_each_code(whole.codes, quotas)
    return _weighted_up(whole if len(chosen) == len(whole) else whole.take(chosen), dataset)


def _draw(chance: Array, seed: int, rows: Rows) -> list[tuple[Any, ...]]:
    keys, codes = row_keys(rows.start, len(rows), seed), rows.codes
    kept = np.flatnonzero(keys < chance[codes - UNLABELLED])
    table, given = (
        (rows.frame_at(kept), None)
        if rows.sparse is None
        else (pd.DataFrame(index=range(len(kept))), rows.sparse[kept])
    )
    features = set(rows.view.features)
    if others := [name for name in rows.view.columns if name not in features]:
        table = pd.concat([table, rows.columns(others).iloc[kept].reset_index(drop=True)], axis=1)
    return [(table, given, rows.matrix_at(kept), codes[kept], rows.weights[kept], rows.start + kept, keys[kept])]


def _candidates(evidence: Evidence, dataset: Dataset, quotas: Array) -> tuple[Sample, Array]:
    """Enough rows to fill the quotas, and their random keys."""
    # Each chunk keeps a little more than its part, so that the smallest keys of the whole are among them.
    chance = (quotas + 6 * np.sqrt(quotas) + 10) / np.maximum(dataset.tally[0], 1)
    parts = dataset.scan(evidence.workers, partial(_draw, chance, evidence.seed))
    tables, given, points, *arrays = zip(*parts, strict=True)
    codes, weights, positions, keys = map(np.concatenate, arrays)
    drawn = Sample(
        features=pd.Index(dataset.view.features, object),
        table=pd.concat(tables, ignore_index=True).copy(),  # which joins the columns, so that rows are taken at once
        sparse=None if given[0] is None else stacked(given).astype(np.float64),
        matrix=evidence.subject.space.for_pairs(stacked(points)),
        codes=codes,
        weights=weights,
        groups=positions,
        positions=positions,
        complete=False,
    )
    return drawn, keys


def _largest_sample(evidence: Evidence, current: bool) -> Sample:
    dataset = evidence.current if current else evidence.subject.data
    rows = dataset.rows if evidence.exact else max(FEWEST_ROWS, min(MOST_ROWS, MOST_CELLS // dataset.width))
    quotas = _quotas(dataset, rows)
    drawn, keys = _candidates(evidence, dataset, quotas)
    order = np.argsort(keys)
    drawn = _weighted_up(drawn.take(order[_first_with_each_code(drawn.codes[order], quotas)]), dataset)
    return replace(drawn, groups=row_groups(evidence.subject, dataset, drawn))


def _resampled(whole: Sample, rows: int, rng: np.random.Generator) -> Sample:
    """Systematic resampling: each row comes as often as its weight asks, rounded up or down."""
    order = np.argsort(whole.codes, kind="stable")
    ends = np.cumsum(whole.weights[order])
    chosen = order[np.searchsorted(ends, (np.arange(rows) + 0.5) * ends[-1] / rows)]
    return replace(whole.take(rng.permutation(chosen)), complete=False)


def _proportional(evidence: Evidence, largest: Sample, dataset: Dataset, rows: int) -> Sample:
    if dataset.weighted:
        # Where they fit, whole-number weights give exactly the rows repeated.
        rows = min(rows, max(len(largest), round(dataset.total_mass)), max(len(largest), MOST_CELLS // dataset.width))
        part = _resampled(largest, max(rows, len(largest) * evidence.exact), evidence.random("proportional"))
    elif evidence.exact:
        return largest
    else:
        # The largest sample holds the smallest share of the largest cluster, and no cluster can give more.
        rows = min(rows, round(dataset.rows / largest.weights.max()))
        part = _first_of_each(largest, dataset, _quotas(dataset, rows, favour_rare=False))
    return replace(part, weights=np.full(len(part), dataset.total_mass / len(part)))


def _sample(evidence: Evidence, rows: int, current: bool, proportional: bool) -> Sample:
    largest, dataset = evidence.get(_largest_sample, current), evidence.current if current else evidence.subject.data
    if proportional:
        return _proportional(evidence, largest, dataset, rows)
    if evidence.exact or len(largest) <= rows:
        return largest
    return _first_of_each(largest, dataset, _quotas(dataset, rows))


def sample_of(
    evidence: Evidence, rows: int = MOST_ROWS, *, current: bool = False, proportional: bool = False
) -> Sample:
    """About `rows` rows of the data or the later sample; every row under `--exact`. Smaller samples nest in larger.

    Rare clusters get more than their share of the rows, at a lower weight. For methods that take no weights,
    `proportional` makes every row stand for the same share of the population, so a heavy row may come twice.
    """
    return evidence.get(_sample, rows, current, proportional)
