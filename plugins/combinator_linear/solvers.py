"""Fitting any design matrix to `data`: coefficients, and held-out scores where they come cheap.

`design` has a row for each row of `data`, and the penalty is equal on all of its columns.
"auto" chooses no penalty below `least`. `loss` has a log link, or is None for the task's own.
"""

from collections.abc import Callable
from typing import Literal, TypeAlias

import combinator.plugin as cb
from combinator_linear.glm import Glm
from combinator_linear.logistic import Logistic
from combinator_linear.penalty_search import newton_penalty, ridge_penalty, row_weight
from combinator_linear.principal_axes import Axes
from combinator_linear.ridge import Ridge
from combinator_linear.solution import Solution

Penalty: TypeAlias = Literal["auto"] | cb.NonNegative


def solve(
    design: cb.Floats,
    data: cb.Data,
    penalty: Penalty,
    context: cb.Context,
    least: float = 0.0,
    loss: cb.Loss | None = None,
) -> Solution:
    if not (data.n_classes or loss):
        return _solve_ridge(design, data, penalty, context, least)[1]
    return _solve_by_newton(design, data, penalty, context, least, loss)[1]


def can_hold_out(data: cb.Data, request: cb.Request, loss: cb.Loss | None) -> bool:
    if data.n_classes or loss:
        return bool(request.splits)
    return (request.row_by_row or request.leave_one_out) and data.is_independent and len(data) > 1


def solve_holding_out(
    design: cb.Floats,
    data: cb.Data,
    penalty: Penalty,
    request: cb.Request,
    context: cb.Context,
    least: float = 0.0,
    loss: cb.Loss | None = None,
) -> tuple[Solution, cb.Floats]:
    """The fit of all rows, and scores at its penalty from fits that lack the row scored.

    Least squares leaves rows out one at a time. The others follow the request's splits.
    """
    if not (data.n_classes or loss):
        ridge, solution = _solve_ridge(design, data, penalty, context, least)
        return solution, ridge.left_out(solution.penalty)
    problem, solution = _solve_by_newton(design, data, penalty, context, least, loss)

    def fold_scores(split: cb.Split) -> cb.Floats:
        # Without a penalty, only a fold's own axes settle the coefficients that it leaves free.
        fold = problem.on(split.train, same_axes=least > 0 and solution.penalty >= least)
        fold.start_from(solution)
        return fold.scores(solution.penalty, design[split.test])

    return solution, mean_over_splits(fold_scores, data, request, context)


def mean_over_splits(
    fold_scores: Callable[[cb.Split], cb.Floats],
    data: cb.Data,
    request: cb.Request,
    context: cb.Context,
) -> cb.Floats:
    """Each row's mean scores over the splits that hold it out; NaN if none does."""
    parts = []
    for done, split in enumerate(request.splits, start=1):
        context.report(done / (len(request.splits) + 1))
        parts.append(fold_scores(split))
    return cb.average_over_folds(parts, request.splits, len(data))


def _solve_ridge(
    design: cb.Floats, data: cb.Data, penalty: Penalty, context: cb.Context, least: float
) -> tuple[Ridge, Solution]:
    ridge = Ridge(design, data.y, row_weight(data))
    if penalty == "auto":
        penalty = max(least, ridge_penalty(ridge, data, context))
    return ridge, ridge.solve(penalty)


def _solve_by_newton(
    design: cb.Floats,
    data: cb.Data,
    penalty: Penalty,
    context: cb.Context,
    least: float,
    loss: cb.Loss | None,
) -> tuple[Logistic | Glm, Solution]:
    weight = row_weight(data)
    axes = Axes(design, weight)
    problem: Logistic | Glm
    if loss is None:
        problem = Logistic(axes, axes.coordinates(), data.y, weight, data.n_classes, context)
    else:
        problem = Glm(axes, axes.coordinates(), data.y, weight, loss, context)
    if penalty == "auto":
        penalty = max(least, newton_penalty(problem, data, context, least))
    return problem, problem.solve(penalty)
