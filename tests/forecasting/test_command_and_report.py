"""A forecaster from the command line, and its report."""

import io
import json
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import combinator as cb
from combinator.tools.cli.commands import _command_of, main

GIVEN = "--target y --time month --groups shop --spec spec.toml"
SPEC = """task = "forecast"
horizon = 2
ensemble = { kind = "stack", members = { naive.kind = "naive", line.kind = "linear" } }
"""


@pytest.fixture
def sales(tmp_path, monkeypatch):
    """Two more months than have outcomes, with a price that is known in advance."""
    rng = np.random.default_rng(0)
    months = pd.date_range("2020-01", periods=32, freq="MS")
    table = pd.DataFrame({"shop": np.repeat(["<north>", "south"], 32), "month": np.tile(months, 2)})
    table["price"] = rng.integers(5, 10, 64)
    table["y"] = (100 - 5 * table.price + rng.normal(size=64)).round(2)
    table.loc[table.month > months[29], "y"] = np.nan
    monkeypatch.chdir(tmp_path)
    table.to_csv("sales.csv", index=False)
    table.dropna().to_csv("past.csv", index=False)
    table[table.y.isna()].drop(columns="y").to_csv("plans.csv", index=False)
    Path("spec.toml").write_text(SPEC)
    return table


def run(command, status=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def printed(command):
    result = run(command)
    assert "Warning" not in result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


def test_every_way_to_give_the_future_matches_python(sales):
    model = cb.from_toml("spec.toml")
    model.set_params(roles={"time": "month", "groups": "shop"}, random_state=0)
    wanted = model.fit(sales.drop(columns="y"), sales.y).forecast(level=0.8)
    bounds = ["forecast", "lower", "upper"]
    found = printed(f"forecast sales.csv {GIVEN} --interval 0.8 --save m.zip --report m.html")
    assert found.month.tolist() == ["2022-07-01", "2022-08-01"] * 2
    np.testing.assert_allclose(found[bounds], wanted[bounds])
    Path("spec.toml").write_text(SPEC.replace("horizon = 2", ""))
    options = "--horizon 2 --interval 0.8 --future plans.csv --report f.html"
    found = printed(f"forecast past.csv {GIVEN} {options}")
    np.testing.assert_allclose(found[bounds], wanted[bounds])
    np.testing.assert_allclose(printed("predict m.zip plans.csv --interval 0.8"), wanted[bounds])

    page = Path("m.html").read_text(encoding="utf-8")
    assert page == run("report m.zip --out again.html").stdout + Path("again.html").read_text(
        "utf-8"
    )
    assert page == Path("f.html").read_text(encoding="utf-8")
    assert f"<b>{model.summary().loss['ensemble']:.3f}</b>" in page
    assert f"For 2022-08-01: {wanted.forecast[1]:.4g}, from" in page
    assert 'alt="shop: &lt;north&gt;"' in page
    assert 'alt="Loss by step"' in model._repr_html_()


def test_an_unknown_future_is_refused_but_the_report_stands(sales):
    assert '"price" changes' in run(f"forecast past.csv {GIVEN} --save m.zip", 1).stderr
    assert "The plots show no forecasts" in cb.report(cb.load("m.zip"))
    with pytest.raises(cb.DataError, match="Give later periods"):
        cb.report(cb.load("m.zip"), X=sales, y=sales.y)


@pytest.mark.parametrize(
    ("file", "line", "message"),
    [
        ("past.csv", "south,2020-03-01,5,70", 'past.csv, line 62, column "month": the series'),
        ("plans.csv", "west,2022-07-01,5", 'plans.csv, line 6, column "shop": the series'),
        ("plans.csv", "south,2023-07-01,5", 'plans.csv, line 6, column "month": 2023-07-01 is'),
    ],
)
def test_an_error_names_the_line(file, line, message, sales):
    Path(file).write_text(f"{Path(file).read_text()}{line}\n")
    assert message in run(f"forecast past.csv {GIVEN} --future plans.csv", 1).stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--target y --time month", 2, "Give --horizon"),
        ("--target y --horizon 2", 2, "Give --time"),
        (f"{GIVEN} --future plans.csv --out plans.csv", 1, "--out plans.csv would overwrite"),
        (f"{GIVEN} --save a --report a", 1, "--save and --report are both"),
    ],
)
def test_mistakes_are_refused_before_the_fit(options, status, message, sales):
    assert message in run(f"forecast sales.csv {options}", status).stderr


def test_evaluate_backtests_a_spec(sales):
    rows = json.loads(run(f"evaluate past.csv {GIVEN} --cv 2 --metric coverage --json").stdout)
    model, past = cb.from_toml("spec.toml"), sales.dropna()
    model.set_params(roles={"time": "month", "groups": "shop"}, random_state=0)
    wanted = cb.evaluate(model, past.drop(columns="y"), past.y, cv=2)
    assert [(row["step"], row["member"]) for row in rows] == wanted.index.tolist()
    assert [row["loss"] for row in rows] == pytest.approx(wanted["loss"].tolist())


def test_a_spec_is_checked_and_a_preset_takes_a_loss(sales):
    assert "├─ naive: naive" in run("check spec.toml").stdout
    options = "--task forecast --preset fast --horizon 1 --cv 2 --loss squared --drop price"
    table = run(f"evaluate past.csv --target y --time month --groups shop {options}").stdout
    assert table.split()[:2] == ["squared", "loss"]


def test_a_plugins_broken_command_fails_only_when_it_is_run():
    command = _command_of(metadata.EntryPoint("odd", "no_such_module:odd", "combinator.commands"))
    result = CliRunner().invoke(command, "a.csv --target y")
    assert result.exit_code == 1
    assert "failed to load: ModuleNotFoundError" in result.stderr


def test_options_that_a_forecaster_lacks_are_explained(sales):
    given = "past.csv --target y --time month --groups shop"
    assert (
        "combinator forecast --horizon" in run(f"fit {given} --task forecast --out m.zip", 1).stderr
    )
    assert "reads no free text" in run(f"forecast {given} --horizon 2 --embed folder", 1).stderr
