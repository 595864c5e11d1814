import html
import re
import sys
from datetime import date

import pytest
import tinyhtml5
from PIL import Image
from render.made_results import HOSTILE_SHOWN, MARKDOWN, crowded_results, finding, hostile_results, made_results, result

from validator.charts import Bars, Series
from validator.errors import InputError
from validator.render import process
from validator.render.formats import check_renderers
from validator.render.html import Document, overridden_pages
from validator.render.tables import tables_of
from validator.render.written import written
from validator.schema.config import ModelRecord, ReportStyle
from validator.schema.results import Closure
from validator.schema.review import Policy, Rating


def page(results=None, **style):
    return Document(results or made_results(), ReportStyle(**style)).for_screen()


def words(source):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", source.replace("</td>", " "))).split())


def test_everything_that_people_wrote_is_shown():
    text = words(page())
    for expected in [
        "Waived by Model Risk Committee until 30 June 2027",
        *("Applied.", "Expired.", "Unused.", "Exceeded.", "Other model."),
        "Due: 1 March 2027",
        "Responses that match no finding",
        "A fault that is mended.",
        "New since the last validation",
        "Rejected",
        "Second paragraph.",
        "209 in all: 205 in 3 clusters, 4 marked as noise",
        "There is no later sample. --current",
        "A cluster dissolves Overlap with refits lowest 0.41 high below 0.50, medium below 0.75 High",
    ]:
        assert expected in text
    assert "complies" not in text


def section(source, name):
    return words(re.search(rf'(?s)<section id="{name}">.*?</section>', source)[0])


def test_page_one_says_what_the_model_is_and_what_must_happen():
    rates = Series(name="", values=[None, 0.25, 0.5])
    chart = Bars(title="", categories=list("012"), series=[rates], axis="Left", unit="share", of_clusters=True)
    tests = [*made_results().results, result("TargetSeparation", "passed", "outcomes", charts=[chart])]
    text = section(
        page(made_results(results=tests, structure="reproducible", policy=Policy(claims="partition"))), "summary"
    )
    assert "sorts 209 rows into 3 segments (clusters), by income and age" in text
    assert "slices of the data, not natural groups" in text
    assert text.index("Before release") < text.index("To do: Refit with fewer") < text.index("After release")
    assert "47.8% 25.0% 1 medium" in text


def test_page_one_names_every_segment_with_a_finding():
    results = made_results(labels=[f"s{number}" for number in range(30)])
    text = section(Document(results, ReportStyle()).for_print(), "summary")
    assert all(re.search(rf"\bs{number}\b", text) for number in range(30))
    assert "s0 Too few rows to describe. 0.2% 1 high" in text  # the smallest, but the gravest


def test_own_merged_rated_and_closed_findings_are_shown():
    rating = Rating(finding="F-b", severity="low", reason="It is small.")
    member = finding("Stability", "low", "1", id="F-b", other_cluster="2", rating=rating, measured_severity="medium")
    lead = finding("Stability", "medium", "0", id="F-a", also=[member], softened="Few rows.")
    stability = made_results().results[3].model_copy(update={"findings": [lead]})
    own = finding("", "high", id="MV-1", text=MARKDOWN, cause="No document", state="overdue")
    closed = finding("Noise", "high", closure=Closure(on=date(2027, 1, 1), evidence="Refitted."))
    source = page(made_results(results=[stability], own_findings=[own], closed_findings=[closed]))
    for expected in [
        "Raised by the validator · Overdue",
        "Measured as medium, rated low: It is small.",
        "Closed on 1 January 2027. Refitted.",
    ]:
        assert expected in section(source, "findings")
    assert "F-b (with 1)" in section(source, "clusters")
    assert "medium below 0.75 Medium Few rows." in section(source, "evidence")


def test_markdown_gives_lists_and_tables_but_no_tag_link_or_picture():
    tags = set(re.findall(r"<(\w+)", written(f"{MARKDOWN}\n\n<b>x</b> [a](b) ![a](b) <ftp://a>")))
    assert tags == {"p", "h4", "ul", "ol", "li", "em", "table", "thead", "tbody", "tr", "th", "td"}


def test_print_describes_the_methods_that_decided_and_defines_the_terms_used():
    appendix = section(Document(made_results(), ReportStyle()).for_print(), "appendix")
    assert appendix.count("Why. How.") == 2  # the two with a high finding
    assert "Noise title (Noise). Why." in appendix
    assert "Jaccard overlap." in appendix
    assert "SHAP value" not in appendix


def test_what_is_absent_is_not_invented():
    text = words(page(made_results(record=ModelRecord(), sign_off=[])))
    assert "Name, version, risk tier, owner, developer, validator, purpose, approved uses and next review." in text
    assert "Sign-off: not provided" in text


def test_findings_alike_share_one_explanation_and_a_tiny_cluster_has_no_profile():
    source = page(made_results(labels=map(str, range(20))))
    assert source.count("<b>What it means.</b>") == 3
    assert "Profile number 1:" in source
    assert "Profile number 0:" not in source


def test_names_stay_text():
    def tags(source):
        return {element.tag for element in tinyhtml5.parse(source).iter()}

    source = page(hostile_results())
    assert tags(source) - tags(page()) == {"{http://www.w3.org/1999/xhtml}strong"}  # in their Markdown
    assert f"Cluster {HOSTILE_SHOWN} dissolves" in words(source)
    assert not any("onerror" in element.attrib for element in tinyhtml5.parse(source).iter())
    assert not set(source) & set("\x1b\x00\x07\u202e")


def test_a_huge_result_stays_under_two_megabytes():
    rows = [{"feature": "顧" * 60 + str(n), "value": n} for n in range(200)]
    found = [finding("T0", "low", str(n), cause=f"Cause {n % 100}", message="m" * 300) for n in range(3000)]
    tests = [result(f"T{n}", "flagged", tables={"all": rows}, findings=found * (n == 0)) for n in range(50)]
    source = page(crowded_results().model_copy(update={"results": tests}))
    assert len(source.encode()) < 2_000_000
    assert "of 200 rows are shown" in source


def test_a_shortened_table_keeps_its_flagged_row():
    rows = [{"feature": f"f{n}", "psi": n / 100} for n in range(50)]
    test = result("Drift", "flagged", tables={"features": rows}, findings=[finding("Drift", "high", feature="f49")])
    (table,) = tables_of(test, 3)
    assert table.rows == [("f0", "0"), ("f1", "0.010"), ("f49", "0.49")]
    assert [column.title for column in table.columns] == ["Feature", "PSI"]


def test_each_card_holds_its_own_percentiles():
    rows = [{"cluster": label, "feature": "age", "median": 40 + int(label), "p99": None} for label in "12"]
    source = page(made_results(results=[result("Spread", "informational", tables={"percentiles": rows})]))
    assert re.search("Cluster 1 .* age 41 – Cluster 2 .* age 42 –", section(source, "clusters"))


def test_a_teams_own_look(tmp_path):
    Image.new("RGB", (3000, 600), "red").save(tmp_path / "logo.jpg", comment="private remark")
    (tmp_path / "sign_off.html").write_text("<p>Signed for {{ results.record.name }}: {{ findings | length }}</p>")
    (tmp_path / "custom.css").write_text("h1 { letter-spacing: 1px }")
    source = page(logo=tmp_path / "logo.jpg", templates=tmp_path, colour="#112233", organisation="North Bank")
    for expected in ["Signed for Plain text: 5", "letter-spacing: 1px", "#112233", "North Bank", 'class="logo"']:
        assert expected in source
    assert "the team's own custom.css and sign_off.html" in words(source)
    assert str(tmp_path) not in source


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("scope.html", "{{ ''.__class__.__mro__ }}"),
        ("scope.html", "{{ show.__globals__ }}"),
        ("scope.html", "{{ results.parse_file('private.txt') }}"),
        ("scope.html", "{{ (results | attr('parse_file'))('private.txt') }}"),
        ("scope.html", "{% include 'private.txt' %}"),
        ("scope.html", "{% include '../pyproject.toml' %}"),
        ("scope.html", "{% if %}"),
        ("scope.html", "<script>1</script>"),
        ("scope.html", "<img src='private.txt'>"),
        ("scope.html", "<p onclick='1'>"),
        ("scope.html", "<a rel=attachment href='private.txt'>a</a>"),
        ("scope.html", "<meta http-equiv=refresh content='0;url=private.txt'>"),
        ("custom.css", "body { background: url( 'private.txt') }"),
        ("custom.css", "</style><link rel=prefetch href=private.txt><style>"),
        ("scope.html", "<!--{{ 'a' * 4000000 }}-->"),
        ("scope.html", "{{ cluster_map.labels[0].x.tofile('private.txt') }}"),
        ("scope.html", "{{ cluster_map.marks[0]().get_transform() }}"),
        ("page.html", "A page with no policy"),
    ],
)
def test_a_template_cannot_run_read_or_fetch(tmp_path, monkeypatch, name, template):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.txt").write_text("secret")
    (tmp_path / name).write_text(template)
    with pytest.raises(InputError, match="template") as refusal:
        overridden_pages(made_results(), ReportStyle(templates=tmp_path))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "ran for over"),
        pytest.param(
            "{{ 'a' | center(3 * 10 ** 9) }}",
            "1 GiB",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="Linux"),
        ),
    ],
)
def test_a_template_that_takes_too_much_is_stopped(tmp_path, monkeypatch, template, message):
    monkeypatch.setattr("validator.render.html.TEMPLATE_SECONDS", 1 if message == "ran for over" else 60)
    (tmp_path / "scope.html").write_text(template)
    with pytest.raises(InputError, match=f"{message}.*Mend scope.html"):
        page(templates=tmp_path)


def test_a_warm_process_answers_once_and_passes_on_a_refusal(tmp_path):
    process.warm_up()
    with pytest.raises(InputError, match="does not exist"):
        process.in_warm_process(check_renderers, [], ReportStyle(logo=tmp_path / "absent.png"))()
    assert not process.is_warm()


def test_a_warm_process_that_was_killed_costs_no_answer():
    process.warm_up()
    process._waiting[0].kill()
    process._waiting[0].wait()
    assert process.in_warm_process(len, "x" * 200_000)() == 200_000


def test_a_linked_template_and_a_logo_that_is_no_picture_are_refused_early(tmp_path):
    (tmp_path / "private.png").write_text("secret")
    (tmp_path / "private.svg").write_text("<secret/>")
    (tmp_path / "scope.html").symlink_to(tmp_path / "private.png")
    for style, message in [
        (ReportStyle(templates=tmp_path), "is a link"),
        (ReportStyle(logo=tmp_path / "private.png"), "not a PNG"),
        (ReportStyle(logo=tmp_path / "private.svg"), "not a PNG"),
        (ReportStyle(logo=tmp_path / "absent.png"), "does not exist"),
    ]:
        with pytest.raises(InputError, match=message):
            check_renderers([], style)
