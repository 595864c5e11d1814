"""One k-means on skewed rows, and a check that another form of it is the same model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from validator import validate
from validator.errors import InputError
from validator.matrices import dense
from validator.models.files import load_models
from validator.reading.tables import read_table

NUMBERS = ["days since", "visits", "spend"]
SAVED = Path(__file__).parent / "saved"
ROWS = pd.read_csv(SAVED / "rows.csv", dtype={"region": str}, keep_default_na=False)


def kmeans():
    return KMeans(3, n_init=10, random_state=0)


def pipeline():
    return make_pipeline(FunctionTransformer(np.log1p), StandardScaler(), kmeans()).fit(ROWS[NUMBERS])


def applied(source, rows=ROWS, trust=False):
    """The rows in the model's space, and their labels."""
    model = load_models(source, "model", trust)[0].for_table(read_table(rows))
    model = model.bound_to(model.needed_names or NUMBERS).tried_on(lambda: rows)
    prepared = model.prepare(rows)
    return dense(prepared), [str(label) for label in model.predict(prepared)]


def assert_same(source, expected, rows=ROWS, tolerance=1e-9, **options):
    space, labels = applied(source, rows, **options)
    given = rows[expected.feature_names_in_]
    np.testing.assert_allclose(space, dense(expected[:-1].transform(given)), atol=tolerance)
    assert labels == [str(label) for label in expected.predict(given)]


def refusal(source, rows=ROWS, **options):
    with pytest.raises(InputError) as caught:
        validate(rows, source, tests="NoiseShare", **options)
    return str(caught.value)
