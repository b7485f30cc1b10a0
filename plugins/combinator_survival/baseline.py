"""Survival curves from scores that multiply one hazard."""

from typing import Self

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_survival.partial_likelihood import RiskSets
from combinator_survival.target import timeline_of

# A risk of e to this power leaves no chance of surviving, and is still finite.
LARGEST_SCORE = 50.0


@attrs.frozen(eq=False)
class Baseline(cb.Link):
    """hazard : at each time of the curves, the cumulative hazard of a row with this `score`."""

    hazard: cb.Floats
    score: float

    @classmethod
    def of(cls, data: cb.Data, scores: cb.Floats) -> Self:
        """Breslow's estimate. Tied events leave one by one, as in Efron's likelihood."""
        sets = RiskSets(data.y, data.unit_weight)
        fit = sets.under(scores)
        hazard = np.r_[0.0, np.cumsum(sets.by_time(fit.hazards))]
        return cls(hazard[np.searchsorted(sets.times, timeline_of(data).times, "right")], fit.shift)

    def predictions(self, scores: cb.Floats) -> cb.Floats:
        risks = np.exp(np.minimum(scores - self.score, LARGEST_SCORE))
        return np.exp(-risks[:, None] * self.hazard)
