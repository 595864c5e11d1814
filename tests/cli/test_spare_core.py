import os
import shlex
import subprocess
import sys
import time
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from conftest import FEW_REFITS_TOML
from joblib import cpu_count

from validator.engine.spare_core import done_ahead

pytestmark = pytest.mark.skipif(sys.platform != "linux" or cpu_count() < 2, reason="There is no second process.")

# Waits in the first type until the other process is done, and notes which tests the first process then runs itself.
PLUGIN = """
import multiprocessing
from validator import Measured, risk_test
from validator.engine.measuring import Bench

run_test = Bench.run_test

def noted(self, test, evidence):
    if multiprocessing.parent_process() is None:
        for child in multiprocessing.active_children():
            child.join()
    if multiprocessing.parent_process() is None or not test.built_in:
        with open("ran.txt", "a") as file:
            print(test.name, file=file)
    return run_test(self, test, evidence)

Bench.run_test = noted

@risk_test("Own")
def own(evidence):
    '''Measures nothing.'''
    return Measured({})
"""


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("end", [lambda: time.sleep(600), lambda: 1 / 0, lambda: os._exit(9)])
def test_a_copy_that_hangs_or_dies_costs_only_its_answers(end, tmp_path):
    def last():
        (tmp_path / "started").touch()
        end()

    with done_ahead(lambda: [("pid", os.getpid), ("last", last)]) as (answer, is_working):
        eventually((tmp_path / "started").exists)
        eventually(lambda: answer("pid"))
        assert answer("last") is answer("never") is None
        assert not is_working()
    assert answer("pid") != os.getpid()
    eventually(lambda: not is_running(answer("pid")))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_job_that_the_copy_has_begun_is_waited_for(monkeypatch, tmp_path):
    def begun():
        (tmp_path / "started").touch()
        time.sleep(1)
        return "done"

    monkeypatch.setattr("validator.engine.spare_core.SECONDS_TO_FINISH", 600)
    with done_ahead(lambda: [("begun", begun), ("next", lambda: time.sleep(600))]) as (answer, is_working):
        eventually((tmp_path / "started").exists)
        time.sleep(0.2)
        assert is_working()
        assert answer("begun") == "done"
        assert not is_working()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(("cores", "expected"), [(2, "done"), (10**6, None)])
def test_a_long_job_is_waited_for_unless_many_cores_would_repeat_it_sooner(monkeypatch, tmp_path, cores, expected):
    def long():
        (tmp_path / "started").touch()
        eventually((tmp_path / "asked").exists)
        time.sleep(1)
        return "done"

    monkeypatch.setattr("validator.engine.spare_core.SECONDS_TO_FINISH", 0)
    clock = SimpleNamespace(monotonic=partial(next, count(0, 600)))  # ten minutes pass between two readings
    monkeypatch.setattr("validator.engine.spare_core.time", clock)
    with done_ahead(lambda: [("long", long)], cores) as (answer, _):
        eventually((tmp_path / "started").exists)
        time.sleep(0.2)
        (tmp_path / "asked").touch()
        assert answer("long") == expected


@pytest.mark.parametrize(("flags", "types"), [([], 1), (["--by", "kind"], 2)])
def test_tests_measured_ahead_give_the_results_of_one_process(project, saved, flags, types):
    rows = pd.read_csv("customers.csv")
    rows.assign(kind=np.arange(len(rows)) % 2).to_csv("kinds.csv", index=False)
    Path("noting.py").write_text(PLUGIN)
    Path("few.toml").write_text(FEW_REFITS_TOML)
    inputs = "--data kinds.csv --model model.skops --plugin noting.py --config few.toml"
    words = shlex.split(f"-m validator run {inputs} --format json")
    ran = {}
    for jobs in "12":
        subprocess.run([sys.executable, *words, *flags, "--jobs", jobs, "--out", jobs], check=True, capture_output=True)
        ran[jobs] = Path("ran.txt").read_text().split()
        Path("ran.txt").unlink()
    assert saved("1") | {"audit": None} == saved("2") | {"audit": None}
    assert len(ran["2"]) < len(ran["1"]) / 4
    assert ran["1"].count("Own") == ran["2"].count("Own") == types


STUCK = """
import os, pathlib, subprocess, sys, time
from validator.engine.spare_core import done_ahead

def job():
    started = subprocess.Popen(["sleep", "600"])
    pathlib.Path("writing").write_text(f"{os.getpid()} {started.pid}")
    pathlib.Path("writing").rename("pids")
    time.sleep(600)

with done_ahead(lambda: [("job", job)]):
    sys.stdin.read()
"""


@pytest.mark.parametrize("end", [subprocess.Popen.communicate, subprocess.Popen.kill])
def test_nothing_outlives_the_first_process(end, tmp_path):
    with subprocess.Popen([sys.executable, "-c", STUCK], cwd=tmp_path, stdin=subprocess.PIPE) as first:
        eventually((tmp_path / "pids").exists)
        pids = (tmp_path / "pids").read_text().split()
        assert all(map(is_running, pids))
        end(first)
    eventually(lambda: not any(map(is_running, pids)))
