"""What fitted steps keep of their fit, and of the rows that they were fitted on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils import _safe_indexing

from validator.arrays import Array, text_of
from validator.matrices import dense
from validator.models import embeddings
from validator.models.model import FitRecord, ScaledColumn, StepRecord
from validator.models.refitting import K_MEANS
from validator.models.steps import branches, comes_from, names_after, nested_steps, working_steps
from validator.models.versions import is_checked

SCALERS = (StandardScaler, RobustScaler, MinMaxScaler)


def _stopped_early(step: Any) -> bool:
    if hasattr(step, "converged_"):
        return not step.converged_
    most = getattr(step, "max_iter", None)
    return isinstance(most, int) and bool(np.max(getattr(step, "n_iter_", -1)) >= most)


def uses_seed(step: Any) -> bool:
    if isinstance(step, KMeans) and not (isinstance(step.init, str) or callable(step.init)):
        return False
    # PCA takes a seed that only its randomised solvers use.
    return hasattr(step, "random_state") and getattr(step, "_fit_svd_solver", "") not in ("full", "covariance_eigh")


def step_record(step: Any, saved_with: str | None) -> StepRecord:
    name, settings = type(step).__name__, step.get_params(deep=False) if hasattr(step, "get_params") else {}
    # A step that was read from another tool has further settings, which are ours and not the developer's.
    settings = {key: settings[key] for key in getattr(step, "known_settings", settings)}
    unchecked = saved_with is not None and not comes_from(step, "validator.models") and not is_checked(name, saved_with)
    return StepRecord(name, settings, _stopped_early(step), uses_seed(step) and step.random_state is None, unchecked)


def fit_record(final: Any, labels: Array | None) -> FitRecord:
    is_mixture = comes_from(final, "sklearn.mixture")
    is_k_means = isinstance(final, K_MEANS)
    centres = final.means_ if is_mixture else final.cluster_centers_ if is_k_means else None
    shares = pd.Series(final.weights_) if is_mixture else None
    if labels is not None:
        shares = pd.Series(labels).value_counts(normalize=True)
    return FitRecord(
        rows=None if labels is None else len(labels),
        shares=None if shares is None else {text_of(label): float(share) for label, share in shares.items()},
        centres=None if centres is None else {str(label): centre for label, centre in enumerate(dense(centres))},
        mean_square=final.inertia_ / len(labels) if is_k_means and labels is not None else None,
    )


def _learned(scaler: Any) -> tuple[Any, Any, Any]:
    if isinstance(scaler, MinMaxScaler):
        return "range", scaler.data_min_, scaler.data_range_
    if isinstance(scaler, RobustScaler):
        return "median", scaler.center_, scaler.scale_ if tuple(scaler.quantile_range) == (25, 75) else None
    return "mean", scaler.mean_, None if scaler.var_ is None else np.sqrt(scaler.var_)


def scaled_columns(steps: Sequence[Any], rows: Any, names: list[str]) -> Iterator[ScaledColumn]:
    """Follows the rows to the first scaler on each path."""
    for index, step in enumerate(steps):
        if not any(isinstance(part, SCALERS) for later in steps[index:] for part in nested_steps(later)):
            return
        if isinstance(step, SCALERS):
            kind, centers, spreads = _learned(step)
            if centers is not None and spreads is not None and not sparse.issparse(rows):
                names = names if len(names) == len(centers) else [f"dimension {i + 1}" for i in range(len(centers))]
                for name, values, center, spread in zip(names, dense(rows).T, centers, spreads, strict=True):
                    yield ScaledColumn(name, values, kind, float(center), float(spread))
            return
        if isinstance(step, ColumnTransformer) and len(names) == step.n_features_in_:
            found = [
                column
                for _, branch, at in branches(step)
                if at
                for column in scaled_columns(
                    working_steps(branch), _safe_indexing(rows, at, axis=1), [names[place] for place in at]
                )
            ]
            if found:
                yield from found
                return
        rows, names = embeddings.transform(step, rows), names_after(step, names)


def kept_rows(step: Any) -> tuple[Array, Any] | None:
    """UMAP and both HDBSCANs keep every fitted row, and DBSCAN its core rows."""
    core = getattr(step, "core_sample_indices_", None)
    rows = getattr(step, "_raw_data" if core is None else "components_", None)
    if rows is None or rows.shape[0] == 0:
        return None
    return np.arange(rows.shape[0]) if core is None else core, rows.tocsr() if sparse.issparse(rows) else rows


def close_pairs(final: Any, most: int) -> Array:
    rows = len(final.labels_)
    if hasattr(final, "children_"):
        pairs = final.children_[(final.children_ < rows).all(axis=1)]
        # Later merges are less close, above all under a connectivity constraint.
        pairs = pairs[: max(30, len(pairs) // 2)]
    elif hasattr(final, "predecessor_"):
        reached = np.flatnonzero(final.predecessor_ >= 0)
        pairs = np.c_[reached, final.predecessor_[reached]][np.argsort(final.reachability_[reached])[: rows // 2]]
    elif hasattr(final, "affinity_matrix_") and getattr(final, "affinity", None) in ("rbf", "nearest_neighbors"):
        chosen = np.arange(0, rows, rows // most + 1)
        affinity = dense(final.affinity_matrix_[chosen])
        affinity[np.arange(len(chosen)), chosen] = 0
        pairs = np.c_[chosen, affinity.argmax(axis=1)][affinity.max(axis=1) > 0]
    else:
        pairs = np.zeros((0, 2), int)
    return np.asarray(pairs[:: len(pairs) // most + 1])
