"""What always holds for a forecaster."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import combinator as cb

pytestmark = pytest.mark.filterwarnings("error::combinator.CombinatorWarning")
ROLES = {"time": "t", "groups": "shop"}
MIXED = cb.Stack(
    {
        "seasonal_naive": "seasonal_naive",
        "inner": cb.Stack(["theta", "linear"]),
        "trees": cb.Bag(cb.learner("tree", max_leaves=8), size=3),
    }
)


def table(y, start=0):
    """The long table of a (series, periods) array, and its outcomes."""
    shop, t = np.indices(y.shape).reshape(2, -1)
    return pd.DataFrame({"shop": shop, "t": t + start}), y.ravel()


def seasonal(series=6, periods=40):
    rng = np.random.default_rng(0)
    walk = rng.normal(size=(series, periods)).cumsum(axis=1)
    return (40 + 8 * np.sin(np.arange(periods) * np.pi / 2) + walk) * rng.uniform(1, 9, (series, 1))


def forecaster(learner=MIXED, horizon=4, season=4, **more):
    return cb.Forecaster(learner, horizon, season, roles=ROLES, random_state=0, **more)


@pytest.fixture(scope="module")
def model():
    return forecaster().fit(*table(seasonal()))


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 5), st.integers(21, 39), st.sampled_from([-1e4, 0.0, 1e6]))
def test_no_forecast_moves_with_an_outcome_after_its_origin(model, shop, period, value):
    y = seasonal()
    y[shop, period] = value
    before, after = model.rolling_forecasts_, forecaster().fit(*table(y)).rolling_forecasts_
    is_earlier = before["origin"] < period
    assert is_earlier.any()
    assert after["forecast"][is_earlier].equals(before["forecast"][is_earlier])
    assert period == 39 or not after["forecast"].equals(before["forecast"])


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_do_not_matter(model, unit):
    scaled, columns = forecaster().fit(*table(unit * seasonal())), ["forecast", "lower", "upper"]
    assert scaled.weights_ == pytest.approx(model.weights_, abs=1e-6)
    np.testing.assert_allclose(scaled.forecast()[columns] / unit, model.forecast()[columns], 1e-6)


def test_threads_a_cache_and_the_order_of_rows_change_nothing(model, tmp_path):
    X, y = table(seasonal())
    order = np.random.default_rng(0).permutation(len(y))
    for _ in "cold", "warm":
        other = forecaster(n_jobs=2, cache=tmp_path).fit(X.iloc[order], y[order])
        assert other.forecast().equals(model.forecast())
    assert any(tmp_path.iterdir())


def test_a_cluster_gives_the_same_numbers(model):
    private = {"host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, scheduler_kwargs=scheduler, **private) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        assert forecaster(n_jobs=2).fit(*table(seasonal())).forecast().equals(model.forecast())


def test_it_is_saved_pickled_and_written_as_a_spec(model, tmp_path):
    cb.save(model, tmp_path / "model.zip")
    (tmp_path / "spec.toml").write_text(cb.to_toml(model))
    later = table(seasonal()[:, -2:], start=40)
    copies = cb.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(model))
    for other in (*copies, cb.from_toml(tmp_path / "spec.toml").fit(*table(seasonal()))):
        assert (other.learner, other.horizon, other.season) == (MIXED, 4, 4)
        assert other.forecast().equals(model.forecast())
    assert copies[0].update(*later).forecast().equals(copies[1].update(*later).forecast())


def test_set_params_reaches_a_nested_member(model):
    changed = clone(model).set_params(horizon=2, learner__members__trees__size=5)
    assert (changed.horizon, changed.learner.members["trees"].size) == (2, 5)


def test_the_forecast_is_the_members_under_the_weights_of_its_step(model):
    ahead = model.forecast()
    weights = model.step_weights_.loc[ahead["step"]].to_numpy()
    members = model.predict_members(ahead[["shop", "t"]])
    np.testing.assert_allclose((members * weights).sum(axis=1), ahead["forecast"])
    np.testing.assert_allclose(members["seasonal_naive"], seasonal()[:, -4:].ravel())


def test_the_summary_and_the_score_are_mase(model):
    rolling, y = model.rolling_forecasts_, seasonal()
    errors = (rolling["forecast"] - rolling["actual"]).abs() / rolling["scale"]
    losses = errors.groupby(rolling["member"]).mean().to_dict()
    assert model.summary()["loss"].to_dict() == pytest.approx(losses)
    X, actual = table(y[:, :4], start=40)
    scale = np.abs(y[:, 4:] - y[:, :-4]).mean(axis=1).repeat(4)
    assert model.score(X, actual) == pytest.approx(-np.mean(abs(model.predict(X) - actual) / scale))


def test_weights_differ_by_step_where_the_data_show_it():
    rng, y = np.random.default_rng(0), np.zeros((60, 60))
    for t in range(1, 60):  # the last value tells of the next step, and little of the eighth
        y[:, t] = 0.7 * y[:, t - 1] + rng.normal(size=60)
    fitted = forecaster(cb.Stack(["naive", "seasonal_naive"]), 8, 12).fit(*table(y))
    assert fitted.step_weights_["naive"][1] > fitted.step_weights_["naive"][8] + 0.15


def test_row_weights_are_relative_and_a_zero_removes_the_row():
    X, y = table(seasonal())
    weight = np.random.default_rng(0).integers(0, 3, len(y)) + (X["t"] % 3 > 0).to_numpy()
    stack, kept = cb.Stack(["theta", "linear"], "mean"), weight > 0
    weighed = forecaster(stack).fit(X, y, weight).forecast()
    removed = forecaster(stack).fit(X[kept], y[kept], 1000.0 * weight[kept]).forecast()
    pd.testing.assert_frame_equal(weighed, removed)
    assert not np.allclose(
        weighed["forecast"], forecaster(stack).fit(X[kept], y[kept]).forecast()["forecast"]
    )


def test_an_update_moves_the_origin_and_refits_nothing():
    y = seasonal()
    whole, stepwise = (forecaster().fit(*table(y[:, :36])) for _ in range(2))
    weights = whole.weights_
    whole.update(*table(y[:, 36:], 36))
    for t in range(36, 40):
        stepwise.update(*table(y[:, t : t + 1], t))
    pd.testing.assert_frame_equal(whole.forecast(), stepwise.forecast())
    assert whole.weights_ == weights
    members = whole.predict_members(table(y[:, :4], 40)[0])
    np.testing.assert_allclose(members["seasonal_naive"], y[:, -4:].ravel())
    with pytest.raises(cb.DataError, match="39 is in the past of the series 0"):
        whole.update(*table(y[:, -1:], 39))


def test_the_day_of_the_year_does_not_pass_for_the_trend():
    t = np.arange(414)
    truth = 100 + 0.5 * t + 10 * np.sin(2 * np.pi * t / 7)
    X = pd.DataFrame({"day": pd.date_range("2022-12-01", periods=414)})
    y = truth + np.random.default_rng(0).normal(size=414)
    for learner in "linear", cb.Boost("tree", rounds=60):
        fitted = cb.Forecaster(learner, 14, roles={"time": "day"}, random_state=0)
        assert np.abs(fitted.fit(X[:400], y[:400]).predict(X[400:]) - truth[400:]).mean() < 1.5


@pytest.mark.parametrize("tool", [cb.explain, cb.to_onnx])
def test_what_needs_a_row_alone_is_refused_by_name(model, tool, tmp_path):
    second = model.forecast()[["shop", "t"]] if tool is cb.explain else tmp_path / "model.onnx"
    with pytest.raises(cb.SpecError, match="Forecaster"):
        tool(model, second)


def walks(seed, series, periods):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(series, periods)).cumsum(axis=1) * 10.0 ** rng.uniform(
        -3, 3, (series, 1)
    )


def test_intervals_hold_their_level_at_every_step_and_scale():
    y = walks(0, 400, 46)
    fitted = forecaster("naive", 6, 1).fit(*table(y[:, :40]))
    X, actual = table(y[:, 40:], 40)
    for level in 0.5, 0.9:
        lower, upper = fitted.predict_interval(X, level).T
        inside = ((lower <= actual) & (actual <= upper)).reshape(-1, 6)
        assert inside.mean() == pytest.approx(level, abs=0.03)
        assert inside.mean(axis=0) == pytest.approx(level, abs=0.07)
    widths = np.median((upper - lower).reshape(-1, 6) / (upper - lower)[::6, None], axis=0)
    assert widths == pytest.approx(np.sqrt(np.arange(1, 7)), rel=0.1)
    assert (np.diff(fitted.predict_quantiles(X, np.linspace(0.001, 0.999, 50))) >= 0).all()


def test_intervals_adapt_to_larger_errors_through_update():
    steps = np.random.default_rng(0).normal(size=(100, 88)) * np.where(np.arange(88) < 60, 1, 4)
    y = steps.cumsum(axis=1)
    fitted = forecaster("naive", 4, 1).fit(*table(y[:, :60])).update(*table(y[:, 60:84], 60))
    X, actual = table(y[:, 84:], 84)
    lower, upper = fitted.predict_interval(X).T
    assert np.mean((lower <= actual) & (actual <= upper)) == pytest.approx(0.9, abs=0.05)


def test_a_stack_is_weighed_by_absolute_loss_unless_it_names_another():
    y = 50 + np.random.default_rng(0).standard_t(2, (3, 40)).cumsum(axis=1)
    default, absolute, squared = (
        forecaster(cb.Stack(["naive", "seasonal_naive"], loss=loss), 4, 4).fit(*table(y)).weights_
        for loss in (None, "absolute", "squared")
    )
    assert default == absolute != squared
