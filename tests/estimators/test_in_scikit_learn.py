"""Pipelines, searches, cross-validation, cloning and pickling."""

import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import combinator as cb

TREE = cb.learner("tree", max_depth=2)
RECIPES = {
    "select": cb.Select("linear", ["town", "a"]),
    "bag": cb.Bag(TREE, size=4),
    "boost": cb.Boost(TREE, rounds=4),
    "stack": cb.Stack(["linear", TREE], cv=2),
    "nested": cb.Bag(
        cb.Stack([cb.Select(cb.Boost(TREE, rounds=2), ["a"]), "linear"], cv=2), size=2
    ),
}


def ridge_stack(alpha=1.0):
    return cb.Regressor(cb.Stack({"x": Ridge(alpha), "flat": "constant"}, cv=2), random_state=0)


def test_a_pipeline_equals_its_steps_taken_by_hand(table, values):
    X, weight = table[["a", "b"]], np.linspace(1, 3, len(table))
    pipeline = make_pipeline(StandardScaler(), ridge_stack())
    pipeline.set_params(regressor__learner__members__x__alpha=30.0)
    pipeline.fit(X, values, regressor__sample_weight=weight)
    scaled = StandardScaler().fit_transform(X)
    by_hand = ridge_stack(30.0).fit(scaled, values, sample_weight=weight)
    assert_allclose(pipeline.predict(X), by_hand.predict(scaled))


def test_cross_val_score_equals_a_loop_over_the_folds(table, labels):
    model = cb.Classifier(RECIPES["stack"], random_state=0)
    expected = []
    for train, test in KFold(3).split(table):
        model.fit(table.iloc[train], labels.iloc[train])
        expected.append(np.mean(model.predict(table.iloc[test]) == labels.iloc[test]))
    assert_allclose(cross_val_score(model, table, labels, cv=KFold(3)), expected)


def test_a_grid_search_reaches_a_members_parameter(table, values):
    alphas, path = [1e4, 0.1], "learner__members__x__alpha"
    search = GridSearchCV(ridge_stack(), {path: alphas}, cv=2).fit(table, values)
    expected = [cross_val_score(ridge_stack(a), table, values, cv=2).mean() for a in alphas]
    assert_allclose(search.cv_results_["mean_test_score"], expected)
    assert search.best_estimator_.model_.members["x"].native.alpha == 0.1
    assert search.estimator.get_params()[path] == 1.0


def test_a_grid_of_numpy_numbers_reaches_a_tree_inside_a_bag(table, values):
    model = cb.Regressor(cb.Stack({"x": RECIPES["bag"]}, cv=2), random_state=0)
    path = "learner__members__x__learner__max_depth"
    search = GridSearchCV(model, {path: np.array([1, 4])}, cv=2, error_score="raise")
    assert search.fit(table, values).best_estimator_.get_params()[path] == 4


def test_routed_groups_reach_the_inner_folds(table, values):
    groups = np.arange(len(table)) // 5
    with sklearn.config_context(enable_metadata_routing=True):
        model = ridge_stack().set_fit_request(groups=True)
        run = cross_validate(
            model, table, values, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True
        )
    train, _ = next(GroupKFold(2).split(table, groups=groups))
    by_hand = ridge_stack().fit(table.iloc[train], values.iloc[train], groups=groups[train])
    assert_allclose(run["estimator"][0].held_out_, by_hand.held_out_)


@pytest.mark.parametrize("name", RECIPES)
def test_setting_every_parameter_to_its_own_value_changes_nothing(name):
    model = cb.Regressor(RECIPES[name])
    assert model.set_params(**model.get_params()).learner == RECIPES[name]


def test_the_default_preset_can_be_tuned_by_path():
    model = cb.Regressor().set_params(learner__members__forest__size=7)
    assert model.get_params()["learner__regression__members__forest__size"] == 7


@pytest.mark.parametrize(
    ("path", "nearest"),
    [
        ("n_job", "n_jobs"),
        ("learner__members__tre__max_depth", "tree"),
        ("learner__members__tree__max_dept", "max_depth"),
    ],
)
def test_a_misspelt_parameter_gets_the_nearest_spelling_and_changes_nothing(path, nearest):
    model = cb.Regressor(RECIPES["stack"])
    with pytest.raises(cb.SpecError, match=f'Did you mean "{nearest}"'):
        model.set_params(random_state=1, **{path: 2})
    assert (model.learner, model.random_state) == (RECIPES["stack"], None)


@pytest.mark.parametrize("estimator", [cb.Regressor, cb.Classifier])
@pytest.mark.parametrize("name", RECIPES)
def test_pickles_and_refitted_clones_predict_the_same(estimator, name, table, values, labels):
    y, method = (values, "predict") if estimator is cb.Regressor else (labels, "predict_proba")
    model = estimator(RECIPES[name], random_state=0).fit(table, y)
    expected = getattr(model, method)(table)
    twin = clone(model)
    with pytest.raises(NotFittedError):
        twin.predict(table)
    twin = pickle.loads(pickle.dumps(twin)).set_params(n_jobs=2).fit(table, y)
    for copy in (twin, pickle.loads(pickle.dumps(model))):
        assert copy.learner == RECIPES[name]
        assert_array_equal(getattr(copy, method)(table), expected)
