"""What the three searches share: other clusterings of the same rows, scored by their silhouette."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from validator import AtMost, Cause, Evidence, Metric, NotApplicable, Observation
from validator.facts import Array, Refit, Sample, mean_silhouette, refit_sample, run_refits, show, silhouettes, sum_by

from ..causes import IF_MISPLACED


def compared_rows(evidence: Evidence) -> Sample:
    """With hundreds of clusters, fewer rows than the tests of stability take: a silhouette needs few of each."""
    return refit_sample(evidence, of_each=10)


def gain_metric(sign: str, remedy: str) -> Metric:
    return Metric(
        "silhouette_gain",
        "Silhouette gained by the best alternative",
        limit=AtMost(
            low=0.1,
            basis="Project default. The silhouette favours few, round clusters, so a gain is worth a look and no more.",
        ),
        sign=sign,
        cause=Cause("better-model", "Another model fits the data better"),
        meaning="A simple change gives clearly better-separated clusters, so the choice made needs a reason.",
        remedy=remedy,
        unless=[IF_MISPLACED],
    )


@dataclass(frozen=True)
class Candidate:
    """A clustering of the refit sample. Its silhouette counts noise as 0, so that dropping rows gains nothing.

    Splitting off a few outliers earns a high silhouette and segments nobody, so such a one is not `usable`.
    """

    codes: Array
    silhouette: float
    usable: bool


def scored(evidence: Evidence, labelings: Sequence[Array]) -> list[Candidate]:
    rows, candidates = compared_rows(evidence), []
    values = silhouettes(rows.matrix, labelings, rows.weights, evidence.subject.space, evidence.threads)
    for codes, value in zip(labelings, values, strict=True):
        mass = sum_by(codes, rows.weights, max(codes.max() + 1, 1))
        score = mean_silhouette(np.nan_to_num(value), rows.weights) if len(mass) > 1 else np.nan
        candidates.append(Candidate(codes, score, bool(0 < mass.max() <= 0.9 * mass.sum())))
    return candidates


def own_candidate(evidence: Evidence) -> Candidate:
    return scored(evidence, [compared_rows(evidence).codes])[0]


def _same_partition(first: Array, second: Array) -> bool:
    return np.array_equal(first < 0, second < 0) and np.array_equal(pd.factorize(first)[0], pd.factorize(second)[0])


def with_settings(evidence: Evidence, settings: Sequence[Mapping[str, Any]]) -> list[Candidate | None]:
    """The model's refit under each of these settings; None where it failed."""
    if evidence.subject.need_model().supervised:
        raise NotApplicable("The clusters were built on a target, which the silhouette does not see.")
    own, jobs = evidence.get(own_candidate), [Refit(evidence.seed, changes=changes) for changes in settings]
    fits = run_refits(evidence, compared_rows(evidence), jobs)
    # A refit often finds the model's own clusters again, and those need no second pass over the pairs.
    new = {at: codes for at, codes in enumerate(fits) if codes is not None and not _same_partition(codes, own.codes)}
    found = dict(zip(new, scored(evidence, list(new.values())) if new else [], strict=True))
    return [None if codes is None else found.get(at, own) for at, codes in enumerate(fits)]


def best_rival(metric: Metric, own: Candidate, rivals: Mapping[str, Candidate | None]) -> tuple[Observation, str]:
    """The gain of the best rival, and a summary."""
    scores = {name: rival.silhouette for name, rival in rivals.items() if rival and rival.usable}
    if not scores or not max(scores.values()) > own.silhouette + 0.005:
        gain = 0 if np.isfinite(own.silhouette) else None
        return metric.of(gain), f"No usable alternative beats the model's silhouette of {show(own.silhouette)}."
    best = max(scores, key=lambda name: scores[name])
    statement = f"With {best} the silhouette is {show(scores[best])}, against the model's {show(own.silhouette)}."
    return metric.of(scores[best] - own.silhouette, statement), statement
