"""A plugin's own ensemble and wrapper, in the report and in `combinator check`."""

import sys

import attrs
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import combinator as cb
from combinator.engine.registry.plugins import Plugin, installed
from combinator.tools.cli.commands import main
from combinator.tools.reporting import charts, parts
from tests.reporting.test_page import Page, as_number
from tests.samples import regress, values


class Log(cb.plugin.Wrapper):
    def target(self, y):
        return np.log(y)

    def output(self, values):
        return np.exp(values)


@attrs.frozen
class PairModel(cb.Model):
    both: list

    def predict(self, x):
        return sum(model.predict(x) for model in self.both) / 2

    def summary(self):
        return pd.DataFrame({"share": [0.5]}, index=["each"])


@attrs.frozen
class Pair(cb.Learner):
    left: cb.Learner
    right: cb.Learner

    def fit(self, data, context):
        return PairModel([context.fit(own, data, side) for side, own in self.parameters().items()])


class CountedPair(Pair, cb.plugin.CountsFits):
    def most_fits(self, task, rows):
        return {"left": (2, task), "right": (5, task)}


@pytest.fixture(autouse=True)
def strangers(monkeypatch):
    learners = {"log": Log, "pair": Pair, "counted": CountedPair}
    plugin = Plugin("stranger", "stranger", "1", {cb.Learner: learners})
    monkeypatch.setattr(installed(), "plugins", [*installed().plugins, plugin])
    monkeypatch.setitem(sys.modules, "matplotlib", None)


def prices():
    X, y = values()
    return X, 1000 * np.exp(y / y.std())


def check(estimator, folder):
    (folder / "spec.toml").write_text(cb.to_toml(estimator))
    return CliRunner().invoke(main, ["check", str(folder / "spec.toml")], catch_exceptions=False)


def test_the_report_shows_what_they_fitted():
    pair = Pair(Log("linear_bma"), cb.Bag("stump", size=3))
    page = Page(cb.report(regress(pair, *prices())))
    assert page.row("ensemble") == ["ensemble pair of 2 members"]
    assert page.row("0") == ["0 linear_bma within log"]
    assert "bag of 3 draws" in page.row("1")[0]
    assert page.row("each") == ["each", "0.5000"]
    assert "Summary of 0 (changed units)" in page.text


def test_a_loss_is_in_the_targets_units_or_is_marked():
    (X, y), boost = prices(), cb.Boost("stump", rounds=3)
    inner = cb.Stack({"line": "linear", "boost": boost}, cv=2, keep_all=True)
    model = regress(Log(cb.Stack({"inner": inner}, cv=2)), X, y)
    page = Page(cb.report(model))
    rmse = np.sqrt(np.mean((model.held_out_["inner"] - y) ** 2))
    assert as_number(page.row("inner")[2]) == pytest.approx(rmse, rel=1e-3)
    assert page.row("line")[2].endswith("(changed units)")
    top, nested, *_ = parts.whole(model.result_).walk()
    assert "changed" not in charts.predicted_against_actual(top).title
    assert "changed" in charts.predicted_against_actual(nested).title
    assert "changed units" not in cb.report(regress(cb.Select(inner, [0]), X, y))


def test_check_shows_and_counts_them(tmp_path):
    sides = Log(cb.Bag("stump", size=3)), cb.learner("linear")
    assert check(cb.Regressor(CountedPair(*sides)), tmp_path).stdout.splitlines() == [
        "regression: counted",
        "├─ left: log",
        "│  └─ learner: bag(size=3)",
        "│     └─ learner: stump",
        "└─ right: linear",
        "",
        f"Up to {2 * 3 + 5} fits.",
    ]
    guess = 'Up to 4 fits, if each learner in "pair" is fitted once.'
    assert guess in check(cb.Regressor(Pair(*sides)), tmp_path).stdout


def test_check_refuses_a_mistake_inside_them(tmp_path):
    wrong = Pair(Log(cb.Boost("stump", loss="log")), cb.learner("linear"))
    assert "ensemble.left" in check(cb.Regressor(wrong), tmp_path).stderr
    refused = check(cb.Classifier(cb.Bag(Log("linear"))), tmp_path).stderr
    assert '"log" serves regression, not classification' in refused
