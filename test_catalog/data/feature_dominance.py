from __future__ import annotations

import numpy as np
import pandas as pd

from validator import (
    AtMost,
    Cause,
    Evidence,
    Measured,
    Metric,
    NotApplicable,
    Observation,
    Unless,
    risk_test,
    sample_of,
)
from validator.facts import Influence, dense, influence, listed, nonzeros, show

from ..causes import need_a_space_of_features
from ..charting import bars_of

CAUSE = Cause("units-decide", "The features' units decide the distances")
REMEDY = "Scale the features in the Pipeline and fit again."
IF_LEARNED = Unless(
    metric="units_count", below=1, reason="The model learns each feature's spread, or scales them out of sight."
)
SHARE = Metric(
    "share",
    "Share of the distance between rows",
    unit="share",
    limit=AtMost(
        medium=0.9, high=0.97, basis="Project default: past 90%, all other features together hardly move a row."
    ),
    sign="One feature decides the distances",
    cause=CAUSE,
    meaning="The clusters are bands of this one feature, whatever else the model is said to use.",
    remedy=REMEDY,
    unless=[
        Unless(
            metric="share_inside",
            below=0.8,
            reason="It leads because the clusters lie apart along it, not through its units.",
        ),
        IF_LEARNED,
    ],
)
MUTED = Metric(
    "muted_share",
    "Features drowned out by larger units",
    unit="share",
    limit=AtMost(
        medium=0.33, basis="Project default: a third of the features having no say is not a choice of weights."
    ),
    sign="Features with small units have no say",
    cause=CAUSE,
    meaning="These features are in the model, but their units are so small that they do not affect it.",
    remedy=REMEDY,
    unless=[IF_LEARNED],
)
INSIDE = Metric("share_inside", "Leading feature's share of the distance inside clusters", unit="share", better="lower")
UNITS_COUNT = Metric("units_count", "Whether the model takes the features' units as given (1) or not (0)", unit="count")


def _muted(evidence: Evidence, found: Influence) -> Observation:
    """Features with a thousandth of the leader's weight, where that ratio is just the ratio of their units."""
    subject = evidence.subject
    numeric, numbers = subject.numeric_features, sample_of(evidence, 5_000).numbers(subject.numeric_features)
    weights = found.overall[pd.Index(subject.features).get_indexer(numeric)]
    # A rare flag has a small spread for a reason of its own.
    kept = np.flatnonzero((nonzeros(numbers) > 0.05 * numbers.shape[0]) | (weights == weights.max(initial=0)))
    names, values, weights = [numeric[at] for at in kept], dense(numbers[:, kept]), weights[kept]
    varied = np.mean(values != np.nanmedian(values, axis=0), axis=0) > 0.05
    if not varied.any() or not weights.max() > 0:
        return MUTED.of(0)
    variances = np.nanvar(values, axis=0)
    weights, variances = weights / weights.max(), variances / variances[weights.argmax()]
    muted = varied & (weights < 1e-3) & (weights < 10 * variances) & (variances < 10 * weights)
    drowned = listed([f"'{name}'" for name, is_muted in zip(names, muted, strict=True) if is_muted], 4)
    statement = (
        f"{muted.sum()} of {varied.sum()} features have under a thousandth of the weight of "
        f"'{names[weights.argmax()]}': {drowned}."
    )
    return MUTED.of(
        muted.sum() / varied.sum(),
        statement if muted.any() else None,
    )


@risk_test("FeatureDominance", area="data", metrics=[SHARE, MUTED, INSIDE, UNITS_COUNT])
def measure(evidence: Evidence) -> Measured:
    """Checks that no feature decides the distances through its units alone.

    Mechanism: Splits the squared distance between rows among the features, through the whole Pipeline. A feature that
    leads between clusters but not inside them is informative; one that leads in both is merely large.

    Signs of high risk: One feature carries nearly all of the distance; many features carry none.

    Strengths: Finds a forgotten scaler, which gives a good silhouette and stable clusters that mean nothing.

    Limitations: It cannot know when unequal weights were intended. Shares assume straight-line distance.

    Sources: The analysis of variance: the mean squared distance is twice the sum of the features' variances.
    """
    subject, names = evidence.subject, evidence.subject.features
    evidence.need_clusters()
    need_a_space_of_features(evidence)
    found = evidence.get(influence)
    if len(names) - found.ignored.sum() < 2 or np.isnan(found.overall).any():
        raise NotApplicable("There are no two features to weigh against each other.")
    values = [
        SHARE.of(share, f"'{name}' carries {show(share, 'share')} of the distance between rows.", feature=name)
        for name, share in zip(names, found.overall, strict=True)
    ]
    top = int(found.overall.argmax())
    # Weights that were found by the search for the labels' space are a choice, not an accident of units.
    is_given = subject.space.transform is None and not subject.space.preparation_unknown
    units_count = is_given and (subject.model is None or subject.model.units_matter)
    return Measured(
        [
            *values,
            _muted(evidence, found),
            *[INSIDE.of(np.nan_to_num(found.within[top]))] * bool(found.overall[top] > 0.5),
            UNITS_COUNT.of(int(units_count)),
        ],
        f"The leading feature: {values[top].statement}",
        charts=[bars_of("Each feature's weight", SHARE, values)],
        sample=found.sample,
    )
