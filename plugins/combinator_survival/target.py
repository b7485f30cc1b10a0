"""The kind of target: a time, and whether it ended in the event."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_survival.curves import Curves, Timeline, risk_of
from combinator_survival.kaplan_meier import surviving
from combinator_survival.presets import PRESETS
from combinator_survival.reading import read_outcomes, read_times


@attrs.frozen(eq=False)
class Durations(cb.Target):
    """Right-censored times. `data.y` is (rows, 2): the time, and 1 for an event or else 0."""

    task = "survival"
    estimator = "combinator_survival.estimator:Survival"
    report = "combinator_survival.report:SurvivalReport"
    loss = "censored_brier"
    boost_loss = "cox"
    metrics = ("concordance", "integrated_brier")
    n_columns = 2

    timeline: Timeline = attrs.field(
        factory=lambda: Timeline(np.empty(0), np.empty(0), np.empty(0, np.intp))
    )

    def read(self, y: Any) -> tuple[Self, cb.Floats]:
        outcomes = read_outcomes(y)
        if len(self.times):
            return self, outcomes
        if not outcomes[:, 1].any():
            problem = (
                ": there are no events, since every time is censored, so nothing can be learnt. "
                "The second column must be 1 or True where the event happened."
            )
            raise cb.DataError([cb.Place("y"), problem])
        return attrs.evolve(self, timeline=Timeline.of(outcomes)), outcomes

    @property
    def times(self) -> cb.Floats:
        """The times at which every model of this fit gives its curves."""
        return self.timeline.times

    @cached_property
    def prediction(self) -> Curves:
        return Curves(self.times.tolist())

    def ideal(self, y: cb.Array) -> cb.Floats:
        return np.where((y[:, :1] > self.times) | (y[:, 1:] == 0), 1.0, 0.0)

    def constant(self, y: cb.Array, weight: cb.Floats) -> tuple[cb.Floats, float, int]:
        return surviving(y, weight).at(self.times), np.nan, len(self.times)

    def strata(self, y: cb.Array) -> cb.Ints:
        return y[:, 1].astype(np.intp)

    def reduction(self, tasks: Collection[str]) -> str | None:
        return "hazards" if "classification" in tasks else None

    def preset(self, name: str) -> Any:
        return PRESETS[name]

    def columns(self, decisions: cb.Array, predictions: cb.Floats) -> dict[str, cb.Array]:
        """Only the risk, since the times of the curves are not of the user's choosing."""
        return {"prediction": decisions}

    def readout(self, of: Any) -> cb.Readout:
        if of is None:
            return cb.Readout("risk", risk_of)
        try:
            [time] = times = read_times(of)
        except (cb.DataError, ValueError):
            raise cb.SpecError(f"expected one time from 0, but got {of!r}.") from None
        return cb.Readout(
            f"survival at {time:.12g}", lambda curves: self.timeline.survival(curves, times)[:, 0]
        )

    def example(self, values: cb.Floats) -> Any:
        time = np.exp(values / 2)
        return pd.DataFrame({"time": time, "event": np.arange(len(values)) % 5 > 0})


def timeline_of(data: cb.Data) -> Timeline:
    assert isinstance(data.target, Durations)
    return data.target.timeline
