"""Each number against scikit-learn, another package, or a calculation by hand."""

import numpy as np
import pandas as pd
import pytest
from hdbscan.validity import validity_index
from scipy.spatial.distance import cdist, cosine
from scipy.stats import chi2_contingency
from sklearn import metrics
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_blobs, make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from validator import validate

INDICES = {
    "HomogeneityScore": metrics.homogeneity_score,
    "CompletenessScore": metrics.completeness_score,
    "VMeasure": metrics.v_measure_score,
    "AdjustedRandIndex": metrics.adjusted_rand_score,
    "AdjustedMutualInformation": metrics.adjusted_mutual_info_score,
    "FowlkesMallowsScore": metrics.fowlkes_mallows_score,
}
INTERNAL = {
    "SilhouettePlot": metrics.silhouette_score,
    "CalinskiHarabaszScore": metrics.calinski_harabasz_score,
    "DaviesBouldinScore": metrics.davies_bouldin_score,
}


def close(expected):
    return pytest.approx(expected, abs=1e-6)


def case(name):
    """The arguments of validate(), then the points, labels and classes that it should measure."""
    values, truth = make_blobs(700, 4, centers=4, cluster_std=3, random_state=0)
    frame = pd.DataFrame(values * [1, 50, 0.1, 7]).add_prefix("f")
    if name == "scaled pipeline":
        model = make_pipeline(StandardScaler(), KMeans(3, n_init=2, random_state=0)).fit(frame)
        return {"data": frame, "model": model}, model[0].transform(frame), model.predict(frame), truth
    codes = KMeans(3, n_init=2, random_state=0).fit_predict(values)
    labels = np.array({"gaps": [1, 7, 40], "text": ["low", "NA region", "é"]}.get(name, [0, 1, 2]))[codes]
    if name == "noise":
        labels[::3] = -1
    if name == "zero vectors":
        frame.iloc[::10] = 0
    kept = labels.astype(str) != "-1"
    return {"data": frame, "labels": labels, "space": "raw"}, frame.to_numpy()[kept], labels[kept], truth


@pytest.mark.parametrize("name", ["plain", "scaled pipeline", "gaps", "text", "noise", "zero vectors"])
def test_cosine_silhouette_and_indices(name):
    inputs, points, labels, truth = case(name)
    report = validate(**inputs, truth=truth, tests=["ClusterCosineSimilarity", *INTERNAL, *INDICES])
    truth = truth[np.arange(len(truth)) % 3 > 0] if name == "noise" else truth
    for test, score in INDICES.items():
        assert report[test].metrics["score"] == close(score(truth, labels)), test
    for test, score in INTERNAL.items():
        assert report[test].metrics["score"] == close(score(points, labels)), test

    groups = {str(label): points[labels == label] for label in np.unique(labels)}
    means = {
        label: np.mean([1 - cosine(row, rows.mean(axis=0)) for row in rows if row.any()])
        for label, rows in groups.items()
    }
    found = report["ClusterCosineSimilarity"]
    assert {row["cluster"]: row["mean_cosine"] for row in found.tables["clusters"]} == close(means)
    assert found.metrics["disparity"] == close(max(means.values()) - min(means.values()))
    each = metrics.silhouette_samples(points, labels)
    by_cluster = {row["cluster"]: row["mean_silhouette"] for row in report["SilhouettePlot"].tables["clusters"]}
    assert by_cluster == close({label: each[labels.astype(str) == label].mean() for label in groups})


def silhouette_by_hand(points, labels):
    distances, values = cdist(points, points), []
    for row, label in zip(distances, labels, strict=True):
        inside = row[labels == label].sum() / (np.sum(labels == label) - 1)
        outside = min(row[labels == other].mean() for other in np.unique(labels) if other != label)
        values.append((outside - inside) / max(inside, outside))
    return np.mean(values)


@pytest.mark.parametrize(("spread", "far", "offset"), [(1, 10, 1.7e9), (1e-4, 1e7, 0), (1e-30, 1e-28, 0), (1, 1e9, 0)])
def test_the_silhouette_keeps_its_digits(spread, far, offset):
    """Two of the clusters touch, so their distances matter however far away the third is."""
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=1_800)
    points = np.array([[0, 0, 0], [3 * spread, 0, 0], [far, far, 0]])[labels] + spread * rng.normal(size=(1_800, 3))
    report = validate(points + offset, labels=labels, space="raw", tests="SilhouettePlot")
    assert report["SilhouettePlot"].metrics["score"] == close(silhouette_by_hand(points + offset, labels))


@pytest.mark.parametrize("seed", range(6))
def test_the_silhouette_of_long_tails_and_repeated_rows(seed):
    """Clusters of several tiles each, in which only some rows have a neighbour too close for single precision."""
    rng = np.random.default_rng(seed)
    points = rng.lognormal(sigma=rng.uniform(0.5, 3), size=(4_000, rng.integers(1, 6))).round(rng.integers(0, 4))
    points[:200] = points[-200:]
    labels = (points[:, 0] + rng.normal(size=4_000) > 1).astype(int)
    report = validate(points, labels=labels, space="raw", tests="SilhouettePlot")
    assert report["SilhouettePlot"].metrics["score"] == close(silhouette_by_hand(points, labels))


def test_a_sampled_silhouette_says_so_and_covers_the_exact_one():
    values, labels = make_blobs([55_000, 6_000, 12], 2, cluster_std=3, random_state=0)
    sampled, exact = (
        validate(values, labels=labels, space="raw", tests="SilhouettePlot", exact=flag)["SilhouettePlot"]
        for flag in (False, True)
    )
    assert (exact.sampled_rows, len(sampled.tables["clusters"])) == (None, 3)
    assert sampled.sampled_rows < len(values)
    low, high = sampled.observations[0].interval
    assert low < exact.metrics["score"] < high


@pytest.mark.parametrize(("noise", "eps"), [(0.05, 0.11), (0.09, 0.13)])
def test_density_validity_lies_among_the_hdbscan_packages_values(noise, eps):
    values, _ = make_moons(400, noise=noise, random_state=0)
    model = DBSCAN(eps).fit(values)
    score = validate(values, model, tests="DensityValidity")["DensityValidity"].metrics["score"]
    # The package breaks ties between edges by row order, so its value is a range.
    orders = [np.random.default_rng(seed).permutation(400) for seed in range(30)]
    theirs = [validity_index(values[order], model.labels_[order]) for order in orders]
    assert min(theirs) - 1e-6 <= score <= max(theirs) + 1e-6


def test_the_stability_index_by_hand():
    def rows(sizes):
        return pd.DataFrame({"x": np.arange(sum(sizes)) % 7, "group": np.repeat([0, 1, 2], sizes)})

    report = validate(rows([500, 300, 200]), labels="group", current=rows([200, 300, 500]), suite="monitoring")
    assert report["PopulationStabilityIndex"].metrics["psi"] == close(2 * 0.3 * np.log(0.5 / 0.2))


def test_the_outcome_by_cluster_by_hand(customers):
    found = validate(customers, labels="segment", target="left", features="income", tests="TargetSeparation")
    rates = {row["cluster"]: row["outcome"] for row in found["TargetSeparation"].tables["clusters"]}
    assert rates == close(customers.groupby("segment")["left"].mean().to_dict())
    statistic, rows = chi2_contingency(pd.crosstab(customers["segment"], customers["left"])).statistic, len(customers)
    assert found["TargetSeparation"].metrics["effect"] == close(np.sqrt(statistic / rows - 2 / (rows - 1)))


def test_a_users_cosine_limit_applies_literally():
    inputs, points, labels, _ = case("plain")
    means = [
        np.mean([1 - cosine(row, points[labels == c].mean(axis=0)) for row in points[labels == c]]) for c in range(3)
    ]
    limits = {"mean_cosine": {"high": float(np.median(means)) - 1e-6}}
    config = {"tests": {"ClusterCosineSimilarity": {"limits": limits}}}
    report = validate(**inputs, tests="ClusterCosineSimilarity", config=config)
    assert [f.cluster for f in report.findings if f.metric == "mean_cosine"] == [str(np.argmin(means))]
    assert report.verdict == "fail"


@pytest.mark.parametrize("seed", range(4))
def test_correlations_are_those_of_pandas_over_the_rows_that_have_both_values(seed):
    rng = np.random.default_rng(seed)
    labels, weights = rng.integers(-1, 3, 300), rng.integers(1, 4, 300)
    frame = pd.DataFrame(1e6 + rng.normal(size=(300, 4)) @ rng.normal(size=(4, 4)) + labels[:, None]).add_prefix("f")
    frame = frame.mask(rng.random(frame.shape) < rng.permutation([0, 0, 0.1, 0.4]))
    report = validate(frame, labels=labels, weights=weights, space="raw", tests=["HighPearsonCorrelation"])
    pairs = report["HighPearsonCorrelation"].tables["pairs"]
    assert len(pairs) == 6
    for pair in pairs:
        both = frame[[pair["feature"], pair["other_feature"]]].dropna()
        both = both.loc[both.index.repeat(weights[both.index])]
        inside = both - both.groupby(labels[both.index]).transform("mean")
        assert [pair["correlation"], pair["inside_clusters"]] == close(
            [each.corr().iloc[0, 1] for each in (both, inside)]
        )
