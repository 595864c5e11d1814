"""Times each model format and option through the command and through Python, at each number of rows.

python benchmarks/features.py [ROWS ...]
"""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import skops.io
from processes import HERE, timed, workload
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from workloads import word_counts

SAVED = HERE.parent / "tests" / "models" / "saved"
SIZES = (10_000, 100_000)
TYPES, PERIODS = 50, 12


def cases(root: Path, rows: int) -> dict[str, dict[str, Any]]:
    """Each case's keywords, which are also its flags. With a target it is `discover`, and with a time `monitor`."""
    rng = np.random.default_rng(0)
    plain, wide, many = workload(root, rows), workload(root, rows, 384), workload(root, rows, 20, 1_000)
    table, model = pd.read_parquet(plain / "data.parquet"), joblib.load(plain / "model.joblib")
    pd.DataFrame(model.cluster_centers_, columns=model.feature_names_in_).to_csv(root / "centres.csv")
    table.assign(weight=rng.uniform(1, 5, rows), kind=rng.integers(TYPES, size=rows)).to_parquet(root / "roles.parquet")
    table.assign(truth=rng.random(rows) < 0.1 + 0.1 * table["truth"]).to_parquet(root / "outcome.parquet")
    # The saved models of other tools take these three columns. Each row is drawn afresh near one of theirs.
    small = pd.read_csv(SAVED / "rows.csv").iloc[:, :3]
    near = small.sample(rows, replace=True, random_state=0) + rng.normal(size=(rows, 3)) * small.std().to_numpy() / 10
    near.to_parquet(root / "near.parquet", index=False)
    later = table.sample(PERIODS * rows // 10, replace=True, random_state=0)
    later.assign(month=rng.integers(202401, 202401 + PERIODS, len(later))).to_parquet(
        root / "later.parquet", index=False
    )
    skops.io.dump(model, root / "model.skops")
    words = word_counts(rows, 20_000, 10)
    texts = pd.Series([" ".join(f"w{word}" for word in row) for row in np.split(words.indices, words.indptr[1:-1])])
    texts.to_frame("text").to_parquet(root / "text.parquet")
    steps = TfidfVectorizer(), KMeans(10, n_init=3, random_state=0)
    joblib.dump(make_pipeline(*steps).fit(texts), root / "text.joblib")

    def fitted(folder: Path) -> dict[str, Any]:
        return {"data": folder / "data.parquet", "model": folder / "model.joblib", "trust_model": True}

    with_roles = fitted(plain) | {"data": root / "roles.parquet"}
    return {
        "k-means, 20 features": fitted(plain),
        "Labels alone": {"data": plain / "data.parquet", "labels": "truth"},
        "A centroid table": {"data": plain / "data.parquet", "model": root / "centres.csv"},
        "A skops file": {"data": plain / "data.parquet", "model": root / "model.skops"},
        "ONNX, 3 features": {"data": root / "near.parquet", "model": SAVED / "scaled.onnx"},
        "PMML, 3 features": {"data": root / "near.parquet", "model": SAVED / "scaled.pmml"},
        "MLflow, 3 features": {
            "data": root / "near.parquet",
            "model": SAVED / "scaled.sklearn-flavour",
            "trust_model": True,
        },
        "Spark ML mixture, 3 features": {"data": root / "near.parquet", "model": SAVED / "spark-mixture"},
        "`--weights`": with_roles | {"weights": "weight"},
        f"`--by`, {TYPES} types": with_roles | {"by": "kind"},
        "Word and Excel too": fitted(plain) | {"format": "all"},
        "`discover`": {"data": root / "outcome.parquet", "target": "truth"},
        f"`monitor`, {PERIODS} periods of a tenth": fitted(plain)
        | {"current": root / "later.parquet", "time": "month"},
        "Text, TF-IDF of 20,000 words": {
            "data": root / "text.parquet",
            "model": root / "text.joblib",
            "trust_model": True,
        },
        "384 features": fitted(wide),
        "1,000 clusters": fitted(many),
    }


def timings(root: Path, keywords: dict[str, Any]) -> str:
    """A whole process with its reports, then a call that writes nothing."""
    import validator

    verb = "discover" if "target" in keywords else "monitor" if "time" in keywords else "run"
    flags = [f"--{name.replace('_', '-')}{'' if value is True else f'={value}'}" for name, value in keywords.items()]
    command = timed([sys.executable, "-m", "validator", verb, *flags], root, (0, 1))
    call, start = getattr(validator, "validate" if verb == "run" else verb), time.perf_counter()
    call(**keywords)
    return f"{command.seconds:.1f} / {time.perf_counter() - start:.1f}"


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or SIZES
    columns = []
    for rows in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch)
            columns.append({name: timings(root, keywords) for name, keywords in cases(root, rows).items()})
    print(f"| Seconds: command / Python | {' | '.join(f'{rows:,} rows' for rows in sizes)} |")
    print(f"|---|{'---|' * len(sizes)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
