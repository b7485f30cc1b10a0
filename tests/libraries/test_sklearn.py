"""A scikit-learn member predicts as it does alone, and is told what the ensemble knows."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.cluster import KMeans
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor

import combinator as cb


def adapted(estimator):
    return cb.Stack({"only": estimator}).members["only"]


def lone(estimator, wrapper=cb.Regressor, **options):
    return wrapper(cb.Stack({"only": estimator}, combiner="mean"), **options)


def native(fitted):
    return fitted.model_.members["only"].native


class Mean:
    """No base class, and no `get_params`."""

    def fit(self, X, y):
        self.mean = y.mean()

    def predict(self, X):
        return np.full(len(X), self.mean)


class Sign(Mean):
    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


class Recorder(RegressorMixin, BaseEstimator):
    def __init__(self, n_jobs=-1):
        self.n_jobs = n_jobs

    def fit(self, X, y, sample_weight=None):
        self.threads_, self.weight_ = self.n_jobs, sample_weight
        return self

    def predict(self, X):
        return np.zeros(len(X))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("estimator", "keyword"),
    [
        (Ridge(alpha=50), "sample_weight"),
        (make_pipeline(StandardScaler(), Ridge(alpha=50)), "ridge__sample_weight"),
        (GridSearchCV(Ridge(), {"alpha": [50, 90]}), "sample_weight"),
        (GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [50]}), "ridge__sample_weight"),
        (TransformedTargetRegressor(Ridge(alpha=50)), "sample_weight"),
        (VotingRegressor([("a", Ridge()), ("b", Ridge(alpha=50))]), "sample_weight"),
    ],
)
def test_weights_arrive_as_given(estimator, keyword, routing, numbers, weights):
    X, y = numbers
    alone = clone(estimator).fit(X, y, **{keyword: 7 * weights})
    with sklearn.config_context(enable_metadata_routing=routing):
        ours = lone(estimator).fit(X, y, sample_weight=7 * weights)
        assert_allclose(ours.predict(X), alone.predict(X))


def test_an_earlier_step_that_asks_for_weights_gets_them(numbers, weights):
    X, y = numbers
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=True), Ridge())
        fitted = lone(pipeline).fit(X, y, sample_weight=weights)
    assert_allclose(native(fitted)[0].mean_, np.average(X, axis=0, weights=weights))


def test_a_pipeline_that_cannot_take_weights_is_refused(numbers, weights):
    with pytest.raises(cb.CombinatorError, match=r"only.*weights"):
        lone(make_pipeline(KNeighborsRegressor())).fit(*numbers, sample_weight=weights)


@pytest.mark.parametrize("labels", [(1, 2), ("no", "yes")])
@pytest.mark.parametrize("wrap", ["bare", "pipeline", "search"])
def test_class_weight_lands_on_the_users_label(labels, wrap, numbers):
    X, y = numbers
    y = np.array(labels)[(y > 5).astype(int)]
    member = LogisticRegression(class_weight={labels[0]: 10})
    if wrap == "pipeline":
        member = make_pipeline(StandardScaler(), member)
    if wrap == "search":
        member = GridSearchCV(LogisticRegression(), {"class_weight": [member.class_weight]})
    ours = lone(member, cb.Classifier).fit(X, y)
    assert_allclose(ours.predict_proba(X), member.fit(X, y).predict_proba(X), atol=1e-9)


def test_class_weight_for_an_unknown_label_is_refused(numbers):
    X, y = numbers
    with pytest.raises(cb.SpecError, match="no class 7"):
        cb.Classifier(LogisticRegression(class_weight={7: 2})).fit(X, y > 5)


BY_NAME = make_column_transformer((OneHotEncoder(), ["town"]), (SimpleImputer(), ["age <9"]))
BY_TYPE = make_column_transformer((SimpleImputer(), make_column_selector(dtype_include="number")))


@pytest.mark.parametrize(
    ("estimator", "dropped"),
    [
        (make_pipeline(BY_NAME, Ridge()), []),
        (make_pipeline(BY_TYPE, Ridge()), []),
        (make_pipeline(FunctionTransformer(lambda frame: frame[["size [m]"]]), Ridge()), []),
        (HistGradientBoostingRegressor(max_iter=10), []),
        (make_pipeline(StandardScaler(), SimpleImputer(strategy="constant"), Ridge()), ["town"]),
        (DecisionTreeRegressor(max_depth=4, random_state=0), ["town"]),
    ],
)
def test_a_member_that_reads_awkward_columns_predicts_as_alone(estimator, dropped, mixed):
    frame, y = mixed[0].drop(columns=dropped), mixed[1]
    assert_allclose(
        lone(estimator).fit(frame, y).predict(frame), estimator.fit(frame, y).predict(frame)
    )


def test_a_pipeline_that_indexes_an_array_gets_one(numbers):
    X, y = numbers
    pipeline = make_pipeline(FunctionTransformer(lambda cells: cells[:, :1]), Ridge())
    assert_allclose(lone(pipeline).fit(X, y).predict(X), pipeline.fit(X, y).predict(X))


def test_a_plain_estimator_gets_an_encoded_table(mixed):
    assert lone(Ridge()).fit(*mixed).score(*mixed) > 0.85


@pytest.mark.parametrize(
    "member", [LassoCV(cv=3), GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=GroupKFold(3))]
)
def test_inner_folds_keep_groups_together(member, numbers):
    groups = np.arange(300) % 20
    splits = native(lone(make_pipeline(StandardScaler(), member)).fit(*numbers, groups=groups))[
        -1
    ].cv
    assert len(splits) == 3
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


def test_inner_folds_go_forward_in_time(numbers):
    splits = native(lone(LassoCV()).fit(*numbers, time=np.arange(300))).cv
    assert all(train.max() < test.min() for train, test in splits)


def test_unset_seeds_follow_the_fit_at_any_thread_count(numbers):
    X, y = numbers
    pipeline = make_pipeline(StandardScaler(), RandomForestRegressor(5))
    first, threaded, other = (
        lone(pipeline, random_state=seed, n_jobs=jobs).fit(X, y).predict(X)
        for seed, jobs in [(0, 1), (0, 2), (1, 1)]
    )
    assert_array_equal(first, threaded)
    assert not np.allclose(first, other)


def test_threads_come_from_the_budget_and_predict_gets_one(numbers):
    learner = adapted(make_pipeline(Recorder()))
    data = cb.Data(cb.Features.of(numbers[0]), numbers[1])
    recorder = learner.fit(data, cb.Context(threads=2)).native[-1]
    assert (recorder.threads_, recorder.n_jobs) == (2, 1)


@pytest.mark.parametrize("member", [LinearSVC(), SVC(decision_function_shape="ovo")])
@pytest.mark.parametrize("present", [[0, 3], [0, 1, 3]])
def test_votes_have_every_class_with_absent_ones_lowest(member, present, numbers):
    X, y = numbers
    codes = np.array(present)[pd.qcut(y, len(present), labels=False)]
    learner, x = adapted(member), cb.Features.of(X)
    votes = learner.fit(cb.Data(x, codes, n_classes=4), cb.Context()).votes(x)
    assert not learner.traits.probabilities
    assert (votes[:, 2] < votes[:, present].min(axis=1)).all()
    assert np.mean(votes.argmax(axis=1) == member.fit(X, codes).predict(X)) > 0.98


def test_objects_with_only_fit_and_predict_are_members(numbers):
    X, y = numbers
    assert_allclose(lone(Mean()).fit(X, y).predict(X), y.mean())
    labels = np.where(X[:, 0] > 0, "up", "down")
    assert_array_equal(lone(Sign(), cb.Classifier).fit(X, labels).predict(X), labels)


def test_a_regression_tree_offers_its_leaves(numbers):
    X, y = numbers
    learner, x = cb.learner("sklearn.DecisionTreeRegressor", max_depth=2), cb.Features.of(X)
    model = learner.fit(cb.Data(x, y), cb.Context())
    assert_allclose(model.leaf_values()[model.leaves(x)], model.native.predict(X))
    doubled = model.with_leaf_values(2 * model.leaf_values())
    for again in (learner.restore(doubled.state()), pickle.loads(pickle.dumps(doubled))):
        assert_allclose(again.predict(x), 2 * model.predict(x))


@pytest.mark.parametrize(
    ("member", "words"),
    [
        (Ridge, r"Ridge\(\)"),
        (StandardScaler(), "neither a regressor"),
        (KMeans(), "neither a regressor"),
        (FrozenEstimator(Ridge()), "cb.combine"),
        (make_pipeline(FrozenEstimator(StandardScaler()), Ridge()), "cb.combine"),
        (make_pipeline(Ridge(alpha=-1)), "ridge__alpha"),
    ],
    ids=["class", "transformer", "clusterer", "frozen", "frozen step", "bad value"],
)
def test_what_cannot_be_a_member_is_refused(member, words):
    with pytest.raises(cb.SpecError, match=words):
        adapted(member)


def test_a_classifier_is_refused_for_values(numbers):
    with pytest.raises(cb.SpecError, match="classif"):
        lone(make_pipeline(LogisticRegression())).fit(*numbers)


def test_set_params_reaches_a_pipelines_step(numbers):
    model = lone(make_pipeline(StandardScaler(), Ridge()))
    key = "learner__members__only__ridge__alpha"
    assert model.set_params(**{key: 5.0}).get_params()[key] == 5.0
    assert native(model.fit(*numbers))[-1].alpha == 5.0
    with pytest.raises(cb.SpecError, match='"ridge__alpha"'):
        model.set_params(learner__members__only__ridge__alpah=1)
