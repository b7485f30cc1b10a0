"""Probabilities of ordered classes, and their sums up to each cut between two classes."""

import attrs
import numpy as np

import combinator.plugin as cb

# A sum that is a half but for rounding has reached it.
HALF = 0.5 - 1e-12


def up_to_cuts(probabilities: cb.Floats) -> cb.Floats:
    """(..., classes − 1) the chance of each class or a lower one. A product can be exported."""
    count = probabilities.shape[-1]
    return probabilities @ np.triu(np.ones((count, count - 1)))


def between_cuts(below: cb.Floats) -> cb.Floats:
    """The inverse of `up_to_cuts`."""
    cuts = below.shape[-1]
    steps = np.eye(cuts, cuts + 1) - np.eye(cuts, cuts + 1, 1)
    probabilities: cb.Floats = below @ steps + np.eye(cuts + 1)[-1]
    return probabilities


def from_any_cuts(below: cb.Floats) -> cb.Floats:
    """Valid probabilities, from chances that may cross or lie outside 0 to 1."""
    probabilities = between_cuts(np.sort(np.clip(below, 0.0, 1.0), axis=-1))
    return cb.Probabilities(probabilities.shape[-1]).repair(probabilities)


def is_below(y: cb.Array, cuts: int) -> cb.Floats:
    """(rows, cuts) 1 where the row's class lies below the cut."""
    return (y[:, None] <= np.arange(cuts)).astype(float)


def median_class(probabilities: cb.Floats) -> cb.Ints:
    """The lowest class at which the probabilities add up to a half."""
    codes: cb.Ints = np.sum(up_to_cuts(probabilities) < HALF, axis=1).astype(np.intp)
    return codes


@attrs.frozen
class OrderedProbabilities(cb.Probabilities):
    """A probability for each class, from the lowest up. The decision is the median."""

    def decide(self, predictions: cb.Floats) -> cb.Array:
        return median_class(predictions)
