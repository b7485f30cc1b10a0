"""A forecaster's report: its fans, and how it did from past origins."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_forecast import drawing, long_table
from combinator_forecast.model import WHOLE, ForecastModel
from combinator_forecast.panel import Rows
from combinator_forecast.rival import seasonal_naive
from combinator_forecast.target import Series

MOST_SERIES = 6
MOST_MEMBERS = 5
# The past that is drawn is this many horizons or seasons long.
SHOWN_CYCLES = 5
LEVELS = np.array([0.05, 0.25, 0.75, 0.95])
NAIVE = "(seasonal naive)"
MASE = (
    "MASE is the mean absolute error, in units of each series' mean absolute change over a season."
)


class ForecastReport(cb.TargetReport):
    kind: Series

    def page(self) -> cb.Page:
        model, target = self._model, self.estimator.result_.target
        panel, cautions = model.panel, []
        first, last = map(self.kind.time, (panel.first.min(), panel.latest.max()))
        season = f"a season of {panel.season} periods" if panel.season > 1 else "no season"
        try:
            future = long_table.next_rows(self.kind, panel, model.horizon)
        except cb.DataError as error:
            future = model.rolling.take(np.arange(0))
            cautions.append(f"The plots show no forecasts. {error}")
        if self._by_step.empty:
            cautions.append("The history is too short to try any forecast from a past origin.")
        return cb.Page(
            f"Forecasts{f' of {target}' if target else ''}, {model.horizon} "
            f"period{'s' * (model.horizon > 1)} ahead",
            f"{panel.n_series:,} series from {first} to {last}, with {season}",
            list(self._figures()),
            cautions,
            [self._fans(future), *self._record()],
        )

    def on_rows(self, X: Any, y: Any) -> list[cb.Section]:
        first, *others = super().on_rows(X, y)
        note = (
            f"These {len(y):,} later rows were forecast from each origin in turn, with the "
            f"outcomes known by then and nothing refitted. {MASE}"
        )
        return [first._replace(note=note), *others]

    @property
    def _model(self) -> ForecastModel:
        model: ForecastModel = self.estimator.result_.fitted.model
        return model

    @cached_property
    def _errors(self) -> tuple[Rows, pd.DataFrame]:
        """The rolling rows that have a scale, and each rival's scaled errors on them."""
        model, panel = self._model, self._model.panel
        usable = panel.scales(model.rolling) > 0
        rows = model.rolling.take(usable)
        made = np.column_stack([model.forecasts[usable], seasonal_naive(panel, rows)])
        errors = np.abs(made.T - panel.outcomes(rows)) / panel.scales(rows)
        return rows, pd.DataFrame(errors.T, columns=[*model.names, NAIVE])

    def _mase(self, parts: cb.Ints) -> pd.DataFrame:
        rows, errors = self._errors
        weight = pd.Series(self._model.panel.weights(rows))
        totals = errors.mul(weight, axis=0).groupby(parts).sum()
        return totals.div(weight.groupby(parts).sum(), axis=0)

    @cached_property
    def _by_step(self) -> pd.DataFrame:
        return self._mase(self._errors[0].step)

    @cached_property
    def _overall(self) -> "pd.Series[float]":
        return self._mase(np.zeros_like(self._errors[0].step)).iloc[0]

    def _figures(self) -> Iterator[cb.Figure]:
        if self._by_step.empty:
            return
        rows, own, naive = self._errors[0], self._overall[WHOLE], self._overall[NAIVE]
        meaning = f"on {len(rows):,} forecasts from {len(np.unique(rows.origin)):,} past origins"
        yield cb.Figure("Rolling MASE", f"{own:.3f}", f"{meaning}; lower is better")
        if naive > 0:
            change = own / naive - 1
            against = f"{abs(change):.1%} {'higher' if change > 0 else 'lower'}"
            yield cb.Figure(
                "Loss against the seasonal naive forecast",
                against if abs(change) >= 0.0005 else "the same",
                f"on the same rows, where its MASE is {naive:.3f}",
            )

    def _fans(self, future: Rows) -> cb.Section:
        panel = self._model.panel
        totals = np.bincount(panel.series, np.abs(np.nan_to_num(panel.y)))
        shown = np.argsort(-totals, kind="stable")[:MOST_SERIES]
        note = "The outcomes, and then the forecast inside its 50% and 90% intervals."
        note += " The range in words is the 90% one."
        if len(shown) < panel.n_series:
            note += f" These are the {len(shown)} series with the largest totals."
        charts = [self._fan(series, future.take(future.series == series)) for series in shown]
        return cb.Section("What it forecasts", note, charts)

    def _fan(self, series: int, rows: Rows) -> cb.Chart:
        model, panel, target = self._model, self._model.panel, self.estimator.result_.target
        count = max(24, SHOWN_CYCLES * max(model.horizon, panel.season))
        past = panel.history(series, panel.latest[series])[-count:]
        periods = panel.latest[series] + np.arange(1 - len(past), 1)
        forecasts = model.forecast(rows)[:, 0]
        bounds = model.quantiles_of(rows, forecasts, LEVELS)
        reading = f"The last outcome is {drawing.number(past[-1])}."
        if len(rows):
            low, middle, high = map(drawing.number, (bounds[-1, 0], forecasts[-1], bounds[-1, -1]))
            reading = f"For {self.kind.time(rows.period[-1])}: {middle}, from {low} to {high}."
        history, fan = (self._times(periods), past), (self._times(rows.period), forecasts, bounds)
        name = target or "The series"
        if self.kind.labels is not None:
            name = f"{self.estimator.result_.roles.names['groups']}: {self.kind.labels[series]}"
        draw = partial(drawing.fan, history=history, future=fan, label=target or "")
        return cb.Chart(name, reading, draw, height=2.6)

    def _times(self, periods: cb.Ints) -> Any:
        calendar = self.kind.calendar
        if calendar.unit == "number":
            return calendar.times(periods).to_numpy()
        return calendar.dates(periods).tz_localize(None).to_numpy()

    def _record(self) -> Iterator[cb.Section]:
        if self._by_step.empty:
            return
        members = self._overall.drop([WHOLE, NAIVE]).nsmallest(MOST_MEMBERS).index
        among = f" Of the members, the best {MOST_MEMBERS} are drawn."
        among *= len(members) < len(self._overall) - 2
        draw = partial(drawing.by_step, members=list(members))
        charts = [
            cb.Chart(
                "Loss by step",
                f"Lower is better. The dashed line repeats the last season.{among}",
                partial(draw, table=self._by_step[[WHOLE, NAIVE, *members]], label="MASE"),
            )
        ]
        table = pd.DataFrame({"MASE": self._overall}).rename_axis("member")
        if (weights := self._model.step_weights()) is not None:
            table.insert(0, "mean weight", weights.mean())
            if np.ptp(weights.to_numpy(), axis=0).max() > 0.005:
                reading = f"A higher line has more say so many periods ahead.{among}"
                shown = partial(draw, table=weights[members], label="weight")
                charts.append(cb.Chart("Weights by step", reading, shown))
        note = f"Each forecast was made without any outcome after its origin. {MASE}"
        yield cb.Section("How it did from past origins", note, charts, table)
