"""Losses for values."""

from typing import ClassVar, Literal

import attrs
import numpy as np

from combinator.arrays import Array, Floats
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data


@attrs.frozen
class Squared(Loss):
    """Half the squared error, so that the gradient is minus the residual. Reported as RMSE."""

    form: ClassVar[Literal["squared"]] = "squared"

    def value(self, y: Array, scores: Floats) -> Floats:
        return 0.5 * self.score_errors(y, scores)

    def gradient(self, y: Array, scores: Floats) -> Floats:
        return np.asarray(scores - y)

    def curvature(self, y: Array, scores: Floats) -> Floats:
        return np.ones_like(scores)

    def best_constant(self, data: Data) -> Floats:
        return np.asarray(np.average(data.y, weights=data.weight))

    def score_errors(self, y: Array, scores: Floats) -> Floats:
        return np.asarray(np.square(scores - y))

    def reported(self, mean_error: float) -> float:
        return float(np.sqrt(mean_error))
