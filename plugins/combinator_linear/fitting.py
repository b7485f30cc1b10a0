"""Fitting any design matrix to `data`: coefficients, and held-out scores where they come cheap.

`design` has a row for each row of `data`, and the penalty is equal on all of its columns.
"""

from typing import Literal, TypeAlias

import numpy as np

import combinator as cb
from combinator_linear.logistic import Logistic
from combinator_linear.ridge import Ridge
from combinator_linear.solution import Solution
from combinator_linear.tuning import logistic_penalty, ridge_penalty, row_weight

Penalty: TypeAlias = Literal["auto"] | cb.NonNegative


def solve(design: cb.Floats, data: cb.Data, penalty: Penalty, context: cb.Context) -> Solution:
    if not data.n_classes:
        return _solve_ridge(Ridge(design, data.y, row_weight(data)), data, penalty, context)
    logistic = Logistic(design, data.y, row_weight(data), data.n_classes, context)
    if penalty == "auto":
        penalty = logistic_penalty(logistic, data, context)
    return logistic.solve(penalty)


def can_hold_out(data: cb.Data, request: cb.Request) -> bool:
    if data.n_classes:
        return bool(request.splits)
    return (request.row_by_row or request.leave_one_out) and data.is_independent and len(data) > 1


def solve_holding_out(
    design: cb.Floats, data: cb.Data, penalty: Penalty, request: cb.Request, context: cb.Context
) -> tuple[Solution, cb.Floats]:
    """The fit of all rows, and scores at its penalty from fits that lack the row scored.

    Values are left out one at a time. Classes follow the request's splits; a row's scores are NaN
    if it is never held out, and their mean if it is held out more than once.
    """
    weight = row_weight(data)
    if not data.n_classes:
        ridge = Ridge(design, data.y, weight)
        solution = _solve_ridge(ridge, data, penalty, context)
        return solution, ridge.left_out(solution.penalty)
    solution = solve(design, data, penalty, context)
    totals, times = np.zeros((len(data), *np.shape(solution.intercept))), np.zeros(len(data))
    for done, (train, test) in enumerate(request.splits, start=1):
        context.report(done / (len(request.splits) + 1))
        fold = Logistic(design[train], data.y[train], weight[train], data.n_classes, context)
        fold.start_from(solution)
        totals[test] += fold.solve(solution.penalty).scores(design[test])
        times[test] += 1
    return solution, (totals.T / np.where(times, times, np.nan)).T


def _solve_ridge(ridge: Ridge, data: cb.Data, penalty: Penalty, context: cb.Context) -> Solution:
    return ridge.solve(ridge_penalty(ridge, data, context) if penalty == "auto" else penalty)
