"""How a forecaster reads its table: the calendar, awkward series, and rows that it must refuse."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import combinator as cb

pytestmark = pytest.mark.filterwarnings("error")
ROLES = {"time": "t", "groups": "shop"}


def dates(frequency, start="2021-03-01", **options):
    return pd.date_range(start, periods=63, freq=frequency, **options)


CALENDARS = {
    "years": (dates("YS"), 1),
    "year ends": (dates("YE"), 1),
    "quarter ends": (dates("QE"), 4),
    "months": (dates("MS"), 12),
    "month ends": (dates("ME"), 12),
    "mid-months": (dates("MS") + pd.Timedelta(days=14), 12),
    "business month ends": (dates("BME"), 12),
    "four weeks": (dates("28D"), 13),
    "weeks": (dates("W"), 52),
    "days": (dates("D"), 7),
    "business days": (dates("B"), 5),
    "six days": (pd.bdate_range("2021-03-01", periods=63, freq="C", weekmask="1111110"), 6),
    "zoned days": (dates("D", tz="Europe/Paris"), 7),
    "hours": (dates("h"), 24),
    "hours as clocks change": (dates("h", "2021-10-29", tz="Europe/Paris"), 24),
    "opening hours": (dates("bh", tz="Europe/Paris"), 8),
    "half hours": (dates("30min", tz="+05:30"), 48),
    "monthly periods": (dates("MS").to_period("M"), 12),
    "fiscal quarters": (pd.period_range("2001Q1", periods=63, freq="Q-MAR"), 4),
    "weekly periods": (pd.period_range("2021-03-01", periods=63, freq="W"), 52),
    "whole numbers": (pd.Index(range(1900, 2215, 5)), 1),
    "fractions of years": (pd.Index(2000 + np.arange(63) / 4), 4),
    "spelt months": (dates("MS").strftime("%Y%m").astype(np.int64), 12),
}


@pytest.mark.parametrize("name", CALENDARS)
def test_the_times_give_the_season_and_the_next_periods(name):
    times, season = CALENDARS[name]
    kept = np.random.default_rng(0).permutation(np.delete(np.arange(60), [7, 8, 30]))
    model = cb.Forecaster("drift", horizon=3, roles={"time": "t"})
    model.fit(pd.DataFrame({"t": times[kept]}), 2.0 * kept)
    cb.save(model, file := io.BytesIO())
    file.seek(0)
    ahead = cb.load(file).forecast()
    assert model.season_ == season
    assert ahead["t"].tolist() == times[60:].tolist()
    assert ahead["forecast"].tolist() == pytest.approx([120, 122, 124])
    assert model.predict(pd.DataFrame({"t": times[:59:-1]})) == pytest.approx([124, 122, 120])


@pytest.mark.parametrize("spell", [lambda t: t.astype(str), lambda t: t.to_timestamp().date])
@pytest.mark.parametrize("frequency", ["M", "Q"])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_times_may_be_text_or_plain_dates(spell, frequency, frame):
    times = list(spell(pd.period_range("2020-01", periods=14, freq=frequency)))
    model = cb.Forecaster("drift", horizon=2, roles={"time": "t"})
    model.fit(frame({"t": times[:12]}), np.arange(12.0))
    assert model.predict(frame({"t": times[12:]})) == pytest.approx([12, 13])


def shops():
    months = pd.date_range("2020-01-01", periods=36, freq="MS")
    return pd.DataFrame({"shop": np.repeat(["a", "b"], 36), "t": np.tile(months, 2)})


def row(shop, time):
    return pd.DataFrame({"shop": ["a", shop], "t": pd.to_datetime(["2023-01-01", time])})


@pytest.fixture(scope="module")
def naive():
    return cb.Forecaster("naive", horizon=3, roles=ROLES).fit(shops(), np.arange(72.0))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (row("c", "2023-01-01"), "row 1: the series 'c' is unknown"),
        (row("b", "2023-04-01"), "row 1: 2023-04-01 is beyond the horizon of 3.*'b'.*2023-03-01"),
        (row("b", "2022-12-01"), "row 1: 2022-12-01 is in the past of the series 'b'"),
        (row("b", "2023-01-15"), "row 1: 2023-01-15 falls between the periods"),
        (row("b", None), "row 1: NaT is no time"),
        (row("b", "2023-01-01")[["shop"]], 'lacks the column "t"'),
    ],
)
def test_a_row_that_cannot_be_forecast_is_named(naive, rows, message):
    with pytest.raises(cb.DataError, match=message):
        naive.predict(rows)


def test_a_repeated_date_is_named():
    X = pd.concat([shops(), shops().iloc[[40]]])
    with pytest.raises(cb.DataError, match="row 72: the series 'b' has a second row for 2020-05"):
        cb.Forecaster("naive", horizon=1, roles=ROLES).fit(X, np.ones(73))
    with pytest.raises(cb.DataError, match='name their column as "groups"'):
        cb.Forecaster("naive", horizon=1, roles={"time": "t"}).fit(shops(), np.ones(72))


def test_a_stray_date_does_not_turn_weeks_into_days():
    times = pd.Series(dates("W"))
    times[20] += pd.Timedelta(days=2)
    with pytest.raises(cb.DataError, match=r"row 20: .* is out of step"):
        cb.Forecaster("naive", horizon=1, roles={"time": "t"}).fit({"t": times}, np.ones(63))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizon": None}, "needs a horizon"),
        ({"season": 0}, "season: must be"),
        ({"roles": {"groups": "shop"}}, "roles: new rows need their time"),
        ({"learner": cb.Transform("linear", "log")}, "scaled changes of either sign"),
        ({"learner": cb.Bag("ets")}, "forecasts a series from its own past"),
        ({"learner": cb.Stack(["ets", "linear"], cv="loo")}, "cv: this value"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(cb.SpecError, match=message):
        cb.Forecaster(**{"horizon": 2, "roles": ROLES} | settings).fit(shops(), np.cos(range(72)))


def test_awkward_series_are_forecast_beside_the_others():
    rng, months = np.random.default_rng(0), pd.date_range("2020-01-01", periods=48, freq="MS")
    usual = 100 + rng.normal(size=48)
    histories = {
        "usual": usual,
        "late": usual[-9:],
        "one row": usual[-1:],
        "gaps": np.where(np.arange(48) % 5 == 2, np.nan, usual),
        "constant": np.full(48, 100.0),
        "zeros": np.zeros(48),
        "mostly zeros": 3.0 * (rng.random(48) < 0.15),
    }
    parts = [
        pd.DataFrame({"shop": k, "t": months[-len(y) :], "y": y}) for k, y in histories.items()
    ]
    table = pd.concat(parts)
    model = cb.Forecaster(cb.Stack(["ets", "theta", "linear"]), horizon=4, roles=ROLES)
    ahead = model.fit(table[["shop", "t"]], table["y"]).forecast().set_index("shop")
    assert set(ahead["t"]) == set(pd.date_range("2024-01-01", periods=4, freq="MS"))
    assert (ahead["lower"] >= 0).all()
    assert ahead.loc["zeros", "upper"].tolist() == [0] * 4
    assert ahead.loc["mostly zeros", "forecast"].between(0, 1.5).all()
    assert (ahead.loc["one row", "upper"] > ahead.loc["one row", "lower"]).all()
    assert ahead.drop(["zeros", "mostly zeros"])["forecast"].between(95, 105).all()


@pytest.mark.parametrize("length", [1, 2, 3, 5, 8])
def test_a_very_short_history_has_equal_weights_and_an_interval(length):
    model = cb.Forecaster(cb.Stack(["naive", "theta", "linear"]), horizon=3, roles={"time": "t"})
    ahead = model.fit({"t": range(length)}, 10 + np.cos(np.arange(length))).forecast()
    assert list(model.weights_.values()) == pytest.approx([1 / 3] * 3)
    assert ((ahead["lower"] < ahead["forecast"]) & (ahead["forecast"] < ahead["upper"])).all()
    assert len(model.summary()) == 4


def test_a_series_whose_last_row_is_absent_reaches_the_others_horizon():
    model = cb.Forecaster("drift", horizon=3, roles=ROLES).fit(shops()[:-1], np.arange(71.0))
    assert model.predict(row("b", "2023-03-01")) == pytest.approx([36, 74])


def test_one_series_that_runs_on_leaves_the_others_their_rolling_origins():
    lengths = [20] * 40 + [200]
    X = pd.DataFrame(
        {"shop": np.repeat(range(41), lengths), "t": np.concatenate([*map(range, lengths)])}
    )
    model = cb.Forecaster("naive", horizon=2, roles=ROLES).fit(X, np.cos(X["t"]))
    assert model.rolling_forecasts_["series"].nunique() == 41
    assert model.forecast()["t"].tolist() == [20, 21] * 40 + [200, 201]


def test_known_columns_are_used_and_asked_for():
    rng = np.random.default_rng(0)
    months = pd.date_range(end="2022-12-01", periods=72, freq="MS")
    X = pd.DataFrame({"shop": np.repeat(range(10), 72), "t": np.tile(months, 10)})
    X = X.assign(offer=rng.integers(2, size=len(X)), town=np.where(X["shop"] < 5, "x", "y"))
    y, is_past = 50 + 20 * X["offer"] + rng.normal(size=len(X)), X["t"] < "2022-10"
    model = cb.Forecaster("linear", horizon=3, roles=ROLES, random_state=0)
    given = model.fit(X[is_past], y[is_past]).forecast(X[~is_past])
    assert np.abs(given["forecast"] - y[~is_past].array).mean() < 3  # 10 without the column
    with pytest.raises(cb.DataError, match=r'"offer" changes over time.*2022-10-01'):
        model.forecast()
    pd.testing.assert_frame_equal(model.fit(X, y.where(is_past)).forecast(), given)


@pytest.mark.parametrize("spell", [lambda t: t, lambda t: t.astype(str), lambda t: t.asi8])
def test_updates_far_past_the_fit_draw_no_warning(spell):
    X = pd.DataFrame({"t": spell(pd.period_range("1990Q1", periods=120, freq="Q")), "open": 1.0})
    model = cb.Forecaster("naive", horizon=1, roles={"time": "t"}).fit(X[:12], np.arange(12))
    assert model.update(X[12:-1], np.arange(12, 119)).predict(X[-1:]).tolist() == [118]


def test_a_backtest_counts_periods_as_the_whole_table_does():
    """The shop opens on Saturdays only after the first refit."""
    days = pd.date_range("2021-03-01", periods=70)
    days = days[days.day_of_week < np.where(np.arange(70) < 56, 5, 6)]
    model = cb.Forecaster("seasonal_naive", horizon=2, roles={"time": "t"})
    y = days.day_of_week.to_numpy() + np.arange(len(days)) / 10
    table = cb.evaluate(model, pd.DataFrame({"t": days}), y, cv=1).loc["all"]
    assert table.loss["ensemble"] == pytest.approx(table.loss["(seasonal naive)"], rel=0.3)


def test_a_backtest_says_how_many_series_it_left_out():
    X = pd.DataFrame({"t": np.r_[0:40, 0:10], "shop": np.repeat(["open", "closed"], [40, 10])})
    y = np.random.default_rng(0).normal(size=50)
    table = cb.evaluate(cb.Forecaster("naive", horizon=1, roles=ROLES), X, y, cv=1)
    assert "1 of 2 series" in table.columns.name


def test_a_stack_of_central_forecasts_is_not_aimed_at_a_quantile():
    stack = cb.preset("fast", "forecast", cb.loss("quantile", level=0.9))
    with pytest.raises(cb.SpecError, match="no weights make that a quantile"):
        cb.Forecaster(stack, 1, roles={"time": "t"}).fit(pd.DataFrame({"t": range(9)}), range(9))
