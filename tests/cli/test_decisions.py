"""`--cost`, `--set`, `--quantiles` and `--metric`."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import combinator as cb

LOANS = "loans.csv --target state --spec classes.toml"


@pytest.fixture
def loans(homes):
    rng = np.random.default_rng(0)
    debt = rng.normal(size=90).round(3)
    states = np.array(["=paid", "late:1", "lost"])[np.digitize(debt + rng.normal(size=90), [0, 1])]
    table = pd.DataFrame({"debt": debt, "state": states})
    table.to_csv("loans.csv", index=False)
    return table


def table_of(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_costs_are_saved_at_fit_and_replaced_at_predict(run, loans):
    run(f"fit {LOANS} --cost late:1=4 --cost late:1:lost=2 --cost lost:=paid=9 --out m.zip")
    assert cb.load("m.zip").costs == {"late:1": {"=paid": 4, "lost": 2}, "lost": {"=paid": 9}}
    for option, matrix in {
        "": [[0, 1, 1], [4, 0, 2], [9, 1, 0]],
        "--cost =paid=3": [[0, 3, 3], [1, 0, 1], [1, 1, 0]],
    }.items():
        found = table_of(run(f"predict m.zip loans.csv {option}"))
        least = (found.filter(like="probability_").to_numpy() @ matrix).argmin(axis=1)
        assert found["prediction"].tolist() == [["'=paid", "late:1", "lost"][k] for k in least]


def test_a_cost_names_a_class_that_is_a_number(run, loans):
    loans.assign(state=(loans["state"] == "lost").astype(int)).to_csv("loans.csv", index=False)
    run(f"fit {LOANS} --cost 1=4 --out m.zip")
    found = table_of(run("predict m.zip loans.csv"))
    assert found["prediction"].tolist() == (found["probability_1"] > 0.2).tolist()


@pytest.mark.parametrize(("option", "by_class"), [("", True), ("--no-by-class", False)])
def test_sets_have_a_column_for_each_class(run, loans, option, by_class):
    run(f"fit {LOANS} --out m.zip")
    found = table_of(run(f"predict m.zip loans.csv --set 0.8 {option}")).iloc[:, 4:]
    expected = cb.load("m.zip").predict_set(loans[["debt"]], 0.8, by_class).add_prefix("set_")
    assert found.to_dict("list") == expected.to_dict("list")
    assert "--quantiles is for values" in run("predict m.zip loans.csv --quantiles .5", 2).stderr


def test_the_interval_is_two_of_the_quantiles(run):
    run("fit homes.csv --target price --spec values.toml --out m.zip")
    found = table_of(run("predict m.zip homes.csv --interval 0.8 --quantiles 0.1,0.5,0.9"))
    assert list(found)[3:] == ["quantile_0.1", "quantile_0.5", "quantile_0.9"]
    np.testing.assert_allclose(found[["quantile_0.1", "quantile_0.9"]], found[["lower", "upper"]])
    for option, message in {
        "--set 0.9": "--set is for classes",
        "--cost a=1": "--cost is for classes",
        "--quantiles 10,90": "not in the range",
    }.items():
        assert message in run(f"predict m.zip homes.csv {option}", 2).stderr


def test_evaluate_scores_the_decisions_that_costs_lead_to(run, loans):
    command = f"evaluate {LOANS} --cv 2 --metric accuracy,brier --cost lost=4"
    found = json.loads(run(f"{command} --json").stdout)[0]
    model = cb.from_toml("classes.toml").set_params(random_state=0)
    chances = cb.cross_fit(model, loans[["debt"]], loans["state"], cv=2)["ensemble"]
    missed = (chances * [1, 1, 4]).idxmax(axis=1) != loans["state"]
    paid = missed * np.where(loans["state"] == "lost", 4, 1)
    assert found["accuracy"] == pytest.approx(1 - missed.mean())
    assert found["cost"] == pytest.approx(paid.mean())
    assert 1 <= found["cost_se"] / paid.sem() < 1.15  # it is widened for skew
    tables = run(command).stdout.split("\n\n")
    assert [table.split()[0] for table in tables] == ["loss", "accuracy", "brier", "cost"]
    assert "--metric: unknown metric" in run(f"evaluate {LOANS} --metric acu", 1).stderr


@pytest.mark.parametrize(
    ("option", "status", "message"),
    [
        ("lost", 2, "write CLASS=COST"),
        ("lost=-1", 2, "0 or more"),
        ("lost=nan", 2, "0 or more"),
        ("lost:lots=2", 1, "--cost: 'lots' is not a class of the target. Did you mean \"lost\"?"),
        ("lost=2 --cost lost=3", 1, "given twice"),
    ],
)
def test_a_bad_cost_is_refused(run, loans, option, status, message):
    assert message in run(f"fit {LOANS} --cost {option}", status).stderr


@pytest.mark.parametrize(("target", "is_said"), [("log", True), ("auto", False)])
def test_fit_says_when_the_summary_is_on_another_scale(run, homes, target, is_said):
    size = np.arange(1.0, 31)
    pd.DataFrame({"size": size, "price": 5 + 2 * size}).to_csv("line.csv", index=False)
    Path("scaled.toml").write_text(
        f'task = "regression"\n[ensemble]\nkind = "transform"\ntarget = "{target}"\n'
        'learner = { kind = "stack", members = ["linear", "constant"] }\n'
    )
    said = run("fit line.csv --target price --spec scaled.toml").stderr
    assert ("The summary is on the log scale" in said) == is_said
    assert ("The summary is on" in said) == is_said
