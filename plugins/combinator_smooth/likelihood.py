"""Choosing a Gaussian process's lengths and noise by their marginal likelihood."""

import math

import numpy as np
from scipy import linalg, optimize

import combinator.plugin as cb
from combinator_smooth.centres import Rows, as_columns, as_rows, factor, solve

# The noise's variance, as a share of the signal's.
FIRST_NOISE, LEAST_NOISE, MOST_NOISE = 0.1, 1e-8, 1e3
# The prior deviation of a length's logarithm about the mean of them all.
LENGTH_SPREAD = 1.0
LENGTH_RANGE = 7.0
# The kernel is level beyond this, since smaller values make the arithmetic slow.
FARTHEST = 30.0


def matern(squares: cb.Array) -> cb.Array:
    """Matérn 5/2, for coordinates that already hold its factor of √5."""
    distances = _distances(squares)
    values: cb.Array = distances / 3
    values += 1
    values *= distances
    values += 1
    values *= np.exp(np.negative(distances, out=distances), out=distances)
    return values


def _distances(squares: cb.Array) -> cb.Array:
    np.sqrt(np.abs(squares, out=squares), out=squares)
    np.minimum(squares, FARTHEST, out=squares)
    return squares


def profiled(lower: cb.Array, targets: cb.Floats, coefficients: cb.Array) -> tuple[float, float]:
    """The log marginal likelihood at the signal's best variance, and that variance."""
    variance = max(float(np.vdot(targets, coefficients)) / len(targets), 1e-30)
    log_root = float(np.log(lower.diagonal(), dtype=np.float64).sum())
    return -len(targets) / 2 * (math.log(2 * math.pi * variance) + 1) - log_root, variance


def loss_and_gradient(settings: cb.Floats, rows: Rows) -> tuple[float, cb.Floats]:
    """Minus the log posterior. `settings` are the logs of each input's scale, then the noise's."""
    points, noise = rows.inputs * np.exp(settings[:-1]), np.exp(settings[-1]) / rows.weight
    lower = factor(points, matern, noise)
    coefficients = solve(lower, rows.targets)
    log_marginal, variance = profiled(lower, rows.targets, coefficients)
    # Twice the loss's derivative by each cell of the kernel matrix.
    slopes = np.tril(linalg.lapack.dpotri(lower, lower=True, overwrite_c=True)[0], -1)
    diagonal = lower.diagonal() - coefficients[:, 0] ** 2 / variance
    slopes += slopes.T
    slopes -= coefficients * (coefficients.T / variance)
    distances = _distances(as_rows(points) @ as_columns(points))
    slopes *= np.exp(-distances)
    slopes *= 1 + distances
    np.fill_diagonal(slopes, 0)
    by_scale = (np.vecdot(points.T, points.T @ slopes) - slopes.sum(axis=1) @ points**2) / 3
    apart = (settings[:-1] - settings[:-1].mean()) / LENGTH_SPREAD
    gradient = np.append(by_scale + apart / LENGTH_SPREAD, diagonal @ noise / 2)
    return apart @ apart / 2 - log_marginal, gradient


def _without_copies(rows: Rows) -> Rows:
    """One of each set of equal inputs whose targets all agree, as in a bootstrap draw.

    Such rows would seem to prove that there is no noise, and the lengths would shrink to match.
    """
    _, first, group = np.unique(rows.inputs, axis=0, return_index=True, return_inverse=True)
    differs = rows.targets[:, 0] != rows.targets[first[group], 0]
    is_kept = np.isin(group, group[differs])
    is_kept[first] = True
    return Rows(*(part[is_kept] for part in rows))


def best_settings(rows: Rows, steps: int, context: cb.Context) -> cb.Floats:
    """For standardised rows, after at most so many steps of L-BFGS."""
    mean_square = 2 * float(rows.inputs.var(axis=0, dtype=np.float64).sum())
    scale = math.log(2 / mean_square) / 2 if mean_square > 1e-12 else 0.0
    width = rows.inputs.shape[1]
    first = np.append(np.full(width, scale), math.log(FIRST_NOISE))
    if not (steps and width and rows.targets.any()):
        return first
    rows = _without_copies(rows)

    def objective(settings: cb.Floats) -> tuple[float, cb.Floats]:
        loss, gradient = loss_and_gradient(settings, rows)
        # The first step is as long as the gradient, which would otherwise grow with the rows.
        return loss / len(rows.targets) * 4, gradient / len(rows.targets) * 4

    def after_step(_: cb.Floats) -> None:
        context.report()
        if not context.seconds_left:
            context.cut_short("stopped its search for lengths early")
            raise StopIteration

    bounds = [(scale - LENGTH_RANGE, scale + LENGTH_RANGE)] * width
    bounds.append((math.log(LEAST_NOISE), math.log(MOST_NOISE)))
    options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-4}
    best = optimize.minimize(
        objective, first, jac=True, bounds=bounds, callback=after_step, options=options
    )
    return np.asarray(best.x)
