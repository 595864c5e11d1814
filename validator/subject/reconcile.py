"""The tables and models made ready for each other, with every problem that shows before a model is applied."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from validator.arrays import text_of
from validator.errors import InputError
from validator.matrices import dense
from validator.models.categories import Categories
from validator.models.model import Model
from validator.reading.table import DataTable
from validator.schema.config import Inputs
from validator.subject.cells import with_gaps, with_leading_zeros
from validator.subject.columns import ROWS_FOR_A_TRIAL, Layout, find_layout, match_later
from validator.subject.restated import without_restated
from validator.subject.role_columns import Spellings, problems_with_weights, with_classes, with_keys, with_protected
from validator.subject.sources import Sources
from validator.subject.space import as_frame
from validator.workers import Workers


@dataclass(frozen=True)
class Reconciled:
    """`later_columns` maps the data's name for a column to the later sample's."""

    layout: Layout
    data: DataTable
    spellings: Spellings
    zero_padded: dict[str, int]
    later: DataTable | None = None
    later_columns: dict[str, str] = field(default_factory=dict)


def _with_codes(table: DataTable, codes: dict[str, Categories], problems: list[str]) -> DataTable:
    for name, categories in codes.items():
        if categories.values and categories.survives_tidying:
            table = with_gaps(table, name, categories.spellings)
        elif categories.values and {"encoding", "sheet"} & set(table.layout):
            problems.append(
                f"The model has categories of '{name}' that differ only in spaces, which {table.name} does not "
                "keep apart. Pass the rows as Parquet or as a frame."
            )
    return table


def _fitness(model: Model, table: DataTable) -> tuple[int, float]:
    """How well the model does on the first rows: how many of its columns vary, then how near its centres they lie."""
    try:
        prepared = model.prepare(table.chunks[0].load(model.columns).head(ROWS_FOR_A_TRIAL))
        labels = pd.Series(model.predict(prepared) if model.can_predict else [0]).map(text_of)
        frame, centres = as_frame(prepared), model.fit_record.centres
        varying = int((frame.nunique() > 1).sum())
        if not centres:
            return varying, labels.nunique()
        return varying, -float(np.square(dense(frame) - np.array([centres[label] for label in labels])).mean().round(9))
    except Exception:
        return -1, 0


def _codes_with_zeros(table: DataTable, model: Model | None) -> dict[str, int]:
    """A model's own function does not say whether it was fitted on "01" or on 1, so both are tried."""
    if model is None or any(name in table.faults for name in model.columns):
        return {}
    widths = {
        name: table.zero_padded[name]
        for position, name in enumerate(model.columns)
        if name in table.zero_padded and position not in model.categories
    }
    choices = [{}, *({name: width} for name, width in widths.items()), widths]
    return max(choices, key=lambda choice: _fitness(model, with_leading_zeros(table, choice))) if widths else {}


def _faults(table: DataTable, columns: list[str]) -> list[str]:
    return [table.faults[name] for name in columns if name in table.faults]


def reconcile_later(
    known: Reconciled, later: DataTable, workers: Workers, notes: list[str], problems: list[str]
) -> Reconciled:
    """`known` with this later sample: its columns found, and its codes and labels spelled as the data's are."""
    data, layout = known.data, known.layout
    matched = match_later(later, data, layout, notes, problems)
    columns = {name: matched[name] for name in layout.used if name in matched}
    features = {name: columns[name] for name in layout.features if name in columns}
    codes = layout.text_categories
    later = _with_codes(later, {there: codes[name] for name, there in features.items() if name in codes}, problems)
    later = with_leading_zeros(later, {columns[n]: width for n, width in known.zero_padded.items() if n in columns})
    problems += _faults(later, list(columns.values()))
    problems += [
        f"Column '{name}' holds {data.kinds[name]} values in {data.name} but {later.kinds[there]} "
        f"values in {later.name}. Export both the same way."
        for name, there in features.items()
        if data.kinds[name] != later.kinds[there]
        and name not in codes
        and not (name in data.faults or there in later.faults)
        and later.chunks[0].load([there])[there].notna().any()
    ]
    problems += problems_with_weights(later, columns.get(layout.roles.weights or ""), workers)
    later, _ = with_classes(later, layout, columns, known.spellings, workers, notes, problems)
    return replace(known, later=with_keys(later, layout, columns), later_columns=columns)


def _problems_with_labels_alone(inputs: Inputs) -> list[str]:
    problems = []
    if inputs.labels is None:
        problems.append(
            "There is nothing to validate. Give the fitted model with --model, or its labels with --labels."
        )
    if inputs.space == "model":
        problems.append("--space model needs --model. With labels alone, choose raw or standard.")
    return problems


def reconcile(
    sources: Sources, inputs: Inputs, workers: Workers, notes: list[str], model_to_come: bool = False
) -> Reconciled:
    problems = [] if sources.model or model_to_come else _problems_with_labels_alone(inputs)
    layout = find_layout(sources.data, sources.model, sources.champion, inputs, notes, problems)
    roles, data = layout.roles, _with_codes(sources.data, layout.text_categories, problems)
    if roles.labels and not (layout.model or inputs.features):
        layout = replace(layout, features=without_restated(data, roles.labels, layout.features, notes, problems))
    problems += _faults(data, layout.used) + problems_with_weights(data, roles.weights, workers)
    if roles.target and data.kinds[roles.target] == "date":
        problems.append(f"--target needs a number or a class, but '{roles.target}' holds dates. Derive one from it.")
    zero_padded, columns = _codes_with_zeros(data, layout.model), {name: name for name in layout.used}
    data = with_protected(with_keys(with_leading_zeros(data, zero_padded), layout, columns), layout, notes, problems)
    data, spellings = with_classes(data, layout, columns, None, workers, notes, problems)
    found = Reconciled(layout, data, spellings, zero_padded)
    if sources.current and layout.features:
        found = reconcile_later(found, sources.current, workers, notes, problems)
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return found
