"""Over the whole registry: names and order change no whole-data number and no clear-cut verdict."""

import numpy as np
import pandas as pd
import pytest
from conftest import FEATURES, FEW_REFITS, three_groups
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from validator import validate
from validator.plugins.registry import catalog

# These draw at random, or refit, so their numbers may move a little. Every other test must repeat exactly.
RANDOMISED = {
    *("ClusterSeparation", "ClusterSignificance", "HiddenSubclusters", "NeighborAgreement"),
    *("BootstrapStability", "SeedStability", "PerturbationRobustness", "FeatureAblation"),
    *("ChallengerModels", "KMeansClustersOptimization", "HyperParametersTuning"),
    *("ClusterRules", "SHAPGlobalImportance"),
}
# The first three need a supervised model, and the last noise.
OUT_OF_REACH = {"SupervisedSignal", "SupervisedComparison", "SupervisedSegments", "DensityValidity"}
NAMES = {"a": "40", "b": "zeta", "c": "7"}
CHANGES = {
    "clusters renamed": lambda rows: rows.assign(segment=rows["segment"].map(NAMES)),
    "rows reordered": lambda rows: rows.sample(frac=1, random_state=0).reset_index(drop=True),
    "columns reordered": lambda rows: rows[rows.columns[::-1]],
}


def measured(kind, change=lambda rows: rows):
    data, later = three_groups(451), three_groups(300, seed=1)
    data["known"] = np.where(np.arange(len(data)) % 25, data["segment"], "a")
    model, champion = (
        make_pipeline(StandardScaler(), KMeans(count, n_init=3, random_state=0)).fit(data[FEATURES]) for count in (3, 2)
    )
    if kind == "scrambled":
        data["segment"], model = np.array(["a", "b", "c"])[data["shuffled"]], None
    roles = {"truth": "known", "target": "left", "protected": "sex", "id": "customer", "time": "month"}
    return validate(
        change(data), model, labels="segment", current=change(later), champion=champion, exclude="shuffled", **roles
    )


@pytest.fixture(scope="module", params=["sound", "scrambled"])
def original(request):
    return request.param, measured(request.param)


def numbers(result, names):
    def subject(seen):
        clusters = {names.get(cluster, cluster) for cluster in (seen.cluster, seen.other_cluster)}
        return seen.metric, frozenset(clusters), seen.feature

    return {subject(seen): seen.value for seen in result.observations}


def serious(report):
    return {(finding.test, finding.severity) for finding in report.findings if finding.severity != "low"}


def test_the_cases_reach_the_whole_registry():
    ran = {result.test for result in measured("sound").results.results if result.status not in ("skipped", "error")}
    assert ran == {name for name, test in catalog().items() if test.built_in} - OUT_OF_REACH


@pytest.mark.parametrize("change", CHANGES)
def test_nothing_depends_on_names_or_order(original, change):
    kind, before = original
    after = measured(kind, CHANGES[change])
    assert (after.verdict, serious(after)) == (before.verdict, serious(before))
    names = NAMES if change == "clusters renamed" else {}
    for result in before.results.results:
        if result.test not in RANDOMISED:
            assert numbers(after[result.test], {}) == pytest.approx(numbers(result, names), abs=1e-6), result.test


def test_threads_and_the_choice_of_tests_change_no_number(customers, pipeline):
    whole = validate(customers, pipeline, jobs=2, config=FEW_REFITS)
    assert validate(customers, pipeline, jobs=1, config=FEW_REFITS).results.results == whole.results.results
    for name in RANDOMISED:
        assert validate(customers, pipeline, tests=name, config=FEW_REFITS)[name] == whole[name]


def test_density_validity_depends_on_no_name_or_order():
    rows = three_groups()[[*FEATURES, "segment"]]
    rows = pd.concat([rows, rows[:20].assign(segment="-1", income=rows["income"] + 9_000)], ignore_index=True)
    changed = CHANGES["columns reordered"](CHANGES["rows reordered"](rows.replace({"segment": NAMES})))
    first, second = (
        validate(each, labels="segment", tests="DensityValidity")["DensityValidity"].metrics for each in (rows, changed)
    )
    assert first == pytest.approx(second, abs=1e-6)
