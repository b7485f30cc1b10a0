"""The report, explanations and commands, for survival times."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import combinator as cb
from combinator.tools.cli.commands import main
from combinator.tools.reporting.kinds import report_on
from combinator.tools.reporting.parts import whole

FILE = Path(__file__).parents[2] / "examples" / "breast_cancer.csv"
TABLE = pd.read_csv(FILE)
X, Y = TABLE.drop(columns=["days", "relapsed"]), TABLE[["days", "relapsed"]]


@pytest.fixture(scope="module")
def model():
    stack = cb.Stack(["cox", cb.Boost("stump", rounds=20)], cv=3)
    return cb.Survival(stack, random_state=0).fit(X, Y)


def test_contributions_sum_to_the_risk_or_to_the_chance_of_surviving(model):
    rows = X[:3]
    for of, wanted in ((None, model.predict(rows)), (700, model.predict_survival(rows, 700)[:, 0])):
        found = cb.explain(model, rows, X[:10], of=of, samples=10)
        assert_allclose(found.base + found.values.sum(axis=1), wanted)
    assert found.quantity == "survival at 700"
    with pytest.raises(cb.SpecError, match="one time from 0"):
        cb.explain(model, rows, of="soon")


def test_an_effect_is_the_mean_chance_of_surviving(model):
    found = cb.effect(model, X, "nodes", values=[9], of=700)["ensemble"]
    assert_allclose(found, model.predict_survival(X.assign(nodes=9), 700).mean())


@pytest.mark.parametrize("metric", [None, "concordance", "integrated_brier"])
def test_the_known_prognostic_factors_matter_most(model, metric):
    assert set(cb.importance(model, X, Y, metric=metric).index[:2]) == {"nodes", "progesterone"}


def test_the_report_draws_risk_groups_and_the_brier_score(model):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    groups, brier = figure.subplots(2)
    lines = cb.plots.calibration(model, groups).lines
    at_1000 = np.array([np.interp(1000, *line.get_data()) for line in lines]).reshape(3, 2)
    assert (np.diff(at_1000, axis=0) < -0.05).all()
    assert_allclose(*at_1000.T, atol=0.1)

    report_on(whole(model.result_), model).charts()["brier"].draw(brier)
    own, pooled = (line.get_ydata() for line in brier.lines)
    chance = cb.Survival("constant").fit(X, Y).predict_survival(X[:1], brier.lines[1].get_xdata())
    assert_allclose(pooled, chance[0] * (1 - chance[0]))
    assert own.mean() < pooled.mean()


def test_the_report_names_the_loss_without_what_it_learnt(model):
    pytest.importorskip("matplotlib")
    assert "Held-out censored brier loss" in cb.report(model)


def test_the_commands_take_a_time_and_an_event_column(tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == 0, result.output
        return result.stdout

    spec, saved = tmp_path / "cox.toml", tmp_path / "cox.zip"
    spec.write_text('task = "survival"\n[ensemble]\nkind = "cox"\npenalty = 1.0\n')
    setup = FILE, "--target", "days", "--target", "relapsed", "--spec", spec
    assert "hazard_ratio" in run("fit", *setup, "--out", saved)
    assert "concordance" in run("evaluate", *setup, "--metric", "concordance")
    found = pd.read_csv(io.StringIO(run("predict", saved, FILE, "--at", 365, "--quantiles", 0.5)))
    same = cb.Survival(cb.learner("cox", penalty=1.0)).fit(X, Y)
    assert list(found) == ["prediction", "quantile_0.5", "survival_at_365"]
    wanted = same.predict(X), same.predict_quantiles(X, [0.5]), same.predict_survival(X, 365)
    assert_allclose(found, np.column_stack(wanted))
