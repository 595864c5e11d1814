"""From every test's observations to the findings of the run: limits, the grade, then the declared conditions."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from validator.policy.limits import holding, judge_test
from validator.policy.structure import graded
from validator.schema.measurements import UNGRADED_CONTINUUM, Unless
from validator.schema.results import Finding, TestResult
from validator.schema.review import Policy
from validator.schema.values import RANK, Claims, Severity, Structure, listed


def amended(results: Sequence[TestResult], updates: Mapping[str, dict[str, Any]]) -> list[TestResult]:
    return [
        result.model_copy(update={"findings": [f.model_copy(update=updates.get(f.id)) for f in result.findings]})
        for result in results
    ]


def _by_default(result: TestResult, finding: Finding) -> bool:
    return not result.limits[finding.metric].overridden


def _as_in_release_0_1(results: Sequence[TestResult]) -> list[TestResult]:
    """Results saved without a grade keep their verdict: a partition got one medium finding for its lack of groups."""
    lacking = [
        finding
        for result in results
        for finding in result.findings
        if finding.cause_id == UNGRADED_CONTINUUM and finding.severity != "low" and _by_default(result, finding)
    ]
    lacking.sort(key=lambda finding: -RANK[finding.severity])
    amendment = {
        "softened": "The model claims only to divide a continuum, so the lack of natural groups does not block it.",
        "remedy": "Describe the segments as bands with chosen boundaries, and use them only as such.",
    }
    return amended(results, {f.id: amendment | {"severity": "low" if i else "medium"} for i, f in enumerate(lacking)})


@dataclass(frozen=True)
class _Run:
    """What a condition can ask about."""

    results: Sequence[TestResult]
    structure: Structure
    claims: Claims | None

    @cached_property
    def values(self) -> dict[tuple[str | None, ...], float | None]:
        return {
            (result.test, seen.metric, seen.cluster, seen.other_cluster, seen.feature): seen.value
            for result in self.results
            for seen in result.observations
        }

    @cached_property
    def causes(self) -> set[tuple[str | None, Severity]]:
        """Each cause that the run has, with its own severity and every milder one."""
        findings = [finding for result in self.results for finding in result.findings if finding.severity != "low"]
        return {(f.cause_id, severity) for f in findings for severity in RANK if RANK[severity] <= RANK[f.severity]}

    def holds(self, condition: Unless, finding: Finding) -> bool:
        asked = [condition.claims in (None, self.claims), self.structure in (condition.structure or [self.structure])]
        if condition.cause:
            asked.append((condition.cause, finding.severity) in self.causes)
        if condition.metric:
            whole = self.values.get((finding.test, condition.metric, None, None, None))
            key = (finding.test, condition.metric, finding.cluster, finding.other_cluster, finding.feature)
            value = self.values.get(key, whole)
            asked.append(
                value is not None
                and (condition.above is None or value > condition.above)
                and (condition.below is None or value < condition.below)
            )
        return all(asked)

    def _qualified(self, result: TestResult) -> TestResult:
        kept, excused = [], {}
        for finding in result.findings:
            conditions = result.specs[finding.metric].unless if _by_default(result, finding) else ()
            met = [condition for condition in conditions if self.holds(condition, finding)]
            mildest = min(met, key=lambda each: RANK[each.severity] if each.severity else 0, default=None)
            if mildest and mildest.severity is None:
                excused[finding.metric] = mildest.reason
            elif mildest and mildest.severity and RANK[mildest.severity] < RANK[finding.severity]:
                kept.append(finding.model_copy(update={"severity": mildest.severity, "softened": mildest.reason}))
            else:
                kept.append(finding)
        return holding(result, kept, excused)

    def applied_to(self, results: Sequence[TestResult]) -> list[TestResult]:
        return list(map(self._qualified, results))


def with_findings(measured: Sequence[TestResult], policy: Policy) -> tuple[list[TestResult], Structure]:
    results, structure = graded([judge_test(r, policy.limits.get(r.test, {})) for r in measured], policy.claims)
    # A cause excuses its symptoms only if it still stands once its own conditions are applied.
    standing = _Run(results, structure, policy.claims).applied_to(results)
    results = _Run(standing, structure, policy.claims).applied_to(results)
    return _as_in_release_0_1(results) if policy.claims == "partition" else results, structure


def _about(finding: Finding) -> str:
    pair = f" with {finding.other_cluster}" if finding.other_cluster else ""
    return f"'{finding.feature}'" if finding.feature else f"cluster {finding.cluster}{pair}" if finding.cluster else ""


def _merged(gravest: Finding, *others: Finding) -> Finding:
    said = f"{_about(gravest)} {gravest.message}".lower()
    further = [
        about
        for about in dict.fromkeys(map(_about, others))
        if about and not (about.lower() in said and re.search(rf"{re.escape(about.lower())}(?!\w)", said))
    ]
    message = f"{gravest.message} It also concerns {listed(further)}." if further else gravest.message
    return gravest.model_copy(update={"message": message, "also": list(others)})


def one_for_each_problem(results: Sequence[TestResult]) -> list[TestResult]:
    """A test's findings with one cause become one. Waived ones, and those under a user's own limit, stay apart."""
    merged = []
    for result in results:
        problems: dict[tuple[str | None, str | None], list[Finding]] = defaultdict(list)
        for finding in sorted(result.findings, key=lambda finding: -RANK[finding.severity]):
            shared = finding.cause_id not in (None, UNGRADED_CONTINUUM) and _by_default(result, finding)
            problems[finding.part, finding.cause_id if shared and finding.waiver is None else finding.id].append(
                finding
            )
        merged.append(result.model_copy(update={"findings": [_merged(*findings) for findings in problems.values()]}))
    return merged


def thresholds_of(result: TestResult) -> list[Any]:
    """All that a test declares and that can change a verdict."""
    conditions = [
        [name, condition.model_dump(exclude={"reason"})]
        for name, spec in result.specs.items()
        for condition in spec.unless
    ]
    return [result.params, {name: limit.tiers() for name, limit in result.limits.items()}, *conditions]
