"""What is drawn equals what is worked out another way."""

import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve
from sklearn.metrics import root_mean_squared_error

import combinator as cb
from tests.samples import classes, classify, regress, values


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def stack():
    inner = cb.Stack({"b": cb.Boost("stump", rounds=9), "bma": "linear_bma"}, "mean")
    return regress(cb.Stack({"line": "linear", "inner": inner}, "ols", cv=3), *values())


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def bars(ax):
    return dict(zip(names(ax), [bar.get_width() for bar in ax.patches], strict=True))


def test_weights(stack, ax):
    assert cb.plots.weights(stack, ax) is ax
    assert bars(ax) == pytest.approx(stack.weights_)


def test_losses(stack, ax):
    drawn = cb.plots.losses(stack, ax).collections[0].get_offsets()[:, 0]
    assert_allclose(drawn, stack.summary()["loss"][names(ax)])


@pytest.mark.parametrize("scale", [1e-100, 1.0, 1e90])
def test_error_correlations_are_pairwise_and_weighted(scale, ax):
    rng = np.random.default_rng(0)
    y, weight = rng.normal(size=80), rng.integers(1, 4, 80)
    errors = pd.DataFrame(rng.normal(size=(80, 3)).cumsum(axis=1), columns=list("abc"))
    errors["b"] += 1e8
    errors = errors.mask(np.arange(80)[:, None] % 7 == np.arange(3))
    combined = cb.combine(errors.add(y, axis=0) * scale, y * scale, "mean", sample_weight=weight)
    [image] = cb.plots.error_correlation(combined, ax).images
    written_out = errors.loc[errors.index.repeat(weight), names(ax)]
    pairs = ~np.eye(3, dtype=bool)
    wanted = written_out.corr().to_numpy()[pairs]
    assert_allclose(image.get_array()[pairs], wanted, atol=1e-6)
    assert_allclose(image.get_clim(), [wanted.min(), wanted.max()], atol=1e-6)


def test_for_classes_the_error_is_the_probability_missing_from_the_true_class(ax):
    X, y = classes(n_classes=3)
    model = classify(cb.Stack(["linear", "stump"], cv=2), X, y)
    drawn = cb.plots.error_correlation(model, ax).images[0].get_array()
    given = [model.held_out_[name].to_numpy()[range(200), y] for name in names(ax)]
    assert_allclose(drawn[0, 1], np.corrcoef(given)[0, 1])


def test_predicted_against_actual(ax):
    X, y = values()
    bag = regress(cb.Bag("stump", size=3), X, y)
    drawn = cb.plots.predicted_against_actual(bag, ax).collections[0].get_offsets()
    expected = bag.held_out_.assign(y=y).dropna().to_numpy()
    assert_allclose(sorted(drawn.tolist()), sorted(expected.tolist()))


def test_calibration_equals_scikit_learns(ax):
    rng = np.random.default_rng(0)
    chance = rng.random(400)
    y = np.where(rng.random(400) < chance**2, "b $x$", "a")
    cb.plots.calibration(cb.combine({"p": chance}, y, "mean", "classification"), ax)
    observed, stated = calibration_curve(y != "a", chance, n_bins=10, strategy="quantile")
    assert_allclose(ax.lines[0].get_data(), [stated, observed], atol=1e-6)
    assert ax.get_xlabel() == 'probability of "b $x$"'
    assert not ax.xaxis.label.get_parse_math()


def test_calibration_keeps_equal_probabilities_together(ax):
    chance, y = np.repeat([0.1, 0.8], [96, 4]), np.arange(100) % 4 == 0
    cb.plots.calibration(cb.combine({"p": chance}, y, "mean", "classification"), ax)
    assert_allclose(ax.lines[0].get_data(), [[0.1, 0.8], [0.25, 0.25]])


def test_the_learning_curve_is_the_loss_of_the_staged_predictions(ax):
    X, y = values()
    boost = regress(cb.Boost("stump", rounds=20), X, y)
    rounds, drawn = cb.plots.learning_curve(boost, ax).lines[0].get_data()
    staged = [np.full(200, y.mean()), *boost.staged_predict(X)]
    assert rounds[-1] == 20
    assert_allclose(drawn, [root_mean_squared_error(y, staged[n]) for n in rounds], rtol=1e-5)


def test_the_held_out_curve_is_lowest_at_the_marked_round(ax):
    boost = regress(cb.Boost("tree", learning_rate=0.5, patience=4), *values())
    _, held_out, mark = cb.plots.learning_curve(boost, ax).lines
    assert np.argmin(held_out.get_ydata()) == mark.get_xdata()[0] == boost.model_.rounds


def test_a_nested_member_is_found_or_named(stack, ax):
    expected = stack.model_.members["inner"].members["bma"].summary()["inclusion"]
    assert bars(cb.plots.inclusion(stack, ax)) == pytest.approx(expected.to_dict())
    ax.clear()
    assert bars(cb.plots.weights(stack, ax, member="inner")) == {"b": 0.5, "bma": 0.5}


def test_a_plot_that_does_not_apply_says_what_it_needs(stack, ax):
    with pytest.raises(cb.SpecError, match="needs a classifier"):
        cb.plots.calibration(stack, ax)
    with pytest.raises(cb.SpecError, match="needs a Boost"):
        cb.plots.learning_curve(stack, ax, member="line")
    with pytest.raises(cb.SpecError, match='Did you mean "inner__bma"'):
        cb.plots.inclusion(stack, ax, member="inner.bma")


def test_without_axes_a_plot_makes_its_own_or_names_the_extra(stack, monkeypatch):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure = cb.plots.weights(stack).figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(cb.SpecError, match=r"combinator-ml\[report\]"):
        cb.plots.weights(stack)
