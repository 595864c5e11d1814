"""The search for the space in which labels were made, when no model says how it prepared the columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax

from validator.arrays import Array
from validator.matrices import squared_norms, sum_by
from validator.schema.values import listed, show
from validator.subject.first_pass import preview
from validator.subject.rows import Dataset
from validator.subject.space import Space
from validator.workers import Workers

ROWS, ROWS_FOR_EACH_CLUSTER = 2_000, 10
FEWEST_ROWS = 20
MOST_COLUMNS_TO_RESHAPE = 100
NEIGHBOURS = 5
# A space must remove this share of the errors of a plainer one, and by three standard errors.
CLEAR_GAIN, SURE = 1 / 3, 3
# Past this share of labels that neither centres nor neighbours recover, no space fits.
UNEXPLAINED = 0.15
NEARLY_EXACT = 0.02
FORMS = {"plain": "standardised", "log1p": "logged", "log": "logged", "power": "power-transformed", "rank": "ranked"}


@dataclass(frozen=True)
class Shape:
    """One column's form, standardised. `learned` is the least value, Yeo-Johnson's power, or the quantiles."""

    form: str
    learned: Array
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, form: str, column: Array) -> Shape:
        from scipy.stats import yeojohnson_normmax

        learned = np.quantile(column, np.linspace(0, 1, 201)) if form == "rank" else np.array([column.min()])
        if form == "power":
            learned = np.array([yeojohnson_normmax(column) if np.ptp(column) else 1.0])
        values = cls(form, learned)(column)
        return cls(form, learned, float(values.mean()), float(values.std()) or 1.0)

    def __call__(self, column: Array) -> Array:
        from scipy.stats import yeojohnson

        if self.form == "rank":
            column = np.searchsorted(self.learned, column, "left") + np.searchsorted(self.learned, column, "right")
        elif self.form == "power":
            column = yeojohnson(column, self.learned[0])
        elif self.form == "log" and self.learned[0] > 0:
            column = np.log(np.maximum(column, self.learned[0] / 2))
        elif self.form != "plain":
            column = np.sign(column) * np.log1p(np.abs(column))
        return np.asarray((column - self.mean) / self.deviation)


@dataclass(frozen=True)
class Preparation:
    shapes: list[Shape]
    weights: Array | float = 1.0

    def __call__(self, numbers: Array) -> Array:
        columns = [shape(column) for shape, column in zip(self.shapes, numbers.T, strict=True)]
        return np.asarray(np.clip(np.column_stack(columns), -1e6, 1e6) * self.weights)

    def described(self, names: list[str]) -> str:
        by_form: dict[str, list[str]] = {}
        for name, shape in zip(names, self.shapes, strict=True):
            by_form.setdefault(FORMS[shape.form], []).append(f"'{name}'")
        reshaped = [
            form if len(by_form) == 1 else f"{form} ({listed(which)})"
            for form, which in by_form.items()
            if form != FORMS["plain"]
        ]
        text = f"Columns {listed([*reshaped, 'standardised'])}"
        if isinstance(self.weights, np.ndarray):
            order = np.argsort(-self.weights, kind="stable")
            text += ", then weighted: " + listed([f"'{names[at]}' by {self.weights[at]:.2f}" for at in order], 12)
        return text


def _centres(points: Array, codes: Array) -> Array:
    return np.asarray(sum_by(codes, points, codes.max() + 1) / np.bincount(codes)[:, None])


class Errors(NamedTuple):
    """The rows whose label the nearest centre misses; and the fewer of those and the neighbours' misses."""

    by_centre: Array
    least: Array

    @classmethod
    def of(cls, space: Space, points: Array, codes: Array) -> Errors:
        points = points - np.median(points, axis=0)
        centres, sizes, rows = _centres(points, codes), np.bincount(codes)[codes], np.arange(len(codes))
        distances = squared_norms(points)[:, None] - 2 * points @ centres.T + squared_norms(centres)
        # The distance to a row's own centre, had the row not been part of it.
        distances[rows, codes] *= np.square(sizes / np.maximum(sizes - 1, 1e-9))
        by_centre = np.asarray(distances.argmin(axis=1) != codes)
        if by_centre.mean() < NEARLY_EXACT:
            return cls(by_centre, by_centre)
        votes = codes[space.neighbours(points, min(NEIGHBOURS, len(codes) // 10))[1]]
        return cls(by_centre, min(by_centre, (votes == codes[:, None]).mean(axis=1) < 0.5, key=np.sum))

    def beat(self, other: Errors) -> bool:
        """Neighbours agree in any space that is roughly right. Centres that recover the labels pin it down."""
        is_exact = self.by_centre.mean() < NEARLY_EXACT and _clearly_fewer(self.by_centre, other.by_centre)
        return _clearly_fewer(self.least, other.least) or (is_exact and bool(other.least.any()))

    @property
    def leave_room(self) -> bool:
        return bool(self.by_centre.mean() >= NEARLY_EXACT / 2 and self.least.any())


def _feature_weights(points: Array, codes: Array) -> Array:
    """The weights under which each row's own centre is likeliest: a multinomial logit on squared distances."""
    from scipy.optimize import minimize

    centres, own = _centres(points, codes), np.eye(codes.max() + 1)[codes]

    def loss(weights: Array) -> tuple[float, Array]:
        chances = log_softmax(2 * (points * weights) @ centres.T - centres**2 @ weights, axis=1)
        misses = np.exp(chances) - own
        gradient = 2 * ((misses @ centres) * points).sum(axis=0) - misses.sum(axis=0) @ centres**2
        return -float((chances * own).sum()), gradient

    start = np.ones(points.shape[1])
    found = minimize(loss, start, jac=True, bounds=[(0, 1e4)] * len(start), options={"maxiter": 60}).x
    return np.asarray(np.sqrt(found / (found.mean() or 1)))


def _preparations(numbers: Array, codes: Array) -> Iterator[Preparation]:
    """From plain to intricate: one form for all columns, a form for each, then a weight for each."""
    uniform = [Preparation([Shape.of(form, column) for column in numbers.T]) for form in FORMS]
    yield from uniform[1:]
    weights = _feature_weights(np.hstack([each(numbers) for each in uniform]), codes).reshape(len(uniform), -1)
    mixed = Preparation([uniform[form].shapes[at] for at, form in enumerate(weights.argmax(axis=0))])
    yield mixed
    for each in (uniform[0], mixed):
        yield replace(each, weights=_feature_weights(each(numbers), codes))


def _clearly_fewer(errors: Array, than: Array) -> bool:
    """McNemar's test, and a gain that is worth the change."""
    gain = than.sum() - errors.sum()
    return bool(gain > CLEAR_GAIN * than.sum() and gain > SURE * np.sqrt(np.sum(errors != than)))


def _is_uneven(variances: Array) -> bool:
    """Whether one column holds nearly all the variance, or a third of them hold next to none."""
    return bool(variances.max() > min(0.9 * variances.sum(), 1_000 * np.quantile(variances[variances > 0], 1 / 3)))


def _search(raw: Space, prepared: Any, codes: Array) -> tuple[Space, Errors, str]:
    """The best space, its errors, and why it was preferred to the raw columns. Its description lacks the reason."""
    points, why = raw.points(prepared), "because the labels are clearly more coherent that way"
    best, errors, is_uneven = raw, Errors.of(raw, points, codes), _is_uneven(points.var(axis=0))
    standard = replace(raw, name="standard", description="Standardised columns")
    if errors.leave_room or is_uneven:
        scaled = Errors.of(standard, standard.points(prepared), codes)
        if scaled.beat(errors):
            best, errors = standard, scaled
        # Labels that are as coherent once standardised are no evidence that the features' units made them.
        elif is_uneven and not errors.beat(scaled):
            best, errors, why = standard, scaled, "which fit the labels as well as the raw columns do"
    names = [raw.names[column] for column in raw.numeric]
    if errors.leave_room and len(names) <= MOST_COLUMNS_TO_RESHAPE:
        for each in _preparations(points[:, : len(names)], codes):
            candidate = replace(standard, transform=each, description=each.described(names))
            if (found := Errors.of(candidate, candidate.points(prepared), codes)).beat(errors):
                best, errors, why = candidate, found, "because the labels are clearly more coherent that way"
            if not errors.leave_room:
                break
    return best, errors, why


def find_space(data: Dataset, workers: Workers) -> Space:
    """`data` has its labels, and the columns as they are for its space."""
    raw, rows = data.view.space, preview(data, ROWS, workers, ROWS_FOR_EACH_CLUSTER)
    assert raw
    prepared, codes = rows.prepared[rows.codes >= 0], np.unique(rows.codes[rows.codes >= 0], return_inverse=True)[1]
    if len(codes) < FEWEST_ROWS or not codes.any() or len(raw.names) < 2 or not raw.moments.deviation.any():
        return raw
    if not np.ptp(raw.points(prepared), axis=0).any():
        return raw
    best, errors, why = _search(raw, prepared, codes)
    name = best.description or "The columns as they are"
    name += ", with one column for each value of a category" if raw.levels else ""
    # With more columns than rows, even the right space recovers few labels.
    if errors.least.mean() > UNEXPLAINED and errors.least.sum() >= FEWEST_ROWS and len(codes) > raw.width:
        recovered = show(1 - errors.least.mean(), "share")
        unknown = f"The preparation that made the labels is unknown: no space that was tried recovers over {recovered}."
        return replace(best, preparation_unknown=True, description=f"{name}. {unknown}")
    return raw if best is raw else replace(best, description=f"{name}, {why}.")
