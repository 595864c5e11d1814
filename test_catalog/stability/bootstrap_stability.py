from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field
from sklearn.base import clone

from validator import AtLeast, Cause, Evidence, Measured, Metric, NotApplicable, Observation, Unless, risk_test
from validator.facts import (
    Array,
    Refit,
    Sample,
    condensed,
    counted,
    dense,
    mean_interval,
    overlap,
    ratio,
    refit_sample,
    run_refits,
    show,
)

from ..causes import IF_MISPLACED, IF_NATURAL, IF_OUTLIERS, UNSTABLE
from ..charting import bars_of
from .resampling import UNSEEN, affordable, banded_outcome, mean_agreement
from .stand_ins import is_a_grid, rule_error, stand_ins

DIMENSIONS = 50
ROWS_FOR_EACH_COLUMN = 10
TIMES_MORE_ROWS, TIMES_MORE_REFITS = 8, 3
ARBITRARY_BELOW, REPEATS_ABOVE = 0.5, 0.55
Refitter = Callable[[Sample, Sequence[Refit]], Sequence[Array | None]]
REPEATS = Metric(
    "agreement",
    "Agreement between refits on other rows",
    limit=AtLeast(
        medium=REPEATS_ABOVE,
        high=ARBITRARY_BELOW,
        basis="Project default: k-means on noise stays under 0.5, and sound segmentations reach 0.6 to 1.",
    ),
    criterion="repeatable",
    sign="Segments that other rows would not give",
    cause=Cause("not-repeatable", "Other rows would give other segments, so these are arbitrary"),
    meaning="The segments owe more to which customers were in the data than to what customers are like.",
    remedy="Choose the number of clusters whose refits agree best, with several starts, and fit again.",
    unless=[IF_MISPLACED],
)
JACCARD = Metric(
    "jaccard",
    "Overlap with the refitted cluster (Jaccard)",
    limit=AtLeast(
        low=0.75,
        medium=0.6,
        basis="The bands in the manual of R's fpc package: 0.75 is stable, and under 0.6 is not to be trusted.",
    ),
    sign="A cluster that refits do not find again",
    cause=UNSTABLE,
    meaning="This cluster depends on which rows happened to be in the data, and may not survive the next refit.",
    remedy="Base no decision on this cluster alone, or choose a number of clusters that all repeat.",
    unless=[
        IF_NATURAL,
        Unless(metric="banded", above=0, reason="The segments band an outcome, so a refit moves their edges."),
        Unless(
            cause="not-repeatable",
            severity=None,
            reason="The segmentation as a whole does not repeat, which has a finding of its own.",
        ),
        IF_OUTLIERS,
    ],
)
BANDED = Metric("banded", "Whether the segments are bands of an outcome (1) or not (0)", unit="count")


def _halves(evidence: Evidence, rows: Sample, count: int) -> list[Refit]:
    """Half the customers vary as much as a bootstrap sample does, without the copies that upset a density model."""
    rng, group = evidence.random("bootstrap"), np.unique(rows.groups, return_inverse=True)[1]
    return [
        Refit(int(rng.integers(2**31)), np.flatnonzero(rng.permutation(group.max() + 1)[group] % 2 == 0))
        for _ in range(affordable(evidence, rows, count))
    ]


class Refitted(NamedTuple):
    fits: list[Array]
    failed: int
    agreement: float
    interval: tuple[float, float]


def _refitted(evidence: Evidence, refitter: Refitter, rows: Sample, count: int) -> Refitted:
    answers = refitter(rows, _halves(evidence, rows, count))
    fits = [codes for codes in answers if codes is not None]
    return Refitted(fits, len(answers) - len(fits), *mean_agreement(fits, rows.weights, banded_outcome(evidence, rows)))


def _points(evidence: Evidence, rows: Sample) -> Array:
    return condensed(evidence.subject.space.euclidean(rows.matrix), DIMENSIONS)


def _refitter_of(evidence: Evidence, method: Any) -> Refitter:
    def refit(points: Array, job: Refit) -> Array | None:
        fitted, codes = clone(method), np.full(len(points), UNSEEN)
        fitted.random_state = job.seed
        try:
            codes[job.rows] = fitted.fit_predict(points[job.rows])
        except ValueError:
            return None
        return fitted.predict(points) if hasattr(fitted, "predict") else codes

    return lambda rows, jobs: list(evidence.threads.map(partial(refit, _points(evidence, rows)), jobs))


def _stand_in(evidence: Evidence, most_missed: float) -> tuple[Refitter | float | None, str]:
    """A way to refit, or the agreement where no refit is needed, or None; and a note that says which."""
    rows = refit_sample(evidence).clustered()
    points, codes = _points(evidence, rows), np.unique(rows.codes, return_inverse=True)[1]
    if len(rows) < 4 * (codes.max() + 1):
        return None, "There are too few rows to tell whether the clusters would be found again."
    columns = dense(rows.matrix[:, :DIMENSIONS])
    by_rule = "Cut-offs recover the labels, and bands made by a rule repeat by construction."
    if is_a_grid(columns, codes):
        return 1.0, by_rule
    for name, method, missed in stand_ins(points, codes):
        if missed <= most_missed:
            note = f"The refits are of a stand-in, {name}, which recovers {show(1 - missed, 'share')} of the labels."
            return _refitter_of(evidence, method), note
    if rule_error(columns, codes) <= most_missed / 2:
        return 1.0, by_rule
    return None, "No known method recovers these labels, so whether they would be found again is not known."


def _overlaps(evidence: Evidence, rows: Sample, fits: Sequence[Array]) -> list[Observation]:
    best = np.full((len(fits), len(evidence.clusters)), np.nan)
    for scores, codes in zip(best, fits, strict=True):
        both = overlap(rows.codes[codes != UNSEEN], codes[codes != UNSEEN], rows.weights[codes != UNSEEN])
        jaccard = ratio(both, both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both)[1:, 1:]
        scores[: len(jaccard)] = np.where(both[1:].any(axis=1), np.nan_to_num(jaccard).max(axis=1, initial=0), np.nan)
    values = []
    for name, scores in zip(evidence.clusters, best.T, strict=True):
        seen = scores[~np.isnan(scores)]
        mean, interval = (seen.mean(), np.clip(mean_interval(seen), 0, 1)) if len(seen) else (None, (None, None))
        statement = f"Refits on other rows find cluster {name} again with an overlap of {show(mean)}."
        values.append(JACCARD.of(mean, statement, cluster=name, interval=(interval[0], interval[1])))
    return values


@risk_test("BootstrapStability", area="stability", metrics=[REPEATS, JACCARD, BANDED], suites=["structure"])
def measure(
    evidence: Evidence,
    *,
    resamples: Annotated[int, Field(ge=2, le=1000)] = 20,
    stand_in_error: float = 0.1,
) -> Measured:
    """Checks that the segments are found again when the model is fitted to other rows.

    Mechanism: Fits the whole Pipeline to random halves of the customers, and averages the adjusted Rand index over all
    pairs of refits. If that falls short, it starts again on eight times the rows, where there are that many, or else
    makes three times the refits if those could settle it. Each cluster also scores its Jaccard overlap with the most
    similar refitted cluster. Without a model, it refits k-means, a mixture or Ward's method, if that misses at most
    stand_in_error of the labels; cut-offs repeat by construction. Supervised segments by reason are compared by the
    squared correlation of the outcome rates that refits give each row.

    Signs of high risk: Refits disagree with each other; a cluster is not found again.

    Strengths: Judges any algorithm that can be fitted again, as a whole and cluster by cluster.

    Limitations: Stable is not real: four slices of a uniform square are very stable. On a sample, refits see fewer rows
    than the model did, which understates its stability.

    Sources: Dolnicar and Leisch (2010), Evaluation of structure and reproducibility of cluster solutions using the
    bootstrap. Hennig (2007), Cluster-wise assessment of cluster stability.
    """
    evidence.need_clusters()
    model, notes = evidence.subject.model, []
    refitter: Refitter | float | None = partial(run_refits, evidence)
    if model is None or model.why_no_refit or (model.needs_target and not evidence.subject.roles.target):
        refitter, note = _stand_in(evidence, stand_in_error)
        notes.append(note)
    if not callable(refitter):
        return Measured([REPEATS.of(refitter, notes[0])], notes[0], sample=refit_sample(evidence))
    rows = refit_sample(evidence)
    try:
        found = _refitted(evidence, refitter, rows, resamples)
    except NotApplicable as failure:
        return Measured([REPEATS.of(None, failure.reason)], failure.reason)
    # Only a model that assigned the other rows too is known to stay quick on many of them.
    if found.interval[0] < REPEATS_ABOVE and all((codes != UNSEEN).all() for codes in found.fits):
        if len(more := refit_sample(evidence, TIMES_MORE_ROWS)) > 2 * len(rows):
            found = _refitted(evidence, refitter, rows := more, resamples)
        elif found.interval[1] > ARBITRARY_BELOW:
            found = _refitted(evidence, refitter, rows, TIMES_MORE_REFITS * resamples)
    fits, failed, agreement, interval = found
    statement = (
        f"{counted(len(fits), 'refit')} on other rows agree at {show(agreement)} "
        f"(95% interval {show(interval[0])} to {show(interval[1])}), where 1 is fully and 0 is chance."
    )
    if len(rows) < min(evidence.subject.data.rows / 2, ROWS_FOR_EACH_COLUMN * evidence.subject.space.width):
        interval = interval[0], 1
        notes.append("The refits had few rows for so many columns, so fits on all the rows may agree far better.")
    if is_banded := banded_outcome(evidence, rows) is not None:
        notes.append("These segments band an outcome, so agreement is the squared correlation of each row's rate.")
    values = [
        REPEATS.of(agreement, statement, interval=interval),
        *_overlaps(evidence, rows, fits),
        BANDED.of(int(is_banded)),
    ]
    if failed:
        notes.append(f"{counted(failed, 'refit')} failed and could not be counted.")
    return Measured(
        values, statement, charts=[bars_of("Stability by cluster", JACCARD, values)], notes=notes, sample=rows
    )
