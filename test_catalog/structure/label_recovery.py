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


def _best(scores: Array) -> Array:
    """Each row's best cluster, and its margin over the next. The scores are used up."""
    rows, guess = np.arange(len(scores)), scores.argmax(axis=1)
    best, scores[rows, guess] = scores[rows, guess], -np.inf
    return np.array([guess, best - scores.max(axis=1)])


def _gaussian_guesses(points: Array, codes: Array, count: int) -> Array:
    """By held-out closeness to each cluster: to its centre, allowing for shared correlations, and for its spreads."""
    guesses = np.zeros((3, 2, len(points)))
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
        # Each score is a product of the row's terms with the cluster's, plus a constant.
        for found, (terms, factors, constants) in zip(
            guesses,
            [
                (test, 2 * centres, -squared_norms(centres)),
                (test, 2 * axes.T, -np.einsum("kd,dk->k", centres, axes)),
                (
                    np.c_[test**2, test],
                    np.c_[-1 / spreads, 2 * centres / spreads],
                    -(centres**2 / spreads + np.log(spreads)).sum(axis=1),
                ),
            ],
            strict=True,
        ):
            found[:, fold == held] = _best(terms @ factors.T + np.where(sizes[:, 0] > 0, constants, -1e300))
    return guesses


def _judged(guess: Array, margin: Array, codes: Array) -> tuple[Array, Array]:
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
    # The nearest neighbour breaks a tied vote, so that no cluster wins by its name.
    ballots = np.tile(1 + 0.01 * (np.arange(labels.shape[1]) == 0), len(rows))
    votes = cross_count(np.repeat(np.arange(len(rows)), labels.shape[1]), labels.ravel(), (len(rows), count), ballots)
    guesses = [_best(votes), *_gaussian_guesses(condensed(space.euclidean(rows.matrix), DIMENSIONS), rows.codes, count)]
    recovered, core = max(
        (_judged(guess, margin, rows.codes) for guess, margin in guesses), key=lambda found: found[0] @ rows.weights
    )
    mass = evidence.subject.data.mass
    chance = float(np.square(mass / mass.sum()).sum())
    return Recovery(rows, (labels == rows.codes[:, None]).mean(axis=1), recovered, core, chance)
