"""A picture of the clusters: rows counted on a grid over the two directions of greatest spread."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from validator.arrays import Array, cross_count
from validator.facts.evidence import Evidence
from validator.facts.projection import main_axes
from validator.facts.sampling import sample_of
from validator.matrices import dense
from validator.schema.charts import Map, MapCell

ROWS = 10_000


def grid_cells(plane: Array, grid: int) -> Array:
    """Each row's cell. The outermost rows are drawn in to the edge, so none stands out or squeezes the rest."""
    low, high = np.quantile(plane, [0.002, 0.998], axis=0)
    steps = np.clip((plane - low) / np.where(high > low, high - low, 1) * grid, 0, grid - 1).astype(int)
    return np.asarray(steps[:, 0] * grid + steps[:, 1])


def grid_size(rows: int) -> int:
    return int(np.clip(np.sqrt(rows), 12, 56))


def map_of_groups(title: str, plane: Array, codes: Array, groups: Sequence[str], weights: Array, caption: str) -> Map:
    """Cells where rows with a negative code are commonest have no group."""
    grid = grid_size(len(plane))
    counts = cross_count(grid_cells(plane, grid), np.maximum(codes, -1) + 1, (grid**2, len(groups) + 1), weights)
    names = [None, *groups]
    cells = [
        MapCell(x=cell // grid, y=cell % grid, rows=round(counts[cell].sum()), group=names[counts[cell].argmax()])
        for cell in np.flatnonzero(counts.any(axis=1)).tolist()
    ]
    fullest = zip(groups, counts[:, 1:].argmax(axis=0).tolist(), counts[:, 1:].sum(axis=0), strict=True)
    middles = {group: divmod(cell, grid) for group, cell, drawn in fullest if drawn}
    return Map(title=title, grid=grid, cells=cells, groups=list(groups), middles=middles, caption=caption)


def cluster_map(evidence: Evidence) -> Map | None:
    if not evidence.clusters:
        return None
    rows = sample_of(evidence, ROWS)
    points = evidence.subject.space.euclidean(rows.matrix)
    caption = "Rows on the two directions of greatest spread. Clusters that overlap here may be apart in others."
    if points.shape[1] == 1:
        plane = np.c_[dense(points), evidence.random("map").random(len(rows))]
        caption = "Rows along the only feature, spread out at random from top to bottom."
    elif points.shape[1] == 2:
        plane, caption = dense(points), "Rows in the two dimensions in which distances are measured."
    else:
        plane = main_axes(points, 2)
    if plane.shape[1] < 2:
        return None
    return map_of_groups("Map of the clusters", plane, rows.codes, evidence.clusters, rows.weights, caption)
