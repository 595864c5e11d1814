from __future__ import annotations

from functools import partial

import numpy as np

from validator import AtMost, Cause, Evidence, Measured, Metric, NotApplicable, Rows, risk_test, sample_of, table
from validator.facts import FEWEST_ROWS_TO_NAME, Array, Bands, Unit, group_bands, ratio, show

from .shifts import FEWEST_LATER_ROWS, Means, need_rows, sums_by_cluster

SHIFT = Metric(
    "shift",
    "Outcome: a segment's shift, in standard deviations",
    limit=AtMost(
        low=0.1,
        medium=0.2,
        high=0.8,
        basis="The convention commonly quoted from Cohen (1988): 0.2 is a small difference, and 0.8 a large one.",
    ),
    sign="A segment whose outcome has moved",
    cause=Cause("outcome-moved", "The outcome in the segments has moved since development"),
    meaning="Plans that rest on each segment's outcome at development no longer hold.",
    remedy="Check that the outcome is complete and defined as before. If so, restate each segment's expected outcome.",
)
RATE = Metric("later_rate", "Rate of the outcome in each segment", unit="share")
MEAN = Metric("later_mean", "Mean of the outcome in each segment")
METRICS = [SHIFT, RATE, MEAN]


def _sums(name: str, bands: Bands, origin: float, rows: Rows) -> Array:
    """A number is one column. Classes are a column each, which holds 1 in the rows of that class."""
    if bands.edges is not None:
        return sums_by_cluster(rows, rows.column(name).to_numpy(np.float64)[:, None] - origin)
    codes = bands.codes(rows.column(name))[:, None]
    return sums_by_cluster(rows, np.where(codes == len(bands) - 1, np.nan, codes == np.arange(len(bands) - 2)))


def _in_development(evidence: Evidence, name: str) -> tuple[Bands, float, Array]:
    bands = evidence.get(group_bands, name)
    origin = 0.0 if bands.edges is None else float(sample_of(evidence).column(name).median())
    return bands, origin, evidence.scan(partial(_sums, name, bands, origin))


@risk_test(
    "OutcomeDrift", area="outcomes", suites=["monitoring"], metrics=METRICS, monitors=METRICS, title="Outcome over time"
)
def measure(evidence: Evidence) -> Measured:
    """Checks that each segment's outcome is still what it was at development.

    Mechanism: Takes the outcome's mean, or the rate of each class, in each segment of both samples. The difference is
    divided by the outcome's standard deviation over all development rows (Glass's delta). A default limit judges
    the near end of its 99.9% interval.

    Signs of high risk: A segment's rate or mean has risen or fallen.

    Strengths: Sees a change in behaviour that leaves the features as they were.

    Limitations: An outcome that is still building up reads as a fall. Leave it empty until it is known. Segments with
    under ten known outcomes are left out.
    """
    current, clusters = evidence.current, evidence.clusters
    if (name := evidence.subject.roles.target) is None:
        raise NotApplicable("No outcome was given.", "--target")
    need_rows(evidence)
    bands, origin, sums = evidence.get(_in_development, name)
    spread = np.sqrt(Means.of(sums.sum(axis=1)).variance)
    if not (spread > 0).any():
        raise NotApplicable(f"'{name}' does not vary among the clustered rows.")
    later_sums = evidence.scan(partial(_sums, name, bands, origin), current=True) if current.has(name) else 0 * sums
    before, after = Means.of(sums), Means.of(later_sums[:, : len(clusters)])
    known = np.flatnonzero(np.minimum(before.rows, after.rows)[:, 0] >= FEWEST_ROWS_TO_NAME)
    if not len(known) or after.rows[:, 0].sum() < FEWEST_LATER_ROWS:
        raise NotApplicable(f"The outcome '{name}' is not known yet.", "the later rows' outcome")
    shift, margin = (
        np.nan_to_num(ratio(each, spread))
        for each in (np.abs(after.mean - before.mean), before.margin(after, len(known) * max(1, len(spread) - 1)))
    )
    unit: Unit = "share" if bands.edges is None else "number"
    values, last = [], len(spread) - 1
    for code in known:
        # With two classes, either says all.
        column = last if last < 2 else int((shift - margin)[code].argmax())
        what = f"share with {name} = {bands.names[column]}" if unit == "share" else f"mean of {name}"
        then, now = (origin + means.mean[code] for means in (before, after))
        moved = f"from {show(then[column], unit)} to {show(now[column], unit)}"
        statement = f"In cluster {clusters[code]}, the {what} went {moved}."
        value, error = shift[code, column], margin[code, column]
        values.append(
            SHIFT.of(value, statement, cluster=clusters[code], interval=(max(0, value - error), value + error))
        )
        if last < 2:
            values.append(
                (RATE if unit == "share" else MEAN).of(now[last], cluster=clusters[code], baseline=then[last])
            )
    worst = max((value for value in values if value.metric == SHIFT.name), key=lambda value: value.value or 0)
    means = {"data": origin + before.mean[known, last], "later_sample": origin + after.mean[known, last]}
    listing = table(
        "clusters",
        f"Share with {name} = {bands.names[last]}" if unit == "share" else f"Mean of {name}",
        shares=list(means) if unit == "share" else [],
        cluster=[clusters[code] for code in known],
        **means,
    )
    return Measured(values, worst.statement or "", tables=[listing])
