"""Shortcuts under scores of each fold's own, pairs of levels, and ratios."""

import io

import numpy as np
import pandas as pd
import pytest

import combinator as cb
from combinator_encode import scores
from tests.exporting.running import assert_same

TREE = cb.learner("tree", max_leaves=30, min_leaf=3)
BOOST = cb.Boost(TREE, rounds=15, patience=15, learning_rate=0.2)
BAG = cb.Bag(TREE, size=10)
SPLINE = cb.learner("spline", penalty=1.0)
NET = cb.learner("net", effort=0.3)


def paired(learner):
    return cb.learner("paired", learner=learner)


def ratios(learner, **settings):
    return cb.learner("ratios", learner=learner, **settings)


def shops(rows, levels=110):
    """A shop's size gives the shop away, and with it what its score was learnt without."""
    rng = np.random.default_rng(0)
    shop, desk = rng.integers(levels, size=rows), rng.integers(3, size=rows)
    X = pd.DataFrame({"shop": [f"s{n}" for n in shop], "desk": [f"d{n}" for n in desk]})
    X["size"], X["age"] = rng.uniform(1, 2, levels)[shop], rng.uniform(1, 2, rows)
    return X, rng.normal(size=(levels, 3))[shop, desk], rng.normal(size=rows)


def stacked(member, X, y, **given):
    stack = cb.Stack({"own": member, "constant": "constant"}, wrapper="encode")
    return cb.Regressor(stack, random_state=0).fit(X, y, **given)


@pytest.mark.parametrize(
    "member", [BOOST, BAG, SPLINE, paired(BOOST), ratios(BOOST), paired("linear")]
)
def test_a_members_held_out_prediction_has_not_seen_its_own_target(member):
    X, signal, _ = shops(600)
    y = signal + 30 * X["size"].to_numpy()
    before, after = (
        stacked(member, X, target).held_out_["own"].to_numpy()
        for target in (y, y + 3 * (np.arange(600) == 7))
    )
    assert before[7] == after[7]
    assert np.mean(before != after) > 0.5


@pytest.mark.parametrize("member", [BOOST, BAG, NET, "kernel", paired(BOOST)])
def test_on_noise_with_many_levels_no_member_beats_the_constant(member):
    X, _, y = shops(1500)
    losses = stacked(member, X, y).held_out_.sub(y, axis=0).pow(2).mean()
    assert losses["own"] > 0.995 * losses["constant"]


def test_members_keep_their_fold_models_and_share_each_folds_scores(monkeypatch):
    X, signal, _ = shops(600)
    learnt, original = [], scores._scores_of
    monkeypatch.setattr(scores, "_scores_of", lambda *a: learnt.append(1) or original(*a))
    members = {"boost": BOOST, "net": NET, "linear": "linear", "pairs": paired(BOOST)}
    model = cb.Regressor(cb.Stack(members, wrapper="encode", keep_all=True)).fit(X, signal)
    assert len(learnt) == 6
    assert len(model.model_.members["boost"].paths) == 5
    assert len(model.model_.members["pairs"].paths) == 5


def test_with_time_no_fold_sees_later_targets():
    X, signal, _ = shops(900)
    time = np.arange(900) // 30
    before, after = (
        stacked(BAG, X, y, time=time).held_out_["own"] for y in (signal, signal + (time == 29))
    )
    pd.testing.assert_series_equal(before, after)


@pytest.mark.parametrize("levels", [20, 150])
def test_a_linear_model_on_pairs_finds_what_single_levels_hide(levels):
    X, signal, noise = shops(3000, levels)
    y = signal + 0.2 * noise
    alone, both = (
        cb.Regressor(each).fit(X[:2500], y[:2500]).score(X[2500:], y[2500:])
        for each in (cb.Encode("linear"), paired("linear"))
    )
    assert alone < 0.5
    assert both > 0.8


@pytest.mark.parametrize(
    ("member", "levels", "n_classes"),
    [
        (BOOST.replace(start=cb.learner("spline")), 400, 0),
        (NET, 400, 0),
        (BAG, 400, 3),
        (paired(BOOST), 8, 0),
        (paired(BOOST), 400, 3),
        (ratios(paired(BOOST)), 120, 0),
    ],
)
def test_they_explain_export_and_save(member, levels, n_classes):
    X, y, _ = shops(900, levels)
    y = y + 9 * (X["size"].to_numpy() - 1.5)
    X.loc[::17, "shop"], X.loc[::19, "age"] = None, np.nan
    estimator, y = (cb.Classifier, np.digitize(y, [-1, 1])) if n_classes else (cb.Regressor, y)
    stack = cb.Stack([member, "constant"], wrapper="encode")
    model = estimator(stack, random_state=0).fit(X[:800], y[:800])
    assert model.score(X[800:], y[800:]) > 0.5
    cb.save(model, file := io.BytesIO())
    loaded = cb.load(io.BytesIO(file.getvalue()))
    assert np.array_equal(loaded.predict(X[800:]), model.predict(X[800:]))
    assert_same(loaded, X[800:])
    if not n_classes:
        parts = cb.explain(loaded, X[800:802])
        total = parts.values.sum(axis=1) + parts.base
        np.testing.assert_allclose(total, model.predict(X[800:802]), atol=1e-5)


def test_a_cache_gives_the_same_numbers(tmp_path):
    X, y, _ = shops(400)
    stack = cb.Stack([BOOST, paired(BOOST)], wrapper="encode")
    plain, cold, warm = (
        cb.Regressor(stack, cache=cache, random_state=0).fit(X, y).predict(X)
        for cache in (None, tmp_path, tmp_path)
    )
    assert np.array_equal(plain, cold)
    assert np.array_equal(plain, warm)


def test_ratios_find_a_quotient_in_any_units():
    X = np.random.default_rng(0).lognormal(size=(600, 3))
    y = np.log(X[:, 0] / X[:, 1])
    plain, own, scaled = (
        cb.Regressor(learner, random_state=0).fit(x[:400], y[:400]).predict(x[400:])
        for learner, x in ((TREE, X), (ratios(TREE), X), (ratios(TREE), X * [1e6, 1e-6, 1]))
    )
    assert np.std(own - y[400:]) < 0.5 * np.std(plain - y[400:])
    np.testing.assert_allclose(own, scaled)


def test_ratios_add_a_bounded_number_of_finite_columns():
    X = np.random.default_rng(0).poisson(2, (200, 30)).astype(float)
    x = cb.plugin.Features.of(X)
    wider = ratios("linear", pairs=5).survey(x).features(x).values
    assert wider.shape == (200, 40)
    assert np.isfinite(wider).all()
