"""What a prior on g makes of one model: its Bayes factor, and the shrinkage u = g / (1 + g).

A model enters only through `unexplained`, which is 1 − R², its rank and the number of rows.
"""

import math

import numpy as np
from scipy import linalg

import combinator.plugin as cb
from combinator_linear.bma.posterior import BIC, EMPIRICAL, EXACT_FIT, HYPER

# The grid over log g ends where the density has fallen to exp(−TAIL) of its peak.
TAIL = 30.0
MOST_TERMS = 10_000


@cb.kernel
def log_bayes_factor(unexplained: float, rank: int, n_rows: int, g: float) -> float:
    """Against the model with an intercept alone."""
    if g == BIC:
        return -(n_rows * math.log(_clipped(unexplained)) + rank * math.log(n_rows)) / 2
    if g == HYPER:
        return _log_integral(_clipped(unexplained), rank, n_rows) - math.log(2)
    if g == EMPIRICAL:
        unexplained = _clipped(unexplained)
        g = _likeliest_g(unexplained, rank, n_rows)
    misfit = np.log(1 + g * max(unexplained, 0.0))
    return float((n_rows - 1 - rank) * np.log(1 + g) - (n_rows - 1) * misfit) / 2


@cb.kernel
def slope_factors(
    unexplained: float, rank: int, n_rows: int, g: float
) -> tuple[float, float, float]:
    """E[u], E[u²] / E[u]², and the factor on the inverse correlation matrix in the covariance."""
    if g == BIC:
        return 1.0, 1.0, _clipped(unexplained) / (n_rows - 1 - rank)
    if g == HYPER:
        unexplained = _clipped(unexplained)
        rest, square = _hyper_moments(unexplained, rank, n_rows)
        noise = unexplained * (1 - rest) + (1 - unexplained) * (rest - square)
        return 1 - rest, 1 + (square - rest**2) / (1 - rest) ** 2, noise / (n_rows - 3)
    if g == EMPIRICAL:
        unexplained = _clipped(unexplained)
        g = _likeliest_g(unexplained, rank, n_rows)
    shrinkage = g / (1 + g)
    return shrinkage, 1.0, shrinkage * (1 + g * max(unexplained, 0.0)) / (1 + g) / (n_rows - 3)


def values_of_g(
    unexplained: float, rank: int, n_rows: int, g: float, count: int
) -> tuple[cb.Floats, cb.Floats]:
    """Up to `count` values that stand for the posterior of g, and their weights."""
    if g != HYPER:
        value = _likeliest_g(unexplained, rank, n_rows) if g == EMPIRICAL else g
        return np.array([value]), np.ones(1)
    grid, weights = _grid(unexplained, rank, n_rows)
    # Predictions are smooth in the log of the noise variance, however close the fit.
    odds = max(1 / unexplained - 1, EXACT_FIT)
    nodes, weights = _gauss_rule(np.log1p(odds / (1 + grid)), weights, count)
    return np.maximum(odds / np.expm1(nodes) - 1, 0.0), weights


def _gauss_rule(points: cb.Floats, weights: cb.Floats, count: int) -> tuple[cb.Floats, cb.Floats]:
    """Nodes and weights with the same first 2 × count − 1 moments (Golub and Welsch 1969)."""
    basis = np.empty((count, len(points)))
    basis[0] = np.sqrt(weights)
    for degree in range(1, count):
        raised = points * basis[degree - 1]
        for _ in range(2):  # the second pass removes the rounding errors of the first
            raised -= basis[:degree] @ raised @ basis[:degree]
        basis[degree] = raised / linalg.norm(raised)
    nodes, vectors = np.linalg.eigh(basis * points @ basis.T)
    return nodes, vectors[0] ** 2


@cb.kernel
def _clipped(unexplained: float) -> float:
    return min(max(unexplained, EXACT_FIT), 1.0)


@cb.kernel
def _likeliest_g(unexplained: float, rank: int, n_rows: int) -> float:
    """The model's F statistic less 1."""
    return max((1 / unexplained - 1) * (n_rows - 1 - rank) / rank - 1, 0.0) if rank else 0.0


@cb.kernel
def _log_integral(unexplained: float, rank: int, n_rows: int) -> float:
    """The log of ∫ (1 − u)^((rank − 1) / 2) (1 − u R²)^(−(n − 1) / 2) du, from 0 to 1.

    It is an incomplete beta function. Taken from its nearer end and in logs, it cannot overflow.
    """
    p, q, explained = (rank + 1) / 2, (n_rows - 2 - rank) / 2, 1 - unexplained
    if explained < (p + 1) / (p + q + 2):
        return math.log(_beta_fraction(p, q, explained) / p)
    whole = math.lgamma(p) + math.lgamma(q) - math.lgamma(p + q)
    whole -= p * math.log(explained) + q * math.log(unexplained)
    if whole > TAIL + 10:
        return whole
    return math.log(math.exp(whole) - _beta_fraction(q, p, unexplained) / q)


@cb.kernel
def _beta_fraction(p: float, q: float, x: float) -> float:
    """₂F₁(p + q, 1; p + 1; x), as a continued fraction evaluated by Lentz's method."""
    above, below = 1.0, 1 / (1 - (p + q) * x / (p + 1))
    value = below
    for j in range(1, MOST_TERMS):
        even = j * (q - j) * x / ((p + 2 * j - 1) * (p + 2 * j))
        above, below = 1 + even / above, 1 / (1 + even * below)
        value *= above * below
        odd = -(p + j) * (p + q + j) * x / ((p + 2 * j) * (p + 2 * j + 1))
        above, below = 1 + odd / above, 1 / (1 + odd * below)
        value *= above * below
        if abs(above * below - 1) < 1e-14:
            break
    return value


@cb.kernel
def _hyper_moments(unexplained: float, rank: int, n_rows: int) -> tuple[float, float]:
    """The posterior means of 1 − u and its square. Two more in rank is one more such factor."""
    if rank + 4 < n_rows - 2:
        total = _log_integral(unexplained, rank, n_rows)
        return (
            math.exp(_log_integral(unexplained, rank + 2, n_rows) - total),
            math.exp(_log_integral(unexplained, rank + 4, n_rows) - total),
        )
    grid, weights = _grid(unexplained, rank, n_rows)  # too few rows for the beta function
    rest = square = 0.0
    for i in range(len(grid)):
        rest += weights[i] / (1 + grid[i])
        square += weights[i] / (1 + grid[i]) ** 2
    return rest, square


@cb.kernel
def _log_density(log_g: float, unexplained: float, rank: int, n_rows: int) -> float:
    """Of log g under the hyper-g prior, up to a constant."""
    g = math.exp(log_g)
    misfit = math.log1p((1 / unexplained - 1) / (1 + g))
    return log_g - (rank + 3) / 2 * math.log1p(g) - (n_rows - 1) / 2 * misfit


@cb.kernel
def _grid(unexplained: float, rank: int, n_rows: int) -> tuple[cb.Floats, cb.Floats]:
    """Values of g, evenly spaced in their log, and the posterior probability of each."""
    middle = math.log(_likeliest_g(unexplained, max(rank, 1), n_rows) + 1 / (rank + 1))
    step = min(0.3, 0.7 / math.sqrt(min(rank + 1, n_rows - 1 - rank)))
    height, first, last = _log_density(middle, unexplained, rank, n_rows), 0, 0
    while _log_density(middle + first * step, unexplained, rank, n_rows) > height - TAIL:
        first -= 4
    while _log_density(middle + last * step, unexplained, rank, n_rows) > height - TAIL:
        last += 4
    grid, weights, total = np.empty(last - first + 1), np.empty(last - first + 1), 0.0
    for i in range(len(grid)):
        log_g = middle + (first + i) * step
        grid[i] = math.exp(log_g)
        weights[i] = math.exp(_log_density(log_g, unexplained, rank, n_rows) - height)
        total += weights[i]
    for i in range(len(grid)):
        weights[i] /= total
    return grid, weights
