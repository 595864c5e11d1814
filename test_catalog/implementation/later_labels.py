"""Whether the labels recorded in a later sample mean what they mean in the data."""

from __future__ import annotations

from typing import Any

import numpy as np

from validator import AtMost, Cause, Evidence, Measured, Metric, sample_of
from validator.facts import (
    Array,
    Sample,
    cross_count,
    crosstab_with,
    effective_size,
    listed,
    ratio,
    share_interval,
    show,
)

KNOWN_ROWS, ASKED_ROWS = 10_000, 3_000
NEIGHBOURS = 5
CAUSE = Cause("later-labels", "The later sample's labels were not made in the same way as the data's")
MEANING = "The tests of drift count labels that do not describe the later rows."
REMEDY = "Find out what labelled the later rows, and label them again with the validated model."
LATER_MISMATCH = Metric(
    "later_mismatch_share",
    "Later labels that their rows do not bear out",
    unit="share",
    limit=AtMost(low=0, medium=0.005, high=0.05, basis="Project default: the same as for the data's labels."),
    sign="Later labels that do not follow their rows",
    cause=CAUSE,
    meaning=MEANING,
    remedy=REMEDY,
)
LATER_RENUMBERED = Metric(
    "later_renumbered",
    "Clusters that go by another label in the later sample",
    unit="count",
    limit=AtMost(high=0, basis="Project default: one label must mean one cluster at all times."),
    sign="Clusters renumbered in the later sample",
    cause=CAUSE,
    meaning=MEANING,
    remedy=REMEDY,
)


def _by_the_model(evidence: Evidence) -> Array:
    """The later rows' mass by recorded label (down) and by the model's (across). The last of each is the noise."""
    clusters = evidence.current.clusters
    found = crosstab_with(evidence, evidence.subject.new_row_labels(), "The model", current=True)
    # A cluster that had no rows in the data keeps the model's own label, and may have none here either.
    places = [clusters.index(level) if level in clusters else len(clusters) for level in found.levels]
    return np.asarray(np.vstack([found.counts, found.noise]) @ np.eye(len(clusters) + 1)[places])


def _neighbour_index(evidence: Evidence) -> tuple[Sample, Any]:
    """One row of each customer, so that none is vouched for by itself."""
    from sklearn.neighbors import NearestNeighbors

    rows = sample_of(evidence, KNOWN_ROWS).clustered()
    rows = rows.take(np.sort(np.unique(rows.groups, return_index=True)[1]))
    index = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, len(rows)))
    return rows, index.fit(_placed(evidence, rows)) if len(rows) > NEIGHBOURS else None


def _placed(evidence: Evidence, rows: Sample) -> Array:
    space = evidence.subject.space
    return np.asarray(space.euclidean(rows.points - space.origin * (space.metric == "euclidean")))


def _by_neighbours(evidence: Evidence, current: bool) -> tuple[Array, float]:
    """The same table for the rows whose nearest rows in the data share one cluster; and their effective number."""
    known, index = evidence.get(_neighbour_index)
    asked = (sample_of(evidence, ASKED_ROWS, current=True) if current else known).clustered()
    count = len((evidence.current if current else evidence.subject.data).clusters)
    if index is None or not len(asked):
        return np.zeros((count, count)), 0
    asked = asked if current else asked.take(np.arange(min(len(asked), ASKED_ROWS)))
    votes = known.codes[index.kneighbors(_placed(evidence, asked), return_distance=False)]
    # The nearest to a row of the data is that row.
    votes = votes[:, :-1] if current else votes[:, 1:]
    expected = np.where((votes == votes[:, :1]).all(axis=1), votes[:, 0], -1)
    return cross_count(asked.codes, expected, (count, count), asked.weights), effective_size(
        asked.weights[expected >= 0]
    )


def _exceptions(counts: Array, rows: float) -> Array:
    """The share off the diagonal, and its interval."""
    share = 1 - ratio(np.trace(counts), counts.sum())
    return np.array([share, *share_interval(share * rows, rows)])


def _renumbered(clusters: list[str], counts: Array, rows: float) -> list[str]:
    """The expected clusters whose rows surely carry one other label more often than not."""
    counts = counts[: len(clusters), : len(clusters)] * rows / (counts.sum() or 1)
    surely = share_interval(counts.max(axis=0), counts.sum(axis=0), len(clusters))[0] > 0.5
    return [
        f"{clusters[code]} is now {clusters[other]}"
        for code, other in enumerate(counts.argmax(axis=0))
        if other != code and surely[code]
    ]


def later_labels(evidence: Evidence) -> Measured:
    later, model = evidence.current, evidence.subject.model
    if model and model.can_predict:
        counts, rows, sample = _by_the_model(evidence), later.effective_rows, None
        share, interval = _exceptions(counts, rows)[0], None
        statement = f"The model gives {show(share, 'share')} of the later rows another cluster than the recorded one."
    else:
        (counts, rows), sample = _by_neighbours(evidence, True), sample_of(evidence, ASKED_ROWS, current=True)
        found, usual = _exceptions(counts, rows), _exceptions(*evidence.get(_by_neighbours, False))
        share, low, high = np.maximum(0, found - usual[[0, 2, 1]])
        interval = low, high
        statement = (
            f"In the later sample, {show(found[0], 'share')} of the rows that lie amid one cluster of the data carry "
            f"another label, against {show(usual[0], 'share')} in the data."
        )
        if not np.isfinite(share):
            return Measured([LATER_MISMATCH.of(None)], "Too few rows lie amid one cluster to check the later labels.")
    renumbered = _renumbered(later.clusters, counts, rows) if later.clusters else []
    values = [
        LATER_MISMATCH.of(share, statement, interval=interval),
        LATER_RENUMBERED.of(len(renumbered), f"In the later sample, {listed(renumbered)}." if renumbered else None),
    ]
    return Measured(values, statement, sample=sample)
