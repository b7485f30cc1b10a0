"""`ByTask` does just what the recipe for the task does alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.svm import LinearSVC

import combinator as cb
from tests.samples import classes, classify, regress, tree, values

X, Y = values(60)
X[::7, 2] = np.nan
LABELS = classes(60, 3)[1]
STACKS = cb.ByTask(
    cb.Stack({"line": "linear", "tree": tree(max_depth=2)}, cv=3),
    cb.Stack({"line": "linear", "tree": tree(max_depth=3), "flat": "constant"}, "log_pool", cv=3),
)
FLATTER = {**STACKS.classification.members, "flat": "stump"}
UNLIKE = cb.ByTask("linear", cb.Bag(tree(), size=30))
NESTINGS = {
    "alone": lambda learner: learner,
    "stack": lambda learner: cb.Stack({"inner": learner, "stump": "stump"}),
    "bag": lambda learner: cb.Bag(learner, size=2),
    "select": lambda learner: cb.Select(learner, [0, 2]),
}


@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
@pytest.mark.parametrize("both", [STACKS, UNLIKE, cb.ByTask("spline", LinearSVC())])
def test_it_gives_the_numbers_of_the_recipe_for_the_task(both, nest):
    ours, plain = (regress(nest(each), X, Y) for each in (both, both.regression))
    assert_array_equal(ours.predict(X), plain.predict(X))
    ours, plain = (classify(nest(each), X, LABELS) for each in (both, both.classification))
    assert_array_equal(ours.predict_proba(X), plain.predict_proba(X))


def test_two_stacks_fit_a_plain_stack_model():
    ours, plain = regress(STACKS, X, Y), regress(STACKS.regression, X, Y)
    assert ours.model_.__class__ is plain.model_.__class__
    assert ours.weights_ == plain.weights_
    pd.testing.assert_frame_equal(ours.summary(), plain.summary())
    pd.testing.assert_frame_equal(ours.held_out_, plain.held_out_)
    assert_array_equal(ours.predict_interval(X), plain.predict_interval(X))


def test_unlike_recipes_keep_their_models_attributes():
    ours, plain = classify(UNLIKE, X, LABELS), classify(UNLIKE.classification, X, LABELS)
    pd.testing.assert_frame_equal(ours.held_out_, plain.held_out_)


@pytest.mark.parametrize("nest", [NESTINGS["alone"], NESTINGS["select"]])
@pytest.mark.parametrize(
    "both", [STACKS, UNLIKE, STACKS.replace(regression=cb.Bag("stump", size=3))]
)
def test_evaluate_gives_the_same_table(both, nest):
    ours, plain = (
        cb.evaluate(cb.Regressor(nest(each), random_state=0), X, Y, cv=2)
        for each in (both, both.regression)
    )
    pd.testing.assert_frame_equal(ours, plain)


@pytest.mark.parametrize("both", [STACKS, UNLIKE])
def test_a_model_is_restored_from_its_state(both):
    model, x = classify(both, X[:, :2], LABELS).model_, cb.Features.of(X[:, :2])
    restored = both.for_task("classification").restore(model.state())
    assert_array_equal(restored.predict(x), model.predict(x))


def test_a_path_without_a_task_is_set_in_both_recipes():
    model = cb.Regressor(STACKS).set_params(
        learner__cv=4,
        learner__members__tree__min_leaf=5,
        learner__classification__combiner="simplex",
    )
    for task, depth in ("regression", 2), ("classification", 3):
        stack = model.learner.for_task(task)
        assert stack.members["tree"] == tree(max_depth=depth, min_leaf=5)
        assert (stack.cv, stack.combiner) == (4, cb.combiner("simplex"))
    assert cb.Regressor(STACKS).set_params(**model.get_params()).learner == model.learner


def test_a_path_that_both_recipes_lack_is_refused():
    with pytest.raises(cb.SpecError, match=r'regression.*no member "bent"'):
        STACKS.replace(members__bent="stump")


def test_a_recipe_must_serve_its_task():
    with pytest.raises(cb.SpecError, match="does not serve regression"):
        cb.ByTask(LinearSVC(), "linear")


@pytest.mark.parametrize(
    ("around", "prefix"),
    [
        (lambda both: both, "learner__"),
        (cb.Encode, "learner__"),
        (lambda both: cb.Stack({"inner": both}), "learner__members__inner__"),
    ],
)
def test_a_path_need_only_exist_for_the_estimators_own_task(around, prefix):
    path = prefix + "members__flat"
    changed = STACKS.replace(classification=STACKS.classification.replace(members=FLATTER))
    assert cb.Classifier(around(STACKS)).set_params(**{path: "stump"}).learner == around(changed)
    with pytest.raises(cb.SpecError, match='no member "flat"'):
        cb.Regressor(around(STACKS)).set_params(**{path: "stump"})
    named = {prefix + "classification__members__flat": "stump"}
    assert cb.Regressor(around(STACKS)).set_params(**named).learner == around(changed)


def test_the_default_presets_boost_can_be_tuned_and_a_slip_there_is_named():
    model = cb.Regressor().set_params(learner__members__boost__learning_rate=0.05)
    assert model.learner.regression.members["boost"].learning_rate == 0.05
    assert model.learner.classification == cb.preset("default", "classification")
    with pytest.raises(cb.SpecError, match='Did you mean "learning_rate"'):
        cb.Regressor().set_params(learner__members__boost__learning_rat=0.05)
