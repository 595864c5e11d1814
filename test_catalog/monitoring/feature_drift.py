from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from validator import Cause, Evidence, Measured, Metric, Rows, risk_test, sample_of
from validator.facts import Array, Bands, count_features, feature_bands, features_in_use, show

from ..causes import DRIFT
from ..charting import bars_of
from .shifts import BY_CHANCE, CONVENTION, MINOR_SHIFT, P_VALUE, SIGNIFICANCE, effective_sizes, need_rows, stability

PSI = Metric(
    "psi",
    "Feature drift (stability index)",
    limit=CONVENTION,
    unless=[BY_CHANCE],
    sign="A feature whose distribution has moved",
    cause=DRIFT,
    meaning="The model is being applied to values unlike those that it was fitted on.",
    remedy="Check the feature's definition. If the change is real, fit the model again on recent rows.",
)
BROKEN_FEED = Cause("broken-feed", "A data feed looks broken")
# Populations do not move by such a factor. Months against years, cents and thousands do.
OTHER_UNITS = 8
ROWS_FOR_A_DIAGNOSIS = 2_000


def _histograms(features: dict[str, Bands], rows: Rows) -> tuple[Array, ...]:
    return tuple(table[:, 0] for table in count_features(features, [(np.zeros(len(rows), int), 1)], rows))


def _in_development(evidence: Evidence, count: int) -> tuple[dict[str, Bands], tuple[Array, ...]]:
    features = {name: evidence.get(feature_bands, name, count) for name in evidence.get(features_in_use)}
    return features, evidence.scan(partial(_histograms, features))


def _feed_fault(evidence: Evidence, name: str, bands: Bands, gained: Array) -> str | None:
    """What marks a shift as a broken feed: most of it is gaps, unknown codes or one value, or the units changed."""
    half = np.abs(gained).sum() / 4
    if gained[-1] > half:
        return "is missing more often"
    if bands.edges is None:
        return "has values that are new" if gained[-2] > half else None
    before, after = (
        sample_of(evidence, ROWS_FOR_A_DIAGNOSIS, current=later, proportional=True).column(name).dropna()
        for later in (False, True)
    )
    commonest = after.mode().min()
    stuck, usual = (after == commonest).mean(), (before == commonest).mean()
    # In a count, the commonest value moves with the population, but no value gets much commoner than any was.
    rival = before[before != commonest].value_counts().to_numpy().max(initial=0) / max(1, len(before))
    if stuck - usual > half and stuck > min(2 * rival, 0.99) and (stuck > OTHER_UNITS * usual or stuck > 0.99):
        return f"holds one and the same value in {show(stuck, 'share')} of rows"
    factor = _typical(after) / _typical(before)
    return f"is about {show(factor)} times its earlier size" if max(factor, 1 / factor) > OTHER_UNITS else None


def _typical(values: pd.Series) -> float:
    return float(values[values != 0].abs().median())


def _direction(bands: Bands, gained: Array) -> str:
    if abs(gained[-1]) >= 0.5 * np.abs(gained).max() > 0:
        return f"is missing {'more' if gained[-1] > 0 else 'less'} often"
    lead = np.cumsum(gained[:-1])
    if bands.edges is None or abs(lead.sum()) <= 0.6 * np.abs(lead).sum():
        return "is distributed differently"
    return "runs higher" if lead.sum() < 0 else "runs lower"


@risk_test("FeatureDrift", area="monitoring", metrics=[PSI, P_VALUE], monitors=[PSI])
def measure(evidence: Evidence) -> Measured:
    """Checks that each feature is distributed in the later sample as it was in the data.

    Mechanism: Cuts each feature at the data's deciles, with open-ended outer bands and bands of their own for very
    common and for missing values; a small sample gets fewer bands. Every row is counted. A default limit counts only
    past the chi-squared critical value at 0.1%, shared among the features. A shift is put down to a broken feed when
    most of it is gaps, new codes or one value, or when the typical size has changed eightfold.

    Signs of high risk: A feature has shifted, changed units, gone missing or gained new categories.

    Strengths: Names the feed to check, and sees values beyond the old range.

    Limitations: It takes one feature at a time, and does not weigh how much the feature matters to the model.

    Sources: Yurdakul and Naranjo (2020), as for PopulationStabilityIndex.
    """
    sizes = effective_sizes(evidence)
    features, earlier = evidence.get(_in_development, int(np.clip(min(sizes) // 50, 3, 10)))
    later = evidence.scan(partial(_histograms, features), current=True)
    found = [stability(before, after, sizes, len(features)) for before, after in zip(earlier, later, strict=True)]
    need_rows(evidence, found)
    values = []
    for (name, bands), before, after, shift in zip(features.items(), earlier, later, found, strict=True):
        gained = after / after.sum() - before / before.sum()
        is_real = bool(shift.p_value <= SIGNIFICANCE and shift.psi > MINOR_SHIFT)
        fault = _feed_fault(evidence, name, bands, gained) if is_real else None
        statement = (
            f"'{name}' {fault or _direction(bands, gained)} in the later sample, with a stability index of "
            f"{show(shift.psi)}."
        )
        if fault:
            remedy = f"Mend the feed of '{name}', and assign the affected rows again. Do not refit on these rows."
            values.append(PSI.of(shift.psi, statement, feature=name, cause=BROKEN_FEED, remedy=remedy))
        else:
            reading = " That looks like a change in the population, not a broken feed." * is_real
            values.append(PSI.of(shift.psi, statement + reading, feature=name))
    worst = max(values, key=lambda value: value.value or 0)
    return Measured(
        values + [P_VALUE.of(shift.p_value, feature=name) for name, shift in zip(features, found, strict=True)],
        f"'{worst.feature}' moved most, with a stability index of {show(worst.value)}.",
        charts=[bars_of("The features that moved most", PSI, values)],
    )
