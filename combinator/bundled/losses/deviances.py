"""Losses for counts and amounts, with scores on a log scale."""

from typing import Annotated, ClassVar, Self

import attrs
import numpy as np
from scipy import special

from combinator.arrays import Array, Floats
from combinator.contracts.fields import Bounds, Positive
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.errors import DataError, Place

# Within this, a prediction's ratio to any sane target stays finite.
LARGEST_SCORE = 300


class Deviance(Loss):
    """Half a deviance under a log link. It is least at the mean, and reported as a whole one."""

    floor: Positive | None

    largest_step: ClassVar[float] = 2.0
    has_log_link: ClassVar[bool] = True

    def for_data(self, data: Data) -> Self:
        mean = np.average(data.y, weights=data.weight)
        return self.replace(floor=self.floor or 1e-6 * mean or None)

    def best_constant(self, data: Data) -> Floats:
        return self.link(np.asarray(np.average(data.y, weights=data.weight)))

    def link(self, predictions: Floats) -> Floats:
        scores: Floats = np.log(np.maximum(predictions, self.floor or 1e-12))
        return scores

    def least_start(self, data: Data, scores: Floats) -> float:
        # A start that reaches zero, as a straight line does, would leave rows too low to recover.
        reaches_zero = scores.min() <= self.link(np.zeros(()))
        return float(self.best_constant(data) - np.log(10)) if reaches_zero else -np.inf

    def inverse_link(self, scores: Floats) -> Floats:
        return np.exp(np.minimum(scores, 600))

    def score_errors(self, y: Array, scores: Floats) -> Floats:
        return 2 * self.value(y, scores)


@attrs.frozen
class Poisson(Deviance):
    """Half the Poisson deviance, with scores on a log scale. Reported as the mean deviance.

    Parameters
    ----------
    floor : float, optional
        A smaller prediction counts as this. By default, a millionth of the mean target.
    """

    floor: Positive | None = None

    def check_targets(self, data: Data) -> None:
        _refuse(data, data.y < 0, '"poisson" needs targets of 0 or more')

    def value(self, y: Array, scores: Floats) -> Floats:
        return np.asarray(self.gradient(y, scores) + special.xlogy(y, y) - y * scores)

    def gradient(self, y: Array, scores: Floats) -> Floats:
        return np.asarray(self.inverse_link(scores) - y)

    def curvature(self, y: Array, scores: Floats) -> Floats:
        return self.inverse_link(scores)


@attrs.frozen
class Tweedie(Deviance):
    """Half the Tweedie deviance, for amounts that are often 0. Reported as the mean deviance.

    Parameters
    ----------
    power : float, default 1.5
        The variance grows as the mean to this power, from 1 (`poisson`) to 2 (`gamma`).
    floor : float, optional
        A smaller prediction counts as this. By default, a millionth of the mean target.
    """

    power: Annotated[float, Bounds(1, 2)] = 1.5
    floor: Positive | None = None

    def check_targets(self, data: Data) -> None:
        _refuse(data, data.y < 0, '"tweedie" needs targets of 0 or more')
        if self.power == 2:
            _refuse(data, data.y == 0, '"tweedie" with a power of 2 needs targets above 0')

    def value(self, y: Array, scores: Floats) -> Floats:
        ratio, scale = self._ratio_and_scale(y, scores)
        # Box-Cox transforms keep their digits as the power nears 1 or 2, and hold at both.
        own = ratio * special.boxcox(np.where(ratio > 0, ratio, 1.0), 1 - self.power)
        return np.asarray(scale * (own - special.boxcox(ratio, 2 - self.power)))

    def gradient(self, y: Array, scores: Floats) -> Floats:
        ratio, scale = self._ratio_and_scale(y, scores)
        return scale * (1 - ratio)

    def curvature(self, y: Array, scores: Floats) -> Floats:
        ratio, scale = self._ratio_and_scale(y, scores)
        return scale * (2 - self.power + (self.power - 1) * ratio)

    def _ratio_and_scale(self, y: Array, scores: Floats) -> tuple[Floats, Floats]:
        """The target over the prediction, and the prediction to the power of 2 − `power`."""
        scores = np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE)
        return y * np.exp(-scores), np.exp((2 - self.power) * scores)


@attrs.frozen
class Gamma(Tweedie):
    """Half the gamma deviance, for amounts above 0. Reported as the mean deviance.

    Parameters
    ----------
    floor : float, optional
        A smaller prediction counts as this. By default, a millionth of the mean target.
    """

    power: float = attrs.field(default=2.0, init=False, repr=False)

    def check_targets(self, data: Data) -> None:
        _refuse(data, data.y < 0, '"gamma" needs targets above 0')
        _refuse(data, data.y == 0, '"gamma" needs targets above 0', ' "tweedie" takes zeros.')


def _refuse(data: Data, is_wrong: Array, need: str, advice: str = "") -> None:
    if is_wrong.any():
        first = is_wrong.argmax()
        row = Place(row=int(data.origin[first]))
        raise DataError([f"{need}, but ", row, f" has {data.y[first]:g}.{advice}"])
