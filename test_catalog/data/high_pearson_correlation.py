from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from validator import (
    AtMost,
    Cause,
    Evidence,
    Measured,
    Metric,
    NotApplicable,
    Rows,
    Unless,
    risk_test,
    sample_of,
    table,
)
from validator.facts import Array, dense, extremes, features_in_use, nonzeros, show, unit_rows

MOST_PAIRS, CANDIDATE_PAIRS = 10, 30
MOST_FEATURES = 2_000
INSIDE = Metric("inside_clusters", "Correlation inside the clusters, without its sign", better="lower")
CORRELATION = Metric(
    "correlation",
    "Correlation, without its sign",
    limit=AtMost(low=0.9, medium=0.99, basis="Project default: at 0.9 two features overlap; at 0.99 they are one."),
    sign="Two features that say the same thing",
    cause=Cause("correlated-features", "Some features say the same thing"),
    meaning="What they measure counts more than once in every distance.",
    remedy="Keep one feature of each such set, or combine them.",
    unless=[
        Unless(
            metric=INSIDE.name,
            below=0.98,
            reason="Inside the clusters the two are less alike: the clusters themselves cause it.",
        )
    ],
)


def _candidates(values: Array, weights: Array) -> Array:
    """The strongest pairs of a sample. Two rare words that met once are no evidence, however perfect the match."""
    offsets = np.nan_to_num(values - np.nanmean(values, axis=0)) * np.sqrt(weights)[:, None]
    columns = unit_rows(offsets.T).astype(np.float32)
    # Less the standard error of the sum of products, which is all of the sum when one row carries it.
    squares = np.square(columns)
    certain = np.abs(columns @ columns.T) - np.sqrt(squares @ squares.T)
    certain[np.tri(len(columns), dtype=bool)] = -np.inf
    count = min(CANDIDATE_PAIRS, len(columns) * (len(columns) - 1) // 2)
    return np.transpose(np.divmod(np.sort(np.argpartition(-certain.ravel(), count - 1)[:count]), len(columns)))


def _sums(names: list[str], origin: Array, pairs: Array, rows: Rows) -> Array:
    """For each pair and cluster, over the rows that have both values: the sums of 1, x, y, xx, yy and xy."""
    values, strata = rows.columns(names).to_numpy(np.float64).T, np.maximum(rows.codes, -1) + 1
    # Columns without a gap share one pattern of known rows, which comes first.
    has_gaps = ~np.isfinite(values).all(axis=1)
    (a, b), (known_a, known_b) = pairs.T, (np.cumsum(has_gaps) * has_gaps)[pairs.T]
    sums, weights = np.zeros((len(pairs), len(rows.view.clusters) + 1, 6)), rows.weights
    for stratum, members in pd.Series(strata).groupby(strata).indices.items():
        x = values.take(members, axis=1)
        x -= origin[:, None]
        known = np.vstack([np.ones(len(members)), np.isfinite(x[has_gaps])])
        x[has_gaps] = np.where(known[1:], x[has_gaps], 0)
        counted = (known * weights[members]).T
        mass, plain, squares = known @ counted, x @ counted, (x * x) @ counted
        x *= np.sqrt(weights[members])
        terms = plain[a, known_b], plain[b, known_a], squares[a, known_b], squares[b, known_a], (x @ x.T)[a, b]
        sums[:, stratum] = np.transpose([mass[known_a, known_b], *terms])
    return sums


def _correlations(sums: Array) -> Array:
    """Pooled over the strata, about each one's own means."""
    mass, x, y, xx, yy, xy = np.moveaxis(sums, 2, 0)
    mass = np.where(mass > 0, mass, 1)
    both, first, second = ((ab - a * b / mass).sum(axis=1) for ab, a, b in ((xy, x, y), (xx, x, x), (yy, y, y)))
    varies = (first > 1e-12 * xx.sum(axis=1)) & (second > 1e-12 * yy.sum(axis=1))
    return np.asarray(np.clip(varies * both / np.sqrt(np.where(varies, first * second, 1)), -1, 1))


@risk_test("HighPearsonCorrelation", area="data", metrics=[CORRELATION, INSIDE], title="Correlated features")
def measure(evidence: Evidence) -> Measured:
    """Finds pairs of features that carry the same information.

    Mechanism: A sample shows which pairs of numeric features are most correlated. Their Pearson correlation is then
    taken over every row that has both values, overall and inside the clusters, and the ten strongest are judged. A pair
    that is correlated only because the clusters lie apart is no fault.

    Signs of high risk: Two features that move together even inside the clusters.

    Strengths: Shows where one trait is weighted twice without anyone having chosen that.

    Limitations: It sees straight-line relations between two numeric features only, among the 2,000 that are least often
    zero. A pair that is hardly ever above zero may not show in the sample.
    """
    rows, used = sample_of(evidence), set(evidence.get(features_in_use))
    names = np.array(sorted(name for name in evidence.subject.numeric_features if name in used), object)
    values = rows.numbers(list(names))
    varying = np.flatnonzero(np.less(*extremes(values)))
    if len(varying) < 2:
        raise NotApplicable("Fewer than two numeric features vary.")
    varying = np.sort(varying[np.argsort(-nonzeros(values)[varying], kind="stable")[:MOST_FEATURES]])
    pairs = varying[_candidates(dense(values[:, varying]), rows.weights)]
    needed, places = np.unique(pairs, return_inverse=True)
    origin = np.nanmean(dense(values[:, needed]), axis=0)
    sums = evidence.scan(partial(_sums, list(names[needed]), origin, places.reshape(-1, 2)))
    overall, inside = _correlations(sums.sum(axis=1, keepdims=True)), _correlations(sums)
    strongest = np.argsort(-np.abs(overall).round(9), kind="stable")[:MOST_PAIRS]
    (first, second), overall, inside = names[pairs[strongest]].T, overall[strongest], inside[strongest]
    observations = []
    for a, b, whole, within in zip(first, second, overall, inside, strict=True):
        statement = f"'{a}' and '{b}' have a correlation of {show(whole)}."
        observations += [
            CORRELATION.of(abs(whole), statement, feature=f"{a} and {b}"),
            INSIDE.of(abs(within), feature=f"{a} and {b}"),
        ]
    listing = table(
        "pairs",
        "The most correlated pairs",
        feature=first,
        other_feature=second,
        correlation=overall,
        inside_clusters=inside,
    )
    return Measured(observations, f"The strongest pair: {observations[0].statement}", tables=[listing], sample=rows)
