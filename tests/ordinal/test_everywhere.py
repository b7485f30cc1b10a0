"""Ordered classes work wherever other targets do."""

import joblib
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import combinator as cb
from combinator.tools.cli.commands import main
from tests.ordinal.conftest import GRADES, ratings, small_stack

X, Y = ratings(120, seed=1)


def run(*words):
    main([str(word) for word in words], standalone_mode=False)


def test_weights_are_relative_and_a_zero_removes_the_row():
    weight = np.r_[np.random.default_rng(0).uniform(1, 3, 100), np.zeros(20)]
    model = cb.Ordinal(small_stack(), random_state=0)
    whole = model.fit(X, Y, sample_weight=1000 * weight).predict_proba(X)
    part = model.fit(X[:100], Y[:100], sample_weight=weight[:100]).predict_proba(X)
    np.testing.assert_allclose(whole, part, atol=1e-5)


def test_evaluate_takes_the_metrics_of_classes_too():
    model, metrics = cb.Ordinal("ordered_logit", random_state=0), ["rank_error", "accuracy", "auc"]
    split = np.arange(80), np.arange(80, 120)
    table = cb.evaluate(model, X, Y, cv=[split], metrics=metrics)
    said = pd.Categorical(model.fit(X[:80], Y[:80]).predict(X[80:]), GRADES).codes
    misses, own = np.abs(said - Y.cat.codes[80:]), table.iloc[table["loss"].argmin()]
    assert table.attrs["loss"] == "ranked_probability"
    assert own["rank_error"] == pytest.approx(misses.mean(), abs=0.06)
    assert own["accuracy"] == pytest.approx((misses == 0).mean(), abs=0.06)


def test_a_spec_and_a_saved_file_keep_the_order(model, tmp_path):
    (tmp_path / "spec.toml").write_text(cb.to_toml(cb.Ordinal(small_stack(), GRADES)))
    again = cb.from_toml(tmp_path / "spec.toml")
    assert (list(again.order), again.learner) == (GRADES, small_stack())
    cb.save(model, tmp_path / "model.zip")
    loaded = cb.load(tmp_path / "model.zip")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    pd.testing.assert_frame_equal(loaded.predict_set(X), model.predict_set(X))


def test_the_cache_and_a_cluster_change_nothing(tmp_path):
    def chances(y=Y, **settings):
        return cb.Ordinal(small_stack(), random_state=0, **settings).fit(X, y).predict_proba(X)

    plain = chances()
    chances(Y.cat.reorder_categories(GRADES[::-1]), cache=tmp_path)
    for _ in range(2):
        np.testing.assert_array_equal(chances(cache=tmp_path), plain)
    private = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "protocol": "tcp://",
        "processes": False,
    }
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, scheduler_kwargs=scheduler, **private) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        np.testing.assert_array_equal(chances(n_jobs=2), plain)


def test_the_export_gives_the_probabilities_and_the_median(model, tmp_path):
    cb.to_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    outputs = session.run(None, {name: X[[name]].to_numpy() for name in X})
    labels, chances = sorted(outputs, key=np.ndim)
    np.testing.assert_allclose(chances, model.predict_proba(X), atol=1e-9)
    assert labels.tolist() == model.predict(X).tolist()


def test_the_columns_are_explained(model):
    assert cb.importance(model, X, Y).index.tolist() == ["a", "b", "noise"]
    rows = X[:10]
    best, poor = (cb.explain(model, rows, of=of).values["a"] for of in ("best", "poor"))
    assert best.corr(rows["a"]) > 0.7 > -0.7 > poor.corr(rows["a"])


def test_the_report_has_its_own_plots(model):
    page = cb.report(model)
    assert "4 ordered classes" in page
    assert "Calibration at each cut" in page
    assert "Held-out rank error" in page


def test_the_command_line_takes_the_order(tmp_path):
    data, saved, out = (tmp_path / name for name in ("data.csv", "model.zip", "out.csv"))
    X.assign(grade=Y).to_csv(data, index=False)
    fit = "fit", data, "--target", "grade", "--task", "ordinal", "--preset", "fast", "--jobs", 1
    run(*fit, "--order", ",".join(GRADES), "--out", saved)
    run("predict", saved, data, "--set", 0.8, "--out", out)
    written = pd.read_csv(out)
    assert written.columns[1:5].tolist() == [f"probability_{grade}" for grade in GRADES]
    assert (written["prediction"] == Y).mean() > 0.5
