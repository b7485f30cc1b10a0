"""Sets of ordered classes."""

import numpy as np
import pytest

import combinator as cb
from tests.ordinal.conftest import ratings


def is_one_run(sets):
    return (np.abs(np.diff(sets.to_numpy().astype(int), prepend=0, append=0)).sum(1) == 2).all()


def test_sets_meet_their_level_over_all_rows_and_by_class():
    X, y = ratings(6000, seed=99)
    overall, by_class = [], []
    for seed in range(12):
        model = cb.Ordinal(cb.Stack(["ordered_logit"]), random_state=0).fit(*ratings(300, seed))
        for found, each in ((overall, False), (by_class, True)):
            sets = model.predict_set(X, 0.8, by_class=each)
            assert is_one_run(sets)
            found.append(sets.to_numpy()[X.index, y.cat.codes])
    assert np.mean(overall) == pytest.approx(0.8, abs=0.02)
    assert np.mean(by_class) > 0.79
    assert min(np.mean(by_class, axis=0)[y == grade].mean() for grade in y.unique()) > 0.75


@pytest.mark.parametrize("by_class", [False, True])
def test_a_set_bridges_two_likely_extremes_and_holds_the_median(by_class):
    X, _ = ratings(200)
    y = np.random.default_rng(0).choice(4, 200, p=[0.45, 0.05, 0.05, 0.45])
    model = cb.Ordinal(cb.Stack(["linear"]), random_state=0).fit(X, y)
    for level in (0.3, 0.8):
        sets = model.predict_set(X, level, by_class)
        assert is_one_run(sets)
        assert sets.to_numpy()[X.index, model.predict(X)].all()


def test_sets_need_held_out_rows_and_a_level(model):
    X, y = ratings(50)
    with pytest.raises(cb.SpecError, match="held-out"):
        cb.Ordinal("ordered_logit").fit(X, y).predict_set(X)
    with pytest.raises(cb.SpecError, match="level"):
        model.predict_set(X, 90)
