"""Evaluation, files and the command line serve a plugin's kind of target."""

import datetime
import io
import json

import attrs
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

import combinator as cb
from combinator.engine.registry.plugins import installed
from combinator.plugin import Metric
from combinator.tools.cli.commands import main
from tests.evaluation.spans import EndError, Spans

RNG = np.random.default_rng(0)
Y = pd.DataFrame(RNG.uniform(1, 5, (30, 2)).cumsum(axis=1), columns=["from", "to"])
X = pd.DataFrame(Y.to_numpy() + RNG.normal(0, 0.3, (30, 2)), columns=["a", "b"])
FOLDS = list(KFold(3).split(X))


@pytest.fixture(autouse=True)
def plugin(tmp_path, monkeypatch):
    (about := tmp_path / "spans-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: spans\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[combinator]\nspans = tests.evaluation.spans\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    installed.cache_clear()
    yield
    installed.cache_clear()


def run(command, status=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def test_a_metric_learns_from_the_training_rows_of_each_fold():
    table = cb.evaluate(Spans(random_state=0), X, Y, cv=FOLDS, metrics="middle_error")
    x, y = X.to_numpy(), Y.to_numpy()
    misses = np.abs(x.mean(axis=1) - y.mean(axis=1))
    by_fold = [misses[test].mean() / np.diff(y[train]).mean() for train, test in FOLDS]
    assert_allclose(table.loc["ends", "middle_error"], np.mean(by_fold))
    assert_allclose(table.loc["ends", "loss"], np.square(x - y).sum(axis=1).mean())
    assert (table[["se", "middle_error_se"]] > 0).all(axis=None)


def test_a_function_gets_the_raw_predictions():
    def worst(y, predicted):
        return np.abs(y - predicted).max()

    table = cb.evaluate(Spans(random_state=0), X, Y, cv=FOLDS, metrics=worst)
    assert_allclose(table.loc["ends", "worst"], worst(Y.to_numpy(), X.to_numpy()))


def test_cross_fit_names_the_entries():
    found = cb.cross_fit(Spans(random_state=0), X, Y, cv=FOLDS)
    train, test = FOLDS[0]
    assert found["constant"].columns.tolist() == ["low", "high"]
    assert_allclose(found["constant"].iloc[test[0]], Y.iloc[train].mean())


def test_forecasts_are_combined_by_the_kinds_combiner_then_saved_and_evaluated():
    near = X.set_axis(["low", "high"], axis=1)
    forecasts = pd.concat({"near": near, "far": near[["high", "low"]] + 2}, axis=1)
    cb.save(cb.combine(forecasts, Y, task="span"), "combined.zip")
    combined = cb.load("combined.zip")
    assert_allclose(combined.held_out, near + 1)
    assert_allclose(combined.predict(forecasts), near.mean(axis=1) + 1)
    loss = cb.evaluate(combined, metrics="middle_error").loc["near", "loss"]
    assert_allclose(loss, np.square(X.to_numpy() - Y.to_numpy()).sum(axis=1).mean())
    with pytest.raises(cb.SpecError, match="a column for each of"):
        cb.combine(X, Y, task="span")


def test_an_estimators_own_setting_goes_through_specs_and_saved_files(tmp_path):
    model = Spans(units={"low": ["m", 1]}, random_state=0)
    (tmp_path / "spec.toml").write_text(cb.to_toml(model))
    cb.save(model.fit(X, Y), "model.zip")
    assert cb.from_toml("spec.toml").units == cb.load("model.zip").units == model.units
    assert "units" not in cb.to_toml(Spans())


def test_settings_that_name_dates_are_saved_as_they_are():
    days = [datetime.datetime(2024, 1, day) for day in (1, 2)]
    model = cb.Classifier("constant", costs={days[0]: 3}, positive=days[1])
    cb.save(model.fit(X, pd.Series(days * 15)), "model.zip")
    assert (cb.load("model.zip").costs, cb.load("model.zip").positive) == ({days[0]: 3}, days[1])


@attrs.frozen
class Covers(Metric):
    needs = "model"

    def ask(self, model, x):
        return model.interval(x, 0.5)

    def measure(self, y, predictions, weight):
        return np.average((predictions[:, 0] <= y) & (y <= predictions[:, 1]), weights=weight)


def test_a_metric_may_ask_the_model_of_each_fold():
    model, y = cb.Regressor(cb.Stack(["constant"], cv="loo"), random_state=0), X["b"] - 6
    table = cb.evaluate(model, X[["a"]], y, cv=FOLDS, metrics={"covers": Covers()})
    inside = []
    for train, test in FOLDS:
        low, high = (
            model.fit(X[["a"]].iloc[train], y[train]).predict_interval(X[["a"]].iloc[test], 0.5).T
        )
        inside.extend(y[test].between(low, high))
    assert_allclose(table.loc["ensemble", "covers"], np.mean(inside))
    with pytest.raises(cb.SpecError, match="needs a model"):
        cb.evaluate(cb.combine(X, Y["to"]), metrics=Covers())


def test_the_command_line_fits_predicts_and_evaluates_a_target_of_two_columns(tmp_path):
    X.join(Y.mask(Y.loc[4, "to"] == Y)).to_csv("spans.csv", index=False)
    data = "spans.csv --target from --target to"
    said = run(f"fit {data} --task span --out model.zip").stderr
    assert 'column "to": the target is missing' in said
    assert "29 rows and 2 feature(s)" in said
    found = pd.read_csv(io.StringIO(run("predict model.zip spans.csv").stdout))
    assert found.columns.tolist() == ["prediction", "end_low", "end_high"]
    assert_allclose(found, np.column_stack([X.mean(axis=1), X]))
    (tmp_path / "spec.toml").write_text('task = "span"')
    table = json.loads(run(f"evaluate {data} --spec spec.toml --metric middle_error --json").stdout)
    assert_allclose(table[1]["loss"], np.square(X - Y.to_numpy()).sum(axis=1).drop(4).mean())
    assert run("check spec.toml").stdout.startswith("span: stack")
    assert "targets: span" in run("plugins").stdout
    assert "--task span" in run("plugins span").stdout
    for command, status, words in [
        ("predict model.zip spans.csv --interval 0.9", 2, "not for span"),
        ("fit spans.csv --target to --task span", 1, "span takes 2"),
        (f"fit {data} --task spam", 2, 'Did you mean "span"'),
        (f"fit {data} --task span --cost a=1", 2, "not for span"),
        (f"combine {data} --task span", 1, "use cb.combine"),
    ]:
        assert words in run(command, status).stderr


ENDS = cb.learner("column", source=["a", "b"])


def test_a_bag_judges_its_draws_on_every_column_of_the_target():
    model = Spans(cb.Bag("constant", 5), random_state=0).fit(X, Y * 0 + [1, 4])
    assert_allclose(model.predict_raw(X[:1]), [[1, 4]])
    assert_allclose(model.model_.member_loss, 0, atol=1e-12)


def test_the_columns_of_a_new_target_are_matched_by_name():
    model = Spans(ENDS, random_state=0).fit(X, Y)
    pd.testing.assert_frame_equal(
        cb.importance(model, X, Y[["to", "from"]], random_state=0),
        cb.importance(model, X, Y.to_numpy(), random_state=0),
    )


def test_the_report_finds_the_targets_columns_in_new_data(tmp_path):
    X.join(Y).to_csv("spans.csv", index=False)
    run("fit spans.csv --target from --target to --task span --out model.zip")
    assert cb.load("model.zip").result_.target_columns == ("from", "to")
    run("report model.zip --data spans.csv --out report.html")
    assert (tmp_path / "report.html").exists()


def test_online_weights_follow_the_slopes_of_a_target_of_two_columns():
    online = cb.combiner("online", linearised=True, eta=1.0)
    model = Spans(cb.Stack({"ends": ENDS, "flat": "constant"}, online, cv=3), random_state=0)
    assert model.fit(X, Y).summary().loc["ends", "weight"] > 0.9


def test_the_score_is_minus_the_default_loss():
    model = Spans(cb.learner("column", source=["a", "b"])).fit(X, Y)
    errors, weight = np.square(X.to_numpy() - Y.to_numpy()).sum(axis=1), np.arange(30)
    assert_allclose(model.score(X, Y), -errors.mean())
    assert_allclose(model.score(X, Y[["to", "from"]]), -errors.mean())
    unknown = Y.copy()
    unknown.iloc[0] = np.nan  # its weight of zero removes it
    assert_allclose(model.score(X, unknown, weight), -np.average(errors, weights=weight))


def test_the_score_codes_new_labels_as_the_fit_did():
    class Labels(cb.Estimator):
        task = "classification"

    model = Labels("constant").fit(X, list("abbccc") * 5)
    assert_allclose(model.score(X[:2], ["b", "c"]), np.log([1 / 3, 1 / 2]).mean())


@pytest.mark.parametrize("patience", [None, 3])
def test_a_squared_loss_of_several_columns_is_boosted_as_any_other(patience):
    class Halved(EndError):
        def value(self, y, scores):
            return super().value(y, scores) / 2

        def gradient(self, y, scores):
            return scores - y

        def curvature(self, y, scores):
            return np.ones(y.shape)

    class Declared(Halved):
        form = "squared"

    boosts = (
        cb.Boost("stump", loss=own(), rounds=9, patience=patience) for own in (Halved, Declared)
    )
    general, declared = (Spans(own, random_state=0).fit(X, Y).predict_raw(X) for own in boosts)
    assert np.ptp(general, axis=0).min() > 0
    assert_allclose(declared, general, atol=1e-6)
