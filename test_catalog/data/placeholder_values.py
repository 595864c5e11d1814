from __future__ import annotations

import re

import numpy as np

from validator import AtMost, Cause, Evidence, Measured, Metric, NotApplicable, risk_test, sample_of
from validator.facts import (
    Array,
    Offsets,
    Sample,
    counted,
    dense,
    extremes,
    listed,
    ratio,
    show,
    squared_norms,
    sum_by,
    text_of,
)

CAUSE = Cause("placeholder", "Codes for missing values are used as numbers")
REMEDY = "Turn the codes into missing values, fill them in the Pipeline, and fit again."
CODE = re.compile(r"-[1-9]|-?9+[6-9](\.9+)?|-?(7{3,}|8{3,})|-10{2,}|-?(32767|32768|65535|2147483647|2147483648)")
SHARE = Metric(
    "share",
    "Rows with a placeholder",
    unit="share",
    limit=AtMost(low=0, medium=0.002, basis="Project default: even a few such rows distort a feature's scale."),
    sign="A code used as a number",
    cause=CAUSE,
    meaning="The model takes the code for a real and extreme value.",
    remedy=REMEDY,
)
IN_CLUSTER = Metric(
    "cluster_share",
    "Rows of a cluster with a placeholder",
    unit="share",
    limit=AtMost(high=0.9, basis="Project default: such a cluster is made by the code alone."),
    sign="A cluster formed by a placeholder",
    cause=CAUSE,
    meaning="This cluster is a gap in the data, not a kind of customer.",
    remedy=REMEDY,
)


def _codes_in(column: Array) -> list[float]:
    """Repeated values that look like codes and lie well outside all the other values."""
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    looks = np.zeros(len(levels), bool)
    ends = [index for index in {*range(4), *range(len(levels) - 4, len(levels))} if 0 <= index < len(levels)]
    looks[ends] = [counts[index] >= 3 and CODE.fullmatch(text_of(levels[index])) is not None for index in ends]
    real = levels[~looks]
    if len(real) < 2:
        return []
    outside = np.maximum(real[0] - levels, levels - real[-1])
    return [float(code) for code in levels[looks & (outside > max(0.2 * np.ptp(real), 5 * np.median(np.diff(real))))]]


def _handled_by_the_model(evidence: Evidence, rows: Sample, name: str, coded: Array) -> bool:
    """Whether the Pipeline already treats the code like an ordinary value, as an imputer for it would."""
    subject = evidence.subject
    if subject.model is None or subject.model.space_description is None or not subject.data.view.in_model_space:
        return False
    usual, changed = np.nanquantile(rows.column(name)[~coded], 0.5, method="lower"), rows.take(np.flatnonzero(coded))
    ordinary = changed.frame.assign(**{name: usual})
    moved = squared_norms(subject.space.points(subject.model.prepare(ordinary)) - changed.points).mean()
    return bool(moved < 0.5 * Offsets.of(rows.matrix).squares.mean() / subject.space.width)


@risk_test("PlaceholderValues", area="data", metrics=[SHARE, IN_CLUSTER])
def measure(evidence: Evidence) -> Measured:
    """Finds codes such as -999 or 9999 that stand for "unknown" but reach the model as numbers.

    Mechanism: Looks in each numeric feature for repeated values that are written like codes and lie well outside all
    its other values. A code that the Pipeline replaces is left alone. Then each cluster's share of such rows is taken.

    Signs of high risk: A code is used as a number, above all when its rows form a cluster.

    Strengths: Explains a cluster that every geometric score would praise.

    Limitations: It misses codes that lie among the real values, such as 0, and codes that look like ordinary numbers.

    Sources: The check of data inputs in section V of SR 11-7. Such codes are known as disguised missing data.
    """
    if not evidence.subject.numeric_features:
        raise NotApplicable("No feature is numeric.")
    rows, values, count = sample_of(evidence), [], len(evidence.clusters)
    names = evidence.subject.numeric_features
    columns = rows.numbers(names)
    low, high = extremes(columns)
    # No code lies from 0 up to 96, which rules out most columns of a wide table at once.
    for place in np.flatnonzero((low < 0) | (high >= 96)):
        name, column = names[place], dense(columns[:, [place]])[:, 0]
        codes = _codes_in(column)
        if not codes or _handled_by_the_model(evidence, rows, name, coded := np.isin(column, codes)):
            continue
        written, share = listed([text_of(code) for code in codes]), np.average(coded, weights=rows.weights)
        values.append(
            SHARE.of(share, f"'{name}' holds the code {written} in {show(share, 'share')} of rows.", feature=name)
        )
        inside = ratio(sum_by(rows.codes, coded * rows.weights, count), sum_by(rows.codes, rows.weights, count))
        values += [
            IN_CLUSTER.of(
                part,
                f"{show(part, 'share')} of cluster {cluster} has the code {written} in '{name}'.",
                cluster=cluster,
                feature=name,
            )
            for cluster, part in zip(evidence.clusters, inside, strict=True)
            if part > (1 + share) / 2
        ]
    found = sum(value.metric == SHARE.name for value in values)
    values += [metric.of(0) for metric in (SHARE, IN_CLUSTER) if all(value.metric != metric.name for value in values)]
    return Measured(
        values,
        f"Placeholders were found in {counted(found, 'feature')}." if found else "No placeholder was found.",
        sample=rows,
    )
