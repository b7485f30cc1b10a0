"""Proportional odds by Newton's method: P(class ≤ k) = expit(threshold k − score)."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

import combinator.plugin as cb
from combinator_ordinal.cumulative import between_cuts

# Beyond this threshold lies a class that no row has, with a probability of next to nothing.
FAR = 1e4
# Separable classes and collinear columns have no single optimum without any penalty.
LEAST_PENALTY = 1e-8
# The gain that a Newton step still promises, for each unit of weight.
CONVERGED = 1e-14
MOST_STEPS = 100
MOST_HALVINGS = 40


def probabilities(thresholds: cb.Floats, scores: cb.Floats) -> cb.Floats:
    """(rows, classes)"""
    chances = between_cuts(special.expit(thresholds - scores[:, None]))
    return cb.Probabilities(len(thresholds) + 1).repair(chances)


class Odds(NamedTuple):
    """thresholds : one for each cut. The two around a class that no row has are equal."""

    thresholds: cb.Floats
    coefficients: cb.Floats

    def predict(self, design: cb.Floats) -> cb.Floats:
        return probabilities(self.thresholds, design @ self.coefficients)


class Likelihood:
    """Minimises Σ weight × log loss + penalty × |coefficients|² / 2, with free thresholds.

    Each solution begins at the last, so a falling run of penalties is cheap.
    """

    def __init__(self, design: cb.Floats, y: cb.Ints, weight: cb.Floats, n_classes: int) -> None:
        self.design, self.weight, self.n_classes = design, weight, n_classes
        self.present, self.codes = np.unique(y, return_inverse=True)
        self.cuts = len(self.present) - 1
        totals = np.bincount(self.codes, weight)
        odds = np.cumsum(totals)[:-1] / np.cumsum(totals[::-1])[-2::-1] if self.cuts else totals[:0]
        # Under very uneven weights, two neighbours could otherwise begin at the same number.
        start = np.log(odds) + 1e-9 * np.arange(self.cuts)
        self.point = np.concatenate([start, np.zeros(design.shape[1])])

    def solve(self, penalty: float, context: cb.Context, tolerance: float = CONVERGED) -> Odds:
        penalties = np.full(len(self.point), max(penalty, LEAST_PENALTY))
        penalties[: self.cuts] = 0
        objective = self._objective(self.point, penalties)
        for _ in range(MOST_STEPS if self.cuts else 0):
            context.report()
            gradient, hessian = self._derivatives()
            gradient += penalties * self.point
            hessian += np.diag(penalties + 1e-12 * (1 + hessian.diagonal()))
            step = linalg.lu_solve(linalg.lu_factor(hessian), gradient)
            for halvings in range(MOST_HALVINGS):
                trial = self.point - step / 2**halvings
                if (reached := self._objective(trial, penalties)) <= objective * (1 + 1e-14):
                    self.point, objective = trial, reached
                    break
            else:
                break
            if gradient @ step <= tolerance * self.weight.sum():
                break
        edges = np.concatenate([[-FAR], self.point[: self.cuts], [FAR]])
        places = np.searchsorted(self.present, np.arange(self.n_classes - 1), side="right")
        return Odds(edges[places], self.point[self.cuts :])

    def _edges(self, point: cb.Floats) -> tuple[cb.Floats, cb.Floats, cb.Floats]:
        """Each row's thresholds less its score, the lower and the upper; and each class's width."""
        edges = np.concatenate([[-np.inf], point[: self.cuts], [np.inf]])
        scores = self.design @ point[self.cuts :]
        return edges[self.codes] - scores, edges[self.codes + 1] - scores, np.diff(edges)

    def _objective(self, point: cb.Floats, penalties: cb.Floats) -> float:
        """A class's probability is expit(upper) × expit(−lower) × (1 − e^−width), in any tail."""
        lower, upper, widths = self._edges(point)
        if not (widths > 0).all():
            return np.inf
        logs = special.log_expit(upper) + special.log_expit(-lower)
        logs += np.log(-np.expm1(-widths))[self.codes]
        return float(penalties @ point**2 / 2 - self.weight @ logs)

    def _derivatives(self) -> tuple[cb.Floats, cb.Floats]:
        lower, upper, widths = self._edges(self.point)
        under, over = special.expit(lower), special.expit(-upper)
        bend_under, bend_over = self.weight * under * (1 - under), self.weight * over * (1 - over)
        count, cuts, codes = self.cuts + 1, self.cuts, self.codes

        def at_cuts(of_lower: cb.Floats, of_upper: cb.Floats) -> cb.Floats:
            sums = np.bincount(codes, of_lower, count)[1:] + np.bincount(codes, of_upper)[:-1]
            return np.asarray(sums, float)

        ratio = np.exp(-widths) / -np.expm1(-widths)
        push = np.bincount(codes, self.weight) * ratio
        stiffness = push * (1 + ratio)
        by_threshold = at_cuts(self.weight * under, -self.weight * over) + np.diff(push)
        gradient = np.concatenate([by_threshold, (self.weight * (over - under)) @ self.design])
        among = np.diag(at_cuts(bend_under, bend_over) + stiffness[1:] + stiffness[:-1])
        among -= np.diag(stiffness[1:-1], 1) + np.diag(stiffness[1:-1], -1)
        touches, rows = np.zeros((count + 1, len(codes))), np.arange(len(codes))
        touches[codes, rows], touches[codes + 1, rows] = bend_under, bend_over
        hessian = np.empty((len(gradient), len(gradient)))
        hessian[:cuts, :cuts] = among
        hessian[:cuts, cuts:] = -touches[1:-1] @ self.design
        hessian[cuts:, :cuts] = hessian[:cuts, cuts:].T
        hessian[cuts:, cuts:] = (self.design.T * (bend_under + bend_over)) @ self.design
        return gradient, hessian
