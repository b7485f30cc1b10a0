"""A median in which a member counts by how well it has done lately."""

from typing import Annotated

import attrs
import numpy as np

from combinator.arrays import Floats, softmax
from combinator.contracts.combiner import AmongPresent, Combiner, CombinerTraits, HeldOut, Outputs
from combinator.contracts.context import Context
from combinator.contracts.fields import Bounds, NonNegative, Positive


@attrs.frozen(eq=False)
class WeightedMiddle(AmongPresent):
    """The mean of each row's predictions, less a share of the weight at each end."""

    trim: float = 0.5

    def predict(self, outputs: Outputs) -> Floats:
        predictions = outputs.predictions
        shares = self.shares(outputs.spoke)[..., *[None] * len(outputs.kind.shape)]
        order = np.argsort(predictions, axis=1, kind="stable")
        ordered = np.take_along_axis(shares, order, axis=1)
        values = np.take_along_axis(predictions, order, axis=1)
        return self._middle(values, ordered, ordered.cumsum(axis=1))

    def export(self, outputs: Outputs) -> Floats:
        """A graph cannot carry weights through a sort, so each member is compared with all."""
        predictions, members = outputs.predictions, np.arange(len(outputs.names))
        entries = [None] * len(outputs.kind.shape)
        shares, reached = self.shares(outputs.spoke)[:, :, *entries], []
        for member in members.tolist():
            own = predictions[:, [member]]
            is_up_to = (predictions < own) | (
                (predictions == own) & (members <= member)[:, *entries]
            )
            reached.append(np.where(is_up_to, shares, 0.0).sum(axis=1))
        return self._middle(predictions, shares, np.stack(reached, axis=1))

    def _middle(self, values: Floats, shares: Floats, reached: Floats) -> Floats:
        """reached : the weight of each value and of all those below it."""
        # An end holds any one member, so that none can carry the result off. But the middle keeps
        # a member's mean weight, and with equal weights that is the plain median.
        most = (1 - (shares * shares).sum(axis=1, keepdims=True)) / 2
        end = np.minimum(np.maximum(shares.max(axis=1, keepdims=True), self.trim), most)
        inside = np.minimum(reached, 1 - end) - np.maximum(reached - shares, end)
        inside = np.where(inside > 1e-12, inside, 0.0)  # rounding must not let a wild value in
        return (inside / inside.sum(axis=1, keepdims=True) * values).sum(axis=1)  # type: ignore[no-any-return]


@attrs.frozen
class WeightedMedian(Combiner):
    """The median of each row, with more weight on members whose recent loss is low.

    A member's loss is divided by the members' median loss on the same rows, so it gains nothing by
    choosing easy ones. Each record starts with one period at that median, so a short one counts
    for little. Members that are absent from a row have no part in it.

    Parameters
    ----------
    power : float, default 5.0
        Weights are in proportion to that ratio of losses to the power of minus this. At 0 they
        are equal.
    half_life : float, default 12.0
        With `time`, the number of periods over which a row loses half of its say.
    trim : float, default 0.5
        The share of the weight to drop from each end of a row, before the rest is averaged. At 0.5
        that is the median, and at 0.25 the mean of the middle half. Each end is at least as large
        as the heaviest member, or else the result is the median.
    """

    power: NonNegative = 5.0
    half_life: Positive = 12.0
    trim: Annotated[float, Bounds(0, 0.5)] = 0.5

    traits = CombinerTraits(tasks=("regression", "quantiles"), non_negative=True)

    def fit(self, held_out: HeldOut, context: Context) -> WeightedMiddle:
        heard = np.asarray(held_out.spoke.any(axis=0))
        if not heard.any():
            return WeightedMiddle(np.full(len(heard), 1 / len(heard)), self.trim)
        logs = -self.power * np.log(self._relative_losses(held_out))
        return WeightedMiddle(softmax(np.where(heard, logs, -np.inf)), self.trim)

    def _relative_losses(self, held_out: HeldOut) -> Floats:
        held_out = held_out.take(np.flatnonzero(held_out.spoke.any(axis=1)))
        data, spoke, errors = held_out.data, held_out.spoke, held_out.errors()
        errors = errors - errors[spoke].min(initial=0.0)  # a plugin's loss may be negative
        weight, periods = data.unit_weight, float(len(data))
        if data.time is not None:
            age = (data.time.max() - data.time) / self.half_life
            weight, periods = weight * 0.5**age, float(np.sum(0.5 ** np.unique(age)))
        own, usual = np.where(spoke, errors, 0.0), np.nanmedian(np.where(spoke, errors, np.nan), 1)
        if not weight @ usual:  # most members are exact
            usual = own.max(axis=1)
        if not (start := weight @ usual / periods):
            return np.ones(len(held_out.names))
        mine, beside = weight @ own + start, (weight * usual) @ spoke + start
        reported = np.vectorize(held_out.loss.reported)
        return np.asarray(reported(mine / weight.sum()) / reported(beside / weight.sum()))
