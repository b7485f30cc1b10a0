"""Each combiner against its formula, through `cb.combine`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from sklearn.linear_model import LinearRegression
from sklearn.svm import LinearSVC

import combinator as cb
from tests.samples import classes, classify, held_out, regress, tree, values

RNG = np.random.default_rng(0)
Y = RNG.normal(size=150)
FORECASTS = pd.DataFrame(
    Y[:, None] + RNG.normal(size=(150, 4)) * [1, 1.2, 1.5, 3], columns=[*"abcd"]
)
WEIGHT = RNG.uniform(0.5, 2, 150)
FOR_BOTH = [
    *[
        "best",
        "bma",
        "greedy",
        "inverse_mse",
        "mean",
        "median",
        "nnls",
        "ols",
        "online",
        "simplex",
        "trimmed_mean",
    ],
    cb.combiner("ols", intercept=True),
    cb.combiner("online", linearised=True),
    cb.combiner("inverse_mse", correlation=True),
    "tree_on_votes",
    "linear",
]


def weights(combiner, forecasts=FORECASTS, y=Y, **more):
    return np.array(list(cb.combine(forecasts, y, combiner, **more).weights.values()))


@pytest.mark.parametrize("intercept", [False, True])
def test_ols_is_weighted_least_squares(intercept):
    peer = LinearRegression(fit_intercept=intercept).fit(FORECASTS, Y + 5, WEIGHT)
    ours = cb.combine(
        FORECASTS, Y + 5, cb.combiner("ols", intercept=intercept), sample_weight=WEIGHT
    )
    assert_allclose(ours.predict(FORECASTS), peer.predict(FORECASTS))


def test_ols_splits_a_weight_between_copies():
    twice = weights("ols", FORECASTS.assign(again=FORECASTS["a"]))
    assert_allclose(twice[[0, 4]], weights("ols")[0] / 2)


def test_trimmed_mean_is_scipys():
    ours = cb.combine(FORECASTS, Y, cb.combiner("trimmed_mean", trim=0.3)).predict(FORECASTS)
    assert_allclose(ours, stats.trim_mean(FORECASTS, 0.3, axis=1))


def test_fixed_weights_go_by_name_or_order():
    by_name = cb.combiner("fixed", weights={"d": 0, "c": 0, "b": -1, "a": 2})
    assert_array_equal(weights(by_name), [2, -1, 0, 0])
    assert_array_equal(weights(cb.combiner("fixed", weights=[1, 2, 3, 4])), [1, 2, 3, 4])
    with pytest.raises(cb.SpecError, match="2 weights cannot serve 4 members"):
        weights(cb.combiner("fixed", weights=[1, 2]))
    with pytest.raises(cb.SpecError, match='no member is named "aa"'):
        weights(cb.combiner("fixed", weights={"aa": 1}))


def test_best_goes_by_the_weighted_loss():
    assert_array_equal(weights("best"), [1, 0, 0, 0])
    d_is_near = 1e-9 + ((FORECASTS["d"] - Y).abs() < 0.2)
    assert_array_equal(weights("best", sample_weight=d_is_near), [0, 0, 0, 1])


def test_greedy_takes_the_best_next_member_and_nears_the_simplex():
    def error(picks):
        return np.mean((FORECASTS.to_numpy()[:, picks].mean(axis=1) - Y) ** 2)

    picks = []
    for _ in range(7):
        picks.append(min(range(4), key=lambda k: error([*picks, k])))
    kept = min((picks[:n] for n in range(1, 8)), key=error)
    assert_allclose(
        weights(cb.combiner("greedy", rounds=7)), np.bincount(kept, None, 4) / len(kept)
    )
    assert_allclose(weights("greedy"), weights("simplex"), atol=0.03)


def test_correlation_keeps_copies_from_counting_twice():
    errors = np.linalg.qr(RNG.normal(size=(150, 2)))[0][:, [0, 0, 1]]
    assert_allclose(weights("inverse_mse", Y[:, None] + errors), 1 / 3)
    discounted = weights(cb.combiner("inverse_mse", correlation=True), Y[:, None] + errors)
    assert_allclose(discounted, [0.25, 0.25, 0.5])


@pytest.mark.parametrize("gap", [0, 2])
def test_online_learns_only_from_periods_that_are_in(gap):
    period = RNG.permutation(150) // 5
    combined = cb.combine(FORECASTS, Y, cb.combiner("online", eta=0.02), time=period, gap=gap)
    losses = FORECASTS.sub(Y, axis=0) ** 2
    for row in range(0, 150, 7):
        mix = special.softmax(-0.02 * losses[period < period[row] - gap].sum())
        assert_allclose(combined.held_out[row], FORECASTS.iloc[row] @ mix)
    assert_allclose(list(combined.weights.values()), special.softmax(-0.02 * losses.sum()))


@pytest.mark.parametrize("linearised", [False, True])
def test_tuning_eta_does_not_look_ahead(linearised):
    online, shocked = cb.combiner("online", linearised=linearised), Y + 9 * (np.arange(150) >= 60)
    before, after = (cb.combine(FORECASTS, y, online).held_out[:61] for y in (Y, shocked))
    assert_array_equal(before, after)


def test_a_tuned_eta_is_as_good_as_the_best_of_a_few():
    def loss(eta):
        return cb.combine(FORECASTS, Y, cb.combiner("online", eta=eta)).summary()["loss"].iloc[-1]

    assert loss(None) < 1.05 * min(map(loss, [1e-4, 1e-3, 1e-2, 0.1, 1, 10]))


def test_log_pool_reaches_the_least_log_loss_and_sharpens_timid_members():
    scores = RNG.normal(size=(2000, 3)) * 2
    y = (scores + RNG.gumbel(size=scores.shape)).argmax(axis=1)
    members = special.softmax(np.stack([scores / 2, -scores[::-1]], axis=1), axis=2)

    def loss(w):
        pooled = special.log_softmax(np.einsum("rmc,m->rc", np.log(members), w), axis=1)
        return -pooled[np.arange(2000), y].mean()

    ours = cb.combiner("log_pool").fit(held_out(members, y), cb.Context()).weights
    peer = optimize.minimize(loss, [1, 1], method="Powell", bounds=[(0, 5)] * 2, tol=1e-10)
    assert_allclose(ours, peer.x, atol=1e-3)
    assert ours[0] == pytest.approx(2, abs=0.2)


@pytest.mark.filterwarnings("ignore:A class with a single row")
def test_vote_counts_heads_and_probability_settles_ties():
    chances = pd.DataFrame([[0.6, 0.6, 0.6, 0.0], [0.9, 0.9, 0.4, 0.4], [0.6, 0.6, 0.1, 0.1]])
    voted = cb.combine(chances, ["no", "yes", "no"], "vote", "classification")
    assert list(voted.predict(chances)) == ["yes", "yes", "no"]
    assert_allclose(voted.predict_proba(chances)[:, 1], [0.75, 0.5, 0.5], atol=1e-9)


@pytest.mark.parametrize("combiner", ["vote", "log_pool"])
def test_a_combiner_for_classes_refuses_values(combiner):
    with pytest.raises(cb.SpecError, match=f'"{combiner}" serves classification, not regression'):
        weights(combiner)


@pytest.mark.parametrize("combiner", FOR_BOTH, ids=str)
def test_units_and_the_scale_of_row_weights_do_not_matter(combiner):
    plain = cb.combine(FORECASTS, Y, combiner, sample_weight=WEIGHT).predict(FORECASTS)
    for unit in (1e-6, 1e6):
        scaled = cb.combine(FORECASTS * unit, Y * unit, combiner, sample_weight=WEIGHT / unit)
        assert_allclose(scaled.predict(FORECASTS * unit) / unit, plain, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("combiner", [*FOR_BOTH, "vote", "log_pool"], ids=str)
def test_classes_get_sound_probabilities_even_from_a_member_that_only_votes(combiner, n_classes):
    X, y = classes(120, n_classes, noise=0.2)
    stack = cb.Stack([tree(max_depth=3), "linear", LinearSVC()], combiner, cv=2)
    model = classify(stack, X, y)
    assert model.predict_proba(X).min() > 0
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.score(X, y) > 0.6


def test_passthrough_shows_the_combiner_the_columns():
    X, y = values()
    blind, seeing = (
        regress(cb.Stack([cb.Select("linear", [2])], "linear", passthrough=shown), X, y)
        for shown in (False, True)
    )
    assert blind.score(X, y) < 0.1 < 0.4 < seeing.score(X, y)
