"""Facts about the features in business units: whole-data counts, and how far each one moves a row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from validator.arrays import Array, ratio
from validator.facts.centroids import scatter
from validator.facts.evidence import Evidence
from validator.facts.sample import Sample
from validator.facts.sampling import sample_of
from validator.matrices import dense, squared_norms, with_cells
from validator.subject.rows import Rows

CELLS_FOR_SHUFFLING = 20_000_000


def _missing(rows: Rows) -> tuple[Array, float]:
    if (matrix := rows.sparse) is not None and not np.isnan(matrix.data).any():
        return np.zeros(matrix.shape[1]), 0.0
    gaps = rows.frame.isna().to_numpy()
    return np.einsum("i,ij->j", rows.weights, gaps), float(rows.weights @ gaps.any(axis=1))


def missing_counts(evidence: Evidence) -> tuple[Array, float]:
    """The mass of the rows that lack each feature, and of those that lack any."""
    return evidence.scan(_missing)


@dataclass(frozen=True)
class Influence:
    """Each feature's part of the squared distance between any two rows, and between two rows of one cluster.

    `sample` holds the rows that this was measured on, unless that was all of them.
    """

    overall: Array
    within: Array
    ignored: Array
    sample: Sample | None


def shuffled_within(codes: Array, rng: np.random.Generator, weights: Array | None = None) -> Array:
    """For each row, the position of a random row with the same code, drawn by weight.

    The draw is systematic, so with equal weights each row is drawn once.
    """
    order = np.lexsort([rng.random(len(codes)), codes])
    if weights is not None:
        level = pd.factorize(codes)[0]
        ends = np.cumsum((weights * (np.bincount(level) / np.bincount(level, weights))[level])[order])
        order = order[np.searchsorted(ends, np.arange(len(codes)) + 0.5)]
    donors = np.empty(len(codes), int)
    donors[np.argsort(codes, kind="stable")] = order
    return donors


def _points_follow_columns(evidence: Evidence) -> bool:
    """Whether each dimension of the space is one feature's, as with no transformer or with scalers alone."""
    model = evidence.subject.model
    if model is None or not evidence.subject.data.view.in_model_space:
        return True
    return model.is_one_to_one and len(evidence.subject.space.names) == len(model.columns)


def influence(evidence: Evidence) -> Influence:
    subject, space = evidence.subject, evidence.subject.space
    if _points_follow_columns(evidence):
        found, position = evidence.get(scatter), {name: index for index, name in enumerate(space.names)}
        sources = np.array([position[name] for name in space.sources])
        parts = [
            np.bincount(sources, squares, len(subject.features))
            for squares in (found.within + found.between, found.within)
        ]
        ignored, rows = np.zeros(len(subject.features), bool), None
    else:
        affordable = CELLS_FOR_SHUFFLING // (len(subject.features) * subject.data.width)
        count = 50 if subject.need_model().is_costly else int(np.clip(affordable, 50, 2_000))
        rows = sample_of(evidence, count).clustered()
        *parts, rows_changed = _by_shuffling(evidence, rows)
        ignored = (parts[0] == 0) & (rows_changed >= 10)
    return Influence(ratio(parts[0], parts[0].sum()), ratio(parts[1], parts[1].sum()), ignored, rows)


def features_in_use(evidence: Evidence) -> list[str]:
    """The features, less any that the Pipeline takes in only to drop."""
    names = evidence.subject.features
    if _points_follow_columns(evidence) or not evidence.clusters:
        return names
    return [name for name, ignored in zip(names, evidence.get(influence).ignored, strict=True) if not ignored]


def with_values_of(donors: Array, inputs: Any, place: int) -> Any:
    """A model's `inputs`, with each row given its donor's value in the column at this place."""
    if issparse(inputs):
        return with_cells(inputs, np.full(len(donors), place), dense(inputs[:, [place]])[donors, 0])
    changed = inputs.copy(deep=False)
    changed.isetitem(place, inputs.iloc[:, place].array[donors])
    return changed


def _by_shuffling(evidence: Evidence, rows: Sample) -> Array:
    """Behind any other transformer: give each row another row's value of one feature, and see how far it moves."""
    subject, model, rng = evidence.subject, evidence.subject.need_model(), evidence.random("influence")
    inputs = rows.take(np.tile(np.arange(len(rows)), 2)).inputs(model)
    donors = np.concatenate([shuffled_within(codes, rng, rows.weights) for codes in (0 * rows.codes, rows.codes)])
    unchanged = subject.space.matrix(model.prepare(inputs))

    def moves(changed: Any, among: Array | slice) -> Array:
        return np.nan_to_num(squared_norms(subject.space.matrix(model.prepare(changed)) - unchanged[among]), posinf=0)

    def moved_by(place: int) -> Array:
        level = pd.factorize(inputs.iloc[:, place])[0]
        if not (changes := np.sum(level != level[donors])):
            return np.zeros(3)
        moved = moves(with_values_of(donors, inputs, place), slice(None))
        return np.asarray(np.r_[moved.reshape(2, -1) @ rows.weights, changes])

    if not issparse(inputs):
        return np.array([moved_by(place) for place in range(inputs.shape[1])]).T
    # Nearly every zero gets a zero. Each cell that does change makes one row, and many are prepared together.
    cells, found = (inputs[donors] != inputs).tocoo(), np.zeros((3, inputs.shape[1]))
    at_once = max(1, CELLS_FOR_SHUFFLING // 4 // max(subject.space.width, inputs.nnz // len(donors)))
    for first in range(0, cells.nnz, at_once):
        row, column = cells.row[first : first + at_once], cells.col[first : first + at_once]
        given = inputs[donors[row], column]
        moved = moves(with_cells(inputs[row], column, given), row)
        np.add.at(found, (row // len(rows), column), moved * rows.weights[row % len(rows)])
        np.add.at(found[2], column, ~(np.isnan(given) & np.isnan(inputs[row, column])))
    return found
