"""Each command gives what the Python call gives, and a mistake gets a message."""

import io
import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import combinator as cb
from combinator.tools.cli.commands import main

FIT = "fit homes.csv --target price --spec values.toml"


def printed(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype={"zone": str})


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "combinator", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " click\n" in imports
    assert not re.search(r" (numba|sklearn|pandas|numpy)\b", imports)


@pytest.mark.parametrize("command", main.commands)
def test_help_has_an_example(command, run):
    assert f"  combinator {command}" in run(f"{command} --help").stdout.partition("Example")[2]


@pytest.mark.parametrize(
    ("option", "argument", "column"),
    [("weights", "sample_weight", "size"), ("groups", "groups", "size"), ("time", "time", "sold")],
)
def test_a_column_with_a_role_reaches_fit(option, argument, column, run, homes):
    homes["size"] = np.arange(40) // 5 + 1
    homes.to_csv("homes.csv", index=False)
    run(f"{FIT} --{option} {column} --drop town --seed 3 --jobs 1 --out model.zip")
    X = homes.drop(columns=["price", "town"] + [column] * (option != "time"))
    wanted = cb.from_toml("values.toml").set_params(random_state=3)
    wanted.fit(X, homes["price"], **{argument: homes[column]})
    found = cb.load("model.zip")
    assert list(found.feature_names_in_) == list(X)
    np.testing.assert_allclose(found.held_out_, wanted.held_out_)


def test_the_time_limit_reaches_the_fit(run, homes, monkeypatch):
    readings = itertools.chain([0], itertools.repeat(5))
    monkeypatch.setattr("combinator.engine.execution.clock.now", readings.__next__)
    assert "skipped: out of time" in run(f"{FIT} --time-limit 5").stdout


def test_predict_gives_kept_columns_then_the_prediction_then_bounds(run, homes):
    summary = run(f"{FIT} --out model.zip").stdout
    assert summary.split()[:3] == ["weight", "loss", "line"]
    found = printed(run("predict model.zip homes.csv --interval 0.8 --keep zone"))
    assert list(found) == ["zone", "prediction", "lower", "upper"]
    assert list(found["zone"]) == list(homes["zone"])
    wanted = cb.load("model.zip").predict_interval(homes, 0.8)
    np.testing.assert_allclose(found[["lower", "upper"]], wanted)


def test_classes_come_back_as_written_with_their_probabilities(run, homes):
    run("fit homes.csv --target zone --text zone --spec classes.toml --out model.zip")
    run("predict model.zip homes.csv --out zones.csv")
    found, model = pd.read_csv("zones.csv", dtype={"prediction": str}), cb.load("model.zip")
    assert list(found) == ["prediction", "probability_007", "probability_07", "probability_7"]
    assert list(found["prediction"]) == list(model.predict(homes))
    np.testing.assert_allclose(found.iloc[:, 1:], model.predict_proba(homes))


def test_a_model_from_python_may_have_unnamed_columns_or_numbers_for_levels(run):
    frame = pd.DataFrame({"a": [1.0, 2, 3, 5], "b": pd.Categorical([7, 8, 7, 8])})
    frame.to_csv("new.csv", index=False)
    for X in (frame, frame.to_numpy(float)):
        model = cb.Regressor(Ridge()).fit(X, [1, 9, 3, 12])
        cb.save(model, "model.zip")
        found = printed(run("predict model.zip new.csv"))["prediction"]
        np.testing.assert_allclose(found, model.predict(X))


def test_rows_without_a_target_are_left_out_and_counted(run, homes):
    homes.assign(price=homes["price"].mask(homes.index > 36)).to_csv("homes.csv", index=False)
    message = run(FIT).stderr
    assert 'line 39, column "price": the target is missing. 3 such' in message
    assert "Read 37 rows" in message


def test_the_cache_is_used(run):
    assert run(f"{FIT} --cache kept").stdout == run(f"{FIT} --cache kept").stdout
    assert any(Path("kept").iterdir())


def test_report(run):
    run(f"{FIT} --out model.zip")
    run("report model.zip --out page.html")
    assert Path("page.html").read_text(encoding="utf-8") == cb.report(cb.load("model.zip"))


def test_evaluate(run, homes):
    found = json.loads(run(f"{FIT.replace('fit', 'evaluate')} --cv 3 --json").stdout)
    estimator = cb.from_toml("values.toml").set_params(random_state=0)
    wanted = cb.evaluate(estimator, homes.drop(columns="price"), homes["price"], cv=3)
    assert {row["member"]: row["loss"] for row in found} == pytest.approx(dict(wanted["loss"]))


FORECASTS = "year,actual,low,high\n1,10,9,13\n2,20,19,23\n3,15,14,18\n4,12,11,15\n5,,29,33\n"


def test_combine_fills_the_blank_targets(run):
    Path("forecasts.csv").write_text(FORECASTS)
    command = "combine forecasts.csv --target actual --drop year"
    found = printed(run(command))
    np.testing.assert_allclose(found["actual"], [10, 20, 15, 12, 30])
    assert list(found["filled"]) == [False] * 4 + [True]
    found = json.loads(run(f"{command} --json").stdout)
    assert found["weights"] == pytest.approx({"low": 0.75, "high": 0.25})
    assert found["filled"] == [{"line": 6, "prediction": pytest.approx(30)}]
    assert printed(run(f"{command} --combiner mean"))["actual"].iloc[-1] == 31


def test_combine_points_out_a_column_of_periods(run):
    Path("forecasts.csv").write_text(FORECASTS)
    assert '"year" is far from "actual"' in run("combine forecasts.csv --target actual").stderr


def test_combine_changes_no_cell_but_those_that_it_fills(run):
    rows = ["id;y;a;b;new", "9007199254740993;1;0,5;1,50;", "2;3;2,5;3,5;", "3;;4;4,5;7"]
    Path("forecasts.csv").write_text("\n".join(rows))
    result = run("combine forecasts.csv --target y --drop id --combiner mean --decimal ,")
    assert result.stdout.splitlines()[1::2] == [
        '9007199254740993,1,"0,5","1,50",,False',
        '3,"4,25",4,"4,5",7,True',
    ]
    assert '"new" has no forecast of a known target' in result.stderr


def test_combine_says_which_class_a_probability_is_for(run):
    Path("risks.csv").write_text("loan,a,b\ndefault,.9,.8\nrepaid,.1,.3\n,.7,.9\n")
    command = "combine risks.csv --target loan --task classification --combiner mean"
    assert 'forecasts of "repaid"' in run(command).stderr
    assert printed(run(f"{command} --positive default"))["loan"].iloc[-1] == "default"


def test_combine_takes_labels(run):
    rows = ["actual,a,b,c", "up,up,up,down", "down,down,up,down", "up,up,up,up", ",down,up,down"]
    Path("votes.csv").write_text("\n".join(rows))
    found = printed(run("combine votes.csv --target actual --task classification --combiner vote"))
    assert list(found["actual"]) == ["up", "down", "up", "down"]


def test_check_prints_the_tree_and_the_number_of_fits(run):
    recipe = cb.Stack({"many": cb.Bag("stump", size=7), "slow": cb.Boost("linear", rounds=4)}, cv=3)
    Path("spec.toml").write_text(cb.to_toml(cb.Regressor(recipe)))
    assert run("check spec.toml").stdout.splitlines() == [
        "regression: stack(cv=3)",
        "├─ many: bag(size=7)",
        "│  └─ learner: stump",
        "└─ slow: boost(rounds=4)",
        "   └─ learner: linear",
        "",
        f"Up to {(3 + 1) * (7 + 4)} fits.",
    ]


def test_plugins_lists_packages_and_parameters(run):
    assert re.search(r"trees \(combinator-ml .*\n  learners: stump, tree", run("plugins").stdout)
    tree = run("plugins tree").stdout
    assert re.search(r"min_leaf = 1 +a whole number.*\n +The fewest rows in a leaf", tree)
    assert tree.count("Parameters") == 1
    assert "sklearn.Ridge" in run("plugins sklearn").stdout


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("fit absent.csv --target price", 2, "does not exist"),
        ("fit homes.csv --target price", 2, "--task is required"),
        (f"{FIT} --preset fast", 2, "not both"),
        (f"{FIT} --task classification", 2, "the spec's is regression"),
        (f"{FIT} --encoding utf-9", 2, '"utf-9" is unknown'),
        ("fit homes.csv --target prise --task regression", 1, 'Did you mean "price"'),
        ("fit homes.csv --target town --task regression", 1, "give --task classification"),
        ("fit homes.csv --target price --task classification", 1, "give --task regression"),
        ("fit homes.csv --target price --task regression --preset quick", 1, "fast"),
        (f"{FIT} --weights area", 1, 'homes.csv, line 5, column "area"'),
        (f"{FIT} --dates %D", 1, '"%D" is no layout'),
        (f"{FIT} --dates %d/%d", 1, "is no layout"),
        (f"{FIT} --seed -1", 1, "Error: --seed:"),
        (f"{FIT} --out homes.csv", 1, "would overwrite an input"),
        (f"{FIT} --out absent/model.zip", 1, "no folder"),
        ("predict homes.csv homes.csv", 1, "homes.csv"),
        ("check homes.csv", 1, "not valid TOML"),
        ("combine homes.csv --target price --combiner simplx", 1, 'Did you mean "simplex"'),
        ("plugins tre", 1, 'Did you mean "tree"'),
    ],
)
def test_a_mistake_gets_a_message_and_harms_no_file(command, status, words, run):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(command, status)
    assert words in result.stderr
    assert not result.stdout
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_mistake_in_a_spec_is_named_by_its_key(run):
    Path("spec.toml").write_text('task = "regression"\nrandom_state = "0"')
    assert "spec.toml, random_state:" in run("check spec.toml", status=1).stderr


def test_a_plugin_that_fails_to_load_is_listed_beside_the_rest(tmp_path):
    listing = tmp_path / "faulty-1.0.dist-info"
    listing.mkdir()
    (listing / "METADATA").write_text("Name: faulty\nVersion: 1.0\n")
    (listing / "entry_points.txt").write_text("[combinator]\nfaulty = absent_module\n")
    command = [sys.executable, "-m", "combinator", "plugins"]
    shown = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert re.search("faulty.* failed to load: .*absent_module", shown)
    assert "stump, tree" in shown


@pytest.mark.parametrize(
    ("recipe", "place"),
    [
        (cb.Stack({"a": cb.Bag("sklearn.LinearSVC"), "b": "linear"}), "members.a.learner:"),
        (cb.Stack(["linear", "tree"], "log_pool"), "combiner:"),
        (cb.Stack(["linear"], cb.combiner("fixed", weights={"z": 1.0})), "combiner.weights"),
        (cb.Boost("stump", loss="log"), "loss:"),
    ],
)
def test_check_refuses_what_no_table_would_suit(recipe, place, run):
    Path("spec.toml").write_text(cb.to_toml(cb.Regressor(recipe)))
    assert f"spec.toml, ensemble.{place}" in run("check spec.toml", status=1).stderr


@pytest.mark.parametrize("task", [cb.Regressor, cb.Classifier])
def test_check_takes_what_depends_on_the_table(task, run):
    members = {
        "named": cb.learner("linear", columns=["age"]),
        "blocks": cb.Bag("stump", bootstrap="blocks", block=500),
        "preset": cb.preset("full"),
    }
    recipe = cb.Stack(members, "online", cv=cb.folds("time", count=50, gap=30))
    Path("spec.toml").write_text(cb.to_toml(task(recipe)))
    assert "Up to" in run("check spec.toml").stdout
