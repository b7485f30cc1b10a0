"""`combinator score` gives the leaderboard of a saved model."""

import json

import numpy as np
import pandas as pd
import pytest

import combinator as cb


@pytest.fixture
def new(run):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": rng.normal(size=160), "shop": np.arange(160) // 4})
    table["y"] = table["x"] + rng.normal(size=40)[table["shop"]]
    table["side"] = np.where(table["y"] > 0.5, "up", "down")
    table[:100].to_csv("old.csv", index=False)
    table[100:].to_csv("new.csv", index=False)
    return table[100:]


def test_groups_come_from_the_model_or_from_an_option(run, new):
    fit = "fit old.csv --target y --drop side --spec values.toml --out m.zip"
    for at_fit, at_score in ("--groups shop", ""), ("--drop shop", "--groups shop"):
        run(f"{fit} {at_fit}")
        whole = json.loads(run(f"score m.zip new.csv --json {at_score}").stdout)[0]
        table = cb.leaderboard(cb.load("m.zip"), new[["x"]], new["y"], groups=new["shop"])
        wanted = table.loc["ensemble", ["loss", "se", "coverage", "fit_seconds"]].to_dict()
        assert {name: whole[name] for name in wanted} == pytest.approx(wanted)
    shown = run("score m.zip new.csv --metric mape")
    assert "60 new rows" in shown.stderr
    assert all(words in shown.stdout for words in ("mape", "90% intervals", "held_out_loss"))


def test_costs_decide_the_labels_and_add_their_mean(run, new):
    run("fit old.csv --target side --drop y --drop shop --spec classes.toml --out m.zip")
    whole = json.loads(run("score m.zip new.csv --cost up=4 --metric recall --json").stdout)[0]
    said = cb.load("m.zip").set_params(costs={"up": 4}).predict(new[["x"]])
    is_up = new["side"] == "up"
    assert whole["recall"] == pytest.approx(np.mean(said[is_up] == "up"))
    assert whole["cost"] == pytest.approx(np.mean((said != new["side"]) * np.where(is_up, 4, 1)))
