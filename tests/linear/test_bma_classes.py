"""`linear_bma` for two classes, and `g="bic"`, against one statsmodels fit for each subset."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import integrate, special

import combinator as cb
from tests.reference import Case


def table(rows=200, width=4, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, width))).add_prefix("x")
    X["x1"] = X.x0 + 0.4 * X.x1
    return X, (rng.random(rows) < special.expit(X.x0 - 0.4 * X.x2 - 0.5)).astype(int).to_numpy()


def fitted(X, y, rows=None, positive=None, **settings):
    learner = cb.learner("linear_bma", **settings)
    return cb.Classifier(learner, positive=positive, random_state=0).fit(X, y, **(rows or {}))


def brute_force(blocks, fit, log_weight=lambda fit, mask: -fit.bic / 2):
    """Inclusion, means, standard deviations and fitted values."""
    values, widths = np.column_stack(blocks).astype(float), [block.shape[1] for block in blocks]
    masks = np.array(list(product([False, True], repeat=len(blocks))))
    means, variances = np.zeros((2, len(masks), values.shape[1]))
    scores, predictions = [], []
    for number, mask in enumerate(masks):
        inside = np.repeat(mask, widths)
        found = fit(np.column_stack([np.ones(len(values)), values[:, inside]]))
        means[number, inside], variances[number, inside] = found.params[1:], found.bse[1:] ** 2
        scores.append(log_weight(found, mask))
        predictions.append(found.predict())
    weights = special.softmax(scores)
    sd = np.sqrt(weights @ (variances + means**2) - (weights @ means) ** 2)
    return np.repeat(weights @ masks, widths), weights @ means, sd, weights @ predictions


def singly(X):
    return [X[[name]] for name in X]


def logits(y):
    return lambda columns: sm.Logit(y, columns).fit(disp=0)


def test_bic_agrees_with_brute_force_and_levels_enter_together():
    X, y = table()
    kind = np.random.default_rng(1).choice(list("abc"), len(X), p=[0.5, 0.3, 0.2])
    blocks = [*singly(X), np.column_stack([kind == "b", kind == "c"])]
    *expected, chances = brute_force(blocks, logits(y))
    model = fitted(X.assign(kind=kind), y, g="bic")
    summary = model.summary().query("sd > 0")
    assert summary[["inclusion", "mean", "sd"]].T.to_numpy() == pytest.approx(
        np.array(expected), abs=1e-5
    )
    assert model.predict_proba(X.assign(kind=kind))[:, 1] == pytest.approx(chances, abs=1e-6)


def test_bic_agrees_with_the_r_package_bma():
    case = Case("bma_logistic_bic")
    women = case.rows("train")
    model = fitted(women[case.features], women[case.target], g="bic").model_
    case.check(
        inclusion_probability=model.inclusion,
        posterior_mean=model.coefficients,
        posterior_sd=model.sd,
    )


def test_bic_for_values_agrees_with_brute_force():
    X, noisy = table(40)
    y = X.x2.to_numpy() / 4 + noisy
    *expected, values = brute_force(singly(X), lambda columns: sm.OLS(y, columns).fit())
    model = cb.Regressor(cb.learner("linear_bma", g="bic")).fit(X, y)
    assert model.summary().iloc[:, :3].T.to_numpy() == pytest.approx(np.array(expected))
    assert model.predict(X) == pytest.approx(values)


def test_bic_intervals_for_values_are_near_those_of_least_squares():
    X, y = table()
    y = X.x0 + np.random.default_rng(2).normal(size=len(X))
    model = cb.Regressor(cb.learner("linear_bma", g="bic", always=list(X))).fit(X, y)
    expected = sm.OLS(y, sm.add_constant(X)).fit().get_prediction().conf_int(obs=True, alpha=0.1)
    assert np.asarray(model.predict_interval(X, 0.9)) == pytest.approx(expected, abs=1e-3)


def factor(fit, g):
    return (1 + g) ** (-fit.df_model / 2) * np.exp(g / (1 + g) * fit.llr / 2)


@pytest.mark.parametrize(
    ("settings", "weight"),
    [
        ({}, lambda fit, mask: factor(fit, 200)),
        ({"g": "ebl"}, lambda fit, mask: factor(fit, max(fit.llr / max(mask.sum(), 1) - 1, 0))),
        (
            {"g": "hyper"},
            lambda fit, mask: integrate.quad(lambda g: factor(fit, g) * (1 + g) ** -1.5, 0, np.inf)[
                0
            ],
        ),
        (
            {"g": 9.0, "prior": "beta_binomial"},
            lambda fit, mask: factor(fit, 9) / special.comb(4, mask.sum()),
        ),
        (
            {"always": ["x3"], "prior_inclusion": {"x1": 0.8}},
            lambda fit, mask: factor(fit, 200) * 4 ** int(mask[1]) * (mask[3] or 1e-300),
        ),
    ],
)
def test_priors_agree_with_brute_force(settings, weight):
    X, y = table()
    expected = brute_force(singly(X), logits(y), lambda *each: np.log(weight(*each)))[0]
    assert fitted(X, y, **settings).model_.inclusion == pytest.approx(expected, abs=1e-5)


def test_the_sampler_agrees_with_enumeration():
    X, y = table(width=6)
    X["kind"] = np.where(y & (X.x4 > 0.8), "a", np.where(X.x5 > 0, "b", "c"))
    X.loc[:9, "kind"] = "a"
    settings = {"prior": "binomial", "prior_inclusion": {"x3": 0.9}}
    exact, drawn = (fitted(X, y, method=m, **settings) for m in ("enumerate", "sample"))
    assert drawn.model_.method == "sample"
    assert drawn.model_.inclusion == pytest.approx(exact.model_.inclusion, abs=0.03)
    assert drawn.predict_proba(X) == pytest.approx(exact.predict_proba(X), abs=0.01)
    best = [model.model_.top_probabilities[0] for model in (exact, drawn)]
    assert best[1] == pytest.approx(best[0], rel=0.03)


def test_the_summary_is_of_the_positive_class():
    X, y = table()
    labels = np.where(y, "bust", "calm")
    rarer, chosen = fitted(X, labels), fitted(X, labels, positive="calm")
    assert set(rarer.summary()["class"]) == {"bust"}
    assert set(chosen.summary()["class"]) == {"calm"}
    assert rarer.summary()["mean"]["x0"] > 0
    assert chosen.model_.coefficients == pytest.approx(-rarer.model_.coefficients, abs=1e-6)
    assert chosen.predict_proba(X) == pytest.approx(rarer.predict_proba(X), abs=1e-6)


@pytest.mark.filterwarnings("ignore:.*gives the target away")
@pytest.mark.parametrize("how", ["complete", "quasi", "together", "always"])
def test_separation_is_named_and_gives_no_certainty(how):
    X, y = table(120)
    names, always = '"x3"', ["x3"] if how == "always" else []
    if how == "quasi":
        X["x3"] = (y == 1) & (X.x3 > 1)
    elif how == "together":
        y, names = (X.x2 > X.x3).astype(int), '"x2", "x3"'
    else:
        X["x3"] = y
    with pytest.warns(cb.CombinatorWarning, match=f"separated by {names}:") as caught:
        model = fitted(X, y, always=always)
    assert sum("separated" in str(each.message) for each in caught) == 1
    assert model.predict_proba(X).min() > 1e-9
    assert model.summary()["sd"].max() < 3


def test_a_fold_or_a_draw_that_is_separated_by_chance_draws_no_warning():
    X, y = table(120, 3)
    X["rare"] = np.isin(np.arange(120), [*np.flatnonzero(y)[:4], np.argmin(y)])
    for recipe in cb.Stack(["linear_bma", "constant"], cv=3), cb.Bag("linear_bma", 6):
        assert cb.Classifier(recipe, random_state=0).fit(X, y).predict_proba(X).min() > 1e-4


@pytest.mark.filterwarnings("ignore:.*far from the other values")
@pytest.mark.parametrize("cell", [99999, 1e7, 999_999_999])
def test_a_wild_cell_is_not_separation(cell):
    X, y = table()
    X.loc[np.argmax(y), "x0"] = 50  # the row is already certain, so a larger cell adds nothing
    expected = fitted(X, y).summary()
    X.loc[np.argmax(y), "x0"] = cell
    model = fitted(X, y)
    assert not model.model_.separating
    pd.testing.assert_frame_equal(model.summary(), expected, atol=1e-3)


def test_three_classes_are_refused():
    with pytest.raises(cb.SpecError, match="two classes, but the target has 3"):
        fitted(table()[0], np.arange(200) % 3)


def test_weights_are_relative_and_give_the_sandwich():
    X, y = table(1000)
    weight = np.random.default_rng(3).lognormal(0, 0.6, 1000) * np.where(y, 1, 3)
    one, scaled = (
        fitted(X, y, {"sample_weight": weight * k}, g="bic", always=list(X)).model_
        for k in (1, 1e6)
    )
    columns = sm.add_constant(X).to_numpy()
    peer = sm.GLM(y, columns, sm.families.Binomial(), var_weights=weight).fit(cov_type="HC0")
    assert one.coefficients == pytest.approx(peer.params[1:], abs=1e-6)
    assert one.sd == pytest.approx(peer.bse[1:], rel=0.1)
    assert scaled.sd == pytest.approx(one.sd)


@pytest.mark.parametrize("role", ["groups", "time"])
def test_a_column_that_is_constant_within_clusters_counts_the_clusters(role):
    rng, codes = np.random.default_rng(4), np.repeat(np.arange(40), 50)
    shared = rng.normal(size=40)
    X = pd.DataFrame({"own": rng.normal(size=2000), "shared": rng.normal(size=40)[codes]})
    X["shared"] += (0.2 - np.corrcoef(X.shared, shared[codes])[0, 1]) * shared[codes]
    y = rng.random(2000) < special.expit(0.4 * X.own + 1.5 * shared[codes])
    assert fitted(X, y).model_.inclusion.min() > 0.99
    own, by_chance = fitted(X, y, {role: codes}).model_.inclusion
    assert own > 0.99
    assert by_chance < 0.2


def test_it_is_saved_and_explained(tmp_path):
    X, y = table()
    model = fitted(X, y)
    cb.save(model, tmp_path / "model.zip")
    loaded = cb.load(tmp_path / "model.zip")
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    pd.testing.assert_frame_equal(loaded.summary(), model.summary())
    assert cb.importance(model, X, y).index[-1] == "x3"
    assert cb.explain(model, X.head(20)).values.abs().mean().idxmin() == "x3"
