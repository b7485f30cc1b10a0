import numpy as np
import onnxruntime
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.base import clone

import combinator as cb
from combinator.evaluation.shrinking.candidates import Candidate, frame_around
from combinator.evaluation.shrinking.student import student_of
from combinator.tools.cli.commands import main

BOOST = cb.Boost(cb.learner("tree", max_leaves=6), rounds=150, patience=10)
STACK = cb.Stack({"linear": "linear", "boost": BOOST, "forest": cb.Bag("tree", size=30)})


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    return X, (2 * X.a + 2 * (X.b > 0) + rng.normal(size=rows)).rename("y")


X, y = table(400)
X_NEW, Y_NEW = table(4000, seed=1)


@pytest.fixture(scope="module")
def model():
    return cb.Regressor(STACK, random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def small(model):
    return cb.shrink(model, X, y, 0.05)


def sizes(shrunk):
    return shrunk.shrinking_["kilobytes"]


def test_it_is_smaller_and_nearly_as_good_on_new_rows(model, small):
    given, kept = (np.sqrt(np.mean((m.predict(X_NEW) - Y_NEW) ** 2)) for m in (model, small))
    assert kept < 1.06 * given
    assert sizes(small)["kept"] < sizes(small)["given"] / 4
    losses = [m.summary().loc["ensemble", "loss"] for m in (model, small)]
    assert losses[1] / losses[0] - 1 <= small.shrinking_.loc["kept", "added_loss"] + 1e-9 <= 0.05
    assert model.learner == STACK
    assert not hasattr(model, "shrinking_")


def test_its_intervals_meet_their_level(small):
    low, high = small.predict_interval(X_NEW, 0.9).T
    assert np.mean((low <= Y_NEW) & (high >= Y_NEW)) == pytest.approx(0.9, abs=0.04)


def test_it_is_an_ordinary_estimator(small, tmp_path):
    rows, expected = X_NEW[:20], small.predict(X_NEW[:20])
    refitted = clone(small).fit(X, y)
    assert np.array_equal(refitted.predict(rows), expected)
    assert not hasattr(refitted, "shrinking_")
    cb.save(small, tmp_path / "small.zip")
    assert cb.load(tmp_path / "small.zip").shrinking_.equals(small.shrinking_)
    cb.to_onnx(small, tmp_path / "small.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "small.onnx")
    exported = session.run(None, {name: rows[[name]].to_numpy() for name in rows})[0]
    assert np.allclose(exported.ravel(), expected, atol=1e-3)


def test_the_command_shrinks_a_saved_model_alike(model, small, tmp_path):
    cb.save(model, tmp_path / "model.zip")
    X.assign(y=y).to_parquet(tmp_path / "rows.parquet")
    given, rows, out = (str(tmp_path / n) for n in ("model.zip", "rows.parquet", "small.zip"))
    run = CliRunner().invoke(main, ["shrink", given, rows, "--tolerance", "0.05", "--out", out])
    assert small.shrinking_.loc["kept", "members"] in run.output
    assert np.array_equal(cb.load(out).predict(X_NEW), small.predict(X_NEW))


@pytest.mark.parametrize(
    ("rows", "more", "words"),
    [
        ((X[:300], y[:300]), {}, "400 rows"),
        (table(400, seed=2), {}, 'column "a"'),
        ((X[::-1], y[::-1]), {}, "another order"),
        ((X, y), {"sample_weight": 1 + np.arange(400)}, "weights"),
        ((X, y), {"groups": np.arange(400) // 4}, "groups"),
    ],
)
def test_other_rows_are_refused(model, rows, more, words):
    with pytest.raises(cb.DataError, match=words):
        cb.shrink(model, *rows, **more)


def test_a_model_that_cannot_be_cheaper_is_kept():
    model = cb.Regressor("linear").fit(X, y)
    kept = cb.shrink(model, X, y)
    assert kept is not model
    assert np.array_equal(kept.predict(X_NEW), model.predict(X_NEW))
    assert kept.shrinking_.loc["kept", "added_loss"] == 0


def test_costs_and_sets_are_kept():
    model = cb.Classifier(STACK, random_state=0, costs={True: 5, False: 1}).fit(X, y > 1)
    small = cb.shrink(model, X, y > 1, 0.1)
    assert sizes(small)["kept"] < sizes(small)["given"]
    assert np.array_equal(small.predict(X_NEW), small.predict_proba(X_NEW)[:, 1] > 1 / 6)
    sets = small.predict_set(X_NEW, 0.9).to_numpy()
    assert sets[np.arange(len(sets)), (Y_NEW > 1).astype(int)].mean() > 0.87


BAG = cb.Bag("tree", size=27)
TWO = cb.Stack({"linear": "linear", "forest": BAG}, "mean")
RANKS = np.digitize(y, [0, 2])
TIMES = pd.DataFrame({"time": np.exp(y / 3), "event": X.c < 1})
COX = cb.Boost("stump", loss="cox", rounds=60)


@pytest.mark.parametrize(
    ("estimator", "target", "more"),
    [
        (cb.Regressor(BAG), y, {"sample_weight": np.arange(400) % 3}),
        (cb.Regressor(BOOST), y, {"time": np.arange(400) // 10}),
        (cb.Regressor(TWO), y, {"groups": np.arange(400) // 10}),
        (cb.Regressor(cb.Transform(TWO, target="log")), np.exp(y / 4), {}),
        (cb.Regressor(TWO), pd.DataFrame({"y": y, "z": y.where(X.c < 1) + X.c}), {}),
        (cb.Ordinal(TWO), RANKS, {}),
        (cb.Survival(COX), TIMES, {}),
    ],
    ids=["weights", "time", "groups", "wrapped", "several", "ordinal", "survival"],
)
def test_every_kind_of_fit_shrinks(estimator, target, more):
    model = estimator.set_params(random_state=0).fit(X, target, **more)
    small = cb.shrink(model, X, target, 0.3, **more)
    assert sizes(small)["kept"] < sizes(small)["given"]
    assert np.array_equal(clone(small).fit(X, target, **more).predict(X), small.predict(X))


def test_a_forecaster_is_refused_by_name():
    with pytest.raises(cb.SpecError, match="Forecaster"):
        cb.shrink(cb.Forecaster(horizon=1), X, y)


def test_a_student_is_not_judged_on_its_teachers_rows():
    noise = np.random.default_rng(3).normal(size=len(X))
    exact = cb.learner("tree", max_leaves=1000, min_leaf=1)
    student = cb.learner("taught", learner=exact, teacher=exact, copies=1)
    model = cb.Regressor(cb.Stack({"student": student}), random_state=0).fit(X, noise)
    assert np.corrcoef(model.predict(X), noise)[0, 1] > 0.8
    assert abs(np.corrcoef(model.held_out_prediction_, noise)[0, 1]) < 0.15


@pytest.mark.parametrize("monotone", [None, {"a": 1}])
def test_a_student_is_tried_unless_it_could_break_a_direction(monotone):
    forest = cb.Bag(cb.learner("tree", monotone=monotone))
    data = cb.Regressor().read_training(X, y, None, None, None).data
    teachers = {"forest": Candidate(forest, "forest")}
    student = student_of(frame_around(forest, data), teachers, cb.combiner("simplex"), data, 1e9)
    assert (student is None) == bool(monotone)


def test_a_model_without_a_seed_is_compared_on_the_same_folds():
    stack = cb.Stack(["tree", "constant"], cv=3, keep_all=True)
    states = 0, np.random.RandomState(1), np.random.RandomState(2)
    models = [cb.Regressor(stack, random_state=state).fit(X, y) for state in states]
    added = [cb.shrink(model, X, y, 0.5).shrinking_.loc["kept", "added_loss"] for model in models]
    assert added[0] != 0
    assert added == pytest.approx([added[0]] * 3)
