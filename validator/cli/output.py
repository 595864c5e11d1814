"""A run as the terminal shows it: a progress bar, then the summary and the files that were written."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from validator.cli.guard import IS_OWN_PROCESS
from validator.engine.filing import Progress as Step
from validator.engine.filing import run_and_file
from validator.engine.options import Command, config_with, request_from
from validator.render.folder import Written
from validator.render.terminal import print_summary
from validator.schema.config import ReportStyle
from validator.schema.results import Results


def folder_of(style: ReportStyle) -> Path:
    return style.out or Path("report")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """rich would exit 1 here, and `validator run | head` must keep the gate's answer."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def plain_console(stderr: bool = False) -> Console:
    return _Console(markup=False, highlight=False, emoji=False, stderr=stderr)


@contextmanager
def progress_bar(first_step: str) -> Iterator[Step]:
    """Shown only on a terminal, and gone when the work ends."""
    console = plain_console(stderr=True)
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    shown = console.is_interactive and console.file.isatty()
    with Progress(*columns, console=console, transient=True, disable=not shown, redirect_stdout=False) as bar:
        task = bar.add_task(first_step, total=None)
        yield lambda step, done, total: bar.update(task, description=step, completed=done, total=total)


def show(results: Results, written: Written) -> None:
    console = plain_console()
    print_summary(results, console)
    names = ", ".join(file.name for file in written.files)
    console.print(f"\nWrote {names} to {written.files[0].parent}", soft_wrap=True)
    for warning in written.warnings:
        plain_console(stderr=True).print(f"Warning: {warning}", soft_wrap=True)


def run_and_show(command: Command, flags: Mapping[str, Any], repeat_with: str | None = None) -> Results:
    request = request_from(command, flags)
    config = config_with(request.config, {"out": folder_of(request.config.report)})
    if IS_OWN_PROCESS.get() and config.run.jobs:
        # Polars and Arrow size their own threads by these, as they load.
        os.environ.update(dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS"], str(config.run.jobs)))
    request = replace(request, config=config, repeat_with=repeat_with, may_start_processes=IS_OWN_PROCESS.get())
    with progress_bar("Reading the inputs") as progress:
        results, _, written = run_and_file(request, progress)
    show(results, written)
    return results
