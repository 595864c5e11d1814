"""Times validator beside ValidMind and scikit-learn, as whole processes, and exits 1 if a target is missed."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from pathlib import Path

from processes import HERE, Cost, command_for, memory_together, timed, validator, workload

# ValidMind's 14 tests took this many times as long as silhouette_samples, on the same 100,000 rows.
YARDSTICK = 9.5
SILHOUETTE = """
import joblib, pandas, pathlib, sklearn.metrics, time
rows = pandas.read_parquet("data.parquet").drop(columns="truth")
labels, start = joblib.load("model.joblib").predict(rows), time.perf_counter()
score = sklearn.metrics.silhouette_samples(rows, labels).mean()
pathlib.Path("silhouette.json").write_text(str([float(score), time.perf_counter() - start]))
"""
WORD_COUNTS = """
import numpy, pathlib, time, workloads
from sklearn.cluster import KMeans
from validator import validate
counts = workloads.word_counts(10_000, 20_000, 10)
model, start = KMeans(10, n_init=3, random_state=0).fit(counts), time.perf_counter()
assert validate(counts, model).verdict != "incomplete"
pathlib.Path("seconds.json").write_text(str(time.perf_counter() - start))
"""


def peer(python: Path, folder: Path) -> Cost:
    """With no network, so that nothing can be uploaded."""
    return timed(["unshare", "--map-root-user", "--net", python.absolute(), HERE / "peer.py"], folder)


def row(work: str, ours: Cost, theirs: str, result: str, target: str, met: bool) -> bool:
    print(f"| {work} | {ours} | {theirs} | {result} | {target} | {'yes' if met else 'NO'} |", flush=True)
    return met


def faster(work: str, ours: Cost, name: str, theirs: Cost, times: float, also: bool = True, and_that: str = "") -> bool:
    ratio = theirs.seconds / ours.seconds
    return row(work, ours, f"{name}: {theirs}", f"{ratio:.1f}x", f"{times:g}x{and_that}", ratio >= times and also)


def median_of_three(folder: Path, *flags: str) -> Cost:
    return sorted((validator(folder, *flags) for _ in range(3)), key=lambda cost: cost.seconds)[1]


def start_up(root: Path) -> bool:
    folder = workload(root, 1_000)
    imports = [timed([sys.executable, "-c", "import sklearn.cluster, pandas"], folder) for _ in range(3)]
    theirs, ours = (
        sorted(imports, key=lambda cost: cost.seconds)[1],
        median_of_three(folder, "--format", "json,junit,md"),
    )
    ratio, against = ours.seconds / theirs.seconds, f"`import sklearn.cluster, pandas`: {theirs}"
    return row(
        "`--format json,junit,md`, 1,000 rows", ours, against, f"{ratio:.1f}x the time", "2x at most", ratio <= 2
    )


def sparse(root: Path, yardstick: float) -> bool:
    process = timed([sys.executable, "-c", f"import sys; sys.path.append({str(HERE)!r}){WORD_COUNTS}"], root)
    ours = Cost(json.loads((root / "seconds.json").read_text()), process.mebibytes)
    ratio, work = ours.seconds / yardstick, "`validate()` on word counts, 10,000 by 20,000"
    met = ratio <= 0.25 and ours.mebibytes < 1024
    return row(work, ours, "the `silhouette_samples` call", f"{ratio:.2f}x the time", "0.25x at most, under 1 GiB", met)


def compare(root: Path, python: Path | None, largest: int) -> list[bool]:
    small, medium, large = (workload(root, rows) for rows in (10_000, 100_000, 1_000_000))
    library = timed([sys.executable, "-c", SILHOUETTE], medium)
    reference, call_seconds = json.loads((medium / "silhouette.json").read_text())
    name = "ValidMind" if python else "ValidMind, estimated"
    theirs = peer(python, medium) if python else Cost(YARDSTICK * call_seconds, float("nan"))
    print("| Work | validator | Against | Result | Target | Met |\n|---|---|---|---|---|---|")
    ours = Cost(median_of_three(medium).seconds, memory_together(command_for(medium), medium))
    lean = not python or ours.mebibytes <= theirs.mebibytes / 2
    met = [faster("Whole catalog, all reports, 100,000 rows", ours, name, theirs, 80, lean, ", half the memory")]
    if python:
        met.append(faster("The same, 10,000 rows", median_of_three(small), name, peer(python, small), 1))
    ours = median_of_three(medium, "--suite", "validmind", "--exact", "--format", "json", "--out", "suite")
    met.append(faster("`--suite validmind --exact`, 100,000 rows", ours, name, theirs, 20))
    ours = median_of_three(medium, "--tests", "SilhouettePlot", "--exact", "--format", "json", "--out", "one")
    error = abs(json.loads((medium / "one" / "results.json").read_text())["results"][0]["metrics"]["score"] - reference)
    work = f"`--tests SilhouettePlot --exact`, 100,000 rows (differs by {error:.0e})"
    call = Cost(call_seconds, library.mebibytes)
    met.append(faster(work, ours, "the `silhouette_samples` call", call, 9, error < 1e-6, ", equal to 1e-6"))
    met.append(
        faster("Whole catalog, all reports, 1,000,000 rows", median_of_three(large), f"{name} on 100,000", theirs, 60)
    )
    met += [start_up(root), sparse(root, call_seconds)]
    if largest:
        quarter, whole = (validator(workload(root, rows, form="folder")) for rows in (largest // 4, largest))
        growth = whole.seconds / quarter.seconds
        work, against = f"The same, {largest:,} rows of Parquet", f"a quarter of the rows: {quarter}"
        met.append(
            row(
                work,
                whole,
                against,
                f"{growth:.1f}x the time",
                "4x at most, under 2 GiB",
                growth <= 4 and whole.mebibytes < 2048,
            )
        )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validmind", type=Path, metavar="PYTHON", help="the Python of an environment with ValidMind")
    parser.add_argument("--largest", type=int, default=20_000_000, help="rows of the streamed run; 0 leaves it out")
    parser.add_argument("--keep", type=Path, help="keep the inputs here, and reuse them")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return int(not all(compare((asked.keep or Path(scratch)).resolve(), asked.validmind, asked.largest)))


if __name__ == "__main__":
    sys.exit(main())
