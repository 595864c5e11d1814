"""The report folder. It holds one whole report with its manifest, or no manifest; never files of two reports.

A file is ours when a manifest gives its name and its hash. No other file is moved, replaced or removed.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from validator.errors import InputError
from validator.render.formats import check_renderers, render_on_spare_core, results_json
from validator.render.manifest import (
    MANIFEST,
    REPORTS,
    RESERVED,
    UNFINISHED,
    Manifest,
    file_sha256,
    read_manifest,
    sha256,
    verify_folder,
)
from validator.schema.config import ReportStyle
from validator.schema.formats import Format, chosen
from validator.schema.results import Results

__all__ = [
    "Written",
    "check_destination",
    "earlier_report_withdrawn",
    "refuse_foreign",
    "refusing_os_errors",
    "verify_folder",
    "write_folder",
]

# Files out of place carry this suffix, so that a CI pattern such as **/junit.xml does not find them.
HELD = ".held"


@dataclass(frozen=True)
class Written:
    files: list[Path]
    warnings: list[str]


def check_destination(out: Path, formats: Sequence[Format], style: ReportStyle, extras: Collection[str] = ()) -> None:
    """Refuse now, before any measuring, what `write_folder` would refuse afterwards. `extras` are file names."""
    with refusing_os_errors(out):
        _check_writable(out)
        names = [*(REPORTS[name] for name in chosen(formats)), *extras]
        _check_clear(out, dict.fromkeys(names), _our_files(out) | _answered_in_place(out, style))
    check_renderers(formats, style)


@contextmanager
def earlier_report_withdrawn(out: Path) -> Iterator[None]:
    """Measure inside this, and write after it: a run that crashes or is killed then leaves no verdict in `out`.

    The earlier report is set aside, not removed. Bad input puts it back.
    """
    with refusing_os_errors(out):
        moved = _set_aside(out, _our_files(out) & set(REPORTS.values()))
    try:
        yield
    except InputError:
        for held in reversed(moved):
            held.replace(out / held.stem)
        if moved:
            with suppress(OSError):  # not empty, where a still earlier run did not finish
                moved[0].parent.rmdir()
                (out / UNFINISHED).rmdir()
        raise


def write_folder(
    results: Results, out: Path, formats: Sequence[Format], style: ReportStyle, extras: Mapping[str, bytes] = {}
) -> Written:
    """Write the report, in the default formats if `formats` is empty, and the `extras` beside it."""
    run = sha256(results.audit.model_dump_json().encode())
    with refusing_os_errors(out):
        _check_writable(out)
        kept, renewed = _carried_over(results, run, out)
    answered = _answered_in_place(out, style)
    wanted = [*chosen(formats), *renewed, *(name for name, file in REPORTS.items() if file in answered)]
    rendered, warnings = render_on_spare_core(results, wanted, style, [*formats, *renewed])
    files = {**kept, **{REPORTS[name]: content for name, content in rendered.items()}, **extras}
    with refusing_os_errors(out):
        ours = _our_files(out)
        _check_clear(out, files, ours | answered)
        for name in answered - ours:
            if digest := file_sha256(out / name):
                returned = (out / name).replace(out / f"responses-{digest[:8]}.xlsx")
                warnings.append(f"The {name} that was filled in is kept as {returned.name}.")
        _replace(out, ours, files, Manifest.of(run, files))
    return Written([out / name for name in [*files, MANIFEST]], warnings)


def _answered_in_place(out: Path, style: ReportStyle) -> set[str]:
    """The issue log, if `--responses` names it where it lies. It is then renewed, though someone changed it."""
    name = REPORTS["xlsx"]
    return {name} if style.responses and style.responses.resolve() == out.resolve() / name else set()


def _carried_over(results: Results, run: str, out: Path) -> tuple[dict[str, bytes], list[Format]]:
    """The earlier files that are not stale, and the formats that must be written again so as not to be.

    The same measurements rendered again keep every file that they had, and this run's own inputs always stay.
    """
    ours, earlier = _our_files(out), read_manifest(out / MANIFEST)
    same_run = ours if earlier and earlier.run == run else set()
    inputs = {source.sha256 for source in results.audit.sources}
    kept = {name for name in ours - set(REPORTS.values()) if name in same_run or file_sha256(out / name) in inputs}
    renewed = [name for name, file in REPORTS.items() if file in same_run]
    if file_sha256(out / REPORTS["json"]) == sha256(results_json(results)):  # not judged again either
        kept, renewed = kept | same_run | {REPORTS["json"]}, []
    return {name: (out / name).read_bytes() for name in sorted(kept)}, renewed


@contextmanager
def refusing_os_errors(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to '{out}': {error.strerror}. Choose another folder with --out.") from error


def _check_writable(out: Path) -> None:
    nearest = next(path for path in (out, *out.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"Cannot write to '{out}': '{nearest}' is not a folder. Choose another folder with --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to '{out}': permission denied. Choose another folder with --out.")


def _our_files(out: Path) -> set[str]:
    """The files that are as we wrote them, in a finished run or an interrupted one."""
    manifests = map(read_manifest, [out / MANIFEST, *(out / UNFINISHED).glob(f"*/{MANIFEST}{HELD}")])
    listed = {entry for manifest in manifests if manifest for entry in manifest.files.items()}
    return {name for name, digest in listed if file_sha256(out / name) == digest}


def _check_clear(out: Path, files: Mapping[str, bytes | None], ours: set[str]) -> None:
    """A reserved name counts, written this time or not: a stranger's junit.xml would pass for part of this report."""

    def in_the_way(name: str) -> bool:
        content = files.get(name)
        identical = content is not None and file_sha256(out / name) == sha256(content)
        return os.path.lexists(out / name) and name not in ours and not identical

    foreign = [name for name in dict.fromkeys([*RESERVED, *files]) if in_the_way(name)]
    if os.path.lexists(out / MANIFEST) and read_manifest(out / MANIFEST) is None:
        foreign.append(MANIFEST)
    if (out / UNFINISHED).is_symlink():
        foreign.append(UNFINISHED)
    refuse_foreign(out, foreign)


def refuse_foreign(out: Path, foreign: list[str]) -> None:
    if foreign:
        raise InputError(
            f"'{out}' holds files that validator did not write, or that were changed since: {', '.join(foreign)}. "
            "They were left as they are. Move them, or choose another folder with --out."
        )


def _new_holding_folder(out: Path) -> Path:
    # Not mkdtemp: on Windows, files made in its private folder stay private when they are moved out.
    folder = out / UNFINISHED / uuid4().hex[:8]
    folder.mkdir(parents=True)
    return folder


def _set_aside(out: Path, names: set[str]) -> list[Path]:
    """The manifest goes first, so that what remains at any moment does not verify."""
    leaving = ([MANIFEST] if read_manifest(out / MANIFEST) else []) + sorted(names)
    if not leaving:
        return []
    folder = _new_holding_folder(out)
    return [(out / name).replace(folder / f"{name}{HELD}") for name in leaving]


def _replace(out: Path, ours: set[str], files: dict[str, bytes], manifest: Manifest) -> None:
    """Every new file is on disk before an old one leaves, every old one has left before a new one arrives."""
    contents = {**files, MANIFEST: f"{manifest.model_dump_json(indent=2)}\n".encode()}
    staged = _new_holding_folder(out)
    for name, content in contents.items():
        with (staged / f"{name}{HELD}").open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    _set_aside(out, ours)
    for name in contents:
        (staged / f"{name}{HELD}").replace(out / name)
    shutil.rmtree(out / UNFINISHED)
