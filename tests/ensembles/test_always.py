"""What holds for every recipe, tried on random nested ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsRegressor

import combinator as cb
from tests.ensembles.recipes import recipes
from tests.samples import Spy, classes, classify, numbered, regress, tree, values

X, Y = values(90)
NEW = values(30, seed=1)[0]
WEIGHT = np.random.default_rng(0).uniform(0.5, 2, 90)
FEW = settings(max_examples=20)


@FEW
@given(recipes())
def test_the_same_seed_gives_the_same_bits_on_any_number_of_threads(recipe):
    assert_array_equal(regress(recipe, X, Y).predict(NEW), regress(recipe, X, Y, 3).predict(NEW))


@FEW
@given(recipes(classes=True))
def test_the_same_holds_for_classes(recipe):
    X, y = classes(90, 3)
    one, three = (classify(recipe, X, y, jobs).predict_proba(NEW) for jobs in (1, 3))
    assert_array_equal(one, three)
    assert_allclose(one.sum(axis=1), 1)


@FEW
@given(recipes(), st.sampled_from([1e-6, 1e6]))
def test_units_do_not_matter(recipe, unit):
    scaled = regress(recipe, X, Y * unit).predict(NEW)
    assert_allclose(scaled / unit, regress(recipe, X, Y).predict(NEW), atol=1e-5)


@FEW
@given(recipes(), st.sampled_from([1e-4, 1e4]))
def test_weights_are_relative(recipe, unit):
    first, second = (regress(recipe, X, Y, sample_weight=WEIGHT * u) for u in (1, unit))
    assert_allclose(first.predict(NEW), second.predict(NEW), atol=1e-5)


@FEW
@given(recipes())
def test_a_weight_of_zero_removes_the_row(recipe):
    kept = np.arange(90) % 4 > 0
    zeroed = regress(recipe, X, np.where(kept, Y, 1e6), sample_weight=WEIGHT * kept)
    removed = regress(recipe, X[kept], Y[kept], sample_weight=WEIGHT[kept])
    assert_array_equal(zeroed.predict(NEW), removed.predict(NEW))


def test_adding_a_member_changes_no_other():
    members = {"forest": cb.Bag(tree(max_features=1), 10), "wild": tree(random_splits=True)}
    before = regress(cb.Stack(members, cv=4), X, Y).held_out_
    after = regress(cb.Stack({"first": cb.Bag("stump", 3), **members}, cv=4), X, Y).held_out_
    assert_array_equal(before, after[list(members)])


def test_weights_that_cannot_reach_a_learner_are_refused_before_any_fit():
    spy = Spy()
    stack = cb.Stack({"bagged": cb.Bag(spy), "near": KNeighborsRegressor()})
    with pytest.raises(cb.SpecError, match=r"members\.near: .* takes no row weights"):
        regress(stack, X, Y, sample_weight=WEIGHT)
    assert not spy.fits


NESTINGS = {
    "stack": lambda inner: inner,
    "stack in a stack": lambda inner: cb.Stack([inner], cv=3),
    "stack in a bag": lambda inner: cb.Bag(inner, 3),
    "stack in a selection": lambda inner: cb.Select(inner, [0]),
    "stack in a boost": lambda inner: cb.Boost(inner, rounds=2, subsample=0.8),
}


@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
@pytest.mark.parametrize("structure", ["none", "groups", "time"])
def test_structure_reaches_the_innermost_folds(nest, structure):
    X, _ = numbered()
    unit = np.arange(120) // (1 if structure == "none" else 4)
    spy = Spy()
    given_to_fit = {} if structure == "none" else {structure: unit}
    # Its weight is 0 beside an exact line, so the spy is asked about held-out rows alone.
    inner = cb.Stack({"spy": spy, "line": cb.learner("linear", penalty=0)}, cv=2)
    regress(nest(inner), X, X[:, 0], **given_to_fit)
    assert spy.asked
    for data, rows in spy.asked:
        assert not set(unit[data.origin]) & set(unit[rows])
        assert structure != "time" or unit[data.origin].max() < unit[rows].min()
