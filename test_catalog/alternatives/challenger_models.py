from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture

from validator import Evidence, Measured, NotApplicable, risk_test, table
from validator.facts import Array, adjusted_rand, condensed, overlap

from .rivals import best_rival, compared_rows, gain_metric, own_candidate, scored

MOST_ROWS_FOR_WARD = 10_000
GAIN = gain_metric(
    "A simple other algorithm does clearly better",
    "Compare the two solutions, and adopt the challenger or record why not.",
)


@risk_test("ChallengerModels", area="alternatives", metrics=[GAIN])
def measure(evidence: Evidence) -> Measured:
    """Sets the model against simple other algorithms.

    Mechanism: Fits k-means, a Gaussian mixture and Ward's method with as many clusters, in the same space. Each is
    scored by its silhouette, and by its agreement with the model.

    Signs of high risk: A challenger scores clearly higher.

    Strengths: Needs only labels. Agreement among unlike algorithms is itself evidence for the clusters.

    Limitations: All three challengers and the score favour compact clusters. Ward's method is left out past 10,000
    rows.
    """
    evidence.need_clusters()
    rows, count = compared_rows(evidence), len(evidence.clusters)
    if len(rows) <= 2 * count:
        raise NotApplicable("There are too few rows for this many clusters.")
    points = condensed(evidence.subject.space.euclidean(rows.matrix), 50)
    challengers = {
        "k-means": KMeans(count, n_init=4 if count <= 50 else 1, random_state=evidence.seed),
        "a Gaussian mixture": GaussianMixture(
            count, covariance_type="diag", max_iter=30 if count <= 50 else 5, random_state=evidence.seed
        ),
    }
    if len(rows) <= MOST_ROWS_FOR_WARD:
        challengers["Ward's method"] = AgglomerativeClustering(count)

    def labels_of(challenger: Any) -> Array:
        weights = {"sample_weight": rows.weights} if isinstance(challenger, KMeans) else {}
        return np.asarray(challenger.fit_predict(points, **weights))

    own = evidence.get(own_candidate)
    fits = scored(evidence, list(evidence.threads.map(labels_of, challengers.values())))
    value, summary = best_rival(GAIN, own, dict(zip(challengers, fits, strict=True)))
    listing = table(
        "challengers",
        "The model and its challengers",
        algorithm=["The model", *(name[0].upper() + name[1:] for name in challengers)],
        silhouette=[fit.silhouette for fit in (own, *fits)],
        agreement_with_the_model=[adjusted_rand(overlap(own.codes, fit.codes, rows.weights)) for fit in (own, *fits)],
    )
    return Measured([value], summary, tables=[listing], sample=rows)
