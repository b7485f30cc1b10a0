"""Quantiles, as a kind of prediction of an ordinary number."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy import special

from combinator.arrays import Array, Floats, weighted_quantile
from combinator.data.predictions import Prediction
from combinator.data.targets import Target
from combinator.errors import SpecError

DECILES_AND_MEDIAN = (0.1, 0.5, 0.9)
# Levels that agree to this many decimals are the same, so that 1 - 0.9 is 0.1.
DECIMALS = 9


def read_levels(given: Any) -> tuple[float, ...]:
    """Probabilities above 0 and below 1, in the order given."""
    try:
        levels = np.atleast_1d(np.asarray(given, np.float64)).round(DECIMALS)
    except (TypeError, ValueError):
        levels = np.empty(0)
    if levels.ndim > 1 or not levels.size or not ((levels > 0) & (levels < 1)).all():
        raise SpecError("must be probabilities above 0 and below 1, such as [0.1, 0.5, 0.9].")
    return tuple(levels.tolist())


def rising_levels(given: Any) -> tuple[float, ...]:
    if (np.diff(levels := read_levels(given)) <= 0).any():
        raise SpecError("each must be above the one before it.")
    return levels


@attrs.frozen
class Quantiles(Prediction):
    """A quantile for each of `levels`, which rise. Quantiles that cross are repaired by sorting."""

    part = "level"
    quantity = "quantile"
    is_mean = False

    levels: tuple[float, ...]

    def validate(self) -> None:
        rising_levels(self.levels)

    @property
    def names(self) -> tuple[float, ...]:
        return self.levels

    def repair(self, predictions: Floats) -> Floats:
        return np.sort(predictions, axis=-1)

    def survives(self, weights: Sequence[float], intercept: float = 0.0) -> bool:
        return min(weights) >= 0

    def at(self, predictions: Floats, levels: Any) -> Floats:
        """(rows, levels). Between two of its own levels, a distribution is shaped as a normal."""
        asked, own = np.array(read_levels(levels)), self.levels
        if (beyond := asked[(asked < own[0]) | (asked > own[-1])]).size:
            raise SpecError(
                f"this needs the quantile at {beyond[0]:g}, but the forecasts have levels only "
                f"from {own[0]:g} to {own[-1]:g}."
            )
        place = np.interp(special.ndtri(asked), special.ndtri(own), np.arange(len(own)))
        below, above = (predictions[:, end(place).astype(np.intp)] for end in (np.floor, np.ceil))
        return np.asarray(below + place % 1 * (above - below))


@attrs.frozen(eq=False)
class ValueQuantiles(Target):
    """One number for each row, which is predicted by its quantiles at `levels`."""

    task = "quantiles"
    estimator = "combinator.estimators.quantiles:QuantileEstimator"
    report = "combinator.tools.reporting.quantiles:QuantilesReport"
    loss = "pinball"
    combiner = {"kind": "weighted_median", "trim": 0.25}  # noqa: RUF012

    levels: tuple[float, ...] = DECILES_AND_MEDIAN

    def validate(self) -> None:
        self.prediction.validate()

    @property
    def prediction(self) -> Quantiles:
        return Quantiles(self.levels)

    def preset(self, name: str) -> Any:
        # Trees that are boosted under the pinball loss cover too little to be a default.
        raise SpecError(
            'the task "quantiles" combines given forecasts, and has no presets. To learn quantiles '
            "from columns, fit a regression and ask for predict_quantiles or --quantiles."
        )

    def ideal(self, y: Array) -> Floats:
        return np.repeat(y[:, None], len(self.levels), axis=1)

    def constant(self, y: Array, weight: Floats) -> tuple[Floats, float, int]:
        quantiles = [weighted_quantile(y, level, weight) for level in self.levels]
        return np.array(quantiles), np.nan, len(quantiles)

    def columns(self, decisions: Array, predictions: Floats) -> dict[str, Array]:
        by_level = zip(self.levels, predictions.T, strict=True)
        return {f"quantile_{level}": cells for level, cells in by_level}
