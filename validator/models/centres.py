"""A clustering step that is known only by its centres."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

from validator.arrays import Array
from validator.matrices import unit_rows

STARTS = 10


class NearestCentre(KMeans):  # type: ignore[misc]
    """Each row joins the nearest centre. Fitted again, it is k-means.

    With `skips_gaps`, a row with missing values is assigned by the values that it has, as in SAS and PMML.
    """

    known_settings = ("n_clusters", "metric")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "euclidean",
        skips_gaps: bool = False,
        n_init: int = STARTS,
        random_state: int = 0,
    ) -> None:
        super().__init__(n_clusters, n_init=n_init, random_state=random_state)
        self.metric, self.skips_gaps = metric, skips_gaps

    @classmethod
    def at(cls, centres: Any, names: Sequence[str] | None = None, **settings: Any) -> Self:
        model = cls(len(centres), **settings)
        model.cluster_centers_ = np.asarray(centres, np.float64)
        if model.cluster_centers_.ndim != 2 or not np.isfinite(model.cluster_centers_).all():
            raise ValueError("the centres are not a full table of numbers")
        model.n_features_in_ = model.cluster_centers_.shape[1]
        model.names_ = np.arange(len(centres)) if names is None else np.array(names, object)
        return model

    def fit(self, rows: Any, target: Any = None, sample_weight: Any = None) -> Self:
        points = np.asarray(rows, np.float64)
        points = np.where(np.isnan(points), np.nanmean(points, axis=0), points) if self.skips_gaps else points
        super().fit(unit_rows(points) if self.metric == "cosine" else points, sample_weight=sample_weight)
        self.names_ = np.arange(self.n_clusters)
        return self

    def predict(self, rows: Any) -> Array:
        points, centres = np.asarray(rows, np.float64), self.cluster_centers_
        gaps = np.isnan(points) & self.skips_gaps
        # Far from the origin, the dot-product shortcut for distances loses its digits.
        origin = centres.mean(axis=0) * (self.metric != "cosine")
        nearest = pairwise_distances_argmin(np.where(gaps, 0, points - origin), centres - origin, metric=self.metric)
        if (partial := gaps.any(axis=1)).any():
            metric = self.metric.replace("manhattan", "cityblock")
            filled = ((np.where(gaps[partial], centre, points[partial]), centre) for centre in centres)
            nearest[partial] = np.argmin([cdist(each, [centre], metric)[:, 0] for each, centre in filled], axis=0)
        empty = gaps.all(axis=1)
        return (
            np.where(empty, np.array(None), self.names_[nearest]) if empty.any() else np.asarray(self.names_[nearest])
        )
