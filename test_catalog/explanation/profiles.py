"""How each cluster differs from all rows, in business units and over every row."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, issparse

from validator import Evidence, Rows, sample_of
from validator.facts import (
    Array,
    Bands,
    Unit,
    cross_count,
    dense,
    extremes,
    feature_bands,
    identifiers,
    plus_columns,
    ratio,
)

ROWS_FOR_AN_ORIGIN = 100
MOST_DEVIATIONS = 10


@dataclass(frozen=True)
class Trait:
    """A number's mean, or the share of rows that have one category or that lack a value."""

    feature: str
    kind: Literal["mean", "category", "missing"]
    category: str = ""

    @property
    def unit(self) -> Unit:
        return "number" if self.kind == "mean" else "share"

    def __str__(self) -> str:
        return self.feature + {"mean": "", "category": f" is {self.category}", "missing": " is missing"}[self.kind]


@dataclass(frozen=True)
class Profiles:
    """Clusters by traits. `contrasts` are the differences from `overall`, in standard deviations of all rows."""

    traits: list[Trait]
    values: Array
    variances: Array
    overall: Array
    contrasts: Array

    @cached_property
    def _are_shares(self) -> Array:
        return np.array([trait.kind != "mean" for trait in self.traits], bool)

    def features_by_contrast(self) -> list[str]:
        order = np.argsort(-np.abs(self.contrasts).max(axis=0, initial=0), kind="stable")
        return list(dict.fromkeys(self.traits[index].feature for index in order))

    def strengths(self, code: int) -> Array:
        """How well each trait describes a cluster. What a cluster is reads better than what it is not."""
        is_absence = self._are_shares & (self.contrasts[code] < 0)
        return np.asarray((np.abs(self.contrasts[code]) * np.where(is_absence, 0.5, 1)).round(9))

    def nearest(self, codes: list[int]) -> list[int]:
        """For each of two or more clusters, the other among them whose profile is most like its own."""
        from sklearn.metrics import euclidean_distances

        distances = euclidean_distances(self.contrasts[codes]).round(9)
        np.fill_diagonal(distances, np.inf)
        return [codes[at] for at in distances.argmin(axis=1)]

    def largest_difference(self, code: int, other: int) -> tuple[int, float]:
        """The trait in which two clusters differ most, and by how many of their pooled standard deviations."""
        gaps = np.nan_to_num(np.abs(self.values[code] - self.values[other]))
        # The floor keeps a trait that is constant in both clusters finite.
        pooled = np.maximum(np.sqrt(self.variances[[code, other]].mean(axis=0)), gaps / MOST_DEVIATIONS)
        differences = np.nan_to_num(ratio(gaps, pooled)).round(9)
        return int(differences.argmax()), float(differences.max())

    def phrase(self, code: int, feature: str) -> str:
        """In a few words, how a cluster stands out in one feature."""
        own = [index for index, trait in enumerate(self.traits) if trait.feature == feature]
        if not own:
            return feature
        index = own[self.strengths(code)[own].argmax()]
        trait, is_above = self.traits[index], self.contrasts[code, index] > 0
        if trait.kind == "mean":
            means = self.values[:, index]
            is_flag = np.allclose(self.variances[:, index], means * (1 - means))
            above, below = ("with", "without") if is_flag else ("high", "low")
            return f"{above if is_above else below} {feature}"
        return str(trait) if is_above else f"{feature} is not {trait.category or 'missing'}"


def capitalised(phrase: str) -> str:
    """A feature's own name keeps its case."""
    return (
        phrase[0].upper() + phrase[1:]
        if phrase.startswith(("high ", "low ", "higher ", "lower ", "with ", "without "))
        else phrase
    )


def _sums(numeric: list[str], origin: Array, texts: dict[str, Bands], rows: Rows) -> tuple[Array, ...]:
    """By cluster, after a first row for rows in no cluster: gaps, sums, squares, and each category's mass."""
    codes, groups = np.maximum(rows.codes, -1) + 1, len(rows.view.clusters) + 1
    members = csr_array((rows.weights, (codes, np.arange(len(rows)))), shape=(groups, len(rows)))
    values = rows.numbers(numeric)
    if issparse(values):
        shifted = np.flatnonzero(origin)
        values = plus_columns(values, shifted, np.tile(-origin[shifted], (len(rows), 1)))
        gaps = values.copy()
        gaps.data, values.data = np.isnan(values.data), np.nan_to_num(values.data)
    else:
        values = np.subtract(values, origin, order="C")
        values[gaps := np.isnan(values)] = 0
    missing = dense(members @ gaps) if gaps.sum() else np.zeros((groups, len(numeric)))
    levels = [
        cross_count(codes, bands.codes(rows.frame[name]), (groups, len(bands)), rows.weights)
        for name, bands in texts.items()
    ]
    sums = dense(members @ values)
    values *= values
    return missing, sums, dense(members @ values), *levels


def profiles(evidence: Evidence) -> Profiles:
    data, names = evidence.subject.data, sorted({*evidence.subject.features} - {*evidence.get(identifiers)})
    numeric, words = ([name for name in names if data.table.kinds[name] == kind] for kind in ("number", "text"))
    texts = {name: evidence.get(feature_bands, name, 0) for name in words}
    # Squares are summed about a value near the column's own, or a large offset would swamp its variance.
    some = sample_of(evidence).numbers(numeric)[:ROWS_FOR_AN_ORIGIN]
    origin = np.nan_to_num(np.clip(0, *extremes(some)))
    missing, sums, squares, *levels = evidence.scan(partial(_sums, numeric, origin, texts))

    traits = [Trait(name, "mean") for name in numeric] + [Trait(name, "missing") for name in numeric]
    for name, bands in texts.items():
        traits += [*(Trait(name, "category", level) for level in bands.names[:-2]), Trait(name, "missing")]
    # A share is the mean of a flag, and a flag is its own square.
    flags = np.hstack([missing, *(np.delete(table, -2, axis=1) for table in levels)])
    mass = np.r_[data.total_mass - data.mass.sum(), data.mass][:, None]
    known = np.hstack([mass - missing, np.broadcast_to(mass, flags.shape)])
    kept = np.flatnonzero(np.r_[np.ones(len(numeric), bool), flags.any(axis=0)])
    moments = [each[:, kept] for each in (known, np.hstack([sums, flags]), np.hstack([squares, flags]))]
    values, variances = _mean_and_variance(*(each[1:] for each in moments))
    overall, variance = _mean_and_variance(*(each.sum(axis=0) for each in moments))
    contrasts, shift = ratio(values - overall, np.sqrt(variance)), np.r_[origin, np.zeros(flags.shape[1])][kept]
    return Profiles([traits[at] for at in kept], values + shift, variances, overall + shift, np.nan_to_num(contrasts))


def _mean_and_variance(mass: Array, sums: Array, squares: Array) -> tuple[Array, Array]:
    mass = np.where(mass > 1e-9 * mass.max(initial=0), mass, np.nan)
    return sums / mass, (squares / mass - (sums / mass) ** 2).clip(0)
