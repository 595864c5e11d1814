"""The first passes over the rows, which find the space and the clusters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from validator.arrays import Array, row_keys, text_of
from validator.errors import InputError
from validator.matrices import extremes
from validator.models.model import Model
from validator.schema.values import SpaceName, listed
from validator.subject.labels import in_reading_order, same_label
from validator.subject.rows import UNLABELLED, Dataset, Rows
from validator.subject.space import Moments, Space, as_frame, joined, rows_at
from validator.workers import Workers

MAX_CLUSTERS = 1_000
MAX_WIDTH = 20_000
LARGEST_VALUE = 1e100
Levels = dict[int, set[Any]]
# The numeric columns' moments, the count of missing values, and each category's levels.
ColumnFacts = tuple[Moments, int, Levels]


def _numbers(space: Space, frame: pd.DataFrame, table: str) -> Array:
    values = np.asarray((frame[space.numeric] if space.levels else frame).to_numpy(np.float64))
    if len(extreme := np.flatnonzero((np.abs(extremes(values)) > LARGEST_VALUE).any(axis=0))):
        raise InputError(
            f"No distance can be measured in {listed([space.names[space.numeric[i]] for i in extreme])} of {table}: "
            f"there are infinite values, or values past {LARGEST_VALUE:.0e}. Correct them, or the step that makes them."
        )
    return values


def _within_limit(space: Space, levels: Levels) -> Levels:
    if len(space.numeric) + sum(map(len, levels.values())) > MAX_WIDTH:
        widest = max(levels, key=lambda column: len(levels[column]), default=None)
        blame = "" if widest is None else f" '{space.names[widest]}' has the most different values."
        raise InputError(
            f"Once encoded, the features take more than {MAX_WIDTH:,} columns, which is the limit.{blame} "
            "Leave such columns out with --exclude, or reduce them in the Pipeline."
        )
    return levels


def _column_facts(space: Space, table: str, rows: Rows) -> ColumnFacts:
    if issparse(prepared := rows.prepared) and not space.levels and not np.any(np.abs(prepared.data) > LARGEST_VALUE):
        return Moments.of_sparse(prepared, rows.weights), int(np.isnan(prepared.data).sum()), {}
    rows.need_room(space.width)
    frame = as_frame(prepared)
    levels = {column: set(frame[column].dropna().unique()[: MAX_WIDTH + 1]) for column in space.levels}
    numbers = _numbers(space, frame, table)
    return Moments.of(numbers, rows.weights), int(np.isnan(numbers).sum()), _within_limit(space, levels)


def _merge_facts(space: Space, first: ColumnFacts, second: ColumnFacts) -> ColumnFacts:
    levels = {column: seen | second[2][column] for column, seen in first[2].items()}
    return first[0] + second[0], first[1] + second[1], _within_limit(space, levels)


def _missing(space: Space, table: str, rows: Rows) -> int:
    return (
        _column_facts(space, table, rows)[1]
        if issparse(rows.prepared)
        else int(np.isnan(_numbers(space, as_frame(rows.prepared), table)).sum())
    )


def missing_in_space(dataset: Dataset, workers: Workers) -> int:
    """Counts missing values, and refuses values between which no distance can be measured."""
    assert dataset.view.space
    return dataset.scan(workers, partial(_missing, dataset.view.space, dataset.table.name))


def _output_names(dataset: Dataset, width: int) -> tuple[str, ...]:
    """What each column of the space is called: its feature's name, for as long as the steps can tell."""
    model, names = dataset.view.model, list(dataset.view.features)
    if model is not None and dataset.view.in_model_space:
        names = model.space_names(names)
    return tuple(names if len(set(names)) == len(names) == width else (f"dimension {i + 1}" for i in range(width)))


def _categorical(frame: pd.DataFrame, model: Model | None) -> list[int]:
    if model:
        return model.category_positions(frame)
    return [column for column, dtype in enumerate(frame.dtypes) if not pd.api.types.is_numeric_dtype(dtype)]


def _empty_space(dataset: Dataset, name: SpaceName) -> Space:
    """The space's shape, from the first rows alone, so that one past the limit is refused at once."""
    model = dataset.view.model if dataset.view.in_model_space else None
    head = dataset.table.chunks[0].load(dataset.view.features).head(20)
    frame = as_frame(model.prepare(head) if model else head)
    levels: dict[int, list[Any]] = {column: [] for column in _categorical(frame, model)}
    numeric = [column for column in frame.columns if column not in levels]
    metric, options = model.metric if model else ("euclidean", {})
    weight = model.level_weight if model else 1.0
    names, moments = _output_names(dataset, frame.shape[1]), Moments.of(np.zeros((0, len(numeric))))
    space = Space(name, names, numeric, moments, levels, metric, options, weight)
    _within_limit(space, {})
    return space


def _products(space: Space, rows: Rows) -> Array:
    rows.need_room(space.width)
    centred = space.points(rows.prepared) - space.moments.mean
    return np.asarray(centred.T @ centred)


def _with_usable_metric(space: Space, dataset: Dataset, workers: Workers) -> Space:
    from sklearn.neighbors import VALID_METRICS

    if not callable(space.metric) and space.metric not in {*VALID_METRICS["brute"], *VALID_METRICS["ball_tree"]}:
        raise InputError(
            f"The model's metric, '{space.metric}', is not a distance that scikit-learn knows. "
            "Choose --space raw or --space standard to measure straight-line distances."
        )
    # Given no scale, SciPy takes these two from the fitted rows. Every sample must then use that same scale.
    if space.metric in ("seuclidean", "mahalanobis") and not space.metric_options:
        covariance = dataset.scan(workers, partial(_products, space)) / max(dataset.rows - 1, 1)
        scale = (
            {"V": np.diag(covariance).copy()} if space.metric == "seuclidean" else {"VI": np.linalg.pinv(covariance)}
        )
        return replace(space, metric_options=scale)
    return space


def fit_space(dataset: Dataset, name: SpaceName, workers: Workers) -> tuple[Dataset, Space, int]:
    """The data set with its width, the space, and how many values are missing in it."""
    space = _empty_space(dataset, name)
    dataset = replace(dataset, width=max(dataset.width, space.width))
    facts = partial(_column_facts, space, dataset.table.name)
    moments, missing, seen = dataset.scan(workers, facts, partial(_merge_facts, space))
    space = replace(space, moments=moments, levels={column: sorted(seen[column], key=text_of) for column in seen})
    if space.width == 0:
        raise InputError(f"The features of {dataset.table.name} hold no values. Check --features and --exclude.")
    dataset = replace(dataset, width=max(dataset.width, space.width))
    return dataset, _with_usable_metric(space, dataset, workers), missing


def too_many_clusters(source: str) -> str:
    return (
        f"{source} gives more than {MAX_CLUSTERS:,} clusters, which is the limit. "
        "Check that it holds cluster labels, not an identifier or a measurement."
    )


def _tally_labels(source: str, rows: Rows) -> Counter[str | None]:
    codes, labels = rows.labels
    if len(labels) > MAX_CLUSTERS + 1:
        raise InputError(too_many_clusters(source))
    sums = np.array([np.bincount(codes + 1, rows.weights**power, len(labels) + 1) for power in range(3)])
    tally: Counter[str | None] = Counter()
    for label, column in zip([None, *labels], sums.T, strict=True):
        tally[label] += column
    return tally


def count_clusters(dataset: Dataset, source: str, workers: Workers, known: tuple[str, ...] = ()) -> Dataset:
    found = dataset.scan(workers, partial(_tally_labels, source))
    labels = [label for label in found if label is not None]
    noise = [label for label in labels if same_label(label, dataset.view.noise_label)]
    clusters = (*known, *in_reading_order(set(labels) - {*noise, *known}))
    if len(clusters) > MAX_CLUSTERS:
        raise InputError(too_many_clusters(source))
    by_code: list[Sequence[str | None]] = [[None], noise, *([label] for label in clusters)]
    tally = np.array([sum((found[label] for label in each), np.zeros(3)) for each in by_code]).T
    return replace(dataset.seen_as(clusters=clusters), tally=tally)


class Preview(NamedTuple):
    """A few rows, ready for the space, with their cluster codes and the user's weights."""

    prepared: Any
    codes: Array
    weights: Array


def _preview(chance: Array, rows: Rows) -> list[Preview]:
    kept = np.flatnonzero(row_keys(rows.start, len(rows), 0) < chance[rows.codes - UNLABELLED])
    return [Preview(rows_at(rows.prepared, kept), rows.codes[kept], rows.weights[kept])]


def preview(dataset: Dataset, rows: int, workers: Workers, of_each: int = 0) -> Preview:
    """About `rows` rows, and at least about `of_each` of a cluster. They are the same under every seed."""
    share = min(rows, max(200, 10_000_000 // dataset.width)) / dataset.rows
    chance = np.maximum(share, of_each / np.maximum(dataset.tally[0], 1))
    frames, *arrays = zip(*dataset.scan(workers, partial(_preview, chance)), strict=True)
    return Preview(joined(frames), *map(np.concatenate, arrays))
