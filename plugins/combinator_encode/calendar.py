"""The parts of a date that repeat: by day, week, month and year."""

import attrs
import numpy as np

from combinator.plugin import Change, Column, Features, Floats, Traced, Wrapper

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# The days that dates must span before a part says more than their trend does.
SPANS = {"hour": 1, "weekday": 6, "day of month": 31, "day of year": 364}
# A wave has no jump at midnight or at New Year, where the count itself starts again.
WAVES = {"hour": 24.0, "day of year": 366.0}
HARMONICS = (1, 2)


@attrs.frozen
class Calendar(Wrapper):
    """Adds each date's hour, weekday, and day of the month and year. `Encode` chooses it for you.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on the wider table.
    """

    takes_inner_name = True

    def survey(self, x: Features) -> Change:
        return x.prepared("calendar", _varying_parts)


@attrs.frozen(eq=False)
class CalendarParts(Change):
    """parts : each with the position of its column."""

    stored_name = "combinator.CalendarParts"

    parts: tuple[tuple[int, str], ...]

    def features(self, x: Features) -> Features:
        if not self.parts:
            return x
        added = x.prepared(("calendar", self.parts), self._added)
        return x.beside(added if x.rows is None else added.take(x.rows))

    def export_features(self, x: Traced) -> Floats:
        return np.column_stack([x.values, *self._made(x).values()])

    def column_sources(self, x: Features) -> list[int]:
        added = ([p] * (1 + 2 * len(HARMONICS) * (part in WAVES)) for p, part in self.parts)
        return [*range(len(x.columns)), *(position for own in added for position in own)]

    def _added(self, x: Features) -> Features:
        columns: list[Column] = []

        def of_block(block: Features) -> Floats:
            columns[:] = made = self._made(block)
            return np.column_stack(list(made.values()))

        return Features.of(x.by_blocks(of_block), columns)

    def _made(self, x: Features | Traced) -> dict[Column, Floats]:
        dates = {position: _parts(_days(x, position)) for position in dict(self.parts)}
        made: dict[Column, Floats] = {}
        for position, part in self.parts:
            name, cells = f"{x.names[position]}: {part}", dates[position][part]
            made[Column(name, "category", WEEKDAYS) if part == "weekday" else Column(name)] = cells
            for harmonic in HARMONICS if part in WAVES else ():
                angle = 2 * np.pi * harmonic * cells / WAVES[part]
                # Rounded, or a wave that is 0 on every row would hold noise to be scaled up.
                made[Column(f"{name}, cos {harmonic}")] = np.cos(angle).round(9)
                made[Column(f"{name}, sin {harmonic}")] = np.sin(angle).round(9)
        return made


def _days(x: Features | Traced, position: int) -> Floats:
    if x.columns[position].kind != "time of day":
        return x.local_days(position)
    return (x.column(position) if isinstance(x, Features) else x.values[:, position]) / 24


def _varying_parts(x: Features) -> CalendarParts:
    found = []
    for position, column in enumerate(x.columns):
        if column.kind == "time of day":
            found.append((position, "hour"))
        elif column.kind == "date":
            days = x.local_days(position)
            days = np.unique(days[~np.isnan(days)])
            parts, span = _parts(days), np.ptp(days) if len(days) else 0
            # Whole months or years begin on any weekday, and a leap year moves their days.
            is_coarse = len(days) > 1 and np.diff(days).min() >= 28
            if is_coarse:
                parts = {"day of year": parts["day of year"]}
            found += [
                (position, part)
                for part, cells in parts.items()
                if span >= SPANS[part] and np.ptp(cells) > 0
            ]
    return CalendarParts(tuple(found))


def _parts(days: Floats) -> dict[str, Floats]:
    """The day of the year is counted as in a leap year, so that a holiday keeps its number."""
    seconds = np.round(np.where(np.isnan(days), 0.0, days) * 86_400)
    day = seconds // 86_400
    # By arithmetic, which can be exported. Years begin on 1 March, so that a leap day comes last.
    in_cycle = (day + 719_468) % 146_097
    year = (in_cycle - in_cycle // 1460 + in_cycle // 36_524 - in_cycle // 146_096) // 365
    since_march = in_cycle - (365 * year + year // 4 - year // 100)
    month = (5 * since_march + 2) // 153
    parts = {
        "hour": seconds % 86_400 / 3600,
        "weekday": (day + 3) % 7,
        "day of month": since_march - (153 * month + 2) // 5 + 1,
        "day of year": (since_march + 60) % 366 + 1,
    }
    return {name: np.where(np.isnan(days), np.nan, cells) for name, cells in parts.items()}
