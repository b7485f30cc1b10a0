"""A learnt spread: how far each row's errors reach, below and above its prediction."""

from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.data.features import Features
from combinator.ensembles.spread import older
from combinator.ensembles.spread.basis import MOST_COLUMN_TERMS, expanded
from combinator.ensembles.spread.conformal import central_range
from combinator.stateful import Stateful

ROWS_AT_ONCE = 4096
MOST_LOG_SCALE = 20.0


@attrs.frozen(eq=False)
class Spread(Stateful):
    """An error is a standardised one times its row's scale for that side.

    basis : as `basis_of` gives it.
    slopes, intercepts : (terms, 2) and (2,), for the logarithms of the lower and upper scales.
    errors, weight : held-out errors, each divided by a scale that was learnt without it.
    predictions : those that the errors are of.
    count : how many independent rows the errors are worth; None in a file of format 2.
    """

    basis: Floats
    slopes: Floats
    intercepts: Floats
    errors: Floats
    weight: Floats
    predictions: Floats
    count: float | None = None

    def scales(self, x: Features, predictions: Floats, disagreement: Floats) -> Floats:
        """(rows, 2) below and above."""
        logs = np.empty((len(x), 2))
        for first in range(0, len(x), ROWS_AT_ONCE):
            rows = np.arange(first, min(first + ROWS_AT_ONCE, len(x)))
            inputs = inputs_of(x.take(rows), predictions[rows], disagreement[rows])
            logs[rows] = expanded(inputs, self.basis) @ self.slopes + self.intercepts
        return as_scales(logs)

    def ends(self, level: float) -> Floats:
        """The lower and upper standardised errors of an interval."""
        if self.count is None:
            return older.conformal_range(self.errors, self.weight, level, tails=2)
        return central_range(self.errors, self.weight, self.count, level)


def as_scales(logs: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(logs, -MOST_LOG_SCALE, MOST_LOG_SCALE)))


def scaled(standard: Floats, scales: Floats) -> Floats:
    """(rows, errors): standardised errors, each times the scale of its own side."""
    return np.asarray(standard * np.where(standard > 0, scales[:, 1:], scales[:, :1]))


def inputs_of(x: Features, predictions: Floats, disagreement: Floats) -> Floats:
    """A new matrix. The columns of a very wide table are left out."""
    columns = [x.values] if len(x.columns) <= MOST_COLUMN_TERMS else []
    return np.column_stack([predictions, disagreement, *columns])


def disagreement_weights(
    weights: Mapping[str, float] | None, names: Sequence[str]
) -> dict[str, float]:
    """The members whose disagreement counts, and how much: those in use, or else all alike."""
    used = {name: abs(weight) for name, weight in (weights or {}).items() if weight}
    return used or dict.fromkeys(names, 1.0)


def disagreement_of(members: Iterable[tuple[float, Floats]], predictions: Floats) -> Floats:
    """(rows,) the standard deviation among members, given with their weights. It skips NaN."""
    total, first, second = np.zeros((3, len(predictions)))
    with np.errstate(all="ignore"):
        for weight, own in members:
            counted, gap = weight * ~np.isnan(own), np.nan_to_num(own - predictions)
            total, first, second = total + counted, first + counted * gap, second + counted * gap**2
        return np.asarray(np.sqrt(np.maximum(second / total - (first / total) ** 2, 0)))
