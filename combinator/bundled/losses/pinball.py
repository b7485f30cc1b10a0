"""The loss of several quantiles at once."""

from typing import ClassVar, Literal, Self

import attrs
import numpy as np

from combinator.arrays import Array, Floats
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.data.quantiles import DECILES_AND_MEDIAN


@attrs.frozen
class Pinball(Loss):
    """The mean of the pinball losses of quantiles at several levels.

    At the levels that forecast hubs use, it is half of their weighted interval score.

    Parameters
    ----------
    levels : sequence of float, default (0.1, 0.5, 0.9)
        A fit replaces them with the levels of its forecasts.
    """

    levels: tuple[float, ...] = DECILES_AND_MEDIAN

    tasks = ("quantiles",)
    form: ClassVar[Literal["pinball"]] = "pinball"

    def for_data(self, data: Data) -> Self:
        return self.replace(levels=data.target.names)

    @property
    def pinball_level(self) -> Floats:
        return np.array(self.levels)

    def value(self, y: Array, scores: Floats) -> Floats:
        return np.asarray(((scores - y[:, None]) * self.gradient(y, scores)).sum(axis=1))

    def gradient(self, y: Array, scores: Floats) -> Floats:
        return np.asarray(((scores > y[:, None]) - self.pinball_level) / len(self.levels))

    def curvature(self, y: Array, scores: Floats) -> Floats:
        return np.zeros_like(scores)

    def inverse_link(self, scores: Floats) -> Floats:
        return np.sort(scores, axis=-1)

    def best_constant(self, data: Data) -> Floats:
        return data.target.constant(data.y, data.unit_weight)[0]
