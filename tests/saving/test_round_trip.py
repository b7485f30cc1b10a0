"""What was saved is what is loaded."""

import datetime
import pickle
import subprocess
import sys
import zipfile

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.ensemble import AdaBoostRegressor
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVR

import combinator as cb
from combinator.engine.registry.plugins import installed
from tests.samples import Spy, classify, numbered, regress, values
from tests.saving.models import answers, fitted, portable, table, through_skops

PREDICT_ALL = """
import pathlib, pickle, sys
import combinator as cb
from tests.saving.models import answers
folder = pathlib.Path(sys.argv[1])
found = {path.stem: answers(cb.load(path)) for path in folder.glob("*.zip")}
(folder / "answers").write_bytes(pickle.dumps(found))
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.zip"


def reloaded(model, path, **options):
    cb.save(model, path)
    return cb.load(path, **options)


def test_every_learner_and_combiner_predicts_the_same_bits_in_a_new_process(tmp_path):
    expected = {}
    for name, learner, n_classes in (*portable(), *through_skops()):
        model, name = fitted(learner, n_classes), f"{name} {n_classes}"
        cb.save(model, tmp_path / f"{name}.zip")
        expected[name] = answers(model)
    subprocess.run([sys.executable, "-c", PREDICT_ALL, tmp_path], check=True)
    found = pickle.loads((tmp_path / "answers").read_bytes())
    assert [name for name in expected if not np.array_equal(found[name], expected[name])] == []


def test_a_stack_keeps_all_that_can_be_asked_of_it(path):
    members = {"line": "linear", "svr": SVR(), "xgb": cb.learner("xgboost", n_estimators=3)}
    model, X = fitted(cb.Stack(members, cv=KFold(3), keep_all=True)), table()[0]
    loaded = reloaded(model, path)
    assert (loaded.learner, loaded.random_state) == (model.learner, 0)
    assert loaded.weights_ == model.weights_
    assert list(loaded.feature_names_in_) == list(X)
    assert_frame_equal(loaded.summary(), model.summary())
    assert_frame_equal(loaded.held_out_, model.held_out_)
    assert_frame_equal(loaded.predict_members(X), model.predict_members(X))
    assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
    assert loaded.model_.members["xgb"].native.num_boosted_rounds() == 3
    assert_array_equal(answers(clone(loaded).fit(*table())), answers(model))
    assert_array_equal(answers(reloaded(loaded, path)), answers(model))


def test_a_boost_keeps_its_stages_and_the_spec_is_inside(path, tmp_path):
    model, X = fitted(cb.Boost("stump", rounds=4)), table()[0]
    assert_array_equal(*(list(m.staged_predict(X)) for m in (model, reloaded(model, path))))
    assert zipfile.ZipFile(path).read("spec.toml").decode() == cb.to_toml(model)


def test_combined_forecasts_are_saved_too(path):
    X, y = values(40)
    combined = cb.combine(X, y)
    assert_array_equal(reloaded(combined, path).predict(X), combined.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        np.array([3, 7], np.uint8),
        ["a", "é"],
        pd.Categorical(["b", "a"]),
        pd.to_datetime(["2020-01-01", "2021-01-01"]),
        pd.to_datetime(["2020-01-01", "2021-01-01"], utc=True),
        [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
    ],
    ids=repr,
)
def test_labels_keep_their_type(labels, path):
    X, y = values(40)
    model = classify("stump", X, pd.Series(labels).take((y > 0).astype(int)))
    assert_array_equal(reloaded(model, path).predict(X), model.predict(X), strict=True)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(60, 0, -2, name="n"),
        pd.date_range("2024-03-20", periods=30, tz="Europe/Paris"),
        pd.date_range("2024-03-20", periods=30, tz="+02:00"),
        pd.period_range("2001Q1", periods=30, freq="Q"),
        pd.period_range("2001-01", periods=30, freq="M"),
        pd.Index(pd.date_range("2024-03-20", periods=30).date),
        pd.MultiIndex.from_product([pd.Categorical([*"cab"]), range(10)], names=["firm", None]),
        pd.Index([*"abc"] * 10),
    ],
    ids=lambda index: str(index.dtype),
)
def test_held_out_rows_keep_their_labels(index, path):
    X, y = values(30)
    model = regress(cb.Stack(["linear"]), pd.DataFrame(X, index), y)
    assert_frame_equal(reloaded(model, path).held_out_, model.held_out_, check_freq=False)


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        (make_pipeline(FunctionTransformer(lambda cells: cells), SVR()), "lambda"),
        (attrs.make_class("Local", {}, (Spy,), frozen=True)(), "cannot be saved|registry name"),
    ],
)
def test_a_member_that_cannot_be_stored_is_named_and_the_older_file_stays(member, cause, path):
    X, y = numbered(30)
    path.write_bytes(b"older")
    with pytest.raises(cb.SpecError, match=rf"members\.odd.*({cause})"):
        cb.save(regress(cb.Stack({"line": "linear", "odd": member}, "mean"), X, y), path)
    assert [(p.name, p.read_bytes()) for p in path.parent.iterdir()] == [(path.name, b"older")]


def test_a_write_that_fails_leaves_the_older_file(path, monkeypatch):
    def fill_disk(descriptor):
        raise OSError(28, "No space left on device")

    path.write_bytes(b"older")
    monkeypatch.setattr("os.fsync", fill_disk)
    with pytest.raises(cb.DataError, match="No space left"):
        cb.save(fitted("linear"), path)
    assert [p.read_bytes() for p in path.parent.iterdir()] == [b"older"]


def test_further_types_must_be_trusted_by_the_caller(path):
    model = fitted(cb.Stack({"ada": AdaBoostRegressor(n_estimators=2)}, "mean"))
    with pytest.warns(cb.CombinatorWarning, match="trusted=.*Tree"):
        cb.save(model, path)
    with pytest.raises(cb.DataError, match=r"members\.ada.*trusted=.*Tree"):
        cb.load(path)
    tree = type(model.model_.members["ada"].native[0].tree_)
    assert_array_equal(answers(cb.load(path, trusted=[tree])), answers(model))


def test_an_unfitted_model_is_refused(path):
    with pytest.raises(cb.SpecError, match="fitted"):
        cb.save(cb.Regressor(), path)


@attrs.frozen(eq=False)
class PairModel(cb.Model):
    first: cb.Model
    second: cb.Model

    def predict(self, x):
        return self.first.predict(x) - 2 * self.second.predict(x)


@attrs.frozen
class Pair(cb.Learner):
    kind = "pair"
    first: cb.Learner
    second: cb.Learner

    def fit(self, data, context) -> PairModel:
        return PairModel(self.first.fit(data, context), self.second.fit(data, context))


def test_each_model_inside_a_plugins_is_restored_by_its_own_recipe(path, monkeypatch):
    core = next(plugin for plugin in installed().plugins if plugin.name == "core")
    monkeypatch.setitem(core.recipes[cb.Learner], "pair", Pair)
    model = fitted(Pair(cb.learner("spline"), cb.learner("kernel")))
    assert_array_equal(answers(reloaded(model, path)), answers(model))


def test_row_labels_in_a_zone_without_a_name_keep_their_instants(path):
    X, y = values(30)
    index = pd.date_range("2024-03-20", periods=30, tz="dateutil/Europe/London")
    model = regress(cb.Stack(["linear"]), pd.DataFrame(X, index), y)
    assert (reloaded(model, path).held_out_.index == index).all()
