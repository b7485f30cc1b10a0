"""Survival works wherever values and classes do."""

import joblib
import numpy as np
import pytest

import combinator as cb
from tests.survival import truth

X, Y = truth.simulated()
LINE = cb.learner("linear", penalty=1.0)
STACK = cb.Stack({"line": LINE, "constant": "constant"}, cv=2)


def test_the_kit_passes():
    cb.testing.check_target("survival")
    cb.testing.check_learner(cb.Hazards(LINE))


@pytest.mark.parametrize(
    "learner",
    [
        *(STACK.replace(combiner=name) for name in ("simplex", "mean", "median", "best", "greedy")),
        cb.Bag(LINE, size=3),
        cb.Stack({"inner": STACK, "bag": cb.Bag(cb.Hazards(LINE), size=2)}, cv=2),
        cb.Hazards(cb.Bag(STACK, size=2)),
    ],
)
def test_curves_are_combined(learner):
    model = cb.Survival(learner, random_state=0).fit(X, Y)
    assert model.score(X, Y) > 0.68
    assert (np.diff(model.predict_raw(X)) <= 1e-12).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "structure",
    [
        {"sample_weight": np.arange(240) % 3, "groups": np.arange(240) // 4},
        {"time": np.arange(240) // 20},
    ],
)
def test_the_default_takes_structure_and_is_saved(structure, tmp_path):
    table = X.assign(kind=np.tile(["a", "b", "c", None], 60), x1=X["x1"].mask(X["x1"] > 1))
    model = cb.Survival(random_state=0).fit(table, Y, **structure)
    assert model.score(table, Y) > 0.68
    cb.save(model, tmp_path / "model.cb")
    times = np.linspace(0, 3, 70)
    again = cb.load(tmp_path / "model.cb").predict_survival(table, times)
    np.testing.assert_array_equal(again, model.predict_survival(table, times))


def test_evaluate_shows_the_loss_and_both_metrics():
    metrics = ["concordance", "integrated_brier"]
    table = cb.evaluate(cb.Survival(STACK, random_state=0), X, Y, cv=2, metrics=metrics)
    assert table.loc["line", "concordance"] > 0.68
    assert table.loc["line", "integrated_brier"] < table.loc["constant", "integrated_brier"]


def test_a_cache_and_threads_change_nothing(tmp_path):
    plain = cb.Survival(STACK, random_state=0).fit(X, Y).predict(X)
    for _ in range(2):
        cached = cb.Survival(STACK, random_state=0, cache=tmp_path, n_jobs=2).fit(X, Y)
        np.testing.assert_array_equal(cached.predict(X), plain)


def test_a_cluster_changes_nothing():
    distributed = pytest.importorskip("distributed")
    plain = cb.Survival(STACK, random_state=0).fit(X, Y).predict(X)
    local = {"processes": False, "n_workers": 1, "dashboard_address": None}
    with distributed.Client(**local), joblib.parallel_config(backend="dask"):
        spread = cb.Survival(STACK, random_state=0, n_jobs=2).fit(X, Y)
    np.testing.assert_array_equal(spread.predict(X), plain)


@pytest.mark.parametrize("learner", [cb.preset("fast"), cb.Bag(STACK, size=2), "stump"])
def test_exported_curves_are_the_models(learner, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = cb.Survival(learner, random_state=0).fit(X, Y)
    cb.to_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    curves = session.run(None, {name: X[[name]].to_numpy() for name in X})[0]
    np.testing.assert_allclose(curves, model.predict_raw(X), atol=1e-9)


def test_free_text_is_read():
    words = np.where(X["x0"] > 0, "very ill", "quite well")
    table = {"note": [f"patient {row} is {own} today" for row, own in enumerate(words)]}
    model = cb.Survival(cb.Encode(cb.learner("cox", penalty=1.0))).fit(table, Y)
    ill, well = model.predict({"note": ["a patient is very ill", "a patient is quite well"]})
    assert ill > well + 0.1


@pytest.mark.filterwarnings("error")
def test_a_rare_flag_whose_rows_all_had_the_event_is_no_leak():
    table = X.assign(flag=(Y["event"] & (X["x1"] > 1.5)).astype(int))
    cb.Survival("constant").fit(table, Y)
    with pytest.warns(cb.LeakWarning, match="died"):
        cb.Survival("constant").fit(X.assign(died=Y["event"].astype(int)), Y)


def test_a_spec_file_keeps_the_estimator(tmp_path):
    model = cb.Survival(cb.Hazards(STACK, intervals=3), random_state=0)
    (tmp_path / "spec.toml").write_text(cb.to_toml(model))
    again = cb.from_toml(tmp_path / "spec.toml")
    assert again.learner == model.learner
    assert again.fit(X, Y).summary().equals(model.fit(X, Y).summary())
