"""The presets fit any table with the native learners alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator.engine.specs.plain import to_plain
from combinator.ensembles.presets import NAMES
from tests.samples import classes, classify, regress, values


def kinds(value):
    if isinstance(value, dict):
        return {value.get("kind")}.union(*map(kinds, value.values()))
    return {value} if isinstance(value, str) else set()


@pytest.mark.parametrize("name", [name for name in NAMES if name != "pretrained"])
def test_a_preset_needs_no_extra(name):
    used = {kind for kind in kinds(to_plain(cb.preset(name))) if kind}
    assert "tree" in used
    assert not [kind for kind in used if kind.startswith(("sklearn", "xgboost", "lightgbm"))]


@pytest.mark.parametrize("name", [name for name in NAMES if name != "pretrained"])
def test_a_printed_preset_reads_back(name, tmp_path):
    path = tmp_path / "spec.toml"
    path.write_text(cb.to_toml(cb.Classifier(cb.preset(name, "classification"))))
    assert cb.from_toml(path).learner == cb.preset(name).classification


@pytest.mark.parametrize("name", [name for name in NAMES if name != "pretrained"])
def test_thirty_rows_are_enough_to_beat_a_constant(name):
    X, y = values(530)
    errors = regress(cb.preset(name), X[:30], y[:30]).predict(X[30:]) - y[30:]
    assert np.mean(errors**2) < 0.7 * y[30:].var()
    X, labels = classes(530, 3)
    chances = classify(cb.preset(name), X[:30], labels[:30]).predict_proba(X[30:])
    assert -np.log(chances[np.arange(500), labels[30:]]).mean() < np.log(3)


def test_no_learner_means_the_default_preset():
    X, y = values(60)
    assert_array_equal(*(regress(each, X, y).predict(X) for each in (None, cb.preset("default"))))


@pytest.mark.parametrize("name", ["fast", "default"])
def test_a_row_of_weight_zero_is_gone_and_weights_are_relative(name):
    X, y = values(90)
    weight = np.tile([1.0, 2.0, 0.0], 30)
    spoilt = regress(cb.preset(name), X, np.where(weight, y, 1e6), sample_weight=8 * weight)
    kept = weight > 0
    clean = regress(cb.preset(name), X[kept], y[kept], sample_weight=weight[kept])
    assert_allclose(spoilt.predict(X), clean.predict(X), atol=1e-9)


@pytest.mark.parametrize("name", ["fast", "default"])
def test_a_groups_own_level_is_not_mistaken_for_skill(name):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 8)
    X = rng.normal(size=(30, 3))[groups] + 0.01 * rng.normal(size=(240, 3))
    y = rng.normal(size=30)[groups]
    assert regress(cb.preset(name), X, y).summary()["loss"]["ensemble"] < 0.5 * y.std()
    assert regress(cb.preset(name), X, y, groups=groups).summary()["loss"].min() > 0.8 * y.std()


@pytest.mark.parametrize("name", ["fast", "default"])
def test_with_time_the_first_period_is_never_predicted(name):
    X, y = values(120)
    time = np.arange(120)[::-1] // 10
    held_out = regress(cb.preset(name), X, y, time=time).held_out_
    assert held_out[time == 0].isna().all(axis=None)
    assert held_out[time == 11].notna().all(axis=None)


def test_a_class_that_is_never_held_out_is_not_ruled_out():
    X, labels = values(400)[0], (np.arange(400) < 8).astype(int)
    model = classify(cb.preset("fast"), X, labels, time=np.arange(400))
    assert model.predict_proba(values(seed=1)[0])[:, 1].mean() > 0.005  # its share is 0.02


def test_a_class_within_one_group_is_named():
    X, groups = values(90)[0], np.arange(90) // 30
    with pytest.warns(cb.CombinatorWarning, match=r"single group.*\['b'\]"):
        classify("linear", X, np.where(groups == 1, "b", "a"), groups=groups)
