"""The segmentations of one run, read and measured: the whole table, or each of its types."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from validator.engine.by_type import Segmentation, by_type
from validator.engine.measuring import Bench
from validator.engine.monitoring import Monitor, later_samples
from validator.engine.options import Request
from validator.errors import InputError
from validator.facts.cluster_map import cluster_map
from validator.facts.portraits import portraits
from validator.policy.parts import within
from validator.reading.table import matching
from validator.schema.results import Part, Portrait, Results, Source, TestResult
from validator.subject.build import build_subject
from validator.subject.scope import scope_of
from validator.subject.sources import read_sources
from validator.subject.subject import Subject

if TYPE_CHECKING:
    from validator.engine.discovery import Discovery


@dataclass
class Segmentations:
    """Gathers what they leave: the inputs read, their segments' portraits, and files."""

    request: Request
    bench: Bench
    ahead: Callable[[Hashable], TestResult | None] = lambda _: None
    records: list[Source] = field(default_factory=list)
    portraits: dict[str, Portrait] = field(default_factory=dict)
    discovery: Discovery | None = None

    def read(self) -> Iterator[Segmentation | Part]:
        request, bench, inputs = self.request, self.bench, self.bench.config.inputs
        if request.by:
            whole, types = by_type(request, inputs, bench.workers)
            self.records += whole.records()
            yield from types
            return
        objects = {**request.objects, "current": None} if request.command == "monitor" else request.objects
        sources = read_sources(inputs, objects, request.columns, request.invocation.trust_model)
        if request.command == "discover":
            from validator.engine.discovery import discover_clusters

            bench.progress("Finding the clusters", 0, 1)
            self.discovery = discover_clusters(sources, bench.config, bench.threads)
            sources, inputs = self.discovery.sources, self.discovery.inputs
        self.records += sources.records()
        yield Segmentation("", sources, inputs)

    def part(self, each: Segmentation | Part) -> Part:
        if isinstance(each, Part):
            return each
        if not self.request.by:
            return self._measure(each)
        self.records += each.sources.model_records
        try:
            return self._measure(each)
        except InputError as error:
            raise InputError(*(f"For {each.value}: {problem}" for problem in error.problems)) from error

    def key(self, segmentation: Segmentation, subject: Subject) -> Hashable:
        """The same in two processes only if they read the same files and got the same clusters."""
        tables = [record for record in self.records if record.role in ("data", "current")]
        hashes = [record.sha256 for record in [*tables, *segmentation.sources.model_records]]
        return segmentation.value, *hashes, subject.data.tally.tobytes()

    def _measure(self, segmentation: Segmentation) -> Part:
        value, sources, inputs, rows_of = segmentation
        bench, monitoring = self.bench, self.request.command == "monitor"
        if monitoring and inputs.time and not matching(inputs.time, sources.data.kinds):
            inputs = inputs.model_copy(update={"time": None})  # Only the later rows need say which period they are of.
        subject = build_subject(sources, inputs, bench.workers)
        if monitoring:
            earlier = _earlier(self.request.previous, value)
            monitor = Monitor(bench, subject, sources, earlier, rows_of)
            given = self.request.objects.get("current", inputs.current)
            evidence, results, periods = monitor.run(later_samples(given, len(earlier.periods)))
            self.records += monitor.records
        else:
            evidence, key, periods = bench.evidence(subject), self.key(segmentation, subject), []
            results = bench.run_tests(bench.to_run(evidence), evidence, lambda test: self.ahead((key, test)))
        for label, portrait in evidence.get(portraits).items():
            self.portraits[within(value, label)] = portrait.model_copy(update={"part": value or None})
        scope, picture = scope_of(evidence.subject), evidence.get(cluster_map)
        return Part(value=value, rows=scope.rows, results=results, scope=scope, cluster_map=picture, periods=periods)


def _earlier(previous: Results | None, value: str) -> Part:
    if previous and not previous.parts:
        return Part(value=value, rows=0, results=previous.results, periods=previous.periods)
    parts = previous.parts if previous else []
    return next((part for part in parts if part.value == value), Part(value=value, rows=0))
