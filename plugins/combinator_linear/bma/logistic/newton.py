"""One logistic regression by maximum likelihood, with finite slopes even if it separates."""

from typing import NamedTuple

import numpy as np

import combinator.plugin as cb

# The fall in deviance that a step still promises.
CONVERGED = 1e-8
# Until its row is all but certain, a wild cell hides what the other rows have still to give.
WILD_CELL, CONVERGED_IF_WILD = 1e6, 1e-13
# Under separation the deviance settles while each step still moves some log odds by about 1.
# Those of a row with a wild cell move too, but by a tiny share of their size.
STILL_MOVING, STILL_MOVING_SHARE = 0.5, 0.005
DAMPING = 1e-10
# With a larger variance, a slope rests only on rows that other columns have already made certain.
UNBOUNDED = 0.01 / DAMPING
MOST_STEPS = 100
MOST_HALVINGS = 40
LARGEST_EXPONENT = 700


class Logit(NamedTuple):
    """
    covariance : the inverse of the information.
    deviance : the least that any coefficients reach or approach.
    chances : each row's fitted probability.
    """

    coefficients: cb.Floats
    covariance: cb.Floats
    deviance: float
    chances: cb.Floats
    is_separated: bool


def logit(
    columns: cb.Floats, y: cb.Floats, weight: cb.Floats, start: cb.Floats | None = None
) -> Logit:
    """`columns` is (coefficients, rows) and of full rank, and the intercept's comes first.

    If they separate the classes, each row gains half its leverage in each class. That adds one
    row for each coefficient, and for a single category it is Firth's estimate.
    """
    fit = _maximised(columns, y, weight, start)
    if not fit.is_separated:
        return fit
    leverage = np.square(np.linalg.qr((columns * np.sqrt(weight)).T)[0]).sum(axis=1)
    heavier = weight + leverage
    finite = _maximised(columns, (weight * y + leverage / 2) / heavier, heavier, start)
    return finite._replace(deviance=fit.deviance, is_separated=True)


def _maximised(
    columns: cb.Floats, y: cb.Floats, weight: cb.Floats, start: cb.Floats | None
) -> Logit:
    events, damping = weight * y, DAMPING * np.eye(len(columns))

    def at(coefficients: cb.Floats) -> tuple[float, cb.Floats]:
        scores = coefficients @ columns
        capped = np.minimum(scores, LARGEST_EXPONENT)
        odds = np.exp(capped)
        losses = weight @ np.log1p(odds) - events @ capped + (weight - events) @ (scores - capped)
        return 2 * float(losses), odds / (1 + odds)

    coefficients = np.zeros(len(columns)) if start is None else start
    deviance, chances = at(coefficients)
    if deviance > 2 * np.log(2) * weight.sum():  # a start that is worse than none
        coefficients = np.zeros(len(columns))
        deviance, chances = at(coefficients)
    converged = CONVERGED if np.abs(columns).max() < WILD_CELL else CONVERGED_IF_WILD
    for _ in range(MOST_STEPS):
        expected = weight * chances
        gradient = columns @ (events - expected)
        covariance = np.linalg.inv((columns * (expected * (1 - chances))) @ columns.T + damping)
        step = covariance @ gradient
        if gradient @ step < converged:
            break
        for halvings in range(MOST_HALVINGS):
            trial = coefficients + step / 2**halvings
            reached = at(trial)
            if reached[0] <= deviance:
                coefficients, (deviance, chances) = trial, reached
                break
        else:
            break
    moves = np.abs(step @ columns) - STILL_MOVING_SHARE * np.abs(coefficients @ columns)
    is_separated = bool(moves.max() > STILL_MOVING or covariance.max() > UNBOUNDED)
    return Logit(
        coefficients + step, covariance.astype(np.float64), deviance, chances, is_separated
    )
