"""Weights that are non-negative and sum to 1, at the least loss."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from combinator.arrays import PROBABILITY_FLOOR, Floats

NEGLIGIBLE = 1e-10


def least_squares_on_simplex(residuals: Floats) -> Floats:
    """Minimise |residuals @ w|², exactly and at any scale.

    Non-negative least squares with one more row, which asks for a sum of 1, finds the optimum
    times a positive number.
    """
    scaled, worth = _on_own_scales(residuals)
    if not scaled.any(axis=0).all():
        return np.eye(len(worth))[scaled.any(axis=0).argmin()]  # type: ignore[no-any-return]
    reduced = np.linalg.qr(scaled / np.sqrt(len(scaled)), mode="r")
    amounts = non_negative(np.vstack([reduced, worth]), np.r_[np.zeros(len(reduced)), 1.0])
    return _tidied(amounts * worth)


def _on_own_scales(residuals: Floats) -> tuple[Floats, Floats]:
    """Each member's residuals at size 1, and the weight that one unit of those stands for.

    On a common scale, one wild member would turn all the others into rounding error.
    """
    sizes = np.abs(residuals).mean(axis=0)
    sizes[sizes == 0] = sizes.max() or 1.0
    return residuals / sizes, sizes.min() / sizes


def non_negative(system: Floats, target: Floats) -> Floats:
    solution: Floats = optimize.nnls(system, target, maxiter=100 * system.shape[1])[0]
    return solution


def log_score_on_simplex(densities: Floats, weight: Floats) -> Floats:
    """Maximise Σ weight · log(densities @ w), by Newton steps that stay on the simplex."""
    densities = np.maximum(densities / densities.max(axis=1, keepdims=True), PROBABILITY_FLOOR)
    root = np.sqrt(weight)[:, None]
    mix = np.full(densities.shape[1], 1 / densities.shape[1])
    score = weight @ np.log(densities @ mix)
    for _ in range(200):
        # To second order, the log score falls with the squared distance of these ratios from 2.
        goal = least_squares_on_simplex(root * (densities / (densities @ mix)[:, None] - 2))
        for step in 0.5 ** np.arange(40):
            trial = mix + step * (goal - mix)
            if (trial_score := weight @ np.log(densities @ trial)) >= score:
                break
        else:
            break
        moved, mix, score = np.abs(trial - mix).max(), trial, trial_score
        if moved < 1e-10:
            break
    return _tidied(mix)


def pinball_on_simplex(residuals: Floats, weight: Floats, level: float | Floats) -> Floats:
    """Minimise the pinball loss of `residuals @ w` (target minus prediction).

    The dual linear programme has one constraint a member, whose multipliers are the weights.
    """
    n_rows, n_members = residuals.shape
    scaled, worth = _on_own_scales(residuals)
    slopes = np.column_stack([weight * (level - 1), weight * level])
    solved = optimize.linprog(
        np.r_[np.zeros(n_rows), -1.0],
        A_ub=np.column_stack([-scaled.T, worth]),
        b_ub=np.zeros(n_members),
        bounds=np.vstack([slopes, [-np.inf, np.inf]]),
        method="highs-ipm",
    )
    return _tidied(-solved.ineqlin.marginals * worth)


def smooth_on_simplex(loss: Callable[[Floats], float], n_members: int) -> Floats:
    """Minimise any smooth convex function of the weights."""
    start = np.full(n_members, 1 / n_members)
    # SLSQP stops on absolute changes, so it is shown the loss in units of the differences at stake.
    base = loss(start)
    unit = np.median([abs(loss(corner) - base) for corner in np.eye(n_members)]) or 1.0
    solved = optimize.minimize(
        lambda mix: (loss(mix) - base) / unit,
        start,
        jac="3-point",
        method="SLSQP",
        bounds=[(0, 1)] * n_members,
        constraints=optimize.LinearConstraint(np.ones(n_members), 1, 1),
        options={"ftol": 1e-14, "maxiter": 500},
    )
    return _tidied(solved.x)


def _tidied(weights: Floats) -> Floats:
    kept = np.where(weights > NEGLIGIBLE * weights.sum(), weights, 0.0)
    return np.asarray(kept / kept.sum())
