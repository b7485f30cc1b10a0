"""The posterior within one model. Regressors and target have length 1."""

from typing import NamedTuple

import numpy as np
from scipy import special

import combinator.plugin as cb
from combinator_linear.bma.posterior import EXACT_FIT, RULES

# A model gets this many values of g for each unit of its probability, within the bounds below.
NODES = 2048
FEWEST_NODES, MOST_NODES = 3, 16


class Regression(NamedTuple):
    """
    inside : the positions of its regressors.
    whitener : makes them uncorrelated, and `target` is their slopes then.
    weights, shrinkage, noise : for each value of g, its probability, g / (1 + g), and the squared
        scale of an error.
    degrees : of Student's t, which the slopes follow given g.
    """

    inside: cb.Ints
    whitener: cb.Floats
    target: cb.Floats
    weights: cb.Floats
    shrinkage: cb.Floats
    noise: cb.Floats
    degrees: int

    def slopes(self) -> tuple[cb.Floats, cb.Floats]:
        """(values of g, regressors) locations and scales."""
        location = np.outer(self.shrinkage, self.whitener @ self.target)
        spread = np.outer(self.shrinkage * self.noise, np.vecdot(self.whitener, self.whitener))
        return location, np.sqrt(spread)

    def moments(self) -> tuple[cb.Floats, cb.Floats]:
        """The mean and variance of each slope."""
        location, scale = self.slopes()
        mean, widening = self.weights @ location, self.degrees / (self.degrees - 2)
        return mean, self.weights @ ((location - mean) ** 2 + widening * scale**2)

    def positive(self) -> cb.Floats:
        """The probability that each slope is above 0. At g = 0 it is the limit, one half."""
        location, scale = self.slopes()
        standard = location / np.where(scale > 0, scale, np.inf)
        return np.asarray(self.weights @ special.stdtr(self.degrees, standard))


def regression_on(
    model: cb.Array, probability: float, correlation: cb.Floats, n_rows: int, g: float | str
) -> Regression:
    """`model` is a mask of regressors that are not collinear."""
    inside = np.flatnonzero(model)
    eigenvalues, vectors = np.linalg.eigh(correlation[np.ix_(inside, inside)])
    whitener = vectors / np.sqrt(np.maximum(eigenvalues, np.finfo(float).eps))
    target = correlation[-1, inside] @ whitener
    unexplained = max(1 - target @ target, 0.0)
    if g == "bic":
        degrees = n_rows - 1 - len(inside)
        noise = np.array([max(unexplained, EXACT_FIT) / degrees])
        return Regression(inside, whitener, target, np.ones(1), np.ones(1), noise, n_rows - 1)
    if isinstance(g, str):
        from combinator_linear.bma.shrinkage import values_of_g  # numba is slow to import

        unexplained = max(unexplained, EXACT_FIT)
        count = min(max(int(NODES * probability), FEWEST_NODES), MOST_NODES)
        values, weights = values_of_g(unexplained, len(inside), n_rows, RULES[g], count)
    else:
        values, weights = np.array([g]), np.ones(1)
    noise = (1 + values * unexplained) / (1 + values) / (n_rows - 1)
    return Regression(inside, whitener, target, weights, values / (1 + values), noise, n_rows - 1)
