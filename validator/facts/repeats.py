"""Rows that are identical in every feature, and whether chance explains them."""

from __future__ import annotations

from functools import partial

import numpy as np

from validator.arrays import Array
from validator.facts.copies import cell_hashes, coincidental, copies_in
from validator.facts.evidence import Evidence
from validator.facts.sampling import sample_of
from validator.matrices import dense
from validator.subject.rows import Rows

REPEAT_ROWS = 20_000


def _row_hashes(numeric: list[str], rows: Rows) -> list[Array]:
    return [cell_hashes(rows, list(rows.view.features), numeric).sum(axis=1)]


def row_hashes(evidence: Evidence, current: bool) -> Array:
    """A 64-bit hash of every row's features, sorted."""
    hashes = np.concatenate(evidence.scan(partial(_row_hashes, evidence.subject.numeric_features), current=current))
    hashes.sort()
    return hashes


def explained_share(evidence: Evidence, current: bool) -> float:
    """Of the rows that repeat a row of the data, the share that coarse or discrete values would repeat anyway."""
    subject = evidence.subject
    known, asked = (
        cell_hashes(sample_of(evidence, REPEAT_ROWS, current=which), subject.features, subject.numeric_features)
        for which in (False, current)
    )
    copies = copies_in(evidence.get(row_hashes, False), asked.sum(axis=1))
    repeats = np.minimum(copies, 1) if current else 1 - 1 / np.maximum(copies, 1)
    if not repeats.any():
        return 0.0
    if known.shape[1] == 1:
        # With one feature, only the number of different values says how coarse it is.
        return float(len(np.unique(known.sum(axis=1))) < 0.3 * subject.data.rows or _on_a_lattice(evidence))
    return float(np.average(coincidental(known, asked[repeats > 0], subject.data.rows), weights=repeats[repeats > 0]))


def _on_a_lattice(evidence: Evidence) -> bool:
    steps = np.diff(np.unique(dense(sample_of(evidence, REPEAT_ROWS).matrix[:, [0]])))
    return bool(len(steps) and np.mean(np.isclose(steps, steps.min(), rtol=1e-3, atol=0)) > 0.02 + 1 / len(steps))
