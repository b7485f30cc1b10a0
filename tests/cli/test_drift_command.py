import json


def test_a_change_of_units_is_told_and_measured(run, homes):
    run("fit homes.csv --target price --spec values.toml --out homes.zip")
    homes.assign(area=homes["area"] / 100).to_csv("later.csv", index=False)
    warning = run("predict homes.zip later.csv").stderr
    assert warning.count('Warning: later.csv, column "area": its cells are about') == 1
    assert "lower: median" in run("drift homes.zip later.csv").stdout
    rows = json.loads(run("drift homes.zip later.csv --json").stdout)
    assert {row["column"] for row in rows[:2]} == {"area", "(prediction)"}
