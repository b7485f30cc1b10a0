"""The pictures of a combination in real time show its own numbers."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import combinator as cb

RNG = np.random.default_rng(0)
Y = 3 * RNG.normal(size=30)
FORECASTS = pd.DataFrame(Y[:, None] + RNG.normal(size=(30, 8)), columns=list("abcdefgh"))
FORECASTS.loc[:24, "a"] = FORECASTS.loc[22:, "b"] = np.nan
YEAR = 2000 + np.arange(30) // 2


def test_the_bands_are_the_weights_with_the_lightest_summed():
    combined = cb.combine(FORECASTS, Y, "ols", time=YEAR, start=2010)
    ax = cb.plots.weights_over_time(combined, Figure().add_subplot())
    *names, rest = (text.get_text() for text in ax.get_legend().get_texts())
    widths = np.transpose([p.get_data().values - p.get_data().baseline for p in ax.patches])
    weights = combined.weights_by_period
    assert rest == "2 more"
    np.testing.assert_allclose(widths[:, :-1], weights[names], atol=1e-12)
    np.testing.assert_allclose(widths.sum(axis=1), weights.sum(axis=1))
    assert [tick.get_text() for tick in ax.get_xticklabels()] == list(map(str, weights.index))


def test_the_line_sums_the_weighted_loss_beyond_the_means():
    weight = np.linspace(1, 3, 30)
    combined = cb.combine(FORECASTS, Y, "median", sample_weight=weight, time=YEAR, start=2010)
    excess = (combined.held_out - Y) ** 2 - (FORECASTS.mean(axis=1) - Y) ** 2
    by_year = (excess * weight / weight[20:].mean()).groupby(YEAR).sum().loc[2010:]
    ax = cb.plots.cumulative_loss(combined, Figure().add_subplot())
    np.testing.assert_allclose(ax.lines[0].get_ydata(), by_year.cumsum())


def test_the_page_tests_equal_weights_and_names_no_best_without_common_rows():
    combined = cb.combine(FORECASTS, Y, time=YEAR, start=2005)
    page = cb.report(combined)
    assert 'alt="Weights over time"' in page
    assert 'alt="Cumulative loss against equal weights"' in page
    assert f"p = {cb.evaluate(combined).p_value['(mean)']:.2g}" in page
    assert "against the best member" not in page


@pytest.mark.parametrize("plot", [cb.plots.weights_over_time, cb.plots.cumulative_loss])
def test_the_plots_ask_for_a_start(plot):
    with pytest.raises(cb.SpecError, match="start="):
        plot(cb.combine(FORECASTS, Y, time=YEAR))


def test_errors_over_time_are_the_held_out_errors_of_each_period():
    model = cb.Regressor(cb.Stack(["linear"], cv=3)).fit(FORECASTS[["c"]], Y, time=YEAR)
    wanted = pd.Series((model.held_out_prediction_ - Y) ** 2).groupby(YEAR).mean().dropna() ** 0.5
    ax = cb.plots.errors_over_time(model, Figure().add_subplot())
    np.testing.assert_allclose(ax.lines[0].get_ydata(), wanted)
    for tick in ax.get_xticklabels():
        assert tick.get_text() == str(wanted.index[tick.get_position()[0]])
