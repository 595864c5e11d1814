from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from validator import AtMost, Cause, Evidence, Measured, Metric, Rows, risk_test, sample_of
from validator.facts import Array, Sample, counted, features_in_use, show

COMMONEST = Metric(
    "commonest_share",
    "Rows with the feature's commonest value",
    unit="share",
    limit=AtMost(
        low=0.995, basis="Project default: such a feature adds nothing, but does not make the clusters wrong."
    ),
    sign="A feature that hardly varies",
    cause=Cause("constant-features", "Some features hardly vary"),
    meaning="They do not help to form the clusters, and once scaled, their few other values lie very far out.",
    remedy="Check that the feed is alive, or drop the feature.",
)


def _commonest(rows: Sample, names: list[str], numeric: list[str]) -> dict[str, Any]:
    # In a wide table most columns are mostly zero, which takes no search to see.
    filled = rows.weights @ (rows.numbers(numeric) != 0)
    found: dict[str, Any] = {numeric[at]: 0 for at in np.flatnonzero(filled < rows.weights.sum() / 2)}
    for name in set(names) - set(found):
        codes, values = pd.factorize(rows.column(name))
        found[name] = values[np.bincount(codes + 1, rows.weights)[1:].argmax()] if len(values) else np.nan
    return {name: found[name] for name in names}


def _matches(commonest: dict[str, Any], rows: Rows) -> Array:
    if (matrix := rows.sparse) is None:
        return np.array(
            [
                rows.weights @ ((rows.frame[name] == value) | rows.frame[name].isna()).to_numpy()
                for name, value in commonest.items()
            ]
        )
    values, cells = np.array([commonest.get(name, 0) for name in rows.view.features]), matrix.tocoo()
    weights, alike = rows.weights[cells.row], (cells.data == values[cells.col]) | np.isnan(cells.data)
    stored, matching = (np.bincount(cells.col, each, len(values)) for each in (weights, weights * alike))
    mass = matching + (values == 0) * (rows.weights.sum() - stored)
    return np.asarray(mass[[name in commonest for name in rows.view.features]])


@risk_test("ConstantFeatures", area="data", metrics=[COMMONEST])
def measure(evidence: Evidence) -> Measured:
    """Finds features that have one value in all or nearly all rows.

    Mechanism: Takes each feature's commonest value, and counts the rows that have it or have no value.

    Signs of high risk: A feature is constant, which often means a dead feed or a filter applied too early.

    Strengths: Covers numbers and categories alike.

    Limitations: A rare flag can be meaningful although it is nearly constant.
    """
    rows = sample_of(evidence, 2_000)
    commonest = _commonest(rows, evidence.get(features_in_use), evidence.subject.numeric_features)
    shares = evidence.scan(partial(_matches, commonest)) / evidence.subject.data.total_mass
    values = [
        COMMONEST.of(share, f"'{name}' has the same value, or none, in {show(share, 'share')} of rows.", feature=name)
        for name, share in zip(commonest, shares, strict=True)
    ]
    constant = int(np.sum(shares > 1 - 1e-12))
    return Measured(
        values, f"{counted(constant, 'feature is', 'features are')} constant." if constant else "Every feature varies."
    )
