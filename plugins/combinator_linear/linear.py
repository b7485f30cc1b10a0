"""The learner `linear`."""

from typing import Any

import attrs

import combinator.plugin as cb
from combinator_linear.log_link import LogLinearModel, check_loss, log_link_of, means
from combinator_linear.models import LinearModel, LogisticModel, bounds_of, probabilities
from combinator_linear.solution import Solution
from combinator_linear.solvers import (
    Penalty,
    can_hold_out,
    mean_over_splits,
    solve,
    solve_holding_out,
)
from combinator_linear.sparse_fit import SparseFit, sparse_penalty
from combinator_linear.standardised import Standardised, scaled_sparse, standardised


@attrs.frozen
class Linear(cb.Learner):
    """Least squares for values, logistic regression for classes.

    Parameters
    ----------
    penalty : float or "auto", default "auto"
        A ridge penalty on standardised columns, with weights at mean 1; the intercept is free.
        It is scikit-learn's `alpha` for values and 1 / `C` for classes, and 0 is no penalty.
        "auto" chooses it by leave-one-out error, or on folds when there are groups or times
        or the table is held sparse.
    bounded : bool, default False
        Whether each column's line levels off where a cell begins to draw a `RangeWarning`.
    loss : Loss or str, optional
        "poisson", "gamma" or "tweedie" makes it a generalised linear model under a log link.

    Examples
    --------
    >>> import combinator as cb
    >>> model = cb.Regressor(cb.learner("linear", penalty=0)).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[10]]).round(6)
    array([21.])
    """

    penalty: Penalty = "auto"
    bounded: bool = attrs.field(default=False, kw_only=True)
    loss: cb.Loss | None = attrs.field(default=None, kw_only=True)

    @property
    def traits(self) -> cb.Traits:
        tasks = self.loss.tasks if self.loss else cb.Traits().tasks
        return cb.Traits(tasks=tasks, weights=True, counts=True, sparse=not log_link_of(self.loss))

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        log_link_of(self.loss)

    def check(self, data: cb.Data) -> None:
        check_loss(self.loss, data)

    def fit(self, data: cb.Data, context: cb.Context) -> LinearModel | LogLinearModel:
        if self._stays_sparse(data):
            return fit_sparse(data, self.penalty, context, bounded=self.bounded)
        design = standardised(data.x)
        loss = log_link_of(self.loss)
        solution = solve(design.values, data, self.penalty, context, loss=loss)
        model = linear_model(solution, design, data, self.bounded)
        return LogLinearModel(model) if loss else model

    def hold_out(
        self, data: cb.Data, request: cb.Request, context: cb.Context
    ) -> cb.HeldOutFit | None:
        if self._stays_sparse(data) and not request.leave_one_out:
            return hold_out_sparse(data, self.penalty, request, context, bounded=self.bounded)
        loss = log_link_of(self.loss)
        if not can_hold_out(data, request, loss):
            return None
        design = standardised(data.x)
        solution, scores = solve_holding_out(
            design.values, data, self.penalty, request, context, loss=loss
        )
        model = linear_model(solution, design, data, self.bounded)
        if loss:
            return cb.HeldOutFit(means(scores), LogLinearModel(model))
        if data.n_classes:
            return cb.HeldOutFit(probabilities(scores), model, scores)
        return cb.HeldOutFit(scores, model, row_by_row=True)

    def restore(self, state: cb.State) -> LinearModel | LogLinearModel:
        if "link" in state:
            return LogLinearModel(LinearModel(**{k: v for k, v in state.items() if k != "link"}))
        return LogisticModel(**state) if "labels" in state else LinearModel(**state)

    def _stays_sparse(self, data: cb.Data) -> bool:
        """Without a penalty, only the dense solver settles the coefficients that are left free."""
        return data.x.is_sparse and self.penalty != 0 and not log_link_of(self.loss)


def fit_sparse(
    data: cb.Data, penalty: Penalty, context: cb.Context, *, bounded: bool, standardise: bool = True
) -> LinearModel:
    design = scaled_sparse(data.x, standardise)
    fit = SparseFit(design.values, data, context)
    chosen = sparse_penalty(fit, data, context) if penalty == "auto" else penalty
    return linear_model(fit.solve(chosen), design, data, bounded)


def hold_out_sparse(
    data: cb.Data,
    penalty: Penalty,
    request: cb.Request,
    context: cb.Context,
    *,
    bounded: bool,
    standardise: bool = True,
) -> cb.HeldOutFit:
    """The penalty is chosen once, and serves every fold."""
    model = fit_sparse(data, penalty, context, bounded=bounded, standardise=standardise)
    design = scaled_sparse(data.x, standardise).values

    def fold_scores(split: cb.Split) -> cb.Floats:
        fold = SparseFit(design[split.train], data.take(split.train), context)
        intercept, coefficients = fold.line(model.penalty)
        scores: cb.Floats = design[split.test] @ coefficients + intercept
        return scores

    scores = mean_over_splits(fold_scores, data, request, context)
    if data.n_classes:
        return cb.HeldOutFit(probabilities(scores), model, scores)
    return cb.HeldOutFit(scores, model)


def linear_model(
    solution: Solution, design: Standardised, data: cb.Data, bounded: bool
) -> LinearModel:
    solution = solution.unscaled(design.centre, design.factor)
    n_drawn = len(data) if data.counts is None else int(data.counts.sum())
    fields: dict[str, Any] = {
        "names": data.x.names,
        "intercept": solution.intercept if data.n_classes > 2 else float(solution.intercept),
        "coefficients": solution.coefficients,
        "penalty": float(solution.penalty),
        "log_likelihood": n_drawn * solution.mean_log_likelihood,
        "n_parameters": solution.n_parameters,
        "bounds": data.x.prepared("linear.bounds", bounds_of) if bounded else None,
    }
    if not data.n_classes:
        return LinearModel(**fields)
    return LogisticModel(**fields, labels=tuple(map(str, data.labels or range(data.n_classes))))
