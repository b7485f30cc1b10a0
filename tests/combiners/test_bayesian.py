"""`bma` against R, and `bmc` against quadrature."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import combinator as cb
from tests.reference import Case
from tests.samples import held_out, regress, values


def test_bic_weights_match_r():
    case = Case("bma_bic_listed")
    train, listed = case.rows("train"), case.settings["models"]
    members = [cb.learner("linear", penalty=0, columns=c) if c else "constant" for c in listed]
    stack = cb.Stack(members, cb.combiner("bma", evidence="bic"))
    model = regress(stack, train[case.features], train[case.target])
    evidence = [member.evidence() for member in model.model_.members.values()]
    weights = np.array(list(model.weights_.values()))
    at_zero, *at_ones = model.predict(np.vstack([np.zeros(10), np.eye(10)]))
    case.check(
        log_likelihood=[e.log_likelihood for e in evidence],
        bic=[e.n_parameters * np.log(len(train)) - 2 * e.log_likelihood for e in evidence],
        weights_bic=weights,
        inclusion_probability=weights @ [[f in c for f in case.features] for c in listed],
        intercept=at_zero,
        posterior_mean=at_ones - at_zero,
        test_predictions=model.predict(case.rows("test")),
    )


def test_a_prior_multiplies_the_evidence():
    X, y = values(12)
    forecasts = dict(zip("abc", (y[:, None] + X).T, strict=True))
    flat = np.array(list(cb.combine(forecasts, y, "bma").weights.values()))
    tilted = cb.combine(forecasts, y, cb.combiner("bma", prior={"c": 0, "b": 3, "a": 1})).weights
    assert_allclose(list(tilted.values()), flat * [1, 3, 0] / (flat @ [1, 3, 0]))


@pytest.mark.parametrize(("evidence", "named"), [("bic", "tree"), ("marginal", "linear")])
def test_a_member_without_the_evidence_is_named(evidence, named):
    with pytest.raises(cb.SpecError, match=f'the member "{named}" gives no'):
        regress(cb.Stack(["linear", "tree"], cb.combiner("bma", evidence=evidence)), *values())


@pytest.mark.parametrize("concentration", [1.0, 4.0])
@pytest.mark.parametrize(("rows", "has_classes"), [(15, 0), (400, 0), (40, 1), (1500, 1)])
def test_bmc_is_the_posterior_mean(rows, has_classes, concentration):
    X, y = values(rows)
    members, weight = y[:, None] + X * [1, 1.5, 3], np.linspace(0.5, 1.5, rows)
    first, second = np.meshgrid(*[(np.arange(90) + 1 / 3) / 90] * 2)
    grid = np.stack([first, second, 1 - first - second]).reshape(3, -1)
    grid = grid[:, grid[2] > 0]
    if has_classes:
        y, members = (y > 0).astype(int), special.expit(np.stack([-members, members], axis=2))
        logs = weight @ np.log(members[np.arange(rows), :, y] @ grid)
    else:
        logs = -rows / 2 * np.log(weight @ (members @ grid - y[:, None]) ** 2)
    exact = grid @ special.softmax(logs + (concentration - 1) * np.log(grid).sum(axis=0))
    bmc = cb.combiner("bmc", concentration=concentration)
    assert_allclose(bmc.fit(held_out(members, y, weight), cb.Context()).weights, exact, atol=0.012)
