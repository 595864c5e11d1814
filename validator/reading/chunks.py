"""Chunks that hold their rows, and chunks that say where to read them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
import polars as pl

from validator.reading.column_types import ColumnType

CHUNK_ROWS = 250_000
CHUNK_CELLS = 5_000_000
# Streaming has buffers of its own, so holding this many takes no more memory.
HELD_CELLS = 80_000_000


def rows_per_chunk(columns: int) -> int:
    return max(1, min(CHUNK_ROWS, CHUNK_CELLS // max(1, columns)))


def spans(rows: int, columns: int) -> list[slice]:
    size = rows_per_chunk(columns)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def widened(values: Any) -> Any:
    """NumPy numbers as int64, float64, float32 or bool, copied only if they are something else."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf":
        return values
    if values.dtype.kind == "f":
        return values.astype(np.float32 if values.dtype.itemsize <= 4 else np.float64, copy=False)
    return values.astype(np.int64, copy=False)


def _frame(arrays: Mapping[str, Any], rows: int) -> pd.DataFrame:
    return pd.DataFrame(arrays, index=pd.RangeIndex(rows), copy=False)


class Part(Protocol):
    """Consecutive rows of a source, as it stores them."""

    def cells(self, columns: Sequence[str]) -> pl.DataFrame: ...


@dataclass(frozen=True)
class FramePart:
    frame: pl.DataFrame

    def cells(self, columns: Sequence[str]) -> pl.DataFrame:
        return self.frame


@dataclass(frozen=True)
class HeldChunk:
    start: int
    rows: int
    arrays: Mapping[str, Any]

    def load(self, columns: Sequence[str]) -> pd.DataFrame:
        return _frame({column: widened(self.arrays[column]) for column in columns}, self.rows)


@dataclass(frozen=True)
class MatrixChunk:
    """Rows of a matrix, and the few columns of it that are read as labels or dates."""

    start: int
    rows: int
    matrix: Any
    names: list[str]
    converted: Mapping[str, Any]

    def load(self, columns: Sequence[str]) -> pd.DataFrame:
        frame = pd.DataFrame(widened(self._dense(columns)), columns=list(columns), copy=False)
        return frame.assign(**{column: self.converted[column] for column in columns if column in self.converted})

    def _dense(self, columns: Sequence[str]) -> Any:
        return self._picked(columns)

    def _picked(self, columns: Sequence[str]) -> Any:
        return self.matrix if list(columns) == self.names else self.matrix[:, [int(name[1:]) for name in columns]]


class SparseChunk(MatrixChunk):
    def sparse(self, columns: Sequence[str]) -> Any:
        """These columns as a SciPy CSR array, which the caller does not write to."""
        return self._picked(columns)

    def _dense(self, columns: Sequence[str]) -> Any:
        return self._picked(columns).toarray()


@dataclass(frozen=True)
class StreamedChunk:
    start: int
    rows: int
    part: Part
    types: Mapping[str, ColumnType]

    def load(self, columns: Sequence[str]) -> pd.DataFrame:
        cells = self.part.cells(columns) if columns else pl.DataFrame()
        return _frame({column: self.types[column].values(cells[column]) for column in columns}, self.rows)
