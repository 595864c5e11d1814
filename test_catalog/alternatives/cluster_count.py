from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from validator import Evidence, Measured, NotApplicable, risk_test, table
from validator.charts import Lines, Series
from validator.facts import Array, Offsets, Sample, ratio, refittable_model, squared_norms, sum_by

from .rivals import best_rival, compared_rows, gain_metric, own_candidate, with_settings

GAIN = gain_metric(
    "Another number of clusters is clearly better",
    "Fit again with that number of clusters, or record why this one was chosen.",
)


def _around(count: int) -> list[int]:
    if count <= 8:
        return list(range(2, max(8, count + 2) + 1))
    # Among very many clusters, one or two more make no difference that a silhouette could show.
    return [count // 2, *(range(count - 2, count + 3) if count <= 50 else ()), count * 3 // 2]


def _variance_left(rows: Sample, codes: Array) -> float:
    """Noise counts as one more cluster."""
    codes, offsets = np.maximum(codes, -1) + 1, Offsets.of(rows.matrix, rows.weights @ rows.matrix / rows.weights.sum())
    mass = sum_by(codes, rows.weights, codes.max() + 1)
    between = np.nansum(ratio(squared_norms(offsets.sums(codes, rows.weights, len(mass))), mass))
    return float(1 - ratio(between, rows.weights @ offsets.squares))


@risk_test(
    "KMeansClustersOptimization", area="alternatives", metrics=[GAIN], title="Number of clusters", suites=["validmind"]
)
def measure(evidence: Evidence, *, n_clusters: list[Annotated[int, Field(ge=2, le=1000)]] | None = None) -> Measured:
    """Checks the chosen number of clusters against others.

    Mechanism: Fits the whole Pipeline with each number in n_clusters: by default 2 to 8, or a range around a larger
    choice. Each fit gets a silhouette, and the share of variance left inside its clusters, whose bend is the elbow.
    A fit that puts over 90% of rows in one cluster is not counted as better.

    Signs of high risk: Another number scores clearly higher.

    Strengths: Works for any estimator that takes a number of clusters, not only k-means.

    Limitations: The silhouette prefers few clusters when groups are themselves grouped. A business reason for the
    number is not something that it can weigh.
    """
    if (path := refittable_model(evidence).count_parameter) is None:
        raise NotApplicable("The model takes no number of clusters.")
    rows, chosen = compared_rows(evidence), len(evidence.clusters)
    others = sorted(count for count in set(n_clusters or _around(chosen)) - {chosen} if count < len(rows))
    own, fits = evidence.get(own_candidate), with_settings(evidence, [{path: count} for count in others])
    by_count = dict(
        sorted({chosen: own, **{count: fit for count, fit in zip(others, fits, strict=True) if fit}}.items())
    )
    value, summary = best_rival(
        GAIN, own, {f"{count} clusters": fit for count, fit in by_count.items() if count != chosen}
    )
    silhouettes = [fit.silhouette for fit in by_count.values()]
    left = [_variance_left(rows, fit.codes) for fit in by_count.values()]
    chart = Lines(
        title="Silhouette and elbow",
        steps=list(map(str, by_count)),
        series=[
            Series(name="Silhouette", values=[*silhouettes]),
            Series(name="Variance left inside clusters", values=[*left]),
        ],
        step_axis="Number of clusters",
        axis="Score",
        mark=str(chosen),
    )
    listing = table(
        "candidates",
        "Each number of clusters",
        shares=["variance_left"],
        clusters=by_count,
        silhouette=silhouettes,
        variance_left=left,
    )
    return Measured([value], summary, tables=[listing], charts=[chart], sample=rows)
