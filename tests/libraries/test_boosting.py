"""XGBoost and LightGBM members against their own wrappers, and where those go wrong."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from xgboost import XGBClassifier, XGBRegressor, XGBRFRegressor

import combinator as cb

both = pytest.mark.parametrize("name", ["xgboost", "lightgbm"])
FEW = {"n_estimators": 15, "max_depth": 3, "random_state": 0, "n_jobs": 1}
QUIET = FEW | {"verbose": -1}


def rounds(booster):
    return booster.num_trees() if hasattr(booster, "num_trees") else booster.num_boosted_rounds()


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("make", "parameters"),
    [
        (XGBRegressor, {}),
        (XGBRegressor, {"reg_alpha": 40, "gamma": 900, "max_delta_step": 9}),
        (XGBRegressor, {"objective": "count:poisson"}),
        (XGBRegressor, {"objective": "reg:absoluteerror"}),
        (XGBRegressor, {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
        (XGBRegressor, {"monotone_constraints": (1, -1, 0), "subsample": 0.7}),
        (XGBRegressor, {"interaction_constraints": "[[0], [1, 2]]", "base_score": 3}),
        (XGBRegressor, {"tree_method": "exact", "feature_weights": [1, 2, 3]}),
        (XGBRFRegressor, {}),
        (LGBMRegressor, {}),
        (LGBMRegressor, {"reg_alpha": 40, "min_split_gain": 900, "max_delta_step": 9}),
        (LGBMRegressor, {"objective": "poisson"}),
        (LGBMRegressor, {"objective": "huber", "alpha": 5}),
        (LGBMRegressor, {"objective": "quantile", "alpha": 0.8}),
        (LGBMRegressor, {"boosting_type": "dart"}),
        (LGBMRegressor, {"monotone_constraints": [1, -1, 0], "subsample": 0.7, "bagging_freq": 1}),
        (LGBMRegressor, {"interaction_constraints": [[0], [1, 2]], "min_data_in_leaf": 5}),
    ],
)
def test_values_match_the_wrapper(make, parameters, numbers, weights):
    X, y = numbers[0], 10 * np.abs(numbers[1])
    alone = make(**(QUIET if make is LGBMRegressor else FEW), **parameters)
    ours = cb.Regressor(clone(alone)).fit(X, y, sample_weight=1e-4 * weights)
    assert_allclose(ours.predict(X), alone.fit(X, y, sample_weight=weights).predict(X), rtol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "alone",
    [
        XGBClassifier(**FEW),
        LGBMClassifier(**QUIET),
        LGBMClassifier(**QUIET, class_weight="balanced"),
        LGBMClassifier(**QUIET, class_weight={1: 10}),
    ],
)
def test_probabilities_match_the_wrapper(alone, n_classes, numbers):
    X, y = numbers
    labels = np.digitize(y, [4, 7][: n_classes - 1]) + isinstance(alone, LGBMClassifier)
    ours = cb.Classifier(alone).fit(X, labels)
    assert_allclose(ours.predict_proba(X), clone(alone).fit(X, labels).predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(
    "alone", [XGBRegressor(**FEW, enable_categorical=True), LGBMRegressor(**QUIET)]
)
def test_categories_and_missing_cells_match_the_wrapper(alone, mixed):
    frame, y = mixed
    renamed = frame.set_axis(list("abc"), axis="columns")
    ours = cb.Regressor(alone).fit(frame, y)
    assert_allclose(ours.predict(frame), alone.fit(renamed, y).predict(renamed), rtol=1e-4)
    assert_array_equal(
        ours.predict(frame.assign(town="new")), ours.predict(frame.assign(town=None))
    )


@both
@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (1e6, 0), (1e45, 0), (1, 1e8)])
def test_units_do_not_matter(name, factor, shift, numbers):
    X, y = numbers
    plain = cb.Regressor(cb.learner(name, **FEW, reg_alpha=2)).fit(X, y)
    moved = cb.Regressor(cb.learner(name, **FEW, reg_alpha=2 * factor)).fit(X, factor * y + shift)
    assert_allclose((moved.predict(X) - shift) / factor, plain.predict(X), atol=1e-4)


@both
def test_cells_beyond_float32_keep_their_side(name, numbers):
    X = np.where(numbers[0] > 1, 1e300, numbers[0])
    y = 1.0 * (X[:, 0] > 1)
    assert cb.Regressor(cb.learner(name, n_estimators=40)).fit(X, y).score(X, y) > 0.95


@both
def test_thirty_rows_are_enough_to_learn(name, numbers):
    X, y = numbers[0][:30], numbers[1][:30]
    assert cb.Regressor(name).fit(X, y).score(X, y) > 0.7


@both
@pytest.mark.parametrize("present", [[1, 3], [0, 2, 3]])
def test_a_fold_may_lack_classes(name, present, numbers):
    X, y = numbers
    codes, x = np.array(present)[pd.qcut(y, len(present), labels=False)], cb.Features.of(X)
    predicted = cb.learner(name, **FEW).fit(cb.Data(x, codes, n_classes=4), cb.Context()).predict(x)
    assert_allclose(predicted[:, present].sum(axis=1), 1)
    assert np.mean(predicted.argmax(axis=1) == codes) > 0.8


@both
def test_patience_watches_whole_groups_and_drops_the_extra_rounds(name):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 20)
    X = rng.normal(size=(60, 3))[groups] + rng.normal(scale=1e-3, size=(1200, 3))
    y = rng.normal(size=60)[groups]
    model = cb.Regressor(cb.learner(name, n_estimators=60, patience=20), random_state=0)
    assert rounds(model.fit(X, y, groups=groups).model_.native) < 20
    assert rounds(model.fit(X, y).model_.native) > 20


@both
def test_constraints_find_their_columns_by_name(name, mixed):
    frame, y = mixed
    learner = cb.learner(name, **FEW, monotone_constraints={"size [m]": -1})
    model = cb.Regressor(learner).fit(frame, y)
    assert (model.predict(frame.assign(**{"size [m]": 9})) <= model.predict(frame) + 1e-9).all()
    with pytest.raises(cb.SpecError, match="monotone_constraints"):
        cb.Regressor(learner.replace(monotone_constraints=[1])).fit(frame, y)


@both
def test_a_constraint_holds_on_a_single_column(name, numbers):
    X, y = np.sort(numbers[0][:, :1], axis=0), numbers[1]
    model = cb.Regressor(cb.learner(name, **FEW, monotone_constraints=[1])).fit(X, y)
    assert (np.diff(model.predict(X)) >= 0).all()


@both
def test_silent_and_the_same_on_two_threads_and_from_its_state(name, numbers, capfd):
    x = cb.Features.of(numbers[0])
    learner, data = cb.learner(name, n_estimators=20, colsample_bytree=0.7), cb.Data(x, numbers[1])
    model = learner.fit(data, cb.Context(seed=1))
    expected = model.predict(x)
    for again in (
        learner.fit(data, cb.Context(seed=1, threads=2)),
        learner.restore(model.state()),
        pickle.loads(pickle.dumps(model)),
    ):
        assert_array_equal(again.predict(x), expected)
    assert not np.allclose(learner.fit(data, cb.Context(seed=2)).predict(x), expected)
    assert model.state()["stored"].dtype == np.uint8
    assert capfd.readouterr() == ("", "")


def test_xgboost_honours_a_marker_for_missing_cells(numbers):
    X, y = np.where(numbers[0] > 1, -999, numbers[0]), numbers[1]
    alone = XGBRegressor(**FEW, missing=-999)
    assert_allclose(cb.Regressor(alone).fit(X, y).predict(X), alone.fit(X, y).predict(X), atol=1e-4)


def test_a_subsample_that_lightgbm_would_ignore_is_reported(numbers):
    with pytest.warns(cb.CombinatorWarning, match="subsample_freq"):
        cb.Regressor(cb.learner("lightgbm", subsample=0.5)).fit(*numbers)
