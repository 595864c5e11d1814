from __future__ import annotations

from functools import partial

import numpy as np

from validator import AtMost, Evidence, Measured, Metric, Observation, Rows, risk_test
from validator.facts import (
    Array,
    Association,
    Bands,
    count_features,
    feature_bands,
    features_in_use,
    listed,
    show,
    z_for,
)

from ..causes import PROTECTED
from ..charting import bars_of
from .groups import as_codes, protected_groups

BANDS = 20
MEANING = "The model can sort rows by the protected attribute through this feature."
REMEDY = "Remove the feature and fit again, or record why its use is lawful and needed."
ASSOCIATION = Metric(
    "association",
    "Link with a protected attribute (Cohen's w)",
    limit=AtMost(
        low=0.3, medium=0.5, basis="The convention commonly quoted from Cohen (1988): 0.3 is medium and 0.5 large."
    ),
    sign="A feature that is linked to a protected attribute",
    cause=PROTECTED,
    meaning=MEANING,
    remedy=REMEDY,
)
NEAR_COPY = Metric(
    "cramers_v",
    "Nearness to a copy of a protected attribute (Cramer's V)",
    limit=AtMost(high=0.9, basis="Project default: at 1 the feature is the attribute, or a grouping of it."),
    sign="A feature that stands in for a protected attribute",
    cause=PROTECTED,
    meaning=MEANING,
    remedy=REMEDY,
)
Banded = list[tuple[str, Bands]]


def _tables(features: Banded, attributes: Banded, rows: Rows) -> tuple[Array, ...]:
    groups = [(bands.codes(rows.column(name)), len(bands)) for name, bands in attributes]
    return count_features(dict(features), groups, rows)


def _as_v(link: Association) -> Array:
    return np.asarray(np.minimum(1, np.array([link.w, link.low, link.high]) * link.scale))


def _observations(name: str, links: list[tuple[str, Association]]) -> list[Observation]:
    """The link that is surest, and the one that is nearest to a copy."""
    attribute, link = max(links, key=lambda each: (each[1].low, each[1].w))
    copied, (nearness, low, high) = max(((other, _as_v(each)) for other, each in links), key=lambda each: each[1][0])
    return [
        ASSOCIATION.of(
            link.w,
            f"'{name}' is linked to '{attribute}' with a strength of {show(link.w)}.",
            feature=name,
            interval=(link.low, link.high),
        ),
        NEAR_COPY.of(
            nearness,
            f"'{name}' restates '{copied}' to a degree of {show(nearness)}, where 1 is a copy.",
            feature=name,
            interval=(low, high),
        ),
    ]


@risk_test("ProxyFeatures", area="fairness", metrics=[ASSOCIATION, NEAR_COPY])
def measure(evidence: Evidence) -> Measured:
    """Finds features that carry a protected attribute into the model.

    Mechanism: Counts each feature against each protected attribute, over every row. Text and whole numbers count value
    by value, and other numbers in up to twenty bands; a numeric attribute also counts by its quartiles. The strength of
    the link is Cohen's w. Cramer's V scales it so that a copy scores 1, as does an attribute that is itself a feature.
    Both are corrected for bias.

    Signs of high risk: A feature is strongly linked to a protected attribute, or is one.

    Strengths: Sees curved as well as straight relations, in numbers, codes and categories alike.

    Limitations: It takes one feature at a time, so it misses a proxy that only several features make together.

    Sources: Bergsma (2013), A bias-correction for Cramer's V and Tschuprow's T, Journal of the Korean Statistical
    Society 42(3).
    """
    protected, precision = evidence.get(protected_groups), evidence.subject.data.precision
    attributes = [(name, bands) for name, readings in protected.items() for bands, _ in readings]
    features = [
        (name, evidence.get(as_codes, name) or evidence.get(feature_bands, name, BANDS))
        for name in evidence.get(features_in_use)
    ]
    tables = iter(evidence.scan(partial(_tables, features, attributes)))
    z, values = z_for(len(features) * len(attributes)), []
    for name, _ in features:
        links = [(attribute, Association.of(next(tables)[:, :-1], z, precision)) for attribute, _ in attributes]
        if name in protected:
            values.append(NEAR_COPY.of(1, f"The protected attribute '{name}' is itself a feature.", feature=name))
        else:
            values += _observations(name, links)
    strongest = max((value for value in values if value.metric == NEAR_COPY.name), key=lambda value: value.value or 0)
    chart = bars_of(f"Features most linked to {listed(list(protected))}", NEAR_COPY, values)
    values += [
        ASSOCIATION.of(None, feature=name)
        for name in protected
        if not protected[name] and name not in evidence.subject.features
    ]
    return Measured(values, f"The nearest to a copy: {strongest.statement}", charts=[chart])
