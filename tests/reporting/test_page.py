"""The page: what it says, that it stands alone, and that names stay text."""

import base64
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import attrs
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import metrics

import combinator as cb
from tests.samples import classes, classify, regress, values
from tests.saving.models import fitted, portable, through_skops

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


class Page(HTMLParser):
    """`rows` holds each table row's cells, and `plots` each image's texts by its title."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text, self.rows, self.plots = set(), set(), "", [], {}
        self.feed(re.sub("<style>.*?</style>", "", html, flags=re.DOTALL))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.attributes |= set(attributes)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.start = len(self.text)
        elif tag == "img":
            kind, content = attributes["src"].split(",")
            assert kind == "data:image/svg+xml;base64"
            image = ElementTree.fromstring(base64.b64decode(content))
            self.plots[attributes["alt"]] = [text.text for text in image.findall(".//{*}text")]

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.rows[-1].append(" ".join(self.text[self.start :].split()))

    def handle_data(self, data):
        self.text += data

    def row(self, name):
        return next(row for row in self.rows if f"{row[0]} ".startswith(f"{name} "))


@attrs.frozen
class Broken(cb.Learner):
    def fit(self, data, context):
        raise RuntimeError("no <b>luck</b>")


@pytest.fixture
def no_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)


@pytest.fixture(scope="module")
def stack():
    boost = cb.Boost("stump", rounds=30, patience=5)
    members = {"line": "linear", "boost": boost, "flat": "constant"}
    return regress(cb.Stack(members, "ols", cv=3), *values())


def forecasts(names, rows=60, scale=1.0):
    rng = np.random.default_rng(0)
    y = rng.normal(size=rows)
    return pd.DataFrame({name: y + rng.normal(size=rows) for name in names}) * scale, y * scale


def as_number(cell):
    return float(cell.replace("−", "-").replace(",", ""))


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e6])
def test_the_tree_has_the_summarys_weights_and_losses(scale, no_matplotlib):
    table, y = forecasts("abc", scale=scale)
    table.loc[:9, "a"] = np.nan
    combined = cb.combine(table, y, sample_weight=np.arange(60) + 1)
    page = Page(cb.report(combined))
    for name, (weight, *losses) in combined.summary().iterrows():
        cells = page.row(name)
        assert [as_number(cell) for cell in cells[2:]] == pytest.approx(losses, rel=1e-3, abs=0)
        assert cells[1] == ("" if name == "ensemble" else f"{weight:.3f}")


def test_the_headline_agrees_with_scikit_learn(no_matplotlib):
    (X, y), weight = values(), np.arange(200) % 3
    bag = regress(cb.Bag("stump", size=40), X, y, sample_weight=weight)
    r2 = metrics.r2_score(y, bag.held_out_["ensemble"].fillna(0), sample_weight=weight)
    assert f"Held-out R² {r2:.3f}" in Page(cb.report(bag)).text

    X, y = classes(n_classes=3)
    bag = classify(cb.Bag("stump", size=40), X, y, sample_weight=weight)
    labels = bag.held_out_.fillna(0).to_numpy().argmax(axis=1)
    right = metrics.accuracy_score(y, labels, sample_weight=weight)
    assert f"Held-out accuracy {right:.1%}" in Page(cb.report(bag)).text


def test_a_loaded_model_has_the_same_page(stack, tmp_path):
    cb.save(stack, tmp_path / "model")
    html = cb.report(stack)
    assert cb.report(cb.load(tmp_path / "model")) == html
    assert list(Page(html).plots) == [
        "Weights",
        "Held-out loss",
        "Predicted against actual",
        "Coverage by fifth of the prediction",
        "How alike the errors are",
        "Learning curve: boost",
    ]


def test_names_stay_text_and_the_page_needs_nothing_else(recwarn):
    names = ["<script>a", "$x_1$", r"$\bad{$", '"><img src=x>', "{{ 7*7 }}", "中文", "_a & b"]
    html = cb.report(cb.combine(*forecasts([*names, "bell\a"])))
    page = Page(html)
    for name in names:
        assert page.row(name)
        for plot in ("Weights", "Held-out loss", "How alike the errors are"):
            assert name in page.plots[plot]
    assert not page.tags & {"script", "link", "a", "iframe"}
    assert page.attributes <= {"alt", "charset", "class", "content", "lang", "name", "src", "style"}
    assert not re.search(r"://|url\(|@import", html)
    assert not recwarn


def test_a_nested_model_is_shown_in_full():
    inner = cb.Stack(["linear_bma", cb.Select(cb.Bag("stump", size=3), [2, 0])], "median", cv=2)
    members = {"inner": cb.ByTask(inner, "stump"), "bad": Broken(), "line": "linear"}
    with pytest.warns(cb.CombinatorWarning, match="dropped"):
        model = regress(cb.Stack(members, "linear", cv=2, on_error="drop"), *values())
    page = Page(cb.report(model))
    assert "stack of 2 members, combined by median" in page.row("inner")[0]
    assert "bag of 3 draws" in page.row("bag")[0]
    assert "columns: 2, 0" in page.row("bag")[0]
    assert "no <b>luck</b>" in page.row("bad")[0]
    assert "1 member failed: bad." in page.text
    assert "Summary of combiner" in page.text
    assert "Inclusion: inner › linear_bma" in page.plots
    assert "Weights" not in page.plots


def test_every_bundled_recipe_has_a_page_without_matplotlib(no_matplotlib):
    for name, learner, n_classes in [*portable(), *through_skops()]:
        model = fitted(learner, n_classes)
        page = Page(cb.report(model))
        assert 'pip install "combinator-ml[report]"' in page.text, name
        assert not page.plots
        assert page.rows[1][0].startswith(("ensemble", "model")), name
        assert ("lower is better" in page.text) == hasattr(model, "held_out_"), name


@pytest.mark.parametrize(("members", "rows"), [(200, 100), (2, 300_000)])
def test_the_page_stays_small(members, rows):
    html = cb.report(cb.combine(*forecasts(map(str, range(members)), rows), "mean"))
    assert len(html) < 200_000
    if members == 200:
        assert Page(html).row("and 175 more")[1] == "0.875"


def test_many_classes_have_one_calibration_plot_and_a_cut_table():
    X, y = classes(300, n_classes=30)
    page = Page(cb.report(classify(cb.Stack(["linear"], cv=2), X, y)))
    assert "probability of the likeliest class" in page.plots["Calibration"]
    assert "cut short" in page.text


def test_perfect_forecasts_of_a_constant_have_a_page():
    page = Page(cb.report(cb.combine({"a": np.ones(9), "b": np.ones(9)}, np.ones(9))))
    assert page.row("ensemble")[2] == "0"
    assert page.plots["How alike the errors are"].count("–") == 4
    assert "R²" not in page.text


def test_a_bag_in_time_is_judged_on_later_periods(no_matplotlib, recwarn):
    bag = regress(cb.Bag("stump", size=9, bootstrap="blocks"), *values(), time=np.arange(200))
    assert "flatter a forecast" not in cb.report(bag)
    assert np.isnan(bag.held_out_prediction_[0])
    assert not recwarn


def test_only_a_fitted_model_has_a_report():
    with pytest.raises(cb.SpecError, match="not fitted yet"):
        cb.report(cb.Regressor())
    with pytest.raises(cb.SpecError, match="but got Bag"):
        cb.report(cb.Bag("stump"))


def test_a_notebook_shows_the_report_of_a_fitted_model_alone(stack, no_matplotlib):
    view = stack._repr_mimebundle_(include=None, exclude=None)["text/html"]
    assert view == stack._repr_html_()
    assert view in cb.report(stack)
    assert not Page(view).tags & {"html", "head", "body"}
    combined = cb.combine(*forecasts("ab"))
    assert Page(combined._repr_html_()).row("a") == Page(cb.report(combined)).row("a")
    assert "sk-container" in cb.Regressor()._repr_mimebundle_()["text/html"]
    with sklearn.config_context(display="text"):
        assert list(stack._repr_mimebundle_()) == ["text/plain"]
        assert not hasattr(combined, "_repr_html_")


def test_every_style_is_confined_to_the_report(stack, no_matplotlib):
    (css,) = re.findall("<style>(.*?)</style>", stack._repr_html_(), re.DOTALL)
    selectors = [
        part.strip() for rule in re.findall(r"([^{}]+)\{", css) for part in rule.split(",")
    ]
    assert len(selectors) > 20
    assert all(selector.startswith((".cb-report", "@media")) for selector in selectors)


def test_a_report_leaves_matplotlib_as_it_was():
    script = """
import sys, matplotlib, combinator as cb
matplotlib.rcParams.update({"text.usetex": True, "font.size": 40})
assert "<img" in cb.report(cb.combine({"a": range(9), "b": [4] * 9}, range(9), "mean"))
assert "matplotlib.pyplot" not in sys.modules and matplotlib.rcParams["font.size"] == 40
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_page_names_the_target_after_saving_too(tmp_path, no_matplotlib):
    y = pd.Series([1.0, 2, 4], name="<b>price")
    cb.save(cb.Regressor("constant").fit([[1], [2], [3]], y), tmp_path / "model.zip")
    assert "Regression of &lt;b&gt;price on 3 rows" in cb.report(cb.load(tmp_path / "model.zip"))


@pytest.mark.parametrize("limit", [50, 5000])
def test_settings_that_did_not_apply_are_left_out(limit, no_matplotlib):
    boost = cb.Boost("stump", rounds=2, longer_steps_above=5000, sketch=4)
    stack = cb.Stack({"boost": boost, "line": "linear"}, "mean", sample_above={"line": limit})
    text = Page(cb.report(regress(stack, *values()))).text
    assert "rounds=2" in text
    assert "longer_steps_above" not in text
    assert "sketch" not in text
    assert ("sample_above" in text) == (limit == 50)
