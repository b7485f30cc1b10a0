"""Each script in examples/ runs, and its table shows the lesson that its docstring draws."""

import runpy
from pathlib import Path

import onnxruntime
import pytest

import combinator as cb

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(capsys):
    """Run a script as its reader would, and return the names that it leaves."""

    def run_script(name):
        names = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        assert str(names["table"].index[-1]) in capsys.readouterr().out
        return names

    return run_script


def test_in_sample_weights_reward_the_overfitted_member(run):
    table = run("held_out_weights.py")["table"]
    assert table.loc["in-sample", "deep tree"] > 0.95
    assert table.loc["held-out", "deep tree"] < 0.25
    assert table.loc["held-out", "test RMSE"] < 0.85 * table.loc["in-sample", "test RMSE"]


def test_bagging_helps_trees_and_not_ols_as_the_formula_says(run):
    table = run("bagging.py")["table"]
    kept = table.loc["squared error, bagged"] / table.loc["squared error, alone"]
    assert kept["tree"] < 0.55  # Breiman (1996) has 6.1 / 11.4
    assert kept["OLS"] == pytest.approx(1, abs=0.01)
    by_formula = table.loc["variance, by the formula"].to_dict()
    assert table.loc["variance, bagged"].to_dict() == pytest.approx(by_formula, rel=0.1)


def test_a_majority_errs_more_than_every_voter_and_a_tree_less(run):
    table = run("majority_vote.py")["table"]
    errors, voters = table["test error"], table["test error"].filter(like="voter")
    assert errors["vote"] > voters.max() + 0.04
    assert errors["tree_on_votes"] < voters.min() / 2
    assert errors.to_dict() == pytest.approx(table["in theory"].to_dict(), abs=0.01)


def test_folds_by_row_flatter_a_panel_and_folds_by_state_do_not(run):
    names = run("panel.py")
    by_row, by_state = names["table"]["by row"], names["table"]["by state"]
    on_new_states = names["evaluation"].loc["ensemble"]
    assert by_row.loc["forest", "weight"] > 0.9
    assert by_state.loc["forest", "weight"] < 0.5
    assert by_row.loc["ensemble", "loss"] < 0.6 * on_new_states["loss"]
    assert abs(by_state.loc["ensemble", "loss"] - on_new_states["loss"]) < on_new_states["se"]


def test_combined_forecasts_come_close_to_the_best_forecaster(run):
    names = run("forecasts.py")
    errors = names["table"]["RMSE"]
    combined, single = errors[list(names["COMBINERS"])], errors.drop(list(names["COMBINERS"]))
    assert single.idxmin() == "arima"
    assert combined.max() < single.drop("arima").min()
    assert combined.to_numpy() == pytest.approx(single.min(), rel=0.1)


def test_combined_forecasts_know_only_the_past():
    names = runpy.run_path(str(EXAMPLES / "forecasts.py"))
    forecasts, actual, month = names["read_forecasts"]()
    shocked = actual + 80 * (month >= "1958-01")
    for combiner in names["COMBINERS"].values():
        before, after = (
            cb.combine(forecasts, y, combiner, time=month).held_out[month <= "1958-01"]
            for y in (actual, shocked)
        )
        assert after == pytest.approx(before, nan_ok=True)


def test_inflation_weights_gain_on_equal_ones_by_no_more_than_chance(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run("inflation.py")
    table, bounds = names["table"], names["fan"].drop(columns="forecast")
    assert (table["p against equal"] > 0.05).all()
    assert table.loc[1, "combined"] < table.loc[1, "equal weights"]
    assert (table["combined"] < table["no change"]).all()
    assert (bounds[0.95] - bounds[0.05]).is_monotonic_increasing
    assert (names["coverage"] > 0.7).all(axis=None)
    assert (tmp_path / names["PLOT"]).read_bytes().startswith(b"\x89PNG")

    economy = names["economy"]
    shocked = economy.mul(1 + (economy.index > "1990Q1"), axis=0)
    before, after = (names["forecasts_of"](each, 4) for each in (economy, shocked))
    assert after.loc[:"1991Q1"].equals(before.loc[:"1991Q1"])
    assert (after.loc["1991Q2"] != before.loc["1991Q2"]).all()


def test_monotone_trees_keep_a_tariff_in_order_at_little_cost(run):
    table = run("claims.py")["table"]
    free, monotone = table.loc["free trees"], table.loc["monotone trees"]
    assert free["wrong steps"] > monotone["wrong steps"] == 0
    assert monotone["deviance"] < free["deviance"] + free["se"]
    assert monotone["deviance"] < table.loc["one rate", "deviance"] / 2


def test_a_credit_model_goes_from_its_fit_to_a_drift_check(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run("credit.py")
    whole, small, test = names["table"].loc["ensemble"], names["small"], names["test"]
    X, y = names["X"][test], names["y"][test]
    assert whole["auc"] > 0.65
    assert "1,000" in (tmp_path / "credit.html").read_text(encoding="utf-8")
    assert small.shrinking_.loc["kept", "kilobytes"] < small.shrinking_["kilobytes"].max() / 4
    assert cb.leaderboard(small, X, y).loc["ensemble", "loss"] < 1.03 * whole["loss"]

    cells = X.astype(dict.fromkeys(X.select_dtypes("number"), float))
    session = onnxruntime.InferenceSession(tmp_path / "credit.onnx")
    chances, labels = session.run(None, {name: cells[[name]].to_numpy() for name in cells})
    assert chances == pytest.approx(small.predict_proba(X))
    assert labels.tolist() == small.predict(X).tolist()

    assert names["as_usual"]["distance"].max() < 0.1
    assert names["in_fractions"].index[0] == "int_rate"


def test_every_script_has_a_row_in_the_index():
    index = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    assert [path.name for path in EXAMPLES.glob("*.py") if f"({path.name})" not in index] == []
