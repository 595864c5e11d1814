"""Rows that are already in memory: pandas, polars, NumPy and SciPy sparse. Plain numbers are never copied."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from validator.errors import InputError
from validator.matrices import tidied
from validator.reading.assemble import (
    Block,
    Origin,
    assemble,
    check_shape,
    check_width,
    column_fault,
    index_columns,
    roles_of,
    row_numbers,
)
from validator.reading.chunks import FramePart, HeldChunk, MatrixChunk, SparseChunk, spans, widened
from validator.reading.table import Chunk, DataTable, Kind, ReadOptions
from validator.reading.type_inference import infinity_fault


def read_polars(frame: pl.DataFrame, options: ReadOptions, name: str) -> DataTable:
    check_shape(frame.height, frame.columns, name)
    table = _converted(frame, spans(*frame.shape), (), options, name)
    digest = partial(_content_digest, table.kinds, table.chunks)
    return replace(table, digest=digest, layout={"format": "polars frame"})


def read_pandas(frame: pd.DataFrame, options: ReadOptions, name: str) -> DataTable:
    check_width(frame.shape[1], name)
    named = not (pd.api.types.is_integer_dtype(frame.columns) and frame.columns.equals(pd.RangeIndex(frame.shape[1])))
    names = [str(column) if named else f"x{column}" for column in frame.columns]
    check_shape(len(frame), names, name)
    columns = {column: values for column, (_, values) in zip(names, frame.items(), strict=True)}
    levels = [level for level in frame.index.names if isinstance(level, str) and level not in columns]
    wanted_levels = list(roles_of(levels, options))
    columns |= {level: pd.Series(frame.index.get_level_values(level)) for level in wanted_levels}
    roles = roles_of(columns, options)

    plain = {c: values.to_numpy() for c, values in columns.items() if c not in roles and _is_plain(values.dtype)}
    others = {column: values for column, values in columns.items() if column not in plain}
    pieces = spans(len(frame), len(columns))
    table, converted = _convert_pandas(others, pieces, options, name)
    for column, values in plain.items():
        if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
            table.faults[column] = _infinity(column, int(infinite.argmax()), name)
    chunks = [
        HeldChunk(span.start, span.stop - span.start, {c: values[span] for c, values in plain.items()} | arrays)
        for span, arrays in zip(pieces, converted, strict=True)
    ]
    kinds = {column: table.kinds.get(column, "number") for column in columns}
    digest = partial(_content_digest, kinds, chunks)
    index = index_columns(list(columns), wanted_levels)
    layout = {"format": "pandas frame"}
    return replace(table, kinds=kinds, chunks=chunks, digest=digest, named=named, layout=layout, index_columns=index)


def read_array(array: Any, options: ReadOptions, name: str) -> DataTable:
    """A NumPy array, or a SciPy sparse one."""
    if array.ndim not in (1, 2):
        raise InputError(f"{name} has {array.ndim} dimensions. Give one row for each record, as a 2-D array.")
    dense = isinstance(array, np.ndarray)
    layout = {"format": "NumPy array" if dense else "SciPy sparse matrix"}
    if dense and array.dtype.names:
        return replace(read_pandas(pd.DataFrame(array.ravel()), options, name), layout=layout)
    array = array.reshape(-1, 1) if array.ndim == 1 else array
    check_width(array.shape[1], name)
    if dense and (np.ma.isMaskedArray(array) or not _is_plain(array.dtype)):
        return replace(read_pandas(pd.DataFrame(array), options, name), layout=layout)
    if array.dtype.kind == "c":
        raise InputError(f"{name} holds complex numbers. Give their real and imaginary parts as columns.")
    names = [f"x{position}" for position in range(array.shape[1])]
    check_shape(array.shape[0], names, name)
    matrix: Any = np.asarray(array).view() if dense else _as_csr(array)
    if dense:
        matrix.flags.writeable = False

    # Counts are often stored one occurrence at a time.
    cells = matrix if dense else tidied(matrix, matrix.dtype)
    roles, pieces = roles_of(names, options), spans(*matrix.shape)
    picked = {column: matrix[:, [names.index(column)]] for column in roles}
    others = {column: pd.Series((values if dense else values.toarray()).ravel()) for column, values in picked.items()}
    table, converted = _convert_pandas(others, pieces, options, name)
    chunks = [
        (MatrixChunk if dense else SparseChunk)(span.start, span.stop - span.start, cells[span], names, arrays)
        for span, arrays in zip(pieces, converted, strict=True)
    ]
    for chunk in chunks:
        for position, row in _infinities(chunk.matrix).items():
            table.faults.setdefault(names[position], _infinity(names[position], chunk.start + row, name))
    kinds = {column: table.kinds.get(column, "number") for column in names}
    return replace(
        table, kinds=kinds, chunks=chunks, digest=partial(_matrix_digest, matrix, pieces), named=False, layout=layout
    )


def _as_csr(matrix: Any) -> Any:
    from scipy.sparse import csr_array

    return csr_array(matrix)


def _is_plain(dtype: Any) -> bool:
    """uint64 is not, since it may not fit in int64."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype != np.uint64


def _infinity(column: str, row: int, name: str) -> str:
    return column_fault(column, name, infinity_fault(row_numbers(0)(row)))


def _infinities(matrix: Any) -> dict[int, int]:
    """For each column with an infinity, the first row that has one."""
    dense = isinstance(matrix, np.ndarray)
    if matrix.dtype.kind != "f" or not np.isinf(matrix if dense else matrix.data).any():
        return {}
    rows, columns = (abs(matrix) == np.inf).nonzero()
    return dict(zip(columns[::-1].tolist(), rows[::-1].tolist(), strict=True))


def _converted(
    frame: pl.DataFrame, pieces: Sequence[slice], spelled: Collection[str], options: ReadOptions, name: str
) -> DataTable:
    blocks = (Block(frame[span], row_numbers(span.start), FramePart(frame[span])) for span in pieces)
    return assemble(blocks, Origin(name, str, {}, spelled), options, hold=True)


def _convert_pandas(
    columns: Mapping[str, pd.Series], pieces: Sequence[slice], options: ReadOptions, name: str
) -> tuple[DataTable, list[dict[str, Any]]]:
    """The table of the columns that are not plain numbers, and each of its chunks' arrays."""
    if not columns:
        return DataTable(name, {}, [], str), [{} for _ in pieces]
    frame = pl.DataFrame({column: _cells(values) for column, values in columns.items()})
    # Objects of several types arrive as text, and may be numbers all the same.
    mixed = [c for c, values in columns.items() if values.dtype == object and _inferred(values) != "string"]
    table = _converted(frame, pieces, mixed, options, name)
    for column, values in columns.items():
        if isinstance(values.dtype, pd.PeriodDtype):
            table.spellings[column] = {period.to_timestamp(): str(period) for period in values.dropna().unique()}
    return table, [dict(chunk.arrays) for chunk in table.chunks if isinstance(chunk, HeldChunk)]


def _inferred(values: pd.Series) -> str:
    return str(pd.api.types.infer_dtype(values))


def _cells(values: pd.Series) -> pl.Series:
    if _is_plain(values.dtype):
        return pl.Series(widened(values.to_numpy()), nan_to_null=True)
    if isinstance(values.dtype, pd.CategoricalDtype):
        categories = pd.Series(values.cat.categories)
        cells = _cells(categories)
        if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
            cells = pl.Series(list(map(str, categories)), dtype=pl.Categorical)
        return cells.gather(pl.Series(values.cat.codes.to_numpy()).replace(-1, None))
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    elif isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if _inferred(values) not in ("mixed", "mixed-integer", "interval"):
        try:
            return pl.Series(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # Arrow has no one type for these objects.
            pass
    text = [None if gap else _spelled(cell) for cell, gap in zip(values, values.isna(), strict=True)]
    return pl.Series(text, dtype=pl.String)


def _spelled(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _content_digest(kinds: Mapping[str, Kind], chunks: Sequence[Chunk]) -> str:
    digest = hashlib.sha256(repr(list(kinds.items())).encode())
    for chunk in chunks:
        digest.update(pd.util.hash_pandas_object(chunk.load(list(kinds)), index=False).to_numpy().tobytes())
    return digest.hexdigest()


def _matrix_digest(whole: Any, pieces: Sequence[slice]) -> str:
    digest = hashlib.sha256(f"{whole.dtype} {whole.shape[1]}".encode())
    for span in pieces:
        if isinstance(whole, np.ndarray):
            digest.update(whole[span].tobytes())
        else:
            matrix = whole[span].sorted_indices()
            for values in (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data):
                digest.update(values.tobytes())
    return digest.hexdigest()
