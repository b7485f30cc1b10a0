"""A model's Bayes factor from the deviance that it removes (Johnson 2008; Held et al. 2015)."""

import math

from scipy import special

from combinator_linear.bma.posterior import BIC, EMPIRICAL, HYPER


def weighed(removed: float, rank: int, n_rows: int, g: float) -> tuple[float, float, float]:
    """The log Bayes factor against the intercept, and the mean and variance of g / (1 + g)."""
    removed = max(removed, 0.0)
    if g == BIC:
        return (removed - rank * math.log(n_rows)) / 2, 1.0, 0.0
    if g == HYPER:
        total, *higher = (_log_integral((rank + 1) / 2 + power, removed / 2) for power in range(3))
        rest, square = (math.exp(each - total) for each in higher)
        return total - math.log(2), 1 - rest, max(square - rest**2, 0.0)
    if g == EMPIRICAL:
        g = max(removed / max(rank, 1) - 1, 0.0)
    shrinkage = g / (1 + g)
    return (shrinkage * removed - rank * math.log1p(g)) / 2, shrinkage, 0.0


def _log_integral(shape: float, rate: float) -> float:
    """Of u^(shape − 1) exp(rate (1 − u)) from 0 to 1. Each form is accurate on its own side."""
    if rate < shape:
        return math.log(special.hyp1f1(1, shape + 1, rate) / shape)
    lower_gamma = math.lgamma(shape) + math.log(special.gammainc(shape, rate))
    return rate + lower_gamma - shape * math.log(rate)
