"""Copies of rows, columns that leak and overlapping targets do not flatter in silence."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold, TimeSeriesSplit

import combinator as cb
from combinator.data.targets import Classes
from combinator.data.training import read_training
from combinator.tools.cli.commands import main

pytestmark = pytest.mark.filterwarnings("error::combinator.errors.LeakWarning")

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc"))
Y = X["a"].to_numpy() + rng.normal(size=150)
ROWS, RARE = np.arange(150), Y > 1.3
TWICE = np.tile(ROWS, 2)
NEAREST = cb.learner("sklearn.KNeighborsRegressor", n_neighbors=1)
CONSTANT = cb.Regressor("constant", random_state=0)


@pytest.mark.parametrize("extra", [ROWS, ROWS[:7], np.flatnonzero(RARE).repeat(8)])
def test_copies_are_found_whatever_their_row_numbers(extra):
    rows = np.r_[ROWS, extra]
    table = X.mask(X > 2).iloc[rows].assign(id=np.arange(len(rows)))
    assert_array_equal(read_training(table, RARE[rows], Classes()).data.clusters, rows)


@pytest.mark.parametrize(("columns", "levels"), [(1, 30), (3, 2), (3, 8), (10, 2)])
@pytest.mark.parametrize("noise", [0, 1])
def test_rows_that_coincide_are_no_copies(columns, levels, noise):
    rng = np.random.default_rng(1)
    table = rng.integers(levels, size=(400, columns))
    y = (table.sum(axis=1) + noise * rng.integers(2, size=400)) % 2
    assert read_training(table, y, Classes()).data.is_independent


@pytest.mark.parametrize("cv", ["auto", 0.3, KFold(3, shuffle=True)])
@pytest.mark.parametrize("groups", [None, np.arange(300) // 2])
def test_no_row_is_predicted_from_its_copy(cv, groups):
    cv = 3 if groups is not None and isinstance(cv, KFold) else cv
    stack = cb.Stack({"one": NEAREST, "bag": cb.Bag(NEAREST, size=2)}, cv=cv)
    model = cb.Regressor(stack, random_state=0).fit(X.iloc[TWICE], Y[TWICE], groups=groups)
    assert np.nanmin(np.abs(model.held_out_.to_numpy() - Y[TWICE, None])) > 0


def test_copies_do_not_shrink_a_standard_error():
    once, twice = (cb.evaluate(CONSTANT, X.iloc[rows], Y[rows]) for rows in (ROWS, TWICE))
    assert twice["se"].item() == pytest.approx(once["se"].item())


def test_pairs_that_part_copies_bring_a_warning():
    with pytest.warns(cb.LeakWarning, match="copies of a row on both sides"):
        cb.evaluate(CONSTANT, X.iloc[TWICE], Y[TWICE], cv=[(ROWS, ROWS + 150)])


@pytest.mark.parametrize(
    ("y", "cells"),
    [(Y, cells) for cells in (Y, 3 - Y / 7, np.exp(Y), Y.round(1), np.where(ROWS % 9, Y, np.nan))]
    + [(RARE, cells) for cells in (~RARE, np.where(RARE, "u", "v"), np.where(RARE, Y, np.nan))],
)
def test_a_column_that_gives_the_target_away_is_named_once(y, cells):
    estimator = CONSTANT if y is Y else cb.Classifier("constant")
    with pytest.warns(cb.LeakWarning, match='Column "told" gives the target away') as heard:
        cb.evaluate(estimator, X.assign(told=cells), y)
    assert len(heard) == 1


def test_row_numbers_are_named_if_they_tell_the_target_and_time_does_not_explain_it():
    table, model = X.assign(id=ROWS + 1), cb.Classifier("constant")
    model.fit(table, RARE)
    model.fit(X[:60].assign(age=range(20, 80)), ROWS[:60] > 30)
    model.fit(table[["id"]], np.sort(RARE))
    model.fit(table, np.sort(RARE), time=ROWS // 5)
    cb.Regressor(cb.Stack(["constant"], cv="time")).fit(table, np.sort(Y))
    some = np.random.default_rng(0).permutation(150)[:100]
    with pytest.warns(cb.LeakWarning, match='"id" looks like row numbers'):
        model.fit(table.iloc[some], np.sort(RARE)[some])


def test_a_horizon_implies_its_gap(tmp_path):
    stack = cb.Regressor(cb.Stack([NEAREST, "constant"]), random_state=0)
    implied = cb.evaluate(stack, X, Y, cv=2, time=ROWS, horizon=12)
    stated = cb.evaluate(stack, X, Y, cv=cb.folds("time", count=2, gap=11))
    assert implied[["loss", "rows"]].equals(stated[["loss", "rows"]])
    given = cb.evaluate(stack, X, Y, cv=TimeSeriesSplit(2), time=ROWS, horizon=12)
    assert given.equals(implied)

    X.assign(y=Y, t=ROWS).to_csv(table := tmp_path / "table.csv", index=False)
    (spec := tmp_path / "spec.toml").write_text(cb.to_toml(CONSTANT))
    command = ["evaluate", str(table), "--target=y", "--time=t", f"--spec={spec}", "--json"]
    horizon, gap, neither = (
        json.loads(CliRunner().invoke(main, command + more).stdout)[0]
        for more in (["--horizon=12"], ["--gap=11"], [])
    )
    assert horizon["loss"] == gap["loss"] != neither["loss"]
    assert neither["loss_name"] == "squared"
