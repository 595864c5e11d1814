import io
import warnings

import matplotlib
import numpy as np
import pytest
from PIL import Image
from render.made_results import HOSTILE, charts

from validator.charts import Bars, Heatmap, Lines, Map, MapCell, Series
from validator.render.plots import draw
from validator.schema.measurements import Limit


def drawn(chart, **limits):
    return draw(chart, limits, {}, "#123456")


def bars(names=("a", "b")):
    return Bars(title="", categories=list(names), series=[Series(name="", values=[1, 0.5])], axis="", metric="m")


def test_bars_and_their_limit_lie_on_one_scale():
    png = drawn(bars(), m=Limit(high=0.25, direction="at_least", basis="")).png()
    pixels = np.array(Image.open(io.BytesIO(png)).convert("RGB"))
    rows, columns = np.nonzero((pixels == (0x12, 0x34, 0x56)).all(axis=2))
    start, longer, shorter = columns.min(), columns.max(), columns[rows == rows.max()].max()
    limit = np.flatnonzero((pixels[rows.min()] == (0xB3, 0x26, 0x1E)).all(axis=1)).mean()
    assert (np.array([limit, shorter]) - start) / (longer - start) == pytest.approx([0.25, 0.5], abs=0.01)


@pytest.mark.parametrize("values", [[0, 0], [None, 1], [-3, -3], [1e-300, 2e-300], [1e300, -1e300], [1.7e9, 1.7e9 + 1]])
def test_odd_values_draw_inside_the_chart(values):
    series, names = [Series(name="", values=values, intervals=[(None, None)] * 2)], ["a", "b"]
    across = drawn(Bars(title="", categories=names, series=series, axis=""))
    up = drawn(Lines(title="", steps=names, series=series, axis="", step_axis=""))
    for plot, ends in [(across, across.x), (up, up.y)]:
        assert all(min(ends) <= value <= max(ends) for value in values if value is not None)
        assert plot.image.startswith("data:image/svg+xml")
    heat = drawn(Heatmap(title="", rows=["a"], columns=names, values=[values], row_axis="", column_axis=""))
    assert heat.image.startswith("data:image/png")


def test_a_picture_takes_any_name_as_plain_text():
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # as which matplotlib reports a missing glyph
        for chart in charts(["$\\frac$", "Постоянные", "عملاء"], [HOSTILE], "$a^$"):
            assert Image.open(io.BytesIO(drawn(chart).png())).width > 300


def test_the_callers_matplotlib_settings_neither_count_nor_change():
    plain = drawn(bars())
    expected = plain.image, plain.png()
    with matplotlib.rc_context(
        {"text.usetex": True, "font.size": 30, "path.sketch": (1, 100, 2), "savefig.bbox": "tight"}
    ):
        before = matplotlib.rcParams.copy()
        styled = drawn(bars())
        assert (styled.image, styled.png()) == expected
        assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_every_cluster_is_named_on_the_map_though_all_lie_on_one_spot():
    groups = [str(number) for number in range(30)]
    cells = [MapCell(x=5, y=5, rows=100, group="0")]
    plot = drawn(Map(title="", grid=12, cells=cells, groups=groups, middles=dict.fromkeys(groups, (5, 5))))
    assert [label.text for label in plot.labels] == groups
    for index, one in enumerate(plot.labels):
        assert all(abs(one.x - other.x) > 20 or abs(one.y - other.y) > 15 for other in plot.labels[:index])


def test_labels_that_share_a_block_keep_their_places():
    rng = np.random.default_rng(0)
    for _ in range(30):
        names = [f"{row}{'x' * rng.choice([1, 1, 60])}" for row in range(rng.integers(1, 12))]
        series = [Series(name="", values=rng.random(len(names)).tolist()) for _ in range(rng.integers(1, 4))]
        values = rng.random((len(names), 3)).tolist()
        for plot in map(
            drawn,
            [
                Bars(title="", categories=names, series=series, axis=""),
                Heatmap(title="", rows=names, columns=list("abc"), values=values, row_axis="", column_axis=""),
            ],
        ):
            assert sorted(label for stack in plot.stacks for label in stack) == sorted(plot.labels)
            for stack in plot.stacks:
                for line, label in enumerate(stack):
                    assert (label.x, label.y) == pytest.approx((stack[0].x, stack[0].y + 15 * line), abs=0.1)
                    assert (label.kind, label.whole) == (stack[0].kind, stack[0].whole)


@pytest.mark.parametrize(("names", "blocks"), [(["a", "b"], 1), (["ग्राहक", "आयु"], 2)])
def test_names_that_may_need_another_font_stand_alone(names, blocks):
    assert sum(stack[0].text in names for stack in drawn(bars(names)).stacks) == blocks
