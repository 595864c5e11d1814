"""Which features are row numbers or keys. They are a fault in a model, and their values belong in no report."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from validator.arrays import Array
from validator.facts.evidence import Evidence
from validator.facts.sampling import sample_of
from validator.matrices import dense, nonzeros

KEY_NAME = re.compile(r"(?i:(^|[^a-z])(id|key|uuid|row|unnamed: 0))$|[a-z](Id|ID|Key)$")
# These end the names of amounts too: savings_account, price_index, transaction_number.
KEY_OR_AMOUNT_NAME = re.compile(r"(?i:(^|[^a-z])(index|no|nr|num|number|ref|account))$|[a-z]No$")


def is_named_like_a_key(name: str) -> bool:
    return bool(KEY_NAME.search(name) or KEY_OR_AMOUNT_NAME.search(name))


def _is_spread_like_a_key(values: Array) -> bool:
    """Whether these sorted numbers have eight or more digits each, or run evenly up to six digits or more."""
    shortest, longest = (len(str(int(each))) for each in values[[0, -1]])
    evenly = np.linspace(values[0], values[-1], len(values))
    # The Kolmogorov-Smirnov distance from the uniform distribution, against its 1% critical value.
    is_even = np.abs(values - evenly).max() < np.ptp(values) * (0.02 + 1.63 / np.sqrt(len(values)))
    return bool(values[0] > 0 and ((shortest == longest >= 8) or (is_even and longest >= 6)))


def _is_a_key(name: str, column: pd.Series, is_number: bool) -> bool:
    column = column.dropna()
    if len(column) < 20:
        return False
    if not is_number:
        return bool(column.nunique() > 0.9 * len(column))
    values = np.sort(column.to_numpy(np.float64))
    if np.any(values != np.round(values)):
        return False
    steps = np.diff(values)
    ties = np.sum(steps == 0)
    if is_named_like_a_key(name) and ties < 0.5 * len(values) and np.sum(steps > 0) >= 19:
        if np.mean(steps[steps > 0] == 1) > 0.95:
            return True
        if ties < 0.05 * len(values) and (KEY_NAME.search(name) or _is_spread_like_a_key(values)):
            return True
    # A measurement this densely packed would repeat about half as often as it takes the very next value.
    packed = np.sum(steps == steps[steps > 0].min(initial=np.inf))
    return bool(packed >= 19 and ties <= 0.02 * packed)


def identifiers(evidence: Evidence) -> list[str]:
    subject, rows = evidence.subject, sample_of(evidence)
    numeric = subject.numeric_features
    # A key has many different values, which rules out most columns of a wide table at once.
    head = rows.numbers(numeric)[:500]
    filled = np.flatnonzero(nonzeros(head) >= head.shape[0] / 10 - 1)
    repeats = np.sum(np.diff(np.sort(dense(head[:, filled]), axis=0), axis=0) == 0, axis=0)
    coarse = {*numeric} - {numeric[at] for at in filled[repeats <= 0.9 * head.shape[0]]}
    kinds = subject.data.table.kinds
    return [
        name
        for name in subject.features
        if name == subject.roles.id
        or (name not in coarse and _is_a_key(name, rows.column(name), kinds[name] == "number"))
    ]
