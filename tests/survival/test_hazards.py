"""Classifiers as learners of hazards."""

import attrs
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import combinator as cb
from tests.survival import truth


def test_the_true_curves_are_learnt():
    X, y = truth.simulated(6000)
    times, new = np.array([0.1, 0.3, 0.7, 1.5]), X[X["x0"].abs() < 1]
    curves = cb.Survival(cb.Hazards("linear", intervals=12)).fit(X, y).predict_survival(new, times)
    assert np.abs(curves - np.exp(-np.outer(np.exp(new["x0"]), times))).mean() < 0.015


def test_curves_may_cross():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (1500, 1))
    y = np.column_stack([rng.weibull(np.where(X[:, 0], 3, 0.6)), np.ones(1500)])
    model = cb.Survival(cb.Hazards(cb.learner("tree", min_leaf=20), 15)).fit(X, y)
    early, late = np.diff(model.predict_survival([[0], [1]], [0.4, 1.6]), axis=0)[0]
    assert early > 0.2
    assert late < -0.1


@pytest.mark.parametrize("learner", ["linear", LogisticRegression()])
def test_a_bare_classifier_learns_hazards(learner):
    X, y = truth.simulated()
    bare, wrapped = (
        cb.Survival(own, random_state=0).fit(X, y) for own in (learner, cb.Hazards(learner))
    )
    np.testing.assert_allclose(bare.predict(X), wrapped.predict(X))


@pytest.mark.parametrize("structure", [{}, {"groups": np.arange(240) // 4}])
def test_a_subject_is_never_on_both_sides_of_a_split(structure):
    shared, size = [], 4 if structure else 1

    @attrs.frozen
    class Seen(cb.plugin.Model):
        subjects: frozenset

        def predict(self, x):
            shared.append(self.subjects & set(x.values[:, 0] // size))
            return np.full((len(x), 2), 0.5)

    @attrs.frozen
    class Spy(cb.Learner):
        def fit(self, data, context):
            return Seen(frozenset(data.x.values[:, 0] // size))

    learner = cb.Hazards(cb.Stack({"spy": Spy(), "constant": "constant"}, cv=3))
    cb.Survival(learner).fit(np.arange(240)[:, None], truth.simulated()[1], **structure)
    *folds, _ = shared  # last, the final fit predicts its own rows for the summary of drift
    assert len(folds) >= 3
    assert not any(folds)


def test_units_of_time_and_of_weights_do_not_matter():
    X, y = truth.simulated()
    stack, weight = cb.Stack(["linear", "constant"], cv=2), np.arange(240) % 3 + 1
    small, large = (
        cb.Survival(stack, random_state=0).fit(X, y.assign(time=y["time"] * unit), weight * unit)
        for unit in (1e-6, 1e6)
    )
    np.testing.assert_allclose(small.predict(X), large.predict(X), atol=1e-6)


@pytest.mark.parametrize(
    ("time", "event"),
    [
        (np.arange(30), np.arange(30) == 7),
        (np.arange(30), np.arange(30) == 29),
        (np.full(30, 5), np.ones(30)),
        (np.arange(30) % 2 + 1, np.arange(30) % 3 > 0),
    ],
)
def test_folds_may_have_few_events_or_none(time, event):
    X = truth.simulated(30)[0]
    model = cb.Survival(cb.preset("fast"), random_state=0).fit(X, np.column_stack([time, event]))
    curves = model.predict_survival(X, [0, 1, 10, 40])
    assert (np.diff(curves, prepend=1, append=0) <= 0).all()
