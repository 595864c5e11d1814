"""How far the labels follow the data: what a row's neighbours, and simple classifiers, say that its label is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from validator import Evidence, NotApplicable, sample_of
from validator.facts import Array, Sample, condensed, cross_count, ratio, squared_norms, sum_by

ROWS, ROWS_FOR_EACH_CLUSTER, MOST_ROWS = 6_000, 150, 20_000
DIMENSIONS = 100
NEIGHBOURS = 10
FOLDS = 5


@dataclass(frozen=True)
class Recovery:
    """For each row: the share of its neighbours with its label, and whether the best classifier gave it its label.

    `core` marks the half of each cluster that the classifier is surest of. Overlapping clusters disagree only at
    their edges, while misplaced labels disagree in the core too. `chance` is how often two random rows agree.
    """

    sample: Sample
    shared: Array
    recovered: Array
    core: Array
    chance: float

    def error(self, among: Array) -> float:
        return float(ratio(~self.recovered[among] @ self.sample.weights[among], self.sample.weights[among].sum()))

    def by_cluster(self, values: Array, count: int) -> Array:
        codes, weights = self.sample.codes, self.sample.weights
        return ratio(sum_by(codes, values * weights, count), sum_by(codes, weights, count))


def _gaussian_scores(points: Array, codes: Array, count: int) -> list[Array]:
    """Held-out closeness to each cluster: to its centre, allowing for shared correlations, and for its own spreads."""
    scores = np.zeros((3, len(points), count))
    # Dealt by distance from the middle, so that the order of the rows changes nothing.
    fold = np.argsort(np.argsort(squared_norms(points).round(9), kind="stable")) % FOLDS
    for held in range(FOLDS):
        train, known, test = points[fold != held], codes[fold != held], points[fold == held]
        sizes = np.bincount(known, minlength=count)[:, None]
        centres = sum_by(known, train, count) / np.maximum(sizes, 1)
        offsets = train - centres[known]
        pooled = offsets.T @ offsets / len(train)
        floor = np.diag(pooled) + 1e-12
        axes = np.linalg.solve(pooled + np.diag((len(floor) / len(train) + 1e-6) * floor), centres.T)
        spreads = (sum_by(known, offsets**2, count) + 5 * floor) / (sizes + 5)
        own = (
            test**2 @ (1 / spreads).T
            - 2 * test @ (centres / spreads).T
            + (centres**2 / spreads + np.log(spreads)).sum(axis=1)
        )
        shared = 2 * test @ axes - np.einsum("kd,dk->k", centres, axes)
        found = np.stack([2 * test @ centres.T - squared_norms(centres), shared, -own])
        scores[:, fold == held] = np.where(sizes.T > 0, found, -1e300)
    return list(scores)


def _guesses(scores: Array, codes: Array) -> tuple[Array, Array]:
    guess = scores.argmax(axis=1)
    best_two = np.partition(scores, -2, axis=1)[:, -2:]
    margin = best_two[:, 1] - best_two[:, 0]
    core = np.zeros(len(codes), bool)
    for code in np.unique(guess):
        core[guess == code] = margin[guess == code] >= np.median(margin[guess == code])
    return guess == codes, core


def label_recovery(evidence: Evidence) -> Recovery:
    evidence.need_clusters()
    count, space = len(evidence.clusters), evidence.subject.space
    rows = sample_of(evidence, min(MOST_ROWS, max(ROWS, ROWS_FOR_EACH_CLUSTER * count))).clustered()
    # A customer's other rows, and copies, would vouch for any label.
    rows = rows.take(np.sort(np.unique(rows.groups, return_index=True)[1]))
    if len(rows) < 2 * FOLDS:
        raise NotApplicable("There are too few clustered rows to compare each with its neighbours.")
    # A row of a small cluster has few neighbours of its own to agree with.
    near = int(np.clip(np.median(np.bincount(rows.codes)) // 3, 1, NEIGHBOURS))
    labels = rows.codes[space.neighbours(rows.matrix, near, evidence.threads.map)[1]]
    votes = cross_count(np.repeat(np.arange(len(rows)), labels.shape[1]), labels.ravel(), (len(rows), count)).astype(
        float
    )
    # The nearest neighbour breaks a tied vote, so that no cluster wins by its name.
    votes[np.arange(len(rows)), labels[:, 0]] += 0.01
    scores = [votes, *_gaussian_scores(condensed(space.euclidean(rows.matrix), DIMENSIONS), rows.codes, count)]
    recovered, core = max((_guesses(each, rows.codes) for each in scores), key=lambda found: found[0] @ rows.weights)
    mass = evidence.subject.data.mass
    chance = float(np.square(mass / mass.sum()).sum())
    return Recovery(rows, (labels == rows.codes[:, None]).mean(axis=1), recovered, core, chance)
