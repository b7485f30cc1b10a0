"""`combinator combine` on a hub's quantile forecasts: in real time, for each target and horizon."""

from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

import combinator as cb
from combinator.arrays import Floats, Mask, known_rows
from combinator.bundled.combiners.by_learner import as_combiner, combiner_for
from combinator.bundled.losses.pinball import Pinball
from combinator.data.quantiles import ValueQuantiles
from combinator.engine.resampling.periods import first_from
from combinator.errors import DataError, SpecError, located
from combinator.tools.cli import output
from combinator.tools.cli.data_files.csv_text import to_csv
from combinator.tools.cli.data_files.table_file import read_table
from combinator.tools.cli.data_files.written_table import WrittenTable
from combinator.tools.cli.hub_observations import observed_in, observed_in_own_column
from combinator.tools.cli.hub_table import HubTable, Series
from combinator.tools.cli.messages import say
from combinator.tools.cli.options import Roles

MODEL = "combinator-ensemble"


@attrs.frozen
class Settings:
    """delay : how many periods after its date an outcome is first known."""

    combiner: str | None
    start: str | None
    window: int | None
    discount: float
    delay: int

    @property
    def learns(self) -> bool:
        given = as_combiner(self.combiner or ValueQuantiles.combiner)
        return combiner_for(given).traits.needs_held_out


def combine_hub(
    table: WrittenTable,
    observations: Path | None,
    roles: Roles,
    settings: Settings,
    metrics: list[str],
    out: Path | None,
    as_json: bool,
) -> None:
    hub = HubTable.of(table, roles, has_observations=observations is None)
    if observations is None:
        observed = observed_in_own_column(hub)
    else:
        dialect = attrs.evolve(table.dialect, text=(), number=(), skip=0, footer=0, sheet=None)
        observed = observed_in(read_table(observations, dialect), [*roles.target, None][0], hub)
    if settings.learns and observed.isna().all():
        raise DataError(
            f"{table.path} has no observations to learn from. Name their column with --target or "
            "their file with --observations, or give --combiner median."
        )
    made = pd.Index(hub.lines["made"].unique()).sort_values()
    with located("start"):
        first = made[first_from(settings.start, made) if settings.start else 0]
    combined, scores = [], []
    for series in hub.series(observed):
        if (wanted := series.rows["made"].ge(first).to_numpy()).any():
            replay = _Replay(series, settings, _gap(series, hub) + settings.delay)
            quantiles, score = replay.run(wanted, metrics)
            combined.append(quantiles)
            scores.append(score)
    if out or not as_json:
        output.write(to_csv(_as_published(hub, combined, roles)), out)
    judged = pd.DataFrame(scores)
    if as_json:
        output.write_json({"evaluation": output.records(judged.set_index("target"))})
    else:
        text = output.readable(judged.drop(columns="weights").set_index("target"))
        output.write(text) if out else say(text.rstrip())


def _gap(series: Series, hub: HubTable) -> int:
    """The most earlier periods whose outcomes were yet to come when a forecast was made."""
    if hub.names.keys() >= {"made", "end"}:
        periods = pd.Index(series.rows["period"].unique()).sort_values()
        before, known = (periods.searchsorted(series.rows[own]) for own in ("period", "made"))
        return int(np.max(before - known, initial=0))
    try:
        return max(int(series.horizon or 0), 0)
    except ValueError as error:
        place = hub.table.place(series.rows.index[0], hub.names["horizon"])
        raise DataError(f'{place}: "{series.horizon}" is no whole number of periods.') from error


@attrs.frozen
class _Replay:
    series: Series
    settings: Settings
    gap: int

    def run(self, wanted: Mask, metrics: list[str]) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The wanted rows' quantiles, and how they did. Until it can learn, it takes the median."""
        forecasts, y = self.series.forecasts, self.series.rows["observed"].to_numpy()
        time = pd.factorize(self.series.rows["period"], sort=True)[0]
        median = self._without_outcomes("median")
        made, weights, is_known = median.copy(), None, ~np.isnan(y)
        if not self.settings.learns:
            made = self._without_outcomes(self.settings.combiner)
        else:
            is_made = np.zeros(len(y), bool)
            if len(learnable := np.unique(time[is_known])[self.gap + 1 :]):
                start = min(max(learnable[0], time[wanted].min()), learnable[-1])
                fitted = self._fitted(is_known, time, start, self.gap)
                is_made[is_known], weights = known_rows(fitted.held_out), fitted.weights
                made[is_made] = fitted.held_out[is_made[is_known]]
            for period in np.unique(time[wanted & ~is_made]):
                if (past := is_known & (time < period - self.gap)).any():
                    now = ~is_made & (time == period)
                    made[now] = self._fitted(past, time, time[past].max()).predict(forecasts[now])
        scored = wanted & is_known
        own, base = (self._loss(y[scored], quantiles[scored]) for quantiles in (made, median))
        score = {"target": self.series.target, "horizon": self.series.horizon, "gap": self.gap}
        score |= {"rows": int(scored.sum()), "pinball": own, "median_pinball": base}
        for name in metrics:
            for heading, own_quantiles in (name, made), (f"median_{name}", median):
                score[heading] = self._measured(name, y[scored], own_quantiles[scored])
        quantiles = pd.DataFrame(made, forecasts.index, self._levels)[wanted]
        return quantiles, score | {"weights": weights}

    @property
    def _levels(self) -> list[float]:
        return list(map(float, self.series.forecasts.columns.unique(1)))

    def _loss(self, y: Floats, quantiles: Floats) -> float:
        return Pinball(tuple(self._levels)).measure(y, quantiles) if len(y) else np.nan

    def _measured(self, name: str, y: Floats, quantiles: Floats) -> float:
        with located("metrics", name):
            if not (metric := cb.metric(name)).quantile_levels:
                raise SpecError('it does not judge quantiles, as "crps" and "coverage" do.')
            own = metric.among(quantiles, self._levels)
            return metric.measure(y, own, np.ones(len(y))) if len(y) else np.nan

    def _without_outcomes(self, combiner: str | None) -> Floats:
        forecasts = self.series.forecasts
        return cb.combine(
            forecasts, np.zeros(len(forecasts)), combiner, levels=self._levels
        ).held_out

    def _fitted(self, rows: Mask, time: Any, start: int, gap: int = 0) -> Any:
        forecasts, y = self.series.forecasts[rows], self.series.rows["observed"][rows]
        own: dict[str, Any] = {"levels": self._levels, "time": time[rows], "gap": gap}
        if start > time[rows].min():
            settings = self.settings
            own |= {"start": int(start), "window": settings.window, "discount": settings.discount}
        return cb.combine(forecasts, y, self.settings.combiner, **own)


def _as_published(hub: HubTable, combined: list[pd.DataFrame], roles: Roles) -> pd.DataFrame:
    """Each row's own cells as they were written, once for each level."""
    table, names = hub.table, hub.names
    values = pd.concat([own.rename_axis(columns="level").stack() for own in combined]).sort_index()
    lines, levels = (values.index.get_level_values(part) for part in (0, 1))
    kept = [name for name in table.names if not table.among(name, roles.drop)]
    written = pd.DataFrame({name: table.written(name) for name in kept}).loc[lines]
    for part, numbers in {"level": levels, "value": values}.items():
        text = pd.Series(np.asarray(numbers)).astype("string")
        written[names[part]] = text.str.replace(".", table.dialect.decimal or ".").to_numpy()
    return written.assign(**{names["model"]: MODEL})
