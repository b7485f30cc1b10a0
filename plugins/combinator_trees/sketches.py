"""Rounds with one tree for all classes, after SketchBoost (Iosipoi and Vakhrushev 2022).

The tree is grown on a *sketch*: a few projections of each row's gradients. Its leaves then take a
Newton step for every class.
"""

import numpy as np

import combinator.plugin as cb

# Most classes had no say in a tree's splits, so their steps are mostly noise. The curvature of this
# many average rows is added to `l2`, which damps them for as long as the classes are in doubt.
DOUBTFUL_ROWS = 30
# Steps are multiples of this, which is far below their noise. A file then holds one in two bytes.
GRAIN = 2.0**-10


class Sketcher:
    """Follows the scores and probabilities, as (rows, classes), through some rounds."""

    def __init__(self, descent: cb.Descent, size: int, l2: float) -> None:
        self._descent, self._size, self._l2 = descent, size, l2
        self._y = descent.y.astype(np.int64)
        self._weight = np.ones(len(self._y)) if descent.weight is None else descent.weight
        self._scores = np.array(descent.scores.T, order="C")
        self._chances = np.exp(self._scores - self._scores.max(axis=1, keepdims=True))
        self._chances /= self._chances.sum(axis=1, keepdims=True)

    def pose(self, seed: int) -> tuple[cb.Floats, cb.Floats | None]:
        """The next tree's (size, rows) targets, and the rows' weights."""
        slopes = self._projected(self._directions(seed))
        if not self._descent.newton:
            return slopes, self._descent.weight
        # One curvature serves all projections: the sum over the classes, raised where it vanishes.
        least = np.abs(slopes).max(axis=0) / (10 * self._descent.largest_step) + 1e-30
        curvatures = np.maximum(1 - np.einsum("rc,rc->r", self._chances, self._chances), least)
        return slopes / curvatures, curvatures * self._weight

    def step(self, leaves: cb.Ints, taken: cb.Array, n_leaves: int) -> cb.Floats:
        """Move every row by the values of its leaf, which are learnt from the rows taken."""
        n_classes, largest = self._chances.shape[1], self._descent.largest_step
        weight = self._weight * taken
        slopes, curvatures = np.zeros((2, n_leaves, n_classes))
        _sum_leaves(self._chances, self._y, weight, leaves, slopes, curvatures)
        penalty = self._l2 + DOUBTFUL_ROWS * curvatures.sum() / weight.sum()
        curvatures = curvatures * (n_classes / (n_classes - 1)) + penalty
        values: cb.Floats = np.clip(slopes / np.maximum(curvatures, 1e-100), -largest, largest)
        values = np.round(values / GRAIN) * GRAIN + 0.0  # the sum leaves one kind of zero
        moves = self._descent.learning_rate * values
        factors = np.exp(np.maximum(moves - moves.max(axis=1, keepdims=True), -300))
        _move_rows(self._scores, self._chances, leaves, moves, factors)
        return values

    def finish(self) -> None:
        self._descent.scores[:] = self._scores.T

    def _directions(self, seed: int) -> cb.Floats:
        """(size, classes), drawn at random and turned toward the largest gradients.

        This is one step of the power method (Halko, Martinsson and Tropp 2011).
        """
        n_classes = self._chances.shape[1]
        drawn = np.random.default_rng(seed).normal(size=(self._size, n_classes))
        pulls = self._projected(drawn) * self._weight
        turned = [np.bincount(self._y, pull, n_classes) for pull in pulls] - pulls @ self._chances
        return np.ascontiguousarray(np.linalg.qr(turned.T)[0].T, np.float64)

    def _projected(self, directions: cb.Floats) -> cb.Floats:
        """(size, rows) negative gradients along the directions."""
        return np.asarray(directions.take(self._y, axis=1) - directions @ self._chances.T)


@cb.kernel
def _sum_leaves(
    chances: cb.Floats,
    y: cb.Ints,
    weight: cb.Floats,
    leaves: cb.Ints,
    slopes: cb.Floats,
    curvatures: cb.Floats,
) -> None:
    for row in range(len(y)):
        leaf, mass = leaves[row], weight[row]
        for code in range(chances.shape[1]):
            chance = chances[row, code]
            slopes[leaf, code] -= mass * chance
            curvatures[leaf, code] += mass * chance * (1 - chance)
        slopes[leaf, y[row]] += mass


@cb.kernel
def _move_rows(
    scores: cb.Floats, chances: cb.Floats, leaves: cb.Ints, moves: cb.Floats, factors: cb.Floats
) -> None:
    """Multiplying the chances by their leaf's factors spares an exponential for each of them."""
    for row in range(len(leaves)):
        leaf, total = leaves[row], 0.0
        for code in range(chances.shape[1]):
            scores[row, code] += moves[leaf, code]
        for code in range(chances.shape[1]):
            total += chances[row, code] * factors[leaf, code]
        share = 1 / total
        for code in range(chances.shape[1]):
            chances[row, code] *= factors[leaf, code] * share
