"""The default method: natural groups where the data has them and they carry the signal, otherwise reasons."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from validator.boosting import SMALL, Encoding, Floats, Ints, booster_to_text
from validator.matrices import sum_by
from validator.supervised.groups import find_groups, likeliest_group
from validator.supervised.mixture import Mixture, MixtureData, statistics
from validator.supervised.reasons import MAX_SEGMENTS, Reasons, find_reasons, places_of
from validator.supervised.selection import helpful_columns
from validator.supervised.signal import CrossFit, Signal, cross_fit, outcome_columns, ranking_skill
from validator.supervised.space import Space, fit_space
from validator.supervised.target import Training

SEGMENT_BY = ("auto", "groups", "reasons")
# A split's gain is about chi-squared on one degree of freedom, so 4 asks for p < 0.05. Noise then gets few SHAP values,
# which makes reasons steadier, and the finer bins put their thresholds in the right place.
PRUNED = {"min_gain_to_split": 4.0, "max_bin": 127}
# The shares of a rival's held-out skill with which the simpler of two candidates is nearly as good, and as good.
NEARLY_AS_GOOD, AS_GOOD = 0.9, 0.97


@dataclass(frozen=True)
class Segmenter:
    """Assigns rows to natural groups from their features alone."""

    space: Space
    mixture: Mixture
    groups: Ints  # of each component

    @property
    def columns(self) -> list[int]:
        return sorted({*self.space.numeric, *self.space.discrete})

    def names(self, encoding: Encoding) -> list[str]:
        space, (columns, dimensions) = self.space, self.space.axes.shape
        points = [encoding.names[column] for column in space.numeric]
        if dimensions < columns:
            points = [f"principal axis {number + 1}" for number in range(dimensions)]
        flags = zip(space.discrete, space.widths, strict=True)
        return points + [f"{encoding.names[column]}, level {at + 1}" for column, width in flags for at in range(width)]

    def transform(self, matrix: Floats) -> Floats:
        return np.hstack([self.space.points(matrix), self.space.flags(matrix)])

    def assign(self, places: Floats) -> Ints:
        points, flags = np.hsplit(places, [self.space.axes.shape[1]])
        return likeliest_group(self.mixture.log_joint(statistics(points, flags)), self.groups)


@dataclass(frozen=True)
class Segmentation:
    model: Segmenter | Reasons
    labels: Ints  # of the sample's rows; they have seen the target
    held_out: NDArray[Any]  # for groups, the sample's labels out of fold; for reasons, every row's place out of fold
    boosters: list[str]
    shap: Floats
    signal: Signal


def segment(training: Training, by: str, booster_params: Mapping[str, Any], rng: np.random.Generator) -> Segmentation:
    crossed = cross_fit(training, {**SMALL, "min_gain_to_split": 0.0, **booster_params}, rng)
    if not crossed.signal.found:
        return _one_group(training, crossed, rng)
    if by == "reasons":
        return _by_reasons(training, crossed, booster_params, rng)
    found = find_groups(training, crossed, rng)
    model = Segmenter(found.space, found.mixture, found.of_component)
    groups = Segmentation(model, found.labels, found.predicted, _texts(crossed), crossed.shap, crossed.signal)
    skill = _skill_of_labels(training, found.predicted)
    if by == "groups" or (found.are_natural and skill >= AS_GOOD * _skill_of_booster(training, crossed) - 1e-9):
        return groups
    reasons = _by_reasons(training, crossed, booster_params, rng)
    rival = _skill_of_labels(training, reasons.model.assign(reasons.held_out[training.sample]))
    needed = NEARLY_AS_GOOD if found.labels.max() <= reasons.labels.max() else AS_GOOD
    return groups if found.are_natural and found.labels.max() < MAX_SEGMENTS and skill >= needed * rival else reasons


def _texts(crossed: CrossFit) -> list[str]:
    return [booster_to_text(booster) for booster in crossed.boosters]


def _one_group(training: Training, crossed: CrossFit, rng: np.random.Generator) -> Segmentation:
    matrix, columns = training.matrix[training.sample], helpful_columns(crossed, training.target)
    space = fit_space(matrix, columns, training.categorical, columns[:0], rng)
    mixture = MixtureData(space.points(matrix), space.flags(matrix), space.widths).mixture(np.ones((1, len(matrix))))
    model, labels = Segmenter(space, mixture, np.zeros(1, np.intp)), np.zeros(len(matrix), np.intp)
    return Segmentation(model, labels, labels, _texts(crossed), crossed.shap, crossed.signal)


def _by_reasons(
    training: Training, full: CrossFit, booster_params: Mapping[str, Any], rng: np.random.Generator
) -> Segmentation:
    settings = {**SMALL, **PRUNED, **booster_params}
    pruned = full if settings == full.settings else cross_fit(training, settings, rng)
    # Pruning misses features that matter only together, since neither earns the first split.
    crossed = pruned if pruned.signal.skill >= NEARLY_AS_GOOD * full.signal.skill else full
    model, labels = find_reasons(training, crossed, rng)
    places = places_of(crossed.shap, model.columns)
    return Segmentation(model, labels, places, [model.booster], crossed.shap, full.signal)


def _weighted_outcomes(training: Training) -> Floats:
    return outcome_columns(training.target.take(training.sample)) * training.weights[:, None]


def _skill_of_labels(training: Training, labels: Ints) -> float:
    sizes = sum_by(labels, training.weights, labels.max() + 1) + 1e-9
    sums = sum_by(labels, _weighted_outcomes(training), len(sizes))
    return ranking_skill(sums / sizes[:, None], sizes, sums)


def _skill_of_booster(training: Training, crossed: CrossFit) -> float:
    return ranking_skill(crossed.scores[training.sample], training.weights, _weighted_outcomes(training))
