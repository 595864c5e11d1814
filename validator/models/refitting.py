"""An estimator made ready to be fitted again on other rows."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from joblib import Memory
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import BisectingKMeans, KMeans, MiniBatchKMeans
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)

from validator.arrays import Array
from validator.models.centres import NearestCentre
from validator.models.steps import working_steps

# A refit prints nothing, starts no process, and writes to no cache folder.
QUIET = {"verbose": False, "n_jobs": 1, "memory": Memory(None)}
K_MEANS = (KMeans, MiniBatchKMeans, BisectingKMeans)
# What these learn does not depend on how often a row occurs.
BLIND_TO_COUNTS = (
    ColumnTransformer,
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
)
ROW_COUNTS = ("min_samples", "min_cluster_size", "max_cluster_size", "min_bin_freq")


def prefix(estimator: Any, step: Any) -> str:
    """How `set_params` on the whole estimator reaches this step."""
    return next((f"{path}__" for path, value in estimator.get_params().items() if value is step), "")


def unfitted_copy(fitted: Any, seed: int) -> Any:
    estimator, first = clone(fitted), working_steps(fitted)[0]
    if isinstance(first, ColumnTransformer):
        # A file keeps no dtypes, so each selector gives way to the columns that it chose.
        chosen = {name: selection for name, _, selection in first.transformers_}
        copy = working_steps(estimator)[0]
        copy.transformers = [(name, branch, chosen[name]) for name, branch, _ in copy.transformers]
    settings: dict[str, Any] = {}
    for path, value in estimator.get_params().items():
        name = path.rpartition("__")[2]
        if name == "random_state":
            settings[path] = seed
        elif name in QUIET and value:
            settings[path] = QUIET[name]
    estimator.set_params(**settings)
    return estimator


def _is_array(value: Any) -> bool:
    return isinstance(value, list | tuple) or hasattr(value, "__array__")


def without_starting_values(final: Any) -> dict[str, Any]:
    """Given centres, means or weights suit only the number of clusters that they were given for."""
    usual = inspect.signature(type(final)).parameters
    given = (name for name, value in final.get_params(deep=False).items() if name in usual and _is_array(value))
    return {name: usual[name].default for name in given if name == "init" or name.endswith("_init")}


def _radius_growth(share: float, neighbour_distances: Callable[[int], Array]) -> float:
    """How much a radius must grow to hold as many rows as before: share ** (-1 / the local dimension)."""
    distances = neighbour_distances(12).clip(1e-300)
    far, near = distances.shape[1], distances.shape[1] // 3 + 1
    inverse_dimension = np.median(np.log(distances[:, far - 1] / distances[:, near - 1])) / np.log(far / near)
    return float(share ** -min(1.0, inverse_dimension))


def for_share(final: Any, share: float, neighbour_distances: Callable[[int], Array]) -> dict[str, Any]:
    """The settings under which this share of the fitted rows gives the clusters that all of them gave."""
    now = final.get_params(deep=False)
    threshold = now.get("distance_threshold")
    if threshold and now.get("linkage") == "ward":
        # Ward's distance between two groups grows with the root of their sizes.
        return {"distance_threshold": threshold * np.sqrt(share)}
    if isinstance(now.get("preference"), int | float | np.number):
        # An exemplar's price is weighed against a sum over its rows.
        return {"preference": now["preference"] * share}
    if share >= 1:
        return {}
    if threshold and now.get("linkage") == "single":
        return {"distance_threshold": threshold * _radius_growth(share, neighbour_distances)}
    if now.get("eps") and "min_samples" in now:
        # Lowering the count instead would make the density noisier.
        return {"eps": now["eps"] * _radius_growth(share, neighbour_distances)}
    counts = {name: now[name] for name in ROW_COUNTS if isinstance(now.get(name), int | np.integer)}
    return {name: max(min(count, 5), round(count * share)) for name, count in counts.items()}


def _is_weighed(step: Any) -> bool:
    return isinstance(step, (*K_MEANS, StandardScaler))


def _is_blind_to_counts(step: Any) -> bool:
    pools_rare_levels = getattr(step, "min_frequency", None) or getattr(step, "max_categories", None)
    return getattr(step, "is_fixed", False) or (type(step) in BLIND_TO_COUNTS and not pools_rare_levels)


def takes_weights(parts: Sequence[Any]) -> bool:
    *before, last = parts
    # A user's subclass may fit in its own way.
    is_k_means = type(last) in (*K_MEANS, NearestCentre)
    return is_k_means and all(type(step) is StandardScaler or _is_blind_to_counts(step) for step in before)


def fit_weighted(estimator: Any, rows: Any, weights: Array) -> None:
    with config_context(enable_metadata_routing=True):
        for step in filter(_is_weighed, estimator.get_params().values()):
            step.set_fit_request(sample_weight=True)
        estimator.fit(rows, sample_weight=weights)


def is_mostly_zeros(rows: Any) -> bool:
    """Whether rows, such as word counts, would be fitted much faster as a sparse matrix."""
    if np.ndim(rows) != 2 or rows.shape[1] <= 200:
        return False
    if sparse.issparse(rows):
        return bool(rows.nnz < 0.1 * rows.shape[0] * rows.shape[1])
    return bool(np.mean(np.asarray(rows[:: len(rows) // 100 + 1]) != 0) < 0.1)
