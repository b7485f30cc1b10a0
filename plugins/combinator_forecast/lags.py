"""One model for all series: any learner of columns, shown each series' scaled past."""

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_forecast.panel import Panel, Rows

RECENT_LAGS = 6
SEASONAL_LAGS = 2
# Each outcome is learnt from as many origins as bring the table to about this many rows.
WANTED_ROWS = 20_000
FEWEST_ROWS = 10
MOST_LEVELS = 31


@attrs.frozen(eq=False)
class LagModel(cb.Stateful):
    """
    fitted : predicts the scaled distance from the recent level; None if rows were too few.
    parts : the parts of the calendar that it is shown.
    """

    fitted: cb.Fitted | None
    horizon: int
    parts: tuple[str, ...]

    @classmethod
    def of(cls, learner: cb.Learner, panel: Panel, horizon: int, context: cb.Context) -> "LagModel":
        model = cls(None, horizon, _calendar_parts(panel))
        rows = _training_rows(panel, horizon, context.rng())
        if len(rows) < FEWEST_ROWS:
            return model
        x, level, scale = model.table(panel, rows)
        periods, time = np.unique(rows.period, return_inverse=True)
        weight = panel.weights(rows)
        data = cb.Data(
            x,
            _rounded((panel.outcomes(rows) - level) / scale),
            weight=weight if np.ptp(weight) else None,
            time=time,
            gap=min(horizon - 1, len(periods) // 8),
        )
        return attrs.evolve(model, fitted=context.fit(learner, data))

    def forecast(self, panel: Panel, rows: Rows) -> cb.Floats:
        x, level, scale = self.table(panel, rows)
        return level if self.fitted is None else level + scale * self.fitted.predict(x)

    def table(self, panel: Panel, rows: Rows) -> tuple[cb.Features, cb.Floats, cb.Floats]:
        """The learner's columns, and the level and the scale that its target is measured by."""
        at, season = panel.cells(rows.series, rows.origin), panel.season
        level, scale = panel.means(panel.y, max(season / 2, 0.5))[at], panel.scale[at]
        unit = np.where(scale > 0, scale, 1.0)

        def back(lag: int | cb.Ints, otherwise: cb.Floats) -> cb.Floats:
            values = panel.y[at - np.minimum(lag, panel.age[at])]
            return np.where((lag > panel.age[at]) | np.isnan(values), otherwise, values)

        past, value = {}, level
        for lag in range(RECENT_LAGS):
            past[f"lag {lag + 1}"] = value = back(lag, value)
        value = level
        for cycle in range(SEASONAL_LAGS if season > 1 else 0):
            past[f"seasonal lag {cycle + 1}"] = value = back(
                -rows.step % season + cycle * season, value
            )
        for half_life in 2, 2 * max(season, 3):
            past[f"mean {half_life}"] = panel.means(panel.y, half_life)[at]
        cells = {name: (values - level) / unit for name, values in past.items()}
        cells["step"] = np.minimum(rows.step, self.horizon) * 1.0
        change = panel.y - panel.lagged(panel.y, season)
        cells["drift"] = np.nan_to_num(panel.means(change, 4 * season)[at]) / unit * cells["step"]
        columns = {cb.Column(name): _rounded(values) for name, values in cells.items()}
        columns |= _calendar(panel, rows.period, self.parts)
        for column, ahead, before in zip(panel.columns, rows.known.T, panel.known.T, strict=True):
            columns[column] = ahead
            if column.kind == "number":  # the level already holds the effect of its recent values
                recent = panel.means(before + 0 * panel.y, max(season / 2, 0.5))[at]
                columns[cb.Column(f"{column.name}, change")] = np.nan_to_num(ahead - recent)
        return cb.Features.of(np.column_stack([*columns.values()]), [*columns]), level, scale


def _training_rows(panel: Panel, horizon: int, rng: np.random.Generator) -> Rows:
    cells = panel.observed
    count = int(np.clip(WANTED_ROWS // len(cells), 1, horizon))
    spaced = np.arange(count) * horizon // count
    step = (rng.integers(horizon, size=(len(cells), 1)) + spaced) % horizon + 1
    rows = panel.rows_to(np.repeat(cells, count), step.ravel())
    # A scale that rests on a few changes would make wild targets.
    age = panel.age[panel.cells(rows.series, rows.origin)]
    is_settled = age >= min(panel.season + 3, int(np.median(panel.age)))
    return rows.take(is_settled & (panel.scales(rows) > 0))


def _calendar_parts(panel: Panel) -> tuple[str, ...]:
    """Those whose cycle the history holds twice. Any other would pass for the trend."""
    a_year = panel.calendar.periods_a_year
    years = (np.ptp(panel.period) + 1) / a_year
    wanted = {
        "season": panel.season > 1 and np.ptp(panel.period) + 1 >= 2 * panel.season,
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
