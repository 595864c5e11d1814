"""`report.pdf`: tagged PDF/A-3a, with `results.json` attached."""

from __future__ import annotations

import gc
import io
import logging
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import datetime
from typing import Any

from validator.errors import InputError
from validator.schema.values import listed

PRIVATE_USE = re.compile("[\ue000-\uf8ff\U000f0000-\U0010ffff]")
NO_PANGO = (
    "The PDF needs the Pango library, which is not installed. On Debian or Ubuntu: "
    "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0. On macOS: brew install pango."
)


def why_no_pdf() -> str | None:
    try:
        with redirect_stdout(io.StringIO()):  # WeasyPrint prints a banner of its own before it raises
            import weasyprint  # noqa: F401
    except OSError:
        return NO_PANGO
    return None


class MissingGlyphs(logging.Handler):
    """WeasyPrint tells of a character that no font has only through its log."""

    def __init__(self) -> None:
        super().__init__()
        self.codes: set[int] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith(".notdef") and isinstance(record.args, tuple):
            self.codes.add(ord(str(record.args[0])))


def _spelt_out(html: str, codes: Collection[int]) -> str:
    return html.translate({code: f"[U+{code:04X}]" for code in codes})


def pdf_bytes(html: str, source: bytes, created: datetime, name: str = "results.json") -> tuple[bytes, list[str]]:
    """The PDF with `source` attached, and warnings.

    PDF/A allows neither the box of a missing glyph nor a private-use character, so each is shown as its code.
    """
    missing = set(map(ord, PRIVATE_USE.findall(html)))
    with _missing_glyphs() as found:
        pdf = _written(_spelt_out(html, missing), source, created, name)
        if found:
            missing |= found
            pdf = _written(_spelt_out(html, missing), source, created, name)
    warning = (
        f"No installed font has {listed([f'U+{code:04X}' for code in sorted(missing)])}, so the PDF shows such codes "
        "in their place. Install fonts that cover them (on Debian or Ubuntu: sudo apt-get install fonts-noto-core "
        "fonts-noto-cjk), then write the report again with 'validator render'."
    )
    return pdf, [warning] if missing else []


@contextmanager
def _missing_glyphs() -> Iterator[set[int]]:
    logger, handler = logging.getLogger("weasyprint"), MissingGlyphs()
    level = logger.level
    logger.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield handler.codes
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _compress_once(document: Any, pdf: Any) -> None:
    """pydyf would compress each stream twice, for the file and for its identifier, and at zlib's slowest level."""
    for stream in pdf.objects:
        if getattr(stream, "compress", False):
            stream.compress = False
            content = stream.data.partition(b"\nstream\n")[2].removesuffix(b"\nendstream")
            stream.stream, stream.extra["Filter"] = [zlib.compress(content)], "/FlateDecode"


def _written(html: str, source: bytes, created: datetime, name: str) -> bytes:
    from weasyprint import HTML, Attachment
    from weasyprint.urls import FatalURLFetchingError, URLFetcher

    attachment = Attachment(
        file_obj=io.BytesIO(source),
        name=name,
        description="The results from which this report was made",
        created=created,
        modified=created,
        relationship="Source",
    )
    # Layout makes very many objects that live to its end, so searching them for garbage is time lost.
    collecting = gc.isenabled()
    gc.disable()
    try:
        # The default fetcher would embed local files and reach the network.
        document = HTML(string=html, url_fetcher=URLFetcher(allowed_protocols={"data"}, fail_on_errors=True))
        return bytes(document.write_pdf(pdf_variant="pdf/a-3a", attachments=[attachment], finisher=_compress_once))
    except FatalURLFetchingError as error:
        raise InputError(
            "The report's logo or templates refer to a file or an address. A report is self-contained: "
            "remove the reference, or embed the image as a data: URL."
        ) from error
    finally:
        if collecting:
            gc.enable()
