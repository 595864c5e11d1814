"""Copies of the model fitted again through all its steps, on a sample that stands for the same population."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from validator.arrays import Array
from validator.errors import NotApplicable
from validator.facts.evidence import Evidence
from validator.facts.sample import Sample
from validator.facts.sampling import sample_of
from validator.models.model import Model
from validator.models.refitting import is_mostly_zeros
from validator.models.steps import as_csr
from validator.subject.labels import factorize, same_label
from validator.subject.rows import UNLABELLED

ROWS = 3_000
ROWS_FOR_EACH_CLUSTER = 40


def refit_sample(evidence: Evidence, times: int = 1, of_each: int = ROWS_FOR_EACH_CLUSTER) -> Sample:
    """Rare clusters are kept, at their true weight, only if the model can be fitted with weights."""
    model, width = evidence.subject.model, evidence.subject.space.width
    rows = max(times * max(min(ROWS, 300_000 // width), 1_000), of_each * len(evidence.clusters))
    return sample_of(evidence, rows, proportional=not (model and model.takes_weights))


def refittable_model(evidence: Evidence) -> Model:
    """The model. Skips the test if it cannot be fitted again."""
    model = evidence.subject.need_model()
    if model.why_no_refit:
        raise NotApplicable(model.why_no_refit)
    if model.needs_target and not evidence.subject.roles.target:
        raise NotApplicable("The model is fitted to a target, so it cannot be fitted again without one.", "--target")
    evidence.need_clusters()
    return model


@dataclass(frozen=True)
class Refit:
    """One refit: on the rows at these positions of the sample (by default all), with these settings changed."""

    seed: int
    rows: Array | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)


def _codes(labels: Any, noise_label: str) -> Array:
    """Any labels as codes from 0, with -1 for noise."""
    codes, names = factorize(labels)
    is_noise = [same_label(name, noise_label) for name in names]
    return np.asarray(np.r_[np.where(is_noise, -1, np.cumsum(np.logical_not(is_noise)) - 1), -1].astype(int)[codes])


def _refit(
    model: Model, frame: Any, target: Array | None, weights: Array | None, noise_label: str, job: Refit
) -> Array | str:
    drawn = slice(None) if job.rows is None else job.rows
    rows, codes = getattr(frame, "iloc", frame)[drawn], np.full(frame.shape[0], UNLABELLED)
    try:
        fitted = model.refit(rows, job.seed, job.changes, *(v if v is None else v[drawn] for v in (target, weights)))
        if job.rows is not None and model.can_predict and (model.needs_target or not model.is_embedded):
            # A category or a value that the drawn rows lack may stop it; then they alone are labelled.
            with suppress(ValueError):
                return _codes(fitted.predict(fitted.prepare(frame)), noise_label)
        codes[drawn] = _codes(fitted.own_labels(rows), noise_label)
    except Exception as error:
        # Such as too few rows for the settings. This refit has no answer.
        return type(error).__name__
    return codes


def run_refits(evidence: Evidence, sample: Sample, jobs: Sequence[Refit]) -> list[Array | None]:
    """Each refit's code for every row of the sample, or -2 where it gives none; None for a refit that failed."""
    model, subject = refittable_model(evidence), evidence.subject
    target = sample.column(str(subject.roles.target)).to_numpy() if model.needs_target else None
    weights = sample.weights / sample.weights.mean() if model.takes_weights and np.ptp(sample.weights) else None
    frame = sample.inputs(model)
    if model.takes_sparse and is_mostly_zeros(frame):
        frame = as_csr(frame)
    refit = partial(_refit, model, frame, target, weights, subject.data.view.noise_label)
    answers = list(evidence.workers.map(refit, jobs))
    if answers and all(isinstance(answer, str) for answer in answers):
        raise NotApplicable(f"The model could not be fitted again on these rows ({answers[0]}).")
    return [None if isinstance(answer, str) else answer for answer in answers]
