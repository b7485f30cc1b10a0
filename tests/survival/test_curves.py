"""Curves, their quantiles and their scores, against independent truths."""

import numpy as np
import pytest
from scipy import optimize, stats

import combinator as cb
from combinator_survival.brier import CensoredBrier
from tests.survival import truth


def rows_of(X, y, weight=None):
    return cb.Survival().read_training(X, y, weight, None, None).data


@pytest.mark.parametrize("decimals", [1, 9])
def test_the_constant_is_kaplan_meier_at_any_time(decimals):
    X, y = truth.simulated(600)
    y, times = y.round(decimals), np.linspace(0, 12, 500)
    peer = stats.ecdf(stats.CensoredData.right_censored(y["time"], ~y["event"])).sf
    model = cb.Survival("constant").fit(X, y)
    np.testing.assert_allclose(model.predict_survival(X[:1], times)[0], peer.evaluate(times))
    assert len(model.times_) <= 50


def test_a_weight_counts_as_copies():
    X, y = truth.simulated(40)
    counts = np.arange(40) % 3
    rows, times = np.arange(40).repeat(counts), np.linspace(0, 3, 30)
    weighed = cb.Survival("constant").fit(X, y, counts / 7)
    copied = cb.Survival("constant").fit(X.iloc[rows], y.iloc[rows])
    np.testing.assert_allclose(*(m.predict_survival(X, times) for m in (weighed, copied)))


def test_proportional_hazards_are_followed_between_the_held_times():
    X, y = truth.simulated(3000)
    timeline, ratios = rows_of(X, y).target.timeline, np.exp([[-2.0], [0.0], [2.0]])
    curves = timeline.survival(np.exp(-ratios * timeline.times), timeline.steps)
    np.testing.assert_allclose(curves, np.exp(-ratios * timeline.steps), atol=0.02)


def test_a_quantile_is_the_first_time_at_which_the_curve_gets_there():
    X, y = truth.simulated()
    y["event"] &= y["time"] < 1
    model, levels = cb.Survival("linear").fit(X, y), [0.05, 0.5, 0.9]
    times = np.sort(y["time"])
    curves = model.predict_survival(X, times)
    assert (np.diff(curves) <= 0).all()
    expected = [np.where(curves <= 1 - level, times, np.inf).min(axis=1) for level in levels]
    np.testing.assert_array_equal(model.predict_quantiles(X, levels).T, expected)
    assert 0 < np.isinf(expected).mean() < 1


def test_concordance_counts_every_pair_with_ties_and_weights():
    rng, metric = np.random.default_rng(0), cb.metric("concordance")
    y = np.column_stack([rng.integers(0, 9, 90), rng.random(90) < 0.6]).astype(float)
    risk, weight = rng.integers(0, 23, 90) / 23, rng.uniform(0.2, 2, 90)
    curves = 1 - risk[:, None]
    assert metric.measure(y, curves, weight) == pytest.approx(truth.concordance(y, risk, weight))
    slopes = optimize.approx_fprime(weight, lambda own: truth.concordance(y, risk, own), 1e-6)
    np.testing.assert_allclose(
        metric.influence(y, curves, weight), slopes * weight.sum(), atol=1e-5
    )


@pytest.mark.parametrize("decimals", [1, 9])
def test_integrated_brier_learns_censoring_on_the_training_rows(decimals):
    (X, old), (new_X, new) = truth.simulated(), truth.simulated(seed=1)
    old, new = (y.to_numpy(float).round(decimals) for y in (old, new))
    model = cb.Survival("linear").fit(X, old)
    curves = model.predict_survival(new_X, truth.brier_times(old))
    metric = cb.metric("integrated_brier").for_data(rows_of(X, old))
    measured = metric.measure(new, model.predict_raw(new_X), np.ones(len(new)))
    assert measured == pytest.approx(truth.integrated_brier(old, new, curves))


def test_the_true_curves_have_the_least_loss_despite_censoring():
    X, y = truth.simulated(8000)
    data = rows_of(X, y)
    loss, hazards = CensoredBrier().for_data(data), np.outer(np.exp(X["x0"]), data.target.times)
    best = optimize.minimize_scalar(
        lambda ratio: loss.measure(data.y, np.exp(-ratio * hazards)), bounds=(0.5, 2)
    )
    assert best.x == pytest.approx(1, abs=0.04)


def test_the_least_constant_loss_is_at_kaplan_meier():
    X, y = truth.simulated()
    data = rows_of(X, y.round(1), np.arange(240) % 4 + 1)
    curve = data.target.constant(data.y, data.unit_weight)[0]
    np.testing.assert_allclose(CensoredBrier().for_data(data).best_constant(data), curve)


@pytest.mark.parametrize("shrinkage", [0, 15])
def test_a_stack_finds_the_weights_of_least_loss(shrinkage):
    X, y = truth.simulated()
    data = rows_of(X, y, weight := np.arange(240) % 4 + 1)
    stack = cb.Stack([cb.learner("tree", min_leaf=10), "constant"], cv=2)
    stack = stack.replace(combiner=cb.combiner("simplex", shrinkage=shrinkage))
    model, loss = (
        cb.Survival(stack, random_state=0).fit(X, y, weight),
        CensoredBrier().for_data(data),
    )
    tree, constant = (model.held_out_[name].to_numpy() for name in stack.members)

    def mean(share):
        return loss.measure(data.y, share * tree + (1 - share) * constant, weight)

    penalty = shrinkage * min(mean(0), mean(1)) / 240
    best = optimize.minimize_scalar(lambda s: mean(s) + penalty * (s**2 + (1 - s) ** 2))
    assert model.weights_["tree"] == pytest.approx(best.x, abs=1e-5)


def test_weights_shape_the_curves_between_their_times():
    X, y = truth.simulated()
    time, ended = y.to_numpy(float).T
    weight = np.random.default_rng(0).integers(1, 9, len(y))
    copies = stats.CensoredData.right_censored(time.repeat(weight), ended.repeat(weight) == 0)
    curve = cb.Survival("constant").fit(X, y, weight).predict_survival(X[:1], time)[0]
    np.testing.assert_allclose(curve, stats.ecdf(copies).sf.evaluate(time), atol=1e-9)
