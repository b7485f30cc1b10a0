"""Presets that aim at another loss."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import combinator as cb
from combinator.tools.cli.commands import main

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(300, 2)), RNG.normal(size=(2000, 2))
COUNTS = RNG.poisson(np.exp(X[:, 0])).astype(float)
UPPER = cb.loss("quantile", level=0.9)


def test_under_a_log_link_every_member_aims_at_the_loss_and_predictions_are_positive():
    stack = cb.preset("fast", loss="poisson")
    aimed = [each if hasattr(each, "loss") else each.learner for each in stack.members.values()]
    assert {member.loss for member in aimed} == {stack.loss}
    model = cb.Regressor(stack, random_state=0).fit(X, COUNTS)
    assert np.abs(np.log(model.predict(NEW)) - NEW[:, 0]).mean() < 0.15
    assert model.predict([[-3.5, 0.0]]) > 0


def test_a_quantile_keeps_the_boosts_and_has_its_share_of_new_rows_below():
    stack = cb.preset("default", "regression", UPPER)
    assert list(stack.members) == [
        "spline_boost",
        "boost",
        "deep_boost",
        "random_boost",
        "long_boost",
        "ratio_boost",
        "nearest",
        "paired_boost",
        "layer",
    ]
    small = stack.replace(members={"one": stack.members["spline_boost"]}, cv=2)
    noise = np.random.default_rng(1).normal(size=(2, 2000))
    model = cb.Regressor(small, random_state=0).fit(NEW, NEW[:, 0] + noise[0])
    below = NEW[:, 0] + noise[1] <= model.predict(NEW)
    assert below.mean() == pytest.approx(0.9, abs=0.03)


def test_a_start_is_aimed_too():
    assert cb.preset("full", loss="gamma").members["spline_boost"].start.loss == cb.loss("gamma")


@pytest.mark.parametrize("loss", ["squared", "huber", "log", "exponential"])
def test_members_that_cannot_mislead_stay(loss):
    (task,) = cb.loss(loss).tasks
    assert list(cb.preset("fast", loss=loss).members) == list(cb.preset("fast", task).members)


def test_a_loss_of_the_other_task_is_refused():
    with pytest.raises(cb.SpecError, match='"gamma" does not serve classification'):
        cb.preset("fast", "classification", "gamma")


def test_a_spec_names_a_preset_and_its_loss(tmp_path):
    spec = tmp_path / "spec.toml"
    text = 'task = "regression"\npreset = "fast"\nloss = { kind = "tweedie", power = 1.2 }\n'
    spec.write_text(text)
    wanted = cb.preset("fast", loss=cb.loss("tweedie", power=1.2))
    assert cb.from_toml(spec).learner == wanted
    spec.write_text(cb.to_toml(cb.Regressor(wanted)))
    assert cb.from_toml(spec).learner == wanted
    for wrong, fault in [(text + 'ensemble = "tree"', "too"), (text.replace("fast", "f"), "fast")]:
        spec.write_text(wrong)
        with pytest.raises(cb.SpecError, match=f"preset.*{fault}"):
            cb.from_toml(spec)


def test_the_command_line_aims_a_preset(tmp_path):
    table, out = tmp_path / "counts.csv", tmp_path / "model.zip"
    pd.DataFrame({"x": X[:40, 0], "y": COUNTS[:40]}).to_csv(table, index=False)

    def run(command, *more):
        usual = ["--target", "y", "--task", "regression", "--preset", "fast", "--jobs", "1"]
        return CliRunner().invoke(main, [command, str(table), *usual, *more])

    assert run("fit", "--loss", "tweedie(power=1.2)", "--out", str(out)).exit_code == 0
    wanted = cb.preset("fast", loss=cb.loss("tweedie", power=1.2))
    fitted = wanted.replace(
        members={n: m for n, m in wanted.members.items() if n != "paired_boost"}
    )
    assert cb.load(out).learner.members == fitted.members
    rows = json.loads(run("evaluate", "--loss", "poisson", "--cv", "2", "--json").stdout)
    assert {row["loss_name"] for row in rows} == {"poisson"}
    assert "quantile(level=0.9)" in run("fit", "--loss", "tweedie(1.2)").stderr
