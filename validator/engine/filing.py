"""A run with its report folder: the earlier report leaves before the work starts, and the new one is written after."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple

from validator.engine.options import Request
from validator.render.folder import Written, check_destination, earlier_report_withdrawn, write_folder
from validator.render.process import warm_up
from validator.schema.formats import chosen
from validator.schema.results import Results

Progress = Callable[[str, int, int], None]
DISCOVERED_FILES = ("labels.csv", "model.skops", "segments.sql")


class Outcome(NamedTuple):
    """`extras` are the files that go beside the reports, by name."""

    results: Results
    extras: dict[str, bytes]
    written: Written


def run_and_file(request: Request, progress: Progress = lambda step, done, total: None) -> Outcome:
    """Nothing is written unless the config names a folder."""
    style = request.config.report
    with earlier_report_withdrawn(style.out) if style.out else nullcontext():
        if {"html", "pdf", "docx"} & set(chosen(style.format)) and request.has_spare_core:
            warm_up()  # It has loaded by the time that this process has, so the core is free again for the measuring.
        # Imported only now: loading takes a second or two, and a run killed meanwhile must leave no earlier pass.
        from validator.engine.run import leaving_no_trace, run

        with leaving_no_trace():
            if style.out:
                check_destination(style.out, style.format, style, DISCOVERED_FILES * (request.command == "discover"))
            results, extras = run(request, progress)
    progress("Writing the reports", 1, 1)
    with leaving_no_trace():
        written = write_folder(results, style.out, style.format, style, extras) if style.out else Written([], [])
    return Outcome(results, extras, written)
