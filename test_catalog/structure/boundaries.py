"""The dips in density between neighbouring clusters, and those inside each cluster."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.spatial.distance import cdist, squareform
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

from validator import Evidence, NotApplicable, sample_of
from validator.facts import (
    Array,
    Offsets,
    Sample,
    centroids,
    nearest_others,
    principal_axes,
    squared_norms,
    sum_by,
)

from .density_dip import NEIGHBOURS, Dip, dip_between, local_view
from .grain import Grain, grain_of_features
from .samples import feature_blocks, independent_rows

ROWS = 20_000
ROWS_FOR_EACH_CLUSTER = 150
DIMENSIONS = 50
NEIGHBOURING_CLUSTERS = 3
FEWEST_ROWS = 8
MUTUAL_NEIGHBOURS = 12
ROWS_FOR_A_FIRST_LOOK, ROWS_FOR_A_PAIR, ROWS_FOR_A_TREE = 1_200, 6_000, 500
FEWEST_IN_A_PART, SMALLEST_PART = 15, 0.05
Pair = tuple[int, int]


@dataclass(frozen=True)
class Cloud:
    """Noise rows carry the code of the nearest clustered row: leaving them out would open gaps that are not there."""

    sample: Sample
    grains: list[Grain]
    points: Array
    codes: Array
    centres: Array
    seed: int

    def dip(self, rows: Array, side: Array, counted: Array | None = None) -> Dip:
        if min(side.sum(), (~side).sum()) < FEWEST_ROWS:
            return Dip()
        view, axes = local_view(self.points[rows], side)
        # Two bell curves two deviations apart show no dip, so noise of half a step closes the gaps between values.
        grain = np.max([[each.along(axis, rows) for axis in axes.T] for each in self.grains], axis=0).T
        view += np.random.default_rng([self.seed, int(rows[0])]).normal(size=view.shape) * grain / 2
        return dip_between(view, side, np.ones(len(rows), bool) if counted is None else counted)


def _between(evidence: Evidence, rows: Sample, centred: Offsets) -> tuple[Array, Array]:
    """The axes that span the centres of all the data, and the rows on them, each left out of its own centre.

    A sample of wide data has too few rows to find these axes itself.
    """
    found, own = evidence.get(centroids), np.maximum(rows.codes, 0)
    mix, lengths, axes = np.linalg.svd(found.centres - found.overall, full_matrices=False)
    kept = np.flatnonzero(lengths > 1e-6 * lengths[0])[: 2 * DIMENSIONS]
    groups = sample_of(evidence).groups
    others = (evidence.subject.data.effective_sizes * len(np.unique(groups)) / len(groups) - 1).clip(1)[own]
    centres = found.centres - found.overall
    along_centre = (centred.squares + squared_norms(centres)[own] - centred.squares_to(centres, own)) / 2
    pull = (centred.dots(Offsets.of(rows.matrix, found.overall)) - along_centre) / others * (rows.codes >= 0)
    return axes[kept].T, centred @ axes[kept].T - pull[:, None] * (mix[:, kept] / lengths[kept])[own]


def cloud(evidence: Evidence) -> Cloud:
    subject, count = evidence.subject, len(evidence.clusters)
    rows = evidence.get(independent_rows, max(ROWS, ROWS_FOR_EACH_CLUSTER * count))
    codes, clustered = rows.codes.copy(), rows.codes >= 0
    if not clustered.any():
        raise NotApplicable("No row is in a cluster.")
    # An embedding opens gaps in any data, so its clusters must show theirs among the features.
    embedded = subject.model and subject.model.is_embedded and subject.space.name == "model"
    columns = np.hstack(feature_blocks(evidence, rows)) if embedded else subject.space.euclidean(rows.matrix)
    centred, width = Offsets.of(columns), columns.shape[1]
    if width <= DIMENSIONS:
        basis, points = np.eye(width), centred.toarray()
    else:
        basis, points = (
            (np.zeros((width, 0)), np.zeros((len(rows), 0))) if embedded else _between(evidence, rows, centred)
        )
        further = principal_axes(columns, max(DIMENSIONS - basis.shape[1], DIMENSIONS // 2), besides=basis)
        across = centred @ further - (centred @ basis) @ (basis.T @ further)
        basis, points = np.c_[basis, further], np.c_[points, across]
    if not clustered.all():
        codes[~clustered] = codes[clustered][pairwise_distances_argmin(points[~clustered], points[clustered])]
    centres = sum_by(codes, points, count) / np.bincount(codes, minlength=count).clip(1)[:, None]
    grains = [Grain(columns, basis), *([] if embedded else grain_of_features(evidence, rows, points))]
    return Cloud(rows, grains, points, codes, centres, evidence.seed)


def _nearest_centre(points: Array, centres: Array) -> Array:
    return np.asarray((squared_norms(centres) - 2 * points @ centres.T).argmin(axis=1))


def _facing(points: Array, centres: Array, pair: Pair) -> Array:
    """The rows that face the shared boundary rather than a third cluster.

    Where three clusters meet, the third takes rows from the middle, which would look like a dip between the two.
    """
    start, end = centres[list(pair)]
    along = (points - (start + end) / 2) @ (end - start) / (np.sum((end - start) ** 2) or 1)
    return np.isin(_nearest_centre(points - np.outer(along, end - start), centres), pair)


def dips_between_clusters(evidence: Evidence) -> dict[Pair, Dip]:
    evidence.need_clusters()
    found = evidence.get(cloud)
    centres, members = found.centres, [np.flatnonzero(found.codes == code) for code in range(len(found.centres))]
    nearest = np.argsort(cdist(centres, centres) - np.eye(len(centres)), kind="stable")[
        :, 1 : 1 + NEIGHBOURING_CLUSTERS
    ]
    pairs = sorted({(min(a, b), max(a, b)) for a, others in enumerate(nearest.tolist()) for b in others})
    # Centres say which clusters adjoin only if they describe the clusters, which those of rings do not.
    convex = np.mean(_nearest_centre(found.points[:ROWS_FOR_A_PAIR], centres) == found.codes[:ROWS_FOR_A_PAIR]) > 0.8
    if convex:
        pairs = [pair for pair in pairs if _facing(centres[[pair[0]]], centres, pair)[0]]

    def between(pair: Pair) -> Dip:
        both = np.union1d(members[pair[0]], members[pair[1]])
        for rows in [both] if evidence.exact else [both[:ROWS_FOR_A_FIRST_LOOK], both[:ROWS_FOR_A_PAIR]]:
            facing = _facing(found.points[rows], centres, pair) if convex else None
            dip = found.dip(rows, found.codes[rows] == pair[1], facing)
            # More rows would only confirm a dip that is several times what chance gives.
            if len(rows) == len(both) or dip.statistic > 2:
                break
        return dip

    return dict(zip(pairs, evidence.threads.map(between, pairs), strict=True))


def sliced_share(evidence: Evidence, undivided: Collection[Pair]) -> float:
    """The share of the rows in clusters that are slices of one group, given the pairs that no dip divides.

    Each cluster counts with only one tighter neighbour, so a sparse catch-all does not turn every group into a slice.
    """
    found, mass, dips = evidence.get(cloud), evidence.subject.data.mass, evidence.get(dips_between_clusters)
    spread = sum_by(found.codes, squared_norms(found.points - found.centres[found.codes]), len(mass))
    spread /= np.bincount(found.codes, minlength=len(mass)).clip(1)
    joins = {max(pair, key=lambda code: spread[code]): pair for pair in sorted(undivided, key=lambda p: -dips[p].size)}
    return float(mass[list({code for pair in joins.values() for code in pair})].sum() / mass.sum())


def _spanning_tree_cut(points: Array, fewest: float) -> Array:
    """The sparsest link of the spanning tree with enough rows on both sides, as in robust single linkage."""
    head = points[:ROWS_FOR_A_TREE]
    distances = cdist(head, head)
    core = np.partition(distances, NEIGHBOURS, axis=1)[:, NEIGHBOURS]
    node = to_tree(linkage(squareform(np.maximum(distances, np.maximum.outer(core, core)), checks=False), "single"))
    while not node.is_leaf():
        smaller, node = sorted([node.left, node.right], key=lambda part: part.count)
        if smaller.count >= fewest * len(head) / len(points):
            return np.asarray(_nearest_centre(points, head[smaller.pre_order() + node.pre_order()]) < smaller.count)
    return np.zeros(len(points), bool)


def _breaks_the_graph(points: Array, cut: Array) -> bool:
    """Whether no two rows across the cut are among each other's nearest. Chance leaves shorter gaps along any curve."""
    neighbours = nearest_others(points, MUTUAL_NEIGHBOURS)[1]
    rows, places = np.nonzero(cut[neighbours] != cut[:, None])
    return not (neighbours[neighbours[rows, places]] == rows[:, None]).any()


def _cuts(points: Array, fewest: float, seed: int) -> list[Array]:
    """Two-means finds compact parts and, after whitening, stretched ones. The spanning tree finds curved ones."""
    centred = points - points.mean(axis=0)
    whitened = np.linalg.svd(centred, full_matrices=False)[0][:, :5]
    cuts = [KMeans(2, n_init=3, random_state=seed).fit_predict(each) == 1 for each in (centred, whitened)]
    if _breaks_the_graph(centred, by_tree := _spanning_tree_cut(centred, fewest)):
        cuts.append(by_tree)
    distinct = {(cut == cut[0]).tobytes(): cut for cut in cuts}
    return [cut for cut in distinct.values() if min(cut.sum(), (~cut).sum()) >= fewest]


def dips_inside_clusters(evidence: Evidence) -> list[list[tuple[float, Dip]] | None]:
    """For each cluster with rows enough, each way to cut it in two: the smaller part's share, and the dip."""
    found = evidence.get(cloud)

    def inside(code: int) -> list[tuple[float, Dip]] | None:
        rows = np.flatnonzero(found.sample.codes == code)[: None if evidence.exact else ROWS_FOR_A_FIRST_LOOK]
        if len(rows) < 2 * FEWEST_IN_A_PART:
            return None
        cuts = _cuts(found.points[rows], max(FEWEST_IN_A_PART, SMALLEST_PART * len(rows)), evidence.seed)
        return [(min(cut.mean(), 1 - cut.mean()), found.dip(rows, cut)) for cut in cuts]

    return list(evidence.threads.map(inside, range(len(evidence.clusters))))
