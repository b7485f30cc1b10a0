"""The parts of a boost's round around its trees. See `cb.Descent` for what is asked."""

from typing import NamedTuple

import numpy as np

import combinator.plugin as cb
from combinator_trees.intrinsics import Pointer, at, exp
from combinator_trees.kernel_parts import hot_part, streaming_part
from combinator_trees.workspace import Leaf, Workspace


class Boosting(NamedTuple):
    """With no scores, the trees are not a boost's.

    scores, chances : (n_scores, rows); the chances under the log loss only.
    curvatures : (rows,) under the log loss. Newton's rule has them times the rows' weights.
    """

    n_scores: int
    is_log: bool
    newton: bool
    learning_rate: float
    largest_step: float
    scores: cb.Floats
    chances: cb.Floats
    curvatures: cb.Floats


NO_BOOSTING = Boosting(0, False, False, 0.0, 0.0, np.empty((0, 0)), np.empty((0, 0)), np.empty(0))


def boosting(descent: cb.Descent) -> Boosting:
    is_log, (n_scores, n_rows) = descent.loss == "log", descent.scores.shape
    pace = float(descent.learning_rate), float(descent.largest_step)
    room = np.empty((n_scores, n_rows * is_log)), np.empty(n_rows * is_log)
    return Boosting(n_scores, is_log, descent.newton, *pace, descent.scores, *room)


@hot_part
def set_chances(boost: Boosting, n_rows: int) -> None:
    """A lone score is the log odds: the other class has a score of zero."""
    is_lone = boost.n_scores == 1
    for row in range(n_rows):
        scores, chances = at(boost.scores, row), at(boost.chances, row)
        top = 0.0 if is_lone else scores[0]
        for column in range(1, boost.n_scores):
            top = max(top, scores[column * n_rows])
        for column in range(boost.n_scores):
            chances[column * n_rows] = scores[column * n_rows] - top
    _exponentiate(boost.chances, boost.n_scores * n_rows)
    for row in range(n_rows):
        chances, total = at(boost.chances, row), 1.0 * is_lone
        for column in range(boost.n_scores):
            total += chances[column * n_rows]
        for column in range(boost.n_scores):
            chances[column * n_rows] /= total


@streaming_part
def _exponentiate(floats: Pointer, size: int) -> None:
    for position in range(size):
        floats[position] = exp(min(max(floats[position], -700.0), 700.0))


@streaming_part
def pose_log(
    boost: Boosting,
    column: int,
    n_rows: int,
    y: Pointer,
    weight: Pointer,
    is_weighted: bool,
    targets: Pointer,
) -> None:
    """Fill `targets` and `curvatures`."""
    n_scores, chances = boost.n_scores, at(boost.chances, column * n_rows)
    code, factor = (1, 1.0) if n_scores == 1 else (column, n_scores / (n_scores - 1))
    least_share = 1 / (10 * boost.largest_step)
    for row in range(n_rows):
        chance = chances[row]
        slope, curvature = (y[row] == code) - chance, factor * (chance * (1 - chance))
        if boost.newton:
            curvature = max(curvature, abs(slope) * least_share + 1e-30)
            slope /= curvature
            curvature *= weight[row] if is_weighted else 1.0
        targets[row], boost.curvatures[row] = slope, curvature


@hot_part
def take_step(boost: Boosting, work: Workspace, leaf: Leaf, mean: float, scores: Pointer) -> float:
    """Move the scores of the leaf's rows. Returns its value, given the mean of its targets."""
    value, rows, size = mean, at(work.rows, leaf.start), leaf.stop - leaf.start
    if boost.is_log and not boost.newton:  # turn the mean gradient into a Newton step
        mass = bend = 0.0
        for position in range(size):
            own = work.row_cells[rows[position] * work.lanes]
            mass += own
            bend += own * boost.curvatures[rows[position]]
        value *= mass / max(bend, 1e-100)
    if boost.is_log:
        value = min(max(value, -boost.largest_step), boost.largest_step)
    for position in range(size):
        scores[rows[position]] += boost.learning_rate * value
    return value
