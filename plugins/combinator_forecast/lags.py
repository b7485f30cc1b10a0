"""One model for all series: any learner of columns, shown each series' scaled past."""

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_forecast.panel import Panel, Rows
from combinator_forecast.windows import LEVEL_HALF_LIFE, outlook, width_of

# Origins and steps are drawn until the table has about this many rows.
WANTED_ROWS = 20_000
# The most cells of history that are laid out at once, and that one fit reads.
BATCH_CELLS, MOST_CELLS = 500_000, 4_000_000
# In units of the target. A wilder value would set a least-squares fit alone.
LEAST_BOUND = 5.0
FEWEST_ROWS = 10
MOST_LEVELS = 31


@attrs.frozen(eq=False)
class LagModel(cb.Stateful):
    """
    fitted : predicts the scaled distance from the baseline; None if rows were too few.
    parts : the parts of the calendar that it is shown.
    bound : what its targets were cut to. Columns of the past are cut to twice that.
    """

    fitted: cb.Fitted | None
    horizon: int
    parts: tuple[str, ...]
    bound: float = LEAST_BOUND

    @classmethod
    def of(cls, learner: cb.Learner, panel: Panel, horizon: int, context: cb.Context) -> "LagModel":
        model = cls(None, horizon, _calendar_parts(panel))
        rows = _training_rows(panel, horizon, context.rng())
        if len(rows) < FEWEST_ROWS:
            return model
        past, baseline, unit = _past(panel, rows, horizon)
        y = _rounded((panel.outcomes(rows) - baseline) / unit)
        bound = max(LEAST_BOUND, 3 * float(np.quantile(np.abs(y), 0.95)))
        model = attrs.evolve(model, bound=bound)
        periods, time = np.unique(rows.period, return_inverse=True)
        weight = panel.weights(rows)
        data = cb.Data(
            model._table(panel, rows, past),
            y if panel.columns else np.clip(y, -bound, bound),  # a column may explain a wild value
            weight=weight if np.ptp(weight) else None,
            time=time,
            gap=min(horizon - 1, len(periods) // 8),
        )
        return attrs.evolve(model, fitted=context.fit(learner, data))

    def forecast(self, panel: Panel, rows: Rows) -> cb.Floats:
        past, baseline, unit = _past(panel, rows, self.horizon)
        if self.fitted is None:
            return baseline
        return baseline + unit * self.fitted.predict(self._table(panel, rows, past))

    def _table(self, panel: Panel, rows: Rows, past: pd.DataFrame) -> cb.Features:
        at, step = panel.cells(rows.series, rows.origin), np.minimum(rows.step, self.horizon)
        past = past.clip(-2 * self.bound, 2 * self.bound)
        columns = {cb.Column(str(name)): _rounded(own.to_numpy()) for name, own in past.items()}
        columns[cb.Column("step")] = step * 1.0
        columns |= _calendar(panel, rows.period, self.parts)
        for column, ahead, before in zip(panel.columns, rows.known.T, panel.known.T, strict=True):
            columns[column] = ahead
            if column.kind == "number":  # the level already holds the effect of its recent values
                recent = panel.means(before + 0 * panel.y, LEVEL_HALF_LIFE)[at]
                change = (ahead - recent) / _growth(step, panel.season)
                columns[cb.Column(f"{column.name}, change")] = np.nan_to_num(change)
        return cb.Features.of(np.column_stack([*columns.values()]), [*columns])


def _past(panel: Panel, rows: Rows, horizon: int) -> tuple[pd.DataFrame, cb.Floats, cb.Floats]:
    """The columns that come from the history, and the zero and the unit of the learner's target."""
    at = panel.cells(rows.series, rows.origin)
    unit = panel.scale[at] * _growth(np.minimum(rows.step, horizon), panel.season)
    _, origin = np.unique(at, return_inverse=True)
    batch, parts = origin * width_of(panel.season) // BATCH_CELLS, []
    baselines = np.empty(len(rows))
    for number in np.unique(batch):
        own = np.flatnonzero(batch == number)
        baselines[own], moves, traits = outlook(panel, at[own], rows.step[own], horizon)
        units = np.where(unit[own] > 0, unit[own], 1.0)
        parts.append(
            pd.DataFrame({name: move / units for name, move in moves.items()} | traits, own)
        )
    return pd.concat(parts).sort_index().fillna(0.0), baselines, unit


def _growth(step: cb.Ints, season: int) -> cb.Floats:
    """About how errors grow with the step, so that every step's targets are of one size."""
    return np.sqrt(step / season + 0.5)


def _training_rows(panel: Panel, horizon: int, rng: np.random.Generator) -> Rows:
    cells = panel.observed
    # A scale that rests on a few changes would make wild targets.
    is_settled = panel.age[cells] >= min(panel.season + 3, int(np.median(panel.age[cells])))
    cells = cells[is_settled & (panel.scale[cells] > 0)]
    wanted = min(WANTED_ROWS, MOST_CELLS // width_of(panel.season))
    origins = np.sort(rng.permutation(cells)[:wanted])
    count = int(np.clip(WANTED_ROWS // max(len(origins), 1), 1, horizon))
    spaced = np.arange(count) * horizon // count
    step = ((rng.integers(horizon, size=(len(origins), 1)) + spaced) % horizon + 1).ravel()
    origins = np.repeat(origins, count)
    is_past = panel.period[origins] + step <= panel.latest[panel.series[origins]]
    rows = panel.rows_to((origins + step)[is_past], step[is_past])
    return rows.take(~np.isnan(panel.outcomes(rows)))


def _calendar_parts(panel: Panel) -> tuple[str, ...]:
    """Those whose cycle the history holds twice. Any other would pass for the trend."""
    a_year = panel.calendar.periods_a_year
    years = (np.ptp(panel.period[panel.observed]) + 1) / a_year
    wanted = {
        "season": panel.season > 1 and np.ptp(panel.period[panel.observed]) + 1 >= 2 * panel.season,
        "day_of_week": 400 < a_year < np.inf and years >= 14 / 366,
        "day": 200 < a_year < np.inf and years >= 0.5,
        "day_of_year": 40 < a_year < np.inf and years >= 2,
    }
    return tuple(part for part, is_wanted in wanted.items() if is_wanted)


def _calendar(panel: Panel, period: cb.Ints, parts: tuple[str, ...]) -> dict[cb.Column, cb.Floats]:
    columns = {}
    for part in parts:
        count = {"season": panel.season, "day_of_week": 7, "day": 32, "day_of_year": 366}[part]
        place = period % count if part == "season" else getattr(panel.calendar.dates(period), part)
        place = np.asarray(place, np.float64)
        if count <= MOST_LEVELS:
            columns[cb.Column(f"calendar {part}", "category", tuple(range(count)))] = place
        else:
            columns[cb.Column(f"calendar {part}, sine")] = np.sin(2 * np.pi * place / count)
            columns[cb.Column(f"calendar {part}, cosine")] = np.cos(2 * np.pi * place / count)
    return columns


def _rounded(values: cb.Floats) -> cb.Floats:
    """Rounding error differs with the units of `y`, and would break a tree's ties."""
    return np.round(values, 7) + 0.0
