"""Brier scores of survival curves, with rows weighed by the inverse chance of being observed."""

from typing import Self

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_survival.curves import Timeline
from combinator_survival.kaplan_meier import Steps, uncensored
from combinator_survival.target import timeline_of

# Where fewer are still observed, a handful of rows would decide the loss.
LEAST_OBSERVED = 0.05


@attrs.frozen
class CensoredBrier(cb.Loss):
    """The Brier score of survival curves, averaged over times that follow the events.

    At each time, rows that were censored earlier drop out, and the others are weighed by the
    inverse of their chance of being observed (Graf et al. 1999). The true curves then have the
    least expected loss. Times at which under 5% would still be observed are left out.

    Parameters
    ----------
    times, observed, events_observed : tuple of float, optional
        The times of the curves, the chance of being observed until each, and that chance for the
        events since the time before. A fit learns them from its rows.
    """

    tasks = ("survival",)

    times: tuple[float, ...] | None = attrs.field(default=None, repr=False)
    observed: tuple[float, ...] | None = attrs.field(default=None, repr=False)
    events_observed: tuple[float, ...] | None = attrs.field(default=None, repr=False)

    def for_data(self, data: cb.Data) -> Self:
        times, chance = timeline_of(data).times, uncensored(data.y, data.weight)
        if self.times == tuple(times):
            return self
        ended = data.y[:, 1] == 1
        time, weight = data.y[ended, 0], data.unit_weight[ended]
        interval = np.searchsorted(times, time)
        seen = np.bincount(interval, weight, len(times))[: len(times)]
        meant = np.bincount(interval, weight / chance.before(time), len(times))[: len(times)]
        before = np.divide(seen, meant, out=chance.before(times), where=meant > 0)
        return self.replace(
            times=tuple(times.tolist()),
            observed=tuple(chance.before(times).tolist()),
            events_observed=tuple(before.tolist()),
        )

    def value(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        is_alive, weight = self._outcomes(y)
        errors = scores - is_alive
        value: cb.Floats = np.einsum("ij,ij,ij->i", weight, errors, errors) / 2
        return value

    def gradient(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        is_alive, weight = self._outcomes(y)
        gradient: cb.Floats = weight * (scores - is_alive)
        return gradient

    def curvature(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        return self._outcomes(y)[1]

    def best_constant(self, data: cb.Data) -> cb.Floats:
        is_alive, weight = self._outcomes(data.y)
        total, alive = data.unit_weight @ weight, data.unit_weight @ (weight * is_alive)
        curve = data.target.constant(data.y, data.unit_weight)[0]
        return np.asarray(np.divide(alive, total, out=curve, where=total > 0))

    def score_errors(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        return np.asarray(2 * self.value(y, scores) / self._is_judged.sum())

    def residuals(self, y: cb.Array, predictions: cb.Floats) -> cb.Floats:
        is_alive, weight = self._outcomes(y)
        residuals: cb.Floats = np.sqrt(weight / self._is_judged.sum()) * (predictions - is_alive)
        return residuals

    @property
    def _is_judged(self) -> cb.Array:
        observed = np.array(self.observed)
        is_judged: cb.Array = observed >= min(LEAST_OBSERVED, observed[0])
        return is_judged

    def _outcomes(self, y: cb.Array) -> tuple[cb.Array, cb.Floats]:
        """(rows, times): whether the row is known to have had no event, and its weight."""
        times, before = np.array(self.times), np.array(self.events_observed)
        is_alive = (y[:, :1] > times) | ((y[:, :1] == times) & (y[:, 1:] == 0))
        if_ended = y[:, 1] * np.r_[_inverse(before), 0.0][np.searchsorted(times, y[:, 0])]
        weight = np.where(is_alive, _inverse(np.array(self.observed)), if_ended[:, None])
        return is_alive, weight * self._is_judged


@attrs.frozen
class IntegratedBrier(cb.Metric):
    """The Brier score of survival curves, averaged over time. Lower is better.

    It is measured at 20 even times, from the 10% to the 80% quantile of the times of events. Rows
    are weighed by the inverse of their chance of being uncensored. The times and those chances
    are learnt on the training rows.
    """

    tasks = ("survival",)
    higher_is_better = False

    def for_data(self, data: cb.Data) -> cb.Metric:
        timeline, ended = timeline_of(data), data.y[data.y[:, 1] == 1, 0]
        low, high = np.quantile(ended if len(ended) else timeline.times, [0.1, 0.8])
        return _LearntBrier(timeline, np.linspace(low, high, 20), uncensored(data.y, data.weight))

    def measure(self, y: cb.Array, predictions: cb.Floats, weight: cb.Floats) -> float:
        raise cb.SpecError("integrated_brier must first learn from training rows, by for_data.")


@attrs.frozen(eq=False)
class _LearntBrier(IntegratedBrier):
    timeline: Timeline
    times: cb.Floats
    observed: Steps

    def measure(self, y: cb.Array, predictions: cb.Floats, weight: cb.Floats) -> float:
        return float(np.average(self._errors(y, predictions), weights=weight))

    def influence(self, y: cb.Array, predictions: cb.Floats, weight: cb.Floats) -> cb.Floats:
        errors = self._errors(y, predictions)
        return errors - float(np.average(errors, weights=weight))

    def _errors(self, y: cb.Array, predictions: cb.Floats) -> cb.Floats:
        curves = self.timeline.survival(predictions, self.times)
        if_alive = (1 - curves) ** 2 * _inverse(self.observed.at(self.times))
        if_ended = curves**2 * (y[:, 1] * _inverse(self.observed.at(y[:, 0])))[:, None]
        errors = np.where(y[:, :1] > self.times, if_alive, if_ended)
        trapezoids: cb.Floats = (errors[:, 1:] + errors[:, :-1]).mean(axis=1) / 2
        return trapezoids


def _inverse(chance: cb.Floats) -> cb.Floats:
    return 1 / np.where(chance > 0, chance, np.inf)
