"""How far to go along a fitted direction.

A penalised learner falls short of its target on purpose. A step is therefore sized for what the
learner fitted, never stretched to what it left.
"""

import numpy as np

from combinator.arrays import Floats, Ints, weighted_quantile
from combinator.contracts.booster import Round

TINY = 1e-300


def newton_step(
    round: Round, column: int, direction: Floats, fitted_with: Floats | None = None
) -> float:
    """One Newton step along a direction that was fitted with these curvatures as weights."""
    pull = weighted(round, direction)
    slope = -pull @ round.gradients[column]
    fitted = pull @ (direction if fitted_with is None else direction * fitted_with)
    bend = pull @ (direction * round.curvatures[column])
    step = max(0.0, min(slope, fitted)) / max(bend, TINY)
    return float(min(step, round.loss.largest_step / max(np.abs(direction).max(), 1e-100)))


def newton_leaf_steps(round: Round, column: int, leaves: Ints, values: Floats) -> Floats:
    """One Newton step in each leaf, given the leaves' fit to the negative gradient."""
    mass = np.bincount(leaves, round.weight, len(values))
    bend = np.bincount(leaves, weighted(round, round.curvatures[column]), len(values))
    largest = round.loss.largest_step
    return np.asarray(np.clip(values * mass / np.maximum(bend, 1e-100), -largest, largest))


def quantile_step(round: Round, column: int, direction: Floats) -> float:
    """The exact least pinball loss along a direction: a weighted quantile of residual/direction."""
    pull = weighted(round, direction)
    slope, moved = -pull @ round.gradients[column], pull != 0
    if slope <= 0 or np.abs(direction).max() < 1e-12:
        return 0.0
    mass, (residuals, level) = np.abs(pull[moved]), _residuals_and_level(round, column)
    level = np.average(np.where(pull[moved] > 0, level, 1 - level), weights=mass)
    residuals = residuals[moved]
    step = weighted_quantile(residuals / direction[moved], level, mass)
    if step == 0 and not round.stages:
        # Tied targets put the start on a kink, where every round would repeat this one.
        step = float(np.average(np.abs(residuals), weights=mass))
    return float(max(step, 0) * min(1, pull @ direction / slope))


def quantile_leaf_steps(round: Round, column: int, leaves: Ints, values: Floats) -> Floats:
    """The quantile of each leaf's residuals."""
    weight = weighted(round, np.ones(len(leaves)))
    (residuals, level), rows = _residuals_and_level(round, column), np.flatnonzero(weight)
    order = rows[np.lexsort((residuals[rows], leaves[rows]))]
    mass = np.bincount(leaves, weight, len(values))
    sizes = np.bincount(leaves[rows], minlength=len(values))
    ends = np.cumsum(sizes)
    # The slack keeps an exact tie on one side, however the weights are scaled.
    wanted = np.cumsum(mass) - mass + (level - 1e-9) * mass
    found = np.clip(np.searchsorted(np.cumsum(weight[order]), wanted), ends - sizes, ends - 1)
    asked = -np.bincount(leaves, weight * round.gradients[column], len(values))
    fitted_share = np.divide(
        values * mass, asked, np.ones_like(mass), where=abs(asked) > 1e-9 * mass
    )
    return np.where(sizes > 0, residuals[order[found]] * np.clip(fitted_share, 0, 1), 0.0)


def _residuals_and_level(round: Round, column: int) -> tuple[Floats, float]:
    scores = round.scores.reshape(len(round.scores), -1)[:, column]
    return round.data.y - scores, float(np.atleast_1d(round.loss.pinball_level)[column])


def weighted(round: Round, values: Floats) -> Floats:
    return values if round.weight is None else values * round.weight
