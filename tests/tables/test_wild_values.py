"""One wild cell or target is named and spoils nothing, and predictions keep to a sane range."""

import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

import combinator as cb
from combinator.data.ranges import natural_range, without_wild
from combinator.tools.cli.commands import main

FAST = cb.preset("fast")
SMALL = cb.Stack(["linear", "spline"], wrapper="encode", bounded=True, omit_wild=True)
START = pd.Timestamp("2020-01-01")
KINDS = {
    "number": (lambda a: a, -999.0),
    "huge": (lambda a: a, 1e30),
    "old date": (lambda a: START + pd.to_timedelta(300 * a, "D"), pd.Timestamp("1900-01-01")),
    "last date": (lambda a: (START + pd.to_timedelta(300 * a, "D")).strftime("%F"), "9999-12-31"),
    "duration": (lambda a: pd.to_timedelta(10 + a, "h"), pd.Timedelta(days=999)),
}


def sample(seed, n=400, kind="number"):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, n))
    return pd.DataFrame({"a": KINDS[kind][0](a), "b": b}), 3 * a + b + 0.1 * noise


def fitted(learner, X, y, **more):
    return cb.Regressor(learner, random_state=0).fit(X, y, **more)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


@pytest.mark.parametrize("rows", [[7], [7, 90, 200, 333]])
@pytest.mark.parametrize("kind", KINDS)
def test_wild_cells_are_named_and_cost_next_to_nothing(kind, rows):
    X, y = sample(0, kind=kind)
    X.loc[rows, "a"] = KINDS[kind][1]
    with pytest.warns(cb.CombinatorWarning, match='^Column "a", row 7: .* is far from') as said:
        model = fitted(FAST if kind == "number" else SMALL, X, y)
    assert len(said) == 1
    assert rmse(model, *sample(1, kind=kind)) < 0.11
    assert np.flatnonzero(np.isnan(model.held_out_prediction_)).tolist() == rows


def test_wild_cells_at_both_ends_widen_no_range():
    X, y = sample(0)
    X.loc[[7, 8], "a"] = -999, 5000
    with pytest.warns(cb.CombinatorWarning, match="There are 2 such cells"):
        model = fitted("linear", X, y)
    with pytest.warns(cb.RangeWarning, match="900 is far outside"):
        model.predict(X[:1].assign(a=900))


@pytest.mark.filterwarnings("ignore:Column")
def test_classes_lose_next_to_nothing():
    (X, y), (new, truth) = sample(0), sample(1, 2000)
    recipe = cb.Encode("linear")
    clean = cb.Classifier(recipe, random_state=0).fit(X, y > 0).score(new, truth > 0)
    X.loc[np.argmax(y), "a"] = -999
    model = cb.Classifier(recipe, random_state=0).fit(X, y > 0)
    assert model.score(new, truth > 0) > clean - 0.015


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_far_cell_that_is_true_does_no_harm(is_sparse):
    X, y = sample(0)
    X.loc[7, "a"], y[7] = 500, 1500
    table = sparse.csr_array(X.to_numpy()) if is_sparse else X
    with pytest.warns(cb.CombinatorWarning, match="^y, row 7"):
        model = fitted(SMALL, table, y)
    assert rmse(model, *sample(1)) < 0.11


@pytest.mark.filterwarnings("ignore:Column")
def test_a_common_code_is_learnt_as_missing_and_survives_a_file(tmp_path):
    X, y = sample(0)
    X.loc[:29, "a"], y[:30] = -999, 5 + X["b"][:30]
    model = fitted(SMALL, X, y)
    assert rmse(model, X[:30], y[:30]) < 0.1
    assert rmse(model, *sample(1)) < 0.11
    cb.save(model, tmp_path / "model")
    assert cb.load(tmp_path / "model").predict(X) == pytest.approx(model.predict(X))
    assert cb.explain(model, X[20:40]).exact


def test_a_wild_target_is_named_by_the_users_row():
    X, y = sample(0)
    y, weight = 4000 + 200 * y, np.arange(400) > 2
    y[7] = 999_999
    with pytest.warns(cb.CombinatorWarning, match="^y, row 7: 999999 is far from"):
        fitted("linear", X, y, sample_weight=weight)
    with pytest.warns(cb.CombinatorWarning, match="^y, row 7"):
        cb.evaluate(cb.Regressor("linear"), X, y, cv=2)


def test_a_tiny_exposure_makes_no_wild_target():
    X, _ = sample(0)
    counts = np.random.default_rng(0).poisson(5, 400)
    X["years"] = np.where(np.arange(400) == 7, 1e-4, 1.0)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        cb.Regressor("linear", roles={"exposure": "years"}).fit(X, counts)
    assert not said


def test_the_command_line_names_the_line(tmp_path):
    X, y = sample(0)
    X.loc[7, "a"] = -999
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "m.toml").write_text(cb.to_toml(cb.Regressor("linear")))
    files = [str(tmp_path / name) for name in ("t.csv", "m.toml", "m.zip")]
    options = ["--spec", files[1], "--out", files[2], "--target", "y"]
    result = CliRunner().invoke(main, ["fit", files[0], *options])
    assert 'line 9, column "a": -999 is far from' in result.output


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.lognormal(10, 1.5, n),
        lambda rng, n: rng.pareto(1.5, n),
        lambda rng, n: rng.negative_binomial(0.1, 0.02, n).astype(float),
        lambda rng, n: (rng.random(n) < 0.05) * rng.lognormal(0, 1.5, n),
        lambda rng, n: (rng.random(n) < 0.01) * 1.0,
    ],
)
def test_long_tails_are_seldom_called_wild(draw):
    rng = np.random.default_rng(0)
    alarms = [len(without_wild(np.sort(draw(rng, n)))) < n for n in [30, 100, 400, 2000] * 100]
    assert np.mean(alarms) <= 0.01


def test_a_small_count_is_not_wild_among_zeros_and_ones():
    assert without_wild(np.repeat([0.0, 1, 6], [2600, 100, 3]))[-1] == 6


def test_a_code_for_missing_is_wild_among_amounts_of_any_size():
    incomes = np.sort(np.random.default_rng(0).lognormal(10, 1, 400))
    assert np.array_equal(without_wild(np.r_[-999, incomes]), incomes)


@pytest.mark.filterwarnings("ignore::combinator.RangeWarning")
@pytest.mark.parametrize("learner", ["gp", "metric_kernel", "linear"])
def test_a_rising_trend_neither_jumps_nor_turns_back(learner):
    rng = np.random.default_rng(0)
    area = rng.uniform(50, 100, (150, 1))
    model = fitted(
        cb.preset("default", "regression").members[learner],
        area,
        3 * area[:, 0] + rng.normal(0, 5, 150),
    )
    steps = np.diff(model.predict(np.arange(100.0, 400)[:, None]))
    assert steps[0] > 0.1
    assert steps.min() > -1e-6
    assert steps.max() < 4


@pytest.mark.parametrize("top", [1, 100, np.inf])
def test_predictions_keep_to_the_natural_range(top, tmp_path):
    X, y = sample(0, 200)
    y = np.clip(y * min(top, 100) / 4, 0, top)
    model = fitted(SMALL, X, y)
    free = fitted(SMALL.replace(bounded=False), X, y).predict(X)
    assert free.min() < 0
    assert model.predict(X) == pytest.approx(np.clip(free, 0, top))
    assert model.held_out_prediction_.min() == 0
    assert model.held_out_prediction_.max() <= top
    explanation = cb.explain(model, X[:20])
    total = explanation.base + explanation.values.sum(axis=1)
    assert total.to_numpy() == pytest.approx(model.predict(X[:20]), abs=1e-9)
    cb.save(model, tmp_path / "model")
    assert np.array_equal(cb.load(tmp_path / "model").predict(X), model.predict(X))
    assert fitted(cb.Stack({"inner": SMALL}, "mean"), X, y).predict(X).min() == 0


def test_limits_that_do_not_bind_leave_an_explanation_exact():
    X, y = sample(0, 100)
    assert cb.explain(fitted(SMALL, X, y + 50), X[:20]).exact
    assert natural_range(y) is None


def two_spreads(seed, n=2000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"kind": rng.choice(["calm", "rough"], n), "b": rng.normal(size=n)})
    spread = np.where(X["kind"] == "rough", 1.2, 0.2)
    return X, rng.lognormal(0, spread), np.exp(spread**2 / 2)


def test_a_transform_predicts_the_mean_of_each_kind_of_row(tmp_path):
    X, y, means = two_spreads(0)
    model = fitted(cb.Transform(cb.Stack(["linear"])), X, y)
    assert model.predict(X) == pytest.approx(means, rel=0.15)
    assert model.held_out_prediction_ == pytest.approx(means, rel=0.2)
    assert model.predict_members(X)["linear"].to_numpy() == pytest.approx(model.predict(X))
    cb.save(model, tmp_path / "model")
    assert np.array_equal(cb.load(tmp_path / "model").predict(X), model.predict(X))


def test_a_transform_predicts_the_total_among_many_zeros():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = (rng.random(3000) < 0.25) * np.exp(3 + X[:, 0]) * rng.gamma(3, 1 / 3, 3000)
    predictions = fitted(cb.Transform("linear", "log1p"), X, y).predict(X)
    for rows in (X[:, 0] > 0, X[:, 0] < 0):
        assert predictions[rows].sum() == pytest.approx(y[rows].sum(), rel=0.1)
    assert predictions.sum() == pytest.approx(y.sum(), rel=0.02)


@pytest.mark.parametrize("learner", ["linear", cb.Stack(["constant", "linear"], cv="loo")])
@pytest.mark.parametrize("is_grouped", [False, True])
def test_like_errors_share_one_correction(learner, is_grouped):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        groups = np.arange(600) // (20 if is_grouped else 1)
        X, shocks = rng.normal(size=(600, 3))[groups], rng.normal(size=600)[groups]
        y = np.exp(shocks + 0.3 * rng.normal(size=600))
        recipe = cb.Transform("linear" if is_grouped else learner)
        assert fitted(recipe, X, y, groups=groups).model_.change.correction is None


@pytest.mark.filterwarnings("ignore:Column")
def test_a_row_that_overflows_is_named_as_the_user_knows_it():
    X, y = sample(0, 100)
    y = np.exp(y / 3)
    nested = cb.Stack({"inner": cb.Transform(cb.Encode("linear"))}, "mean")
    with pytest.raises(cb.FitError, match='Column "b", row 2: it predicted NaN or infinity'):
        fitted(nested, X, y).predict(X[:4].assign(b=[0, 0, 1e9, 0]))
    X.loc[70, "b"] = 1e9
    with pytest.raises(cb.FitError, match='Column "b", row 70: '):
        fitted(cb.Stack([cb.Transform("linear")]), X, y, sample_weight=np.arange(100) > 9)


@pytest.mark.filterwarnings("ignore:Column")
def test_an_export_blanks_corrects_and_bounds_alike(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    X, y, _ = two_spreads(0, 600)
    X = X.assign(kind=(X["kind"] == "rough") * 1.0, b=X["b"].where(X.index != 7, -999))
    for learner, target in [(cb.Transform(SMALL), y), (SMALL, np.maximum(X["kind"] + X["b"], 0))]:
        model = fitted(learner, X, target)
        cb.to_onnx(model, tmp_path / "model.onnx")
        session = runtime.InferenceSession(tmp_path / "model.onnx")
        found = session.run(None, {name: X[[name]].to_numpy() for name in X})[0]
        assert found.ravel() == pytest.approx(model.predict(X))


@pytest.mark.filterwarnings("error", "ignore:y, row 100")
def test_periods_after_a_long_pause_are_not_wild():
    day = np.r_[:100, 700:706]
    y = day / 10 + np.random.default_rng(0).normal(0, 0.1, len(day))
    stack = cb.Stack(["linear"], wrapper="encode", omit_wild=True)
    model = cb.Regressor(stack, roles={"time": "day"}).fit(pd.DataFrame({"day": day}), y)
    assert model.predict({"day": 706}) == pytest.approx(70.6, abs=0.5)
