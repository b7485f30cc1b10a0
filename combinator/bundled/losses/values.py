"""Losses for values."""

from typing import Annotated, ClassVar, Literal, Self

import attrs
import numpy as np
from scipy import optimize, special

from combinator.arrays import Array, Floats, weighted_quantile
from combinator.contracts.fields import Bounds, Positive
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


@attrs.frozen
class Quantile(Loss):
    """The pinball loss, which is least at a quantile of the target.

    Parameters
    ----------
    level : float, default 0.5
        Which quantile, above 0 and below 1.
    """

    level: Annotated[float, Bounds(0, 1, "both")] = 0.5

    form: ClassVar[Literal["pinball"]] = "pinball"

    @property
    def pinball_level(self) -> float:
        return self.level

    def value(self, y: Array, scores: Floats) -> Floats:
        return np.asarray((scores - y) * ((scores > y) - self.level))

    def gradient(self, y: Array, scores: Floats) -> Floats:
        # A row that is met but for rounding must not pull either way.
        is_met = np.abs(scores - y) <= 1e-13 * np.abs(y)
        return np.where(is_met, 0.0, (scores > y) - self.level)

    def curvature(self, y: Array, scores: Floats) -> Floats:
        return np.zeros_like(scores)

    def best_constant(self, data: Data) -> Floats:
        return np.asarray(weighted_quantile(data.y, self.level, data.weight))


@attrs.frozen
class Absolute(Quantile):
    """The absolute error, which is least at the median."""

    level: float = attrs.field(default=0.5, init=False, repr=False)

    def value(self, y: Array, scores: Floats) -> Floats:
        return 2 * super().value(y, scores)

    def gradient(self, y: Array, scores: Floats) -> Floats:
        return 2 * super().gradient(y, scores)


@attrs.frozen
class Huber(Loss):
    """Half the squared error up to `delta`, and a straight line beyond.

    Parameters
    ----------
    delta : float, optional
        Where the line starts, in the target's units. By default, the target's median absolute
        deviation.
    """

    delta: Positive | None = None

    def for_data(self, data: Data) -> Self:
        if self.delta is not None:
            return self
        deviations = np.abs(data.y - weighted_quantile(data.y, 0.5, data.weight))
        usual = weighted_quantile(deviations, 0.5, data.weight)
        return self.replace(delta=usual or np.average(deviations, weights=data.weight) or 1.0)

    def value(self, y: Array, scores: Floats) -> Floats:
        return np.asarray(special.huber(self._delta, scores - y))

    def gradient(self, y: Array, scores: Floats) -> Floats:
        return np.asarray(np.clip(scores - y, -self._delta, self._delta))

    def curvature(self, y: Array, scores: Floats) -> Floats:
        return np.asarray(np.abs(scores - y) <= self._delta, dtype=np.float64)

    def step_curvature(self, y: Array, scores: Floats) -> Floats:
        # The weights of reweighted least squares: that parabola lies above the loss everywhere.
        return np.asarray(self._delta / np.maximum(np.abs(scores - y), self._delta))

    def best_constant(self, data: Data) -> Floats:
        def slope(constant: float) -> float:
            return float(data.unit_weight @ self.gradient(data.y, np.full(len(data), constant)))

        low, high = data.y.min(), data.y.max()
        return np.asarray(optimize.brentq(slope, low, high, xtol=1e-14 * self._delta, disp=False))

    @property
    def _delta(self) -> float:
        return self.delta or 1.0
