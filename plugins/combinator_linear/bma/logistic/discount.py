"""How much less rows with weights, groups or time tell than independent ones would.

A model's deviance beyond that of all the regressors is scaled by the ratio of two Wald statistics
for what it leaves out: the sandwich's to the plain one. So each column loses only what it must.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

import combinator.plugin as cb
from combinator_linear.bma.discounting import NEGLIGIBLE
from combinator_linear.bma.logistic.newton import logit

# Nearer to certainty, one surprising row would outweigh all the other residuals.
LEAST_VARIANCE = 1e-3


class Discount(NamedTuple):
    """Along axes on which the information is the identity and the sandwich is diagonal.

    effects : (axes,) that diagonal, at least 1.
    loadings : (axes, columns).
    scores, deviance : the log odds along the axes, and the deviance, with all the regressors.
    """

    effects: cb.Floats
    loadings: cb.Floats
    scores: cb.Floats
    deviance: float

    def applied(self, inside: cb.Ints, deviance: float) -> tuple[float, cb.Floats]:
        """A model's discounted deviance, and the factor on each coefficient's variance."""
        loadings, root = self.loadings[:, inside], self.effects**-0.5
        inverse = np.linalg.pinv(loadings)
        plain = np.square(self.scores - loadings @ (inverse @ self.scores)).sum()
        slopes = np.linalg.lstsq(root[:, None] * loadings, root * self.scores)[0]
        robust = np.square(root * (self.scores - loadings @ slopes)).sum()
        ratio = robust / plain if plain > NEGLIGIBLE else 1.0
        squares = np.square(inverse)
        return ratio * (deviance - self.deviance), squares @ self.effects / squares.sum(axis=1)


def discount_of(
    columns: cb.Floats, starts: cb.Ints, y: cb.Floats, weight: cb.Floats, data: cb.Data
) -> Discount:
    """`columns` and `starts` count the intercept, and `data` has no copies."""
    whole = _independent(columns, weight)
    full = logit(whole, y, weight)
    # A column of the groups' names would hide what groups share from the models without it.
    used = np.ones(len(columns), bool)
    if data.groups is not None:
        levels = max(len(np.unique(data.groups)) - 1, 2)
        for start, stop in pairwise(starts):
            used[start:stop] = stop - start < levels
    for pilot in columns[used], columns[: starts[0]]:
        basis = _independent(pilot, weight)
        chances = logit(basis, y, weight).chances
        spread = np.sqrt(np.maximum(chances * (1 - chances), LEAST_VARIANCE * y.var()))
        residuals = (y - chances) / spread
        (errors,) = cb.ErrorCovariance.of(residuals[:, None], data, (basis[1:] * spread).T)
        if errors.is_reliable:
            break

    root = np.sqrt(weight)
    axes = np.linalg.qr((whole * spread * root).T)[0]
    # Weights may depend on the class, so a row's own part is measured by its own residual.
    left, _, right = np.linalg.svd(axes * np.abs(residuals)[:, None], full_matrices=False)
    own = left @ right
    total = (own.T * weight) @ own * np.average(errors.own, weights=weight)
    for part in errors.shared:
        sums = part @ (root[:, None] * axes)
        total += sums.T @ sums
    effects, turn = np.linalg.eigh(total / (errors.variance or 1.0))
    onto = (axes @ turn).T * (spread * root)
    scores = onto @ (full.coefficients @ whole)
    return Discount(np.maximum(effects, 1), onto @ columns.T, scores, full.deviance)


def _independent(columns: cb.Floats, weight: cb.Floats) -> cb.Floats:
    """The intercept, and uncorrelated columns that span the others."""
    sizes, axes = np.linalg.eigh((columns[1:] * weight) @ columns[1:].T / len(weight))
    whitener = axes[:, sizes > NEGLIGIBLE] / np.sqrt(sizes[sizes > NEGLIGIBLE])
    return np.vstack([columns[:1], whitener.T @ columns[1:]])
