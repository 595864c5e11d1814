"""A Parquet file, or a folder of them with hive partitions."""

from __future__ import annotations

import hashlib
import re
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from validator.errors import InputError
from validator.reading.assemble import Block, Origin, assemble, check_shape, row_numbers
from validator.reading.chunks import rows_per_chunk, spans
from validator.reading.files import first_line, opening, sha256_of
from validator.reading.table import DataTable, ReadOptions
from validator.schema.values import counted, listed

_BOOKKEEPING = re.compile("(^|/)_[^/=]*(/|$)")
# Spark's INT96 times would be read as nanoseconds, which wrap round after the year 2262.
_open = partial(pq.ParquetFile, buffer_size=1 << 16, pre_buffer=False, coerce_int96_timestamp_unit="us")


@dataclass(frozen=True)
class _File:
    path: Path
    size: int
    rows: int
    partition: dict[str, str | None]


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    with opening(path):
        try:
            yield
        except pa.ArrowException as error:
            raise InputError(
                f"{path.name} is damaged or is not Parquet ({first_line(error)}). Export or copy it again."
            ) from error


class _Cursor:
    """An open file, read forwards in batches of `size`, so that memory does not depend on the size of a row group.

    Threads ask a little out of order, so rows that were passed over stay in `waiting`, each piece with its position.
    """

    def __init__(self, key: tuple[Path, int, tuple[str, ...]], start: int, size: int) -> None:
        self.key = path, _, columns = key
        file = _open(path)
        groups = file.num_row_groups
        self.group_starts = [0, *accumulate(file.metadata.row_group(group).num_rows for group in range(groups))]
        first = bisect_right(self.group_starts, start) - 1
        self.position, self.rows_kept = self.group_starts[first], size * pa.cpu_count()
        self.batches = file.iter_batches(size, range(first, groups), list(columns))
        self.waiting: list[tuple[int, pa.RecordBatch]] = []

    def _between(self, start: int, stop: int) -> list[tuple[int, pa.RecordBatch]]:
        pieces = ((max(at, start), rows[max(0, start - at) : max(0, stop - at)]) for at, rows in self.waiting)
        return [(at, rows) for at, rows in pieces if len(rows)]

    def reaches(self, start: int, stop: int) -> bool:
        """Whether going on from here is no more work than opening the file again."""
        has_passed_none = sum(len(rows) for _, rows in self._between(start, stop)) >= min(stop, self.position) - start
        return has_passed_none and self.group_starts[bisect_right(self.group_starts, start) - 1] <= self.position

    def read(self, start: int, stop: int) -> pa.Table:
        while self.position < stop:
            batch = next(self.batches)
            self.waiting = [*self._between(start - self.rows_kept, self.position), (self.position, batch)]
            self.position += len(batch)
        taken = self._between(start, stop)
        self.waiting = self._between(0, start) + self._between(stop, self.position)
        return pa.Table.from_batches([rows for _, rows in taken])


# Parquet cannot be entered inside a row group. Without these, each chunk of a huge group would decode all before it.
_cursors: list[_Cursor] = []
_cursor_lock = threading.Lock()
_MOST_CURSORS = 4


def _read_rows(file: _File, columns: Sequence[str], start: int, stop: int, batch_rows: int) -> pa.Table:
    status = file.path.stat()
    if status.st_size != file.size:
        raise InputError(f"{file.path.name} changed while it was being read. Run again once it is complete.")
    if stop - start == file.rows:  # A whole file needs no cursor, and so only one column's pages at a time.
        with _open(file.path) as opened:
            return pa.table({column: opened.read([column], use_threads=False)[column] for column in columns})
    key = (file.path, status.st_mtime_ns, tuple(columns))
    # A cursor holds pages of every column, so threads share one. Arrow spreads each read over the cores.
    with _cursor_lock:
        usable = [cursor for cursor in _cursors if cursor.key == key and cursor.reaches(start, stop)]
        if start == 0 and not usable:  # A new pass, which has no use for the cursors of earlier ones.
            _cursors[:] = [cursor for cursor in _cursors if cursor.key[0] != file.path]
        cursor = max(usable, key=lambda cursor: cursor.position, default=None) or _Cursor(key, start, batch_rows)
        _cursors[:] = [other for other in _cursors if other is not cursor]
        table = cursor.read(start, stop)
        if cursor.waiting or cursor.position < file.rows:
            _cursors[:] = [*_cursors, cursor][-_MOST_CURSORS:]
        return table


@dataclass(frozen=True)
class _ParquetPart:
    ranges: list[tuple[_File, int, int]]
    schema: Any

    def cells(self, columns: Sequence[str]) -> pl.DataFrame:
        return pl.concat([self._range(*found, columns) for found in self.ranges])

    def _range(self, file: _File, start: int, stop: int, columns: Sequence[str]) -> pl.DataFrame:
        cells = {key: pa.repeat(pa.scalar(value, pa.string()), stop - start) for key, value in file.partition.items()}
        if stored := [column for column in columns if column not in cells]:
            with _decoding(file.path):
                # A batch that is a whole chunk need not be joined to others.
                table = _read_rows(file, stored, start, stop, rows_per_chunk(len(self.schema)))
                cells |= {column: table[column].cast(self.schema.field(column).type, safe=False) for column in stored}
        return pl.DataFrame([pl.Series(column, cells[column]) for column in columns])


def read_parquet(path: Path, options: ReadOptions) -> DataTable:
    path = path.resolve() if path.is_dir() else path.absolute()
    files, schemas = [], []
    for member, keys in (_members(path) if path.is_dir() else {path: {}}).items():
        with _decoding(member), _open(member) as opened:
            schemas.append(opened.schema_arrow)
            partition = {key: value for key, value in keys.items() if key not in schemas[-1].names}
            files.append(_File(member, member.stat().st_size, opened.metadata.num_rows, partition))
    columns = [*schemas[0].names, *files[0].partition]
    starts = [0, *accumulate(file.rows for file in files)]
    check_shape(starts[-1], columns, path.name)
    schema = _common_schema(files, schemas, path)

    def blocks() -> Iterator[Block]:
        for span in spans(starts[-1], len(columns)):
            ranges = [
                (files[i], max(0, span.start - starts[i]), min(files[i].rows, span.stop - starts[i]))
                for i in range(bisect_right(starts, span.start) - 1, bisect_right(starts, span.stop - 1))
                if files[i].rows
            ]
            part = _ParquetPart(ranges, schema)
            yield Block(part.cells(columns), row_numbers(span.start), part)

    layout = {"format": f"Parquet ({counted(len(files), 'file')})" if path.is_dir() else "Parquet"}
    if files[0].partition:
        layout["partitions"] = ", ".join(files[0].partition)
    digest = partial(_folder_digest, path, [file.path for file in files]) if path.is_dir() else partial(sha256_of, path)
    index = [name for name in (schemas[0].pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)]
    origin = Origin(path.name, digest, layout, spelled=files[0].partition, index_columns=index)
    return assemble(blocks(), origin, options)


def _members(folder: Path) -> dict[Path, dict[str, str | None]]:
    """The data files, with part.2 before part.10, and the partition of each, as text so that 007 stays 007."""
    import pyarrow.dataset as ds

    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise InputError(
            f"{folder.name} is a Delta or Iceberg table, whose folder also holds deleted rows. "
            "Export its current rows as plain Parquet."
        )
    listing = ds.dataset(folder, schema=pa.schema([]), ignore_prefixes=["."]).files
    names = [Path(file).relative_to(folder).as_posix() for file in listing]
    members = {}
    for name in sorted(names, key=lambda name: (re.sub(r"\d+", lambda run: run[0].zfill(20), name), name)):
        if Path(name).suffix.lower() in (".parquet", ".parq", ".pq", "") and not _BOOKKEEPING.search(name):
            keys = pa.schema((key, pa.string()) for key in map(unquote, re.findall("([^/=]+)=[^/]*/", name)))
            values = ds.get_partition_keys(ds.HivePartitioning(keys).parse(name))
            members[folder / name] = {key: values.get(key) for key in keys.names}
    if not members:
        raise InputError(f"The folder {folder.name} holds no Parquet files. Give the path of the data file itself.")
    return members


def _common_schema(files: Sequence[_File], schemas: Sequence[Any], folder: Path) -> Any:
    expected = {*schemas[0].names, *files[0].partition}
    for file, schema in zip(files, schemas, strict=True):
        if odd := expected ^ {*schema.names, *file.partition} or set(file.partition) ^ set(files[0].partition):
            raise InputError(
                f"In {folder.name}, {file.path.name} and {files[0].path.name} differ in the columns "
                f"{listed(sorted(odd))}. Keep one table in the folder."
            )
    plain = [pa.schema((f.name, getattr(f.type, "storage_type", f.type)) for f in schema) for schema in schemas]
    try:
        return pa.unify_schemas(plain, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(
            f"The files in {folder.name} disagree on a column's type ({first_line(error)}). Export them again together."
        ) from error


def _folder_digest(folder: Path, members: Sequence[Path]) -> str:
    listing = "".join(f"{sha256_of(member)}  {member.relative_to(folder).as_posix()}\n" for member in members)
    return hashlib.sha256(listing.encode()).hexdigest()
