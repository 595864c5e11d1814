"""A data set as chunks of rows, each of which can give its features, its points and its clusters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import chain, groupby
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from validator.arrays import Array, ratio
from validator.matrices import Matrix, dense, named_columns, stacked
from validator.models.model import Model
from validator.reading.table import Chunk, DataTable
from validator.subject.cells import sparse_columns
from validator.subject.labels import factorize, same_label
from validator.subject.space import Space, row_major
from validator.workers import Workers

Part = TypeVar("Part")
NOISE, UNLABELLED = -1, -2
CELLS_KEPT_IN_MEMORY = 30_000_000
CELLS_IN_A_CHUNK = 10_000_000
SPARSE_ROWS_AT_ONCE = 5_000


def add(first: Any, second: Any) -> Any:
    """The default merge: numbers, arrays and counters add, lists join, and tuples merge item by item."""
    if isinstance(first, tuple):
        return tuple(map(add, first, second))
    if isinstance(first, Counter):
        first.update(second)
        return first
    return first + second


class Labeller(Protocol):
    """Gives one label for each row of a chunk."""

    def __call__(self, rows: Rows) -> Any: ...


@dataclass(frozen=True)
class View:
    """How to read a data set's rows. `columns` maps our name for a column to its name in this table."""

    columns: dict[str, str]
    features: tuple[str, ...]
    model: Model | None = None
    in_model_space: bool = False
    space: Space | None = None
    labeller: Labeller | None = None
    noise_label: str = "-1"
    clusters: tuple[str, ...] = ()
    # Points by row position, in place of those that the model gives: for rows that it should not have seen.
    places: Array | None = None
    weights: str | None = None
    weight_unit: float = 1.0

    def in_table(self, names: Sequence[str]) -> list[str]:
        return [self.columns[name] for name in names]


class _TooManyCells(BaseException):
    """Sparse chunks that were joined are wanted dense. It passes any handler in a test, and `scan` takes them apart."""


class Rows:
    """One chunk. Everything is worked out on first use; callers do not write to what they get.

    What takes no more than `room` cells for each row goes into `kept`, for later passes.
    """

    def __init__(self, view: View, chunk: Chunk, kept: dict[Any, Any] | None = None, room: float = 0) -> None:
        self.view, self._chunk, self.start, self._room = view, chunk, chunk.start, room
        self._kept: dict[Any, Any] = {} if kept is None else kept
        self._known = dict(self._kept)

    def __len__(self) -> int:
        return self._chunk.rows

    def _once(self, key: Any, compute: Callable[[], Part]) -> Part:
        if key not in self._known:
            self._known[key] = compute()
            # The size of a sparse matrix is that of its non-zeros.
            if getattr(self._known[key], "size", len(self)) <= self._room * len(self):
                self._kept[key] = self._known[key]
        answer: Part = self._known[key]
        return answer

    def need_room(self, width: int) -> None:
        """To be called before this many columns are made dense."""
        if isinstance(self._chunk, _Joined) and len(self) * width > CELLS_IN_A_CHUNK:
            raise _TooManyCells

    def columns(self, names: Sequence[str]) -> pd.DataFrame:
        self.need_room(len(names))
        return self._chunk.load(self.view.in_table(names)).set_axis(list(names), axis=1)

    def column(self, name: str) -> pd.Series:
        return self.columns([name])[name]

    @property
    def frame(self) -> pd.DataFrame:
        """The features, in business units."""
        return self._once("frame", lambda: self.columns(self.view.features))

    @property
    def sparse(self) -> Any:
        """The features as a CSR array if they were given as a sparse matrix, and otherwise None."""
        return self._once("sparse", lambda: sparse_columns(self._chunk, self.view.in_table(self.view.features)))

    def numbers(self, names: Sequence[str]) -> Matrix:
        """These numeric features as floats, which are sparse if they were given so."""
        if self.sparse is None:
            return self.frame[list(names)].to_numpy(np.float64)
        return named_columns(self.sparse, self.view.features, names)

    def inputs(self, model: Model) -> Any:
        """What `model.prepare` takes: a sparse matrix where it can, and otherwise a frame."""
        has_features = tuple(model.columns) == self.view.features
        if model.takes_sparse and has_features and self.sparse is not None:
            return self.sparse
        return self.frame if has_features else self.columns(model.columns)

    def prepared_by(self, model: Model) -> Any:
        if model is self.view.model:
            return self._once("prepared", lambda: row_major(model.prepare(self.inputs(model))))
        return model.prepare(self.inputs(model))

    @property
    def prepared(self) -> Any:
        """What the space encodes: the final step's input, or the features as they are."""
        if not (self.view.model and self.view.in_model_space):
            return self.frame if self.sparse is None else self.sparse
        if self.view.places is not None:
            return self.view.places[self.start : self.start + len(self)]
        return self.prepared_by(self.view.model)

    @property
    def points(self) -> Array:
        """The rows in the space where distances are measured."""
        space = self.view.space
        assert space
        self.need_room(space.width)
        return self._once(("points", space.name, space.description), lambda: space.points(self.prepared))

    @property
    def matrix(self) -> Matrix:
        """The points, as a CSR array where they reach the space as one and it leaves zeros as they are."""
        assert self.view.space
        if not self.view.space.keeps_sparse(self.prepared):
            return self.points
        return self._once("matrix", partial(self.view.space.matrix, self.prepared))

    def frame_at(self, positions: Array) -> pd.DataFrame:
        """Some rows of `frame`, without making the others dense."""
        if self.sparse is None:
            return self.frame.iloc[positions].reset_index(drop=True)
        return pd.DataFrame(dense(self.sparse[positions]), columns=self.view.features, copy=False)

    def matrix_at(self, positions: Array) -> Matrix:
        """Some rows of `matrix`, without making the others dense."""
        assert self.view.space
        if not issparse(prepared := self.prepared):
            return self.points[positions]
        return self.view.space.matrix(prepared.tocsr()[positions])

    @property
    def weights(self) -> Array:
        """How many members of the population each row stands for: ones, unless the table has a column of weights."""
        if self.view.weights not in self.view.columns:
            return np.ones(len(self))
        name, unit = str(self.view.weights), self.view.weight_unit
        return self._once("weights", lambda: np.asarray(self.column(name), np.float64) / unit)

    @property
    def labels(self) -> tuple[Array, list[str]]:
        labeller = self.view.labeller
        assert labeller
        return self._once("labels", lambda: factorize(labeller(self)))

    @property
    def codes(self) -> Array:
        """Each row's position in the list of clusters, or NOISE, or UNLABELLED."""
        local, labels = self.labels
        position = {label: code for code, label in enumerate(self.view.clusters)}
        codes = [NOISE if same_label(label, self.view.noise_label) else position[label] for label in labels]
        return np.asarray(np.array([*codes, UNLABELLED])[local])


@dataclass(frozen=True)
class Piece:
    """The rows of a chunk at these positions."""

    whole: Chunk
    positions: slice | Array
    start: int
    rows: int

    def load(self, columns: Sequence[str]) -> pd.DataFrame:
        return self.whole.load(columns).iloc[self.positions].reset_index(drop=True)

    def sparse(self, columns: Sequence[str]) -> Any:
        whole = sparse_columns(self.whole, columns)
        return None if whole is None else whole[self.positions]


@dataclass(frozen=True)
class _Joined:
    """Consecutive sparse chunks as one. Each is small enough to be made dense, but has a cost for every column."""

    parts: Sequence[Chunk]
    start: int
    rows: int

    def load(self, columns: Sequence[str]) -> pd.DataFrame:
        return pd.concat([part.load(columns) for part in self.parts], ignore_index=True)

    def sparse(self, columns: Sequence[str]) -> Any:
        parts = [sparse_columns(part, columns) for part in self.parts]
        return None if parts[0] is None else stacked(parts)


def only_rows(table: DataTable, kept: Array) -> DataTable:
    """The table cut down to the rows where `kept` is true."""
    chunks, start = [], 0
    for chunk in table.chunks:
        if len(positions := np.flatnonzero(kept[chunk.start : chunk.start + chunk.rows])):
            chunks.append(Piece(chunk, positions, start, len(positions)))
            start += len(positions)
    return replace(table, chunks=chunks)


def _apply(of_chunk: Callable[[Rows], Part], view: View, job: tuple[Chunk, dict[Any, Any] | None, float]) -> list[Part]:
    try:
        return [of_chunk(Rows(view, *job))]
    except _TooManyCells:
        assert isinstance(job[0], _Joined)
        return [of_chunk(Rows(view, part)) for part in job[0].parts]


@dataclass(frozen=True)
class Dataset:
    """`sizes` counts rows, and `mass` adds up their weights. Both follow `clusters`.

    A later sample lists the data's clusters first, then any of its own.
    """

    table: DataTable
    view: View
    width: int
    # Rows, summed weights and summed squared weights. The columns are the codes, from UNLABELLED up.
    tally: Array = field(default_factory=lambda: np.zeros((3, 2)))
    _kept: dict[tuple[int, int], dict[Any, Any]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.table.rows

    @property
    def sizes(self) -> Array:
        return self.tally[0, 2:].astype(np.int64)

    @property
    def noise(self) -> int:
        return int(self.tally[0, NOISE - UNLABELLED])

    @property
    def unlabelled(self) -> int:
        return int(self.tally[0, 0])

    @property
    def weighted(self) -> bool:
        return self.has(self.view.weights)

    @property
    def mass(self) -> Array:
        return self.tally[1, 2:]

    @property
    def total_mass(self) -> float:
        """Of all rows, noise and unlabelled ones included."""
        return float(self.tally[1].sum())

    @property
    def effective_sizes(self) -> Array:
        """For intervals: how many equally weighted rows would be as precise (Kish's effective sample size)."""
        return np.asarray(np.nan_to_num(ratio(np.square(self.mass), self.tally[2, 2:])))

    @property
    def precision(self) -> float:
        """A mass times this is an effective number of rows. It is 1 without weights."""
        return self.effective_rows / self.total_mass

    @property
    def effective_rows(self) -> float:
        return self.total_mass**2 / float(self.tally[2].sum())

    @property
    def clusters(self) -> list[str]:
        return list(self.view.clusters)

    def has(self, column: str | None) -> bool:
        return column in self.view.columns

    def seen_as(self, **changes: Any) -> Dataset:
        return replace(self, view=replace(self.view, **changes))

    def _chunks(self) -> list[Chunk]:
        # A space can be so much wider than the table that a whole chunk would not fit.
        most = max(1, CELLS_IN_A_CHUNK // self.width)
        chunks = [
            chunk
            if chunk.rows <= most
            else Piece(chunk, slice(first, first + most), chunk.start + first, min(most, chunk.rows - first))
            for chunk in self.table.chunks
            for first in range(0, chunk.rows, most)
        ]
        if (
            self.rows * self.width <= CELLS_KEPT_IN_MEMORY
            or sparse_columns(chunks[0], self.view.in_table(self.view.features)) is None
        ):
            return chunks
        runs = [list(run) for _, run in groupby(chunks, lambda chunk: chunk.start // SPARSE_ROWS_AT_ONCE)]
        return [_Joined(run, run[0].start, sum(chunk.rows for chunk in run)) for run in runs]

    def scan(
        self, workers: Workers, of_chunk: Callable[[Rows], Part], merge: Callable[[Part, Part], Part] = add
    ) -> Part:
        room = CELLS_KEPT_IN_MEMORY / self.rows
        jobs = [
            (chunk, None if workers.remote else self._kept.setdefault((chunk.start, chunk.rows), {}), room)
            for chunk in self._chunks()
        ]
        return reduce(merge, chain.from_iterable(workers.map(partial(_apply, of_chunk, self.view), jobs)))
