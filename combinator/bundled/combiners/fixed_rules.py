"""Combiners that learn nothing, and so need no held-out predictions."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.bundled.combiners.by_member import check_members, in_order, numbers_of
from combinator.contracts.combiner import (
    Combination,
    Combiner,
    CombinerTraits,
    HeldOut,
    Outputs,
    Weighted,
)
from combinator.contracts.context import Context
from combinator.contracts.fields import Bounds
from combinator.data.dataset import Data
from combinator.data.targets import EVERY_TASK
from combinator.errors import FitError, SpecError

LEARNS_NOTHING = CombinerTraits(tasks=EVERY_TASK, needs_held_out=False, non_negative=True)
Weight = Annotated[float, Bounds()]


@attrs.frozen
class Mean(Combiner):
    """Equal weights."""

    traits = LEARNS_NOTHING

    def fit(self, held_out: HeldOut, context: Context) -> Weighted:
        return Weighted(np.full(len(held_out.names), 1 / len(held_out.names)))


@attrs.frozen
class Middle(Combination):
    """The mean of each row's predictions, less the `dropped` lowest and highest."""

    dropped: int

    def predict(self, outputs: Outputs) -> Floats:
        ordered = np.sort(outputs.predictions, axis=1)
        middle: Floats = ordered[:, self.dropped : ordered.shape[1] - self.dropped].mean(axis=1)
        return middle


@attrs.frozen
class MiddleOfPresent(Combination):
    """The mean of those that predicted a row, less the share `trim` of them at each end."""

    trim: float

    def predict(self, outputs: Outputs) -> Floats:
        if not outputs.spoke.all():
            return self.export(outputs)
        size = len(outputs.names)
        return Middle(min(int(self.trim * size + 1e-9), (size - 1) // 2)).predict(outputs)

    def export(self, outputs: Outputs) -> Floats:
        entries = [None] * len(outputs.kind.shape)
        spoke = outputs.spoke[:, :, *entries]
        ordered = np.sort(np.where(spoke, outputs.predictions, np.inf), axis=1)
        count = np.where(spoke, 1.0, 0.0).sum(axis=1, keepdims=True)
        dropped = np.floor(np.minimum(self.trim * count + 1e-9, (count - 1) / 2))
        rank = np.arange(len(outputs.names), dtype=np.float64)[:, *entries]
        total = np.where((rank >= dropped) & (rank < count - dropped), ordered, 0.0).sum(axis=1)
        return np.where(count[:, 0] > 0, total / (count - 2 * dropped)[:, 0], np.nan)


@attrs.frozen
class Median(Combiner):
    """The median of each row; for classes, of each probability, then renormalised."""

    traits = LEARNS_NOTHING

    def fit(self, held_out: HeldOut, context: Context) -> Combination:
        return MiddleOfPresent(0.5)


@attrs.frozen
class TrimmedMean(Combiner):
    """The mean of each row without its lowest and highest predictions.

    Parameters
    ----------
    trim : float, default 0.2
        The share to drop from each end, below 0.5. The count is rounded down.
    """

    trim: Annotated[float, Bounds(0, 0.5, "high")] = 0.2

    traits = LEARNS_NOTHING

    def fit(self, held_out: HeldOut, context: Context) -> Combination:
        return MiddleOfPresent(self.trim)


@attrs.frozen
class Fixed(Combiner):
    """A sum with your own weights, which are used as given and not rescaled.

    Parameters
    ----------
    weights : mapping or sequence of float
        By member name, or in the members' order. For classes they must be 0 or more.
    """

    weights: Mapping[str, Weight] | tuple[Weight, ...]

    @property
    def traits(self) -> CombinerTraits:
        least = min(numbers_of(self.weights), default=0)
        return attrs.evolve(LEARNS_NOTHING, non_negative=least >= 0)

    def check(self, names: Sequence[str], data: Data) -> None:
        check_members(self.weights, names, "weights")
        if data.n_classes and not (self.traits.non_negative and any(numbers_of(self.weights))):
            raise SpecError("for classes, weights must be 0 or more, and not all 0.", "weights")

    def fit(self, held_out: HeldOut, context: Context) -> Weighted:
        if len(held_out.names) < len(self.weights):
            raise FitError("a member was dropped, so the fixed weights no longer apply.")
        return Weighted(in_order(self.weights, held_out.names))


@attrs.frozen
class Majority(Combination):
    """Each class's share of the members' picks. The mean probability settles a tie."""

    def predict(self, outputs: Outputs) -> Floats:
        picked = outputs.votes == outputs.votes.max(axis=2, keepdims=True)
        shares = picked / np.maximum(picked.sum(axis=2, keepdims=True), 1)
        mean: Floats = (shares + 1e-10 * outputs.predictions).mean(axis=1)
        return mean


@attrs.frozen
class Vote(Combiner):
    """The plain majority. It can be worse than every voter."""

    traits = attrs.evolve(LEARNS_NOTHING, tasks=("classification",))

    def fit(self, held_out: HeldOut, context: Context) -> Majority:
        return Majority()
