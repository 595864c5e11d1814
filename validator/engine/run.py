"""The one way through: read, build the subject, measure, judge."""

from __future__ import annotations

import random
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial

import numpy as np

from validator.engine.ahead import can_work_ahead, tests_from_the_end
from validator.engine.audit import audit_of
from validator.engine.by_type import FEWEST_ROWS
from validator.engine.filing import Progress
from validator.engine.measuring import Bench
from validator.engine.monitoring import check_history
from validator.engine.options import Request
from validator.engine.segmentations import Segmentations
from validator.engine.spare_core import done_ahead
from validator.errors import InputError
from validator.plugins.registry import RiskTest, catalog, select
from validator.policy.checks import checked
from validator.policy.judge import judge
from validator.policy.parts import BY_TYPE, merged
from validator.schema.config import Config, TestSettings
from validator.schema.results import Measurements, NotSelected, Results
from validator.workers import cluster_workers, local_workers


@contextmanager
def leaving_no_trace() -> Iterator[None]:
    """Models may draw on the global random state, and refits warn about what the tests report anyway."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _selected(tests: Mapping[str, RiskTest], config: Config, command: str) -> list[RiskTest]:
    names, suite = config.run.tests, config.run.suite
    if command == "monitor" and not (names or suite):
        names = [test.name for test in tests.values() if test.monitors] + config.gate.require
    return select(tests, names, suite)


def run(request: Request, progress: Progress) -> tuple[Results, dict[str, bytes]]:
    """The results, and the files that go beside the reports."""
    asked, by = request.invocation, request.by
    if request.command != "monitor" and isinstance(request.config.inputs.current, list):
        raise InputError("--current takes one sample here. For several periods, use `validator monitor`.")
    tests = catalog(asked.plugin)
    specs = {name: test.specs for name, test in tests.items()} | ({BY_TYPE.test: BY_TYPE.specs} if by else {})
    config = checked(request.config, specs)
    selected = _selected(tests, config, request.command)
    params = {name: test.params(config.tests.get(name, TestSettings()).params) for name, test in tests.items()}
    bench_on = partial(Bench, config, tests, selected, params)
    jobs = partial(tests_from_the_end, request, bench_on) if can_work_ahead(request) else None
    with (
        done_ahead(jobs, request.cores) as ahead,
        local_workers(config.run.jobs, ahead.is_working) as threads,
        cluster_workers(asked.scheduler) if asked.scheduler else nullcontext(threads) as workers,
    ):
        work = Segmentations(request, bench_on(threads, workers, progress), ahead.answer)
        parts = list(map(work.part, work.read()))
        if by and not any(part.scope for part in parts):
            raise InputError(f"No value of '{by}' has both a model and {FEWEST_ROWS} rows. Check --by.")
        whole = merged(parts, by) if by else parts.pop()
    assert whole.scope
    audit = audit_of(request, config, work.records)
    if request.command == "monitor" and request.previous:
        check_history(request.previous, audit, whole.scope.features)
    ran = {result.test for result in whole.results}
    measured = Measurements(
        results=whole.results,
        not_selected=[
            NotSelected(test=t.name, title=t.title, area=t.area) for t in tests.values() if t.name not in ran
        ],
        scope=whole.scope,
        cluster_map=whole.cluster_map,
        portraits=work.portraits,
        periods=whole.periods,
        parts=parts,
        audit=audit,
    )
    found = work.discovery
    results = judge(measured, found.config if found else config, request.previous)
    return results, found.files(results) if found else {}
