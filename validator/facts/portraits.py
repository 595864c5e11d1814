"""What tells each segment from the others whatever its number, so that findings can follow it through a refit."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from validator.arrays import Array
from validator.facts.evidence import Evidence
from validator.facts.sampling import sample_of
from validator.schema.results import Portrait
from validator.schema.values import sha256_of

ROWS, MOST_FEATURES, MOST_TRAITS = 10_000, 100, 20
FEWEST_ROWS = 10  # the traits of fewer would be someone's record
COMMON_LEVEL = 0.05
# A trait names a segment if it is this far from the middle, and nearly as far as the segment's furthest.
NOTABLE, NEARLY = 0.1, 0.8


def _traits(frame: pd.DataFrame, weights: Array) -> Iterator[tuple[str, Array]]:
    """Each number and each common level as mid-ranks from -0.5 to 0.5, which no unit or transform changes."""
    for name, column in frame.items():
        numeric = pd.api.types.is_numeric_dtype(column)
        codes, levels = pd.factorize(column.to_numpy(float, na_value=np.nan) if numeric else column, sort=numeric)
        known = codes >= 0
        shares = np.bincount(codes[known], weights[known], len(levels)) / (weights[known].sum() or 1)
        if numeric:
            yield str(name), np.append(shares.cumsum() - shares / 2 - 0.5, 0)[codes]
            continue
        counts = np.bincount(codes[known], minlength=len(levels))
        for code in np.flatnonzero((shares >= COMMON_LEVEL) & (counts >= FEWEST_ROWS)):
            yield f"{name}={levels[code]}", ((codes == code) - shares[code]) / 2


def _leading(traits: dict[str, float]) -> list[tuple[str, bool]]:
    floor = max(NOTABLE, NEARLY * max(map(abs, traits.values()), default=0))
    return sorted((name, value > 0) for name, value in traits.items() if abs(value) >= floor)[:3]


def portraits(evidence: Evidence) -> dict[str, Portrait]:
    sample, sizes = sample_of(evidence, ROWS), evidence.subject.data.sizes
    frame = sample.columns(sorted(evidence.subject.features)[:MOST_FEATURES])
    groups = np.where(sample.codes < 0, len(sizes), sample.codes)

    def totals(values: Array) -> Array:
        return np.bincount(groups, values, len(sizes) + 1)[:-1]

    mass = totals(sample.weights)
    means = {
        name: (totals(sample.weights * ranks) / np.where(mass > 0, mass, 1)).round(3)
        for name, ranks in _traits(frame, sample.weights)
    }
    telling = sorted(means, key=lambda name: (-np.abs(means[name]).max(initial=0), name))[:MOST_TRAITS]
    traits = [{name: float(values[code]) for name, values in means.items()} for code in range(len(sizes))]
    leading = list(map(_leading, traits))
    found, seen = {}, list[object]()
    # Segments that share their leading traits are counted off, the most extreme first.
    for code in sorted(
        range(len(sizes)), key=lambda c: (-sum(abs(traits[c][name]) for name, _ in leading[c]), -mass[c])
    ):
        found[evidence.clusters[code]] = Portrait(
            key=sha256_of(repr([leading[code], seen.count(leading[code])]))[:8],
            traits={name: traits[code][name] for name in telling} if sizes[code] >= FEWEST_ROWS else {},
        )
        seen.append(leading[code])
    return found
