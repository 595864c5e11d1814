"""Which runs have tests measured ahead on a spare core, and which tests."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from validator.engine.by_type import Segmentation
from validator.engine.measuring import Bench
from validator.engine.options import Request
from validator.engine.segmentations import Segmentations
from validator.facts.evidence import Evidence
from validator.plugins.registry import RiskTest
from validator.schema.results import TestResult
from validator.subject.build import build_subject
from validator.workers import local_workers

MOST_BYTES_READ_TWICE = 2**26


def can_work_ahead(request: Request) -> bool:
    """A second process reads the tables again, so only small ones are worth its time and memory."""
    config, is_local = request.config, sys.platform == "linux" and not request.invocation.scheduler
    if not (request.has_spare_core and is_local and request.command == "run") or request.objects or config.run.exact:
        return False
    tables = [path for path in (config.inputs.data, config.inputs.current) if isinstance(path, Path)]
    return all(map(os.path.isfile, tables)) and sum(map(os.path.getsize, tables)) <= MOST_BYTES_READ_TWICE


def _unless_it_crashes(bench: Bench, test: RiskTest, evidence: Evidence) -> TestResult | None:
    """A crash is left for the first process, which can show its traceback."""
    result = bench.run_test(test, evidence)
    return None if result.status == "error" else result


def tests_from_the_end(
    request: Request, bench_on: Callable[..., Bench]
) -> Iterator[tuple[Hashable, Callable[[], Any]]]:
    """The built-in tests, last first. Users' own may have side effects, so they run once."""
    with local_workers(1) as thread:
        work = Segmentations(request, bench := bench_on(thread, thread, lambda step, done, total: None))
        waiting = [each for each in work.read() if isinstance(each, Segmentation)]
        while waiting:
            each = waiting.pop()
            evidence = bench.evidence(build_subject(each.sources, each.inputs, thread))
            for test in filter(lambda test: test.built_in, reversed(bench.selected)):
                yield (work.key(each, evidence.subject), test.name), partial(_unless_it_crashes, bench, test, evidence)
