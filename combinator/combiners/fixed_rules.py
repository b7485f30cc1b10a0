"""Combiners that learn nothing, and so need no held-out predictions."""

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.contracts.combiner import (
    Combination,
    Combiner,
    CombinerTraits,
    HeldOut,
    Outputs,
    Weighted,
)
from combinator.contracts.context import Context

LEARNS_NOTHING = CombinerTraits(needs_held_out=False, non_negative=True)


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
        return np.asarray(ordered[:, self.dropped : ordered.shape[1] - self.dropped].mean(axis=1))


@attrs.frozen
class Median(Combiner):
    """The median of each row; for classes, of each probability, then renormalised."""

    traits = LEARNS_NOTHING

    def fit(self, held_out: HeldOut, context: Context) -> Middle:
        return Middle((len(held_out.names) - 1) // 2)
