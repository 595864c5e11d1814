"""Seeded odd tables and labelings: no traceback, no crashed test, and no undefined number that passes a limit."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from conftest import FEW_REFITS
from sklearn.cluster import DBSCAN, KMeans
from sklearn.impute import SimpleImputer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from validator import InputError, discover, validate
from validator.render.evidence import signs_of
from validator.render.formats import render_formats

NUMBERS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.normal(size=n) + 8 * rng.integers(3, size=n),
    lambda rng, n: np.full(n, rng.choice([0, 0.1, -999])),
    lambda rng, n: rng.normal(size=n) * 1e80,
    lambda rng, n: rng.normal(size=n) * 1e-150,
    lambda rng, n: 1.7e9 + rng.integers(3, size=n),
    lambda rng, n: rng.integers(2, size=n),
    lambda rng, n: np.arange(n),
    lambda rng, n: (np.arange(n) == 0) * 1e12,
    lambda rng, n: np.where(rng.random(n) < rng.choice([0.1, 0.9, 1]), np.nan, rng.lognormal(size=n)),
]
OTHERS = [
    lambda rng, n: rng.choice(np.array(["a", "$b$", "<i>", None], object), n),
    lambda rng, n: np.full(n, "same"),
    lambda rng, n: rng.random(n) < 0.5,
]
LABELINGS = [
    lambda rng, n: rng.integers(rng.integers(1, 6), size=n),
    lambda rng, n: rng.integers(-1, 3, size=n),
    lambda rng, n: np.full(n, -1),
    lambda rng, n: np.minimum(np.arange(n), 2),
    lambda rng, n: np.arange(n) % 25,
    lambda rng, n: rng.choice(np.array(["x", "y", None], object), n),
]
MODELS = [lambda: KMeans(2, n_init=1), lambda: GaussianMixture(2), DBSCAN]


def odd_case(seed):
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    with_model = rng.random() < 0.4
    columns = [pick(NUMBERS if with_model else NUMBERS + OTHERS) for _ in range(rng.integers(1, 5))]
    roles = {"truth": pick(LABELINGS), "target": pick(NUMBERS + OTHERS), "protected": pick(NUMBERS + OTHERS)}
    roles |= {"id": pick([NUMBERS[7], NUMBERS[6]]), "time": lambda rng, n: rng.integers(2020, 2023, size=n)}
    roles = {role: draw for role, draw in roles.items() if rng.random() < 0.5}
    roles |= {} if with_model else {"labels": pick(LABELINGS)}

    def rows():
        n = pick([1, 2, 3, 5, 11, 30, rng.integers(1, 301), rng.integers(60, 301)])
        features = pd.DataFrame({f"f{at}": draw(rng, n) for at, draw in enumerate(columns)})
        repeated = features.iloc[np.arange(n) % pick([n, n, n, 3])].reset_index(drop=True)
        return repeated.assign(**{role: draw(rng, n) for role, draw in roles.items()})

    inputs = {"data": rows(), "current": rows() if rng.random() < 0.5 else None, **{role: role for role in roles}}
    if with_model:
        steps = [SimpleImputer(keep_empty_features=True), *pick([[], [StandardScaler()]]), pick(MODELS)()]
        model = make_pipeline(*steps)
        seeds = {name: 0 for name in model.get_params() if name.endswith("random_state")}
        try:
            with warnings.catch_warnings(action="ignore"):
                model.set_params(**seeds).fit(inputs["data"].iloc[:, : len(columns)])
        except ValueError:  # too few rows for the model
            return odd_case(seed + 1_000_000)
        inputs |= {"model": model, "champion": pick([model, None])}
    return inputs


def check(report):
    results = report.results
    assert [(result.test, result.summary) for result in results.results if result.status == "error"] == []
    for result in results.results:
        judged = [seen.value for seen in result.observations if seen.metric in result.limits]
        if judged and all(value is None for value in judged):
            assert result.status != "passed", result.test
            assert "passed" not in [sign.state for sign in signs_of(result)], result.test
        assert " nan" not in f" {result.summary}".lower(), result.test
    if len(results.scope.clusters) < 2:
        assert report.verdict == "fail"
    files, _ = render_formats(results, ["json", "html", "junit", "md"], report.style, required=[])
    json.loads(files["json"], parse_constant=pytest.fail)


def refused_or_checked(run, **inputs):
    try:
        report = run(**inputs, config=FEW_REFITS)
    except InputError:
        return False
    check(report)
    return True


@pytest.mark.parametrize("first_seed", range(0, 60, 10))
def test_odd_tables_are_validated_or_refused(first_seed):
    validated = [refused_or_checked(validate, **odd_case(seed)) for seed in range(first_seed, first_seed + 10)]
    assert sum(validated) >= 5


def odd_discovery(seed):
    rng = np.random.default_rng(seed)
    n, kinds = rng.integers(40, 301), NUMBERS + OTHERS
    data = pd.DataFrame({f"f{at}": kinds[rng.integers(len(kinds))](rng, n) for at in range(rng.integers(1, 5))})
    follows = pd.factorize(data["f0"], sort=True)[0]
    targets = [follows, follows > np.median(follows), rng.normal(size=n), OTHERS[0](rng, n)]
    return {"data": data.assign(outcome=targets[rng.integers(4)]), "target": "outcome"}


def test_odd_tables_are_discovered_or_refused():
    assert sum(refused_or_checked(discover, **odd_discovery(seed)) for seed in range(15)) >= 8
