"""Points on their principal axes."""

from __future__ import annotations

import numpy as np

from validator.arrays import Array
from validator.matrices import Matrix, Offsets, squared_norms


def principal_axes(points: Matrix, count: int, besides: Array | None = None) -> Array:
    """The `count` directions of greatest spread, as columns; at right angles to the columns of `besides`, if given."""
    from scipy.linalg import eigh
    from sklearn.utils.extmath import randomized_svd

    offsets, (rows, width) = Offsets.of(points), points.shape
    besides = np.zeros((width, 0)) if besides is None else besides
    known = offsets @ besides
    if width > 600 and rows <= min(2_000, width):
        # With fewer rows than columns, the rows' own products give the same axes far sooner.
        products = offsets.products() - known @ known.T
        shares = eigh(products, subset_by_index=[max(rows - count, 0), rows - 1])[1][:, ::-1]
        axes = offsets.combined(shares) - besides @ (known.T @ shares)
        lengths = np.linalg.norm(axes, axis=0)
        return np.asarray(axes / np.where(lengths > 1e-9 * lengths[0], lengths, np.inf))
    centred = offsets.toarray() - known @ besides.T if besides.size else offsets.toarray()
    if width <= 600:
        return np.asarray(np.linalg.eigh(centred.T @ centred)[1][:, : -count - 1 : -1])
    return np.asarray(randomized_svd(centred, min(count, rows), n_iter=2, random_state=0)[2].T)


def main_axes(points: Matrix, count: int) -> Array:
    """Centred points on their first `count` principal axes."""
    return Offsets.of(points) @ principal_axes(points, count)


def condensed(points: Matrix, dimensions: int) -> Array:
    """Centred, scaled to a unit spread, and on the principal axes if there are more dimensions than this."""
    points = main_axes(points, dimensions) if points.shape[1] > dimensions else Offsets.of(points).toarray()
    return np.asarray(points / (np.sqrt(squared_norms(points).mean()) or 1))
