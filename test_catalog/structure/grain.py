"""How coarse the rows are along an axis: the gaps that counts, flags and common values leave, which are no groups."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from validator import Evidence
from validator.facts import Array, Matrix, Sample, dense

from .samples import MOST_NUMBERS, feature_blocks

MOST_COLUMNS = 50
ROWS_FOR_EACH_COLUMN = 5


@dataclass(frozen=True)
class Grain:
    """`basis` takes the `columns` to the points in which dips are measured."""

    columns: Matrix
    basis: Array
    _steps: dict[int, Array] = field(default_factory=dict)

    def _step(self, column: int) -> Array:
        """For each row whose value is repeated, the distance to the next value. Other rows have 0."""
        if column not in self._steps:
            values, value, counts = np.unique(
                dense(self.columns[:, [column]])[:, 0], return_inverse=True, return_counts=True
            )
            gaps = np.r_[0, np.diff(values), 0]
            self._steps[column] = (np.maximum(gaps[1:], gaps[:-1]) * (counts > 1))[value]
        return self._steps[column]

    def along(self, axis: Array, rows: Array) -> Array:
        """How far one step in a count or a category takes each row. A category moves two flags."""
        loadings = np.abs(self.basis @ axis)
        leading = np.argsort(-loadings)[:MOST_COLUMNS].tolist()
        return np.asarray(np.sort([loadings[at] * self._step(at)[rows] for at in leading], axis=0)[-2:].sum(axis=0))


def _at_its_mode(column: Array) -> Array:
    values, counts = np.unique(column, return_counts=True)
    return np.asarray((column == values[counts.argmax()]) * (len(values) > 2 and counts.max() > 0.05 * len(column)))


def grain_of_features(evidence: Evidence, rows: Sample, points: Array) -> list[Grain]:
    """A step such as PCA hides the features' ties and keeps their gaps. A regression on the features finds them."""
    subject, model = evidence.subject, evidence.subject.model
    if model is None or model.is_one_to_one or model.document_columns or len(subject.features) > MOST_NUMBERS:
        return []
    columns = np.hstack(feature_blocks(evidence, rows))
    # A transformer may set a common value, such as zero, far from the next one.
    modes = np.column_stack([_at_its_mode(column) for column in columns.T])
    columns = np.c_[columns, modes[:, modes.any(axis=0)]]
    if len(rows) < ROWS_FOR_EACH_COLUMN * columns.shape[1]:
        return []
    centred = columns - columns.mean(axis=0)
    return [Grain(columns, np.linalg.lstsq(centred.T @ centred, centred.T @ points, rcond=1e-9)[0])]
