"""The groups of a protected attribute, whose whole numbers may be amounts or codes."""

from __future__ import annotations

from functools import partial

import numpy as np

from validator import Evidence, NotApplicable, sample_of
from validator.facts import FEWEST_ROWS_TO_NAME, Array, Bands, count_by_cluster, group_bands, level_bands

MOST_CODES = 250


def as_codes(evidence: Evidence, name: str) -> Bands | None:
    """A band for each value of text, or of whole numbers that nearly all rows share with others."""
    column, is_number = sample_of(evidence).column(name).dropna(), evidence.subject.data.table.kinds[name] == "number"
    if is_number and (np.any(column.to_numpy(np.float64) % 1) or column.nunique() > MOST_CODES):
        return None
    bands = level_bands(evidence, name, MOST_CODES)
    pooled = np.count_nonzero(bands.codes(column) == len(bands) - 2)
    return None if is_number and pooled > len(column) / 4 else bands


def _readings(evidence: Evidence, name: str) -> list[tuple[Bands, Array]]:
    usual, codes = evidence.get(group_bands, name), evidence.get(as_codes, name)
    both = [usual] if codes is None else [codes] if usual.edges is None else [usual, codes]
    found = [(bands, evidence.scan(partial(count_by_cluster, name, bands))[:, :-1]) for bands in both]
    # A stray value beside one group is no second group.
    return [(bands, counts) for bands, counts in found if np.sum(counts.sum(axis=0) >= FEWEST_ROWS_TO_NAME) > 1]


def protected_groups(evidence: Evidence) -> dict[str, list[tuple[Bands, Array]]]:
    """Each attribute's groups, with their mass in the noise and in each cluster: as an amount first, then as codes.

    An attribute with fewer than two groups has none.
    """
    if not evidence.subject.roles.protected:
        raise NotApplicable("No protected attribute was given.", "--protected")
    found = {name: _readings(evidence, name) for name in evidence.subject.roles.protected}
    if not any(found.values()):
        raise NotApplicable("No protected attribute has two groups to compare.", "--protected")
    return found
