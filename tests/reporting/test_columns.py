"""The plots of columns draw the numbers that they were given, and the page's section holds them."""

import base64
import html
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import combinator as cb
from combinator.tools.reporting import column_section, wording
from tests.samples import homes, regress, tree

HOSTILE = {"area": "<script>alert(1)</script>", "town": r"$\frac$ & '\"", "sold": "_" + "W" * 400}


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def fitted():
    X, y = homes()
    return regress(cb.Stack(["linear", tree(max_depth=4)], "mean"), X, y), X, y


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_importance(fitted, ax):
    table = cb.importance(*fitted)
    assert names(cb.plots.importance(table, ax)) == table.index.tolist()
    assert_allclose([bar.get_width() for bar in ax.patches], table["importance"])
    assert_allclose(np.ptp(ax.collections[0].get_segments(), axis=1)[:, 0], 4 * table["se"])


@pytest.mark.parametrize("column", ["area", "town", "sold"])
def test_effect(fitted, column, ax):
    table = cb.effect(*fitted[:2], column)
    lines = cb.plots.effect(table, ax).lines
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(table)
    assert_allclose([line.get_data()[int(column != "town")] for line in lines], table.T)


def test_swarm(fitted, ax):
    explanation = cb.explain(*fitted[:2])
    dots = np.asarray(cb.plots.swarm(explanation, ax).collections[0].get_offsets())
    for line, name in enumerate(names(ax)):
        own = dots[dots[:, 1].round() == line, 0]
        assert_allclose(np.sort(own), np.sort(explanation.values[name]))


def test_a_waterfall_ends_at_the_prediction(ax):
    X = np.random.default_rng(0).normal(size=(60, 15))
    model = regress("linear", X, X.sum(axis=1))
    last = cb.plots.waterfall(cb.explain(model, X), 4, ax).patches[-1]
    assert names(ax)[-2:] == ["3 other columns", "prediction"]
    assert last.get_x() + last.get_width() == pytest.approx(model.predict(X)[4])
    with pytest.raises(cb.SpecError, match="from 0 to 59"):
        cb.plots.waterfall(cb.explain(model, X), 60, ax)


@pytest.mark.parametrize("name", ["importance", "effect", "swarm", "waterfall"])
def test_a_plot_says_what_it_takes(fitted, name):
    with pytest.raises(cb.SpecError, match="needs the result of cb"):
        getattr(cb.plots, name)(fitted[0])


def test_the_section_holds_the_importances_and_names_stay_text():
    X, y = homes()
    X = X.rename(columns=HOSTILE)
    model = regress(tree(max_depth=5), X, y)
    page = cb.report(model, X=X, y=y)
    assert "<script" not in page
    for name, rise, _ in cb.importance(model, X, y, repeats=3).itertuples():
        cells = f"<td>{wording.short(name, 300)}</td><td>{wording.number(rise)}</td>"
        assert cells in html.unescape(page)
    pictures = [base64.b64decode(found) for found in re.findall(r'base64,([^"]+)', page)]
    assert HOSTILE["town"] in [t for p in pictures for t in ElementTree.fromstring(p).itertext()]
    with pytest.raises(cb.SpecError, match="both X and y"):
        cb.report(model, X=X)


def test_a_long_wide_table_is_sampled_and_narrowed(monkeypatch):
    monkeypatch.setattr(column_section, "SECONDS_A_PREDICTION", -1)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 150))).add_prefix("c")
    y = 2 * X["c140"] + X["c7"]
    section = column_section.column_section(regress("linear", X, y), X, y)
    assert [row[0] for row in section.rows[:2]] == ["c140", "c7"]
    assert len(section.rows) <= column_section.MOST_COLUMNS
    assert "125 random rows of the 400" in section.note
