"""A stack of forecasters, whose combiner learns from rolling origins."""

from collections.abc import Mapping

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_forecast.lags import LagModel
from combinator_forecast.local import LocalModels
from combinator_forecast.panel import Panel, Rows
from combinator_forecast.target import Series

# The outcomes that it takes to learn weights: for each member, and for each band of steps.
OUTCOMES_A_MEMBER = 5
OUTCOMES_A_BAND = 200
MOST_BANDS = 4
MOST_ROWS = 20_000


@attrs.frozen(eq=False)
class ScaledOutcomes(cb.Values):
    """What a combiner learns from. Under squared loss a few wild series would set the weights."""

    loss = Series.loss


@attrs.frozen(eq=False)
class Weighing(cb.Stateful):
    """A combination for each band of steps. `starts` holds the first step of each."""

    names: tuple[str, ...]
    starts: cb.Ints
    combinations: list[cb.Combination]
    is_learnt: bool

    @classmethod
    def of(
        cls,
        stack: cb.Blends,
        names: tuple[str, ...],
        panel: Panel,
        rows: Rows,
        forecasts: cb.Floats,
        context: cb.Context,
    ) -> "Weighing":
        """From the members' (rows, members) forecasts of outcomes that are known."""
        usable = np.flatnonzero(panel.scales(rows) > 0)
        outcomes = len(np.unique(panel.cells(rows.series, rows.period)[usable]))
        is_learnt = outcomes >= OUTCOMES_A_MEMBER * len(names)
        usable = usable if is_learnt else usable[:0]
        steps = np.unique(rows.step[usable]) if is_learnt else np.ones(1, np.intp)
        count = int(np.clip(outcomes // OUTCOMES_A_BAND, 1, MOST_BANDS))
        # Neighbouring steps differ most at the start, so the bands grow.
        places = np.geomspace(1, len(steps) + 1, count + 1)[:-1]
        starts = steps[np.unique(np.minimum(np.rint(places), len(steps))).astype(np.intp) - 1]
        band, combinations = _bands(starts, rows.step[usable]), []
        for number in range(len(starts)):
            own = usable[band == number]
            if len(own) > MOST_ROWS:
                own = np.sort(context.rng().choice(own, MOST_ROWS, replace=False))
            some = rows.take(own)
            scale, weight = panel.scales(some), panel.weights(some)
            data = cb.Data(
                _step_column(some),
                panel.outcomes(some) / scale,
                weight=weight if len(own) and np.ptp(weight) else None,
                time=np.unique(some.period, return_inverse=True)[1],
            )
            data = data.posed(data.y, ScaledOutcomes())
            combinations.append(stack.blend(forecasts[own] / scale[:, None], data, context))
        return cls(names, starts, combinations, is_learnt)

    def combine(self, panel: Panel, rows: Rows, forecasts: cb.Floats) -> cb.Floats:
        scale, band = panel.scales(rows), _bands(self.starts, rows.step)
        combined: cb.Floats = forecasts.mean(axis=1)  # a series of zeros has no scale
        for number, combination in enumerate(self.combinations):
            if len(own := np.flatnonzero((band == number) & (scale > 0))):
                scaled = forecasts[own] / scale[own, None]
                outputs = cb.Outputs(self.names, scaled, _step_column(rows.take(own)))
                combined[own] = combination.predict(outputs) * scale[own]
        return panel.bounded(rows, combined)

    def weights(self, steps: cb.Ints) -> cb.Floats | None:
        """(steps, members), if the combinations are weighted sums."""
        weights = [getattr(combination, "weights", None) for combination in self.combinations]
        if any(own is None for own in weights):
            return None
        return np.array(weights)[_bands(self.starts, steps)]


@attrs.frozen(eq=False)
class Blend(cb.Stateful):
    """The fitted members of a stack, and how they are weighed."""

    members: Mapping[str, "Blend | LagModel | LocalModels"]
    weighing: Weighing

    def forecast(self, panel: Panel, rows: Rows) -> cb.Floats:
        return self.weighing.combine(panel, rows, self.forecast_members(panel, rows))

    def forecast_members(self, panel: Panel, rows: Rows) -> cb.Floats:
        columns = []
        for name, member in self.members.items():
            with cb.located("members", name):
                columns.append(member.forecast(panel, rows))
        return panel.bounded(rows, np.column_stack(columns))


def _bands(starts: cb.Ints, steps: cb.Ints) -> cb.Ints:
    return np.maximum(np.searchsorted(starts, steps, "right") - 1, 0)


def _step_column(rows: Rows) -> cb.Features:
    return cb.Features.of(rows.step[:, None].astype(float), ["step"])
