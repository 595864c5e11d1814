"""Runs the tests and records what they measured. A crash is a result too."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from validator.engine.filing import Progress
from validator.errors import InputError, NotApplicable, missing_library
from validator.facts.evidence import Evidence
from validator.plugins.metrics import Measured
from validator.plugins.registry import RiskTest, as_json
from validator.schema.config import Config
from validator.schema.measurements import MetricSpec, Observation
from validator.schema.results import TestResult
from validator.subject.failures import fit_to_print
from validator.subject.subject import Subject
from validator.workers import Workers

log = logging.getLogger("validator")


def _headlines(observations: list[Observation], specs: Mapping[str, MetricSpec]) -> dict[str, float | None]:
    """One number for each metric: its value for the whole model, or else its worst."""
    headlines: dict[str, float | None] = {}
    for name, spec in specs.items():
        seen = [o for o in observations if o.metric == name]
        if whole := [o for o in seen if o.cluster is None and o.feature is None]:
            headlines[name] = whole[0].value
        elif seen:
            worst = min if spec.better == "higher" else max
            headlines[name] = worst((o.value for o in seen if o.value is not None), default=None)
    return headlines


def _recorded(measured: Measured, specs: Mapping[str, MetricSpec]) -> dict[str, Any]:
    if not isinstance(measured, Measured):
        raise TypeError(f"a test returns Measured, and this one returned {type(measured).__name__}")
    observations = measured.observations()
    if undeclared := {o.metric for o in observations} - set(specs):
        raise ValueError(f"{', '.join(sorted(undeclared))} is missing from the metrics that the test declares")
    if len({(o.metric, o.cluster, o.other_cluster, o.feature) for o in observations}) < len(observations):
        raise ValueError("two values of one metric are about the same cluster or feature")
    sample = measured.sample
    return {
        "status": "informational",
        "summary": measured.summary,
        "notes": list(measured.notes),
        "metrics": _headlines(observations, specs),
        "observations": observations,
        "tables": {table.name: table.rows for table in measured.tables},
        "table_styles": {table.name: table.style for table in measured.tables},
        "charts": list(measured.charts),
        "cluster_notes": dict(measured.cluster_notes),
        "sampled_rows": None if sample is None or sample.complete else len(sample),
    }


@dataclass(frozen=True)
class Bench:
    """What every measurement of one run shares. `tests` is the whole catalog, and `params` are by test."""

    config: Config
    tests: Mapping[str, RiskTest]
    selected: Sequence[RiskTest]
    params: Mapping[str, dict[str, Any]]
    threads: Workers
    workers: Workers
    progress: Progress

    def evidence(self, subject: Subject) -> Evidence:
        return Evidence(subject, self.config.run.seed, self.config.run.exact, self.threads, self.workers)

    def to_run(self, evidence: Evidence) -> list[RiskTest]:
        return [test for test in self.tests.values() if test in self.selected or test.always(evidence)]

    def run_tests(
        self, tests: Sequence[RiskTest], evidence: Evidence, known: Callable[[str], TestResult | None] = lambda _: None
    ) -> list[TestResult]:
        """`known` gives a test's result if it has been measured elsewhere."""
        results = []
        for done, test in enumerate(tests):
            self.progress(test.title, done, len(tests))
            results.append(known(test.name) or self.run_test(test, evidence))
        return results

    def run_test(self, test: RiskTest, evidence: Evidence) -> TestResult:
        try:
            measured = test.measure(evidence, **self.params[test.name])
            return self._result(test, **_recorded(measured, test.specs))
        except NotApplicable as skip:
            return self.skipped(test, skip.reason, skip.enable_with)
        except (InputError, KeyboardInterrupt):
            raise
        except BaseException as error:  # Also sys.exit(), and a panic in native code.
            log.debug("%s crashed", test.name, exc_info=True)
            cause = missing_library(error) or f" {fit_to_print(error, evidence.subject.data.table.kinds)}"
            return self._result(test, status="error", summary=f"The test crashed.{cause}")

    def skipped(self, test: RiskTest, reason: str, enable_with: str | None = None) -> TestResult:
        return self._result(test, status="skipped", summary=reason, enable_with=enable_with)

    def _result(self, test: RiskTest, **found: Any) -> TestResult:
        declared: dict[str, Any] = {"test": test.name, "title": test.title, "area": test.area, "method": test.method}
        declared["params"] = as_json(self.params[test.name])
        return TestResult(**declared, **found, specs=test.specs)
