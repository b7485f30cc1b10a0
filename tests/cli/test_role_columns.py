"""The options that name a column's role, against the same roles in Python."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import combinator as cb

FIT = "fit claims.csv --target claims --spec values.toml --out model.zip"
ROLES = {"groups": "firm", "weight": "share", "exposure": "years"}
OPTIONS = "--groups firm --weights share --exposure years"


@pytest.fixture
def claims(homes):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"firm": list("abcdefgh") * 5, "age": rng.normal(size=40).round(2)})
    x = x.assign(years=rng.integers(1, 9, 40) / 2, share=rng.integers(1, 4, 40))
    x.insert(0, "claims", rng.poisson(x["years"] * np.exp(1 + x["age"] / 2)))
    x.to_csv("claims.csv", index=False)
    return x


def in_python(claims, roles=ROLES):
    estimator = cb.from_toml("values.toml").set_params(roles=roles, random_state=0)
    return estimator.fit(claims.drop(columns="claims"), claims["claims"])


def predicted(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_the_options_are_the_roles(run, claims):
    run(f"{FIT} {OPTIONS}")
    assert cb.load("model.zip").roles == ROLES
    claims[["years", "age"]].to_csv("new.csv", index=False)
    found, model = predicted(run("predict model.zip new.csv --interval 0.8")), in_python(claims)
    assert_allclose(found["prediction"], model.predict(claims))
    assert_allclose(found[["lower", "upper"]], model.predict_interval(claims, 0.8))
    score = cb.load("model.zip").score(claims, claims["claims"])
    assert score == pytest.approx(model.score(claims, claims["claims"]))
    claims[["age"]].to_csv("new.csv", index=False)
    assert 'no column "years"' in run("predict model.zip new.csv", 1).stderr

    scores = run(f"evaluate claims.csv --target claims --spec values.toml --cv 2 --json {OPTIONS}")
    expected = cb.evaluate(model, claims.drop(columns="claims"), claims["claims"], cv=2)
    assert_allclose([row["loss"] for row in json.loads(scores.stdout)], expected["loss"])


def test_rates_and_amounts_are_told_apart(run, claims):
    assert "rates" not in run(FIT).stderr
    assert "of rates" not in cb.report(cb.load("model.zip"))
    assert "summary is of rates" in run(f"{FIT} --exposure years").stderr
    page = cb.report(cb.load("model.zip"), X=claims, y=claims["claims"])
    assert page.index("figures are of rates") < page.index("figures are of amounts")


def test_a_spec_gives_roles_once(run, claims):
    model = in_python(claims, {"groups": "firm", "weight": -1, "exposure": 2})
    Path("values.toml").write_text(cb.to_toml(model))
    run(FIT)
    assert_allclose(cb.load("model.zip").held_out_, model.held_out_)
    assert "given twice, in the spec and as --weights" in run(f"{FIT} --weights age", 1).stderr


@pytest.mark.parametrize("option", ["--weights", "--groups", "--time", "--exposure"])
def test_an_option_gives_its_role_to_one_column(run, claims, option):
    refusal = run(f"{FIT} {option} age {option} years", 2).stderr
    assert option in refusal
    assert 'given twice, as "age" and "years"' in refusal


def test_an_exposure_without_names(run, claims):
    x = claims[["age", "years", "share"]]
    model = cb.Regressor("linear", roles={"exposure": 1}).fit(x.to_numpy(), claims["claims"])
    cb.save(model, "model.zip")
    x.to_csv("new.csv", index=False, header=False)
    found = predicted(run("predict model.zip new.csv --no-header"))
    assert_allclose(found["prediction"], model.predict(x.to_numpy()))


def test_a_bad_exposure_is_placed_in_its_file(run, claims):
    run(f"{FIT} --exposure years")
    claims.loc[3, ["years", "claims"]] = 0, 2
    claims.to_csv("claims.csv", index=False)
    assert predicted(run("predict model.zip claims.csv"))["prediction"][3] == 0
    place = 'claims.csv, line 5, column "years"'
    assert f"{place}: the exposure is 0" in run(f"{FIT} --exposure years", 1).stderr
    claims.loc[3, "years"] = -1
    claims.to_csv("claims.csv", index=False)
    assert place in run("predict model.zip claims.csv", 1).stderr
    for_classes = "fit claims.csv --target firm --spec classes.toml --exposure years"
    assert "not for classification" in run(for_classes, 2).stderr
