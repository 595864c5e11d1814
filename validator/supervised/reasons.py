"""Segments by reason: k-means on SHAP values, so that rows are together when the same features move their outcome.

Clustering SHAP values is the "supervised clustering" of Lundberg, Erion and Lee (2018), "Consistent Individualized
Feature Attribution for Tree Ensembles".
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform

from validator.boosting import Encoding, Floats, Ints, booster_from_text, booster_to_text, contributions, fit_booster
from validator.matrices import sum_by
from validator.supervised.groups import number_by_size
from validator.supervised.mixture import one_hot
from validator.supervised.signal import CrossFit, booster_target, outcome_columns, ranking_skill
from validator.supervised.space import nearest
from validator.supervised.target import Training

MAX_SEGMENTS = 10
# The shares that one merge may lose, on held-out rows, of the variance that the segments explain and of their skill in
# ranking. The first guards differences between high rates, and the second those between low ones.
MAX_LOSS = (0.01, 0.03)
# Two segments have the same reasons if the leading feature of each does at least this share as much in the other.
MAIN_REASON = 0.5
# A cell with less than this share may merge whatever its reasons; one with fewer rows than this must.
MINOR_SHARE, MIN_ROWS = 0.01, 10


@dataclass(frozen=True)
class Reasons:
    """Assigns a row by the k-means centre that is nearest to its SHAP values."""

    booster: str
    settings: dict[str, Any]  # the booster's
    columns: list[int]  # those that the booster uses
    centres: Floats
    segments: Ints  # of each centre

    def names(self, encoding: Encoding) -> list[str]:
        parts = [*(f"SHAP of {encoding.names[column]}" for column in self.columns), "sum of SHAP values"]
        outputs = self.centres.shape[1] // len(parts)
        return [part + f", class {at + 1}" * (outputs > 1) for part in parts for at in range(outputs)]

    def transform(self, matrix: Floats) -> Floats:
        return places_of(contributions(booster_from_text(self.booster), matrix)[0], self.columns)

    def assign(self, places: Floats) -> Ints:
        return self.segments[nearest(places, self.centres)]


def places_of(shap: Floats, columns: list[int]) -> Floats:
    """The SHAP values and then their sum, so that the level of the outcome counts as much as the reasons for it."""
    return np.hstack([shap[:, columns].reshape(len(shap), -1), shap.sum(axis=1)])


def find_reasons(training: Training, crossed: CrossFit, rng: np.random.Generator) -> tuple[Reasons, Ints]:
    """Cut the sample into ten cells, and merge those that neither a reason nor the held-out outcome keeps apart.

    Returns the model, and the sample's labels.
    """
    from sklearn.cluster import KMeans

    seed, sample, weights = int(rng.integers(2**31 - 1)), training.sample, training.weights
    booster = fit_booster(
        training.matrix,
        booster_target(training.target),
        n_classes=len(training.target.classes),
        categorical=training.categorical,
        seed=seed,
        settings=crossed.settings,
    )
    shap = contributions(booster, training.matrix[sample])[0]
    columns = np.flatnonzero(shap.any(axis=(0, 2))).tolist()
    places = places_of(shap, columns)
    n_cells = min(MAX_SEGMENTS, len(np.unique(places.round(6), axis=0)))
    centres = KMeans(n_cells, n_init=3, random_state=seed).fit(places, sample_weight=weights).cluster_centers_
    cells, held_out = nearest(places, centres), nearest(places_of(crossed.shap[sample], columns), centres)
    outcomes = outcome_columns(training.target.take(sample))
    merger = _Merger(
        centres,
        rows=np.bincount(cells, minlength=n_cells),
        sizes=sum_by(cells, weights, n_cells) + 1e-9,
        held_out_sizes=sum_by(held_out, weights, n_cells),
        held_out_excess=sum_by(held_out, (outcomes - np.average(outcomes, 0, weights)) * weights[:, None], n_cells),
        direction=-1 if training.event == 0 else 1,
    )
    segments = merger.merged()
    segments = number_by_size(segments[cells])[segments]
    return Reasons(booster_to_text(booster), dict(crossed.settings), columns, centres, segments), segments[cells]


@dataclass(frozen=True)
class _Merger:
    """Ward's hierarchical merging of the cells, in which a merge must lose neither a reason nor much of the outcome."""

    centres: Floats
    rows: Ints
    sizes: Floats  # weighted
    held_out_sizes: Floats
    held_out_excess: Floats  # each cell's sum of the outcome less its mean
    direction: int  # -1 if the outcome to be explained lowers the booster's score, otherwise 1

    def merged(self) -> Ints:
        """Each cell's segment."""
        segments = np.arange(len(self.sizes))
        while len(set(segments)) > 2:
            least = self._merits(segments) * (1 - np.array(MAX_LOSS)) - 1e-9
            trials = self._merges(segments)
            merges = (trial for trial, forced in trials if forced or (self._merits(trial) >= least).all())
            if (found := next(merges, None)) is None:
                break
            segments = found
        return segments

    def _merits(self, segments: Ints) -> Floats:
        """The held-out outcome's sum of squares between the segments, and how well they rank it."""
        members = one_hot(segments)
        sizes, excess = members @ self.held_out_sizes + 1e-9, members @ self.held_out_excess
        rates = excess / sizes[:, None]
        return np.array([(rates * excess).sum(), ranking_skill(rates, sizes, excess)])

    def _merges(self, segments: Ints) -> Iterator[tuple[Ints, bool]]:
        """The merges that lose no reason, the cheapest first, and whether each is forced by a segment's small size."""
        members, names, outputs = one_hot(segments), np.unique(segments), self.held_out_excess.shape[1]
        sizes = members @ self.sizes
        means = members * self.sizes @ self.centres / sizes[:, None] * self.direction
        # Where the outcome is no likelier than usual, there is nothing to give a reason for.
        excess = members @ self.held_out_excess * self.direction
        raised = np.asarray(((means[:, -outputs:] > 0) & (excess > -1e-6)).any(axis=1))
        pushes = means[:, :-outputs]
        shares_lead = pushes[:, pushes.argmax(axis=1)] >= MAIN_REASON * pushes.max(axis=1, keepdims=True)
        alike = np.where(raised | raised[:, None], raised & raised[:, None] & shares_lead & shares_lead.T, True)
        tiny, minor = members @ self.rows < MIN_ROWS, sizes < MINOR_SHARE * sizes.sum()
        allowed = tiny | tiny[:, None] if tiny.any() else alike | minor | minor[:, None]
        costs = squareform(pdist(means, "sqeuclidean")) / (1 / sizes + 1 / sizes[:, None])
        for a, b in sorted(np.argwhere(np.triu(allowed, 1)), key=lambda pair: costs[*pair]):
            yield np.where(segments == names[b], names[a], segments), bool(tiny.any())
