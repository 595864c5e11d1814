"""The adapter for anything that follows scikit-learn's conventions: an estimator, or a Pipeline that ends in one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.cluster import KMeans
from sklearn.impute import SimpleImputer
from sklearn.utils import get_tags

from validator.arrays import Array, nearest_others
from validator.matrices import dense, tidied
from validator.models import embeddings, fit_records, refitting, versions
from validator.models.inputs import EstimatorInputs
from validator.models.model import FitRecord, KeptRows, Model, ScaledColumn, StepRecord
from validator.models.steps import as_csr, comes_from, keeps_sparse, names_after, nested_steps, working_steps
from validator.schema.values import listed

if TYPE_CHECKING:
    from validator.supervised.estimator import SupervisedClustering

COUNT_PARAMETERS = ("n_clusters", "n_components", "k")
METRIC_NAMES = {
    "l1": "manhattan",
    "cityblock": "manhattan",
    "l2": "euclidean",
    "nan_euclidean": "euclidean",
    "infinity": "chebyshev",
    "arccos": "cosine",
}
# These measure distances between the rows that they are given, and take digits for numbers.
NUMERIC_LIBRARIES = ("sklearn.cluster", "sklearn.mixture", "hdbscan")


@dataclass(frozen=True, eq=False)
class EstimatorModel(EstimatorInputs):
    """See `Model` for the public members."""

    saved_with: str | None = None
    reading_notes: tuple[str, ...] = ()

    @cached_property
    def parts(self) -> list[Any]:
        return nested_steps(self.estimator)

    @property
    def final(self) -> Any:
        return self.steps[-1]

    @property
    def transformers(self) -> list[Any]:
        return self.steps[:-1]

    @property
    def algorithm(self) -> str:
        return type(self.final).__name__

    @property
    def description(self) -> str:
        return " > ".join(type(step).__name__ for step in self.steps)

    @property
    def step_records(self) -> list[StepRecord]:
        return [fit_records.step_record(step, self.saved_with) for step in self.parts]

    @property
    def notes(self) -> list[str]:
        orphans = f"{self.algorithm}'s predict assigns every row, so the orphans in its labels_ are not noise here."
        return [*self.reading_notes, *([] if getattr(self.final, "cluster_all", True) else [orphans])]

    @property
    def supervised(self) -> SupervisedClustering | None:
        return None

    @property
    def is_density_based(self) -> bool:
        return False

    def tried_on(self, first_rows: Callable[[], pd.DataFrame]) -> Model:
        """A user's own class does not say whether it takes a frame. If both forms fail, the full pass says why."""
        if hasattr(self.steps[0], "feature_names_in_") or type(self.steps[0]).__module__.startswith("sklearn."):
            return self
        rows = first_rows().head(20)
        for candidate in (self, replace(self, takes_array=not self.takes_array)):
            with suppress(Exception):
                prepared = candidate.prepare(rows)
                if self.can_predict:
                    candidate.predict(prepared)
                return candidate
        return self

    def prepare(self, frame: pd.DataFrame, until: int | None = None) -> Any:
        rows = self._inputs(frame)
        with embeddings.one_at_a_time(self.parts), versions.blaming_version(self.saved_with):
            for step in self.transformers[:until]:
                rows = embeddings.transform(step, rows)
        return rows

    def last_inputs(self, frame: pd.DataFrame) -> Any:
        return self.prepare(frame, len(self.steps) - 1)

    @property
    def metric(self) -> tuple[Any, dict[str, Any]]:
        name = getattr(self.final, "metric", None) or "euclidean"
        # The second is the hdbscan package's.
        options = dict(getattr(self.final, "metric_params", None) or getattr(self.final, "_metric_kwargs", None) or {})
        if name in ("minkowski", "p"):
            power = options.pop("p", None) or getattr(self.final, "p", None) or 2
            if power not in (1, 2) or options:
                return "minkowski", {"p": power, **options}
            name = f"l{power:.0f}"
        if name == "mahalanobis" and "V" in options:
            options = {"VI": np.linalg.inv(options["V"])}
        return METRIC_NAMES.get(name, name), options

    @property
    def space_description(self) -> str | None:
        names = [type(step).__name__ for step in self.transformers]
        return f"The model's own space, after {listed(names)}." if names else None

    def space_names(self, features: Sequence[str]) -> list[str]:
        names = list(features)
        for step in self.transformers:
            names = names_after(step, names)
        return names

    def category_positions(self, prepared: pd.DataFrame) -> list[int]:
        if comes_from(self.final, *NUMERIC_LIBRARIES):
            return []
        return [place for place, dtype in enumerate(prepared.dtypes) if not pd.api.types.is_numeric_dtype(dtype)]

    @property
    def level_weight(self) -> float:
        return 1.0

    @property
    def is_one_to_one(self) -> bool:
        return all(
            not step.add_indicator
            if isinstance(step, SimpleImputer)
            else getattr(step, "is_one_to_one", isinstance(step, OneToOneFeatureMixin))
            for step in self.transformers
        )

    @property
    def space_is_unknown(self) -> bool:
        # Centres prove nothing: a user's class may keep them in units of its own.
        author = getattr(getattr(self.final, "predict", type(self.final)), "__module__", None) or ""
        is_known = f"{author}.".startswith(("sklearn.", "kmodes.", "hdbscan.", "validator.models.formats.spark."))
        return not (self.transformers or is_known or hasattr(self.final, "metric"))

    @property
    def is_embedded(self) -> bool:
        return any(map(embeddings.opens_gaps, self.parts))

    @property
    def units_matter(self) -> bool:
        return getattr(self.final, "covariance_type", "spherical") == "spherical"

    @property
    def is_costly(self) -> bool:
        return False

    @property
    def can_predict(self) -> bool:
        return hasattr(self.final, "predict")

    def _assign(self, prepared: Any) -> Any:
        # KMeans refuses rows of another precision than its centres.
        precision = getattr(getattr(self.final, "cluster_centers_", None), "dtype", None)
        if precision in (np.float32, np.float64) and comes_from(self.final, "sklearn.cluster"):
            prepared = (prepared if hasattr(prepared, "astype") else np.asarray(prepared)).astype(precision)
        return self.final.predict(prepared)

    def predict(self, prepared: Any) -> Array:
        with versions.blaming_version(self.saved_with):
            labels = np.asarray(self._assign(prepared)).ravel()
        if len(labels) != np.shape(prepared)[0]:
            raise ValueError("predict does not give one label for each row")
        return labels

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.final, "predict_proba")

    def probabilities(self, prepared: Any) -> Array:
        return np.asarray(self.final.predict_proba(prepared))

    def fitted_labels(self) -> Array:
        return np.asarray(self.final.labels_).ravel()

    @cached_property
    def fit_record(self) -> FitRecord:
        record = fit_records.fit_record(self.final, self.fitted_labels() if hasattr(self.final, "labels_") else None)
        return replace(record, centres=None, mean_square=None) if self.space_is_unknown else record

    def scaled_columns(self, frame: pd.DataFrame) -> list[ScaledColumn]:
        if not any(isinstance(part, fit_records.SCALERS) for part in self.parts):
            return []
        names = dict(zip(self.needed_names or (), self.columns, strict=False))
        inputs = [names.get(name, name) for name in self.fitted_names or self.columns]
        rows = dense(frame) if issparse(frame) else self._inputs(frame)
        return list(fit_records.scaled_columns(self.steps[:-1], rows, inputs))

    @property
    def kept_rows(self) -> KeptRows | None:
        for index, step in enumerate(self.steps):
            if kept := fit_records.kept_rows(step):
                return KeptRows(*kept, partial(self.prepare, until=index))
        return None

    def close_pairs(self, most: int) -> Array:
        return fit_records.close_pairs(self.final, most)

    @property
    def why_no_refit(self) -> str | None:
        if not all(hasattr(step, method) for step in self.steps for method in ("get_params", "set_params", "fit")):
            return "The model cannot be copied and fitted again: it lacks get_params, set_params or fit."
        if hasattr(getattr(self.final, "connectivity", None), "shape"):
            return "The model's connectivity matrix belongs to the fitted rows, so it cannot be fitted on others."
        return None

    @property
    def needs_target(self) -> bool:
        return any(isinstance(part, BaseEstimator) and get_tags(part).target_tags.required for part in self.parts)

    @property
    def takes_seed(self) -> bool:
        return any(path.rpartition("__")[2] == "random_state" for path in self.setting_names)

    @property
    def takes_weights(self) -> bool:
        return refitting.takes_weights(self.parts)

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.final.get_params()) if hasattr(self.final, "get_params") else {}

    @property
    def setting_names(self) -> list[str]:
        names = () if self.why_no_refit else {*self.estimator.get_params(), *self.settings}
        # A cache folder is read back with pickle, so a config that could set one could run code.
        return sorted(name for name in names if not name.endswith("memory"))

    @property
    def count_parameter(self) -> str | None:
        settings = self.settings
        return next((name for name in COUNT_PARAMETERS if isinstance(settings.get(name), int | np.integer)), None)

    @property
    def _fit_options(self) -> dict[str, Any]:
        return {}

    def _neighbour_distances(self, frame: pd.DataFrame, count: int) -> Array:
        points = self.prepare(frame[:: frame.shape[0] // 1_000 + 1])
        if issparse(points) and self.metric[0] in ("euclidean", "cosine"):
            # Only copies of a row fall on the same spot of a random line.
            line = np.random.default_rng(0).normal(size=points.shape[1])
            points = tidied(points)[np.unique(points @ line, return_index=True)[1]]
        else:
            points = np.unique(dense(points), axis=0)
        return nearest_others(points, count, self.metric[0], **self.metric[1])[0]

    def refit(
        self,
        frame: pd.DataFrame,
        seed: int,
        changes: Mapping[str, Any],
        target: Any = None,
        weights: Array | None = None,
    ) -> Model:
        estimator = refitting.unfitted_copy(self.estimator, seed)
        final = working_steps(estimator)[-1]
        own = self.settings
        final.set_params(**{name: value for name, value in changes.items() if name in own})
        estimator.set_params(**{name: value for name, value in changes.items() if name not in own})
        if (count := self.count_parameter) and getattr(final, count) != own[count]:
            final.set_params(**refitting.without_starting_values(final))
        if (rows := self.fit_record.rows) and not self.supervised:
            final.set_params(
                **refitting.for_share(final, frame.shape[0] / rows, partial(self._neighbour_distances, frame))
            )
        options = {refitting.prefix(estimator, final) + name: value for name, value in self._fit_options.items()}

        def fit(inputs: Any) -> None:
            with embeddings.one_at_a_time(self.parts):
                if weights is not None:
                    refitting.fit_weighted(estimator, inputs, weights)
                else:
                    estimator.fit(inputs, *([] if target is None else [target]), **options)

        inputs = self._inputs(frame)
        if refitting.is_mostly_zeros(inputs) and not self.categories and all(map(keeps_sparse, self.steps)):
            # A step's tag does not know its settings: PCA(0.9) and many metrics refuse sparse rows.
            with suppress(TypeError, ValueError):
                fit(as_csr(inputs))
                return replace(self, estimator=estimator, takes_array=True)
        fit(dense(inputs) if issparse(inputs) else inputs)
        return replace(self, estimator=estimator, takes_array=self.takes_array or issparse(inputs))

    def own_labels(self, frame: pd.DataFrame) -> Array:
        # The labels_ of k-means are what predict would say. Those of MeanShift, for one, need not be.
        if self.can_predict and not isinstance(self.final, KMeans):
            return self.predict(self.prepare(frame))
        return self.fitted_labels()
