"""Ridge regression on sparse terms, cross-fitted, with the penalty that the folds favour."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from combinator.plugin import Floats, Split
from combinator_encode.long_design import LongDesign
from combinator_encode.terms import Sparse

STEP = 3.0
MOST_STEPS = {STEP: 6, 1 / STEP: 3}  # up and down from the first penalty
LEAST_GAIN = 1e-4
TOLERANCE, MOST_ITERATIONS = 0.01, 50


class CrossFit(NamedTuple):
    """scores : (rows, targets) from the folds that held each row out, and 0 where none did."""

    coefficients: Floats
    scores: Floats
    penalty: float


def cross_fit(
    design: Sparse | LongDesign,
    targets: Floats,
    weight: Floats,
    splits: Sequence[Split],
    penalties: Floats,
    controls: int = 0,
    may_search: Callable[[], bool] = lambda: True,
) -> CrossFit:
    """The `penalties` are scaled up or down for as long as the held-out error falls, if it may.

    The last `controls` columns are fitted too, but are no part of the result.
    """
    width = design.shape[1] - controls
    # A solver that stops early magnifies rounding, so the target's units must not reach it.
    unit = float(np.ptp(targets)) or 1.0
    targets, weight = _rounded((targets - np.median(targets)) / unit), _rounded(weight)
    folds = [_Ridge(design[train], targets[train], weight[train]) for train, _ in splits]
    held_out = [design[test] for _, test in splits]

    def scaled(factor: float) -> Floats:
        return np.concatenate([factor * penalties, np.ones(controls)])[:, None]

    def attempt(factor: float) -> tuple[float, float, Floats]:
        scores, moments = np.zeros(targets.shape), np.zeros(3)
        for fold, rows, (_, test) in zip(folds, held_out, splits, strict=True):
            coefficients = fold.solve(scaled(factor))
            wanted, got = targets[test] - fold.mean, rows @ coefficients
            moments += [weight[test] @ p.sum(axis=1) for p in (wanted**2, wanted * got, got**2)]
            coefficients[width:] = 0
            scores[test] = rows @ coefficients
        # The learner will scale the scores, so the error is what the best scale leaves.
        total, shared, own = moments
        return total - (shared * (shared / own) if shared > 0 else 0), factor, scores

    best = attempt(1.0)
    for step, most in MOST_STEPS.items():
        for _ in range(most):
            if not may_search():
                break
            if (tried := attempt(best[1] * step))[0] >= best[0] * (1 - LEAST_GAIN):
                break
            best = tried
        if best[1] != 1:
            break
    coefficients = _Ridge(design, targets, weight).solve(scaled(best[1]))
    return CrossFit(unit * coefficients[:width], unit * best[2], best[1])


def _rounded(values: Floats) -> Floats:
    """To 20 bits each."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.round(fractions * 2**20) / 2**20, exponents))


class _Ridge:
    """Conjugate gradients about the targets' mean.

    Every solution starts from zero. Stopping early shrinks it, and must do so alike in the folds
    and on all rows, or the scores of new rows would have another scale.
    """

    def __init__(self, design: Sparse | LongDesign, targets: Floats, weight: Floats) -> None:
        self.design, self.transposed, self.weight = design, design.T, weight[:, None]
        self.mean = np.average(targets, axis=0, weights=weight)
        self.goal = self.transposed @ (self.weight * (targets - self.mean))
        self.diagonal = self.transposed.power(2) @ self.weight

    def solve(self, penalties: Floats) -> Floats:
        def times(vectors: Floats) -> Floats:
            product = self.transposed @ (self.weight * (self.design @ vectors))
            return np.asarray(product + penalties * vectors)

        solution, residual = np.zeros(self.goal.shape), self.goal.copy()
        diagonal = self.diagonal + penalties
        direction = residual / diagonal
        size = _inner(residual, direction)
        enough = TOLERANCE**2 * size
        for _ in range(MOST_ITERATIONS):
            if np.all(size <= enough):
                break
            image = times(direction)
            length = _ratio(size, _inner(direction, image))
            solution += length * direction
            residual -= length * image
            last, size = size, _inner(residual, step := residual / diagonal)
            direction = step + _ratio(size, last) * direction
        return solution


def _inner(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", first, second))


def _ratio(above: Floats, below: Floats) -> Floats:
    return above / np.where(below > 0, below, np.inf)
