"""How the fitted model's answers move when its inputs do."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.sparse import csr_array, csr_matrix, issparse

from validator import AtMost, Cause, Evidence, Measured, Metric, NotApplicable, risk_test, sample_of
from validator.facts import (
    Array,
    Model,
    as_frame,
    dense,
    influence,
    nonzeros,
    plus_columns,
    share_interval,
    show,
    shuffled_within,
    with_values_of,
)

from ..charting import bars_of

MOST_FEATURES = 20
NUDGED = Metric(
    "moved_share",
    "Rows that change cluster under small noise",
    unit="share",
    limit=AtMost(
        low=0.05, medium=0.15, basis="Project default: one bell curve cut in two loses about 2% to this noise."
    ),
    sign="Assignments that move with small noise",
    cause=Cause("sensitive-to-noise", "Small errors in the data change many assignments"),
    meaning="Customers will change cluster for reasons as slight as rounding or timing.",
    remedy="Keep a row in its cluster until it has clearly left.",
)
SHUFFLED = Metric("moved_share", "Rows that change cluster without the feature", unit="share", better="lower")
RELIANCE = Metric(
    "reliance",
    "Leading feature's part of all moves",
    unit="share",
    limit=AtMost(low=0.9, basis="Project default: a dependence that owners should know of, though it may be intended."),
    sign="Assignments that rest on one feature",
    cause=Cause("one-feature", "The assignments rest on one feature"),
    meaning="A fault in this one feed would move most rows, and the other features hardly matter.",
    remedy="Monitor that feature closely, and consider whether a simple rule on it would do.",
)


def _predictor(evidence: Evidence) -> Model:
    model = evidence.subject.need_model()
    if not model.can_predict:
        raise NotApplicable("The model cannot assign changed rows.")
    evidence.need_clusters()
    return model


def _measurements(model: Model, prepared: Any) -> tuple[Array, Array]:
    """The places and the values of the columns that are neither flags nor codes."""
    fewest = min(10, prepared.shape[0] / 2)
    if issparse(prepared):
        places = np.flatnonzero(nonzeros(prepared) + 1 > fewest)
        numbers = dense(csr_array(prepared)[:, places])
    else:
        frame = as_frame(prepared)
        frame = frame.drop(columns=model.category_positions(frame)).select_dtypes("number")
        places, numbers = frame.columns.to_numpy(), frame.to_numpy(np.float64)
    measured = (np.diff(np.sort(numbers, axis=0), axis=0) > 0).sum(axis=0) + 1 > fewest
    return places[measured], numbers[:, measured]


def _nudged(prepared: Any, places: Array, steps: Array) -> Any:
    if issparse(prepared):
        return csr_matrix(plus_columns(prepared, places, steps).tocoo())
    frame = as_frame(prepared)
    changed = pd.concat([frame.drop(columns=places), frame[places].astype(float) + steps], axis=1)[frame.columns]
    return changed.set_axis(prepared.columns, axis=1) if isinstance(prepared, pd.DataFrame) else changed.to_numpy()


@risk_test("PerturbationRobustness", area="stability", metrics=[NUDGED])
def perturbation(evidence: Evidence, *, noise: Annotated[float, Field(gt=0, le=10)] = 0.1) -> Measured:
    """Checks that small errors in the data do not change many assignments.

    Mechanism: Adds noise to each measurement as it reaches the clustering step: by default a tenth of the spread inside
    the row's own cluster. Flags and codes are left alone. The fitted model assigns the rows again.

    Signs of high risk: Many rows change cluster.

    Strengths: Tests the model as deployed, with no refit, and in a unit that owners understand.

    Limitations: Real errors may be larger, or biased. It needs a model that can assign new rows.
    """
    model, rows, rng = _predictor(evidence), sample_of(evidence, 3_000).clustered(), evidence.random("perturbation")
    prepared = model.prepare(rows.inputs(model))
    places, values = _measurements(model, prepared)
    if not len(places):
        raise NotApplicable("Every feature is a flag or a code, to which no small noise can be added.")
    # The difference of two rows of a cluster has that cluster's own shape, whatever it is.
    steps = (
        values[shuffled_within(rows.codes, rng, rows.weights)] - values[shuffled_within(rows.codes, rng, rows.weights)]
    )
    changed = _nudged(prepared, places, np.nan_to_num(steps) * noise / np.sqrt(2))
    share = np.average(model.predict(changed) != model.predict(prepared), weights=rows.weights)
    statement = f"{show(share, 'share')} of rows change cluster under noise of {noise:.0%} of their cluster's spread."
    return Measured(
        [NUDGED.of(share, statement, interval=share_interval(share * len(rows), len(rows)))], statement, sample=rows
    )


@risk_test("FeatureAblation", area="stability", metrics=[SHUFFLED, RELIANCE])
def ablation(evidence: Evidence) -> Measured:
    """Shows how far the assignments rest on each single feature.

    Mechanism: Replaces one feature at a time with another row's value, and counts the rows that the fitted model then
    assigns elsewhere. The twenty features with the most weight in the distances are tried.

    Signs of high risk: One feature accounts for nearly all moves, in a model of three or more.

    Strengths: Says what a broken feed would do, through the whole Pipeline.

    Limitations: Correlated features cover for each other. The model is not fitted again without the feature.
    """
    model, names = _predictor(evidence), evidence.subject.features
    if len(names) < 2:
        raise NotApplicable("There is only one feature.")
    rows = sample_of(evidence, 200 if model.is_costly else int(np.clip(200_000 // len(names), 300, 2_000)))
    inputs = rows.inputs(model)
    donors = shuffled_within(np.zeros(len(rows), int), evidence.random("ablation"), rows.weights)
    usual = model.predict(model.prepare(inputs))

    def moved_without(name: str) -> float:
        changed = with_values_of(donors, inputs, model.columns.index(name))
        return float(np.average(model.predict(model.prepare(changed)) != usual, weights=rows.weights))

    tried = [names[index] for index in np.argsort(-evidence.get(influence).overall, kind="stable")[:MOST_FEATURES]]
    moved: Array = np.array([moved_without(name) for name in tried])
    values = [SHUFFLED.of(share, feature=name) for name, share in zip(tried, moved, strict=True)]
    top = int(moved.argmax())
    summary = (
        f"Without '{tried[top]}', {show(moved[top], 'share')} of rows change cluster."
        if moved.any()
        else "No single feature moves any row."
    )
    if len(names) > 2:
        # Where hardly a row moves, there is no reliance to speak of.
        values.append(RELIANCE.of(moved[top] / max(moved.sum(), 0.1), summary, feature=tried[top]))
    return Measured(
        values, summary, charts=[bars_of("Rows that move when a feature is lost", SHUFFLED, values)], sample=rows
    )
