"""Elastic-net fits at one penalty after another (Friedman, Hastie and Tibshirani 2010)."""

from typing import Any

import numpy as np
from scipy import sparse

import combinator.plugin as cb
from combinator_linear.lasso.quadratic import Quadratic
from combinator_linear.logistic import ABSENT_SCORE
from combinator_linear.penalty_search import row_weight
from combinator_linear.solution import Solution

# How far a derivative may be off, as a share of the penalty: in a model, a fold and a search.
CONVERGED, NEARLY_CONVERGED, ROUGHLY_CONVERGED = 1e-6, 1e-3, 0.05
# The lightest penalty on a path, as a share of the heaviest.
LIGHTEST = 1e-5
MOST_STEPS, MOST_HALVINGS = 100, 20
LEAST_CURVATURE = 1e-6
# Log odds that move less than this cannot double the curvature, so the step is sure to gain.
SAFE_SHIFT = 0.69
# The working columns grow by at most this many at a time, or else double.
NEWCOMERS = 32
# Passes over the classes between two leaps.
PASSES = 3


class Path:
    """Each fit begins where the last one ended, and moves only the working columns.

    A column joins those once its derivative outweighs the penalty. There is one score for values
    and for two classes, and otherwise one for each class in `data`. Values count in `unit`s.

    intercepts, slopes, scores : (scores,), (scores, working columns) and (scores, rows).
    """

    def __init__(
        self, design: Any, data: cb.Data, l1_ratio: float, unit: float, context: cb.Context
    ) -> None:
        self.design = sparse.csc_array(design) if sparse.issparse(design) else design
        self.l1_ratio, self.unit, self.context = l1_ratio, unit, context
        self.n_classes = data.n_classes
        self.weight = row_weight(data) / row_weight(data).sum()
        self.present = np.unique(data.y) if data.n_classes else np.zeros(0, int)
        self.offset = 0.0 if data.n_classes else float(data.y[0])
        self.targets = self._targets(data.y)
        self.intercepts = self.targets @ self.weight
        if len(self.present) > 1:
            self.intercepts = np.log(self.intercepts / (self.weight @ (data.y == self.present[0])))
        self.scores = np.repeat(self.intercepts[:, None], len(data), axis=1)
        self.working, self.slopes = np.zeros(0, int), np.zeros((len(self.scores), 0))
        self.columns = self.design[:, self.working]
        self._squared_error: Quadratic | None = None
        self.steepest = float(np.abs(self._residuals() @ self.design).max(initial=0))
        spread = float(np.ptp(self.targets))
        self.is_flat = spread == 0 or self.steepest < 1e-13 * spread

    @property
    def heaviest(self) -> float:
        """The penalty at which the first column comes in. Ridge has none, and gets a heavy one."""
        return self.steepest / max(self.l1_ratio, 0.001)

    def solve(self, penalty: float, accuracy: float = CONVERGED) -> Solution:
        """The fit at `penalty`, reached by halving the heaviest one."""
        on_the_way = self.heaviest / 2
        while on_the_way > max(penalty, LIGHTEST * self.heaviest):
            self.descend(on_the_way, ROUGHLY_CONVERGED)
            on_the_way /= 2
        self.descend(penalty, accuracy)
        loss = self._loss(self.scores, self.targets, self.weight)
        variance = max(2 * loss * self.unit**2, np.finfo(float).tiny)
        likelihood = -loss if self.n_classes else -(np.log(2 * np.pi * variance) + 1) / 2
        count = np.count_nonzero(self.slopes) + (len(self.present) - 1 if self.n_classes else 2)
        return Solution(*self._line(), penalty * self.unit, float(likelihood), float(count))

    def test_error(self, design: Any, data: cb.Data) -> float:
        """The summed loss of the last fit. Rows of a class that it lacks count for nothing."""
        weight = row_weight(data) * (np.isin(data.y, self.present) if self.n_classes else 1)
        scores = self.slopes @ design[:, self.working].T + self.intercepts[:, None]
        return self._loss(scores, self._targets(data.y), weight)

    def descend(self, penalty: float, accuracy: float) -> None:
        if self.is_flat:
            return
        l1, l2 = penalty * self.l1_ratio, penalty * (1 - self.l1_ratio)
        tolerance = accuracy * np.clip(penalty, LIGHTEST * self.steepest, self.steepest)
        recent: list[cb.Floats] = []
        for _ in range(MOST_STEPS):
            self.context.report()
            if len(self.scores) > 1:
                self._recentre(l1, l2)
                recent = [point for point in recent if point[:, 1:].shape == self.slopes.shape]
                recent.append(np.column_stack([self.intercepts, self.slopes]))
                if len(recent) > PASSES:
                    self._leap(np.array(recent), l1, l2)
                    recent = [np.column_stack([self.intercepts, self.slopes])]
            residuals = self._residuals()
            pulls = residuals @ self.design
            self._admit(np.abs(pulls).max(axis=0) - l1)
            pulls = pulls[:, self.working] - l2 * self.slopes
            off = np.abs(pulls - l1 * np.sign(self.slopes)) - l1 * (self.slopes == 0)
            worst = np.maximum(off.max(axis=1, initial=0), np.abs(residuals.sum(axis=1)))
            if worst.max() <= tolerance:
                return
            for score in np.flatnonzero(worst > tolerance / 2).tolist():
                if self.n_classes:
                    self._newton_step(score, l1, l2, max(tolerance / 4, worst[score] / 20))
                else:
                    self._squared_error = self._squared_error or Quadratic(
                        self.columns, self.weight
                    )
                    step = self._squared_error.step(
                        residuals[0], self.slopes[0], l1, l2, tolerance / 4
                    )
                    self._move(0, *step)

    def _admit(self, excess: cb.Floats) -> None:
        excess[self.working] = 0
        new = np.flatnonzero(excess > 0)
        if len(new):
            new = new[np.argsort(-excess[new], kind="stable")[: max(NEWCOMERS, len(self.working))]]
            self.working = np.concatenate([self.working, np.sort(new)])
            self.slopes = np.hstack([self.slopes, np.zeros((len(self.slopes), len(new)))])
            self.columns, self._squared_error = self.design[:, self.working], None

    def _newton_step(self, score: int, l1: float, l2: float, tolerance: float) -> None:
        """With the other scores held, one class against the rest is a logistic regression."""
        own, target, slopes = self.scores[score], self.targets[score], self.slopes[score]
        odds = own - _log_sum(np.delete(self.scores, score, 0)) if len(self.scores) > 1 else own
        chance = _chance(odds)
        curvature = self.weight * np.maximum(chance * (1 - chance), LEAST_CURVATURE)
        quadratic = Quadratic(self.columns, curvature)
        level, step = quadratic.step(self.weight * (target - chance), slopes, l1, l2, tolerance)
        shift = self.columns @ step + level

        def objective(share: float) -> float:
            loss = self._loss((odds + share * shift)[None], target[None], self.weight)
            return loss + _cost(slopes + share * step, l1, l2)

        share = 1.0
        if np.abs(shift).max() > SAFE_SHIFT:
            allowed = objective(0.0)
            shares = (0.5**halvings for halvings in range(MOST_HALVINGS))
            share = next((share for share in shares if objective(share) <= allowed), 0.0)
        self._move(score, share * level, share * step)

    def _recentre(self, l1: float, l2: float) -> None:
        """Adding one number to a column's slopes changes no probability: add the cheapest."""
        count = len(self.slopes)
        if l2:
            turns = self.slopes.mean(axis=0) + l1 / l2 * np.linspace(-1, 1, count + 1)[:, None]
            centre = np.median(np.vstack([self.slopes, turns]), axis=0)
        else:
            ordered = np.sort(self.slopes, axis=0)
            centre = np.clip(0, ordered[(count - 1) // 2], ordered[count // 2])
        if centre.any():
            self.slopes -= centre
            self.scores -= self.columns @ centre

    def _leap(self, points: cb.Floats, l1: float, l2: float) -> None:
        """Anderson extrapolation, since classes that must move together creep when moved singly."""
        steps = np.diff(points, axis=0).reshape(PASSES, -1)
        products = steps @ steps.T
        products += (1e-10 * np.trace(products) or 1.0) * np.eye(PASSES)
        shares = np.linalg.solve(products, np.ones(PASSES))
        point = np.tensordot(shares / shares.sum(), points[1:], 1)
        intercepts, slopes = point[:, 0].copy(), point[:, 1:] * (self.slopes != 0)
        scores = slopes @ self.columns.T + intercepts[:, None]
        there = self._loss(scores, self.targets, self.weight) + _cost(slopes, l1, l2)
        if there < self._loss(self.scores, self.targets, self.weight) + _cost(self.slopes, l1, l2):
            self.intercepts, self.slopes, self.scores = intercepts, slopes, scores

    def _move(self, score: int, level: float, step: cb.Floats) -> None:
        self.intercepts[score] += level
        self.slopes[score] += step
        self.scores[score] += self.columns @ step + level

    def _targets(self, y: cb.Array) -> cb.Floats:
        if not self.n_classes:
            return np.asarray((y[None] - self.offset) / self.unit)
        scored = self.present if len(self.present) > 2 else self.present[-1:]
        return np.asarray(y == scored[:, None], dtype=np.float64)

    def _residuals(self) -> cb.Floats:
        means = self.scores
        if self.n_classes:
            means = np.exp(means - _log_sum(means)) if len(means) > 1 else _chance(means)
        return np.asarray(self.weight * (self.targets - means))

    def _loss(self, scores: cb.Floats, targets: cb.Floats, weight: cb.Floats) -> float:
        if not self.n_classes:
            return float(weight @ (scores[0] - targets[0]) ** 2) / 2
        if len(scores) > 1:
            return float(weight @ (_log_sum(scores) - np.sum(targets * scores, axis=0)))
        against = (1 - 2 * targets[0]) * scores[0]
        return float(weight @ (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))))

    def _line(self) -> tuple[cb.Floats, cb.Floats]:
        """The intercept and coefficients, shaped as in a `Solution`."""
        slopes = np.zeros((self.design.shape[1], len(self.slopes)))
        slopes[self.working] = self.slopes.T
        if not self.n_classes:
            return self.intercepts[0] * self.unit + self.offset, slopes[:, 0] * self.unit
        intercept = np.full(self.n_classes, ABSENT_SCORE)
        coefficients = np.zeros((len(slopes), self.n_classes))
        scored = self.present[-len(self.slopes) :]
        intercept[self.present] = 0.0
        intercept[scored], coefficients[:, scored] = self.intercepts, slopes
        if self.n_classes == 2:
            return intercept @ [-1, 1], coefficients @ [-1, 1]
        return intercept, coefficients


def _cost(slopes: cb.Floats, l1: float, l2: float) -> float:
    return float(l1 * np.abs(slopes).sum() + l2 * np.vdot(slopes, slopes) / 2)


def _chance(odds: cb.Floats) -> cb.Floats:
    return np.asarray(1 / (1 + np.exp(np.minimum(-odds, 700))))


def _log_sum(scores: cb.Floats) -> cb.Floats:
    """SciPy's `logsumexp` takes several times as long at these sizes."""
    top = scores.max(axis=0)
    return np.asarray(top + np.log(np.exp(scores - top).sum(axis=0)))
