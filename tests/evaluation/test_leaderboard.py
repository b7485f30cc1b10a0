"""`cb.leaderboard` against the fitted model's own predictions, scored by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.neighbors import KNeighborsRegressor

import combinator as cb
from combinator.engine.caching.fingerprint import fingerprint

MEMBERS = {"line": "linear", "stump": "stump", "flat": "constant"}


def table_of(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return X, 2 * X["a"] + 2 * (X["b"] > 0) + rng.normal(size=rows)


X, Y = table_of(200, 0)
NEW, TRUE = table_of(150, 1)


def stack(**settings):
    return cb.Stack(MEMBERS, cv=3, **{"keep_all": True, **settings})


@pytest.fixture(scope="module")
def model():
    return cb.Regressor(stack(), random_state=0).fit(X, Y)


def test_it_scores_the_model_as_it_stands(model):
    table = cb.leaderboard(model, NEW, TRUE, metrics=["mae"])
    said = model.predict_members(NEW)
    best = model.summary()["loss"].drop("ensemble").idxmin()
    said = said.assign(ensemble=model.predict(NEW), **{"(mean)": said.mean(axis=1)})
    said["(best)"] = said[best]
    assert table.index.tolist() == ["ensemble", *MEMBERS, "(mean)", "(best)"]
    for name, own in said.items():
        assert table.loc[name, "loss"] == pytest.approx(metrics.root_mean_squared_error(TRUE, own))
        assert table.loc[name, "mae"] == pytest.approx(metrics.mean_absolute_error(TRUE, own))
    apart = (TRUE - said["line"]).abs() - (TRUE - said["ensemble"]).abs()
    assert table.loc["line", "mae_difference_se"] == pytest.approx(stats.sem(apart), rel=0.01)
    low, high = model.predict_interval(NEW).T
    assert table.loc["ensemble", "coverage"] == pytest.approx(TRUE.between(low, high).mean())
    assert table["weight"].dropna().to_dict() == model.weights_
    assert table["held_out_loss"].dropna().to_dict() == pytest.approx(dict(model.summary()["loss"]))
    assert (table.loc[["ensemble", *MEMBERS], ["fit_seconds", "predict_seconds"]] > 0).all(
        axis=None
    )
    assert table.columns.name == "150 new rows; coverage: 90% intervals"


def test_a_loaded_model_scores_the_same(model, tmp_path):
    cb.save(model, tmp_path / "model.zip")
    before, after = (
        cb.leaderboard(own, NEW, TRUE).drop(columns="predict_seconds")
        for own in (model, cb.load(tmp_path / "model.zip"))
    )
    pd.testing.assert_frame_equal(before, after)


def test_seconds_do_not_tell_equal_fits_apart_in_the_cache():
    first, second = (
        cb.Classifier(stack(), random_state=0).fit(X, Y > 1).fitted_result() for _ in range(2)
    )
    assert first.fit_seconds != second.fit_seconds
    assert fingerprint(first).digest == fingerprint(second).digest


def test_a_member_that_failed_is_shown_with_its_error():
    members = {"line": "linear", "broken": KNeighborsRegressor(1000)}
    with pytest.warns(cb.CombinatorWarning, match="dropped"):
        model = cb.Regressor(cb.Stack(members, cv=3, on_error="drop")).fit(X, Y)
    broken = cb.leaderboard(model, NEW, TRUE).loc["broken"]
    assert broken["status"].startswith("dropped: ")
    assert (broken["rows"], broken["weight"]) == (0, 0)


def test_a_zero_weight_removes_a_row_and_weights_are_relative(model):
    weight = np.arange(150) % 3
    rows = weight > 0
    whole = cb.leaderboard(model, NEW, TRUE, sample_weight=weight)
    part = cb.leaderboard(model, NEW[rows], TRUE[rows], sample_weight=1e6 * weight[rows])
    pd.testing.assert_frame_equal(whole.loc[:, :"coverage_se"], part.loc[:, :"coverage_se"])
    expected = metrics.root_mean_squared_error(TRUE, model.predict(NEW), sample_weight=weight)
    assert whole.loc["ensemble", "loss"] == pytest.approx(expected)


def test_rows_of_one_group_count_once(model):
    rows = np.repeat(np.arange(150), 4)
    once = cb.leaderboard(model, NEW, TRUE)["difference_se"]
    grouped = cb.leaderboard(model, NEW.iloc[rows], TRUE.iloc[rows], groups=rows)
    pd.testing.assert_series_equal(grouped["difference_se"], once)


@pytest.mark.parametrize("role", ["groups", "time"])
def test_a_role_serves_as_its_argument(role):
    flat = cb.Regressor("constant").fit(X, Y)
    told = cb.Regressor("constant", roles={role: "k"}).fit(X.assign(k=np.arange(200) % 30), Y)
    codes = TRUE.rank().to_numpy() // 5
    by_role = cb.leaderboard(told, NEW.assign(k=codes), TRUE)["se"].item()
    assert by_role == cb.leaderboard(flat, NEW, TRUE, **{role: codes})["se"].item()
    assert by_role > 1.5 * cb.leaderboard(flat, NEW, TRUE)["se"].item()


def test_members_that_were_not_kept_say_why():
    model = cb.Regressor(stack(combiner="best", keep_all=False), random_state=0).fit(X, Y)
    table = cb.leaderboard(model, NEW, TRUE)
    flat = table.loc["flat"]
    assert (flat["status"], flat["rows"], flat["weight"]) == ("not refitted: weight 0", 0, 0)
    assert np.isnan(flat["loss"])
    assert flat["held_out_loss"] == pytest.approx(model.summary().loc["flat", "loss"])


@pytest.mark.parametrize(
    ("learner", "has_intervals"),
    [
        ("linear", False),
        (cb.Bag("stump", size=20), True),
        (cb.Boost("stump", rounds=5), False),
        (cb.Boost("stump", rounds=5, patience=2), True),
    ],
)
def test_any_other_model_has_one_row(learner, has_intervals):
    model = cb.Regressor(learner, random_state=0).fit(X, Y)
    table = cb.leaderboard(model, NEW, TRUE)
    assert table["loss"].item() == pytest.approx(np.sqrt(np.mean((TRUE - model.predict(NEW)) ** 2)))
    assert ("coverage" in table) == has_intervals
    assert table["held_out_loss"].notna().item() == has_intervals


def test_a_stack_inside_a_wrapper_is_scored_in_the_targets_units():
    model = cb.Regressor(cb.Transform(stack(), "log"), random_state=0).fit(X, np.exp(Y / 4))
    table = cb.leaderboard(model, NEW, true := np.exp(TRUE / 4))
    expected = metrics.root_mean_squared_error(true, model.predict_members(NEW)["line"])
    assert table.loc["line", "loss"] == pytest.approx(expected)


def test_members_are_timed_on_the_columns_that_they_were_shown():
    old, new = (x.assign(b=np.where(x["b"] > 0, "up", "down")) for x in (X, NEW))
    model = cb.Regressor(stack(second_layer=["stump"]), random_state=0).fit(old, Y)
    assert (cb.leaderboard(model, new, TRUE).loc[list(MEMBERS), "predict_seconds"] > 0).all()


def test_an_exposure_gives_losses_of_amounts():
    years = np.random.default_rng(2).uniform(0.5, 3, 200)
    model = cb.Regressor(stack(), random_state=0, roles={"exposure": "years"})
    model.fit(X.assign(years=years), amounts := (Y + 20) * years)
    new, true = NEW.assign(years=years[:150]), (TRUE + 20) * years[:150]
    whole = cb.leaderboard(model, new, true).loc["ensemble"]
    assert whole["loss"] == pytest.approx(metrics.root_mean_squared_error(true, model.predict(new)))
    held_out = metrics.root_mean_squared_error(amounts, model.held_out_prediction_)
    assert whole["held_out_loss"] == pytest.approx(held_out)


def test_labels_follow_the_costs_and_the_class_of_the_fit():
    model = cb.Classifier(stack(), random_state=0, costs={"high": 5})
    model.fit(X, np.where(Y > 3, "high", "low"))
    true = np.where(TRUE > 0, "high", "low")  # here the other class is the rarer
    table = cb.leaderboard(model, NEW, true, metrics=["f1"])
    expected = metrics.f1_score(true, model.predict(NEW), pos_label="high")
    assert table.loc["ensemble", "f1"] == pytest.approx(expected)
    assert table.columns.name == '150 new rows; f1: class "high"'


def test_durations_and_ordered_classes():
    old, new = (
        pd.DataFrame({"time": np.exp(y / 3), "event": np.arange(len(y)) % 4 > 0}) for y in (Y, TRUE)
    )
    model = cb.Survival(cb.Stack(["cox", "constant"], cv=3), random_state=0).fit(X, old)
    table = cb.leaderboard(model, NEW, new, metrics=["concordance"])
    assert table.loc["ensemble", "concordance"] == pytest.approx(model.score(NEW, new))
    assert table.loc["cox", "held_out_loss"] == pytest.approx(model.summary().loc["cox", "loss"])
    old, new = (np.digitize(y, [0, 2]) for y in (Y, TRUE))
    model = cb.Ordinal(cb.Stack(["ordered_logit", "constant"], cv=3), random_state=0).fit(X, old)
    table = cb.leaderboard(model, NEW, new, metrics=["accuracy"])
    assert table.loc["ensemble", "accuracy"] == pytest.approx(np.mean(model.predict(NEW) == new))


def test_each_of_several_targets_is_scored_on_the_rows_that_have_it():
    model = cb.Regressor(stack(), random_state=0).fit(X, pd.DataFrame({"u": Y, "v": X["b"] - Y}))
    true = pd.DataFrame({"u": TRUE, "v": (NEW["b"] - TRUE).where(NEW["a"] > 0)})
    table = cb.leaderboard(model, NEW, true).xs("ensemble", level="member")
    assert dict(table["loss"]) == pytest.approx(
        dict(((true - model.predict(NEW)) ** 2).mean() ** 0.5)
    )
    assert table["rows"].tolist() == true.count().tolist()


def test_a_forecaster_rolls_through_later_rows_and_stays_as_it_was():
    months = pd.DataFrame({"month": pd.period_range("2015-01", periods=80, freq="M")})
    y = np.random.default_rng(0).normal(size=80).cumsum()
    model = cb.Forecaster(cb.Stack(["naive", "drift"]), 2, season=1, roles={"time": "month"})
    before = model.fit(months[:60], y[:60]).forecast()
    table = cb.leaderboard(model, months[60:], y[60:], metrics=["mae"])
    errors = np.r_[y[60:] - y[59:-1], y[61:] - y[59:-2]]
    assert table.loc["naive", "mae"] == pytest.approx(np.abs(errors).mean())
    assert table["weight"].dropna().to_dict() == model.weights_
    assert 0.6 < table.loc["ensemble", "coverage"] <= 1
    pd.testing.assert_frame_equal(model.forecast(), before)


def test_a_combination_of_quantiles_has_the_coverage_of_its_own_levels():
    def forecasts(x):
        centre = 2 * x[["a"]].to_numpy() + 1
        return {"wide": centre + np.array([-3, 0, 3]), "narrow": centre + np.array([-1, 0, 1])}

    combined = cb.combine(forecasts(X), Y, levels=[0.1, 0.5, 0.9])
    table = cb.leaderboard(combined, forecasts(NEW), TRUE)
    low, _, high = combined.predict(forecasts(NEW)).T
    assert table.loc["ensemble", "coverage"] == pytest.approx(TRUE.between(low, high).mean())
    assert table.attrs["metrics"] == {"coverage": "80% intervals"}


def test_the_rows_of_the_fit_draw_a_warning(model):
    with pytest.warns(cb.LeakWarning, match="targets of the fit"):
        cb.leaderboard(model, X, Y)


def test_bad_input_is_named(model):
    with pytest.raises(cb.SpecError, match="fitted estimator"):
        cb.leaderboard("linear", NEW, TRUE)
    with pytest.raises(cb.DataError, match="groups"):
        cb.leaderboard(model, NEW, TRUE, groups=[1, 2])
    with pytest.raises(cb.SpecError, match="intervals"):
        cb.leaderboard(cb.Regressor("linear").fit(X, Y), NEW, TRUE, metrics=["crps"])
