"""A stack's second layer: what it gains, what it is shown, and what it must never learn."""

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import combinator as cb
from combinator.ensembles.stack import second_layer
from tests.exporting import running
from tests.samples import Spy, regress, tree, values

BOOST = cb.Boost(tree(max_leaves=8, min_leaf=5), rounds=150, learning_rate=0.2, patience=10)


def layered(first, layer=BOOST, **settings):
    return cb.Stack({**first, "layer": layer}, second_layer=["layer"], **settings)


def bent(rows=400, seed=0):
    """A function of a sum of many columns, which neither a line nor a few trees find alone."""
    X = np.random.default_rng(seed).normal(size=(rows, 8))
    return X, 3 * np.tanh(X.sum(axis=1))


def on_levels(seed, signal):
    rng = np.random.default_rng(seed)
    level, noise = rng.integers(0, 40, 600), rng.normal(size=600)
    X = pd.DataFrame({"level": pd.Categorical(level), "other": rng.normal(size=600)})
    return X, signal * np.sin(7.0 * level) + noise, noise


@attrs.frozen
class Fails(cb.Learner):
    def fit(self, data, context):
        raise ValueError("no fit")


def test_it_is_used_where_it_helps_and_shown_as_a_member():
    stack = layered({"line": "linear", "trees": BOOST}, cv=5)
    model, plain = (regress(s, *bent()) for s in (stack, stack.replace(second_layer=None)))
    X, y = bent(seed=1)
    assert 1 - model.score(X, y) < (1 - plain.score(X, y)) / 3
    assert model.weights_["layer"] > 0.9
    assert model.summary()["loss"].drop("ensemble").idxmin() == "layer"
    each = model.predict_members(X)
    assert model.predict(X) == pytest.approx(sum(model.weights_[n] * each[n] for n in each))
    assert model.model_.members["layer"].predict(X) == pytest.approx(np.asarray(each["layer"]))
    assert "layer" in str(cb.report(model))
    assert "layer" in str(cb.evaluate(cb.Regressor(stack, random_state=0), *bent(200), cv=3))


def test_its_intervals_cover():
    stack, covered = layered({"line": "linear"}), []
    for seed in range(4):
        X, y = bent(1000, seed)
        y += np.random.default_rng(9 + seed).normal(0, 0.5, 1000)
        low, high = np.asarray(regress(stack, X[:400], y[:400]).predict_interval(X[400:], 0.9)).T
        covered.append((low <= y[400:]) & (y[400:] <= high))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("layer", [BOOST, "linear"], ids=["boost", "line"])
@pytest.mark.parametrize(
    ("rows", "units", "role"),
    [
        (30, 30, None),
        (300, 300, None),
        (120, 12, "groups"),
        (360, 120, "groups"),
        (200, 50, "time"),
    ],
)
def test_it_does_not_beat_the_constant_on_noise(layer, rows, units, role):
    stack, ratios = layered({"trees": BOOST, "constant": "constant"}, layer), []
    for seed in range(8):
        rng, unit = np.random.default_rng(seed), np.arange(rows) * units // rows
        X = rng.normal(size=(units, 3))[unit] + rng.normal(0, 0.01, (rows, 3))
        y = rng.normal(size=units)[unit]
        held = regress(stack, X, y, 1, **({role: unit} if role else {})).model_.held_out
        known = ~np.isnan(held.by_name["layer"] + held.ensemble)
        errors = [np.mean((held.by_name[n] - y)[known] ** 2) for n in ("layer", "ensemble")]
        ratios.append(errors / y[known].var())
    assert (np.mean(ratios, axis=0) > 0.99).all()


def test_it_cannot_read_a_level_s_targets_off_the_members(monkeypatch):
    def error_over_noise():
        stack, tables = layered({"line": "linear"}, "linear"), [on_levels(s, 1.5) for s in range(3)]
        return np.mean(
            [regress(stack, X, y).summary()["loss"]["layer"] / e.std() for X, y, e in tables]
        )

    assert error_over_noise() > 1
    monkeypatch.setattr(second_layer.SecondLayer, "_follows", lambda *_: True)
    assert error_over_noise() < 0.97


def test_it_cannot_read_many_levels_targets_through_their_scores(monkeypatch):
    rng = np.random.default_rng(0)
    level, other, noise = rng.integers(0, 200, 2000), *rng.normal(size=(2, 2000))
    X = pd.DataFrame({"level": pd.Categorical(level), "other": other})
    stack = layered({"line": "linear"}, "linear", wrapper="encode")

    def error_over_noise():
        model = regress(stack, X, other + np.sin(7.0 * level) + noise)
        return model.summary()["loss"]["layer"] / noise.std()

    assert error_over_noise() > 1
    monkeypatch.setattr(second_layer, "text_columns", lambda x: [])
    assert error_over_noise() < 0.99


def test_it_is_never_shown_leave_one_out_or_out_of_bag_predictions():
    X, y = values(300)
    quick = {"line": "linear", "bag": cb.Bag(tree(), size=40)}
    model = regress(layered({**quick, "trees": BOOST}), X, y)
    assert model.model_.second_layer == {"layer": ("trees",)}
    # With nothing else to show, they are held out in folds.
    regress(layered({"line": cb.learner("linear", penalty=1.0)}, spy := Spy()), X, y)
    in_folds = regress(cb.Stack([cb.learner("linear", penalty=1.0)], cv=5), X, y).model_.held_out
    assert spy.fits[5].x.values[:, 3] == pytest.approx(in_folds.predictions[:, 0])
    with pytest.raises(cb.SpecError, match="leave-one-out"):
        regress(layered(quick, cv="loo"), X, y)


def test_with_time_no_prediction_knows_a_later_target():
    (X, y), time = bent(300), np.arange(300) // 5
    stack = layered({"line": cb.learner("linear", penalty=1.0)}, tree(max_leaves=8))
    before, after = (
        regress(stack, X, own, time=time).model_.held_out.by_name["layer"]
        for own in (y, np.where(time >= 55, -y, y))
    )
    assert np.isfinite(before[-100:]).all()
    assert np.array_equal(before, after, equal_nan=True)


@pytest.mark.parametrize(
    "settings",
    [{"cv": 0.5}, {"most_held_out": 170}, {"sample_above": {"layer": 200}}, {"wrapper": "encode"}],
    ids=str,
)
def test_it_helps_under_any_plan(settings):
    weight = np.random.default_rng(0).uniform(0.5, 2, 400)
    model = regress(layered({"line": "linear"}, **settings), *bent(), sample_weight=weight)
    assert model.score(*bent(seed=1)) > 0.93


def test_it_is_left_out_by_size_by_failure_and_by_time():
    X, y = bent()
    small = regress(layered({"line": "linear"}, skip_below={"layer": {"rows": 1000}}), X, y)
    assert list(small.weights_) == ["line"]
    with pytest.warns(cb.CombinatorWarning, match='"layer" was dropped'):
        failed = regress(layered({"line": "linear"}, Fails(), on_error="drop"), X, y)
    assert failed.weights_ == {"line": 1.0}
    stack = layered({"line": "linear"})
    late = stack.fit(cb.Data(cb.Features.of(X), y), cb.Context().child("inner").within(0))
    assert late.cut_short["layer"] == "skipped: out of time"


def test_threads_the_cache_a_generous_limit_and_sparse_cells_change_nothing(tmp_path):
    (X, y), stack = bent(), layered({"line": "linear"})
    wanted = regress(stack, X, y, 1).predict(X)
    for settings in [{"n_jobs": 2}, {"time_limit": 600}, *[{"cache": tmp_path}] * 2]:
        model = cb.Regressor(stack, random_state=0, **settings).fit(X, y)
        assert np.array_equal(model.predict(X), wanted)
    assert model.predict(sparse.csr_array(X)) == pytest.approx(wanted)


@pytest.mark.parametrize(("n_classes", "combiner"), [(0, "mean"), (2, "log_pool"), (3, "mean")])
def test_it_exports_saves_and_explains(n_classes, combiner, tmp_path):
    stack = layered({"trees": BOOST}, combiner=combiner)
    model = running.fitted(stack, n_classes, x := running.table(300, 0), random_state=0)
    assert model.model_.second_layer == {"layer": ("trees",)}
    running.assert_same(model, running.new_rows())
    cb.save(model, tmp_path / "layers.zip")
    again = cb.load(tmp_path / "layers.zip")
    assert again.learner == stack
    assert np.array_equal(again.predict(x), model.predict(x))
    assert np.shape(cb.explain(model, x[:5]).values) == (5, 5)


@pytest.mark.parametrize(
    ("names", "fault"), [(["layr"], 'no member "layr"'), (["line", "layer"], "every member")]
)
def test_wrong_names_are_refused(names, fault):
    with pytest.raises(cb.SpecError, match=fault):
        regress(cb.Stack({"line": "linear", "layer": BOOST}, second_layer=names), *bent())


def test_it_keeps_the_contract_of_a_learner():
    cb.testing.check_learner(layered({"line": "linear"}, "stump"))
