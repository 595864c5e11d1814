"""Rows with three clear groups, and short ways to ask `validate` for one answer."""

from concurrent.futures import Future

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from validator import validate
from validator.errors import InputError
from validator.facts.evidence import Evidence
from validator.schema.config import Inputs
from validator.subject.build import build_subject
from validator.subject.sources import read_sources
from validator.workers import Workers

NUMBERS = ["spend, [EUR]", "a b", "a_b"]


def blobs(rows=150, seed=1):
    values, groups = make_blobs(rows, 3, centers=[[9, 0, 1], [0, 9, 1], [1, 1, 9]], random_state=seed)
    return pd.DataFrame(values, columns=NUMBERS), groups


def kmeans(clusters=3):
    return KMeans(clusters, n_init=2, random_state=0)


def silhouette(data, model=None, **options):
    return validate(data, model, tests=["SilhouettePlot"], **options)["SilhouettePlot"].metrics["score"]


def scope(data, model=None, **options):
    return validate(data, model, tests=["NoiseShare"], **options).results.scope


def sizes(data, model=None, **options):
    return {each.cluster: each.size for each in scope(data, model, **options).clusters}


def counts(labels):
    return {str(label): count for label, count in zip(*np.unique(labels, return_counts=True), strict=True)}


def refusal(data, model=None, **options):
    with pytest.raises(InputError) as caught:
        scope(data, model, **options)
    return str(caught.value)


def close(value):
    return pytest.approx(value, abs=1e-6)


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def evidence_of(data, model=None, current=None, seed=0, exact=False, **inputs):
    """What a risk test is handed. Work runs in the caller's thread."""

    def submit(function, item):
        future = Future()
        future.set_result(function(item))
        return future

    workers, inputs = Workers(submit, lambda: 1), Inputs(**inputs)
    sources = read_sources(inputs, {"data": data, "model": model, "current": current}, {}, False)
    return Evidence(build_subject(sources, inputs, workers), seed, exact, workers, workers)


def later_sizes(data, model=None, **options):
    """The later sample as the tests see it: rows by cluster, with noise under "-1"."""
    later = evidence_of(data, model, **options).current
    found = dict(zip(later.clusters, later.sizes, strict=True)) | {"-1": later.noise}
    return {label: size for label, size in found.items() if size}


def severities(test, data, model=None, **options):
    """The gravest severity of each metric that this test raises."""
    findings = validate(data, model, tests=[test], **options)[test].findings
    return {each.metric: each.severity for finding in reversed(findings) for each in (*finding.also[::-1], finding)}


def bank(rows=900, seed=0):
    """Four groups of customers, in columns of very different units."""
    rng = np.random.default_rng(seed)
    group = rng.integers(4, size=rows)
    centres = np.array([[24, 28_000, 250], [47, 85_000, 1400], [70, 42_000, 350], [33, 61_000, 2800]])
    values = centres[group] + rng.normal(size=(rows, 3)) * [3, 4500, 130]
    return pd.DataFrame(values, columns=["age", "income", "spend"]), group


def scaled(data, *steps):
    return make_pipeline(*(steps or [StandardScaler()]), kmeans(4)).fit(data)
