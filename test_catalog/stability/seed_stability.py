from __future__ import annotations

from typing import Annotated

from pydantic import Field

from validator import AtLeast, Evidence, Measured, Metric, NotApplicable, Unless, risk_test
from validator.facts import Refit, refit_sample, refittable_model, run_refits, show

from ..causes import IF_NATURAL, UNSTABLE
from .resampling import USUAL_REFITS, affordable, banded_outcome, mean_agreement

MANY_STARTS = 10
# As many as each refit on half the rows has in BootstrapStability.
ROWS_FOR_EACH_CLUSTER = 20
AGREEMENT = Metric(
    "agreement",
    "Agreement between seeds (adjusted Rand)",
    limit=AtLeast(
        low=0.9,
        medium=0.65,
        basis="The bands commonly quoted from Steinley (2004): 0.90 is excellent, and under 0.65 is poor.",
    ),
    sign="Assignments that move with the seed",
    cause=UNSTABLE,
    meaning="The same data gives other clusters with another seed, so this solution is partly luck.",
    remedy="Raise the number of starts (n_init).",
    unless=[IF_NATURAL, Unless(cause="not-repeatable", reason="The segments do not repeat on other rows either.")],
)


@risk_test("SeedStability", area="stability", metrics=[AGREEMENT])
def measure(evidence: Evidence, *, seeds: Annotated[int, Field(ge=2, le=100)] = 20) -> Measured:
    """Checks that the clusters do not depend on the random seed.

    Mechanism: Fits the whole Pipeline to the same rows with several seeds, and averages the adjusted Rand index over
    all pairs of fits. By default, a model that takes the best of ten or more starts gets half the seeds.

    Signs of high risk: Fits with different seeds disagree.

    Strengths: Separates the algorithm's own randomness from that of the data.

    Limitations: A few seeds can miss a rare bad start. Agreement does not show that the clusters are real.

    Sources: Hubert and Arabie (1985), Comparing partitions, for the adjusted Rand index.
    """
    if not (model := refittable_model(evidence)).takes_seed:
        raise NotApplicable("The model takes no seed.")
    if seeds == USUAL_REFITS and isinstance(starts := model.settings.get("n_init"), int) and starts >= MANY_STARTS:
        seeds //= 2
    rows = refit_sample(evidence, of_each=ROWS_FOR_EACH_CLUSTER)
    drawn = evidence.random("seeds").integers(2**31, size=affordable(evidence, rows, seeds)).tolist()
    fits = [codes for codes in run_refits(evidence, rows, list(map(Refit, drawn))) if codes is not None]
    mean, interval = mean_agreement(fits, rows.weights, banded_outcome(evidence, rows))
    statement = f"Fits with {len(fits)} different seeds agree at {show(mean)}, where 1 is fully and 0 is chance."
    return Measured([AGREEMENT.of(mean, statement, interval=interval)], statement, sample=rows)
