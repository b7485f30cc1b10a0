"""The time as a column to learn from, times of day, and dates at the edges of pandas."""

import datetime as dt
import warnings
from zoneinfo import ZoneInfo

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import combinator as cb
from combinator.data.targets import Values
from combinator.data.training import read_training

# The targets here are their columns exactly.
pytestmark = pytest.mark.filterwarnings(
    "error::combinator.errors.NewRowWarning", "ignore::combinator.errors.LeakWarning"
)
LINE = cb.learner("linear", penalty=0)
STEPS = np.arange(24)
QUARTERS = pd.period_range("2018Q1", periods=24, freq="Q")
WAVES = [f"wave {step}" for step in STEPS]
TIMES = {
    "numbers": STEPS + 1990,
    "dates": pd.date_range("2024-01-01", periods=24),
    "periods": QUARTERS,
    "quarters": QUARTERS.astype(str),
    "ordered quarters": pd.Categorical(QUARTERS.astype(str), ordered=True),
    "category of years": pd.Categorical(STEPS + 1990),
    "weeks": pd.date_range("2020-09-07", periods=24, freq="7D").strftime("%G-W%V"),
    "months": pd.date_range("2020-01-01", periods=24, freq="MS").strftime("%YM%m"),
    "days": pd.date_range("2020-01-20", periods=24).strftime("%Y/%m/%d"),
    "halves": [f"{2000 + step // 2}H{step % 2 + 1}" for step in STEPS],
    "ordered names": pd.Categorical(WAVES, WAVES, ordered=True),
}


def exported(model, tmp_path, **cells):
    cb.to_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    return session.run(None, {name: np.array(own)[:, None] for name, own in cells.items()})[0]


def reloaded(model, tmp_path):
    cb.save(model, tmp_path / "model.zip")
    return cb.load(tmp_path / "model.zip")


@pytest.mark.parametrize("kind", TIMES)
def test_the_trend_carries_on(kind, tmp_path):
    X, y = pd.DataFrame({"when": TIMES[kind]}), STEPS + 100
    model = reloaded(cb.Regressor(LINE, roles={"time": "when"}).fit(X[:20], y[:20]), tmp_path)
    assert_allclose(model.predict(X[20:]), y[20:], atol=0.06)
    assert_allclose(model.predict({"when": X["when"][23]}), 123, atol=0.06)
    assert_allclose(cb.effect(model, X, "when", points=24)["ensemble"], y, atol=0.06)
    with pytest.raises(cb.DataError, match=r'lacks the column "when". The model learns from its'):
        model.predict({"other": 1})


def test_a_period_that_the_fit_did_not_list(tmp_path):
    X = pd.DataFrame({"when": pd.Categorical(WAVES[:20], WAVES[:20], ordered=True)})
    model = cb.Regressor(LINE, roles={"time": "when"}).fit(X, STEPS[:20])
    assert_allclose(model.predict({"when": TIMES["ordered names"][21:]}), STEPS[21:])
    assert_allclose(exported(model, tmp_path, when=[3.0, 21.0]), [3, 21])
    with pytest.raises(cb.DataError, match=r"'wave 20' has no place.*'wave 19'"):
        model.predict({"when": "wave 20"})
    seasons = {"when": [f"{year}/{year % 100 + 1}" for year in range(2015, 2024)]}
    assert_allclose(model.fit(seasons, np.arange(9)).predict({"when": "2024/25"}), 9)


def test_a_target_that_only_rises_is_no_leak_of_the_time():
    X = {"month": [202001 + step // 12 * 100 + step % 12 for step in range(48)]}
    with warnings.catch_warnings(action="error"):
        cb.Regressor(LINE, roles={"time": "month"}).fit(X, np.arange(48.0) ** 2)


def test_groups_are_levels_where_there_is_a_time(tmp_path):
    firm, year = np.tile([7, 8, 9], 12), np.repeat(np.arange(12), 3)
    X, y = np.column_stack([np.ones(36), firm, year]), 5.0 * (firm == 8) + year
    model = cb.Regressor(LINE, roles={"weight": 0, "groups": 1, "time": 2}).fit(X, y)
    for new in [[1, 8, 12], [1, 9, 12]], [[8, 12], [9, 12]]:
        assert_allclose(reloaded(model, tmp_path).predict(np.array(new)), [17, 12])
    assert_allclose(exported(model, tmp_path, x1=["8", "9"], x2=[12.0, 12.0]), [17, 12])
    assert cb.evaluate(model, X, y, cv=2).loc["ensemble", "loss"] < 1e-6
    assert_allclose(np.asarray(cb.explain(model, X).values)[:, 2], year - year.mean(), atol=1e-9)
    with pytest.raises(cb.DataError, match=r"or the 2 that.*learns from its time"):
        model.predict(X[:, :1])
    by_argument = cb.Regressor(LINE, roles={"groups": 0}).fit(X[:, 1:], y, time=year)
    assert_allclose(by_argument.predict([[8, 12]]), 17)
    assert_allclose(by_argument.fit(X[:, 1:], y).predict([[8, 12], [9, 12]]), 12 + 5 / 3)


SECONDS = np.random.default_rng(0).integers(0, 86_400, 80)
CLOCK = [dt.time(s // 3600, s // 60 % 60, s % 60) for s in SECONDS.tolist()]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"at": CLOCK}),
        pd.DataFrame({"at": map(str, CLOCK)}),
        pd.DataFrame({"at": [time.strftime("%I:%M:%S %p") for time in CLOCK]}),
        pd.DataFrame({"at": pd.Series(CLOCK, dtype=pd.ArrowDtype(pa.time64("us")))}),
        pl.DataFrame({"at": CLOCK}),
        pa.table({"at": CLOCK}),
    ],
)
def test_a_time_of_day_is_its_hour(table, tmp_path):
    model = reloaded(cb.Regressor(LINE).fit(table, SECONDS / 3600), tmp_path)
    assert_allclose(model.predict(table[:2]), SECONDS[:2] / 3600)
    assert_allclose(model.predict({"at": ["14:30", dt.time(6, 15), "12:30 am"]}), [14.5, 6.25, 0.5])
    assert_allclose(exported(model, tmp_path, at=[14.5]), 14.5)
    with pytest.raises(cb.DataError, match="'noon' is not a time of day"):
        model.predict({"at": "noon"})


def test_encode_joins_the_ends_of_the_day(tmp_path):
    model = cb.Regressor(cb.Encode(LINE)).fit({"at": CLOCK}, np.cos(SECONDS / 86_400 * 2 * np.pi))
    assert_allclose(model.predict({"at": ["00:00", "12:00", "23:59"]}), [1, -1, 1], atol=1e-4)
    assert_allclose(exported(reloaded(model, tmp_path), tmp_path, at=[12.0]), -1, atol=1e-4)
    assert np.asarray(cb.explain(model, {"at": CLOCK}).values).shape == (80, 1)


def read(cells):
    return read_training(pd.DataFrame({"at": cells}), np.arange(len(cells)), Values()).data.x


def test_text_that_only_resembles_times():
    assert read(["06:00-14:00", "14:00-22:00"]).columns[0].kind == "category"
    assert read(["1 days 06:00:00", "2 days"]).values[:, 0].tolist() == [1.25, 2]
    with pytest.warns(cb.CombinatorWarning, match="'late' is not a time of day"):
        read(["06:00", "07:00", "late"])


@pytest.mark.parametrize("last", ["9999-12-31", dt.date(9999, 12, 31)])
def test_the_last_day_is_a_date(last):
    first = dt.date(1970, 1, 2)
    cells = [str(first) if isinstance(last, str) else first, last]
    assert read(cells).values[:, 0].tolist() == [1, 2_932_896]


@pytest.mark.parametrize(
    ("winter", "summer"),
    [
        (dt.timezone(dt.timedelta(hours=-5), "EST"), dt.timezone(dt.timedelta(hours=-4), "EDT")),
        (ZoneInfo("Europe/Berlin"), ZoneInfo("Europe/Berlin")),
        (dt.timezone(dt.timedelta(hours=1)), dt.timezone(dt.timedelta(hours=2))),
        (dt.timezone(dt.timedelta(hours=-5)), ZoneInfo("America/New_York")),
    ],
)
def test_a_date_keeps_its_own_clock(winter, summer):
    fit = pd.DataFrame({"at": [dt.datetime(2040, 1, day, 9, tzinfo=winter) for day in (1, 2)]})
    schema = read_training(fit, [0, 1], Values()).schema
    noon = dt.datetime(2040, 7, 1, 12, tzinfo=summer)
    for new in {"at": noon}, pd.DataFrame({"at": [noon]}), {"at": noon.isoformat()}:
        assert schema.read(new).local_days(0) % 1 == pytest.approx(0.5)


@pytest.mark.parametrize("moment", ["2040-01-03T11:00+00:00", "2040-01-03T20:00+09:00"])
def test_a_date_from_elsewhere_goes_by_the_fixed_offset_of_the_fit(moment):
    fit = pd.DataFrame({"at": pd.to_datetime(["2040-01-01T09:00+01:00", "2040-01-02T09:00+01:00"])})
    schema = read_training(fit, [0, 1], Values()).schema
    assert schema.read({"at": moment}).local_days(0) % 1 == pytest.approx(0.5)
