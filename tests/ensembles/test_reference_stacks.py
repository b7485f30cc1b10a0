"""Stacks against R's SuperLearner, and weights from log densities against R's loo."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import combinator as cb
from combinator.bundled.combiners.solvers import log_score_on_simplex
from tests.reference import Case
from tests.samples import classify, held_out, regress

LEAST_SQUARES = {
    "nnls_raw": "nnls",
    "nnls_normalised": cb.combiner("nnls", normalize=True),
    "simplex": "simplex",
}


def member(kind, columns, alpha=None, **_):
    if kind == "mean":
        return "constant"
    # The reference penalises raw columns, where `linear` penalises standardised ones.
    return cb.Select(Ridge(alpha) if kind == "ridge" else cb.learner("linear", penalty=0), columns)


def stack_of(case, combiner):
    cv = "loo"
    if column := case.settings["fold_column"]:
        fold = case.rows("train")[column].to_numpy()
        cv = [(fold != each, fold == each) for each in np.unique(fold)]
    members = {spec["name"]: member(**spec) for spec in case.settings["members"]}
    return cb.Stack(members, combiner, cv, keep_all=True)


@pytest.mark.parametrize("method", LEAST_SQUARES)
@pytest.mark.parametrize("name", ["stack_kfold", "stack_weighted", "stack_loo"])
def test_stacked_regression(name, method):
    case = Case(name)
    train, new = case.rows("train"), case.rows("test")[case.features]
    y, weight = train[case.target], train.get(case.settings["weight_column"])
    stack = stack_of(case, LEAST_SQUARES[method])
    model = regress(stack, train[case.features], y, sample_weight=weight)

    predictions, weights = model.held_out_.to_numpy(), list(model.weights_.values())
    rmse = model.summary()["loss"].drop("ensemble")
    weight = 1.0 if weight is None else weight
    case.check(
        oof_first_rows=predictions[:10],
        oof_rmse=rmse,
        cv_risk=rmse**2 * np.mean(weight),
        test_member_predictions=model.predict_members(new),
        **{
            f"weights_{method}": weights,
            f"risk_{method}": np.mean(weight * (y - predictions @ weights) ** 2),
            f"test_predictions_{method}": model.predict(new),
        },
    )


def test_stacked_probabilities():
    case = Case("stack_binary_logloss")
    train, new = case.rows("train"), case.rows("test")[case.features]
    y = train[case.target].to_numpy()
    model = classify(stack_of(case, "simplex"), train[case.features], y)

    chances, weights = model.held_out_.to_numpy()[:, 1::2], list(model.weights_.values())
    mixed = chances @ weights
    case.check(
        oof_first_rows=chances[:10],
        cv_log_loss=model.summary()["loss"].drop("ensemble"),
        weights_simplex=weights,
        log_loss_simplex=-np.log(np.where(y, mixed, 1 - mixed)).mean(),
        test_member_probabilities=model.predict_members(new).to_numpy()[:, 1::2],
        test_probabilities=model.predict_proba(new)[:, 1],
    )


def test_stacking_of_predictive_densities():
    case = Case("lpd_weights")
    densities = np.exp(case.table[case.features].to_numpy())
    weights = log_score_on_simplex(densities, np.ones(len(densities)))
    case.check(weights_stacking=weights, log_score_stacking=np.log(densities @ weights).sum())


def test_pseudo_bma_of_predictive_densities():
    case = Case("lpd_weights")
    # Every density is below 1, so it can stand as the probability of the class that came true.
    densities = np.exp(case.table[case.features].to_numpy())
    shown = held_out(np.stack([1 - densities, densities], axis=2), np.ones(len(densities), int))
    case.check(
        elpd=-len(densities) * shown.mean_errors(),
        weights_pseudobma=cb.combiner("bma").fit(shown, cb.Context()).weights,
    )
