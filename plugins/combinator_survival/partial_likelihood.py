"""Cox's partial likelihood, with Efron's rule for ties and with weights as in R's `survival`."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

import combinator.plugin as cb

# A score further below the highest is raised, so that the square of any sum of risks is above 0.
WIDEST_GAP = 300.0


class RiskSets:
    """Who is at risk at each time of an event. After one sort, any scores cost linear time.

    y : (rows, 2) times and events. A row of weight 0 counts as censored.
    """

    def __init__(self, y: cb.Array, weight: cb.Floats | None = None) -> None:
        self.weight = np.ones(len(y)) if weight is None else weight
        self.happened = (y[:, 1] > 0) & (self.weight > 0)
        events = np.flatnonzero(self.happened)
        self.events = events[np.argsort(y[events, 0], kind="stable")]
        self.times, self.first, self.tied = np.unique(
            y[self.events, 0], return_index=True, return_counts=True
        )
        # How many of those times each row lived to see.
        self.seen = np.searchsorted(self.times, y[:, 0], side="right")
        # The rest have an entry for each event: its time's number, the share of the events tied
        # with it that count as gone already, and their mean weight.
        self.at = self.seen[self.events] - 1
        self.gone = (np.arange(len(events)) - self.first[self.at]) / self.tied[self.at]
        self.mass = (self.by_time(self.weight[self.events]) / self.tied)[self.at]

    @cached_property
    def indifferent(self) -> cb.Floats:
        """Each row's loss if all scores are equal."""
        return self.under(np.zeros(len(self.weight))).by_row()

    def by_time(self, of_events: cb.Floats) -> cb.Floats:
        """Sums over the events of each time."""
        return np.add.reduceat(of_events, self.first) if len(self.first) else of_events

    def totals(self, values: cb.Floats) -> cb.Floats:
        """For each event, the sum of the rows' values over those who were at risk."""
        size, rows = len(self.times) + 1, len(values)
        if values.ndim == 1:
            leaving, gone = np.bincount(self.seen, values, size), self.gone
        else:
            members = sparse.csc_array(
                (np.ones(rows), self.seen, np.arange(rows + 1)), (size, rows)
            )
            leaving, gone = members @ values, self.gone[:, None]
        at_risk = np.cumsum(leaving[:0:-1], axis=0)[::-1]
        return np.asarray(at_risk[self.at] - gone * self.by_time(values[self.events])[self.at])

    def lived_through(self, values: cb.Floats, power: int = 1) -> cb.Floats:
        """For each row, the sum of the events' values × (its presence at them) ** `power`."""
        running = np.cumsum(self.by_time(values), axis=0)
        sums = np.concatenate([np.zeros((1, *values.shape[1:])), running])[self.seen]
        sums[self.events] -= self.by_time((values.T * (1 - (1 - self.gone) ** power)).T)[self.at]
        return sums

    def under(self, scores: cb.Floats) -> "Likelihood":
        shift = float(scores.max())
        scores = np.maximum(scores - shift, -WIDEST_GAP)
        risks = np.exp(scores)
        return Likelihood(self, shift, scores, risks, self.totals(self.weight * risks))


class Likelihood(NamedTuple):
    """Minus the log partial likelihood at some scores. Each row's part is per unit of its weight.

    scores, risks : the given scores less `shift`, and e to their power.
    totals : for each event, the weighted risk of those at risk.
    """

    sets: RiskSets
    shift: float
    scores: cb.Floats
    risks: cb.Floats
    totals: cb.Floats

    @property
    def value(self) -> float:
        sets = self.sets
        own = sets.weight[sets.events] @ self.scores[sets.events]
        return float(sets.mass @ np.log(self.totals) - own)

    def by_row(self) -> cb.Floats:
        sets, values = self.sets, np.zeros(len(self.scores))
        shared = sets.by_time(np.log(self.totals)) / sets.tied
        values[sets.events] = shared[sets.at] - self.scores[sets.events]
        return values

    @property
    def hazards(self) -> cb.Floats:
        """For each event, the step in the cumulative hazard of a row whose score is `shift`."""
        return self.sets.mass / self.totals

    def expected(self) -> cb.Floats:
        """Each row's expected number of events. Less the observed number, it is the gradient."""
        return self.risks * self.sets.lived_through(self.hazards)

    def curvature(self) -> cb.Floats:
        own = self.sets.lived_through(self.hazards / self.totals, power=2)
        return np.asarray(self.expected() - self.sets.weight * self.risks**2 * own)

    def derivatives(self, design: cb.Floats) -> tuple[cb.Floats, cb.Floats]:
        """The gradient and Hessian of `value` by the coefficients of (rows, columns) `design`."""
        sets, expected = self.sets, self.expected()
        spread = design * np.sqrt(sets.weight * np.maximum(expected, 0))[:, None]
        means = self._means(design) * np.sqrt(sets.mass)[:, None]
        gradient = (sets.weight * (expected - sets.happened)) @ design
        return gradient, spread.T @ spread - means.T @ means

    def score_residuals(self, design: cb.Floats) -> cb.Floats:
        """(rows, columns): how the slope of the log likelihood moves with each row's weight."""
        sets, means = self.sets, self._means(design)
        residuals = (sets.happened - self.expected())[:, None] * design
        residuals += self.risks[:, None] * sets.lived_through(self.hazards[:, None] * means)
        residuals[sets.events] -= (sets.by_time(means) / sets.tied[:, None])[sets.at]
        return np.asarray(residuals)

    def _means(self, design: cb.Floats) -> cb.Floats:
        """For each event, the mean of the rows at risk, weighted by their risks."""
        weighted = design * (self.sets.weight * self.risks)[:, None]
        return self.sets.totals(weighted) / self.totals[:, None]
