"""Ridge and logistic regression on a sparse table, by Newton's method and conjugate gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special
from scipy.sparse.linalg import LinearOperator, cg

import combinator.plugin as cb
from combinator_linear.logistic import ABSENT_SCORE
from combinator_linear.penalty_search import FOLDS, UNTUNED_PENALTY, row_weight, search_path
from combinator_linear.solution import Solution

# Multiples of the mean squared length of a row or a column, whichever is longer.
PENALTIES = np.logspace(3, -5, 17)
# What is left of the gradient at the start: for a model, and while choosing its penalty.
CONVERGED, ROUGHLY_CONVERGED = 1e-8, 1e-4
MOST_STEPS, MOST_INNER_STEPS, MOST_HALVINGS = 50, 500, 30
PROBES = 4


class SparseFit:
    """The objectives of `Ridge` and `Logistic`. Every fit begins where the last one ended.

    parameters : (1 + columns, scores), the first row being the scores at the columns' means.
    """

    def __init__(self, design: Any, data: cb.Data, context: cb.Context) -> None:
        self.design, self.n_classes, self.context = design, data.n_classes, context
        self.weight = row_weight(data)[:, None]
        self.centre = design.T @ self.weight[:, 0] / self.weight.sum()
        squares = design.power(2).T @ self.weight[:, 0] - self.weight.sum() * self.centre**2
        self.squares = np.r_[self.weight.sum(), np.maximum(squares, 0)][:, None]
        self.present = np.unique(data.y) if data.n_classes else np.zeros(1, int)
        self.offset = 0.0 if data.n_classes else float(data.y[0])
        self.targets = self._targets(data.y)
        self.parameters = np.zeros((1 + design.shape[1], len(self.present)))
        mean = np.average(self.targets, axis=0, weights=self.weight[:, 0])
        self.parameters[0] = np.log(mean) - np.log(mean).mean() if data.n_classes else mean
        self.first_slope = np.linalg.norm(self._gradient(0.0))

    def solve(self, penalty: float) -> Solution:
        """The effective number of parameters is estimated from a few random probes."""
        intercept, coefficients = self.line(penalty)
        loss = self._loss(self._scores(self.parameters), self.targets, self.weight)
        loss /= self.weight.sum()
        variance = max(2 * loss, np.finfo(float).tiny)
        likelihood = -loss if self.n_classes else -(np.log(2 * np.pi * variance) + 1) / 2
        rng, unpenalised = self.context.child("probes").rng(), self._curvature(0.0)
        probes = (rng.choice([-1.0, 1.0], self.parameters.shape) for _ in range(PROBES))
        trace = sum(np.vdot(z, self._divided(unpenalised(z), penalty, 1e-3)) for z in probes)
        count = float(trace) / PROBES + (not self.n_classes)
        return Solution(intercept, coefficients, penalty, float(likelihood), count)

    def line(self, penalty: float) -> tuple[cb.Floats, cb.Floats]:
        """The intercept and coefficients, shaped as in a `Solution`."""
        self._descend(penalty, CONVERGED)
        slopes = self.parameters[1:]
        level = self.parameters[0] - self.centre @ slopes
        if not self.n_classes:
            return level[0] + self.offset, slopes[:, 0].copy()
        intercept = np.full(self.n_classes, ABSENT_SCORE)
        coefficients = np.zeros((len(slopes), self.n_classes))
        intercept[self.present], coefficients[:, self.present] = level, slopes
        if self.n_classes == 2:
            return intercept @ [-1, 1], coefficients @ [-1, 1]
        return intercept, coefficients

    def test_error(self, penalty: float, design: Any, data: cb.Data) -> float:
        """Rows of a class that is absent here count for nothing."""
        self._descend(penalty, ROUGHLY_CONVERGED)
        scores = self._scores(self.parameters, design)
        return self._loss(scores, self._targets(data.y), row_weight(data)[:, None])

    def _targets(self, y: cb.Array) -> cb.Floats:
        targets = y[:, None] == self.present if self.n_classes else y[:, None] - self.offset
        return np.asarray(targets, dtype=np.float64)

    def _scores(self, parameters: cb.Floats, design: Any = None) -> cb.Floats:
        moves = (self.design if design is None else design) @ parameters[1:]
        return np.asarray(moves + (parameters[0] - self.centre @ parameters[1:]))

    def _loss(self, scores: cb.Floats, targets: cb.Floats, weight: cb.Floats) -> float:
        if self.n_classes:
            return -float(np.sum(weight * targets * special.log_softmax(scores, axis=1)))
        return float(np.sum(weight * (scores - targets) ** 2)) / 2

    def _means(self) -> cb.Floats:
        scores = self._scores(self.parameters)
        return special.softmax(scores, axis=1) if self.n_classes else scores

    def _pulled(self, by_row: cb.Floats, parameters: cb.Floats, penalty: float) -> cb.Floats:
        pulls = self.weight * by_row
        total = pulls.sum(axis=0)
        slopes = self.design.T @ pulls - self.centre[:, None] * total + penalty * parameters[1:]
        return np.vstack([total, slopes])

    def _gradient(self, penalty: float) -> cb.Floats:
        return self._pulled(self._means() - self.targets, self.parameters, self._each(penalty))

    def _each(self, penalty: float) -> float:
        """Two classes each hold half of the one vector that is penalised."""
        return 2 * penalty if len(self.present) == 2 else penalty

    def _curvature(self, penalty: float) -> Callable[[cb.Floats], cb.Floats]:
        means = self._means()

        def times(step: cb.Floats) -> cb.Floats:
            moves = self._scores(step)
            if self.n_classes:
                moves = means * (moves - np.sum(means * moves, axis=1, keepdims=True))
            return self._pulled(moves, step, self._each(penalty))

        return times

    def _divided(self, gradient: cb.Floats, penalty: float, tolerance: float) -> cb.Floats:
        """The inverse of the Hessian, times `gradient`."""
        times, shape, size = self._curvature(penalty), gradient.shape, (gradient.size,) * 2
        # With more columns than rows, scaling them would only spread the Hessian's few values.
        lengths = self.squares if len(self.squares) <= len(self.targets) else self.squares.mean()
        diagonal = np.broadcast_to(lengths + penalty, shape).copy()
        diagonal[0] = self.squares[0]
        hessian = LinearOperator(size, lambda v: times(v.reshape(shape)).ravel(), dtype=float)
        scaling = LinearOperator(size, lambda v: v / diagonal.ravel(), dtype=float)
        step = cg(hessian, gradient.ravel(), rtol=tolerance, maxiter=MOST_INNER_STEPS, M=scaling)[0]
        return np.asarray(step).reshape(shape)

    def _objective(self, parameters: cb.Floats, penalty: float) -> float:
        loss = self._loss(self._scores(parameters), self.targets, self.weight)
        return loss + self._each(penalty) * float(np.sum(parameters[1:] ** 2)) / 2

    def _descend(self, penalty: float, tolerance: float) -> None:
        for _ in range(MOST_STEPS):
            self.context.report()
            gradient = self._gradient(penalty)
            slope, enough = float(np.linalg.norm(gradient)), tolerance * self.first_slope
            if slope <= enough or not self.squares[1:].any():
                return
            accuracy = max(float(enough / slope / 2), 0.05 if self.n_classes else 0.0)
            step = self._divided(gradient, penalty, accuracy)
            allowed = self._objective(self.parameters, penalty) * (1 + 1e-13)
            trials = (self.parameters - step / 2**halvings for halvings in range(MOST_HALVINGS))
            better = next((t for t in trials if self._objective(t, penalty) <= allowed), None)
            if better is None:
                return
            self.parameters = better


def sparse_penalty(fit: SparseFit, data: cb.Data, context: cb.Context) -> float:
    """The penalty with the least error on folds."""
    folds = [
        (SparseFit(fit.design[train], data.take(train), context), fit.design[test], data.take(test))
        for train, test in cb.inner_splits(data, FOLDS, context)
    ]
    size = float(fit.squares[1:].sum()) / min(fit.design.shape)
    if not (folds and size):
        return UNTUNED_PENALTY
    return search_path(
        lambda penalty: sum(fold.test_error(penalty, *rows) for fold, *rows in folds),
        size * PENALTIES,
    )
