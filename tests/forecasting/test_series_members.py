"""The members that read one series at a time."""

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.holtwinters import ExponentialSmoothing as HoltWinters
from statsmodels.tsa.seasonal import seasonal_decompose

import combinator as cb
from combinator_forecast.series import LEARNERS, SeriesLearner, SeriesModel
from combinator_forecast.series.decomposition import seasonal_figures
from combinator_forecast.series.smoothing import error_variance, search, smooth

NAN = np.nan


def quarters(count=60, seed=0):
    rng = np.random.default_rng(seed)
    level = 100 + np.cumsum(rng.normal(1, 1.5, count))
    return level * np.resize([0.8, 1.1, 1.3, 0.8], count) + rng.normal(0, 2, count)


def forecast(name, y, season=4, horizon=6):
    y = np.array(y, dtype=float)
    y.flags.writeable = False
    return LEARNERS[name]().fit_series(y, season).forecast(y, horizon)


@pytest.mark.parametrize(
    ("name", "y", "expected"),
    [
        ("naive", [1, 2, 7, NAN], [7, 7, 7, 7]),
        ("seasonal_naive", [1, 2, 3, 4, NAN, 6, 7], [2, 6, 7, 2]),
        ("seasonal_naive", [1, 2], [2, 1, 2, 2]),
        ("drift", [NAN, 1, NAN, 5, NAN], [9, 11, 13, 15]),
    ],
)
def test_the_simple_forecasts_step_over_gaps(name, y, expected):
    assert_array_equal(forecast(name, y, season=3, horizon=4), expected)


@pytest.mark.parametrize("season", [4, 5])
@pytest.mark.parametrize("model", ["additive", "multiplicative"])
def test_seasonal_figures_are_those_of_statsmodels(model, season):
    theirs = seasonal_decompose(quarters(), model, period=season).seasonal[:season]
    assert_allclose(seasonal_figures(quarters(), season, model != "additive"), theirs)


@pytest.mark.parametrize("seasonal", ["add", "mul"])
def test_the_recursions_are_those_of_statsmodels(seasonal):
    y, figures = quarters(), np.array([0.9, 1.0, 1.2, 0.9])
    first = {"initial_level": 99.0, "initial_trend": 2.0, "initial_seasonal": figures}
    form = {"trend": "add", "damped_trend": True, "seasonal": seasonal, "seasonal_periods": 4}
    theirs = HoltWinters(y, **form, initialization_method="known", **first).fit(
        0.4, smoothing_trend=0.25, smoothing_seasonal=0.3, damping_trend=0.9, optimized=False
    )
    state, fitted = np.array([99, 2, *figures]), np.empty(len(y))
    smooth(y, state, np.array([0.4, 0.25, 0.5, 0.9]), seasonal == "mul", 1, fitted)
    assert_allclose(fitted, theirs.fittedvalues)


@pytest.mark.parametrize("error", ["add", "mul"])
def test_the_likelihood_and_its_best_rate_are_those_of_statsmodels(error):
    rng = np.random.default_rng(1)
    y = 1000 + np.cumsum(rng.normal(0, 20, 200)) + rng.normal(0, 30, 200)
    theirs = ETSModel(y, error).fit(disp=False)
    variance = error_variance(y, theirs.fittedvalues, error == "mul")
    assert -len(y) / 2 * (np.log(2 * np.pi * variance) + 1) == pytest.approx(theirs.llf)
    rates, lowest, highest = (np.array([alpha, 0, 0, 0]) for alpha in (0.9, 0.01, 1.0))
    least = search(y, np.array([y[-1], 0, 0]), rates, lowest, highest, False, error == "mul")
    assert rates[0] == pytest.approx(theirs.alpha, abs=0.01)
    assert least == pytest.approx(variance, rel=1e-3)


def test_ets_forecasts_as_statsmodels_does_when_told_the_true_form():
    theirs = ETSModel(quarters(120), "add", "add", False, "mul", 4).fit(disp=False)
    assert_allclose(forecast("ets", quarters(120)), theirs.forecast(6), rtol=0.01)


def test_theta_forecasts_as_statsmodels_does():
    theirs = ThetaModel(quarters(), period=4).fit().forecast(6)
    assert_allclose(forecast("theta", quarters()), theirs, rtol=0.003)


def test_optimised_theta_carries_on_a_steady_slope_and_halves_a_doubtful_one():
    noise, theta = np.random.default_rng(0).normal(size=40), cb.learner("theta", optimised=True)
    for y, share in (5 * np.arange(40) + noise, 1), (noise.cumsum(), 0.5), (0 * noise, 0.5):
        assert theta.fit_series(y, 1).share == pytest.approx(share, abs=0.1)
    y = np.array([1, 3, NAN, 7, 9, 11])
    assert_allclose(theta.fit_series(y, 1).forecast(y, 2), [13, 15], rtol=0.01)


@pytest.mark.parametrize("name", LEARNERS)
def test_any_history_gets_a_finite_forecast_of_its_own_size(name):
    rng = np.random.default_rng(0)
    learnt = LEARNERS[name]().fit_series(quarters(), 4)
    for count in (1, 2, 3, 7, 8, 9, 30, 700):
        noise = rng.normal(size=count)
        for y in (noise, noise - 9, np.exp(3 * noise), 1.0 * (noise > 1), 0 * noise):
            holed = np.where(np.arange(count) % 4 == 2, NAN, y)
            for history in (y, holed, np.r_[NAN, y, NAN]):
                for ahead in (forecast(name, history), learnt.forecast(history, 6)):
                    assert ahead.shape == (6,)
                    assert (np.abs(ahead) <= 50 * np.abs(y).max()).all()


@pytest.mark.parametrize("name", LEARNERS)
def test_a_constant_series_stays_constant(name):
    for count in (1, 5, 40):
        assert_allclose(forecast(name, [-3.7] * count), -3.7)
        assert_allclose(forecast(name, [0.1] * count), 0.1)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_do_not_matter(name, unit):
    assert_allclose(forecast(name, quarters() * unit), forecast(name, quarters()) * unit)


@pytest.mark.parametrize("name", LEARNERS)
def test_unknown_last_periods_are_steps_ahead(name):
    padded = forecast(name, [NAN, *quarters(), NAN, NAN], horizon=4)
    assert_allclose(padded, forecast(name, quarters())[2:])


@pytest.mark.parametrize("name", ["ets", "theta"])
def test_a_later_history_with_another_start_and_gaps_keeps_the_season_in_step(name):
    y = quarters(90)
    later = np.where(np.arange(90) % 7 == 0, NAN, y)[5:83]
    assert_allclose(LEARNERS[name]().fit_series(y[:60], 4).forecast(later, 7), y[83:], rtol=0.08)


@pytest.mark.parametrize("name", LEARNERS)
def test_outside_a_forecaster_it_is_refused(name):
    X = np.arange(40.0)[:, None]
    for learner in (LEARNERS[name](), cb.Stack([LEARNERS[name](), "linear"])):
        with pytest.raises(cb.SpecError, match=r"cb\.Forecaster"):
            cb.Regressor(learner).fit(X, quarters(40))


@attrs.frozen
class LevelModel(SeriesModel):
    rise: float

    def forecast(self, y, horizon):
        return np.full(horizon, np.nanmax(y) + self.rise)


@attrs.frozen
class Record(SeriesLearner):
    """A stranger's member: the highest value so far, and the mean rise on top."""

    def fit_series(self, y, season):
        return LevelModel(float(np.nanmean(np.diff(y))))


def test_a_strangers_member_forecasts_alone_and_in_a_stack():
    X = pd.DataFrame({"year": np.tile(np.arange(30), 2), "shop": np.repeat(["a", "b"], 30)})
    y, roles = X["year"] * np.repeat([1.0, 3.0], 30), {"time": "year", "groups": "shop"}
    for learner in Record(), cb.Stack({"own": Record(), "naive": "naive"}):
        model = cb.Forecaster(learner, horizon=1, roles=roles).fit(X, y)
        assert_allclose(model.forecast()["forecast"], [30, 90], rtol=1e-6)
