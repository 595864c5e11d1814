import io
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from conftest import FEW_REFITS, FEW_REFITS_TOML
from scipy.stats import binomtest, spearmanr
from scipy.stats.contingency import association
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from validator import InputError, SupervisedClustering, discover, validate
from validator.supervised import recipe
from validator.supervised.estimator import SKOPS_TYPES

QUICK = "--format json --suite outcomes"


def subgroups(rows=600, seed=0):
    """Four groups among noise. Two of them have the outcome."""
    rng = np.random.default_rng(seed)
    group = rng.integers(4, size=rows)
    frame = pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("x")
    frame[["x0", "x1"]] += 7 * np.array([[0, 0], [1, 0], [2, 1], [0, 1]])[group]
    frame["region"] = rng.choice(["north", "south", None], rows)
    return frame.assign(left=np.where((group % 2 == 1) ^ (rng.random(rows) < 0.08), "yes", "no")), group


def one_cloud(rows=900):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("x")
    return frame.assign(left=frame["x0"] + frame["x1"] + rng.normal(size=rows) > 0)


ROWS, GROUPS = subgroups()


def labels_of(report):
    return pd.read_csv(io.BytesIO(report.extras["labels.csv"]))


def high_causes(report):
    return {finding.cause for finding in report.findings if finding.severity == "high"}


@pytest.fixture
def quick_recipe(monkeypatch):
    """UMAP takes longer to compile than these tests take to run, so principal axes stand in for it."""
    monkeypatch.setattr(recipe, "make_umap", lambda *settings: PCA(2))
    return {"method": "shap-umap", "config": {"discover": {"params": {"eps": 0.5, "min_samples": 10}}}}


def test_the_command_writes_labels_a_model_and_a_report_that_can_be_repeated(cli, saved):
    ROWS.to_csv("rows.csv", index=False)
    Path("few.toml").write_text(FEW_REFITS_TOML)
    cli("discover --data rows.csv --target LEFT --format json,html --config few.toml")
    labels, results = pd.read_csv("report/labels.csv"), saved()
    assert list(labels) == ["cluster", "predicted_cluster"]
    assert min(adjusted_rand_score(GROUPS, labels[name]) for name in labels) > 0.95
    assert results["verdict"] == "pass"
    assert [size["size"] for size in results["scope"]["clusters"]] == np.bincount(labels["predicted_cluster"]).tolist()
    assert results["audit"]["command"] == "validator discover --data rows.csv --target LEFT --config few.toml"
    page = Path("report/report.html").read_text("utf-8")
    for figure in ("Raw values against SHAP", "Raw space, by target", "SHAP space, by cluster", "SHAP space, by x0"):
        assert figure in page
    assert "Reproduced" in cli("verify report --data rows.csv").output

    fresh, groups = subgroups(seed=1)
    model = skops.io.load("report/model.skops", trusted=list(SKOPS_TYPES))
    assert adjusted_rand_score(groups, model.predict(fresh)) > 0.95
    fresh.to_csv("fresh.csv", index=False)
    cli("run --data fresh.csv --model report/model.skops --target left --out again --format json --config few.toml")
    assert saved("again")["verdict"] == "pass"


def test_it_beats_plain_clustering_where_the_raw_data_hides_the_groups():
    report = discover(ROWS.assign(known=GROUPS), "left", truth="known", tests="SupervisedComparison")
    supervised, plain = report["SupervisedComparison"].tables["clusterings"]
    assert supervised["agreement_with_known_classes"] > 0.95 > plain["agreement_with_known_classes"]
    assert supervised["link_with_the_target"] == pytest.approx(0.84, abs=0.05)


@pytest.mark.parametrize("method", ["default", "recipe"])
def test_a_permuted_target_is_blocked_whichever_tests_are_chosen(method, quick_recipe):
    permuted = np.random.default_rng(0).permutation(ROWS["left"])
    report = discover(
        ROWS.assign(left=permuted), "left", tests="MissingValues", **(quick_recipe if method == "recipe" else {})
    )
    assert report["SupervisedSignal"].findings[0].severity == "high"
    assert "The features do not predict the target" in high_causes(report)


def test_the_recipes_outcome_rates_are_not_circular(quick_recipe):
    rows = ROWS.assign(left=np.random.default_rng(0).permutation(ROWS["left"]) == "yes")
    report = discover(
        rows, "left", tests="TargetSeparation", **quick_recipe | {"config": {"discover": {"params": {"eps": 0.3}}}}
    )
    links = {name: association(pd.crosstab(column, rows["left"])) for name, column in labels_of(report).items()}
    assert report["TargetSeparation"].metrics["effect"] < links["predicted_cluster"] < 0.2 < 0.8 < links["cluster"]


@pytest.mark.parametrize(("claims", "judged_as"), [(None, "partition"), ("groups", "groups")])
def test_bands_of_a_slope_are_a_partition_unless_the_user_claims_groups(claims, judged_as):
    config = {"tests": {"BootstrapStability": {"params": {"resamples": 4}}}}
    report = discover(one_cloud(), "left", claims=claims, tests="ClusterSeparation,BootstrapStability", config=config)
    assert (report.results.policy.claims, report.results.structure) == (judged_as, "reproducible")
    assert report.passed == (claims is None)


def test_the_recipes_gaps_do_not_pass_for_natural_groups(quick_recipe):
    report = discover(one_cloud(), "left", tests="ClusterSeparation", **quick_recipe)
    assert report.results.structure != "natural"
    assert report.verdict != "pass"


@pytest.fixture(scope="module")
def churn():
    """Three reasons to leave, in columns with awkward names and values, and the report on them."""
    rng, n = np.random.default_rng(0), 2_400
    rows = pd.DataFrame(
        {
            "customer": ["=1+1", "@x", "-5", "007", "-1+2", *(f"c{row}" for row in range(5, n))],
            'the "plan"': rng.choice(["basic", "o'hare", None], n, p=[0.8, 0.1, 0.1]),
            "calls": rng.poisson(1.7, n),
            "day minutes": np.where(rng.random(n) < 0.05, np.nan, rng.normal(180, 50, n)),
            "noise": rng.normal(size=n),
        }
    )
    at_risk = (rows['the "plan"'] == "o'hare") | (rows["calls"] > 3) | (rows["day minutes"] > 250)
    rows["status"] = np.where(rng.random(n) < np.where(at_risk, 0.75, 0.03), "left", "stayed")
    return rows, discover(rows, "status", id="customer", tests="NoiseShare")


def test_segments_are_named_by_their_reasons_with_rates_that_pandas_confirms(churn):
    rows, report = churn
    found, labels, left = report["SupervisedSegments"], labels_of(report)["predicted_cluster"], rows["status"] == "left"
    segments = found.tables["segments"]
    assert {row["name"] for row in segments[:3]} == {"High calls", "High day minutes", 'the "plan" is o\'hare'}
    assert [row["rule"] for row in segments[3:]] == ["all other rows"]
    for row in segments:
        own = left[labels == int(row["cluster"])]
        interval = binomtest(own.sum(), len(own)).proportion_ci(method="wilson")
        expected = [len(own) / len(rows), own.mean(), *interval, own.mean() / left.mean(), own.sum() / left.sum()]
        assert [row[key] for key in ("share", "rate", "low", "high", "lift", "share_of_events")] == pytest.approx(
            expected
        )
    assert found.metrics["score"] == pytest.approx(roc_auc_score(left, left.groupby(labels).transform("mean")))
    shap = found.charts[0]
    assert shap.rows[np.argmax(shap.values, axis=0)[0]] in segments[0]["name"]


def test_the_sql_runs_and_agrees_with_the_model_as_stated(churn):
    rows, report = churn
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("customers", database)
        placed = pd.read_sql(f"SELECT {report.extras['segments.sql'].decode()} AS segment FROM customers", database)
    agreement = np.mean(placed["segment"] == labels_of(report)["predicted_cluster"])
    assert 0.95 < agreement == pytest.approx(report["SupervisedSegments"].metrics["rule_agreement"], abs=0.015)


def test_labels_end_with_the_identifier_and_hold_no_formula(churn):
    labels = labels_of(churn[1])
    assert list(labels) == ["cluster", "predicted_cluster", "customer"]
    assert list(labels["customer"][:6]) == ["'=1+1", "'@x", "-5", "007", "'-1+2", "c5"]


def test_the_first_page_holds_the_segments(churn, tmp_path):
    churn[1].save(tmp_path, "html")
    first_page = (tmp_path / "report.html").read_text("utf-8").partition('id="findings"')[0]
    assert "calls &gt; 3" in first_page
    assert "for the booster" in first_page


def test_a_feature_that_equals_the_target_is_a_finding():
    report = discover(ROWS.assign(closed=(ROWS["left"] == "yes") * 30.0), "left", tests="NoiseShare")
    assert [(f.severity, f.feature) for f in report.findings] == [("high", "closed")]


def test_a_category_that_decides_the_outcome_is_a_divide_and_does_not_block():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"plan": rng.choice(list("abcd"), 2_000), "x": rng.normal(size=2_000)})
    rows["left"] = rng.random(2_000) < rows["plan"].map({"a": 0.05, "b": 0.05, "c": 0.5, "d": 0.9})
    report = discover(rows, "left", config=FEW_REFITS)
    assert report.passed
    assert {"plan is c", "plan is d"} < {row["rule"] for row in report["ClusterRules"].tables["rules"]}


def test_within_one_class_the_other_rows_are_neither_noise_nor_drift():
    later, tests = subgroups(seed=1)[0], ["NoiseShare", "PopulationStabilityIndex"]
    report = discover(ROWS, "left", within="YES", current=later, tests=tests)
    inside = ROWS["left"] == "yes"
    assert labels_of(report)["cluster"].notna().equals(inside.rename("cluster"))
    assert (report.results.scope.rows, report.findings) == (inside.sum(), [])
    with pytest.raises(InputError, match="needs the column 'left'"):
        discover(ROWS, "left", within="yes", current=later.drop(columns="left"), tests=tests)


@pytest.mark.parametrize(
    "target", [np.array([0, 1, 1, 2])[GROUPS], GROUPS * 2.5 + np.sin(np.arange(600))], ids=["classes", "numeric"]
)
def test_other_kinds_of_target(target):
    report = discover(ROWS.drop(columns="left"), target, suite="explanation")
    assert adjusted_rand_score(GROUPS, labels_of(report)["predicted_cluster"]) > 0.95
    assert {result.status for result in report.results.results} <= {"passed", "informational"}
    labels, found = labels_of(report)["predicted_cluster"], report["SupervisedSegments"]
    for row in found.tables["segments"]:
        own = target[labels == int(row["cluster"])]
        assert row["rate"] == pytest.approx(np.mean(own == int(row["outcome"]) if "outcome" in row else own))
    if "outcome" not in found.tables["segments"][0]:
        means = pd.Series(target).groupby(labels).transform("mean")
        ties_broken = means + np.random.default_rng(0).normal(0, 1e-9, len(means))
        assert found.metrics["score"] == pytest.approx(spearmanr(ties_broken, target).statistic, abs=0.015)


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        (ROWS, "", "--target"),
        (ROWS, "--target lft", "no column 'lft'"),
        (ROWS.assign(left="no"), "--target left", "only one value"),
        (ROWS[:30], "--target left", "at least 50"),
        (ROWS, "--target left --within maybe", "no class 'maybe'"),
        (ROWS, "--target left --method umap", "--method"),
        (ROWS, "--target left --features x0,left", "is the target"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, rows, flags, cause):
    rows.to_csv("rows.csv", index=False)
    assert cause in cli(f"discover --data rows.csv {flags} {QUICK}", exits=2).output
    assert not Path("report").exists()


def test_a_labels_file_of_the_users_own_is_not_replaced(cli):
    ROWS.to_csv("labels.csv", index=False)
    assert "did not write" in cli(f"discover --data labels.csv --target left --out . {QUICK}", exits=2).output
    assert pd.read_csv("labels.csv").shape == ROWS.shape


def test_only_out_of_fold_labels_are_called_not_circular():
    assert "not circular" in discover(ROWS, "left", tests="NoiseShare")["SupervisedSignal"].notes[0]
    model = SupervisedClustering().fit(ROWS.drop(columns="left"), ROWS["left"])
    for labels in (None, model.labels_):
        assert (
            "flattered" in validate(ROWS, model, labels=labels, tests="SupervisedSignal")["SupervisedSignal"].notes[0]
        )


def test_a_model_is_refused(pipeline):
    with pytest.raises(InputError, match="fits its own model"):
        discover(ROWS, "left", model=pipeline)
    assert validate(ROWS, labels=GROUPS, tests="SupervisedSignal")["SupervisedSignal"].status == "skipped"
