"""The rows on which an explanation is fitted, and the others on which it is scored."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from validator import Evidence, NotApplicable, sample_of
from validator.facts import FEWEST_ROWS_TO_NAME, Array, Sample, features_in_use, identifiers

from .profiles import profiles

ROWS = 6_000
MOST_FEATURES = 100
MOST_CLUSTERS = 100


@dataclass(frozen=True)
class HoldoutSplit:
    """`held` marks half of each cluster. `codes` are the clusters that can be described.

    `for_rules` is `frame` without identifiers, since a threshold on one would print somebody's number.
    """

    rows: Sample
    frame: pd.DataFrame
    for_rules: pd.DataFrame
    held: Array
    codes: list[int]
    notes: list[str]


def describable(evidence: Evidence) -> list[int]:
    """The clusters with so many rows that a description is nobody's record."""
    evidence.need_clusters()
    if not (codes := np.flatnonzero(evidence.subject.data.sizes >= FEWEST_ROWS_TO_NAME).tolist()):
        raise NotApplicable(f"No cluster has {FEWEST_ROWS_TO_NAME} rows, and fewer are not described.")
    return list(codes)


def largest_clusters(evidence: Evidence) -> tuple[list[int], list[str]]:
    """The clusters that costlier explanations cover, and a note if those are not all."""
    codes, sizes, notes = describable(evidence), evidence.subject.data.mass, []
    if len(codes) > MOST_CLUSTERS:
        notes.append(f"The {MOST_CLUSTERS} largest clusters are explained.")
        codes = sorted(sorted(codes, key=lambda code: -sizes[code])[:MOST_CLUSTERS])
    return codes, notes


def holdout_split(evidence: Evidence) -> HoldoutSplit:
    codes, notes = largest_clusters(evidence)
    names = sorted(evidence.get(features_in_use) or evidence.subject.features)
    if len(names) > MOST_FEATURES:
        notes.append(f"Of {len(names):,} features, the {MOST_FEATURES} that differ most between clusters were used.")
        ranked = pd.Index(evidence.get(profiles).features_by_contrast())
        names = sorted(ranked[ranked.isin(names)][:MOST_FEATURES]) or names[:MOST_FEATURES]
    rows = sample_of(evidence, max(ROWS, 60 * len(codes)))
    alternate = pd.Series(rows.codes).groupby(rows.codes).cumcount() % 2 == 1
    # One customer's rows, and copies of a row, stay on one side.
    held = alternate.groupby(rows.groups).transform("first").to_numpy()
    if held.all() or not held.any():
        raise NotApplicable("There are too few distinct rows to hold some out.")
    frame = rows.columns(names)
    return HoldoutSplit(rows, frame, frame.drop(columns=evidence.get(identifiers), errors="ignore"), held, codes, notes)
