"""Times that are no plain dates: the hour on a clock, and the names of periods such as 2024Q1."""

import math
import re
from datetime import date, time
from typing import Any

_CLOCK = re.compile(
    r"(?P<hour>\d{1,3}):(?P<minute>[0-5]\d)"
    # Without seconds, 06:00-12:00 is a shift and has no offset.
    r"(:(?P<second>[0-5]\d(\.\d+)?)(Z|[+-]\d\d(:?\d\d)?)?)?( ?(?P<half>[ap])\.?m\.?)?",
    re.IGNORECASE,
)
_PERIOD = re.compile(r"([12]\d{3})[-_ /.]?(?:([QMWHS]?)(\d\d?))?", re.IGNORECASE)
_DAY = re.compile(r"([12]\d{3})[-_/.]?(\d\d)[-_/.]?(\d\d)(?:/\d{4}-\d\d-\d\d)?")
_MONTHS_IN = {"": 1, "M": 1, "Q": 3, "H": 6, "S": 6}


def hour_of(cell: Any) -> float:
    """Hours since midnight by the cell's own clock; NaN if it is no time of day."""
    if not isinstance(cell, str | time) or not (told := _CLOCK.fullmatch(str(cell).strip())):
        return math.nan
    hour = int(told["hour"])
    if told["half"]:
        hour = hour % 12 + 12 * (told["half"] in "pP")
    return hour + int(told["minute"]) / 60 + float(told["second"] or 0) / 3600


def first_day_of(name: str) -> date | None:
    """Of a year, a half, a quarter, a month, a week or a day, if its name starts with the year."""
    try:
        if told := _PERIOD.fullmatch(name):
            year, unit, number = int(told[1]), (told[2] or "").upper(), int(told[3] or 1)
            if unit == "W":
                return date.fromisocalendar(year, number, 1)
            return date(year, _MONTHS_IN[unit] * (number - 1) + 1, 1)
        return date(*map(int, told.groups())) if (told := _DAY.fullmatch(name)) else None
    except ValueError:
        return None
