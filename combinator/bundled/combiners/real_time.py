"""Any combiner, fitted again in every period on what was known then."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, Mask
from combinator.bundled.combiners.combining import combined, fit_combiner
from combinator.contracts.combiner import AmongPresent, Combination, Combiner, HeldOut, Weighted
from combinator.contracts.context import Context
from combinator.engine.resampling.periods import period_names
from combinator.errors import DataError, FitError, SpecError

# A row that is discounted below this is forgotten, before its squares leave the floats.
LEAST_DISCOUNT = 1e-100


class Replayed(NamedTuple):
    """
    forecasts : by row; NaN where there is none.
    weights : (periods from the start, members); None if the combiner has none.
    """

    forecasts: Floats
    weights: Floats | None


@attrs.frozen(eq=False)
class RealTime:
    """start : the number of the first period to combine."""

    combiner: Combiner
    start: int
    window: int | None
    discount: float

    def replay(self, held_out: HeldOut, context: Context) -> Replayed:
        data = held_out.data
        assert data.time is not None
        assert data.periods is not None
        forecasts = np.full((len(data), *data.prediction_shape), np.nan)
        weights = np.full((len(data.periods) - self.start, len(held_out.names)), np.nan)
        for period in np.unique(data.time[data.time >= self.start]):
            rows = np.flatnonzero(data.time == period)
            now, past = held_out.take(rows), self._known(held_out, period - data.gap)
            if self._learns and not len(past.data):
                continue
            heard = self._heard(past, now)
            try:
                combination = fit_combiner(self.combiner, _among(past, heard), context)
                if isinstance(combination, AmongPresent):  # newcomers serve where nobody else does
                    combination = attrs.evolve(
                        combination, weights=_on_all(combination.weights, heard)
                    )
                    heard = np.ones_like(heard)
                forecasts[rows] = combined(combination, _among(now, heard))
            except (DataError, FitError) as error:
                name = period_names(data.periods)[period]
                error.prepend(f"in the period {name}, with {len(past.data):,} row(s) known, ")
                raise
            if getattr(combination, "weights", None) is not None:
                weights[period - self.start] = _in_effect(combination, heard, now)
        return Replayed(forecasts, None if np.isnan(weights).all() else weights)

    def latest(self, held_out: HeldOut, context: Context) -> Combination:
        """For the periods to come."""
        assert held_out.data.time is not None
        past = self._known(held_out, held_out.data.time.max() + 1)
        if self._learns and not (heard := self._heard(past, past)).all():
            own = fit_combiner(self.combiner, _among(past, heard), context)
            if isinstance(own, Weighted) and type(own).predict is Weighted.predict:
                return Weighted(_on_all(own.weights, heard), own.intercept)
        return fit_combiner(self.combiner, past, context)

    @property
    def _learns(self) -> bool:
        return self.combiner.traits.needs_held_out

    def _known(self, held_out: HeldOut, end: int) -> HeldOut:
        """The window before the period `end`, with row weights that no later row has scaled."""
        assert held_out.data.time is not None
        age: Ints = end - 1 - held_out.data.time
        kept = self.discount ** np.maximum(age, 0)
        rows = np.flatnonzero((age >= 0) & (age < (self.window or end)) & (kept > LEAST_DISCOUNT))
        past = held_out.take(rows)
        if not len(rows) or (past.data.weight is None and self.discount == 1):
            return past
        weight = kept[rows] * (1.0 if past.data.weight is None else past.data.weight)
        data = past.data.replace(weight=weight, weight_unit=float(weight.mean()))
        return attrs.evolve(past, data=data)

    def _heard(self, past: HeldOut, now: HeldOut) -> Mask:
        """The members with a record to learn from. One who has yet to enter must change nothing."""
        heard: Mask = np.asarray(past.spoke.any(axis=0))
        if not self._learns:
            heard |= now.spoke.any(axis=0)
        if not heard.all():
            try:
                self.combiner.check([past.names[m] for m in np.flatnonzero(heard)], past.data)
            except SpecError:  # its parameters name every member
                return np.ones_like(heard)
        return heard


def _among(held_out: HeldOut, members: Mask) -> HeldOut:
    if members.all():
        return held_out
    return attrs.evolve(
        held_out,
        names=tuple(held_out.names[member] for member in np.flatnonzero(members)),
        predictions=held_out.predictions[:, members],
        get_votes=lambda: held_out.votes[:, members],
        spoke=held_out.spoke[:, members],
    )


def _on_all(weights: Floats, members: Mask) -> Floats:
    every = np.zeros(len(members))
    every[members] = weights
    return every


def _in_effect(combination: Any, heard: Mask, now: HeldOut) -> Floats:
    weights = _on_all(combination.weights, heard)
    if isinstance(combination, AmongPresent):
        by_row = combination.shares(now.spoke)
    else:  # the mean of those present stands in for an absent member, so they share its weight
        shared = (~now.spoke @ weights) / now.spoke.sum(axis=1)
        by_row = now.spoke * (weights + shared[:, None])
    return np.asarray(np.average(by_row, axis=0, weights=now.data.weight))
