"""Kaplan-Meier curves of events and of censoring."""

from typing import NamedTuple

import numpy as np

import combinator.plugin as cb


class Steps(NamedTuple):
    """A curve that starts at 1 and falls to each of its `values` at each of its `times`."""

    times: cb.Floats
    values: cb.Floats

    def at(self, times: cb.Floats) -> cb.Floats:
        return self._after(np.searchsorted(self.times, times, side="right"))

    def before(self, times: cb.Floats) -> cb.Floats:
        return self._after(np.searchsorted(self.times, times, side="left"))

    def _after(self, n_steps: cb.Ints) -> cb.Floats:
        values: cb.Floats = np.r_[1.0, self.values][n_steps]
        return values


def surviving(y: cb.Floats, weight: cb.Floats | None = None) -> Steps:
    """The chance of having had no event yet."""
    times, ended, censored, later = _tally(y, weight)
    return _product(times, ended, censored + later)


def uncensored(y: cb.Floats, weight: cb.Floats | None = None) -> Steps:
    """The chance of still being observed. At one time, events come before censoring."""
    times, _, censored, later = _tally(y, weight)
    return _product(times, censored, later)


def _tally(y: cb.Floats, weight: cb.Floats | None) -> tuple[cb.Array, ...]:
    """The distinct times, and the weight that ends at each, is censored at it, and goes on."""
    weight = np.ones(len(y)) if weight is None else weight
    times, step = np.unique(y[:, 0], return_inverse=True)
    ended, censored = np.bincount(step, weight * y[:, 1]), np.bincount(step, weight * (1 - y[:, 1]))
    return times, ended, censored, np.r_[np.cumsum((ended + censored)[:0:-1])[::-1], 0.0]


def _product(times: cb.Floats, leaving: cb.Array, staying: cb.Array) -> Steps:
    falls = leaving > 0
    return Steps(times[falls], np.cumprod(staying[falls] / (leaving + staying)[falls]))
