"""The regular grid that a table's times lie on, and the season that goes with it."""

from typing import Any, Literal, NoReturn

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb

SECOND = 10**6
DAY = 86_400 * SECOND
EVERY_DAY = "1111111"
SHORTEST_MONTH = 28
# If fewer of the gaps between a series' rows are one period long, the times have no frequency.
LEAST_REGULAR = 0.05
# Times of day are opening hours if each is seen on this share of the days.
LEAST_OPEN = 0.6
# Whole numbers that are really dates, by their number of digits.
LAYOUTS = {6: "%Y%m", 8: "%Y%m%d"}
# The offsets that place a date within its month.
ANCHORS = ("ME", "BME", "BMS")


@attrs.frozen
class Calendar(cb.Stateful):
    """Numbers the periods. Period p lies `start + p * stride` units from the unit's own zero.

    unit : "clock" counts microseconds.
    weekdays : for the unit "day", which days from Monday on count.
    anchor : for the unit "month", the day of the month or one of `ANCHORS`.
    is_exact : False if a date anywhere in a month stands for that month.
    time_of_day : in microseconds, for the units "day" and "month".
    zone, period, layout : the times have this time zone, are pandas periods of this frequency, or
        are whole numbers that spell dates in this layout.
    hours : for the unit "day", the opening hours that divide it, in microseconds.
    """

    unit: Literal["number", "clock", "day", "month"]
    start: int | float = 0
    stride: int | float = 1
    weekdays: str = EVERY_DAY
    anchor: int | str = 1
    is_exact: bool = True
    time_of_day: int = 0
    zone: str | None = None
    period: str | None = None
    layout: str | None = None
    hours: tuple[int, ...] = ()

    @classmethod
    def of(cls, times: "pd.Series[Any]", series: cb.Ints) -> "Calendar":
        """From a column of times, indexed by the rows' positions, and each row's series."""
        values = _plain(times)
        layout = _layout_of(values)
        if values.dtype.kind in "iuf" and not layout:
            calendar = cls("number")
        else:
            period = values.freqstr if isinstance(values, pd.PeriodIndex) else None
            calendar = _of_dates(_as_dates(times, layout), series)
            calendar = attrs.evolve(calendar, period=period, layout=layout)
        ticks = calendar._ticks(times)
        calendar = attrs.evolve(calendar, start=ticks.min().item(), stride=_stride_of(ticks))
        gaps = _gaps(calendar.positions(times), series)
        if len(gaps) > 2 and np.mean(gaps == 1) < LEAST_REGULAR:
            usual = pd.Series(gaps).mode()[0]
            phase = calendar.positions(times) % usual
            stray = phase != pd.Series(phase).mode()[0]
            _refuse(times, stray, "is out of step with the other times. Give one row a period.")
        return calendar

    @property
    def season(self) -> int:
        """The periods in a year; in a week for days; in a day for anything shorter."""
        if self.hours:
            return len(self.hours)
        if self.unit == "day" and self.stride > 1:
            return 364 // int(self.stride) if self.stride in (7, 14, 28) else 1
        cycle = {"number": 1, "clock": DAY, "day": self.weekdays.count("1"), "month": 12}[self.unit]
        count = cycle / self.stride
        return round(count) if count >= 1 and np.isclose(count, round(count), rtol=1e-3) else 1

    @property
    def periods_a_year(self) -> float:
        """Infinite for times that are no dates."""
        days = 365.25 * self.weekdays.count("1") / 7 * (len(self.hours) or 1)
        year = {"number": np.inf, "clock": 365.25 * DAY, "day": days, "month": 12}[self.unit]
        return year / self.stride

    def positions(self, times: "pd.Series[Any]") -> cb.Ints:
        """Each time's period. An error names a row by the index of `times`."""
        exact = (self._ticks(times) - self.start) / self.stride
        positions: cb.Ints = np.rint(exact).astype(np.intp)
        is_off = np.abs(exact - positions) > (1e-6 if isinstance(self.stride, int) else 0.05)
        if self.unit != "number" and self.is_exact:
            is_off |= self.dates(positions) != self._zoned(times)
        if is_off.any():
            first, second = map(shown, self.times(np.arange(2)))
            _refuse(times, is_off, f"falls between the periods, which run {first}, {second}, ...")
        return positions

    def times(self, positions: cb.Ints) -> "pd.Index[Any]":
        """The times of these periods, of the type that the table had. Text becomes dates."""
        if self.unit == "number":
            return pd.Index(self.start + positions * self.stride)
        dates = self.dates(positions)
        if self.layout:
            return dates.strftime(self.layout).astype(np.int64)
        return dates.to_period(self.period) if self.period else dates

    def dates(self, positions: cb.Ints) -> pd.DatetimeIndex:
        distinct, codes = np.unique(positions, return_inverse=True)
        ticks = int(self.start) + distinct.astype(np.int64) * int(self.stride)
        if self.unit == "clock":
            dates = pd.DatetimeIndex(ticks.astype("M8[us]"))
            return (dates.tz_localize("UTC").tz_convert(self.zone) if self.zone else dates)[codes]
        hours = np.array(self.hours or [self.time_of_day], "m8[us]")
        ticks, place = np.divmod(ticks, len(hours))
        if self.unit == "day":
            days = np.busday_offset(np.datetime64(0, "D"), ticks, "forward", self.weekdays)
        else:
            days = _days_in(ticks.astype("M8[M]"), self.anchor)
        dates = pd.DatetimeIndex(days + hours[place])
        summer = np.ones(len(dates), bool)
        return dates.tz_localize(self.zone, summer, "shift_forward")[codes]

    def _zoned(self, times: "pd.Series[Any]") -> pd.DatetimeIndex:
        dates = _as_dates(times, self.layout)
        if (dates.tz is None) != (self.zone is None):
            problem = "has no time zone, but" if self.zone else "has a time zone, but none of"
            _refuse(times, np.ones(len(times), bool), f"{problem} the times at fit had one.")
        return dates.tz_convert(self.zone) if self.zone else dates

    def _ticks(self, times: "pd.Series[Any]") -> cb.Array:
        if self.unit == "number":
            values = _plain(times)
            if values.dtype.kind not in "iuf":
                _refuse(times, np.ones(len(times), bool), "is no number, as the times at fit were.")
            return np.asarray(values, np.float64 if (values % 1 != 0).any() else np.int64)
        dates = self._zoned(times)
        if self.unit == "clock":
            return dates.to_numpy("M8[us]").astype(np.int64)
        days, within = _days_and_hours(dates)
        if self.unit == "day":
            count = np.busday_count(np.datetime64(0, "D"), days, self.weekdays)
            return np.asarray(count * (len(self.hours) or 1) + np.searchsorted(self.hours, within))
        return days.astype("M8[M]").astype(np.int64)


def shown(time: Any) -> str:
    return str(time).removesuffix(" 00:00:00")


def _of_dates(dates: pd.DatetimeIndex, series: cb.Ints) -> Calendar:
    """The unit in which the dates are counted, and where in that unit they fall."""
    zone = _zone_of(dates)
    days, within = _days_and_hours(dates)
    if np.ptp(within):
        if hours := _opening_hours(days, within):
            return Calendar("day", weekdays=_weekdays_of(days), zone=zone, hours=hours)
        return Calendar("clock", zone=zone)
    calendar = Calendar("day", time_of_day=int(within[0]), zone=zone)
    distinct, gaps = np.unique(days), _gaps(days.astype(np.int64), series)
    if len(gaps) and np.median(gaps) >= SHORTEST_MONTH:
        months = distinct.astype("M8[M]")
        day = int((distinct - months).astype(np.int64).max()) + 1
        for anchor in ("ME", day, *ANCHORS[1:]):
            if np.array_equal(_days_in(months, anchor), distinct):
                return attrs.evolve(calendar, unit="month", anchor=anchor)
        if np.gcd.reduce(gaps) < SHORTEST_MONTH:
            return attrs.evolve(calendar, unit="month", anchor=day, is_exact=False)
    if len(gaps) and gaps.min() == 1:
        return attrs.evolve(calendar, weekdays=_weekdays_of(distinct))
    return calendar


def _days_and_hours(dates: pd.DatetimeIndex) -> tuple[cb.Array, cb.Ints]:
    """Each local date, and the microseconds since its midnight."""
    local = dates.tz_localize(None).to_numpy("M8[us]")
    days = local.astype("M8[D]")
    return days, (local - days).astype(np.int64)


def _weekdays_of(days: cb.Array) -> str:
    """A day of the week that never occurs is closed, if the dates span enough to tell."""
    is_open = np.isin(np.arange(7), pd.DatetimeIndex(days).day_of_week)
    if np.ptp(days).astype(np.int64) < (7 if is_open[:5].all() else SHORTEST_MONTH):
        return EVERY_DAY
    return "".join(map(str, is_open.astype(int)))


def _opening_hours(days: cb.Array, within: cb.Ints) -> tuple[int, ...]:
    """The times that recur day after day; none if they go round the clock."""
    seen = pd.Series(days).groupby(within).nunique()
    hours, n_days = seen.index.to_numpy(), len(np.unique(days))
    has_break = len(hours) * np.diff(hours).min() < DAY
    is_daily = n_days >= 3 and seen.min() >= LEAST_OPEN * n_days
    return tuple(hours.tolist()) if has_break and is_daily else ()


def _days_in(months: cb.Array, anchor: int | str) -> cb.Array:
    first, last = months.astype("M8[D]"), (months + 1).astype("M8[D]") - 1
    if anchor == "BMS":
        return np.busday_offset(first, 0, "forward")
    if anchor == "BME":
        return np.asarray(np.busday_offset(last, 0, "backward"))
    return np.asarray(last if anchor == "ME" else np.minimum(first + (int(anchor) - 1), last))


def _zone_of(dates: pd.DatetimeIndex) -> str | None:
    """The zone's name, or else its offset from UTC."""
    if dates.tz is None:
        return None
    name = getattr(dates.tz, "key", None) or getattr(dates.tz, "zone", None)  # zoneinfo, pytz
    offset = dates.max().strftime("%z")
    return name or ("UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:]}")


def _stride_of(ticks: cb.Array) -> int | float:
    steps = np.diff(np.unique(ticks))
    if not len(steps):
        return 1
    if ticks.dtype.kind != "f":
        return int(np.gcd.reduce(steps))
    # Fractions such as 1/12 come rounded, so the whole span says more than any one step.
    return float(steps.sum() / np.rint(steps / steps.min()).sum())


def _gaps(ticks: cb.Array, series: cb.Ints) -> cb.Array:
    """From each time to the next one of its series."""
    order = np.lexsort((ticks, series))
    gaps: cb.Array = np.diff(ticks[order])[np.diff(series[order]) == 0]
    return gaps[gaps > 0]


def _plain(times: "pd.Series[Any]") -> "pd.Index[Any]":
    if (missing := times.isna().to_numpy()).any():
        _refuse(times, missing, "is no time. Drop or fill in the row.")
    is_boxed = isinstance(times.dtype, pd.CategoricalDtype) or times.dtype == object
    values: pd.Index[Any] = pd.Index(times.tolist() if is_boxed else times)
    return values


def _layout_of(values: "pd.Index[Any]") -> str | None:
    """Numbers such as 202412 and 202501 are neighbours."""
    if values.dtype.kind not in "iu" or not 180_000 < values.min() <= values.max() < 22_000_000:
        return None
    layout = LAYOUTS.get(len(str(values.min())))
    dates = pd.to_datetime(values.unique().astype(str), format=layout, errors="coerce")
    return layout if dates.notna().all() else None


def _as_dates(times: "pd.Series[Any]", layout: str | None) -> pd.DatetimeIndex:
    values = _plain(times)
    if isinstance(values, pd.PeriodIndex):
        return values.to_timestamp()
    if values.dtype.kind == "M":
        return pd.DatetimeIndex(values)
    codes, distinct = pd.factorize(values.astype(str))
    if distinct.str.fullmatch(r"\d{4}-?Q[1-4]").all():
        return pd.PeriodIndex(distinct, freq="Q").to_timestamp()[codes]
    has_offsets = bool(distinct.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d:?\d\d)$").any())
    dates = pd.to_datetime(distinct, format=layout or "mixed", errors="coerce", utc=has_offsets)
    # A date that starts with its day or its month could be read in two ways.
    is_unread = dates.isna() | ~distinct.str.match(r"\d{4}")
    if is_unread.any():
        problem = "is no date. Give dates, periods, numbers, or text like 2024-03 or 2024Q1."
        _refuse(times, is_unread[codes], problem)
    return pd.DatetimeIndex(dates[codes])


def _refuse(times: "pd.Series[Any]", is_bad: cb.Array, problem: str) -> NoReturn:
    first = int(np.argmax(is_bad))
    place = cb.Place("X", str(times.name), int(times.index[first]))
    raise cb.DataError([place, f": {shown(times.iloc[first])} {problem}"])
