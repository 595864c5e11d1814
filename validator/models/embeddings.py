"""Steps that embed the rows, of which UMAP needs care to be applied."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from validator.arrays import Array
from validator.matrices import dense
from validator.models.steps import comes_from

# numba's fallback thread pool ends the process when two threads enter it at once.
_NUMBA = threading.RLock()


def opens_gaps(step: Any) -> bool:
    return comes_from(step, "umap", "openTSNE", "pacmap", "sklearn.manifold._t_sne")


def one_at_a_time(steps: Sequence[Any]) -> AbstractContextManager[Any]:
    return _NUMBA if any(comes_from(step, "umap") for step in steps) else nullcontext()


def _row_hashes(rows: Any) -> Array:
    blocks = (dense(rows[start : start + 1_000], np.float32) + 0 for start in range(0, rows.shape[0], 1_000))
    return np.array([hash(row.tobytes()) for block in blocks for row in block])


def _embed(step: Any, given: Any) -> Array:
    """UMAP gives its fitted rows their fitted place only if it gets all of them, in order. This does so for any."""
    rows = given.tocsr() if sparse.issparse(given) else dense(given, np.float32)
    known, asked = _row_hashes(step._raw_data), _row_hashes(rows)
    if np.array_equal(known, asked):
        return np.array(step.embedding_)
    distinct, first = np.unique(known, return_index=True)
    found = pd.Index(distinct).get_indexer(asked)
    places = np.array(step.embedding_[first[found]])
    if len(new := np.flatnonzero(found < 0)):
        places[new] = step.transform(rows[new])
    return places


def transform(step: Any, rows: Any) -> Any:
    return _embed(step, rows) if comes_from(step, "umap") and hasattr(step, "_raw_data") else step.transform(rows)
