"""The wrapped libraries inside ensembles, on inputs that commonly break them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import combinator as cb

FOLDS = [(np.arange(150), np.arange(150, 300)), (np.arange(150, 300), np.arange(150))]


def three_libraries(**options):
    members = {name: cb.learner(name, n_estimators=20) for name in ("xgboost", "lightgbm")}
    return cb.Regressor(cb.Stack({**members, "ridge": Ridge()}, cv=2, **options), random_state=0)


def test_weights_reach_a_pipeline_in_every_fold(numbers, weights):
    X, y = numbers
    pipeline = make_pipeline(StandardScaler(), Ridge(alpha=50))
    model = cb.Regressor(cb.Stack({"pipeline": pipeline}, cv=FOLDS))
    held_out = model.fit(X, y, sample_weight=7 * weights).held_out_["pipeline"].to_numpy()
    for train, test in FOLDS:
        pipeline.fit(X[train], y[train], ridge__sample_weight=7 * weights[train])
        assert_allclose(held_out[test], pipeline.predict(X[test]))


@pytest.mark.parametrize("member", [DecisionTreeRegressor(), XGBRegressor(n_estimators=20)])
def test_a_fitted_member_is_fitted_afresh(member, numbers):
    X, y = numbers
    fresh, fitted = (
        cb.Regressor(cb.Stack({"only": each}, cv=2), random_state=0).fit(X, y).held_out_
        for each in (member, clone(member).fit(X, y))
    )
    assert_array_equal(fitted, fresh)


@pytest.mark.parametrize("ensemble", [cb.Bag, cb.Boost])
def test_resampling_carries_weights_to_a_learner_without_them(ensemble):
    X, y = np.random.default_rng(0).normal(size=(200, 1)), np.arange(200) % 2.0
    size = {"size": 10} if ensemble is cb.Bag else {"rounds": 10}
    model = cb.Regressor(ensemble(KNeighborsRegressor(25), **size), random_state=0)
    assert model.fit(X, y, sample_weight=1 + 8 * y).predict(X).mean() == pytest.approx(
        0.9, abs=0.06
    )


@pytest.mark.parametrize("labels", [(1, 2), ("no", "yes")])
def test_lightgbm_class_weight_lands_on_the_users_label(labels, numbers):
    X, second = numbers[0], numbers[1] > 5
    y, few = np.where(second, labels[1], labels[0]), {"verbose": -1, "n_jobs": 1}
    ours = cb.Classifier(LGBMClassifier(**few, class_weight={labels[0]: 10})).fit(X, y)
    by_row = LGBMClassifier(**few).fit(X, second, sample_weight=np.where(second, 1, 10))
    assert_allclose(ours.predict_proba(X), by_row.predict_proba(X), atol=1e-6)


def test_a_class_with_one_row_is_named_and_keeps_its_column(numbers):
    X, y = numbers
    labels = np.where(y > 5, "high", "low").astype(object)
    labels[0] = "rare"
    members = [cb.learner(name, n_estimators=5) for name in ("xgboost", "lightgbm")]
    with pytest.warns(cb.CombinatorWarning, match="rare"):
        model = cb.Classifier(cb.Stack([*members, LogisticRegression()], cv=5)).fit(X, labels)
    assert model.predict_proba(X).shape == (300, 3)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("member", [SVC(), XGBClassifier(n_estimators=5, max_depth=1)])
def test_the_first_round_of_adaboost_is_the_learner_alone(member, numbers):
    X, y = numbers[0], (numbers[1] > 5).astype(int)
    model = cb.Classifier(cb.Boost(member, booster="adaboost", rounds=1)).fit(X, y)
    assert_array_equal(model.predict(X), clone(member).fit(X, y).predict(X))


def test_a_member_without_probabilities_can_be_averaged(numbers):
    X, y = numbers[0], numbers[1] > 5
    model = cb.Classifier(cb.Stack([LinearSVC()], combiner="mean"), random_state=0).fit(X, y)
    logistic = LogisticRegression().fit(X, y)
    assert np.abs(model.predict_proba(X) - logistic.predict_proba(X)).mean() < 0.05


def test_a_bagged_pipeline_picks_columns_by_name(mixed):
    columns = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["size [m]"]))
    pipeline = make_pipeline(columns, Ridge())
    model = cb.Regressor(cb.Bag(pipeline, size=5), random_state=0).fit(*mixed)
    assert model.score(*mixed) == pytest.approx(pipeline.fit(*mixed).score(*mixed), abs=0.01)


def test_every_kind_of_column_reads_alike_from_pandas_and_polars(numbers):
    X, y = numbers
    cells = {
        "size": X[:, 0].tolist(),
        "text": ["up" if cell > 0 else None for cell in X[:, 1]],
        "level": list("abc") * 100,
        "flag": (X[:, 2] > 0).tolist(),
        "count": [1, None, 3] * 100,
        "day": list(pd.date_range("2020-01-01", periods=300).to_pydatetime()),
        "empty": [None] * 300,
    }
    frames = (
        pd.DataFrame(cells).astype({"level": "category", "count": "Int64"}),
        pl.DataFrame(cells).cast({"level": pl.Categorical}),
    )
    first, second = (three_libraries().fit(frame, y).predict_members(frame) for frame in frames)
    assert_allclose(first, second)
    assert (first.corrwith(pd.Series(y)) > 0.9).all()


def test_a_sparse_matrix_reads_as_its_dense_form(numbers):
    X, y = np.maximum(numbers[0], 0), numbers[1]
    dense, thin = (
        three_libraries().fit(table, y).predict_members(table) for table in (X, sparse.csr_array(X))
    )
    assert_allclose(thin, dense)
