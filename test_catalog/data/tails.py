"""Skewness and outliers, both read inside the clusters and in the space where distances are measured."""

from __future__ import annotations

import numpy as np
from scipy.sparse import issparse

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
    table,
)
from validator.facts import Array, Matrix, Offsets, Sample, dense, extremes, ratio, show, two_valued, zeros_by

from ..causes import need_a_space_of_features
from ..charting import bars_of

ROWS = 20_000
MOST_FEATURES = 200
OUTLIERS = Cause("long-tails", "Extreme values weigh heavily on the distances")
IF_UNKNOWN = Unless(
    metric="space_known", below=1, severity=None, reason="How the model prepared the features is not known."
)
SKEW = Metric(
    "skewness",
    "Skewness inside the clusters, without its sign",
    limit=AtMost(
        low=2, medium=6, basis="Project default: 2 is an exponential's skewness, and 6 a standard log-normal's."
    ),
    sign="A long tail on one side",
    cause=OUTLIERS,
    meaning="A few large values decide where the centres lie, while most rows are squeezed together.",
    remedy="Cap the extreme values of such features, and fit again.",
    unless=[
        Unless(metric="share_inside", below=0.01, reason="It carries under 1% of the distance inside the clusters."),
        IF_UNKNOWN,
    ],
)
INSIDE = Metric("share_inside", "Share of the distance inside the clusters", unit="share", better="lower")
KNOWN = Metric("space_known", "Whether the model's preparation is known (1) or not (0)", unit="count")
FAR_OUT = Metric(
    "outlier_share",
    "Rows far outside their cluster's usual range",
    unit="share",
    limit=AtMost(low=0.03, basis="Project default: a bell curve puts about two rows in a million this far out."),
    sign="Many far-out values",
    cause=OUTLIERS,
    meaning="These rows are poorly described by their cluster, and pull its centre towards them.",
    remedy="Check the values, then cap them in the Pipeline.",
    unless=[IF_UNKNOWN],
)


def measurements(evidence: Evidence) -> tuple[Sample, list[str], Matrix]:
    """The dimensions that are measurements: a flag has no tail."""
    need_a_space_of_features(evidence)
    rows, names = sample_of(evidence, ROWS).clustered(), evidence.subject.space.sources
    points = rows.matrix
    kept = np.flatnonzero(~two_valued(points))
    if not len(kept):
        raise NotApplicable("No feature takes more than two values among the clustered rows.")
    return rows, [names[index] for index in kept], points[:, kept]


def _known(evidence: Evidence) -> Observation:
    return KNOWN.of(int(not evidence.subject.space.preparation_unknown))


def _would_take_logarithms(rows: Sample, name: str, seen: Matrix, skew: float) -> bool:
    """Whether the feature has a long right tail, is never negative, and reaches the clustering merely rescaled."""
    if skew < 2 or name not in rows.features or rows.column(name).dtype.kind not in "fiu":
        return False
    given = rows.column(name).to_numpy(np.float64)
    known = ~np.isnan(given)
    return bool(given[known].min() >= 0 and np.corrcoef(given[known], dense(seen)[known, 0])[0, 1] > 0.999)


def _moments(points: Matrix, rows: Sample, count: int, ranges: Array) -> list[Array]:
    """The second and third about the clusters' means, in units of each column's range."""
    mass, weights = np.bincount(rows.codes, rows.weights, count), rows.weights / rows.weights.sum()
    means = Offsets(points, np.zeros(len(ranges))).sums(rows.codes, rows.weights, count) / mass[:, None]
    if not issparse(points):
        offsets = (points - means[rows.codes]) / ranges
        return [weights @ power for power in (offsets * offsets, offsets * offsets * offsets)]
    # All of a cluster's zeros lie equally far from its mean.
    cells = points.tocoo()
    stored = (cells.data - means[rows.codes[cells.row], cells.col]) / ranges[cells.col]
    zeros = zeros_by(rows.codes, points, weights, count)
    return [
        np.bincount(cells.col, weights[cells.row] * stored**power, len(ranges))
        + (zeros * (-means / ranges) ** power).sum(axis=0)
        for power in (2, 3)
    ]


@risk_test("Skewness", area="data", metrics=[SKEW, INSIDE, KNOWN])
def skewness(evidence: Evidence) -> Measured:
    """Finds features whose long tail distorts the distances.

    Mechanism: Takes the skewness of each feature about its cluster's mean, after the Pipeline's transformers. A log
    step therefore clears a feature, and a small distant cluster does not count as a tail.

    Signs of high risk: A strongly skewed feature that reaches the clustering step untransformed.

    Strengths: Judges what the model sees, not what the file holds.

    Limitations: One extreme row can decide the value. Tails on both sides cancel.
    """
    rows, names, points = evidence.get(measurements)
    low, high = extremes(points)
    second, third = _moments(points, rows, len(evidence.clusters), ranges := high - low)
    skews = np.where(second > 1e-24, ratio(third, second**1.5), 0)
    spreads = second * np.square(ranges / ranges.max())
    logarithms = "Take logarithms or ranks of such features in the Pipeline, and fit again."
    # Among thousands of features, such as word counts, the worst say all that there is to say.
    shown = np.argsort(-np.abs(skews) * np.where(spreads < 0.01 * spreads.sum(), 1e-6, 1), kind="stable")[
        :MOST_FEATURES
    ]
    values = [
        SKEW.of(
            abs(skews[at]),
            f"'{names[at]}' has a skewness of {show(skews[at])} inside the clusters.",
            feature=names[at],
            remedy=logarithms if _would_take_logarithms(rows, names[at], points[:, [at]], skews[at]) else None,
        )
        for at in shown
    ]
    summary = f"The most skewed: {max(values, key=lambda seen: seen.value or 0).statement}"
    values += [INSIDE.of(ratio(spreads[at], spreads.sum()), feature=names[at]) for at in shown]
    charts = [bars_of("The most skewed features", SKEW, values)]
    return Measured([*values, _known(evidence)], summary, charts=charts, sample=rows)


@risk_test("IQROutliersTable", area="data", metrics=[FAR_OUT, KNOWN], title="Outliers")
def outliers(evidence: Evidence) -> Measured:
    """Counts the values that lie far outside their cluster's usual range.

    Mechanism: For each feature and cluster, a value is far out when it is more than three interquartile ranges beyond
    the nearer quartile, after the Pipeline's transformers.

    Signs of high risk: A feature with many far-out values.

    Strengths: Quartiles are not moved by the outliers themselves, and a distant cluster is not taken for outliers.

    Limitations: It looks at one feature at a time, and not at a feature whose quartiles coincide.
    """
    rows, names, points = evidence.get(measurements)
    mass, is_far = np.zeros(len(names)), np.zeros(len(rows), bool)
    for code in np.flatnonzero(np.bincount(rows.codes) >= 20):
        members = np.flatnonzero(rows.codes == code)
        own, weights = points[members], rows.weights[members]
        # Both quartiles of a column that is nearly always zero are zero.
        filled = np.flatnonzero(weights @ (own != 0) > 0.2 * weights.sum())
        own = dense(own[:, filled])
        low, high = (
            np.quantile(own, [0.25, 0.75], axis=0, weights=weights, method="inverted_cdf") if own.size else (0, 0)
        )
        far = (high > low) & (np.maximum(low - own, own - high) > 3 * (high - low))
        mass[filled] += weights @ far
        is_far[members] = far.any(axis=1)
    shares = mass / rows.weights.sum()
    values = [
        FAR_OUT.of(share, f"{show(share, 'share')} of rows are far out in '{name}'.", feature=name)
        for name, share in zip(names, shares, strict=True)
    ]
    worst = [index for index in np.argsort(-shares, kind="stable")[:15] if shares[index]]
    listing = table(
        "features",
        "Features with the most far-out values",
        shares=["far_out"],
        feature=[names[i] for i in worst],
        far_out=shares[worst],
    )
    anywhere = show(np.average(is_far, weights=rows.weights), "share")
    return Measured(
        [*values, _known(evidence)],
        f"{anywhere} of rows are far out in some feature.",
        tables=[listing] if worst else [],
        sample=rows,
    )
