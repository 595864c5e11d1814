"""The steps of an estimator: what they are, which columns they read, and how rows pass through them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import _safe_indexing, get_tags

from validator.matrices import dense


def unwrapped(estimator: Any) -> Any:
    """Searches give way to their best estimator, and a frozen last step thaws, so that a refit really fits."""
    if isinstance(estimator, FrozenEstimator):
        return unwrapped(estimator.estimator)
    if isinstance(estimator, Pipeline):
        *before, (name, last) = estimator.steps
        inner = unwrapped(last)
        return estimator if inner is last else Pipeline([*before, (name, inner)])
    return unwrapped(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else estimator


def working_steps(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    return [inner for _, step in estimator.steps if step not in (None, "passthrough") for inner in working_steps(step)]


def comes_from(step: Any, *modules: str) -> bool:
    """Whether the step's class, or one that it extends, lives in one of these modules."""
    prefixes = tuple(f"{module}." for module in modules)
    return any(f"{base.__module__}.".startswith(prefixes) for base in type(step).__mro__)


def reads_documents(step: Any) -> bool:
    """Text vectorizers take one column of text, not a table."""
    return hasattr(step, "build_analyzer")


def branches(step: ColumnTransformer) -> Iterator[tuple[str, Any, list[int]]]:
    """Each branch that is not dropped, with the positions of its columns, however they were selected."""
    positions = pd.DataFrame([range(step.n_features_in_)], columns=getattr(step, "feature_names_in_", None))
    for name, branch, selection in step.transformers_:
        if branch != "drop":
            yield name, branch, np.ravel(_safe_indexing(positions, selection, axis=1)).astype(int).tolist()


def nested_steps(step: Any) -> list[Any]:
    """Every fitted step at any depth, each before those inside it."""
    if step is None or isinstance(step, str):
        return []
    if isinstance(step, Pipeline):
        return [part for _, inner in step.steps for part in nested_steps(inner)]
    if isinstance(step, FrozenEstimator) or hasattr(step, "best_estimator_"):
        return nested_steps(unwrapped(step))
    inside = getattr(step, "transformers_", None) or getattr(step, "transformer_list", ())
    return [step, *(part for _, inner, *_ in inside for part in nested_steps(inner))]


def names_after(step: Any, names: list[str]) -> list[str]:
    """A step that cannot name its output leaves the names as they are. So does a scaler that knows them otherwise."""
    for given in (names,) if isinstance(step, OneToOneFeatureMixin) else (names, None):
        with suppress(AttributeError, ValueError, TypeError):
            return [str(name).rpartition("__")[2] for name in step.get_feature_names_out(given)]
    return names


def keeps_sparse(step: Any) -> bool:
    is_own = not type(step).__module__.startswith("sklearn.")
    return (
        not (is_own or isinstance(step, FunctionTransformer | ColumnTransformer)) and get_tags(step).input_tags.sparse
    )


def as_csr(rows: Any) -> Any:
    """A copy. Some of scikit-learn's steps take only 32-bit positions."""
    matrix = sparse.csr_matrix(rows if sparse.issparse(rows) else dense(rows), dtype=np.float64, copy=True)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix
