"""`linear_bma` against the R package BMS, and against one regression for each subset."""

import itertools
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import combinator as cb
from combinator.contracts.context import Cancelled, Progress
from tests.reference import Case


def fit(X, y, weight=None, seed=0, **settings):
    learner = cb.learner("linear_bma", **settings)
    return cb.Regressor(learner, random_state=seed).fit(X, y, sample_weight=weight)


def fit_case(case, **settings):
    rows = case.rows("train")
    return fit(rows[case.features], rows[case.target], **settings)


def plain(rows=40, columns=6):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, X[:, 0] - 0.5 * X[:, 1] + rng.normal(size=rows)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("bma_uip_uniform", {}),
        ("bma_bric_betabinomial", {"g": "bric", "prior": "beta_binomial", "prior_size": 3}),
    ],
)
def test_enumeration_agrees_with_bms(name, settings):
    case = Case(name)
    model = fit_case(case, **settings)
    summary, top = model.summary(), model.model_.top_models()
    case.check(
        inclusion_probability=summary["inclusion"],
        posterior_mean=summary["mean"],
        posterior_sd=summary["sd"],
        intercept=model.model_.intercept,
        posterior_mean_size=summary["inclusion"].sum(),
        top_model_probabilities=top["probability"],
        top_model_log_bayes_factors=top["log_bayes_factor"],
        test_predictions=model.predict(case.rows("test")[case.features]),
    )
    assert [list(columns) for columns in top["columns"]] == case.expected["top_models"]


def test_the_predictive_distribution_agrees_with_bms():
    case = Case("bma_predictive_density")
    model, rows = fit_case(case), case.rows("test")
    X, y = rows[case.features], rows[case.target].to_numpy()
    predictive = model.model_.predictive(cb.Features.of(X.to_numpy()))
    wide, narrow = model.predict_interval(X, 0.95), model.predict_interval(X, 0.9)
    quantiles = [wide[:, 0], narrow[:, 0], predictive.quantile(0.5), narrow[:, 1], wide[:, 1]]
    case.check(
        test_mean=model.predict(X),
        test_cdf=predictive.cdf(y),
        test_log_density=np.log(predictive.density(y)),
        test_quantiles=np.column_stack(quantiles),
    )


def test_the_growth_example_agrees_with_bms_and_saves_its_plot(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    script = Path(__file__).parents[2] / "examples" / "growth.py"
    names, case = runpy.run_path(str(script), run_name="__main__"), Case("bma_mcmc_fls")
    summary, model = names["table"].loc[case.features], names["model"].model_
    scale = case.table[case.features].std() / case.table[case.target].std()
    case.check(
        inclusion_probability=summary["inclusion"],
        posterior_mean_size=summary["inclusion"].sum(),
        posterior_mean_standardised=summary["mean"] * scale,
        posterior_sd_standardised=summary["sd"] * scale,
    )
    assert model.method == "sample"
    assert 0 < model.inclusion_error < 0.03
    assert "GDP60" in capsys.readouterr().out
    assert (tmp_path / "growth_inclusion.png").read_bytes().startswith(b"\x89PNG")


def brute_force(blocks, y, weight, always, prior_size):
    """Inclusion by block, fitted values and the log marginal, from one regression a subset."""
    n, weight = len(y), weight / weight.mean()
    root, level = np.sqrt(weight), np.average(y, weights=weight)
    target, free = root * (y - level), [name for name in blocks if name not in always]
    masks, fits, log_priors, log_factors = [], [], [], []
    for mask in itertools.product([False, True], repeat=len(free)):
        inside = [*always, *itertools.compress(free, mask)]
        X = np.column_stack([np.empty((n, 0)), *(blocks[name] for name in inside)])
        if X.shape[1] > n - 3:
            continue
        X = X - weight @ X / n
        slopes, _, rank, _ = np.linalg.lstsq(root[:, None] * X, target, rcond=1e-9)
        unexplained = np.sum((target - root * (X @ slopes)) ** 2) / (target @ target)
        b = (len(free) - prior_size) / prior_size
        log_priors.append(special.betaln(1 + sum(mask), b + len(free) - sum(mask)))
        log_factors.append(((n - 1 - rank) * np.log1p(n) - (n - 1) * np.log1p(n * unexplained)) / 2)
        masks.append([name in inside for name in blocks])
        fits.append(level + n / (1 + n) * X @ slopes)
    scores = special.log_softmax(log_priors) + log_factors
    half = (n - 1) / 2
    empty = special.gammaln(half) - half * np.log(np.pi * target @ target) - np.log(n) / 2
    shares = special.softmax(scores)
    return shares @ masks, shares @ fits, special.logsumexp(scores) + empty


@pytest.mark.parametrize(("method", "tolerance"), [("enumerate", 1e-9), ("sample", 0.03)])
@pytest.mark.parametrize("rows", [11, 50])
def test_an_awkward_table_agrees_with_brute_force(method, tolerance, rows):
    """Weights, a category, missing cells and collinear columns; 11 rows cannot fit them all."""
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    X["sum"], X["region"] = X["a"] + X["b"], np.resize(list("nsew"), rows)
    X["north"] = 1.0 * (X["region"] == "n")
    y = (0.6 * X["a"] + 0.3 * X["c"] + X["north"] + rng.normal(size=rows)).to_numpy()
    X.loc[[2, 5], ["c", "d"]] = np.nan
    weight = rng.uniform(0.5, 3, rows)
    blocks = {name: X[[name]].to_numpy() for name in X}
    blocks["region"] = pd.get_dummies(X["region"], drop_first=True).to_numpy(float)
    for name in "cd":
        blocks[name] = np.column_stack([X[name].fillna(X[name].median()), X[name].isna()])
    inclusion, fitted, _ = brute_force(blocks, y, np.ones(rows), ["e"], 2)
    _, _, log_marginal = brute_force(blocks, y, weight, ["e"], 2)

    prior = {"prior": "beta_binomial", "prior_size": 2}
    model, weighted = (
        fit(X, y, given, always=["e"], method=method, draws=200_000, **prior)
        for given in (None, 1000 * weight)
    )
    got = model.summary()["inclusion"]
    assert got.filter(like="region=").nunique() == 1
    assert_allclose(got.rename({"region=n": "region"})[list(X)], inclusion, atol=tolerance)
    assert_allclose(model.predict(X), fitted, atol=tolerance)
    assert weighted.model_.evidence().log_marginal == pytest.approx(log_marginal, abs=tolerance)
    assert np.isfinite(weighted.predict_interval(X)).all()


def test_sampling_agrees_with_enumeration_on_deviations_top_models_and_intervals():
    X, y = plain(60, 14)
    X[:, 2] = X[:, 0] + 1e-3 * X[:, 2]
    exact, sampled = fit(X, y), fit(X, y, method="sample", draws=400_000)
    assert (exact.model_.method, exact.model_.inclusion_error) == ("enumerate", 0)
    assert_allclose(sampled.summary()["sd"], exact.summary()["sd"], rtol=0.08)
    assert_allclose(sampled.predict_interval(X[:9]), exact.predict_interval(X[:9]), atol=0.03)
    found, known = sampled.model_.top_models(5), exact.model_.top_models(5)
    assert list(found["columns"]) == list(known["columns"])
    assert_allclose(found["probability"], known["probability"], rtol=0.05)


def test_the_marginal_likelihood_of_a_fixed_model_is_the_stated_integral():
    X, y = plain(7, 2)
    centred = X - X.mean(axis=0)
    shape = np.eye(7) + 3 * centred @ np.linalg.pinv(centred)
    levels, log_variances = np.linspace(-40, 40, 4001), np.linspace(-6, 10, 161)
    densities = [
        stats.multivariate_normal(cov=np.exp(v) * shape).pdf(y - levels[:, None])
        for v in log_variances
    ]
    integral = integrate.trapezoid(integrate.trapezoid(densities, levels), log_variances)
    model = fit(X, y, g=3, always=[0, 1], method="sample").model_
    assert model.evidence().log_marginal == pytest.approx(np.log(integral), abs=1e-6)
    assert list(model.top_models()["probability"]) == [1]


def test_a_fixed_model_under_a_vague_prior_is_least_squares():
    X, y = plain()
    slopes = np.linalg.lstsq(np.column_stack([np.ones(len(y)), X]), y)[0]
    assert_allclose(fit(X, y, g=1e12, always=range(6)).summary()["mean"], slopes[1:])


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_do_not_matter(unit):
    X, y = plain()
    base, scaled = fit(X, y), fit((X + 1e4) / unit, y * unit)
    assert_allclose(scaled.summary()["inclusion"], base.summary()["inclusion"])
    assert_allclose(
        scaled.predict_interval((X + 1e4) / unit), base.predict_interval(X) * unit, 1e-6
    )


def test_a_constant_column_is_left_out_and_a_constant_target_is_predicted():
    X, y = plain()
    summary = fit(np.column_stack([X, np.ones(len(y))]), y).summary()
    assert_allclose(summary, np.vstack([fit(X, y).summary(), [0, 0, 0, np.nan]]))
    flat = fit(X, np.full(len(y), 2.5))
    assert_allclose(flat.predict_interval(X), 2.5)
    assert flat.model_.evidence().log_marginal is None
    assert_allclose(fit(np.ones((len(y), 1)), y).predict([[1.0]]), y.mean())


def test_more_columns_than_rows_need_a_sparse_prior():
    X, _ = plain(30, 80)
    y = 3 * X[:, 0] - 2 * X[:, 1] + 0.3 * np.random.default_rng(2).normal(size=30)
    settings = {"g": "bric", "draws": 400_000}
    inclusion = fit(X, y, prior="beta_binomial", prior_size=3, **settings).summary()["inclusion"]
    assert list(np.flatnonzero(inclusion > 0.5)) == [0, 1]
    with pytest.warns(cb.CombinatorWarning) as caught:
        fit(X, y, prior="uniform", draws=1000)
    assert ["overfit" in str(w.message) for w in caught] == [True, False]
    assert "chains disagree" in str(caught[1].message)


@pytest.mark.filterwarnings("error::combinator.CombinatorWarning")
def test_the_default_prior_suits_more_columns_than_rows():
    X, _ = plain(230, 80)
    truth = 3 * X[:, 0] - 2 * X[:, 1]
    model = fit(X[:30], truth[:30] + np.random.default_rng(2).normal(size=30), draws=200_000)
    assert list(np.flatnonzero(model.summary()["inclusion"] > 0.9)) == [0, 1]
    assert np.std(model.predict(X[30:]) - truth[30:]) < 0.7


def test_the_seed_decides_the_sample():
    one, same, other = (fit(*plain(), seed=s, method="sample", draws=20_000) for s in (1, 1, 2))
    assert one.summary().equals(same.summary())
    assert not one.summary().equals(other.summary())


@pytest.mark.parametrize("method", ["enumerate", "sample"])
def test_a_fit_can_be_cancelled_midway(method):
    X, y = plain(columns=20)
    progress = Progress(listener=lambda _: progress.cancelled.set())
    learner = cb.learner("linear_bma", method=method)
    with pytest.raises(Cancelled):
        learner.fit(cb.Data(cb.Features.of(X), y), cb.Context(progress=progress))
    assert 0 < progress.done < 0.3


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        ((40, 6), {"always": ["x9"]}, 'always: the table has no column "x9"'),
        ((40, 6), {"prior_size": 2}, "prior_size: it applies only"),
        ((40, 6), {"prior": "beta_binomial", "prior_size": 6}, "prior_size: must be below 6"),
        ((40, 26), {"method": "enumerate"}, "method: at most 25"),
        ((5, 2001), {}, "at most 2,000 columns"),
        ((3, 2), {}, "needs 4 rows, but has 3"),
        ((6, 4), {"always": range(4)}, "needs 7 rows for the 4 regressors"),
    ],
)
def test_what_cannot_be_fitted_is_refused(shape, settings, message):
    with pytest.raises((cb.SpecError, cb.DataError), match=message):
        fit(*plain(*shape), **settings)


def test_the_kernels_are_imported_only_for_a_fit():
    script = "import sys, combinator_linear as own; sys.exit(hasattr(own.bma, 'kernels'))"
    subprocess.run([sys.executable, "-c", script], check=True)
