"""The rolling origins within a history, from which weights and intervals are learnt."""

import numpy as np

import combinator.plugin as cb
from combinator_forecast.panel import Panel, Rows

# Origins reach back two horizons, or further until the series together have this many.
WANTED_ORIGINS = 600
MOST_ORIGINS = 36  # for each series, unless that leaves fewer than are wanted
FEWEST_OUTCOMES = 3  # to fit a member to, or to judge it by


def rolling_rows(panel: Panel, horizon: int, refits: int) -> list[tuple[int, Rows]]:
    """For each refit, the last period that it learns from and the rows that it forecasts.

    They depend on which outcomes are known, and never on their values.
    """
    # A few series that run on far beyond the others must not be the only ones to be judged.
    middle = np.quantile(panel.latest, 0.5, method="higher")
    end, cells = int(min(panel.latest.max(), middle + horizon)), panel.observed
    is_current = (panel.latest > end - 2 * horizon) & (panel.first <= end)
    length = int(np.median((end - panel.first + 1)[is_current]))
    wanted = -(-WANTED_ORIGINS // int(is_current.sum()))
    reach = min(max(2 * horizon, panel.season, wanted), length // 2)
    # A member needs well over two cycles to find the season, and without it would err far more.
    spare = max(length - 3 * panel.season, (length - 2 * panel.season + 1) // 2)
    if spare * is_current.sum() >= FEWEST_OUTCOMES:
        reach = min(reach, spare)
    count = min(reach, max(MOST_ORIGINS, wanted))
    origins = end - reach + _spread_out(count, reach)
    blocks = []
    for block in np.array_split(origins, max(1, min(refits, count))) if count else ():
        early = cells[panel.period[cells] <= block[0]]
        counts = np.bincount(panel.series[early], minlength=panel.n_series)
        starts = cells[np.isin(panel.period[cells], block)]
        starts = starts[counts[panel.series[starts]] >= FEWEST_OUTCOMES]
        step = np.tile(np.arange(1, horizon + 1), len(starts))
        starts = np.repeat(starts, horizon)
        is_past = panel.period[starts] + step <= panel.latest[panel.series[starts]]
        targets, step = (starts + step)[is_past], step[is_past]
        is_known = ~np.isnan(panel.y[targets])
        if is_known.any():
            blocks.append((int(block[0]), panel.rows_to(targets[is_known], step[is_known])))
    return blocks


def _spread_out(count: int, reach: int) -> cb.Ints:
    """Distinct places below `reach`. The golden ratio keeps them out of step with any season."""
    order = np.argsort(np.arange(reach) * (5**0.5 - 1) / 2 % 1, kind="stable")
    return np.sort(order[:count])
