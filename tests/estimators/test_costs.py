"""Decisions of least expected cost."""

import pickle

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import combinator as cb

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 2))
CODES = (X[:, 0] + rng.normal(size=150) > 1).astype(int)
THREE = np.array(["a", "b", "c"])[np.digitize(X[:, 0] + rng.normal(size=150), [-0.5, 0.5])]
LABELS = {
    "text": np.array(["no", "yes"]),
    "whole": np.array([3, 7]),
    "float": np.array([0.0, 1.0]),
    "truth": np.array([False, True]),
    "date": pd.to_datetime(["2020-01-01", "2021-01-01"]).to_numpy(),
}


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_a_cost_moves_the_threshold_and_survives_files(labels, tmp_path):
    model = cb.Classifier("linear", costs={labels[1]: 4}).fit(X, labels[CODES])
    expected = labels[(model.predict_proba(X)[:, 1] > 1 / 5).astype(int)]
    cb.save(model, tmp_path / "model.zip")
    (tmp_path / "spec.toml").write_text(cb.to_toml(model))
    for copy in (
        model,
        cb.load(tmp_path / "model.zip"),
        cb.from_toml(tmp_path / "spec.toml").fit(X, labels[CODES]),
        clone(model).fit(X, labels[CODES]),
        pickle.loads(pickle.dumps(model)),
    ):
        np.testing.assert_array_equal(copy.predict(X), expected)


def test_a_table_set_after_the_fit_matches_a_loop(tmp_path):
    model = cb.Classifier("linear").fit(X, THREE)
    before, costs = model.predict_proba(X), {"a": {"c": 9, "a": 0.2}, "b": 2.5}
    table = {"a": [0.2, 1, 9], "b": [2.5, 0, 2.5], "c": [1, 1, 0]}
    expected = [
        "abc"[min(range(3), key=lambda k: sum(p[t] * table["abc"[t]][k] for t in range(3)))]
        for p in before
    ]
    assert model.predict(X).tolist() != expected
    assert model.set_params(costs=costs).predict(X).tolist() == expected
    np.testing.assert_array_equal(model.predict_proba(X), before)
    cb.save(model, tmp_path / "model.zip")
    assert cb.load(tmp_path / "model.zip").costs == costs


def test_skops_keeps_costs():
    stored = skops.io.dumps(cb.Classifier("linear", costs={1: {0: 4}}).fit(X, CODES))
    loaded = skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))
    assert loaded.costs == {1: {0: 4}}


def test_costs_come_before_a_rule_of_the_model():
    rule = FixedThresholdClassifier(LogisticRegression(), threshold=0.9)
    model = cb.Classifier(rule).fit(X, CODES)
    chance = model.predict_proba(X)[:, 1]
    np.testing.assert_array_equal(model.predict(X), chance >= 0.9)
    np.testing.assert_array_equal(model.set_params(costs={1: 3}).predict(X), chance > 0.25)


def test_every_stage_follows_the_costs():
    model = cb.Classifier(cb.Boost("linear", rounds=3), costs={1: 3}).fit(X, CODES)
    for labels, chances in zip(model.staged_predict(X), model.staged_predict_proba(X), strict=True):
        np.testing.assert_array_equal(labels, chances[:, 1] > 0.25)


def test_a_nested_classifier_does_not_take_codes_for_labels():
    inner = cb.Classifier("linear", costs={1: 5})
    with pytest.raises(cb.SpecError, match="outermost Classifier"):
        cb.Classifier(inner).fit(X, CODES + 1)


def test_a_tie_goes_to_the_most_probable_class():
    model = cb.Classifier("linear").fit(X, THREE)
    likeliest = model.predict(X)
    model.costs = dict.fromkeys("abc", 0)
    np.testing.assert_array_equal(model.predict(X), likeliest)


def test_the_keys_of_a_spec_name_classes_that_are_numbers(tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text('task = "classification"\nensemble = "linear"\ncosts = { 1 = { 0 = 4 } }')
    model = cb.from_toml(spec).fit(X, CODES)
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X)[:, 1] > 0.2)
    spec.write_text('task = "regression"\ncosts = { 1 = 4 }')
    with pytest.raises(cb.SpecError, match='unknown key "costs" for regression'):
        cb.from_toml(spec)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ([1, 2], "costs: expected {true class"),
        ({2: 1}, "costs: 2 is not a class of the target. Choose from: 0, 1"),
        ({1: {"x": 1}}, "'x' is not a class"),
        ({1: 2, "1": 3}, "given twice"),
        ({1: -1}, "costs.1: a cost is a finite number"),
        ({1: {0: np.nan}}, "costs.1.0: a cost is a finite number"),
        ({1: "5"}, "but got '5'"),
        ({1: 10**400}, "a cost is a finite number"),
    ],
)
def test_bad_costs_are_refused_before_the_fit(costs, message):
    model = cb.Classifier("linear", costs=costs)
    with pytest.raises(cb.SpecError, match=message):
        model.fit(X, CODES)
    assert not hasattr(model, "result_")
