"""Penalised logistic regression for any number of classes, by Newton's method."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

import combinator.plugin as cb
from combinator_linear.hessian import Hessian, is_formed_whole
from combinator_linear.principal_axes import Axes
from combinator_linear.solution import Solution

# Separable classes have no unpenalised optimum, so each axis has at least this share of its own
# squared length as a penalty. Other fits move by about as little.
LEAST_PENALTY = 1e-11
# The gain that a Newton step still promises, as a share of the objective.
CONVERGED = 1e-16
ROUGHLY_CONVERGED = 1e-4
# A Hessian serves further steps while each promises less than this share of the last one's gain.
STILL_QUICK = 0.05
MOST_STEPS = 400
MOST_HALVINGS = 60
# The scores of the classes present sum to 0, so an absent class has probability below e^this.
ABSENT_SCORE = -36.0


class _Point(NamedTuple):
    """parameters : (scores, 1 + axes). probabilities : (classes present, rows)."""

    parameters: cb.Floats
    probabilities: cb.Floats
    loss: float

    def objective(self, penalties: cb.Floats) -> float:
        return self.loss + float(np.sum(penalties * self.parameters**2)) / 2


class Logistic:
    """Minimises Σ weight × log loss + penalty × |coefficients|² / 2, with free intercepts.

    Two classes share one coefficient vector; more have one each. Every fit begins where the last
    one ended, so a falling run of penalties is cheap.

    basis : these rows' coordinates on `axes`.
    """

    def __init__(
        self,
        axes: Axes,
        basis: cb.Floats,
        y: cb.Ints,
        weight: cb.Floats,
        n_classes: int,
        context: cb.Context,
    ) -> None:
        self.weight, self.n_classes, self.context = weight, n_classes, context
        self.present, self.codes = np.unique(y, return_inverse=True)
        self.axes, self.basis = axes, basis
        count = len(self.present)
        self.contrasts = np.array([[-0.5], [0.5]]) if count == 2 else linalg.helmert(count).T
        self.targets = np.ascontiguousarray(self.contrasts[self.codes].T)
        self.to_scores = self.contrasts.T / np.sum(self.contrasts**2, axis=0)[:, None]
        parameters = np.zeros((count - 1, self.basis.shape[1]))
        parameters[:, 0] = self.to_scores @ np.log(np.bincount(self.codes, weight))
        self.point = self._evaluate(parameters)
        self._latest: Hessian | None = None

    @property
    def has_left_out_error(self) -> bool:
        return len(self.present) > 1 and is_formed_whole(*self.point.parameters.shape)

    def on(self, rows: cb.Ints, *, same_axes: bool) -> "Logistic":
        """The problem on some rows of the axes' design. Under a penalty, any axes give one fit."""
        weight, y = self.weight[rows], self.present[self.codes[rows]]
        axes = self.axes if same_axes else Axes(self.axes.design[rows], weight)
        basis = self.basis[rows] if same_axes else axes.coordinates()
        return Logistic(axes, basis, y, weight, self.n_classes, self.context)

    def start_from(self, solution: Solution) -> None:
        """Begin the next fit at a solution for other rows. Its result stays the same."""
        at_centre = solution.scores(self.axes.centre)
        along_axes = self.axes.directions.T @ solution.coefficients
        by_class = np.concatenate([at_centre[None], along_axes]).T
        if self.n_classes == 2:
            by_class = np.array([np.zeros_like(by_class), by_class])
        self.point = self._evaluate(self.to_scores @ by_class[self.present])

    def solve(self, penalty: float) -> Solution:
        n_parameters = 0.0
        if len(self.present) > 1:
            self._descend(penalty, CONVERGED)
            n_parameters = self._hessian(penalty).effective_parameters()
        intercept, coefficients = self._for_every_class()
        mean_loss = self.point.loss / float(self.weight.sum())
        return Solution(intercept, coefficients, penalty, -mean_loss, n_parameters)

    def scores(self, penalty: float, design: cb.Floats) -> cb.Floats:
        """What the solution gives other rows."""
        if len(self.present) > 1:
            self._descend(penalty, CONVERGED)
        intercept, coefficients = self._for_every_class()
        return design @ coefficients + intercept

    def _for_every_class(self) -> tuple[cb.Floats, cb.Floats]:
        intercept = np.full(self.n_classes, ABSENT_SCORE)
        coefficients = np.zeros((len(self.axes.centre), self.n_classes))
        intercept[self.present], coefficients[:, self.present] = self._by_class()
        if self.n_classes == 2:
            intercept, coefficients = intercept @ [-1, 1], coefficients @ [-1, 1]
        return intercept, coefficients

    def test_error(self, penalty: float, design: cb.Floats, y: cb.Ints, weight: cb.Floats) -> float:
        """The weighted sum of log losses on those other rows whose class is present here."""
        self._descend(penalty, ROUGHLY_CONVERGED)
        intercept, coefficients = self._by_class()
        known = np.isin(y, self.present)
        scores = (design @ coefficients + intercept)[known].T
        return _softmax_loss(scores, np.searchsorted(self.present, y[known]), weight[known])[1]

    def left_out_error(self, penalty: float) -> float:
        """The weighted sum of leave-one-out log losses, taking one Newton step for each refit."""
        self._descend(penalty, ROUGHLY_CONVERGED)
        moves = self._hessian(penalty).left_out_moves(self._pulls())
        scores = self.contrasts @ (self.point.parameters @ self.basis.T + moves)
        return _softmax_loss(scores, self.codes, self.weight)[1]

    def _by_class(self) -> tuple[cb.Floats, cb.Floats]:
        """Intercepts and coefficients on the design, for the classes present."""
        parameters = self.contrasts @ self.point.parameters
        coefficients = self.axes.directions @ parameters[:, 1:].T
        return parameters[:, 0] - self.axes.centre @ coefficients, coefficients

    def _evaluate(self, parameters: cb.Floats) -> _Point:
        scores = np.dot(self.contrasts, parameters @ self.basis.T)
        return _Point(parameters, *_softmax_loss(scores, self.codes, self.weight))

    def _pulls(self) -> cb.Floats:
        """(scores, rows) derivatives of the weighted loss."""
        pulls: cb.Floats = self.weight * (
            self.contrasts.T @ self.point.probabilities - self.targets
        )
        return pulls

    def _penalties(self, penalty: float) -> cb.Floats:
        penalties: cb.Floats = np.r_[0.0, np.maximum(penalty, LEAST_PENALTY * self.axes.lengths**2)]
        return penalties

    def _hessian(self, penalty: float) -> Hessian:
        """At `point`."""
        damped, probabilities = self._penalties(penalty), self.point.probabilities
        # The intercept's curvature vanishes once every row is certain.
        damped[0] = 1e-3 * LEAST_PENALTY * self.weight.sum()
        if self._latest is None or self._latest.probabilities is not probabilities:
            self._latest = Hessian(self.basis, self.weight, self.contrasts, probabilities, damped)
        else:
            self._latest = self._latest.with_penalties(damped)
        return self._latest

    def _descend(self, penalty: float, tolerance: float) -> None:
        """Move `point` to the optimum."""
        penalties, hessian = self._penalties(penalty), self._hessian(penalty)
        last_gain = np.inf
        for _ in range(MOST_STEPS):
            self.context.report()
            gradient = self._pulls() @ self.basis + penalties * self.point.parameters
            step = hessian.solve(gradient)
            if np.vdot(gradient, step) / 2 > STILL_QUICK * last_gain:
                hessian = self._hessian(penalty)
                step = hessian.solve(gradient)
            last_gain = float(np.vdot(gradient, step)) / 2
            is_done = last_gain <= tolerance * self.point.objective(penalties)
            if is_done or not self._step(step, penalties):
                break

    def _step(self, step: cb.Floats, penalties: cb.Floats) -> bool:
        """Take the step, halved until it does no harm beyond rounding. False if none will do."""
        allowed = self.point.objective(penalties) * (1 + 1e-13) + 1e-16 * self.weight.sum()
        for halvings in range(MOST_HALVINGS):
            trial = self._evaluate(self.point.parameters - step / 2**halvings)
            if trial.objective(penalties) <= allowed:
                self.point = trial
                return True
        return False


def _softmax_loss(scores: cb.Floats, codes: cb.Ints, weight: cb.Floats) -> tuple[cb.Floats, float]:
    """Probabilities and the weighted sum of log losses, from (classes, rows) scores."""
    scores = scores - scores.max(axis=0)
    powers = np.exp(scores)
    total = powers.sum(axis=0)
    return powers / total, float(weight @ (np.log(total) - scores[codes, np.arange(len(codes))]))
