"""The rows and columns on which the tests of structure are run."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata

from validator import Evidence, sample_of
from validator.facts import Array, Sample, dense, features_in_use, nonzeros

MOST_NUMBERS = 300
MOST_CATEGORIES = 30


def independent_rows(evidence: Evidence, rows: int) -> Sample:
    """A sample in the population's proportions, with one row for each customer or set of copies."""
    sample = sample_of(evidence, rows, proportional=True)
    first = np.sort(np.unique(sample.groups, return_index=True)[1])
    return sample if len(first) == len(sample) else sample.take(first)


def feature_blocks(evidence: Evidence, rows: Sample, ranked: bool = False) -> list[Array]:
    """Each feature apart from the model's own preparation: a standardised number, or a flag for each category."""
    subject, used = evidence.subject, set(evidence.get(features_in_use))
    if subject.model and subject.model.document_columns:
        numbers, words = rows.matrix, []
    else:
        numbers = rows.numbers(sorted(used & {*subject.numeric_features}))
        words = sorted(used - {*subject.numeric_features})
    if numbers.shape[1] > MOST_NUMBERS:
        # Of many columns, such as word counts, those that are least often zero say most.
        numbers = numbers[:, np.sort(np.argsort(-nonzeros(numbers), kind="stable")[:MOST_NUMBERS])]
    numbers = dense(numbers)
    numbers = np.nan_to_num(np.where(np.isnan(numbers), np.nanmedian(numbers, axis=0), numbers))
    if ranked:
        numbers = ndtri(rankdata(numbers, axis=0) / (len(numbers) + 1))
    blocks = [(column[:, None] - column.mean()) / (column.std() or 1) for column in numbers.T]
    for name in words:
        codes = pd.factorize(rows.column(name), use_na_sentinel=False)[0]
        blocks.append((codes[:, None] == np.argsort(-np.bincount(codes), kind="stable")[:MOST_CATEGORIES]) * 1.0)
    return blocks
