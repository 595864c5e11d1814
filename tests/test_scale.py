"""Rows that are streamed, or spread over a Dask cluster, give the numbers of one table on one machine."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import FEW_REFITS, three_groups
from distributed import Client

from validator import InputError, Measured, Metric, risk_test, validate
from validator.engine.rerun import numbers_of
from validator.reading import chunks
from validator.subject import rows as subject_rows

ROLES = {"truth": "segment", "target": "left", "protected": "sex", "id": "customer", "time": "month"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("scale"), three_groups(3_000)
    (folder / "parts").mkdir()
    for part in range(6):
        rows[500 * part : 500 * (part + 1)].to_parquet(folder / "parts" / f"{part}.parquet", index=False)
    rows.to_csv(folder / "rows.csv", index=False)
    three_groups(900, seed=1).to_parquet(folder / "later.parquet")
    return folder


def stream_everything(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 400)
    monkeypatch.setattr(subject_rows, "CELLS_KEPT_IN_MEMORY", 0)
    monkeypatch.setattr(chunks, "HELD_CELLS", 0)


def measured(data, files, pipeline, **options):
    options |= {"current": files / "later.parquet", "champion": pipeline, "config": FEW_REFITS}
    report = validate(data, pipeline, **ROLES, **options)
    assert [result.summary for result in report.results.results if result.status == "error"] == []
    return numbers_of(report.results)


@pytest.mark.parametrize("name", ["parts", "rows.csv"])
def test_streaming_changes_no_number(files, pipeline, monkeypatch, name):
    whole = measured(three_groups(3_000), files, pipeline)
    stream_everything(monkeypatch)
    assert measured(files / name, files, pipeline) == pytest.approx(whole, rel=1e-6, abs=1e-9)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each a process of its own on loopback."""
    contact, processes = tmp_path / "scheduler.json", []

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--scheduler-file", contact]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        with Client(scheduler_file=str(contact), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield json.loads(contact.read_text())["address"], client, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_dask_changes_no_number_even_if_a_worker_is_killed(
    files, pipeline, monkeypatch, cluster, own_registry, tmp_path
):
    address, client, victim = cluster
    stream_everything(monkeypatch)
    here = measured(files / "parts", files, pipeline)
    assert measured(files / "parts", files, pipeline, scheduler=address) == here
    assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 10

    counted, started, doomed = Metric("rows"), str(tmp_path / "started"), victim.pid

    def count(rows):
        import os
        import pathlib
        import time

        if os.getpid() == doomed:
            pathlib.Path(started).touch()
            time.sleep(60)
        return len(rows)

    def kill_it_at_work():
        deadline = time.monotonic() + 60
        while not Path(started).exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        victim.kill()

    @risk_test("Saboteur", area="data", metrics=[counted])
    def measure(evidence):
        evidence.threads.submit(kill_it_at_work)
        return Measured({counted: evidence.scan(count)})

    there = measured(files / "parts", files, pipeline, scheduler=address)
    assert (Path(started).exists(), victim.wait(10)) == (True, -9)
    assert there == here | {"Saboteur rows": 3_000, "Saboteur metrics.rows": 3_000}


def test_a_scheduler_that_does_not_answer_is_bad_input(customers, pipeline, monkeypatch, closed_port):
    monkeypatch.setattr("validator.workers.SCHEDULER_TIMEOUT_SECONDS", 0.5)
    with pytest.raises(InputError, match="No Dask scheduler"):
        validate(customers, pipeline, scheduler=f"tcp://127.0.0.1:{closed_port}")


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
