from __future__ import annotations

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field
from sklearn.cluster import KMeans

from validator import AtLeast, Cause, Evidence, Measured, Metric, NotApplicable, Rows, risk_test
from validator.charts import Bars, Series
from validator.facts import Array, Sample, dense, scatter, show

from ..causes import IF_MISPLACED
from .overlapping_groups import is_a_mixture
from .samples import feature_blocks, independent_rows

ROWS = 2_000
MOST_CLUSTERS = 12
MOST_COMPONENTS = 100
SURE_GAP = 4
GAP = Metric(
    "gap",
    "Gap to the same features shuffled, in standard errors",
    limit=AtLeast(
        medium=SURE_GAP,
        high=2.5,
        basis="No-structure baseline: unrelated features pass 2.5 about one time in a hundred.",
    ),
    criterion="related",
    sign="No better than on features that are unrelated",
    cause=Cause("unrelated-features", "The features are unrelated and hold no groups, so the segments are arbitrary"),
    meaning="An algorithm returns clusters from any data. These are no tighter than those that it makes from noise.",
    remedy="Choose features that describe the same customers from several sides, and check the joins that built them.",
    unless=[IF_MISPLACED],
)
ADVANTAGE = Metric("advantage", "Tightness gained over the same features shuffled", unit="share", better="higher")


def _variance_left(blocks: list[Array], count: int, job: tuple[int, bool]) -> float:
    seed, shuffled = job
    rng = np.random.default_rng(seed)
    points = np.hstack([rng.permutation(block) if shuffled else block for block in blocks])
    inertia = KMeans(count, n_init=2, max_iter=30, tol=1e-3, random_state=seed).fit(points).inertia_
    return float(max(inertia / (len(points) * points.var(axis=0).sum()), 1e-9))


def _products(origin: Array, rows: Rows) -> Array:
    centred = np.nan_to_num(rows.frame.to_numpy(np.float64) - origin)
    return np.asarray(np.c_[centred, np.ones(len(rows))].T @ np.c_[centred, np.ones(len(rows))])


def _are_components(evidence: Evidence, origin: Array) -> bool:
    """Principal components are far less correlated than chance would leave unrelated features."""
    products, rows = evidence.scan(partial(_products, origin)), evidence.subject.data.rows
    covariance = products[:-1, :-1] - np.outer(products[-1, :-1], products[-1, :-1]) / rows
    spreads = np.sqrt(np.diag(covariance))
    correlations = (covariance / np.outer(spreads, spreads))[np.triu_indices(len(spreads), 1)]
    return bool(np.abs(correlations).max() * np.sqrt(rows) < 0.005)


def _doubt(evidence: Evidence, rows: Sample, fewest_rows: int, odds: float, fit_level: float) -> str:
    """Why a lack of gap would not show that the segments are arbitrary."""
    subject = evidence.subject
    if len(rows) < fewest_rows:
        return " So few rows could hide a difference."
    if 1 < len(subject.features) == len(subject.numeric_features) <= MOST_COMPONENTS and _are_components(
        evidence, rows.columns(subject.features).astype(float).median().to_numpy()
    ):
        return " The features look like principal components, which are uncorrelated by construction."
    leading = int(evidence.get(scatter).between.argmax())
    column = dense(rows.matrix[:, [leading]])[:, 0]
    if not (subject.model and subject.model.is_embedded) and is_a_mixture(column, odds, fit_level):
        return f" But '{subject.space.sources[leading]}' by itself looks like groups that overlap."
    return ""


@risk_test("ClusterSignificance", metrics=[GAP, ADVANTAGE])
def measure(
    evidence: Evidence,
    *,
    draws: Annotated[int, Field(ge=5, le=1000)] = 19,
    fewest_rows: int = 100,
    mixture_odds: float = 6,
    mixture_fit: float = 0.01,
) -> Measured:
    """Checks that the features have structure: that they cluster more tightly than when they are shuffled.

    Mechanism: Takes the features as they are before the model, as normal scores and flags, and cuts them by k-means
    into as many clusters as the model has, at most 12. It does the same for each of the draws, with every feature
    shuffled on its own. The gap statistic is the difference in the logarithm of the variance left, and is judged in
    its standard errors. A lack of gap decides nothing on fewer than fewest_rows rows, on principal components, or
    where a normal mixture fits the leading feature and beats one peak by mixture_odds in BIC.

    Signs of high risk: Shuffling the features makes no difference.

    Strengths: Keeps each feature's own skewness, zeros and steps in the baseline, which a bell curve would not.

    Limitations: Groups that differ in one feature alone, or lie on a grid, leave the features unrelated, and under
    two standard deviations apart nothing shows them.

    Sources: Tibshirani, Walther and Hastie (2001), Estimating the number of clusters in a data set via the gap
    statistic, with a permutation of each feature as the reference.
    """
    evidence.need_clusters()
    subject, rows = evidence.subject, evidence.get(independent_rows, ROWS)
    if subject.model and subject.model.supervised:
        raise NotApplicable(
            "The clusters were built on a target, so SupervisedSignal judges whether they have a basis."
        )
    blocks, count = feature_blocks(evidence, rows, ranked=True), min(len(evidence.clusters), MOST_CLUSTERS)
    if len(rows) <= 2 * count or not any(np.ptp(block, axis=0).any() for block in blocks):
        return Measured({GAP: None}, "There are too few different rows for this many clusters.")
    seeds = evidence.random("significance").integers(2**31, size=draws + 1).tolist()
    jobs = [(seed, bool(draw)) for draw, seed in enumerate(seeds)]
    own, *shuffled = np.log(list(evidence.threads.map(partial(_variance_left, blocks, count), jobs)))
    # The floor is for features so coarse that every shuffle is cut alike.
    gap = (np.mean(shuffled) - own) / max(np.std(shuffled, ddof=1) * np.sqrt(1 + 1 / draws), 1e-3)
    explained, by_chance = 1 - np.exp([own, np.mean(shuffled)])
    statement = (
        f"Fitted afresh to the features' ranks, {count} clusters account for {show(explained, 'share')} of the "
        "variance, against "
        f"{show(by_chance, 'share')} once each feature is shuffled."
    )
    doubt = _doubt(evidence, rows, fewest_rows, mixture_odds, mixture_fit) if gap < SURE_GAP else ""
    # In doubt, the features may be related however small the gap.
    interval, statement = (gap, max(gap, 2 * SURE_GAP)) if doubt else None, statement + doubt
    chart = Bars(
        title="Variance that clusters account for",
        categories=["These features", "The features shuffled"],
        series=[Series(name="Variance between clusters", values=[explained, by_chance])],
        axis="Variance between clusters",
        unit="share",
    )
    values = [
        GAP.of(gap, statement, interval=interval, baseline=0),
        ADVANTAGE.of(1 - (1 - explained) / (1 - by_chance)),
    ]
    return Measured(values, statement, charts=[chart], sample=rows)
