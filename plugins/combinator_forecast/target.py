"""The kind of target of a forecaster."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_forecast.calendar import Calendar, shown
from combinator_forecast.recipes import PRESETS


@attrs.frozen(eq=False)
class Series(cb.Target):
    """Numbers that follow one another in one or more series. A missing one is a gap.

    labels : the name of each series, by its code; None if the table is one series.
    """

    task = "forecast"
    estimator = "combinator_forecast.forecaster:Forecaster"
    report = "combinator_forecast.report:ForecastReport"
    loss = "absolute"

    calendar: Calendar = attrs.field(factory=lambda: Calendar("number"))
    season: int = 1
    labels: Any = None

    def read(self, y: Any) -> tuple[Self, cb.Floats]:
        is_known = y.notna().to_numpy()
        values = np.full(len(y), np.nan)
        if is_known.any():
            values[is_known] = cb.Values().read(y[is_known])[1]
        return self, values

    def preset(self, name: str) -> Any:
        return PRESETS[name]

    def positions(self, data: cb.Data) -> cb.Ints:
        """The period of each row of a fit, as `calendar` numbers them."""
        return self.calendar.positions(pd.Series(data.periods))[data.time]

    def codes(self, groups: "pd.Series[Any]") -> cb.Ints:
        """The series of new rows."""
        codes: cb.Ints = self.labels.get_indexer(pd.Index(groups.tolist()))
        if (codes < 0).any():
            row = int(codes.argmin())
            label, usual = groups.tolist()[row], self.labels.tolist()[0]
            raise cb.DataError(
                [
                    cb.Place("X", str(groups.name), int(groups.index[row])),
                    f": the series {label!r} is unknown. A forecast needs a history, so fit again "
                    f"with its rows. Those of the fit have names such as {usual!r}.",
                ]
            )
        return codes

    def name(self, series: int) -> str:
        return "the series" + ("" if self.labels is None else f" {self.labels.tolist()[series]!r}")

    def time(self, period: int) -> str:
        return shown(self.calendar.times(np.array([period]))[0])

    def refuse_repeats(self, series: cb.Ints, period: cb.Ints, times: "pd.Series[Any]") -> None:
        is_repeat = pd.MultiIndex.from_arrays([series, period]).duplicated()
        if is_repeat.any():
            row = int(is_repeat.argmax())
            advice = ' If the table holds several series, name their column as "groups" in roles.'
            raise cb.DataError(
                [
                    cb.Place("X", str(times.name), int(times.index[row])),
                    f": {self.name(series[row])} has a second row for {self.time(period[row])}. "
                    f"Keep one, or add them up.{advice * (self.labels is None)}",
                ]
            )
