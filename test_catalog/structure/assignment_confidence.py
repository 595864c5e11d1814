from __future__ import annotations

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from validator import AtMost, Cause, Evidence, Measured, Metric, NotApplicable, Rows, risk_test
from validator.facts import Array, Model, centroids, ratio, show, squared_norms, sum_by

from ..charting import bars_of

NEAR_THE_MIDDLE = 0.2
MOST_RIVALS = 50
BORDERLINE = Metric(
    "boundary_share",
    "Rows on a boundary",
    unit="share",
    limit=AtMost(
        low=0.25, basis="Project default: twice the 13% of rows that cutting one bell curve in two puts there."
    ),
    sign="Many rows on a boundary",
    cause=Cause("borderline-rows", "Many rows could belong to either of two clusters"),
    meaning="A small change in such a row's values would change its cluster, and with it its treatment.",
    remedy="Give rows near a boundary a treatment that suits both clusters.",
)
BY_CLUSTER = Metric("cluster_boundary_share", "Rows on a boundary", unit="share", better="lower")


def _by_probability(model: Model, rows: Rows) -> Array:
    best_two = np.sort(model.probabilities(rows.prepared_by(model)), axis=1)[:, -2:]
    unsure = best_two[:, -1] - best_two[:, 0] < 0.5
    return sum_by(rows.codes, np.c_[unsure * rows.weights, np.zeros(len(rows))], len(rows.view.clusters))


def _by_centres(origin: Array, centres: Array, rivals: Array, rows: Rows) -> Array:
    """A row's margin is 0 midway between its centre and the most tempting other, and 1 at its own centre."""
    offsets, codes, counts = centres - origin, rows.codes, np.zeros((len(centres), 2))
    points, order = rows.matrix, np.argsort(codes, kind="stable")
    for code, members in enumerate(np.split(order, np.searchsorted(codes[order], np.arange(len(centres))))[1:]):
        others = offsets[rivals[code]]
        steps = others - offsets[code]
        gains = squared_norms(others) - offsets[code] @ offsets[code] - 2 * (points[members] @ steps.T - steps @ origin)
        margin = np.nan_to_num(np.fmin.reduce(ratio(gains, squared_norms(steps)), axis=1))
        counts[code] = rows.weights[members] @ np.c_[margin < NEAR_THE_MIDDLE, margin <= 0]
    return counts


@risk_test("AssignmentConfidence", metrics=[BORDERLINE, BY_CLUSTER])
def measure(evidence: Evidence) -> Measured:
    """Counts the rows that could as well belong to another cluster.

    Mechanism: If the model gives probabilities, a row is on a boundary when its two likeliest clusters are less than
    0.5 apart. Otherwise it is when it lies more than 80% of the way from its centre to the midpoint with
    one of the 50 nearest others.

    Signs of high risk: A large share of rows on a boundary.

    Strengths: Uses every row, says how many customers a small change could move, and does not fall with dimension.

    Limitations: Without probabilities it assumes straight boundaries midway between centres.
    """
    evidence.need_clusters()
    model, mass, found = evidence.subject.model, evidence.subject.data.mass, evidence.get(centroids)
    rivals = np.argsort(cdist(found.centres, found.centres) - np.eye(len(mass)), kind="stable")[:, 1 : 1 + MOST_RIVALS]
    soft = model is not None and model.has_probabilities
    unsure, astray = evidence.scan(
        partial(_by_probability, model)
        if model and soft
        else partial(_by_centres, found.overall, found.centres, rivals)
    ).T
    if astray.sum() > 0.15 * mass.sum():
        raise NotApplicable("The clusters do not follow their centres, and there are no probabilities to go by.")
    share = unsure.sum() / mass.sum()
    values = [
        BORDERLINE.of(
            share,
            f"{show(share, 'share')} of rows lie on a boundary.",
        ),
        *(BY_CLUSTER.of(part, cluster=name) for name, part in zip(evidence.clusters, ratio(unsure, mass), strict=True)),
    ]
    return Measured(
        values, values[0].statement or "", charts=[bars_of("Rows on a boundary, by cluster", BY_CLUSTER, values)]
    )
