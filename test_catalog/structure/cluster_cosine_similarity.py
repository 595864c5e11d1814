from __future__ import annotations

from contextlib import suppress
from functools import partial

import numpy as np

from validator import (
    AtLeast,
    AtMost,
    Cause,
    Evidence,
    Measured,
    Metric,
    NotApplicable,
    Observation,
    Rows,
    Unless,
    risk_test,
    sample_of,
    table,
)
from validator.charts import Bars, Series
from validator.facts import (
    Array,
    Centroids,
    Offsets,
    centroids,
    counted,
    extremes,
    ratio,
    scatter,
    show,
    squared_norms,
    sum_by,
    two_valued,
    unit_rows,
)

from ..causes import IF_MISPLACED, IF_OUTLIERS, MISPLACED
from .label_recovery import label_recovery

LEAST_LIKENESS, WIDEST_GAP = 0.1, 0.5
DIFFUSE = Cause("diffuse-cluster", "A cluster's rows point every way")
HARMLESS = [
    Unless(
        metric="relative_spread",
        below=1,
        reason="It is no wider than the data. A compact cluster near the middle, or in many dimensions, scores low.",
    ),
    Unless(
        metric="shared_label",
        above=0.9,
        reason="Its rows' neighbours share its label, so it is a real cluster whose shape a centre does not describe.",
    ),
    IF_MISPLACED,
]
REMEDY = "Check whether it is a catch-all for rows that fit nowhere. If so, treat its rows as unassigned."
LOW_MEAN, WIDE_GAP = "A low mean cosine in some cluster", "A wide disparity between clusters"
NO_PROFILE = "The cluster's centre does not stand for its rows, so no one profile or treatment suits them."
UNEVEN = "The model forms some clusters much worse than others."
MEAN = Metric(
    "mean_cosine", "Mean cosine", better="higher", sign=LOW_MEAN, cause=DIFFUSE, meaning=NO_PROFILE, remedy=REMEDY
)
DISPARITY = Metric(
    "disparity",
    "Disparity of mean cosines",
    better="lower",
    sign=WIDE_GAP,
    cause=DIFFUSE,
    meaning=UNEVEN,
    remedy=REMEDY,
)
CENTRED = Metric(
    "centred_cosine",
    "Likeness of a cluster's rows, beyond chance (centred cosine)",
    limit=AtLeast(
        medium=LEAST_LIKENESS,
        basis="No-structure baseline: a random set of rows scores 0. The margin is a project default.",
    ),
    sign=LOW_MEAN,
    cause=DIFFUSE,
    meaning=NO_PROFILE,
    remedy=REMEDY,
    unless=HARMLESS,
)
CENTRED_DISPARITY = Metric(
    "centred_disparity",
    "Gap in likeness between the best and the worst cluster",
    limit=AtMost(medium=WIDEST_GAP, basis="Project default: half the range from no direction to one direction."),
    sign=WIDE_GAP,
    cause=DIFFUSE,
    meaning=UNEVEN,
    remedy=REMEDY,
    unless=HARMLESS,
)
OVERALL = Metric(
    "overall_centred_cosine",
    "Likeness of all rows to their cluster, beyond chance (centred cosine)",
    limit=AtLeast(
        high=0.03, basis="No-structure baseline: labels dealt at random score 0. The margin is a project default."
    ),
    sign="A low mean cosine over all rows",
    cause=MISPLACED,
    meaning="Rows are no more like their own cluster than like a random set of rows.",
    remedy="Check that the labels were joined to the right rows, and that these are the features that made them.",
    unless=[
        Unless(
            metric="recovered",
            above=0.3,
            reason="A classifier recovers the labels, so the clusters have a shape that their centres do not describe.",
        ),
        Unless(cause="one-large-cluster", severity=None, reason="A cluster of nearly all rows has no direction."),
        IF_OUTLIERS,
    ],
)
SPREAD = Metric("relative_spread", "Spread of a cluster, against that of all rows", better="lower")
SHARED = Metric("shared_label", "Neighbours with the same label", unit="share", better="higher")
RECOVERED = Metric("recovered", "Labels that a classifier recovers, beyond chance", unit="share", better="higher")


def _unit_sums(rows: Rows, count: int, offsets: Offsets) -> tuple[Array, Array]:
    """Each cluster's sum of unit vectors, and the weight and number of the rows that have a direction."""
    lengths = np.sqrt(offsets.squares)
    codes, scale = np.where(lengths > 0, rows.codes, -1), rows.weights / np.where(lengths > 0, lengths, 1)
    return offsets.sums(codes, scale, count), sum_by(codes, np.c_[rows.weights, np.ones(len(rows))], count)


def _directions(count: int, origin: Array, rows: Rows) -> tuple[Array, ...]:
    """About zero and about the origin. A mean cosine is the sum's product with the centre's direction."""
    plain, centred = Offsets(rows.matrix, np.zeros_like(origin)), Offsets.of(rows.matrix, origin)
    return *_unit_sums(rows, count, plain), *_unit_sums(rows, count, centred)


def _mean_cosines(sums: Array, counts: Array, centres: Array, scale: Array) -> Array:
    """`counts` has each cluster's weight and rows. A centre that is zero but for rounding has no direction."""
    directed = np.sqrt(squared_norms(centres)) > 1e-9 * scale
    means = ratio(np.einsum("kd,kd->k", sums, unit_rows(centres)) * directed, counts[:, 0])
    return np.where(counts[:, 1] > 1, np.clip(means, -1, 1), np.nan)


def _context(evidence: Evidence, found: Centroids) -> list[Observation]:
    """What tells a harmless lack of direction from a catch-all or scrambled labels."""
    names, spread = evidence.clusters, evidence.get(scatter).mean_square
    overall = np.average(spread + squared_norms(found.centres - found.overall), weights=found.mass)
    values = [SPREAD.of(own, cluster=name) for name, own in zip(names, ratio(spread, overall), strict=True)]
    with suppress(NotApplicable):
        local = evidence.get(label_recovery)
        shared = local.by_cluster(local.shared, len(names))
        values += [SHARED.of(share, cluster=name) for name, share in zip(names, shared, strict=True)]
        guessed = found.mass.max() / found.mass.sum()
        values.append(RECOVERED.of(1 - local.error(np.ones(len(local.core), bool)) / (1 - guessed)))
    return values


def _centred(evidence: Evidence, found: Centroids, centred: Array, chance: Array) -> list[Observation]:
    names, lift, rows = evidence.clusters, centred - chance, evidence.subject.data.effective_sizes
    values = [
        CENTRED.of(
            lift[code],
            f"The rows of cluster {name} have little in common: their likeness is {show(centred[code])}, "
            f"where chance gives {show(chance[code])}.",
            cluster=name,
            baseline=0,
            interval=(lift[code] - rows[code] ** -0.5, lift[code] + rows[code] ** -0.5) if rows[code] < 30 else None,
        )
        for code, name in enumerate(names)
    ]
    if (known := np.isfinite(lift)).any():
        worst, best = int(np.nanargmin(centred)), int(np.nanargmax(centred))
        gap = (
            f"The rows of cluster {names[worst]} have a likeness of {show(centred[worst])}, against "
            f"{show(centred[best])} in cluster {names[best]}."
        )
        values += [
            CENTRED_DISPARITY.of(centred[best] - centred[worst], gap, cluster=names[worst]),
            OVERALL.of(np.average(lift[known], weights=found.mass[known]), baseline=0),
        ]
    return values


def _caveats(evidence: Evidence, found: Centroids, zero_vectors: int) -> list[str]:
    data, points = evidence.subject.data, sample_of(evidence, 2_000).clustered()
    notes = []
    if zero_vectors or data.noise + data.unlabelled:
        notes.append(
            f"Left out: {counted(zero_vectors, 'zero vector')}, and "
            f"{counted(data.noise + data.unlabelled, 'row')} in no cluster."
        )
    if np.any(two_valued(points.matrix) & np.less(*extremes(points.matrix))):
        notes.append("Some features are binary or categorical, which cosine does not suit.")
    offsets = found.centres - found.overall
    nearest = (squared_norms(offsets) - 2 * (Offsets.of(points.matrix, found.overall) @ offsets.T)).argmin(axis=1)
    if np.mean(nearest == points.codes) < 0.85:
        notes.append(
            "Many rows are nearer another cluster's centre than their own, so centres describe these clusters poorly."
        )
    directions = unit_rows(found.centres)
    if len(directions) > 1 and (directions @ directions.T - 2 * np.eye(len(directions))).max() > 0.95:
        notes.append("Some clusters differ mainly in magnitude, which cosine ignores.")
    return notes


@risk_test(
    "ClusterCosineSimilarity",
    metrics=[MEAN, DISPARITY, CENTRED, CENTRED_DISPARITY, OVERALL, SPREAD, SHARED, RECOVERED],
    suites=["validmind"],
)
def measure(evidence: Evidence) -> Measured:
    """Checks that the rows of each cluster point the same way as its centre.

    Mechanism: For each cluster, takes the centroid, the cosine between each row and that centroid, and their mean.
    Disparity is the highest mean less the lowest. Cosine depends on the origin: on all-positive data even random labels
    score near 1. So it is also taken about the mean of all clustered rows, less what a random set of as many rows
    would score, and the default limits use that. Zero vectors and noise are left out. Spread, neighbours and a
    classifier, which can excuse a low score, are measured only where a default limit is crossed.

    Signs of high risk: A low mean in any cluster, whose rows then point every way; a wide disparity, when the model
    forms some clusters much worse than others.

    Strengths: Uses every row, gives each cluster its own score, and exposes catch-all clusters and scrambled labels.

    Limitations: It ignores magnitude, assumes that a centroid stands for its cluster, which is not so for curved ones,
    and does not suit binary or categorical features. A cluster of one row is not assessable.

    Sources: The mean cosine to the centroid is close to the mean resultant length of directional statistics,
    whose value under chance is that of the Rayleigh test.
    """
    if not (names := evidence.clusters):
        raise NotApplicable("No row is in a cluster.")
    found = evidence.get(centroids)
    sums, counts, centred_sums, centred_counts = evidence.scan(partial(_directions, len(names), found.overall))
    scale = np.sqrt(evidence.get(scatter).mean_square)
    means = _mean_cosines(sums, counts, found.centres, scale)
    centred = _mean_cosines(centred_sums, centred_counts, found.centres - found.overall, scale)
    # A row is part of its own centre, which alone gives a random set of n rows about 1 / sqrt(n).
    chance = np.sqrt((1 - found.mass / found.mass.sum()) / np.maximum(found.mass, found.sizes))
    values = [MEAN.of(mean, cluster=name) for name, mean in zip(names, means, strict=True)]
    known = np.isfinite(means)
    values.append(DISPARITY.of(np.ptp(means[known]) if known.sum() > 1 else None))
    if len(names) > 1:
        values += _centred(evidence, found, centred, chance)
        # The context needs every row's neighbours, and matters only where a limit is crossed.
        if (centred - chance < LEAST_LIKENESS).any() or np.fmax.reduce(centred) - np.fmin.reduce(centred) > WIDEST_GAP:
            values += _context(evidence, found)
    zero_vectors = found.sizes - counts[:, 1].astype(int)
    listing = table(
        "clusters",
        "Cosine by cluster",
        cluster=names,
        size=found.sizes,
        mean_cosine=means,
        about_overall_mean=centred,
        by_chance=chance,
        zero_vectors=zero_vectors,
    )
    series = {"Mean cosine": means, "Centred, beyond chance": centred - chance}
    chart = Bars(
        title="Mean cosine by cluster",
        categories=names,
        series=[Series(name=name, values=list(heights)) for name, heights in series.items()],
        axis="Cosine",
        metric=CENTRED.name,
        of_clusters=True,
    )
    summary = f"Mean cosines run from {show(np.fmin.reduce(means))} to {show(np.fmax.reduce(means))}."
    notes = _caveats(evidence, found, zero_vectors.sum())
    return Measured(
        values,
        summary if np.isfinite(means).any() else "No cluster is assessable.",
        tables=[listing],
        charts=[chart],
        notes=notes,
    )
