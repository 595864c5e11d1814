import pickle
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from validator.errors import InputError
from validator.reading import parquet
from validator.reading.table import ReadOptions
from validator.reading.tables import read_table


@pytest.mark.parametrize("group_rows", [70, 200, 5000])
def test_chunks_load_in_any_order(tmp_path, whole, small_chunks, group_rows):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=1100), "n": range(1100), "word": "a"})
    frame.to_parquet(tmp_path / "rows.parquet", row_group_size=group_rows)
    table = read_table(tmp_path / "rows.parquet")
    pd.testing.assert_frame_equal(whole(table), frame, check_exact=True)
    for chunk in (pickle.loads(pickle.dumps(table.chunks[i])) for i in (3, 0, 4, 1, 1, 5, 2)):
        assert chunk.load(["n"])["n"].tolist() == list(range(chunk.start, chunk.start + chunk.rows))


def test_a_pass_over_one_big_row_group_opens_it_once(tmp_path, small_chunks, monkeypatch):
    pq.write_table(pa.table({"n": range(2000)}), tmp_path / "rows.parquet")
    opened, cursor = [], parquet._Cursor
    monkeypatch.setattr(parquet, "_Cursor", lambda *where: opened.append(where) or cursor(*where))
    assert (len(read_table(tmp_path / "rows.parquet").chunks), len(opened)) == (10, 1)


@pytest.mark.parametrize("seed", range(20))
def test_any_ranges_give_their_own_rows(tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "rows.parquet"
    pq.write_table(pa.table({"n": range(100)}), path, row_group_size=rng.choice([7, 30, 100]))
    file, start = parquet._File(path, path.stat().st_size, 100, {}), 0
    for _ in range(60):
        start = int(start + rng.integers(-12, 20)) % 100
        stop = min(100, start + int(rng.integers(1, 15)))
        assert parquet._read_rows(file, ["n"], start, stop, 10)["n"].to_pylist() == list(range(start, stop))


def test_threads_that_ask_out_of_order_share_one_cursor_and_leave_none(tmp_path, monkeypatch):
    pq.write_table(pa.table({"n": range(60)}), path := tmp_path / "rows.parquet")
    opened, cursor = [], parquet._Cursor
    monkeypatch.setattr(parquet, "_Cursor", lambda *where: opened.append(where) or cursor(*where))
    monkeypatch.setattr(parquet, "_cursors", [])
    for start in (10, 0, 20, 30, 50, 40):
        parquet._read_rows(parquet._File(path, path.stat().st_size, 60, {}), ["n"], start, start + 10, 10)
    assert (len(opened), parquet._cursors) == (1, [])


def test_stored_types_become_plain_ones(tmp_path, whole):
    columns = {
        "small": pa.array([1, 2], pa.int8()),
        "gap": [1, None],
        "single": pa.array([0.5, None], pa.float32()),
        "money": [Decimal("0.10"), Decimal("1234.56")],
        "day": [date(2024, 1, 31), None],
        "code": pa.array(["01", "02"]).dictionary_encode(),
        "id": [2**62 + 1, None],
        "list": [[1], [2]],
        "far": [1.0, float("-inf")],
    }
    pq.write_table(pa.table(columns), tmp_path / "rows.parquet")
    table = read_table(tmp_path / "rows.parquet", ReadOptions(as_text=("id",)))
    frame = whole(table)
    assert frame.dtypes.astype(str).tolist()[:5] == ["int64", "float64", "float32", "float64", "datetime64[us]"]
    assert frame.iloc[0].tolist()[:7] == [1, 1, 0.5, 0.1, pd.Timestamp("2024-01-31"), "01", str(2**62 + 1)]
    assert list(table.faults) == ["list", "far"]
    assert "row 2" in table.faults["far"]


def test_a_saved_pandas_index_is_set_apart(tmp_path):
    pd.DataFrame({"x": [1.0, 2, 3]}, index=[5, 1, 9]).to_parquet(tmp_path / "rows.parquet")
    assert read_table(tmp_path / "rows.parquet").index_columns == ("__index_level_0__",)


def test_a_hive_folder(tmp_path, whole, small_chunks):
    folder = tmp_path / "rows"
    parts = {"seg=007/part.2": [1] * 150, "seg=007/part.10": [2.5] * 150, "seg=007/part.11": [], "seg=a%20b/p": [3]}
    for name, values in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"x": values}), folder / f"{name}.parquet")
    (folder / "_SUCCESS").touch()
    table = read_table(folder, ReadOptions(as_text=("seg",)))
    assert whole(table).to_dict("list") == {"x": [1] * 150 + [2.5] * 150 + [3], "seg": ["007"] * 300 + ["a b"]}
    assert table.chunks[0].load(["seg"]).shape == (200, 1)
    digest = table.digest()
    assert read_table(folder.rename(tmp_path / "moved")).digest() == digest
    pq.write_table(pa.table({"x": [4]}), tmp_path / "moved/seg=a%20b/p.parquet")
    assert read_table(tmp_path / "moved").digest() != digest


@pytest.mark.parametrize(("other", "cause"), [({"y": [1]}, "differ in the columns"), ({"x": ["a"]}, "disagree")])
def test_files_that_disagree(tmp_path, other, cause):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table(other), tmp_path / "b.parquet")
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path)


def test_what_is_no_parquet_table(tmp_path, read):
    with pytest.raises(InputError, match="no Parquet files"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="damaged"):
        read(pd.DataFrame({"x": [1]}).to_parquet()[:-9], "cut.parquet")
    with pytest.raises(InputError, match="no rows"):
        read(pd.DataFrame({"x": []}).to_parquet(), "none.parquet")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="deleted rows"):
        read_table(tmp_path)


def test_sparks_dates_far_from_today(tmp_path, whole, small_chunks):
    days = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2024, 1, 31, 18)] * 200
    pq.write_table(
        pa.table({"end": days}), tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert whole(read_table(tmp_path))["end"].tolist() == days
