"""Whole processes, timed with their peak memory. It stays light: a child's peak starts at its parent's."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:,.1f} s, {self.mebibytes:,.0f} MiB"


def timed(command: Sequence[str | Path], folder: Path, accepted: Sequence[int] = (0,)) -> Cost:
    with (folder / "output.log").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in accepted:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{(folder / 'output.log').read_text()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def memory_together(command: Sequence[str | Path], folder: Path) -> float:
    """The peak of a process and its children, in MiB, with shared pages counted once. Watching slows it down."""
    import psutil

    process, peak = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            memories = [each.memory_full_info() for each in [process, *process.children(recursive=True)]]
            peak = max(peak, sum(getattr(each, "pss", each.rss) for each in memories))
        time.sleep(0.02)
    return peak / 2**20


def workload(root: Path, rows: int, columns: int = 20, clusters: int = 6, form: str = "parquet") -> Path:
    folder = root / f"{rows}-{columns}-{clusters}-{form}"
    if not (folder / "ready").exists():
        subprocess.run(
            [sys.executable, HERE / "workloads.py", folder, *map(str, (rows, columns, clusters, form))], check=True
        )
        (folder / "ready").touch()
    return folder


def command_for(folder: Path, *flags: str) -> list[str]:
    inputs = ["--data", next(folder.glob("data.*")).name, "--model", "model.joblib", "--trust-model"]
    return [sys.executable, "-m", "validator", "run", *inputs, "--truth", "truth", *flags]


def validator(folder: Path, *flags: str) -> Cost:
    """A run that ends in a verdict: a crashed test (exit 3) would be no fair timing."""
    return timed(command_for(folder, *flags), folder, accepted=(0, 1))
