"""Whether the data's rows are the ones that a model's `labels_` belong to, by the best evidence that it keeps."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from validator.arrays import Array, nearest_others
from validator.matrices import dense, squared_norms, tidied
from validator.models.model import KeptRows, Model
from validator.subject.rows import Dataset, Rows
from validator.subject.space import as_frame
from validator.workers import Workers

MOST_PAIRS = 300
STRANGERS = 10
ROWS_FOR_NEIGHBOURS = 2_000
# Of the rows' spread: room for values that a file rounded.
ROUNDING = 0.05


def _moved_rows(model: Model, kept: KeptRows, room: float, rows: Rows) -> int:
    first, last = np.searchsorted(kept.positions, [rows.start, rows.start + len(rows)])
    if first == last:
        return 0
    inputs, here = rows.inputs(model), kept.positions[first:last] - rows.start
    given, fitted = kept.prepare(getattr(inputs, "iloc", inputs)[here]), kept.rows[first:last]
    if issparse(given) and issparse(fitted):
        gaps, lengths = squared_norms(tidied(given - fitted)), squared_norms(tidied(fitted))
    else:
        gaps, lengths = (squared_norms(np.nan_to_num(each)) for each in (dense(given) - dense(fitted), dense(fitted)))
    # UMAP keeps its rows in single precision.
    return int(np.sum(np.sqrt(gaps) > room + 1e-6 * np.sqrt(lengths)))


def _equal_to_kept_rows(model: Model, data: Dataset, workers: Workers) -> bool | None:
    if (kept := model.kept_rows) is None:
        return None
    spread = np.sqrt(np.nansum(np.nanvar(dense(kept.rows[:: len(kept.positions) // 500 + 1]), axis=0)))
    return not data.scan(workers, partial(_moved_rows, model, kept, ROUNDING * spread))


def _pick(model: Model, positions: Array, rows: Rows) -> list[pd.DataFrame]:
    here = positions[(positions >= rows.start) & (positions < rows.start + len(rows))]
    return [rows.columns(model.columns).iloc[here - rows.start]] if len(here) else []


def _points_at(model: Model, positions: Array, data: Dataset, workers: Workers) -> Array:
    distinct, places = np.unique(positions.ravel(), return_inverse=True)
    frame = pd.concat(data.scan(workers, partial(_pick, model, distinct)), ignore_index=True)
    numbers = dense(as_frame(model.prepare(frame)).select_dtypes(["number", "bool"]))
    return np.asarray(np.nan_to_num(numbers)[places].reshape(*positions.shape, numbers.shape[1]))


def _pairs_are_close(model: Model, data: Dataset, workers: Workers) -> bool | None:
    """A row's partner is nearly always nearer than a random row of its cluster. On other rows, half the time."""
    from sklearn.metrics import pairwise_distances

    pairs, labels = model.close_pairs(MOST_PAIRS), model.fitted_labels()
    metric, options = model.metric
    # These two scale by whichever rows they are given, unless the model holds the scale.
    if len(pairs) < 20 or (metric in ("mahalanobis", "seuclidean") and not options):
        return None
    rng = np.random.default_rng(0)
    mates = [np.setdiff1d(np.flatnonzero(labels == labels[pair[0]]), pair) for pair in pairs]
    strangers = [rng.choice(found if len(found) >= 20 else len(labels), STRANGERS) for found in mates]
    circles = _points_at(model, np.c_[pairs, strangers], data, workers)
    if metric == "euclidean":
        circles = circles - circles[:, :1]
    distances = np.array([pairwise_distances(each[:1], each[1:], metric=metric, **options)[0] for each in circles])
    return bool(np.mean(distances[:, :1] > distances[:, 1:]) < 0.3)


def _neighbours_share_labels(model: Model, data: Dataset, workers: Workers) -> bool:
    positions = np.arange(0, data.rows, data.rows // ROWS_FOR_NEIGHBOURS + 1)
    codes = pd.factorize(model.fitted_labels()[positions], use_na_sentinel=False)[0]
    chance = float(np.square(np.bincount(codes) / len(codes)).sum())
    error, points = np.sqrt(chance * (1 - chance) / len(codes)), _points_at(model, positions, data, workers)
    # Only where rightly placed labels would have stood far above chance.
    if len(codes) < 30 or 1 - chance <= 6 * error or not 0 < points.shape[1] <= 50:
        return True
    _, others = nearest_others(points, 1, "cosine" if model.metric[0] == "cosine" else "euclidean")
    return bool(np.mean(codes[others[:, 0]] == codes) - chance >= min(3 * error, 0.2 * (1 - chance)))


def why_not_the_fitted_rows(model: Model, data: Dataset, workers: Workers) -> str | None:
    if (fitted := len(model.fitted_labels())) != data.rows:
        return f"It was fitted on {fitted:,} rows and {data.table.name} has {data.rows:,}."
    for check in (_equal_to_kept_rows, _pairs_are_close, _neighbours_share_labels):
        if (same := check(model, data, workers)) is not None:
            break
    others = f"other rows than those of {data.table.name}, or in another order"
    return None if same else f"It was fitted on {others}, or after a scaler that was not passed with it."
