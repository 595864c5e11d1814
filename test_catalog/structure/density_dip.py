"""Whether the density dips between two sets of rows: Hartigan's dip on a held-out axis, and the spanning tree."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from validator.facts import Array

FOLDS = 4
SIDE_AXES = 2
NEIGHBOURS = 6
NEAREST = 3
MOST_KNOTS = 300
LEVELS = 48
WINDOW = 0.7


def _second_mode(ranks: Array, knots: Array, levels: Array) -> Array:
    """For each level of density, the excess mass of the best two intervals less that of the best one."""
    row = 1 / (ranks[-1] + 1)
    # An interval's excess mass is its share of the rows less the level times its length: `upto` at its end less
    # `before` at its start. The best one and the best two then follow from running maxima.
    before = ranks * row - levels[:, None] * knots
    upto = before + row
    one = np.maximum.accumulate(upto - np.minimum.accumulate(before, axis=1), axis=1)
    two = upto[:, 1:] + np.maximum.accumulate(one[:, :-1] - before[:, 1:], axis=1)
    return np.asarray(two.max(axis=1) - one[:, -1])


def dip_statistic(values: Array) -> float:
    """Hartigan's dip, as half the excess mass of a second mode (Müller and Sawitzki, 1991): from near 0 to 0.25."""
    ranks = np.unique(np.linspace(0, len(values) - 1, MOST_KNOTS).round().astype(int))
    knots = np.sort(values)[ranks]
    if knots[0] == knots[-1]:
        return 0.0
    levels = np.geomspace(0.25, 200, LEVELS) / (knots[-1] - knots[0])
    best = int(_second_mode(ranks, knots, levels).argmax())
    finer = levels[best] * (levels[1] / levels[0]) ** np.linspace(-2, 2, LEVELS + 1)
    return max(0.0, float(_second_mode(ranks, knots, finer).max()) / 2)


@dataclass(frozen=True)
class Dip:
    """The dip among `rows` rows near a boundary, and its `crossing_rank`.

    `density` is that at the boundary against the lower peak's. It describes the dip, and decides nothing.
    """

    size: float = 0.0
    rows: int = 0
    crossing_rank: float = 0.0
    density: float = np.nan

    @property
    def statistic(self) -> float:
        """The dip times the root of the rows, whose distribution under a flat density hardly depends on the rows."""
        return float(self.size * np.sqrt(self.rows))


def _discriminant(points: Array, side: Array) -> Array:
    """Fisher's axis of length 1, shrunk towards the line between the means where rows are few."""
    means = np.array([points[~side].mean(axis=0), points[side].mean(axis=0)])
    offsets = points - means[side.astype(int)]
    scatter, width = offsets.T @ offsets, points.shape[1]
    ridge = (width / len(points) + 1e-6) * np.trace(scatter) / width + 1e-30
    axis = np.linalg.solve(scatter + ridge * np.eye(width), means[1] - means[0])
    return np.asarray(axis / (np.linalg.norm(axis) or 1))


def local_view(points: Array, side: Array) -> tuple[Array, Array]:
    """The rows on the discriminant, fitted without them, and on the main axes across it; and those axes."""
    points = points - points.mean(axis=0)
    axis = _discriminant(points, side)
    across = points - np.outer(points @ axis, axis)
    axes = np.c_[axis, np.linalg.eigh(across.T @ across)[1][:, :0:-1][:, :SIDE_AXES]]
    view = points @ axes
    # An eigenvector's sign is chance, and would decide which way each row is jittered. So the furthest row gives it.
    signs = np.r_[1, np.where(view.max(axis=0) < -view.min(axis=0), -1, 1)[1:]]
    view, axes = view * signs, axes * signs
    if points.shape[1] > 1 + SIDE_AXES:
        fold = np.argsort(np.argsort(side, kind="stable")) % FOLDS
        for held in range(FOLDS):
            view[fold == held, 0] = points[fold == held] @ _discriminant(points[fold != held], side[fold != held])
    return view, axes


def _cleaned(view: Array, side: Array, neighbours: Array) -> tuple[Array, Array]:
    """Each row's side, and whether it may stand for that side, so that stray or overlapping labels fill no gap.

    Rows take the side that the discriminant gives them if it recovers the labels as well as their neighbours do.
    Otherwise those whose neighbours nearly all disagree are set aside.
    """
    agreeing = (side[neighbours] == side[:, None]).mean(axis=1)
    straight = view[:, 0] > (view[side, 0].mean() + view[~side, 0].mean()) / 2
    if np.mean(straight == side) >= np.mean(np.sign(agreeing - 0.5) + 1) / 2:
        return straight, np.ones(len(side), bool)
    return side, agreeing > 0.25


def _margins(view: Array, sides: list[Array]) -> Array:
    """How much nearer each row is to the second side than to the first, the row itself left out."""
    reach = []
    for members in sides:
        distances = KDTree(view[members]).query(view, NEAREST + 1)[0]
        reach.append(np.where(members[:, None], distances[:, 1:], distances[:, :-1]).mean(axis=1))
    return np.asarray(reach[0] - reach[1])


def _crossing_rank(view: Array, sides: list[Array], core: Array) -> float:
    """The share of the sparser side's rows that lie denser than the densest step from one side to the other.

    That step is the link between the sides in the spanning tree of mutual reachability. Along an unbroken band,
    however it coils, it is as dense as any other.
    """
    apart, nearest = KDTree(view[sides[1]]).query(view[sides[0]], NEAREST)
    step = np.maximum(np.maximum(apart, core[sides[1]][nearest]), core[sides[0], None]).min()
    return float(min(np.mean(core[members] < step) for members in sides))


def _near_the_boundary(margins: Array) -> Array:
    """The inner part of each side. A large side is cut shorter, or it would drown a small side's peak."""
    sides = np.sort(-margins[margins < 0]), np.sort(margins[margins >= 0])
    fewest = min(map(len, sides))
    first, second = (each[: round(WINDOW * min(len(each), 2 * fewest))] for each in sides)
    return np.asarray(np.r_[-first, second])


def dip_between(view: Array, side: Array, counted: Array) -> Dip:
    """The dip in the margins of the `counted` rows. The margin follows the boundary, whatever its shape."""
    distances, neighbours = KDTree(view).query(view, NEIGHBOURS + 1)
    side, usable = _cleaned(view, side, neighbours[:, 1:])
    sides = [usable & ~side, usable & side]
    if min(map(np.sum, sides)) <= NEAREST or len(window := _near_the_boundary(_margins(view, sides)[counted])) < 4:
        return Dip()
    counts = np.histogram(window, 7)[0]
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    density = float((counts / np.maximum(peaks, 1)).min())
    return Dip(dip_statistic(window), len(window), _crossing_rank(view, sides, distances[:, -1]), density)
