"""A fitted forecaster: the histories, the members, and the errors that they have made."""

from typing import NoReturn

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_forecast.blend import Blend
from combinator_forecast.fitting import Member, Rolling
from combinator_forecast.panel import Panel, Rows
from combinator_forecast.spread import Spread

WHOLE = "ensemble"


@attrs.frozen(eq=False)
class ForecastModel(cb.Model, cb.Exports):
    """
    rolling : the rows that were forecast from past origins, by fits that had not seen them.
    forecasts : (rows, 1 + members) for those rows: the whole's, and then each member's of a stack.
    is_typical : which of those rows the intervals are learnt from.
    fitted_until : (series,) the last period that the members learnt from.
    """

    restored_by_recipe = False

    panel: Panel
    horizon: int
    member: Member
    rolling: Rows
    forecasts: cb.Floats
    is_typical: cb.Array
    fitted_until: cb.Ints
    spread: Spread

    @classmethod
    def of(
        cls, learner: cb.Learner, panel: Panel, horizon: int, context: cb.Context
    ) -> "ForecastModel":
        rolling = Rolling.of(learner, panel, horizon)
        member, whole, members, is_typical = rolling.fit(learner, context)
        forecasts = np.column_stack([whole, members] if isinstance(member, Blend) else [whole])
        is_typical = is_typical | (is_typical.sum() < len(is_typical) / 2)
        spread = Spread.of(panel, rolling.rows.take(is_typical), whole[is_typical])
        rows = rolling.rows
        return cls(panel, horizon, member, rows, forecasts, is_typical, panel.latest, spread)

    def predict(self, x: cb.Features) -> NoReturn:
        raise cb.SpecError(
            "a Forecaster predicts from each series' history, and not from the columns of a row "
            "alone, so this cannot be done with it. See its predict_members and summary."
        )

    def export(self, x: cb.Traced) -> NoReturn:
        raise cb.SpecError(
            "a Forecaster cannot be exported, since it predicts from each series' history. Keep it "
            "with cb.save."
        )

    @property
    def names(self) -> tuple[str, ...]:
        """Of the columns of `forecasts`."""
        return WHOLE, *(self.member.members if isinstance(self.member, Blend) else ())

    def forecast(self, rows: Rows, panel: Panel | None = None) -> cb.Floats:
        """(rows, 1 + members), laid out as `forecasts`."""
        panel, member = panel or self.panel, self.member
        if not len(rows):
            return np.empty((0, len(self.names)))
        if not isinstance(member, Blend):
            return panel.bounded(rows, member.forecast(panel, rows))[:, None]
        members = member.forecast_members(panel, rows)
        return np.column_stack([member.weighing.combine(panel, rows, members), members])

    def quantiles_of(self, rows: Rows, forecasts: cb.Floats, levels: cb.Floats) -> cb.Floats:
        return self.panel.bounded(rows, self.spread.at(rows, forecasts, levels))

    def updated(self, panel: Panel) -> "ForecastModel":
        """With a longer history, and the errors that the members as they are make on it."""
        cells = panel.observed
        cells = cells[panel.period[cells] > self.panel.latest[panel.series[cells]]]
        steps = np.arange(1, self.horizon + 1)
        new = panel.rows_to(np.repeat(cells, self.horizon), np.tile(steps, len(cells)))
        new = new.take(new.origin >= self.fitted_until[new.series])
        rows, forecasts = self.rolling.then(new), np.r_[self.forecasts, self.forecast(new, panel)]
        is_typical = np.r_[self.is_typical, np.ones(len(new), bool)]
        spread = Spread.of(panel, rows.take(is_typical), forecasts[is_typical, 0])
        return attrs.evolve(
            self,
            panel=panel,
            rolling=rows,
            forecasts=forecasts,
            is_typical=is_typical,
            spread=spread,
        )

    def step_weights(self) -> pd.DataFrame | None:
        steps = np.arange(1, self.horizon + 1)
        weights = self.member.weighing.weights(steps) if isinstance(self.member, Blend) else None
        if weights is None:
            return None
        return pd.DataFrame(weights, pd.Index(steps, name="step"), list(self.names[1:]))

    @property
    def weights(self) -> dict[str, float] | None:
        by_step = self.step_weights()
        return None if by_step is None else {str(k): float(v) for k, v in by_step.mean().items()}

    def summary(self) -> pd.DataFrame:
        scale = self.panel.scales(self.rolling)
        rows, usable = self.rolling.take(scale > 0), scale > 0
        errors = np.abs(self.forecasts[usable].T - self.panel.outcomes(rows)) / scale[usable]
        losses = (
            np.average(errors, 1, self.panel.weights(rows)) if len(rows) else errors.sum(1) * np.nan
        )
        weights = self.weights or {}
        table = pd.DataFrame(
            {"weight": [np.nan, *(weights.get(n, np.nan) for n in self.names[1:])], "loss": losses},
            pd.Index(self.names, name="member"),
        )
        return table.iloc[np.roll(np.arange(len(table)), -1)]
