"""The fitted objects within a model: `walk` finds them, and each reads a frame by name."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import combinator as cb
from combinator import plugin
from tests.composition.strangers import Log, Pair, Scored, Squares, table
from tests.saving import models

FORMAT_1 = Path(models.__file__).parent / "format_1"
X, y = table()
INNER = cb.Stack({"ridge": Ridge(), "line": "linear"}, cv=3, keep_all=True)
MEMBERS = {
    "stack": INNER,
    "bag": cb.Bag("linear", size=8),
    "trees": cb.Boost("stump", rounds=2),
    "lines": cb.Boost(Ridge(), rounds=2, start="linear"),
    "selected": cb.Select(INNER, ["age", "town"]),
    "wrapped": Log(Squares(INNER)),
    "scored": Scored(cb.Bag("stump", size=8)),
    "pair": Pair(cb.learner("linear"), cb.Boost("stump", rounds=1)),
    "either": cb.ByTask(INNER, "stump"),
}


@pytest.fixture(scope="module")
def model():
    return cb.Regressor(cb.Stack(MEMBERS, "mean"), random_state=0).fit(X, y)


def answers(fitted, frame):
    found = {}
    for path, part in plugin.walk(fitted):
        if "combiner" in path:  # its columns are the members' predictions
            continue
        found[path] = part.predict(frame)
        record = getattr(part, "held_out", None)
        if record and record.ensemble.ndim == 1 and np.isfinite(record.ensemble).any():
            found[*path, "interval"] = part.interval(frame, 0.5)
    return found


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for path in expected:
        assert_allclose(found[path], expected[path], err_msg=str(path))


def test_every_part_reads_a_frame_by_name(model, reloaded):
    expected, reversed_frame = answers(model.model_, X), X[X.columns[::-1]].assign(other=1)
    for name, column in model.predict_members(X).items():
        assert_allclose(expected[(name,)], column)
    assert ("wrapped", "learner", "learner", "interval") in expected
    for fitted in (
        model.model_,
        reloaded(model).model_,
        copy.deepcopy(model.model_),
        pickle.loads(pickle.dumps(model.model_)),
        pickle.loads(pickle.dumps(model)).model_,
    ):
        assert_same(answers(fitted, reversed_frame), expected)


def test_walk_reaches_the_members_of_a_stranger(model):
    parts = dict(plugin.walk(model.model_))
    assert ("pair", "halves", "second", "0") in parts
    first, second = (parts["pair", "halves", name].predict(X) for name in ("first", "second"))
    assert_allclose((first + second) / 2, model.predict_members(X)["pair"])


@pytest.mark.parametrize("name", ["values", "two_classes", "wrapped_values", "wrapped_classes"])
def test_the_parts_of_a_format_1_file_read_a_frame_by_name(name):
    old = cb.load(FORMAT_1 / f"{name}.zip")
    frame = models.table()[0]
    expected = answers(old.model_, frame)
    assert_same(answers(old.model_, frame[frame.columns[::-1]]), expected)
    members = old.predict_members(frame)
    for member, part in old.model_.members.items():
        assert_allclose(part.predict(frame[frame.columns[::-1]]), members[member])


def test_a_combining_learner_from_format_1_says_that_it_takes_no_frame():
    old = cb.load(FORMAT_1 / "values.zip")
    combiner = next(part for path, part in plugin.walk(old.model_) if "combiner" in path)
    with pytest.raises(cb.DataError, match="not fitted on your table"):
        combiner.predict(models.table()[0])


def test_a_nested_stack_is_the_stack_alone():
    alone = cb.Regressor(INNER, random_state=plugin.Context(0).child("a").seed).fit(X, y)
    for cv in "auto", 3:
        outer = cb.Regressor(cb.Stack({"a": INNER}, cv=cv), random_state=0).fit(X, y)
        nested = outer.model_.members["a"]
        assert_array_equal(nested.predict(X), alone.predict(X))
        assert_array_equal(nested.interval(X, 0.8), alone.predict_interval(X, 0.8))
        assert_frame_equal(nested.summary(), alone.summary())


def test_a_model_of_classes_says_why_it_has_no_interval():
    bag = cb.Classifier(cb.Bag("stump", size=3)).fit(X, y > 3).model_
    with pytest.raises(cb.SpecError, match="predicts one number"):
        bag.interval(X, 0.5)


def test_the_model_that_users_get_passes_for_its_class_and_hides_none_of_its_names():
    @attrs.frozen
    class OwnModel(plugin.Model):
        classes: str = "its own"

        def predict(self, x):
            return np.zeros(len(x))

    @attrs.frozen
    class Own(plugin.Learner):
        def fit(self, data, context):
            return OwnModel()

    own = cb.Regressor(Own()).fit(X, y).model_
    assert isinstance(own, OwnModel)
    assert (own.classes, repr(own)) == ("its own", repr(OwnModel()))


def test_a_bare_context_fits_a_member_in_a_new_process():
    program = """
import numpy as np
import combinator as cb
fit, x = cb.Context().fit, cb.Features.of(np.eye(2))
assert fit("constant", cb.Data(x, np.array([1.0, 3.0]))).predict(x).tolist() == [2, 2]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
