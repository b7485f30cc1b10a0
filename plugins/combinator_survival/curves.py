"""The kind of prediction: a survival curve."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_survival.kaplan_meier import surviving

# A curve is held at no more times than this, so that its size does not grow with the table.
MOST_TIMES = 50
MOST_STEPS = 4096
_ROUNDING = 1e-9


@attrs.frozen
class Curves(cb.Prediction):
    """The chance of having had no event up to and at each of the rising `times`."""

    part = "time"
    quantity = "survival"
    is_mean = False  # a censored row does not show what would have been exactly right

    times: tuple[float, ...] = attrs.field(converter=tuple)

    @property
    def names(self) -> tuple[float, ...]:
        return self.times

    def check(self, predictions: cb.Floats) -> None:
        if (np.diff(predictions, prepend=1.0, append=0.0) > _ROUNDING).any():
            raise cb.FitError("its survival curves must lie from 0 to 1 and never rise.")

    def repair(self, predictions: cb.Floats) -> cb.Floats:
        return np.minimum.accumulate(np.clip(predictions, 0.0, 1.0), axis=-1)

    def survives(self, weights: Sequence[float], intercept: float = 0.0) -> bool:
        return min(weights) >= 0 and abs(sum(weights) - 1) < 1e-12 and not intercept

    def decide(self, predictions: cb.Floats) -> cb.Floats:
        return risk_of(predictions)


def risk_of(curves: cb.Floats) -> cb.Floats:
    """The chance of having had the event, averaged over the times of the curves."""
    risk: cb.Floats = 1 - curves.mean(axis=-1)
    return risk


@attrs.frozen(eq=False)
class Timeline(cb.Stateful):
    """The times at which curves are held, and how a curve falls between two of them.

    In between, each row's hazard is taken to be proportional to that of all rows together.

    steps : the times of the events at fit, at which a curve may fall.
    hazard : the cumulative hazard of all rows at each step.
    knots : the positions of the steps at which curves are held. The last step is one.
    """

    steps: cb.Floats
    hazard: cb.Floats
    knots: cb.Ints

    @classmethod
    def of(cls, y: cb.Floats, weight: cb.Floats | None = None) -> Self:
        steps, chance = surviving(y, weight)
        # Only the last chance can be 0. That step is an interval of its own, so its size is moot.
        least = chance[chance > 0].min(initial=1 / len(y)) / 2
        # It must rise at every step, even at an event whose weight is lost in rounding.
        hazard = -np.log(np.maximum(chance, least)) + 1e-13 * np.arange(1, len(steps) + 1)
        events = np.cumsum(np.unique(y[y[:, 1] == 1, 0], return_counts=True)[1])
        kept = _evenly(events, hazard, MOST_STEPS)
        return cls(steps[kept], hazard[kept], _evenly(events[kept], hazard[kept], MOST_TIMES))

    @cached_property
    def times(self) -> cb.Floats:
        return self.steps[self.knots]

    def survival(self, curves: cb.Floats, times: cb.Floats) -> cb.Floats:
        """(rows, times) from curves at its own times. They stay level after the last event."""
        hazard = np.r_[0.0, self.hazard][np.searchsorted(self.steps, times, side="right")]
        ends = np.r_[0.0, self.hazard[self.knots]]
        interval = np.searchsorted(ends[1:], hazard)
        share = (hazard - ends[interval]) / np.diff(ends)[interval]
        padded = _from_one(curves)
        start, end = padded[:, interval], padded[:, interval + 1]
        ratio = np.divide(end, start, out=np.zeros_like(end), where=start > 0)
        return np.where(share == 1, end, np.maximum(start * ratio**share, end))

    def quantiles(self, curves: cb.Floats, levels: cb.Floats) -> cb.Floats:
        """(rows, levels): the first time by which the event has each chance, or infinity."""
        padded, ends = _from_one(curves), np.r_[0.0, self.hazard[self.knots]]
        firsts = np.r_[0, self.knots[:-1] + 1]
        quantiles = np.full((len(curves), len(levels)), np.inf)
        for column, left in enumerate(1 - levels + 1e-12):
            rows = np.flatnonzero(padded[:, -1] <= left)
            interval = (padded[rows, 1:] > left).sum(axis=1)
            start, end = padded[rows, interval], padded[rows, interval + 1]
            with np.errstate(divide="ignore"):
                share = np.log(left / start) / np.log(end / start)
            step = np.searchsorted(self.hazard, ends[interval] + share * np.diff(ends)[interval])
            quantiles[rows, column] = self.steps[step.clip(firsts[interval], self.knots[interval])]
        return quantiles


def _from_one(curves: cb.Floats) -> cb.Floats:
    """Curves with their start, and without any rise that rounding left."""
    return np.minimum.accumulate(np.c_[np.ones(len(curves)), curves.clip(min=0)], axis=1)


def _evenly(events: cb.Ints, hazard: cb.Floats, most: int) -> cb.Ints:
    """Positions that are spread evenly over the events and the hazard, and the last two."""
    if len(events) <= most:
        return np.arange(len(events))
    progress = 0.75 * events / events[-1] + 0.25 * hazard / hazard[-1]
    spread = np.searchsorted(progress, np.arange(1, most - 1) / (most - 1))
    return np.unique(np.r_[spread, len(events) - 2, len(events) - 1])
