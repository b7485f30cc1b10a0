"""Kinds of prediction. The predictions themselves are plain arrays, with the rows first."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import attrs

from combinator.arrays import Array, Floats, floored, one_hot
from combinator.stateful import Stateful

MOST_CLASSES = 1_000_000


class Readout(NamedTuple):
    """One number that is worked out from a whole prediction, such as a point on a curve.

    Parameters
    ----------
    quantity : str
        The words for it, such as "survival at 365".
    read : callable
        Gives the (rows,) numbers from the rows' predictions.
    """

    quantity: str
    read: Callable[[Floats], Floats]


@attrs.frozen
class Prediction(Stateful):
    """What a model says about one row. As it stands, this kind is a single number.

    A subclass states its `names`, and whichever of the methods differ. Its fields are saved.

    Attributes
    ----------
    names : tuple
        One for each entry of a row's prediction; empty for a single number.
    part, quantity : str
        The words for one entry and for its number, such as "class" and "probability".
    has_votes : bool
        Whether a model may give votes for the entries, from which predictions are calibrated.
    is_mean : bool
        Whether it is the expected value of the target's `ideal`, as a probability is and a quantile
        is not. Only then can squared errors judge it.
    """

    part: ClassVar[str] = "part"
    quantity: ClassVar[str] = "prediction"
    has_votes: ClassVar[bool] = False
    is_mean: ClassVar[bool] = True

    @property
    def names(self) -> tuple[Any, ...]:
        return ()

    @property
    def shape(self) -> tuple[int, ...]:
        """That of one row's prediction."""
        return (count,) if (count := len(self.names)) else ()

    def check(self, predictions: Floats) -> None:
        """Raise a FitError if a model's predictions, finite and of the right shape, are invalid."""

    def repair(self, predictions: Floats) -> Floats:
        """Valid predictions from combined ones, such as by sorting or by scaling to a sum of 1.

        It works along the last axis, and lets NaN through.
        """
        return predictions

    def survives(self, weights: Sequence[float], intercept: float = 0.0) -> bool:
        """Whether such a weighted sum of valid predictions needs no repair."""
        return type(self).repair is Prediction.repair

    def decide(self, predictions: Floats) -> Array:
        """What to act on for each row, such as the code of the most probable class."""
        return predictions

    def as_measured(self, decisions: Array) -> Floats:
        """Decisions in the form that a metric gets them."""
        return decisions

    def informative(self, predictions: Floats) -> Floats:
        """The entries from which a learner combines, less any that the others imply."""
        return predictions


@attrs.frozen
class Probabilities(Prediction):
    """A probability for each of `count` classes, which are named by their codes."""

    part = "class"
    quantity = "probability"
    has_votes = True

    count: int

    def validate(self) -> None:
        if not 0 < self.count <= MOST_CLASSES:
            raise ValueError("it has an impossible number of classes")

    @property
    def names(self) -> tuple[Any, ...]:
        return tuple(range(self.count))

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.count,)

    def repair(self, predictions: Floats) -> Floats:
        return floored(predictions)

    def survives(self, weights: Sequence[float], intercept: float = 0.0) -> bool:
        return min(weights) >= 0 and abs(sum(weights) - 1) < 1e-12 and not intercept

    def decide(self, predictions: Floats) -> Array:
        codes: Array = predictions.argmax(axis=1)
        return codes

    def as_measured(self, decisions: Array) -> Floats:
        return one_hot(decisions, self.count)

    def informative(self, predictions: Floats) -> Floats:
        return predictions[..., 1] if self.count == 2 else predictions
