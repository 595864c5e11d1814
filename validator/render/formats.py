"""Results in, the bytes of each format out. A format's libraries are imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from validator.errors import InputError
from validator.render.names import with_names
from validator.render.process import in_warm_process, is_warm
from validator.schema.config import ReportStyle
from validator.schema.formats import FORMATS, Format, chosen
from validator.schema.results import Results

if TYPE_CHECKING:
    from validator.render.html import Document


@dataclass
class Rendering:
    """What every renderer is given. Work that several formats share is done once."""

    saved: Results
    style: ReportStyle = field(default_factory=ReportStyle)
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def results(self) -> Results:
        """As people read them, under their business names."""
        return with_names(self.saved)

    @cached_property
    def document(self) -> Document:
        from validator.render.html import Document

        return Document(self.results, self.style)


def results_json(results: Results) -> bytes:
    return f"{results.model_dump_json(indent=1)}\n".encode()


def report_json(rendering: Rendering) -> bytes:
    return results_json(rendering.saved)


def report_html(rendering: Rendering) -> bytes:
    return rendering.document.for_screen().encode()


def report_pdf(rendering: Rendering) -> bytes:
    pdf, warnings = rendering.document.pdf(report_json(rendering))
    rendering.warnings += warnings
    return pdf


def _why_no_pdf(formats: Collection[Format], required: Collection[Format]) -> str | None:
    """A PDF that cannot be made is an error only if it was asked for."""
    if "pdf" not in formats:
        return None
    from validator.render.pdf import why_no_pdf

    reason = why_no_pdf()
    if reason and "pdf" in required:
        raise InputError(reason)
    return reason


def check_renderers(formats: Sequence[Format], style: ReportStyle) -> None:
    """Refuse a bad logo, a bad template, or a PDF that is asked for by name and cannot be made."""
    if {"html", "pdf", "docx"} & set(chosen(formats)) and (style.logo or style.templates):
        from validator.render.branding import Branding

        Branding(style)
    if "docx" in formats and style.word_template:
        from validator.render.word_template import read_template

        read_template(style.word_template)
    if formats:
        _why_no_pdf(chosen(formats), formats)


def render_formats(
    results: Results, formats: Collection[Format], style: ReportStyle, required: Collection[Format]
) -> tuple[dict[Format, bytes], list[str]]:
    """Each format's content, and warnings."""
    rendering, wanted = Rendering(results, style), chosen(formats)
    if reason := _why_no_pdf(wanted, required):
        wanted.remove("pdf")
        rendering.warnings.append(reason)
    return {name: resolve_name(FORMATS[name].renderer)(rendering) for name in wanted}, rendering.warnings


def render_on_spare_core(
    results: Results, formats: Collection[Format], style: ReportStyle, required: Collection[Format]
) -> tuple[dict[Format, bytes], list[str]]:
    """`render_formats`, with the help of a warm process if there is one."""
    if not is_warm():
        return render_formats(results, formats, style, required)
    others = [name for name in chosen(formats) if name != "pdf"]
    if others in ([], chosen(formats)):
        return in_warm_process(render_formats, results, formats, style, required)()
    # The PDF takes about as long as all the others, with their imports.
    pdf = in_warm_process(render_formats, results, ["pdf"], style, required)
    (files, warnings), (more_files, more_warnings) = render_formats(results, others, style, required), pdf()
    files |= more_files
    return {name: files[name] for name in chosen(files)}, [*more_warnings, *warnings]
