from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from validator import (
    AtMost,
    Cause,
    Evidence,
    Measured,
    Metric,
    NotApplicable,
    Observation,
    Rows,
    Unless,
    risk_test,
    sample_of,
)
from validator.facts import Array, Offsets, Sample, crosstab_with, show, squared_norms

from ..matching import Matching
from .later_labels import LATER_MISMATCH, LATER_RENUMBERED, later_labels

ROWS_SCORED_AGAIN = 600
BATCH = Cause("order-dependent", "A row's cluster depends on the rows scored with it")
MISMATCH = Metric(
    "mismatch_share",
    "Recorded labels that the model does not reproduce",
    unit="share",
    limit=AtMost(
        low=0, medium=0.005, high=0.05, basis="Project default: rounding moves only the odd row on a boundary."
    ),
    sign="Recorded labels that the model does not reproduce",
    cause=Cause("labels-not-reproduced", "The labels in use did not come from this model"),
    meaning="What was validated is not what assigned the rows, so neither vouches for the other.",
    remedy="Find the model version and the preprocessing that made the labels, or label the rows again.",
)
SWAPPED = Metric(
    "swapped_labels",
    "Labels that mean another cluster in the model",
    unit="count",
    limit=AtMost(medium=0, basis="Project default: the same name must not mean two clusters."),
    sign="Clusters numbered differently",
    cause=Cause("labels-renumbered", "The recorded labels number the clusters differently"),
    meaning="Whatever is keyed on a cluster's number would reach the wrong rows once the model labels them.",
    remedy="Agree one numbering, and store the mapping with the model.",
    unless=[Unless(metric=MISMATCH.name, above=0.05, severity=None, reason="These labels are not the model's at all.")],
)
ORDER = Metric(
    "order_dependent_share",
    "Rows whose cluster depends on order or batch",
    unit="share",
    limit=AtMost(medium=0.003, high=0.05, basis="Project default: a row's cluster should depend on that row alone."),
    sign="Answers that depend on row order or batch",
    cause=BATCH,
    meaning="The same customer can land in different clusters from one run to the next.",
    remedy="Look for a step that fits, ranks or draws at random while predicting.",
)
PLACE = Metric(
    "displaced_share",
    "Rows whose place in the model's space depends on order or batch",
    unit="share",
    limit=AtMost(low=0.01, basis="Project default: such rows change cluster as soon as one lies near a boundary."),
    sign="Places that depend on row order or batch",
    cause=BATCH,
    meaning="None of these rows need change cluster, but a customer near a boundary can.",
    remedy="Score the whole book in one batch and store the labels, or use steps that treat each row alone.",
)


def _labels_at(positions: Array, rows: Rows) -> list[Array]:
    """What the model says of these rows when it scores them amid their whole chunk, as it did for this report."""
    model, here = rows.view.model, positions[(positions >= rows.start) & (positions < rows.start + len(rows))]
    assert model
    return [model.predict(rows.prepared_by(model))[here - rows.start]] if len(here) else []


def _as_strangers(evidence: Evidence, rows: Sample) -> Any:
    """In this report an embedding's fitted rows keep their fitted places, but in use they do so only all together.

    A change in the fifth digit makes it place them as it would in any other batch.
    """
    model = evidence.subject.need_model()
    if not model.is_embedded or model.supervised:
        return rows.inputs(model)
    frame, codes = rows.frame, {model.columns[position] for position in model.categories}
    names = [name for name in evidence.subject.numeric_features if name not in codes]
    factors = evidence.random("strangers").uniform(1 - 1e-5, 1 + 1e-5, (len(frame), len(names)))
    return pd.concat([frame.drop(columns=names), frame[names] * factors], axis=1)


def _order_dependence(evidence: Evidence) -> tuple[Observation, Observation]:
    subject, model, rows = evidence.subject, evidence.subject.need_model(), sample_of(evidence, ROWS_SCORED_AGAIN)
    rows = rows.take(np.argsort(rows.positions))
    usual = np.concatenate(evidence.scan(partial(_labels_at, rows.positions)))
    has_places = subject.data.view.in_model_space and subject.data.view.places is None
    # Sorted batches are unlike each other, which exposes a step that rescales whatever it is given.
    batches = [np.arange(len(rows))[::-1], *np.array_split(np.argsort(usual.astype(str), kind="stable"), 4)]
    inputs = _as_strangers(evidence, rows)
    changed, displaced = np.zeros((2, len(rows)), bool)
    room = 1e-6 * Offsets.of(rows.matrix).squares.mean() if has_places else 0
    for batch in filter(len, batches):
        prepared = model.prepare(inputs[batch] if issparse(inputs) else inputs.iloc[batch].reset_index(drop=True))
        changed[batch] |= model.predict(prepared) != usual[batch]
        if has_places:
            displaced[batch] |= squared_norms(subject.space.matrix(prepared) - rows.matrix[batch]) > room
    order, place = (np.average(each, weights=rows.weights) for each in (changed, displaced))
    when = f"of {len(rows):,} rows {{}} when scored in another order or batch."
    return (
        ORDER.of(order, f"{show(order, 'share')} {when.format('change cluster')}"),
        PLACE.of(place, f"{show(place, 'share')} {when.format('move in the space of the model')}"),
    )


def _recorded_labels(evidence: Evidence) -> Measured:
    assert evidence.subject.model_labels
    matching = Matching.of(evidence, evidence.get(crosstab_with, evidence.subject.model_labels, "The model"))
    moved = show(matching.moved_share, "share")
    # Labels from 1 beside a model that counts from 0, or names for its numbers, confuse nobody.
    swapped = matching.renamed if set(matching.levels) == set(evidence.clusters) else []
    renaming = f"The model's numbers differ from the recorded ones: {matching.renaming}." if swapped else None
    return Measured(
        [
            MISMATCH.of(
                matching.moved_share, f"The model gives {moved} of rows another cluster than the recorded one."
            ),
            SWAPPED.of(len(swapped), renaming),
        ],
        f"The model reproduces {show(1 - matching.moved_share, 'share')} of the data's recorded labels.",
        charts=[matching.chart("Recorded labels against the model's", "Recorded label", "The model's label")],
    )


def _order_and_batch(evidence: Evidence) -> Measured:
    order, place = _order_dependence(evidence)
    rows = sample_of(evidence, ROWS_SCORED_AGAIN)
    summary = f"Order and batch change no answer in {len(rows):,} rows."
    if order.value or place.value:
        summary = str((order if order.value else place).statement)
    return Measured([order, place], summary, sample=rows)


@risk_test(
    "AssignmentReplication",
    area="implementation",
    metrics=[MISMATCH, SWAPPED, ORDER, PLACE, LATER_MISMATCH, LATER_RENUMBERED],
    monitors=[LATER_MISMATCH, LATER_RENUMBERED],
)
def measure(evidence: Evidence) -> Measured:
    """Checks that the model reproduces the recorded labels, and gives each row the same cluster every time.

    Mechanism: The model's clusters are paired one to one with the recorded ones, and all rows outside the pairs are
    counted. A later sample's recorded labels are held to the same pairs. With no model to ask, a later row is expected
    in the cluster that its nearest rows in the data all share, and the data's own rate of exceptions is taken off. A
    few hundred rows are also scored again, in reverse order and in unlike batches.

    Signs of high risk: The model does not reproduce the recorded labels; the same label means another cluster;
    answers change with row order or batch.

    Strengths: Catches a wrong model version or changed preprocessing, however tidy the labels look.

    Limitations: The data's labels can be checked only against a model. It does not run the production system.

    Sources: Process verification, in section V of SR 11-7, Guidance on Model Risk Management.
    """
    subject, parts = evidence.subject, []
    if subject.roles.labels and subject.model_labels:
        parts.append(evidence.get(_recorded_labels))
    if subject.current and subject.current.has(subject.roles.labels):
        parts.append(later_labels(evidence))
    if subject.model and subject.model.can_predict:
        parts.append(evidence.get(_order_and_batch))
    if not parts:
        subject.need_model()
        raise NotApplicable("The model cannot assign rows, and has no labels of its own to set beside recorded ones.")
    return Measured(
        [value for part in parts for value in part.observations()],
        " ".join(part.summary for part in parts),
        charts=[chart for part in parts for chart in part.charts],
        sample=parts[-1].sample,
    )
