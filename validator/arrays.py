"""The few array operations that many stages share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import sparse

from validator.matrices import Array as Array
from validator.matrices import Matrix, Offsets

SEARCHED_AT_ONCE = 2_048


def text_of(value: object) -> str:
    """A value as a label or a category. 2 and 2.0 are one, because a single gap turns a column of codes into floats."""
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)


def holds_floats(frame: Any) -> bool:
    """Whether every column of a frame is of NumPy's float64, so that one array holds them unchanged."""
    return set(frame.dtypes) == {np.dtype(float)}


def cross_count(first: Array, second: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    """A contingency table of two codings. Rows with a negative code in either are left out."""
    kept = (first >= 0) & (second >= 0)
    cells = first[kept].astype(np.int64) * shape[1] + second[kept]
    return np.bincount(cells, None if weights is None else weights[kept], shape[0] * shape[1]).reshape(shape)


def ratio(top: Any, bottom: Any) -> Array:
    """`top / bottom`, undefined where there is nothing to divide by."""
    return np.asarray(top / np.where(np.asarray(bottom) == 0, np.nan, bottom))


def row_keys(start: int, rows: int, seed: int) -> Array:
    """A seeded uniform number for each row position, the same however the rows are cut into chunks."""
    return np.random.Generator(np.random.PCG64([seed, 1]).advance(start)).random(rows)


def nearest_others(
    points: Matrix, count: int, metric: str = "euclidean", spread: Callable[..., Iterable[Any]] = map, **options: Any
) -> tuple[Array, Array]:
    """Distances to, and positions of, each row's nearest other rows. `spread` maps the search over blocks of rows."""
    from sklearn.neighbors import NearestNeighbors

    rows = points.shape[0]
    if metric == "euclidean":
        # The search takes the dot-product shortcut, which loses everything far from the origin.
        points = Offsets.of(points, None if sparse.issparse(points) else np.median(points, axis=0)).stored
    index = NearestNeighbors(
        n_neighbors=min(count + 1, rows),
        metric=metric,
        algorithm="auto" if points.shape[1] <= 6 else "brute",
        p=options.pop("p", 2),
        metric_params=options or None,
    )
    blocks = [points[part] for part in np.array_split(np.arange(rows), -(-rows // SEARCHED_AT_ONCE))]
    distances, positions = map(np.concatenate, zip(*spread(index.fit(points).kneighbors, blocks), strict=True))
    others = positions != np.arange(rows)[:, None]
    # Among more copies of a row than were asked for, the row itself may not have been returned.
    others[others.all(axis=1), 0] = False
    return distances[others].reshape(rows, -1), positions[others].reshape(rows, -1)
