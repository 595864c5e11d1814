"""A later sample, read and labelled as the data is."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from validator.errors import InputError
from validator.reading.table import DataTable
from validator.schema.values import counted
from validator.subject.failures import blaming, check_categories
from validator.subject.first_pass import count_clusters, missing_in_space, preview
from validator.subject.labellers import Nearest, Predicted, Recorded, Renamed
from validator.subject.labels import factorize
from validator.subject.reconcile import Reconciled, reconcile_later
from validator.subject.rows import Dataset, Labeller, Rows
from validator.subject.subject import Subject
from validator.subject.weighting import weighted
from validator.workers import Workers

ROWS_FOR_NEAREST = 20_000
NEAREST_ROWS_OF_A_RARE_CLUSTER = 100


def _label_pairs(model_labels: Labeller, rows: Rows) -> Counter[tuple[str, str]]:
    (own, own_names), (recorded, recorded_names) = factorize(model_labels(rows)), rows.labels
    kept = (own >= 0) & (recorded >= 0)
    pairs, counts = np.unique(own[kept] * len(recorded_names) + recorded[kept], return_counts=True)
    cells = (divmod(int(pair), len(recorded_names)) for pair in pairs)
    return Counter({(own_names[a], recorded_names[b]): int(n) for (a, b), n in zip(cells, counts, strict=True)})


def _renaming(data: Dataset, model_labels: Labeller, workers: Workers) -> dict[str, str]:
    """The recorded label that most often stands beside each of the model's."""
    pairs = data.scan(workers, partial(_label_pairs, model_labels))
    return {own: recorded for (own, recorded), _ in reversed(pairs.most_common())}


def new_row_labeller(data: Dataset, workers: Workers) -> Labeller:
    model, space = data.view.model, data.view.space
    assert model and space
    if model.can_predict:
        own = Predicted(model)
        return Renamed(own, _renaming(data, own, workers)) if isinstance(data.view.labeller, Recorded) else own
    prepared, codes, _ = preview(data, ROWS_FOR_NEAREST, workers, NEAREST_ROWS_OF_A_RARE_CLUSTER)
    labels = np.array([*data.clusters, None, data.view.noise_label], object)[codes]
    return Nearest.among(space.for_pairs(space.matrix(prepared)), labels, space.metric, space.metric_options)


def with_reconciled_later(subject: Subject, found: Reconciled, workers: Workers, notes: list[str]) -> Subject:
    assert found.later
    data, model, recorded = subject.data, subject.model, subject.roles.labels
    labeller = Recorded(recorded) if recorded and recorded in found.later_columns else subject.new_row_labels()
    if isinstance(labeller, Nearest):
        notes.append(
            "The model cannot assign new rows, so each later row took the label of its nearest row in the data."
        )
    view = replace(data.view, columns=found.later_columns, labeller=labeller, places=None)
    later, _ = weighted(Dataset(found.later, view, data.width), workers, notes)
    if model:
        check_categories(model, "model", later, workers, notes)
    with blaming("model", model, later, workers):
        if missing := missing_in_space(later, workers):
            notes.append(f"In the later sample, {counted(missing, 'missing value')} took the data's mean.")
        later = count_clusters(later, later.table.name, workers, data.view.clusters)
    return replace(subject, current=later, current_notes=tuple(notes))


def with_later(subject: Subject, table: DataTable, workers: Workers) -> Subject:
    """The same subject with this table as its later sample. No work on the data is done twice."""
    notes: list[str] = []
    problems: list[str] = []
    found = reconcile_later(subject.reconciled, table, workers, notes, problems)
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return with_reconciled_later(subject, found, workers, notes)
