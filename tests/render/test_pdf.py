import io
import re
import shutil
import subprocess

import pytest
from PIL import Image
from pypdf import PdfReader
from render.made_results import MARKDOWN, crowded_results, finding, hostile_results, made_results, result

from validator.errors import InputError
from validator.render import process
from validator.render.formats import render_formats, render_on_spare_core
from validator.render.html import Document
from validator.render.pdf import pdf_bytes, why_no_pdf
from validator.schema.config import ReportStyle
from validator.schema.review import Opinion

pytestmark = pytest.mark.skipif(why_no_pdf() is not None, reason="Pango is not installed")


def read_back(results, **style):
    files, _ = render_formats(results, ["pdf", "json"], ReportStyle(**style), required=["pdf"])
    return PdfReader(io.BytesIO(files["pdf"])), files["json"]


def words(page):
    return " ".join(page.extract_text().split())


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    logo = tmp_path_factory.mktemp("style") / "logo.png"
    Image.new("RGBA", (200, 50), "navy").save(logo)
    return read_back(made_results(opinion=Opinion(decision="rejected")), logo=logo)


def test_two_processes_make_the_files_and_warnings_of_one():
    arguments = made_results(), ["md", "pdf", "html"], ReportStyle(title="Caf\ue000"), ["pdf"]
    process.warm_up()
    (files, warnings), (alone, warned) = render_on_spare_core(*arguments), render_formats(*arguments)
    assert not process.is_warm()
    assert list(files) == ["html", "pdf", "md"]
    assert files | {"pdf": None} == alone | {"pdf": None}
    assert words(PdfReader(io.BytesIO(files["pdf"])).pages[0]) == words(PdfReader(io.BytesIO(alone["pdf"])).pages[0])
    assert warnings == warned != []


def test_it_is_pdf_a_3a_with_the_results_attached(report):
    reader, results_json = report
    metadata = reader.root_object["/Metadata"].get_data().decode()
    assert re.search(r'pdfaid:part(="|>)3', metadata)
    assert re.search(r'pdfaid:conformance(="|>)A', metadata)
    assert reader.root_object["/OutputIntents"]
    assert reader.root_object["/StructTreeRoot"]
    assert reader.attachments["results.json"] == [results_json]
    assert reader.root_object["/AF"][0]["/AFRelationship"] == "/Source"
    images = [image.indirect_reference.get_object() for image in reader.pages[0].images]
    assert images
    assert not any(image["/Interpolate"].value for image in images)  # PDF/A forbids it


def test_page_one_stands_alone(report):
    first = words(report[0].pages[0])
    assert first.index("opinion: Rejected") < first.index("Verdict: Fail")
    for expected in ["Verdict: Fail", "One high finding is open", "Do not release", "Not assessed:", "natural groups"]:
        assert expected in first


def test_pages_are_numbered_and_headed(report):
    pages = report[0].pages
    for number, page in enumerate(pages, 1):
        assert f"Page {number} of {len(pages)}" in words(page)
        assert number == 1 or "Plain text Opinion: Rejected · Verdict: Fail" in words(page)


def test_contents_agree_with_the_bookmarks(report):
    reader = report[0]
    marks = {mark.title: reader.get_destination_page_number(mark) + 1 for mark in reader.outline if "/Title" in mark}
    del marks["Contents"]
    assert [title.split()[0] for title in marks] == list("12345678")
    contents = " ".join(reader.pages[1].extract_text(extraction_mode="layout").split())
    for title, page in marks.items():
        assert f"{title} {page}" in contents


def test_names_stay_text_on_letter_paper():
    reader, _ = read_back(hostile_results(), page_size="Letter")
    assert list(reader.pages[0].mediabox[2:]) == [612, 792]
    text = " ".join(map(words, reader.pages))
    for expected in ["<b>$x$</b>", "$\\frac$", "=cmd|'\\x07", "{{7*7}}"]:
        assert expected in text


@pytest.mark.parametrize("size", ["A4", "Letter"])
def test_with_long_names_the_summary_is_one_page_and_no_text_leaves_the_paper(size):
    from weasyprint import HTML

    crowded, wordy = crowded_results(), "Many Words Here. " * 60
    found = [finding("Noise", "high", str(n), cause=f"{n % 5} {wordy[:200]}", message=wordy[:300]) for n in range(10)]
    tests = [*crowded.results, result("Wordy", "flagged", findings=found)]
    long = crowded.model_copy(update={"reason": wordy, "next_step": wordy, "results": tests})
    if size == "Letter":
        opinion = Opinion(decision="approved with conditions", text=wordy, conditions=[wordy] * 5)
        long = long.model_copy(update={"opinion": opinion})
    pages = HTML(string=Document(long, ReportStyle(page_size=size)).for_print()).render().pages
    assert "contents" in pages[1].anchors
    for page in pages:
        lines = [box for box in page._page_box.descendants() if type(box).__name__ == "LineBox"]
        assert max(line.position_x + line.width for line in lines) < page.width - 60
        assert max(line.position_y + line.height for line in lines) < page.height


def test_a_glyph_that_no_font_has_is_shown_as_its_code():
    pdf, (warning,) = pdf_bytes("<p>a \U0003fff0 \ue123", b"{}", made_results().audit.created)
    assert "[U+3FFF0] [U+E123]" in words(PdfReader(io.BytesIO(pdf)).pages[0])
    assert "U+3FFF0" in warning
    assert "apt-get install fonts-noto" in warning


@pytest.mark.skipif(shutil.which("verapdf") is None, reason="no veraPDF on PATH")
def test_verapdf_accepts_it_whatever_the_names(tmp_path):
    labels = ["高価値 \U0003fff0", "عملاء ذوو قيمة", "हिन्दी \ue123 \ufeff\u200b 😀"]
    files, _ = render_formats(made_results(labels, text=MARKDOWN), ["pdf"], ReportStyle(), required=["pdf"])
    (tmp_path / "report.pdf").write_bytes(files["pdf"])
    command = ["verapdf", "--flavour", "3a", "--format", "text", "--verbose", tmp_path / "report.pdf"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.startswith("PASS")


def test_no_local_file_is_embedded(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "private.png")
    with pytest.raises(InputError, match="self-contained"):
        pdf_bytes(f'<img src="{(tmp_path / "private.png").as_uri()}">', b"{}", made_results().audit.created)
