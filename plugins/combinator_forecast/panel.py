"""The histories of all series, and the rows that are forecast from them."""

from functools import cached_property
from typing import Self

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_forecast.calendar import Calendar


@attrs.frozen(eq=False)
class Rows(cb.Stateful):
    """What is to be forecast: a series, `step` periods after an `origin` with a known outcome.

    known : (rows, columns) the columns that are known in advance, in the period that is forecast.
    """

    series: cb.Ints
    origin: cb.Ints
    step: cb.Ints
    known: cb.Floats

    def __len__(self) -> int:
        return len(self.series)

    @property
    def period(self) -> cb.Ints:
        return self.origin + self.step

    def take(self, rows: cb.Array) -> "Rows":
        return Rows(self.series[rows], self.origin[rows], self.step[rows], self.known[rows])

    def then(self, other: "Rows") -> "Rows":
        pairs = zip(self.state().values(), other.state().values(), strict=True)
        return Rows(*map(np.concatenate, pairs))


@attrs.frozen(eq=False, slots=False)
class Panel(cb.Stateful):
    """Every series end to end, with one cell for each period from its first row to its last.

    Whatever is worked out for a cell reads only that cell and earlier ones of its series.

    first : (series,) the period of each one's first cell.
    bounds : (series + 1,) where each one's cells begin and end.
    y, weight : (cells,) NaN in a gap.
    known : (cells, columns) the `columns` that are known in advance.
    """

    calendar: Calendar
    season: int
    columns: tuple[cb.Column, ...]
    first: cb.Ints
    bounds: cb.Ints
    y: cb.Floats
    weight: cb.Floats
    known: cb.Floats

    @classmethod
    def empty(
        cls, calendar: Calendar, season: int, columns: tuple[cb.Column, ...], first: cb.Ints
    ) -> Self:
        bounds, none = np.zeros(len(first) + 1, np.intp), np.empty(0)
        return cls(
            calendar, season, columns, first, bounds, none, none, np.empty((0, len(columns)))
        )

    def with_rows(
        self, series: cb.Ints, period: cb.Ints, y: cb.Floats, weight: cb.Floats, known: cb.Floats
    ) -> Self:
        """A longer panel. No row may lie before the first cell of its series."""
        lengths = np.diff(self.bounds)
        np.maximum.at(lengths, series, period - self.first[series] + 1)
        bounds = np.r_[0, np.cumsum(lengths)]
        starts = bounds[:-1] - self.first

        def merged(old: cb.Floats, new: cb.Floats) -> cb.Floats:
            cells = np.full((bounds[-1], *old.shape[1:]), np.nan)
            cells[starts[self.series] + self.period] = old
            cells[starts[series] + period] = new
            return cells

        return attrs.evolve(
            self,
            bounds=bounds,
            y=merged(self.y, y),
            weight=merged(self.weight, weight),
            known=merged(self.known, known),
        )

    def until(self, period: int) -> Self:
        """As it stood in that period. A series that starts later has no cells."""
        kept = self.period <= period
        bounds = np.r_[0, np.cumsum(np.bincount(self.series[kept], minlength=self.n_series))]
        return attrs.evolve(
            self, bounds=bounds, y=self.y[kept], weight=self.weight[kept], known=self.known[kept]
        )

    @property
    def n_series(self) -> int:
        return len(self.first)

    @cached_property
    def series(self) -> cb.Ints:
        return np.repeat(np.arange(self.n_series), np.diff(self.bounds))

    @cached_property
    def age(self) -> cb.Ints:
        """(cells,) how many cells of its series come before each."""
        return np.arange(len(self.y)) - self.bounds[self.series]

    @cached_property
    def period(self) -> cb.Ints:
        return self.first[self.series] + self.age

    @cached_property
    def observed(self) -> cb.Ints:
        """The cells that have an outcome."""
        return np.flatnonzero(~np.isnan(self.y))

    @cached_property
    def latest(self) -> cb.Ints:
        """(series,) the period of each one's last outcome; before its first cell if it has none."""
        latest = self.first - 1
        np.maximum.at(latest, self.series[self.observed], self.period[self.observed])
        return latest

    @cached_property
    def end(self) -> cb.Ints:
        """(series,) where each one's past ends. Rows after every outcome are the future."""
        return np.asarray(np.minimum(self.first + np.diff(self.bounds) - 1, self.latest.max()))

    def cells(self, series: cb.Ints, period: cb.Ints) -> cb.Ints:
        return self.bounds[series] + period - self.first[series]

    def history(self, series: int, origin: int) -> cb.Floats:
        start = self.bounds[series]
        return self.y[start : start + origin - self.first[series] + 1]

    def rows_to(self, cells: cb.Ints, step: cb.Ints) -> Rows:
        """Those forecasts of these cells, from so many steps back, that have an origin."""
        has_origin = step <= self.age[cells]
        has_origin[has_origin] = ~np.isnan(self.y[(cells - step)[has_origin]])
        cells, step = cells[has_origin], step[has_origin]
        return Rows(self.series[cells], self.period[cells] - step, step, self.known[cells])

    def outcomes(self, rows: Rows) -> cb.Floats:
        return self.y[self.cells(rows.series, rows.period)]

    def weights(self, rows: Rows) -> cb.Floats:
        return self.weight[self.cells(rows.series, rows.period)]

    def lagged(self, values: cb.Floats, lag: int) -> cb.Floats:
        return np.where(self.age >= lag, np.roll(values, lag), np.nan)

    def sums(self, values: cb.Floats, half_life: float = np.inf) -> cb.Floats:
        """(cells,) each series' running sum, in which older cells fade. NaN adds nothing."""
        parts = np.split(np.nan_to_num(values), self.bounds[1:-1])
        return np.concatenate([faded_sums(part, half_life) for part in parts if len(part)])

    def means(self, values: cb.Floats, half_life: float = np.inf) -> cb.Floats:
        """(cells,) as `sums`, but NaN until a series has a value."""
        counts = self.sums(1.0 - np.isnan(values), half_life)
        return self.sums(values, half_life) / np.where(counts > 0, counts, np.nan)

    @cached_property
    def filled(self) -> cb.Floats:
        """(cells,) `y`, with each gap given the outcome before it."""
        last = np.maximum.accumulate(np.where(np.isnan(self.y), -1, np.arange(len(self.y))))
        return np.where(last >= self.bounds[self.series], self.y[last], np.nan)

    @cached_property
    def changes(self) -> cb.Floats:
        """(cells,) how far each outcome is from the one before."""
        return np.abs(self.y - self.lagged(self.filled, 1))

    @cached_property
    def seasonal_changes(self) -> cb.Floats:
        """(cells,) how far each outcome is from the one a season before."""
        return np.abs(self.y - self.lagged(self.y, self.season))

    @cached_property
    def scale(self) -> cb.Floats:
        """(cells,) the mean seasonal change so far, which is the scale of MASE.

        Where that is unknown or 0 it is the mean change, and then the mean size of the outcomes.
        """
        scale, size = self.means(self.seasonal_changes), self.means(np.abs(self.y))
        for other in self.means(self.changes), size:
            scale = np.where(scale > 1e-9 * size, scale, other)  # rounding error is no change
        return np.nan_to_num(scale)

    def scales(self, rows: Rows) -> cb.Floats:
        return self.scale[self.cells(rows.series, rows.origin)]

    @cached_property
    def _floor(self) -> cb.Floats:
        return np.where(self.sums((self.y < 0).astype(float)) > 0, -np.inf, 0.0)

    def bounded(self, rows: Rows, values: cb.Floats) -> cb.Floats:
        """Values for these rows, not negative for a series that had not been by the origin."""
        return np.maximum(values.T, self._floor[self.cells(rows.series, rows.origin)]).T


def faded_sums(values: cb.Array, half_life: float) -> cb.Floats:
    """The running sum, in which a value counts half as much after `half_life` more."""
    from scipy.signal import lfilter  # slow to import

    return np.asarray(lfilter([1.0], [1.0, -(0.5 ** (1 / half_life))], values))
