"""What the two tests of refits share: how many are run, and how their agreement is scored."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from validator import Evidence
from validator.facts import Array, Sample, adjusted_rand, overlap, sum_by, z_for

FEWEST_REFITS = 4
USUAL_REFITS = 20
MOST_WORK = 6_000_000
SUPERVISED_REFITS = 10  # each trains several boosters
UNSEEN = -2


def affordable(evidence: Evidence, rows: Sample, refits: int) -> int:
    """Fewer than the usual number where each refit is slow. With many clusters, agreement also varies little."""
    work = len(rows) * max(len(evidence.clusters), evidence.subject.space.width // 20)
    budget = max(FEWEST_REFITS, MOST_WORK // work)
    if evidence.subject.model and evidence.subject.model.needs_target:
        budget = min(budget, SUPERVISED_REFITS)
    return refits if evidence.exact or budget >= USUAL_REFITS else min(refits, budget)


def banded_outcome(evidence: Evidence, rows: Sample) -> Array | None:
    """For a model that cuts bands of an outcome in SHAP space, that outcome: its rank, or a flag for each class."""
    model, target = evidence.subject.model, evidence.subject.roles.target
    if not (model and model.supervised and model.is_embedded and target) or model.why_no_refit:
        return None
    column = rows.column(target)
    if model.supervised.target_classes_:
        return np.asarray(pd.get_dummies(column), float)
    return np.asarray(column.rank(pct=True).fillna(0.5), float)[:, None]


def _rates_agree(first: Array, second: Array, weights: Array, outcome: Array) -> float:
    """The squared correlation between the outcome rates of each row's segment in two fits.

    The adjusted Rand index counts a move to the next band like any other, so it calls any banding of a smooth risk
    arbitrary. For two segments of equal size the two measures are about the same.
    """
    excess = (outcome - np.average(outcome, axis=0, weights=weights)) * weights[:, None]
    codes = [np.unique(fit, return_inverse=True)[1] for fit in (first, second)]
    a, b = ((sum_by(each, excess, each.max() + 1) / np.bincount(each, weights)[:, None])[each] for each in codes)
    shared, *own = (weights @ (left * right).sum(axis=1) for left, right in ((a, b), (a, a), (b, b)))
    return float(max(shared, 0) ** 2 / np.prod(own)) if min(own) > 1e-12 else 0.0


def mean_agreement(
    fits: Sequence[Array], weights: Array, outcome: Array | None = None
) -> tuple[float, tuple[float, float]]:
    """The adjusted Rand index over all pairs of fits, with the 95% interval of that U-statistic.

    With an `outcome`, the fits are bands of it, and are compared by the rate that they give each row.
    """
    if len(fits) < 2:
        return np.nan, (np.nan, np.nan)
    scores = np.full((len(fits), len(fits)), np.nan)
    for a, b in combinations(range(len(fits)), 2):
        both = (fits[a] != UNSEEN) & (fits[b] != UNSEEN)
        if both.any() and outcome is not None:
            scores[a, b] = scores[b, a] = _rates_agree(fits[a][both], fits[b][both], weights[both], outcome[both])
        elif both.any():
            scores[a, b] = scores[b, a] = adjusted_rand(overlap(fits[a][both], fits[b][both], weights[both]))
    by_fit = np.nanmean(scores, axis=1)
    mean, margin = float(by_fit.mean()), z_for() * 2 * by_fit.std(ddof=1) / np.sqrt(len(fits))
    return mean, (mean - margin, min(1.0, mean + margin))
