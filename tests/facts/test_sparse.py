"""Sparse input gives the numbers of the same rows held dense, and is not made dense on the way."""

import tracemalloc

import numpy as np
import pytest
from conftest import FEW_REFITS
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse, stats
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from subject.subject_cases import evidence_of

from validator import sample_of, validate
from validator.facts import Offsets, extremes, nonzeros, principal_axes, two_valued
from validator.facts.copies import CHANCE_OF_A_TWIN, _hash_of_numbers, coincidental
from validator.subject import rows, space

CELLS = st.sampled_from([0.0, 0.0, 0.0, 1.0, -2.0, 3.5])
TABLES = arrays(float, st.tuples(st.integers(2, 12), st.integers(1, 5)), elements=CELLS)


def documents(count, words, seed=0, length=8):
    """Amounts, not counts: among counts, many neighbours are equally near."""
    rng = np.random.default_rng(seed)
    topical = rng.integers(3, size=(count, 1)) * 12 + rng.integers(12, size=(count, length))
    chosen = np.where(rng.random(topical.shape) < 0.6, topical, rng.integers(words, size=topical.shape))
    cells = np.int32([np.repeat(np.arange(count), length), chosen.ravel()])
    return sparse.csr_array((rng.uniform(1, 2, chosen.size), tuple(cells)), (count, words))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(TABLES, st.booleans())
def test_column_facts_are_those_of_a_loop(table, with_gap):
    table[0, 0] = np.nan if with_gap else table[0, 0]
    for form in (table, sparse.csr_array(table)):
        assert np.array_equal(extremes(form), [np.nanmin(table, axis=0), np.nanmax(table, axis=0)])
        assert list(nonzeros(form)) == [sum(value != 0 for value in column) for column in table.T]
        assert list(two_valued(form)) == [len(set(column)) <= 2 and not np.isnan(column).any() for column in table.T]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(TABLES, st.sampled_from([0, 1e9]))
def test_offsets_are_the_rows_less_their_mean(table, far):
    table[:, 0] += far
    offsets, plain = Offsets.of(sparse.csr_array(table), table.mean(axis=0)), table - table.mean(axis=0)
    codes, weights = np.arange(len(table)) % 2, np.arange(len(table)) + 1.0
    sums = np.array([weights[codes == code] @ plain[codes == code] for code in (0, 1)])
    for found, expected in [
        (offsets.squares, np.square(plain).sum(axis=1)),
        (offsets.products(), plain @ plain.T),
        (offsets @ sums.T, plain @ sums.T),
        (offsets.combined(weights[:, None]), plain.T @ weights[:, None]),
        (offsets.sums(codes, weights, 2), sums),
        (offsets.squares_to(sums, codes), np.square(plain - sums[codes]).sum(axis=1)),
    ]:
        assert found == pytest.approx(expected, abs=1e-7)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(TABLES, st.integers(1, 12), st.sampled_from([1, 10]))
def test_coincidences_are_those_of_comparing_every_pair(table, known_rows, count):
    known = np.unique(table[:known_rows], axis=0)
    varying = np.ptp(known, axis=0) > 0
    asked = table[(table[:, ~varying] == known[0, ~varying]).all(axis=1)]
    expected = []
    for row in asked:
        alike = (known == row)[:, varying]
        others = alike[~alike.all(axis=1)]
        chance = count * np.prod(others.sum(axis=0) / len(known))
        expected.append(((~others).sum(axis=1) == 1).any() or chance > CHANCE_OF_A_TWIN)
    hashed = [_hash_of_numbers(each, np.arange(table.shape[1])) for each in (table[:known_rows], asked)]
    assert list(coincidental(*hashed, count)) == expected


def test_axes_beside_known_ones_are_those_of_what_is_left():
    points = documents(80, 900)
    known = np.linalg.qr(np.random.default_rng(0).normal(size=(900, 2)) * (np.arange(900) < 36)[:, None])[0]
    centred = points.toarray() - points.mean(axis=0)
    expected = np.linalg.svd(centred - centred @ known @ known.T)[2][:3]
    assert np.abs(expected @ principal_axes(points, 3, besides=known)) == pytest.approx(np.eye(3), abs=1e-8)


MODELS = {
    "k-means": lambda: KMeans(3, n_init=2, random_state=0),
    "tf-idf": lambda: make_pipeline(TfidfTransformer(), KMeans(3, n_init=2, random_state=0)),
    "latent semantics": lambda: make_pipeline(
        TruncatedSVD(4, random_state=0), Normalizer(), KMeans(3, n_init=2, random_state=0)
    ),
    "density": lambda: DBSCAN(eps=0.6, min_samples=6, metric="cosine"),
    "density, straight lines": lambda: make_pipeline(Normalizer(), DBSCAN(eps=1.1, min_samples=6)),
    "labels alone": None,
}


@pytest.mark.parametrize("kind", MODELS)
def test_every_test_gives_the_numbers_of_dense_rows(kind, monkeypatch):
    monkeypatch.setattr(rows, "CELLS_KEPT_IN_MEMORY", 0)
    monkeypatch.setattr(rows, "CELLS_IN_A_CHUNK", 30_000)
    monkeypatch.setattr(space, "SPARSE_SHARE", 1)
    data, later = documents(260, 240), documents(260, 240, seed=1)
    data = sparse.vstack([data, data[:15]], format="csr")
    if MODELS[kind]:
        models = {"model": MODELS[kind]().fit(data), "champion": KMeans(2, n_init=1, random_state=0).fit(data)}
        options = [models | {"current": each} for each in (later.toarray(), later)]
    else:
        options = [{"labels": MODELS["k-means"]().fit_predict(data), "weights": np.arange(275) % 3 + 1}] * 2
    forms = zip((data.toarray(), data), options, strict=True)
    full, thin = (validate(each, config=FEW_REFITS, **more).results for each, more in forms)
    for first, second in zip(full.results, thin.results, strict=True):
        assert first.status == second.status != "error", first.test
        values = [
            {(o.metric, o.cluster, o.other_cluster, o.feature): o.value for o in r.observations}
            for r in (first, second)
        ]
        shared = values[0].keys() & values[1].keys()
        assert len(shared) >= 0.9 * len(values[0]), first.test
        assert {key: values[1][key] for key in shared} == pytest.approx(
            {key: values[0][key] for key in shared}, abs=1e-5
        ), first.test


def test_counts_stored_one_occurrence_at_a_time_are_added_up():
    words = np.random.default_rng(0).integers(6, size=(120, 5))
    counts = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(121) * 5), (120, 6))
    tests = ["ConstantFeatures", "Duplicates", "CalinskiHarabaszScore"]
    full, thin = (validate(each, labels=words[:, 0] % 2, tests=tests) for each in (counts.toarray(), counts))
    assert [thin[test].metrics for test in tests] == [pytest.approx(full[test].metrics) for test in tests]
    assert counts.nnz == words.size


def test_memory_stays_under_that_of_the_dense_sample():
    data = documents(3_000, 12_000)
    model = MODELS["tf-idf"]().fit(data)
    tests = ["AssignmentReplication", "Duplicates", "SilhouettePlot", "ClusterSeparation", "NeighborAgreement"]
    tracemalloc.start()
    try:
        assert validate(data, model, tests=tests).verdict != "incomplete"
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1_000 * 12_000 * 8


@pytest.mark.parametrize("seed", range(3))
def test_features_are_counted_against_an_attribute_as_dense_ones_are(seed):
    rng = np.random.default_rng(seed)
    sex = rng.integers(2, size=400)
    counts = rng.poisson([0.05, 0.3, 2, 9], (400, 4)) * (1 + sex[:, None])
    amounts = rng.normal(sex, size=(3, 400)).T * (rng.random((400, 3)) < [0.1, 0.6, 1])
    table = np.c_[sex, counts, amounts]
    table[:15, [2, 6]] = np.nan
    options = {"labels": np.arange(400) % 2, "protected": "x0", "weights": rng.uniform(1, 3, 400), "space": "raw"}
    full, thin = (
        validate(each, tests=["ProxyFeatures"], **options)["ProxyFeatures"].observations
        for each in (table, sparse.csr_array(table))
    )
    assert len(full) == 14
    assert [seen.value for seen in thin] == pytest.approx([seen.value for seen in full])


def test_a_filled_column_far_from_zero_keeps_its_skewness_and_spread(monkeypatch):
    monkeypatch.setattr(space, "SPARSE_SHARE", 1)
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    near = rng.exponential(size=600)
    table = sparse.hstack([(1.7e9 + near + 9 * labels)[:, None], documents(600, 50)], format="csr")
    options = {"labels": labels, "space": "raw", "tests": ["Skewness", "CalinskiHarabaszScore"]}
    found = {(seen.metric, seen.feature): seen.value for seen in validate(table, **options)["Skewness"].observations}
    inside = near - np.array([near[labels == code].mean() for code in (0, 1)])[labels]
    assert found["skewness", "x0"] == pytest.approx(stats.skew(inside), rel=1e-4)
    options["weights"] = rng.uniform(1, 3, 600)
    full, thin = (validate(each, **options)["CalinskiHarabaszScore"].metrics for each in (table.toarray(), table))
    assert thin == pytest.approx(full, rel=1e-4)


@pytest.mark.parametrize("columns", [40, 240])
@pytest.mark.parametrize(
    "steps", [[PCA(0.5), KMeans(3, n_init=1, random_state=0)], [DBSCAN(0.45, metric="correlation")]]
)
def test_settings_that_refuse_sparse_rows_are_refitted_on_dense_ones(steps, columns):
    data = documents(200, columns)
    model = make_pipeline(*steps).fit(data.toarray())
    full, thin = (validate(each, model, tests=["BootstrapStability"]) for each in (data.toarray(), data))
    assert full["BootstrapStability"].observations[0].value is not None
    assert thin["BootstrapStability"].metrics == pytest.approx(full["BootstrapStability"].metrics)


def test_a_missing_value_is_shuffled_like_any_other():
    table = documents(200, 36).toarray()
    table[:, 0], table[::3, 0] = 9 * (np.arange(200) % 2), np.nan
    steps = SimpleImputer(), TruncatedSVD(3, random_state=0), KMeans(2, n_init=1, random_state=0)
    model, tests = make_pipeline(*steps).fit(table), ["FeatureAblation", "FeatureDominance"]
    full, thin = (validate(each, model, tests=tests) for each in (table, sparse.csr_array(table)))
    for test in tests:
        assert [o.value for o in thin[test].observations] == pytest.approx([o.value for o in full[test].observations])


def test_an_unknown_name_is_refused():
    evidence = evidence_of(sparse.hstack([np.arange(50)[:, None] % 2, documents(50, 40)]), labels="x0")
    with pytest.raises(KeyError):
        sample_of(evidence).numbers(["typo"])
    with pytest.raises(KeyError):
        evidence.scan(lambda chunk: chunk.numbers(["typo"]))
