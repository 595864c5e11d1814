from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import chdtrc

from validator import (
    AtLeast,
    AtMost,
    Cause,
    Evidence,
    Measured,
    Metric,
    NotApplicable,
    Observation,
    Rows,
    Unless,
    risk_test,
    sample_of,
    table,
)
from validator.charts import Bars, Heatmap, Series
from validator.facts import (
    FEWEST_ROWS_TO_NAME,
    Array,
    Association,
    Bands,
    Unit,
    group_bands,
    listed,
    ratio,
    share_interval,
    show,
    sum_by,
    z_for,
)

# Monitoring looks at the slope period after period, so its interval is that of so many looks.
LOOKS = 50
NO_BEARING = Cause("no-bearing", "The clusters show no bearing on the outcome")
MEANING = "Knowing a row's cluster says next to nothing about the outcome."
REMEDY = "Do not use these clusters to manage this outcome. `validator discover` looks for groups that bear on it."
CHANCE = Metric(
    "p_value",
    "Chance of such differences if the outcome were unrelated",
    limit=AtMost(medium=0.01, basis="The link has to be shown: the chi-squared test at the 1% level."),
    sign="Differences in the outcome that chance explains",
    cause=NO_BEARING,
    meaning=MEANING,
    remedy=REMEDY,
)
EFFECT = Metric(
    "effect",
    "Strength of the link with the outcome",
    limit=AtLeast(
        medium=0.05,
        basis="The convention commonly quoted from Cohen (1988) calls 0.1 a small effect. Half of "
        "that is a project default.",
    ),
    sign="Segments that hardly differ in the outcome",
    cause=NO_BEARING,
    meaning=MEANING,
    remedy=REMEDY,
    # A rare outcome, or a small cluster, keeps the overall strength low however much the rates differ.
    unless=[Unless(metric="rate_ratio", above=1.25, reason="Some clusters do differ clearly, by a quarter or more.")],
)
RATE_RATIO = Metric("rate_ratio", "Highest rate against the lowest, at the least", better="higher")
KEPT = Metric(
    "later_slope",
    "Outcome: share of the segments' differences kept",
    limit=AtLeast(
        medium=0.5, basis="Project default: the calibration slope is 1 where the link holds, and 0 where it is gone."
    ),
    sign="An outcome that no longer follows the segments",
    cause=Cause("outcome-link-lost", "The outcome no longer follows the clusters"),
    meaning="Treatments that rest on each cluster's outcome are aimed at the wrong customers.",
    remedy="Check how the later outcome was recorded. If it is right, fit the model again on recent rows.",
)


@dataclass(frozen=True)
class Outcomes:
    """Clusters by columns: one column for a number, or a share for each class. `rows` is the effective sample size."""

    mass: Array
    rows: Array
    means: Array
    variances: Array

    @property
    def shares(self) -> Array:
        return np.asarray(self.mass / self.mass.sum())

    @property
    def offsets(self) -> Array:
        return np.asarray(np.nan_to_num(self.means - self.shares @ np.nan_to_num(self.means)))


def _moments(name: str, bands: Bands, origin: float, count: int, rows: Rows) -> tuple[Array, Array, Array]:
    column, weights = rows.column(name), rows.weights[:, None]
    codes = np.where(column.isna().to_numpy() | (rows.codes >= count), -1, rows.codes)
    if bands.edges is None:
        values = np.eye(len(bands))[bands.codes(column)][:, :-1]
    else:
        values = np.nan_to_num(column.to_numpy(np.float64) - origin)[:, None]
    totals, sums, squares = (sum_by(codes, weights * each, count) for each in (weights ** [0, 1], values, values**2))
    return totals, sums, squares


def outcomes(evidence: Evidence, name: str, current: bool) -> Outcomes:
    bands = evidence.get(group_bands, name)
    origin = 0.0 if bands.edges is None else float(sample_of(evidence).column(name).median())
    totals, sums, squares = evidence.scan(
        partial(_moments, name, bands, origin, len(evidence.clusters)), current=current
    )
    mass, means = totals[:, 0], ratio(sums, totals[:, :1])
    variances = np.nan_to_num(ratio(squares, totals[:, :1]) - means**2).clip(0)
    return Outcomes(mass, np.nan_to_num(ratio(mass**2, totals[:, 1])), origin + means, variances)


def _link(found: Outcomes, is_number: bool) -> tuple[Association, float]:
    """Cohen's w for classes, the correlation ratio for a number; and the p-value of the chi-squared test."""
    between = found.shares @ found.offsets**2
    scale = between + found.shares @ found.variances if is_number else found.shares @ np.nan_to_num(found.means)
    rows = 1 / np.nansum(ratio(found.shares**2, found.rows))
    freedom = int(np.count_nonzero(found.mass) - 1) * max(1, int(np.count_nonzero(scale)) - 1)
    squared, members = float(np.nansum(ratio(between, scale))), max(found.mass.sum(), rows)
    link = Association.from_statistic(members * squared, freedom, members, z_for(), rows / members)
    return link, float(chdtrc(freedom, rows * squared))


def _kept_later(evidence: Evidence, name: str, found: Outcomes) -> list[Observation]:
    """The calibration slope of the later outcome on each cluster's earlier one, less the earlier one's own noise."""
    subject, current = evidence.subject, evidence.subject.current
    if (
        not (current and current.has(name))
        or current.table.kinds[current.view.columns[name]] != subject.data.table.kinds[name]
    ):
        return []
    later = evidence.get(outcomes, name, True)
    if not later.mass.any():
        return []
    shares, earlier = later.shares[:, None], found.offsets - later.shares @ found.offsets
    spread = np.sum(shares * earlier**2) - np.nansum(
        shares * (1 - shares) * ratio(found.variances, found.rows[:, None])
    )
    slope = float(ratio(np.sum(shares * earlier * later.offsets), max(spread, 0)))
    # The classes' shares move against each other, so their errors are added as if they were one.
    errors = np.sqrt(np.nansum((shares * earlier) ** 2 * ratio(later.variances, later.rows[:, None]), axis=0))
    margin = z_for(LOOKS) * float(ratio(errors.sum(), max(spread, 0)))
    statement = (
        f"The later sample keeps {show(max(slope, 0), 'share')} of the differences in '{name}' between the clusters."
    )
    return [KEPT.of(slope, statement, interval=(slope - margin, slope + margin))]


def _alike(names: list[str], means: Array, low: Array, high: Array) -> list[str]:
    """Clusters next to each other in the ranking whose intervals overlap."""
    order = [code for code in np.argsort(means) if np.isfinite(means[code])]
    pairs = [f"cluster {names[a]} from cluster {names[b]}" for a, b in pairwise(order) if low[b] <= high[a]]
    return [f"The outcome does not clearly tell {listed(pairs)}."] if pairs else []


@risk_test(
    "TargetSeparation",
    area="outcomes",
    metrics=[CHANCE, EFFECT, RATE_RATIO, KEPT],
    title="Outcome by cluster",
    monitors=[KEPT],
)
def measure(evidence: Evidence) -> Measured:
    """Checks that the clusters differ in a business outcome, and still do in the later sample.

    Mechanism: Takes the outcome's rate or mean in each cluster, with 95% intervals, over every row, and tests the
    differences by chi-squared. The strength of the link is Cohen's w for classes and the correlation ratio for numbers,
    each less what chance gives. If the later sample has the outcome, that is regressed on each cluster's earlier one.

    Signs of high risk: The outcome is about the same in every cluster; its differences are gone in the later sample.

    Strengths: Tests the clusters against something that the model did not see, in the business's own terms.

    Limitations: A link is not a cause, and clusters may serve a purpose that this outcome does not capture. Clusters
    under ten rows are not shown.

    Sources: Pearson's chi-squared test, and the calibration slope by weighted least squares.
    """
    if (name := evidence.subject.roles.target) is None:
        raise NotApplicable("No outcome was given.", "--target")
    evidence.need_clusters()
    names, bands, found = evidence.clusters, evidence.get(group_bands, name), evidence.get(outcomes, name, False)
    if not found.mass.any() or not (found.variances.any() or found.offsets.any()):
        raise NotApplicable(f"'{name}' does not vary among the clustered rows.")
    is_number, present = bands.edges is not None, np.flatnonzero(np.nan_to_num(found.means).any(axis=0))
    link, p_value = _link(found, is_number)
    shown = np.where(found.rows[:, None] >= FEWEST_ROWS_TO_NAME, found.means, np.nan)
    notes = [f"'{name}' is also a feature, so part of this link is circular."] * (name in evidence.subject.features)

    def values(summary: str) -> list[Observation]:
        chance = CHANCE.of(p_value, f"{summary} Chance alone would often give as much.")
        later = _kept_later(evidence, name, found) if link.low > 0 else []
        return [chance, EFFECT.of(link.w, summary, interval=(link.low, link.high)), *later]

    if len(present) > 2:
        mix = Heatmap(
            title=f"{name} by cluster",
            rows=names,
            columns=[bands.names[at] for at in present],
            values=shown[:, present].tolist(),
            row_axis="Cluster",
            column_axis=name,
            unit="share",
        )
        summary = f"The link between the clusters and '{name}' has a strength of {show(link.w)}."
        return Measured(values(summary), summary, charts=[mix], notes=notes)
    unit: Unit = "number" if is_number else "share"
    if is_number:
        heading, means = f"Mean of {name}", shown[:, 0]
        margin = z_for() * np.sqrt(ratio(found.variances[:, 0], np.maximum(found.rows - 1, 0)))
        low, high = means - margin, means + margin
    else:
        heading, means = f"Share with {name} = {bands.names[present[-1]]}", shown[:, present[-1]]
        low, high = share_interval(means * found.rows, found.rows)
    least, most = np.fmin.reduce(means), np.fmax.reduce(means)
    summary = f"{heading} runs from {show(least, unit)} to {show(most, unit)} across the clusters."
    chart = Bars(
        title=f"{heading}, by cluster",
        categories=names,
        series=[Series(name=heading, values=list(means), intervals=list(zip(low, high, strict=True)))],
        axis=heading,
        unit=unit,
        of_clusters=True,
    )
    columns = {"outcome": means, "lower_bound": low, "upper_bound": high}
    listing = table(
        "clusters",
        f"{heading}, with 95% intervals",
        shares=[] if is_number else list(columns),
        cluster=names,
        size=found.mass.round().astype(int),
        **columns,
    )
    return Measured(
        values(summary) + [RATE_RATIO.of(ratio(np.fmax.reduce(low), np.fmin.reduce(high)))] * (not is_number),
        summary,
        tables=[listing],
        charts=[chart],
        notes=notes + _alike(names, means, low, high),
        cluster_notes={
            cluster: f"{heading}: {show(mean, unit)}."
            for cluster, mean in zip(names, means, strict=True)
            if np.isfinite(mean)
        },
    )
