"""Penalised generalised linear models under a log link, by Newton's method."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy import linalg

import combinator.plugin as cb
from combinator_linear.logistic import (
    CONVERGED,
    LEAST_PENALTY,
    MOST_HALVINGS,
    MOST_STEPS,
    ROUGHLY_CONVERGED,
    STILL_QUICK,
)
from combinator_linear.principal_axes import Axes, row_blocks
from combinator_linear.solution import Solution

# In choosing a penalty, a score further than this from the constant's is no worse for it.
FURTHEST_SCORE = 30.0


class Newton:
    """Minimises Σ weight × loss + Σ penalties × parameters² / 2, from where it last ended.

    The loss is divided by its mean curvature at the best constant. A penalty then means what it
    does in a ridge, whatever the target's units.

    block : gives a run of rows of the design, whose first column is ones.
    """

    def __init__(
        self,
        block: Callable[[slice], cb.Floats],
        y: cb.Floats,
        weight: cb.Floats,
        loss: cb.Loss,
        context: cb.Context,
    ) -> None:
        self.block, self.y, self.loss, self.context = block, y, loss, context
        mean = np.average(y, weights=weight)
        self.constant = float(np.log(mean) if mean else loss.link(np.zeros(())))
        curvature = loss.step_curvature(y, np.full(len(y), self.constant))
        self.weight: cb.Floats = weight / np.average(curvature, weights=weight)
        self.parameters = np.zeros(block(slice(1)).shape[1])
        self.parameters[0] = self.constant
        self._blocks = list(row_blocks(len(y)))

    def descend(self, penalties: cb.Floats, tolerance: float) -> None:
        # A target of nothing but zeros has its optimum at minus infinity.
        if not self.y.any():
            return
        scores, last_gain = self._times(self.parameters), np.inf
        root = self._root(scores, penalties)
        for _ in range(MOST_STEPS):
            self.context.report()
            pulls = self.weight * self.loss.gradient(self.y, scores)
            gradient = penalties * self.parameters
            for rows in self._blocks:
                gradient += pulls[rows] @ self.block(rows)
            step = linalg.cho_solve((root, True), gradient)
            if gradient @ step / 2 > STILL_QUICK * last_gain:
                root = self._root(scores, penalties)
                step = linalg.cho_solve((root, True), gradient)
            last_gain = gradient @ step / 2
            objective = self._objective(self.parameters, scores, penalties)
            if last_gain <= tolerance * objective + CONVERGED**1.5 * len(scores):
                return
            moves = self._times(step)
            allowed = objective * (1 + 1e-13) + CONVERGED * len(scores)
            longest = min(1.0, FURTHEST_SCORE / np.abs(moves).max())
            for share in longest / 2.0 ** np.arange(MOST_HALVINGS):
                trial = self.parameters - share * step, scores - share * moves
                if self._objective(*trial, penalties) <= allowed:
                    self.parameters, scores = trial
                    break
            else:
                return

    def left_out_scores(self, penalties: cb.Floats) -> cb.Floats:
        """Each row's score after one Newton step without it."""
        scores = self._times(self.parameters)
        whitening = linalg.lapack.dtrtri(self._root(scores, penalties), lower=1)[0].T
        whitened = (self.block(rows) @ whitening for rows in self._blocks)
        reach = self.weight * np.concatenate([np.vecdot(part, part) for part in whitened])
        slack = np.maximum(1 - reach * self.loss.step_curvature(self.y, scores), 1e-12)
        return np.asarray(scores + reach * self.loss.gradient(self.y, scores) / slack)

    def _times(self, parameters: cb.Floats) -> cb.Floats:
        return np.concatenate([self.block(rows) @ parameters for rows in self._blocks])

    def _objective(self, parameters: cb.Floats, scores: cb.Floats, penalties: cb.Floats) -> float:
        return float(self.weight @ self.loss.value(self.y, scores) + penalties @ parameters**2 / 2)

    def _root(self, scores: cb.Floats, penalties: cb.Floats) -> cb.Floats:
        """The lower Cholesky factor of the Hessian."""
        roots = np.sqrt(self.weight * self.loss.step_curvature(self.y, scores))
        hessian = np.diag(penalties)
        for rows in self._blocks:
            scaled = self.block(rows) * roots[rows, None]
            hessian += scaled.T @ scaled
        # Rounding must not make it singular where rows of zeros have lost all curvature.
        return np.asarray(np.linalg.cholesky(hessian + np.diag(1e-12 * hessian.diagonal())))


class Glm:
    """The fits of one design at any penalty, with a free intercept.

    basis : these rows' coordinates on `axes`.
    """

    def __init__(
        self,
        axes: Axes,
        basis: cb.Floats,
        y: cb.Floats,
        weight: cb.Floats,
        loss: cb.Loss,
        context: cb.Context,
    ) -> None:
        self.axes, self.basis, self.y, self.weight = axes, basis, y, weight
        self.loss, self.context = loss, context
        self.newton = Newton(basis.__getitem__, y, weight, loss, context)
        self.has_left_out_error = len(y) > 1

    def on(self, rows: cb.Ints, *, same_axes: bool) -> Self:
        """The problem on some rows of the axes' design. Under a penalty, any axes give one fit."""
        weight = self.weight[rows]
        axes = self.axes if same_axes else Axes(self.axes.design[rows], weight)
        basis = self.basis[rows] if same_axes else axes.coordinates()
        return type(self)(axes, basis, self.y[rows], weight, self.loss, self.context)

    def start_from(self, solution: Solution) -> None:
        """Begin the next fit at a solution for other rows. Its result stays the same."""
        if self.y.any():
            along_axes = self.axes.directions.T @ solution.coefficients
            self.newton.parameters = np.r_[solution.scores(self.axes.centre), along_axes]

    def solve(self, penalty: float, tolerance: float = CONVERGED) -> Solution:
        """It has no likelihood, since a deviance leaves the dispersion open."""
        self.newton.descend(self._penalties(penalty), tolerance)
        coefficients = self.axes.directions @ self.newton.parameters[1:]
        intercept = self.newton.parameters[0] - self.axes.centre @ coefficients
        return Solution(intercept, coefficients, penalty, 0.0, 0.0)

    def scores(self, penalty: float, design: cb.Floats) -> cb.Floats:
        """What the solution gives other rows."""
        return self.solve(penalty).scores(design)

    def test_error(
        self, penalty: float, design: cb.Floats, y: cb.Array, weight: cb.Floats
    ) -> float:
        """The weighted sum of losses on other rows."""
        return self._error(y, self.solve(penalty, ROUGHLY_CONVERGED).scores(design), weight)

    def left_out_error(self, penalty: float) -> float:
        """The weighted sum of leave-one-out losses, taking one Newton step for each refit."""
        penalties = self._penalties(penalty)
        self.newton.descend(penalties, ROUGHLY_CONVERGED)
        return self._error(self.y, self.newton.left_out_scores(penalties), self.weight)

    def _error(self, y: cb.Array, scores: cb.Floats, weight: cb.Floats) -> float:
        constant = self.newton.constant
        scores = np.clip(scores, constant - FURTHEST_SCORE, constant + FURTHEST_SCORE)
        return max(0.0, float(weight @ self.loss.value(y, scores)))

    def _penalties(self, penalty: float) -> cb.Floats:
        # A level with no count above 0 has no unpenalised optimum.
        penalties: cb.Floats = np.r_[0.0, np.maximum(penalty, LEAST_PENALTY * self.axes.lengths**2)]
        return penalties
