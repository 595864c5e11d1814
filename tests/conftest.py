import gc
import json
import shlex
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

from validator.cli.app import app
from validator.plugins import registry

FEATURES = ["income", "spend", "tenure"]
# For runs of the whole catalog in which stability is not what is being tested.
FEW_REFITS_TOML = """
[tests]
BootstrapStability.params.resamples = 3
SeedStability.params.seeds = 2
"""
FEW_REFITS = tomllib.loads(FEW_REFITS_TOML)


def pytest_collection_finish():
    """The libraries' objects live to the end, so searching them for garbage is time lost."""
    gc.freeze()


def three_groups(rows=240, seed=0):
    """Well-parted groups. `segment` gives them, and `shuffled` has nothing to do with them."""
    rng = np.random.default_rng(seed)
    group = np.arange(rows) % 3
    frame = pd.DataFrame(100 + 12 * np.eye(3)[group] + rng.normal(size=(rows, 3)), columns=FEATURES)
    return (frame * [500, 10, 1]).assign(
        segment=np.array(["a", "b", "c"])[group],
        shuffled=rng.integers(3, size=rows),
        sex=rng.choice(["f", "m"], rows),
        left=(rng.random(rows) < 0.1 + 0.3 * group).astype(int),
        month=rng.choice(["2026-01-01", "2026-02-01", "2026-03-01"], rows),
        customer=[f"CUST{7_310_000 + 17 * row}" for row in range(rows)],
    )


@pytest.fixture
def customers():
    return three_groups()


@pytest.fixture
def pipeline(customers):
    return make_pipeline(StandardScaler(), KMeans(3, n_init=3, random_state=0)).fit(customers[FEATURES])


@pytest.fixture(scope="session")
def saved_inputs(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("inputs"), three_groups()
    frame.to_csv(folder / "customers.csv", index=False)
    three_groups(seed=1).to_csv(folder / "later.csv", index=False)
    for name, clusters in (("model", 3), ("champion", 2)):
        model = make_pipeline(StandardScaler(), KMeans(clusters, n_init=3, random_state=0)).fit(frame[FEATURES])
        skops.io.dump(model, folder / f"{name}.skops")
    return folder


@pytest.fixture
def own_registry(monkeypatch):
    """Risk tests that a test registers are forgotten after it."""
    registry.catalog()
    monkeypatch.setattr(registry, "_TESTS", dict(registry._TESTS))


@pytest.fixture
def project(saved_inputs, tmp_path, monkeypatch, own_registry):
    """The current folder, holding customers.csv, later.csv, model.skops and champion.skops."""
    folder = shutil.copytree(saved_inputs, tmp_path / "secret-project")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def cli(project):
    """Runs a command line in this process, and checks its exit code."""

    def invoke(line, exits=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False, env={"COLUMNS": "200"})
        assert result.exit_code == exits, result.output
        return result

    return invoke


@pytest.fixture
def saved():
    """Reads a report folder's results.json."""
    return lambda folder="report": json.loads((Path(folder) / "results.json").read_text("utf-8"))
