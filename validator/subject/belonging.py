"""Whether the model was fitted on rows like these, by what it keeps of the fitted ones.

Each centre of k-means or a mixture is the mean of its rows, and a scaler holds each column's centre and spread.
Both stay true, within sampling error, of any sample from the same population.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from validator.arrays import Array, row_keys
from validator.errors import InputError
from validator.matrices import Matrix, Offsets, dense, squared_norms, sum_by, tidied, two_valued
from validator.models.model import FitRecord, Model, ScaledColumn
from validator.schema.values import listed, show
from validator.subject.labellers import Predicted
from validator.subject.labels import factorize
from validator.subject.rows import Dataset, Rows
from validator.subject.space import joined, rows_at
from validator.workers import Workers

MOST_ROWS, MOST_CELLS = 5_000, 2_000_000
FEWEST_ROWS, ROWS_TO_VALIDATE = 10, 30
STANDARD_ERRORS = 4
# Past these no report could mean anything, so the input is refused. The first two are in standard deviations of the
# column; the third is in those of the centres themselves.
REFUSED_SHIFT, REFUSED_COLUMN_OFFSET, REFUSED_OFFSET = 3, 5, 3


@dataclass(frozen=True)
class Belonging:
    """Each measure is None, or empty, if the model keeps no evidence for it. Sampling error is taken off.

    - `absent`: the fitted share of each cluster that gets next to none of all the rows. The rest is from a sample.
    - `empty`: where the fitted shares are not kept, the clusters that get none of all the rows.
    - `shifts`: how far each column lies from where its scaler learned it, in standard deviations.
    - `offset`: how far the clusters' means lie from the centres, over the clusters' spread; most in column `furthest`.
    - `distance`: the median row's distance to its centre, over that of the fitted rows.
    - `displaced` and `is_far`: the columns, and whether the rows as a whole, are too far off to go on.
    """

    rows: int
    complete: bool
    absent: dict[str, float] | None = None
    shifts: dict[str, float] = field(default_factory=dict)
    offset: float | None = None
    distance: float | None = None
    displaced: list[str] = field(default_factory=list)
    furthest: str = ""
    is_far: bool = False
    empty: list[str] | None = None

    def __len__(self) -> int:
        return self.rows


Drawn = tuple[Any, Any, Array, Array]


def _draw(model: Model, chance: float, rows: Rows) -> tuple[Counter[str], list[Drawn]]:
    codes, labels = rows.labels if isinstance(rows.view.labeller, Predicted) else factorize(Predicted(model)(rows))
    kept = np.flatnonzero(row_keys(rows.start, len(rows), 0) < chance)
    prepared = rows_at(rows.prepared_by(model), kept)
    given = rows.sparse[kept] if model.takes_sparse and rows.sparse is not None else rows.frame_at(kept)
    counts = Counter(dict(zip(labels, np.bincount(codes + 1)[1:].tolist(), strict=True)))
    return counts, [(given, prepared, np.array([*labels, ""])[codes[kept]], rows.weights[kept])]


def _absent(shares: dict[str, float], counts: Counter[str]) -> dict[str, float]:
    """Chance leaves a cluster empty less than once in 20,000 times if it should have had ten rows.

    The shares are of the fitted rows, among which a stratified sample makes a rare cluster far commoner than it is.
    """
    expected = {label: share * counts.total() for label, share in shares.items() if label != "-1"}
    return {
        label: shares[label]
        for label, rows in expected.items()
        if rows >= FEWEST_ROWS and counts[label] < min(rows / 50, ROWS_TO_VALIDATE)
    }


def _memberships(model: Model, rows: Rows) -> Array:
    return np.asarray(model.probabilities(rows.prepared_by(model)).sum(axis=0))


def _quantiles(values: Array, weights: Array, shares: list[float]) -> Array:
    order = np.argsort(values)
    ends = np.cumsum(weights[order])
    return np.asarray(values[order][np.searchsorted(ends, np.multiply(shares, ends[-1]))])


def _shift(column: ScaledColumn, weights: Array, fitted_rows: int) -> float:
    known = np.isfinite(column.values)
    values, weights = column.values[known], weights[known]
    if len(values) < FEWEST_ROWS or not column.spread > 0:
        return 0.0
    if column.kind == "median":
        low, center, high = _quantiles(values, weights, [0.25, 0.5, 0.75])
        spread = high - low
    else:
        center = np.average(values, weights=weights)
        spread = np.sqrt(np.average(np.square(values - center), weights=weights))
    gap, error = abs(center - column.center), spread / np.sqrt(len(values)) + column.spread / np.sqrt(fitted_rows)
    if column.kind == "range":
        gap, error = max(column.center - center, center - column.center - column.spread), spread / np.sqrt(len(values))
    # A column in smaller units has moved by few of the fitted deviations, but by very many of its own.
    unit = column.spread if two_valued(values) or spread == 0 else min(spread, column.spread)
    return float(max(0, gap - STANDARD_ERRORS * error) / unit)


def _against_centres(
    found: Belonging, record: FitRecord, names: list[str], points: Matrix, labels: Array, weights: Array
) -> Belonging:
    assert record.centres
    centres = np.array(list(record.centres.values()))
    codes = pd.Index(list(record.centres)).get_indexer(labels)
    # The mean of a few rows says nothing, and an outlying centre draws only such rows.
    kept = (codes >= 0) & (np.bincount(codes + 1)[codes + 1] >= FEWEST_ROWS) & np.isfinite(points.sum(axis=1))
    if not kept.any() or len(centres) < 2 or centres.shape[1] != points.shape[1]:
        return found
    points, codes, weights = points[kept], codes[kept], weights[kept] / weights[kept].sum()
    middle, shares = weights @ points, np.bincount(codes, weights, len(centres))
    centred, centres = Offsets.of(points, middle), centres - middle
    divisor = np.where(shares > 0, shares, 1)
    means = centred.sums(codes, weights, len(centres)) / divisor[:, None]
    inside = sum_by(codes, centred.squares_to(means, codes) * weights, len(centres))
    offsets, within = shares @ np.square(means - centres), inside.sum()
    error = (inside / divisor).sum() * (weights @ weights + 1 / (record.rows or len(codes)))
    offset = max(0.0, offsets.sum() - STANDARD_ERRORS * error)
    fitted = np.array([(record.shares or {}).get(label, 1 / len(centres)) for label in record.centres])
    between = np.average(squared_norms(centres - np.average(centres, 0, fitted)), weights=fitted) or 1.0
    variances = weights @ (centred.stored * centred.stored) - np.square(centred.rest)
    displaced = (offsets > REFUSED_COLUMN_OFFSET**2 * variances) & (offsets > between / 200) & ~two_valued(points)
    is_far = bool(offset > REFUSED_OFFSET**2 * between and offset > within / 20)
    displaced |= is_far & (offsets > max(between, offsets.max() / 1e4))
    # The floors keep a small drift from counting for much where the clusters are tight.
    typical = _quantiles(centred.squares_to(centres, codes), weights, [0.5])[0]
    return replace(
        found,
        offset=float(np.sqrt(offset / (within + between / 10))),
        distance=None if record.mean_square is None else float(np.sqrt(typical / (record.mean_square + between / 50))),
        displaced=[names[place] for place in np.argsort(-offsets) if displaced[place]],
        furthest=names[offsets.argmax()],
        is_far=is_far,
    )


def _refusal(model: Model, table: str, found: Belonging, columns: list[ScaledColumn], weights: Array) -> str | None:
    # Some of the segments without the others also move a column's mean, but their rows lie on their centres.
    is_a_part = found.absent and found.offset is not None and found.offset < 0.25
    moved = [] if is_a_part else [column for column in columns if found.shifts[column.name] > REFUSED_SHIFT]
    if not (moved or found.displaced or found.is_far):
        return None
    opening = f"The model was not fitted on rows like those of {table}."
    closing = "If these are later rows, pass them as --current, with the fitted rows as --data."
    for first, second in combinations(moved[:20], 2):
        crossed = replace(first, values=second.values), replace(second, values=first.values)
        if all(_shift(column, weights, found.rows) < 0.5 for column in crossed):
            return f"{opening} '{first.name}' and '{second.name}' look swapped. Check the columns' names and order."
    if moved:
        worst = max(moved, key=lambda column: found.shifts[column.name])
        mean = show(float(np.nanmean(worst.values)))
        learned = "" if worst.kind == "range" else f", against a fitted {worst.kind} of {show(worst.center)}"
        return (
            f"{opening} The values of {listed([repr(column.name) for column in moved])} lie far from those that its "
            f"scaler learned: '{worst.name}' reaches it with a mean of {mean}{learned}. "
            f"Check the units and any codes for missing values, and that this is the right model. {closing}"
        )
    where = f" in {listed([repr(name) for name in found.displaced])}" if found.displaced else ""
    advice = (
        "If it was fitted after a scaler or other preprocessing, pass those steps too, each with its own --model. "
        "Otherwise check"
        if model.space_description is None
        else "Check that the model holds its scaling (a centroid table has it in `center` and `scale` rows),"
    )
    return (
        f"{opening} They lie far from its centres{where}. {advice} the units, the order of the columns, and that "
        f"this is the right model. {closing}"
    )


def check_belonging(model: Model, data: Dataset, workers: Workers) -> Belonging:
    """Refuses rows that plainly are not the model's. Smaller differences are for a test to judge."""
    assert data.view.space
    record, chance = model.fit_record, min(MOST_ROWS, max(500, MOST_CELLS // data.width)) / data.rows
    counts, parts = data.scan(workers, partial(_draw, model, chance))
    frames, prepared, *arrays = zip(*parts, strict=True)
    points, (labels, user_weights) = joined(prepared), map(np.concatenate, arrays)
    columns, drawn = model.scaled_columns(joined(frames)), len(labels)
    # The model does not record which of its steps were fitted with the weights, so it gets the benefit of the doubt.
    weightings = [user_weights, np.ones(drawn)] if data.weighted else [user_weights]
    shifts = {each.name: min(_shift(each, w, record.rows or drawn) for w in weightings) for each in columns}
    absent = record.shares and _absent(record.shares, counts)
    if absent and record.shares and record.rows is None and model.has_probabilities:
        # A mixture's share is of memberships, and a component may have those without being any row's likeliest.
        memberships = data.scan(workers, partial(_memberships, model))
        absent = _absent(record.shares, Counter({str(label): round(mass) for label, mass in enumerate(memberships)}))
    empty = [label for label in record.labels if not counts[label]] if record.labels and not record.shares else None
    found = Belonging(drawn, drawn == data.rows, absent, shifts, empty=empty)
    if record.centres and (issparse(points) or all(map(pd.api.types.is_numeric_dtype, points.dtypes))):
        # A weighted fit's mean square is off by the mean weight, and the fitted rows themselves need no such check.
        fitted_sizes = {label: round(share * (record.rows or 0)) for label, share in (record.shares or {}).items()}
        record = replace(record, mean_square=None) if data.weighted or fitted_sizes == counts else record
        names = list(data.view.space.names) if data.view.in_model_space else model.space_names(data.view.features)
        names = names if len(names) == points.shape[1] else [f"dimension {i + 1}" for i in range(points.shape[1])]
        points = tidied(points) if issparse(points) else dense(points)
        trials = [_against_centres(found, record, names, points, labels, w) for w in weightings]
        found = min(trials, key=lambda trial: trial.offset or 0)
    if refusal := _refusal(model, data.table.name, found, columns, user_weights):
        raise InputError(refusal)
    return found
