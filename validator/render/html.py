"""The report as HTML: one version for the screen, and a shorter one from which the PDF is made."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from validator.errors import InputError
from validator.render import evidence, grouping, process, review_text, text, wording
from validator.render.branding import ACCENT, COLOUR, Branding
from validator.render.canvas import Plot, colour_of
from validator.render.first_page import first_page
from validator.render.glossary import glossary_for
from validator.render.names import with_names
from validator.render.overview import Overview
from validator.render.pdf import pdf_bytes, why_no_pdf
from validator.render.plots import draw
from validator.render.process import Result
from validator.render.tables import percentiles_of, tables_of
from validator.render.written import written
from validator.schema.charts import Chart
from validator.schema.config import ReportStyle
from validator.schema.measurements import Limit
from validator.schema.results import Results, TestResult
from validator.schema.values import counted, listed, show

LARGEST_PAGE = 2_000_000  # bytes
TEMPLATE_SECONDS, PDF_SECONDS = 10, 90
LARGEST_OVERRIDDEN = 3_000_000  # characters
SCRIPT = files("validator_templates").joinpath("report.js").read_text(encoding="utf-8")


def _setting(value: object) -> str:
    return "automatic" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


HELPERS = {
    "AREAS": wording.AREAS,
    "MAY_IT_BE_USED": wording.MAY_IT_BE_USED,
    "RATING_STATES": review_text.RATING_STATES,
    "CLAIMS": wording.CLAIMS,
    "VERDICTS": wording.VERDICTS,
    "WAIVER_STATES": wording.WAIVER_STATES,
    **{
        helper.__name__: helper
        for helper in (
            *(counted, listed, show, percentiles_of, tables_of, grouping.worst),
            *(text.capital, text.day, text.excerpt, text.heading, text.shorten),
            *(wording.limit_terms, wording.standing, wording.tally, wording.waiver_terms),
            *(review_text.closure_terms, review_text.rating_terms, review_text.response_terms, written),
            *(evidence.about, evidence.limit_broken, evidence.members_of, text.cluster_title),
            *(evidence.other_metrics, evidence.signs_of, evidence.spec_of, evidence.subject_of),
        )
    },
    "setting": _setting,
    "em": lambda *pixels: " ".join(f"{length / 10:.2f}em" for length in pixels),
}


def _with_helpers(branding: Branding) -> Branding:
    branding.environment.globals.update(HELPERS)
    branding.environment.filters["standing"] = wording.standing
    branding.environment.tests.update(in_full=evidence.in_full, tabled=evidence.tabled, decisive=evidence.decisive)
    return branding


def prepare() -> None:
    """Does the work that needs no results, for a process that is waiting for them."""
    environment = _with_helpers(Branding(ReportStyle())).environment
    for name in environment.list_templates(filter_func=lambda name: name.endswith((".html", ".css"))):
        if name != "portfolio.html":
            environment.get_template(name)
    import_module("matplotlib.backends.backend_svg")
    import_module("matplotlib.backends.backend_agg")
    why_no_pdf()


@dataclass(frozen=True)
class Room:
    """How much of each long list is shown. The report says what it leaves out."""

    causes: int
    findings: int
    rows: int
    cards: int
    names: int


AMPLE = Room(causes=200, findings=50, rows=100, cards=200, names=1000)
TIGHT = Room(causes=40, findings=6, rows=12, cards=30, names=40)


class Layout:
    """The report's content, worked out and drawn once for both versions."""

    def __init__(self, results: Results, style: ReportStyle) -> None:
        self.branding = _with_helpers(Branding(style))
        causes, cards = grouping.causes(results), evidence.cards_of(results)
        accent = style.accent or ACCENT
        colours = {size.cluster: colour_of(index) for index, size in enumerate(results.scope.clusters)}

        self.plots: list[Plot] = []

        def drawn(chart: Chart | None, limits: Mapping[str, Limit] = {}) -> Plot | None:
            if plot := draw(chart, limits, colours, accent) if chart else None:
                self.plots.append(plot)
            return plot

        def plots_of(result: TestResult) -> list[Plot]:
            return [plot for chart in result.charts if (plot := drawn(chart, result.limits))]

        self._causes, self._cards = causes, cards
        self.branding.environment.globals.update(
            results=results,
            findings=results.findings,
            first_page=first_page(results, causes, cards, style.page_size),
            causes=causes,
            areas=grouping.areas(results),
            cards=cards,
            tests={result.test: result for result in results.results},
            plots={result.test: plots_of(result) for result in results.results},
            cluster_map=drawn(results.cluster_map),
            sizes=drawn(evidence.sizes_chart(results)),
            plot=drawn,
            overview=Overview(results),
            opinion=review_text.opinion_title(results),
            alerts=review_text.review_alerts(results),
            glossary=glossary_for(results),
            number_of=self.plots.index,
            colours=colours,
            not_run=grouping.not_run(results),
            scope_sentence=wording.scope_sentence(results),
            changes_sentence=wording.changes_sentence(results),
            # Sections given when rendering take the place of those saved with the results.
            sections=style.sections or results.sections,
            title=style.title or f"Model {'monitoring' if results.periods else 'validation'} report",
            organisation=style.organisation,
            page_size=style.page_size,
            colour=style.colour or COLOUR,
            accent=accent,
            logo=self.branding.logo,
            overridden=list(self.branding.overrides),
            script=Markup(SCRIPT),
            script_hash=base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode(),
        )

    def for_screen(self) -> str:
        html = self._render(printing=False, room=AMPLE)
        return html if len(html.encode()) < LARGEST_PAGE else self._render(printing=False, room=TIGHT)

    def for_print(self) -> str:
        return self._render(printing=True, room=TIGHT)

    def _render(self, printing: bool, room: Room) -> str:
        printed = grouping.printed(self._causes[: room.causes], room.findings)
        carded = evidence.foremost(self._cards, room.cards)
        page = self.branding.environment.get_template("page.html")
        return page.render(printing=printing, room=room, printed=printed, carded=carded)


class Pages(NamedTuple):
    screen: str
    paper: str
    plots: list[Plot]


def overridden_pages(results: Results, style: ReportStyle) -> Pages:
    """Both versions under a team's templates, checked."""
    from validator.render.inert import check_inert

    layout = Layout(results, style)
    mend = f"Mend {listed(list(layout.branding.overrides))}."
    try:
        versions = layout.for_screen(), layout.for_print()
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(f"A template failed: {text.excerpt(str(error), 300)}. {mend}") from error
    for html in versions:
        if len(html) > LARGEST_OVERRIDDEN:
            raise InputError(f"The templates make a page of over {LARGEST_OVERRIDDEN:,} characters. {mend}")
        check_inert(html, SCRIPT)
    return Pages(*versions, layout.plots)


class Document:
    """The report for the screen and for print. A figure's `data-chart` is its place in `plots`."""

    def __init__(self, results: Results, style: ReportStyle) -> None:
        self._layout, self._created = Layout(results, style), results.audit.created
        self._overrides = list(self._layout.branding.overrides)
        self._pages = self._limited(TEMPLATE_SECONDS, overridden_pages, results, style) if self._overrides else None
        self.plots = (self._pages or self._layout).plots

    def _limited(self, seconds: float, function: Callable[..., Result], *arguments: Any) -> Result:
        try:
            return process.within_limits(seconds, function, *arguments)
        except TimeoutError:
            problem = f"ran for over {seconds} seconds"
        except MemoryError:
            problem = f"need over {process.BYTES // 2**30} GiB of memory"
        raise InputError(f"The templates {problem}. Mend {listed(self._overrides)}.")

    def pdf(self, source: bytes) -> tuple[bytes, list[str]]:
        """With `source` attached, and warnings. A team's styles can make layout endless too."""
        arguments = self.for_print(), source, self._created
        return self._limited(PDF_SECONDS, pdf_bytes, *arguments) if self._overrides else pdf_bytes(*arguments)

    def for_screen(self) -> str:
        return self._pages.screen if self._pages else self._layout.for_screen()

    def for_print(self) -> str:
        return self._pages.paper if self._pages else self._layout.for_print()


def notebook_html(results: Results, style: ReportStyle) -> str:
    """The report in a frame, so that neither its styles nor the notebook's reach the other."""
    return (
        f'<iframe title="Model validation report" sandbox="allow-scripts" '
        f'style="width:100%;height:760px;border:1px solid #d5dae1;background:#fff" '
        f'srcdoc="{escape(Document(with_names(results), style).for_screen())}"></iframe>'
    )
