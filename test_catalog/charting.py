"""The two bar charts that most tests draw."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from validator import Metric, Observation
from validator.charts import Bars, Series

MOST_FEATURES = 15


def bars_of(title: str, metric: Metric, values: Sequence[Observation]) -> Bars:
    """One metric for each cluster, or for its worst features."""
    seen = [o for o in values if o.metric == metric.name and (o.cluster is not None or o.feature is not None)]
    of_clusters = all(o.feature is None and o.other_cluster is None for o in seen)
    if not of_clusters:
        # Rounded, so that features with equal values keep their order on every machine.
        seen = sorted(seen, key=lambda o: -float(f"{o.value or 0:.9g}"))[:MOST_FEATURES]
    intervals = [o.interval for o in seen if o.interval]
    names = [" and ".join(name for name in (o.cluster, o.other_cluster, o.feature) if name is not None) for o in seen]
    spec = metric.spec()
    return Bars(
        title=title,
        categories=names,
        series=[
            Series(
                name=spec.title,
                values=[o.value for o in seen],
                intervals=intervals if len(intervals) == len(seen) else None,
            )
        ],
        axis=spec.title,
        unit=spec.unit,
        metric=metric.name,
        of_clusters=of_clusters,
    )


def shares_side_by_side(title: str, categories: Sequence[str], series: Mapping[str, Sequence[float]]) -> Bars:
    return Bars(
        title=title,
        categories=list(categories),
        series=[Series(name=name, values=list(values)) for name, values in series.items()],
        axis="Share of rows",
        unit="share",
        of_clusters=True,
    )
