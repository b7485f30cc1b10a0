"""The learner `catboost`, against the library used alone."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb

QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
SMALL = {"iterations": 12, "depth": 3, "learning_rate": 0.3, "random_seed": 1}


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=300), "age": rng.normal(size=300)})
    X["town"] = rng.choice(list("abcdef"), size=300)
    y = X["size"] + 2 * X["town"].isin(["a", "d"]) + rng.normal(scale=0.1, size=300)
    X.loc[::7, "age"] = np.nan
    return X, y


def test_a_plain_classifier_gets_levels_and_weights_and_writes_nothing(
    table, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    X, labels = table[0], np.digitize(table[1], [0, 1.5])
    weight = np.tile([0.5, 1.5], 150)
    ours = cb.Classifier(CatBoostClassifier(**SMALL)).fit(X, labels, sample_weight=1000 * weight)
    assert (list(tmp_path.iterdir()), capfd.readouterr().out) == ([], "")
    coded = X.assign(town=pd.factorize(X["town"], sort=True)[0])
    theirs = CatBoostClassifier(**SMALL, **QUIET, cat_features=["town"])
    theirs.fit(coded, labels, sample_weight=weight)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(coded))


@pytest.mark.parametrize("more", [{"loss_function": "Poisson"}, {"nan_mode": "Max"}])
def test_trees_on_numbers_are_copied_exactly(table, more):
    X, y = table[0][["size", "age"]], np.abs(table[1])
    y = y if "loss_function" in more else (y - y.mean()) / np.abs(y - y.mean()).mean()
    ours = cb.Regressor(CatBoostRegressor(**SMALL, **more)).fit(X, y)
    theirs = CatBoostRegressor(**SMALL, **QUIET, **more).fit(X, y)
    assert ours.model_.trees is not None
    borders = np.array(theirs.get_borders()[0])
    rows = pd.concat([X, pd.DataFrame({"size": borders * (1 + 1e-9), "age": 0.0})])
    assert_allclose(ours.predict(rows), theirs.predict(rows), atol=1e-6)


def test_class_weights_go_by_label(table):
    X, labels = table[0][["size", "age"]], np.where(table[1] > 1, "high", "low")
    options = SMALL | {"class_weights": {"low": 1.0, "high": 4.0}}
    ours = cb.Classifier(CatBoostClassifier(**options)).fit(X, labels)
    weight = np.where(labels == "high", 4.0, 1.0)
    theirs = CatBoostClassifier(**SMALL, **QUIET).fit(X, labels, sample_weight=weight)
    assert ours.model_.trees is not None
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


def test_units_and_threads_change_nothing(table):
    X, y = table
    learner = cb.learner("catboost", iterations=10)
    one = cb.Regressor(learner, random_state=0, n_jobs=1).fit(X, y).predict(X)
    two = cb.Regressor(learner, random_state=0, n_jobs=2).fit(X, 1e-9 * y).predict(X)
    assert_allclose(1e9 * two, one, atol=1e-6)


def test_patience_stops_on_noise(table):
    learner = cb.learner("catboost", iterations=500, depth=3, learning_rate=0.5, patience=3)
    noise = np.random.default_rng(1).normal(size=300)
    assert cb.Regressor(learner, random_state=0).fit(table[0], noise).model_.native.tree_count_ < 20


@pytest.mark.filterwarnings("ignore::combinator.CombinatorWarning")
def test_constant_columns_give_the_mean_and_save(tmp_path):
    model = cb.Regressor("catboost").fit(np.ones((20, 2)), np.arange(20.0))
    cb.save(model, tmp_path / "model.zip")
    assert_allclose(cb.load(tmp_path / "model.zip").predict(np.ones((1, 2))), 9.5)


@pytest.mark.parametrize(
    ("mistake", "said"),
    [({"dept": 3}, "depth"), ({"loss_function": "RMS"}, "RMSE"), ({"cat_features": [0]}, "types")],
)
def test_a_mistake_is_refused(mistake, said):
    with pytest.raises(cb.SpecError, match=said):
        cb.learner("catboost", **mistake)


@pytest.mark.parametrize("name", ["values", "classes"])
def test_a_model_of_the_released_example_plugin_predicts_as_it_did(name, tmp_path):
    folder, n = Path(__file__).parents[1] / "saving" / "catboost_example", np.arange(60)
    X = pd.DataFrame({"size": n * 37 % 101 / 10, "town": np.array(["a", "b", None])[n % 3]})
    cb.save(old := cb.load(folder / f"{name}.zip"), tmp_path / "again.zip")
    for model in (old, cb.load(tmp_path / "again.zip")):
        answers = getattr(model, "predict_proba", model.predict)(X)
        assert_allclose(answers, np.load(folder / "answers.npz")[name], rtol=1e-12)


def test_a_saved_model_needs_no_trust(table, tmp_path):
    model = cb.Regressor(CatBoostRegressor(**SMALL)).fit(*table)
    cb.save(model, tmp_path / "model.zip")
    assert_array_equal(cb.load(tmp_path / "model.zip").predict(table[0]), model.predict(table[0]))


def test_an_estimator_that_the_release_saved_whole_still_opens():
    path = Path(__file__).parents[1] / "saving" / "catboost_example" / "estimator.zip"
    model = cb.load(path, trusted=["catboost.core.CatBoostRegressor"])
    assert_allclose(model.predict(np.eye(2)), [0.636762752, 0.343670465], atol=1e-8)


class OwnMetric:
    def is_max_optimal(self):
        return False


@pytest.mark.parametrize("own", [{"eval_metric": OwnMetric()}, {"eval_fraction": 0.2}])
def test_an_estimator_that_loses_its_levels_says_so_only_where_there_are_some(table, own):
    X, y = table
    learner = cb.Regressor(CatBoostRegressor(**own)).recipe()
    with pytest.warns(cb.CombinatorWarning, match='one-hot.*"town".*cat_features'):
        learner.check(cb.Regressor().read_training(X, y, None, None, None).data)
    with warnings.catch_warnings(action="error"):
        learner.check(cb.Regressor().read_training(X[["size"]], y, None, None, None).data)
