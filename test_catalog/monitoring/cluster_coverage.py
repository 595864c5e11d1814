from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from validator import AtMost, Evidence, Measured, Metric, NotApplicable, Rows, risk_test, sample_of
from validator.facts import Array, Centroids, Offsets, centroids, share_interval, show, squared_norms

from ..causes import DRIFT
from .shifts import LOOKS, Means, need_rows, sums_by_cluster

FEWEST_ROWS = 10
UNCOVERED = Metric(
    "uncovered_share",
    "Coverage: more rows far from every segment",
    unit="share",
    limit=AtMost(
        low=0.01,
        medium=0.05,
        high=0.2,
        basis="Project default: at a fifth, the model does not describe the population.",
    ),
    sign="Later rows that lie far from every cluster",
    cause=DRIFT,
    meaning="These rows are given a cluster that they do not resemble.",
    remedy="Check the feeds. If a new kind of customer has arrived, fit the model again on recent rows.",
)
FIT = Metric(
    "distance_ratio",
    "Fit: distance to the centres, over development's",
    limit=AtMost(
        low=1.1, medium=1.25, high=2, basis="Project default: at twice the distance, the centres describe other rows."
    ),
    sign="Later rows that fit their clusters less well",
    cause=DRIFT,
    meaning="The typical row is less like the centre that describes it than it was at development.",
    remedy="Check the feeds. If the population has moved, fit the centres again on recent rows.",
)


def _placed(found: Centroids, usable: Array, radii: Array, rows: Rows) -> tuple[float, Array]:
    """The weight of the rows beyond every cluster's reach, and the sums of the rows' distances to their centres."""
    points, centres, codes = Offsets.of(rows.matrix, found.overall), found.centres - found.overall, rows.codes
    offsets = centres[usable]
    slack = (squared_norms(offsets) - radii**2 - 2 * (points @ offsets.T)).min(axis=1) + points.squares
    distances = np.sqrt(points.squares_to(centres, codes.clip(0, len(centres) - 1)))
    sums = sums_by_cluster(rows, distances[:, None])[:, usable].sum(axis=(1, 2))
    return float(rows.weights[~(slack <= 1e-12 * squared_norms(offsets).max())].sum()), sums


def _in_development(evidence: Evidence) -> tuple[Callable[[Rows], tuple[float, Array]], float, Array]:
    if not len(usable := np.flatnonzero(evidence.subject.data.sizes >= FEWEST_ROWS)):
        raise NotApplicable(f"No cluster has the {FEWEST_ROWS} rows that it takes to know its reach.")
    found, rows = evidence.get(centroids), sample_of(evidence).clustered()
    distances = np.sqrt(Offsets.of(rows.matrix, found.overall).squares_to(found.centres - found.overall, rows.codes))
    radii = [
        np.quantile(distances[own], 0.99, weights=rows.weights[own], method="inverted_cdf")
        for own in (rows.codes == code for code in usable)
    ]
    placed = partial(_placed, found, usable, 1.1 * np.array(radii))
    return placed, *evidence.scan(placed)


@risk_test("ClusterCoverage", area="monitoring", metrics=[UNCOVERED, FIT], monitors=[UNCOVERED, FIT])
def measure(evidence: Evidence) -> Measured:
    """Counts the later rows that resemble no cluster, and measures how well the others fit theirs.

    Mechanism: A cluster reaches a tenth further from its centre than 99% of its own rows do. Every later row outside
    all clusters' reach is counted, and the share of such rows in the data is taken off. The mean distance of
    the later rows from their clusters' centres in the data is set against that of the data's own rows.

    Signs of high risk: Many later rows lie far from every cluster; the rows lie further from their centres.

    Strengths: Sees a new kind of customer, which a model that must assign every row hides.

    Limitations: A reach is a sphere, so rows in the hollow of a curved cluster, or beside a thin one, count as covered.
    """
    current, data = evidence.current, evidence.subject.data
    need_rows(evidence)
    placed, outside_before, sums_before = evidence.get(_in_development)
    outside, sums = evidence.scan(placed, current=True)
    usual, share, rows = outside_before / data.total_mass, outside / current.total_mass, current.effective_rows
    # A small cluster's furthest row understates its reach: about one new row in n + 1 lies further still.
    allowance = len(data.clusters) / data.effective_rows
    low, high = share_interval(share * rows, rows, LOOKS)
    statement = (
        f"{show(share, 'share')} of later rows lie far from every cluster, against {show(usual, 'share')} in the data."
    )
    interval = max(0, low - usual - allowance), max(0, high - usual)
    values = [UNCOVERED.of(max(0, share - usual), statement, interval=interval)]
    before, after = Means.of(sums_before), Means.of(sums)
    if before.mean > 0 and after.rows:
        fit, margin = float(after.mean / before.mean), before.margin(after) / before.mean
        sentence = f"Later rows lie {show(fit)} times as far from their centres as the data's rows do."
        values.append(FIT.of(fit, sentence, interval=(fit - margin - allowance, fit + margin)))
    return Measured(values, " ".join(value.statement or "" for value in values))
