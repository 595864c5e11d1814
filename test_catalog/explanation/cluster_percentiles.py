from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from validator import Evidence, Measured, NotApplicable, risk_test, sample_of, table
from validator.facts import FEWEST_ROWS_TO_NAME, Array, counted

from .holdout_split import largest_clusters
from .profiles import profiles

PERCENTILES = {"median": 0.5, "p90": 0.9, "p95": 0.95, "p99": 0.99}


def _figures(values: Array, weights: Array) -> list[float]:
    """The percentiles, the standard deviation and the share of zeros, as of the rows repeated by their weights."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if len(order) < FEWEST_ROWS_TO_NAME:
        return [np.nan] * (len(PERCENTILES) + 2)
    # Weights that average under 1 are shares and not counts.
    values, weights = values[order], weights[order] / min(1, weights[order].mean())
    ends = np.cumsum(weights)
    positions = (ends[-1] - 1) * np.array(list(PERCENTILES.values()))
    below, above = (values[np.searchsorted(ends[:-1], positions // 1 + step + 0.5)] for step in (0, 1))
    percentiles = below + (above - below) * (positions % 1)
    rows_up_to, rows_from = (
        np.searchsorted(values, percentiles, "right"),
        len(values) - np.searchsorted(values, percentiles),
    )
    percentiles[np.minimum(rows_up_to, rows_from) < FEWEST_ROWS_TO_NAME] = np.nan
    variance = weights @ (values - weights @ values / ends[-1]) ** 2 / (ends[-1] - 1)
    return [*percentiles, np.sqrt(variance), weights[values == 0].sum() / ends[-1]]


@risk_test("ClusterPercentiles", area="explanation", metrics=[], title="Percentiles by segment")
def measure(evidence: Evidence, *, max_features: Annotated[int, Field(ge=1, le=1000)] = 50) -> Measured:
    """Gives the figures on which thresholds are set, for each cluster and numeric feature in its own units.

    Mechanism: Takes the median, the 90th, 95th and 99th percentiles, the standard deviation and the share of zeros of
    the values that are not missing. Percentiles are interpolated between neighbouring values, as by SQL's
    PERCENTILE_CONT. One with fewer than ten rows at or beyond it is left out, since it would be someone's value.

    Signs of high risk: Clusters that share a threshold have very different upper percentiles. This test informs, and
    has no default limit.

    Strengths: Unlike a mean, a percentile is not swayed by a few extreme values.

    Limitations: On a sample, the upper percentiles of a small cluster are rough or left out; --exact uses every row.
    """
    (codes, notes), kinds = largest_clusters(evidence), evidence.subject.data.table.kinds
    names = [name for name in evidence.get(profiles).features_by_contrast() if kinds[name] == "number"]
    if not names:
        raise NotApplicable("No feature is a number, other than identifiers.")
    if len(names) > max_features:
        notes.append(f"Of {len(names):,} numeric features, these are the {max_features} that differ most by cluster.")
    names, rows = names[:max_features], sample_of(evidence)
    columns = rows.columns(names).to_numpy(np.float64).T
    members = [np.flatnonzero(rows.codes == code) for code in codes]
    figures = np.array([_figures(column[own], rows.weights[own]) for own in members for column in columns])
    if withheld := np.isnan(figures[:, : len(PERCENTILES)]).sum():
        notes.append(f"Left out, with fewer than ten rows at or beyond: {counted(withheld, 'percentile')}.")
    listing = table(
        "percentiles",
        "Each feature in each cluster, in its own units",
        shares=["zeros"],
        cluster=[evidence.clusters[code] for code in codes for _ in names],
        feature=names * len(codes),
        **dict(zip([*PERCENTILES, "standard_deviation", "zeros"], figures.T, strict=True)),
    )
    summary = f"Percentiles of {counted(len(names), 'feature')} in {counted(len(codes), 'cluster')}."
    return Measured([], summary, tables=[listing], notes=notes, sample=rows)
