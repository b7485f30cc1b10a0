"""A target never reaches the held-out prediction of its row, its group or an earlier period."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import combinator as cb
from tests.ensembles.recipes import recipes
from tests.samples import classes, classify, regress, values

pytestmark = pytest.mark.filterwarnings("ignore::combinator.CombinatorWarning")

ROWS = 96
UNIT = np.random.default_rng(0).permutation(ROWS) // 4
GROUP = np.arange(ROWS) % 12
WEIGHT = np.random.default_rng(1).uniform(0.5, 2, ROWS)
STRUCTURES = {
    "rows": {},
    "groups": {"groups": GROUP},
    "time": {"time": UNIT},
    "panel": {"groups": GROUP, "time": UNIT},
}
TASKS = ["values", "classes"]


def held_out_before_and_after(recipe, task, row, **structure):
    if task == "values":
        fit, (X, y) = regress, values(ROWS)
        other = y[row] + 50
    else:
        fit, (X, y) = classify, classes(ROWS, 3)
        other = (y[row] + 1) % 3
    changed = np.where(np.arange(ROWS) == row, other, y)
    return [fit(recipe, X, each, **structure).held_out_.to_numpy() for each in (y, changed)]


def explicit_folds(structure):
    if "time" in structure:
        return [(first > UNIT, (first <= UNIT) & (first + 6 > UNIT)) for first in (12, 18)]
    fold = structure.get("groups", np.arange(ROWS)) % 2
    return [(fold != each, fold == each) for each in range(2)]


def out_of_reach(structure, row):
    if "time" in structure:
        return UNIT[row] >= UNIT
    units = structure.get("groups", np.arange(ROWS))
    return units == units[row]


@pytest.mark.parametrize("structure", STRUCTURES.values(), ids=STRUCTURES)
@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=5)
@given(
    draw=st.data(),
    row=st.sampled_from(np.flatnonzero(UNIT >= 12).tolist()),
    weighted=st.booleans(),
)
def test_in_a_stack(task, structure, draw, row, weighted):
    member = draw.draw(recipes(classes=task == "classes"))
    stack = cb.Stack({"member": member}, "mean", explicit_folds(structure))
    weight = WEIGHT if weighted else None
    before, after = held_out_before_and_after(stack, task, row, sample_weight=weight, **structure)
    safe = out_of_reach(structure, row)
    assert np.isfinite(before[row]).all()
    assert_allclose(after[safe], before[safe], rtol=0, atol=1e-12)


@pytest.mark.parametrize("structure", ["rows", "groups"])
@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=3)
@given(draw=st.data(), row=st.integers(0, ROWS - 1))
def test_in_a_bag(task, structure, draw, row):
    bag = cb.Bag(draw.draw(recipes(classes=task == "classes")), 4, fraction=0.5)
    before, after = held_out_before_and_after(bag, task, row, **STRUCTURES[structure])
    safe = out_of_reach(STRUCTURES[structure], row)
    assert_allclose(after[safe], before[safe], rtol=0, atol=1e-12)


@pytest.mark.parametrize("structure", STRUCTURES.values(), ids=STRUCTURES)
@pytest.mark.parametrize("task", TASKS)
def test_the_change_does_reach_the_folds_that_fit_its_row(task, structure):
    row = np.flatnonzero(UNIT == 12)[0]
    stack = cb.Stack(["constant"], cv=explicit_folds(structure))
    before, after = held_out_before_and_after(stack, task, row, **structure)
    assert np.nanmax(np.abs(after - before)) > 0.01


@pytest.mark.parametrize(
    ("task", "member"),
    [
        ("values", "linear"),
        ("classes", "linear"),
        ("classes", "sklearn.LinearSVC"),
        ("values", cb.Boost("stump", rounds=30, patience=3)),
        ("values", cb.learner("xgboost", n_estimators=20, patience=3)),
        ("classes", cb.learner("lightgbm", n_estimators=20, min_child_samples=3, patience=3)),
    ],
)
def test_tuning_calibration_and_stopping_happen_inside_explicit_folds(task, member):
    stack = cb.Stack([member], cv=explicit_folds({}))
    before, after = held_out_before_and_after(stack, task, row=0)
    assert_allclose(after[::2], before[::2], rtol=0, atol=1e-12)
    assert not np.allclose(after[1::2], before[1::2])
