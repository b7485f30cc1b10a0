"""What test_compass.py runs, in a process that has the example package."""

import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from combinator_compass import Arrow, Direction, EastNorth, arrows
from combinator_compass.estimator import Compass
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb

README = Path(__file__).parents[2] / "examples" / "combinator-compass" / "README.md"
rng = np.random.default_rng(0)
X = pd.DataFrame({"turn": rng.uniform(-1, 1, 120), "idle": rng.uniform(-1, 1, 120)})
# On both sides of north, where a mean of the degrees would point south.
TRUE = 60 * X["turn"].to_numpy()
y = (TRUE + rng.normal(0, 5, len(X))) % 360


def degrees_off(predicted, true=TRUE):
    return np.degrees(np.abs(np.angle(np.exp(1j * np.radians(predicted - true))))).mean()


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    path = tmp_path_factory.mktemp("spec") / "winds.toml"
    path.write_text(re.search(r"```toml\n(.*?)```", README.read_text(), re.S)[1])
    return path


@pytest.fixture(scope="module")
def model(spec):
    return cb.from_toml(spec).set_params(random_state=0).fit(X, y)


def refit(model, **settings):
    return Compass(model.learner, random_state=0, **settings).fit(X, y).predict(X)


@pytest.mark.parametrize(
    "learner",
    [None, "linear", cb.Bag("tree", size=10), cb.Stack(["linear", "stump"]), cb.Boost("stump")],
    ids=["preset", "alone", "bag", "stack", "boost"],
)
def test_it_finds_directions_on_both_sides_of_north(learner):
    predicted = Compass(learner, random_state=0).fit(X, y).predict(X)
    assert degrees_off(predicted) < 5
    assert ((predicted >= 0) & (predicted <= 360)).all()


def test_the_constant_is_the_circular_mean():
    fitted = Compass("constant").fit([[0], [1]], [350, 30])
    assert_allclose(fitted.predict([[2]]), [10])


def test_evaluate_measures_held_out_degrees(model):
    table = cb.evaluate(model, X, y, cv=3, metrics=["degrees_off"])
    assert 3 < table.loc["ensemble", "degrees_off"] < 6


def test_it_survives_toml_and_saving(model, tmp_path):
    (tmp_path / "again.toml").write_text(cb.to_toml(model))
    again = cb.from_toml(tmp_path / "again.toml")
    assert (type(again), again.recipe()) == (Compass, model.recipe())
    cb.save(model, tmp_path / "model.zip")
    assert_array_equal(cb.load(tmp_path / "model.zip").predict(X), model.predict(X))


def test_it_exports(model, tmp_path):
    cb.to_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    found = session.run(None, {name: X[[name]].to_numpy() for name in X})[0]
    assert_allclose(found, model.predict_raw(X), atol=1e-6)


def test_a_warm_cache_adds_no_fit(model, tmp_path):
    assert_array_equal(refit(model, cache=tmp_path), model.predict(X))
    files = set(tmp_path.rglob("*"))
    assert_array_equal(refit(model, cache=tmp_path), model.predict(X))
    assert len(files) > 3
    assert set(tmp_path.rglob("*")) == files


def test_a_cluster_gives_the_same_numbers(model):
    private = {"host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, scheduler_kwargs=scheduler, **private) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        assert_array_equal(refit(model), model.predict(X))
        assert all(client.run(lambda: "combinator_compass" in sys.modules).values())


def test_the_command_line_fits_and_predicts(spec, tmp_path):
    X.assign(bearing=y).to_csv(tmp_path / "winds.csv", index=False)
    for line in (
        f"fit winds.csv --target bearing --spec {spec} --out winds.zip",
        "predict winds.zip winds.csv --out predicted.csv",
    ):
        command = [sys.executable, "-m", "combinator", *line.split()]
        subprocess.run(command, cwd=tmp_path, check=True)
    assert degrees_off(pd.read_csv(tmp_path / "predicted.csv")["prediction"].to_numpy()) < 4


def test_the_report_has_its_metric_and_its_plot(model):
    page = cb.report(model, X=X, y=y)
    assert "Direction on 120 rows" in page
    assert "Held-out degrees_off" in page
    assert f">{degrees_off(Arrow().decide(model.held_out_prediction_), y):.3g}" in page
    assert cb.plots.predicted_against_actual(model).get_title("left") == "Directions"


def test_it_is_explained(model):
    explanation = cb.explain(model, X[:20], of="east")
    total = explanation.base + explanation.values.sum(axis=1)
    assert_allclose(total, model.predict_raw(X[:20])[:, 0], atol=1e-6)
    rise = cb.importance(model, X, y, metric="degrees_off")["importance"]
    assert rise["turn"] > 25 > 1 > abs(rise["idle"])
    east = cb.effect(model, X, "turn", values=[-0.5, 0.5], of="east")["ensemble"]
    assert_allclose(east, [-0.5, 0.5], atol=0.1)
    with pytest.raises(cb.SpecError, match=r"there is no part .up."):
        cb.explain(model, X, of="up")


def test_it_passes_the_kit():
    cb.testing.check_target("direction")
    cb.testing.check_learner(EastNorth("linear"))
    cb.testing.check_loss("chord")
    cb.testing.check_metric("degrees_off")


@pytest.mark.parametrize(
    ("owner", "name", "fault", "check"),
    [
        (Direction, "metrics", ("mae",), "names"),
        (Direction, "read", lambda own, y: (own, (y - y.min()).to_numpy()), "reading"),
        (Direction, "ideal", lambda _, y: -arrows(y), "ideal"),
        (Direction, "strata", lambda _, y: y / 90, "strata"),
        (Arrow, "repair", lambda _, p: np.nan_to_num(p), "repair"),
        (Arrow, "decide", lambda _, p: p[:, 0] - p[:, 0].mean(), "decision"),
        (EastNorth, "output", lambda _, p: np.column_stack([p["north"], p["east"]]), "learning"),
    ],
)
def test_the_kit_finds_a_planted_fault(monkeypatch, owner, name, fault, check):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError, match=rf"- {check} \(on direction\)"):
        cb.testing.check_target("direction", skip=["report", "presets", "saving", "pickling"])


def test_a_leaderboard_scores_it_as_score_does(model):
    table = cb.leaderboard(model, X[::2], y[::2])
    assert table.loc["ensemble", "loss"] == pytest.approx(-model.score(X[::2], y[::2]))
    assert table["weight"].dropna().to_dict() == model.weights_


def test_it_shrinks():
    model = Compass(cb.Stack(["linear", cb.Bag("tree", 9)], "mean"), random_state=0).fit(X, y)
    small = cb.shrink(model, X, y, 0.5)
    assert small.shrinking_["kilobytes"].is_monotonic_decreasing
    assert len(small.weights_) == 1
    assert degrees_off(small.predict(X)) < 5
