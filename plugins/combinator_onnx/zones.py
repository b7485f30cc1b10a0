"""A time zone as a table of the moments at which its clocks change."""

from datetime import tzinfo

import numpy as np
import pandas as pd

from combinator.plugin import Floats, Ints

DAY = 86_400
# From 1900 to 2200, in days since 1970. Beyond them the nearest offset holds.
FIRST_DAY, LAST_DAY = -25_567, 84_006


def clock_changes(zone: tzinfo | str) -> tuple[Floats, Floats]:
    """The moments, and the offset before the first and after each. Both are in days."""

    def offsets(seconds: Ints) -> Ints:
        moments = pd.DatetimeIndex(seconds.astype("datetime64[s]"), tz="UTC")
        local = moments.tz_convert(zone).tz_localize(None).to_numpy()
        return local.astype("datetime64[s]").astype(np.int64) - seconds

    days = np.arange(FIRST_DAY, LAST_DAY, dtype=np.int64) * DAY
    daily = offsets(days)
    changed = np.flatnonzero(np.diff(daily))
    before, after = days[changed], days[changed + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        is_early = offsets(middle) == daily[changed]
        before, after = np.where(is_early, middle, before), np.where(is_early, after, middle)
    return after / DAY, daily[np.r_[0, changed + 1]] / DAY
