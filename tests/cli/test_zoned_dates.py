"""The command line reads a date's zone or offset as Python does."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import combinator as cb
from combinator.data.vectors import read_periods
from combinator.tools.cli.commands import main

pytestmark = pytest.mark.filterwarnings("error::combinator.errors.NewRowWarning")
# Across the start of summer time, so that no one hour in UTC is nine o'clock throughout.
HOURS = pd.date_range("2024-03-01", periods=480, freq="h", tz="America/New_York")
BY_CALENDAR = cb.Regressor(cb.Encode(cb.learner("tree", min_leaf=1)))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 0, result.output
    return result


def predicted(model, file):
    return pd.read_csv(io.StringIO(run(f"predict {model} {file}").stdout)).iloc[:, -1].tolist()


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_python_predicts_from_the_same_dates_in_silence(zone, tmp_path):
    table = pd.DataFrame({"day": pd.date_range("2024-03-15", periods=30, tz=zone), "y": range(30)})
    table.assign(t=table["day"]).to_csv("days.csv", index=False)
    (tmp_path / "spec.toml").write_text(cb.to_toml(cb.Regressor("linear")))
    run("fit days.csv --target y --time t --spec spec.toml --out days.model")
    new = table.assign(t=table["day"])
    assert cb.load("days.model").predict(new) == pytest.approx(range(30), abs=0.2)


@pytest.mark.parametrize(
    ("zone", "file", "layout"),
    [
        ("America/New_York", "hours.csv", None),
        ("America/New_York", "hours.csv", "%d/%m/%Y %H:%M %z"),
        ("America/New_York", "hours.parquet", None),
        ("Asia/Tokyo", "hours.csv", None),
        ("UTC", "hours.csv", None),
    ],
)
def test_the_calendar_goes_by_the_local_clock(zone, file, layout, tmp_path):
    at = HOURS.tz_convert(zone)
    table = pd.DataFrame({"at": at, "y": 10.0 * (at.hour == 9)})
    table.to_parquet("hours.parquet")
    table.to_csv("hours.csv", index=False, date_format=layout)
    (tmp_path / "spec.toml").write_text(cb.to_toml(BY_CALENDAR))
    file += f' --dates "{layout}"' * bool(layout)
    run(f"fit {file} --target y --spec spec.toml --out command.zip")
    assert cb.load("command.zip").predict(table) == pytest.approx(table["y"])
    cb.save(BY_CALENDAR.fit(table[["at"]].astype(str), table["y"]), "python.zip")
    for model in "command.zip", "python.zip":
        assert predicted(model, file) == pytest.approx(table["y"])
    can_export = zone == "UTC" or file.endswith("parquet")
    exported = CliRunner().invoke(main, "export command.zip --out hours.onnx")
    assert (exported.exit_code == 0) == can_export


def test_dates_on_another_clock_draw_a_warning():
    winter = pd.DataFrame({"at": HOURS[:100].astype(str)})
    cb.save(BY_CALENDAR.fit(winter, np.arange(100)), "winter.zip")
    model = cb.load("winter.zip")
    model.predict({"at": ["2024-03-02 09:00-04:00"]})  # summer time is no surprise
    assert not len(model.predict(winter[:0]))
    for cell, words in (
        ("2024-03-02 14:00Z", "fit's, -5 hours"),
        ("2024-03-02 09:00", "no time zone"),
    ):
        with pytest.warns(cb.NewRowWarning, match=words):
            model.predict({"at": [cell]})


def test_time_as_text_with_offsets_runs_in_the_order_of_its_moments():
    night = pd.date_range("2024-10-27 01:00", periods=12, freq="20min", tz="Europe/Paris")
    stack = cb.Stack(["constant"], cv=cb.folds("time", count=4))
    x, y = np.zeros((12, 1)), np.arange(12.0) ** 2
    held = [cb.Regressor(stack).fit(x, y, time=t).held_out_ for t in (range(12), night.astype(str))]
    pd.testing.assert_frame_equal(*held)


@pytest.mark.parametrize("slots", [("06-14", "14-22", "22-06"), ("00:00-06:00", "18:00-23:59")])
def test_a_shift_is_no_offset(slots):
    shifts = pd.Series([f"2024-01-0{day} {slot}" for day in (1, 2) for slot in slots])
    assert read_periods(shifts)[0].tolist() == list(range(len(shifts)))


def test_a_start_goes_by_the_local_clock():
    days = pd.date_range("2024-01-01", periods=24, tz="Asia/Tokyo").astype(str)
    forecasts = pd.DataFrame({"a": np.arange(24.0) + 1, "b": np.arange(24.0) ** 1.1})
    combined = cb.combine(forecasts, np.arange(24.0), time=days, start="2024-01-08")
    assert combined.weights_by_period.index[0] == "2024-01-08 00:00:00+09:00"


def test_a_winter_in_london_is_not_taken_for_utc():
    winter = pd.date_range("2024-01-01", periods=400, freq="h", tz="Europe/London")
    model = BY_CALENDAR.fit({"at": winter.astype(str).tolist()}, 10.0 * (winter.hour == 9))
    summer = {"at": ["2024-04-02 09:00+01:00", "2024-04-02 10:00+01:00"]}
    with warnings.catch_warnings(action="ignore", category=cb.RangeWarning):
        assert model.predict(summer) == pytest.approx([10, 0])


@pytest.mark.parametrize(
    ("cell", "last", "option"),
    [
        ("{:02}/03/1900 09:00 Europe/Paris", None, '--dates "%d/%m/%Y %H:%M %Z"'),
        ("1500-03-{:02} 09:00+01:00", None, ""),
        ("2024-03-{:02}T09:00:00Z", "9999-12-31T00:00:00Z", ""),
        ("2024-03-{:02}", "9999-12-31", '--dates "%d/%m/%Y %H:%M %z"'),
        ("2024-03-{:02}", "0001-01-01", ""),
    ],
)
def test_dates_of_other_ages(cell, last, option, tmp_path):
    at = [cell.format(day) for day in range(1, 21)] + [last] * 4 * bool(last)
    pd.DataFrame({"at": at, "y": range(len(at))}).to_csv("old.csv", index=False)
    (tmp_path / "spec.toml").write_text(cb.to_toml(BY_CALENDAR))
    run(f"fit old.csv --target y --spec spec.toml --out old.zip {option}")
    assert cb.load("old.zip").result_.schema.columns[0].kind == "date"
    run("report old.zip --data old.csv --out old.html")
