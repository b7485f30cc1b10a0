"""The long tables of forecast hubs, with a line for each model, forecast and level."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import pandas as pd

from combinator.data.cells import Cells
from combinator.data.quantiles import DECIMALS
from combinator.errors import DataError, warn
from combinator.tools.cli.data_files import columns, spellings
from combinator.tools.cli.data_files.written_table import WrittenTable, plain_name
from combinator.tools.cli.messages import say
from combinator.tools.cli.options import Roles

# Each part's names, of which the hubverse's comes first.
NAMES = {
    "model": ("model_id", "model", "forecaster", "team"),
    "type": ("output_type", "type"),
    "level": ("output_type_id", "quantile", "quantile_level", "level"),
    "value": ("value", "predicted"),
    "made": ("reference_date", "origin_date", "forecast_date", "time"),
    "end": ("target_end_date", "target_date", "date"),
    "target": ("target",),
    "horizon": ("horizon",),
    "observed": ("observation", "oracle_value", "observed"),
}
# Older hubs put the horizon in the target, as in "2 wk ahead inc death".
AHEAD = r"^(-?\d+) \w+ ahead\s*"


def column_of(table: WrittenTable, part: str, dropped: Sequence[str] = ()) -> str | None:
    present = {plain_name(name): name for name in table.names if not table.among(name, dropped)}
    return next(filter(None, (present.get(plain_name(name)) for name in NAMES[part])), None)


def is_hub_table(table: WrittenTable, dropped: Sequence[str]) -> bool:
    """A table with a column for each forecaster may use these names too, but not for words."""
    level, value, model = (column_of(table, part, dropped) for part in ("level", "value", "model"))
    if not (level and value):
        return False
    if (kinds := column_of(table, "type", dropped)) and holds_quantiles(table, kinds).any():
        return True
    return bool(model and spellings.to_numbers(table.written(model), table.dialect).isna().any())


class Series(NamedTuple):
    """The forecasts of one target at one horizon. Rows are named by one of their lines.

    rows : the `period` of each, when it was `made`, and what was `observed`, or NaN.
    """

    target: str
    horizon: str
    forecasts: pd.DataFrame
    rows: pd.DataFrame


@attrs.frozen(eq=False)
class HubTable:
    """
    table : only the lines that hold a quantile.
    names : by part, the table's own name for its column.
    keys : the other columns, such as the location, which tell one row from another.
    lines : by part, the cells as they were read.
    """

    table: WrittenTable
    names: dict[str, str]
    keys: list[str]
    lines: pd.DataFrame

    @classmethod
    def of(cls, table: WrittenTable, roles: Roles, has_observations: bool) -> "HubTable":
        """With `has_observations`, they are in this table and not in another."""
        names = {part: name for part in NAMES if (name := column_of(table, part, roles.drop))}
        if roles.time:
            names["made"] = table.find(roles.time)
        if has_observations and roles.target:
            names["observed"] = table.find(roles.target[0])
        if names.get("made") == names.get("end", ""):
            del names["made"]
        if has_observations and names.get("observed") in (names["value"], names.get("target", "")):
            raise DataError("--target names the column of what was observed.")
        if "model" not in names:
            raise DataError(f'{table.path} has no column "model_id", to name the forecasters.')
        if not names.keys() & {"made", "end"}:
            raise DataError(f'{table.path} has no column "reference_date". Name it with --time.')
        table = _only_quantiles(table, names)
        taken = {*names.values(), *map(table.find, roles.drop)}
        keys = [name for name in table.names if name not in taken]
        return cls(table, names, keys, _read_lines(table, names))

    def series(self, observed: Cells) -> Iterator[Series]:
        """observed : for each line."""
        lines = self.lines.assign(observed=observed)
        # Teams of older hubs date one round on several days, so the date does not name a row.
        named = [lines[part] for part in ("target", "horizon", "period")]
        named += [as_key(self.table, name) for name in self.keys]
        by_row = lines.groupby(named, sort=False)
        lines = lines.assign(row=by_row["made"].transform("idxmax"))
        latest = lines.groupby(["row", "model"])["made"].transform("max")
        if (is_old := lines["made"] < latest).any():
            say(f"{is_old.sum():,} line(s) are left out for a later forecast by the same model.")
        self._check(lines := lines[~is_old])
        for (target, horizon), own in lines.groupby(["target", "horizon"], sort=False):
            rows = own.groupby("row").agg({"period": "first", "made": "max", "observed": "first"})
            forecasts = self._side_by_side(own)
            yield Series(str(target), str(horizon), forecasts, rows.loc[forecasts.index])

    def _check(self, lines: pd.DataFrame) -> None:
        if (again := lines.duplicated(["row", "model", "level"])).any():
            raise DataError(
                f"{self.table.place(again.idxmax())} repeats an earlier one's model, forecast and "
                "level. Keep only one."
            )
        first = lines.groupby("row")["observed"].transform("first")
        if (differs := lines["observed"].notna() & (lines["observed"] != first)).any():
            place = self.table.place(differs.idxmax(), self.names["observed"])
            raise DataError(f"{place}: another line of this forecast has another observation.")
        models, levels = (lines.groupby("row")[part].nunique().max() for part in ("model", "level"))
        if models == 1 < lines["model"].nunique() or levels == 1 < lines["level"].nunique():
            raise DataError(
                f"{self.table.path}: no two {'models' if models == 1 else 'levels'} share a "
                f"forecast. If one of the columns {self.keys} differs among them, give --drop."
            )

    def _side_by_side(self, lines: pd.DataFrame) -> pd.DataFrame:
        """At the levels that most forecasts have, with NaN for a forecast that lacks any."""
        wide = lines.pivot(index=["row", "model"], columns="level", values="value")
        is_usual = wide.notna().mean() > 0.5
        if (is_rare := lines["level"].isin(wide.columns[~is_usual])).any():
            warn(
                f"{self.table.place(is_rare.idxmax())}: most forecasts lack this level. "
                f"{is_rare.sum():,} such line(s) are left out."
            )
        wide = wide.loc[:, is_usual]
        if (whole := wide.dropna()).empty:
            raise DataError(f"{self.table.place(lines.index[0])}: the models share no levels.")
        if len(partial := wide.index.difference(whole.index)):
            row, model = partial[0]
            line = (lines["row"].eq(row) & lines["model"].eq(model)).idxmax()
            warn(
                f'{self.table.place(line)}: this forecast of "{model}" lacks some levels. '
                f"{len(partial):,} such forecast(s) are left out."
            )
        by_model: Any = whole.unstack("model")
        return pd.DataFrame(by_model.swaplevel(axis=1).sort_index(axis=1))


def as_key(table: WrittenTable, name: str) -> Cells:
    """A column's text, in which the location 06 is the 6 that a spreadsheet makes of it."""
    text = spellings.tidy(table.written(name))
    return text.str.replace(r"^0*([0-9]+)(\.0+)?$", r"\1", regex=True).astype(object)


def holds_quantiles(table: WrittenTable, name: str) -> Cells:
    return spellings.tidy(table.written(name)).str.lower().eq("quantile").astype(bool)


def read_periods(table: WrittenTable, name: str) -> Cells:
    cells = table.cells[name]
    periods = columns.read_column(table, name, codes=False)
    if periods.dtype.kind not in "Mf" and periods.notna().all():
        raise DataError(f"{table.first(cells)} is no date like 2024-12-31. Give --dates.")
    return _all_present(table, name, periods)


def _all_present(table: WrittenTable, name: str, cells: Cells) -> Cells:
    if cells.isna().any():
        raise DataError(f"{table.place(cells.isna().idxmax(), name)}: the cell is missing.")
    return cells


def _only_quantiles(table: WrittenTable, names: dict[str, str]) -> WrittenTable:
    if "type" in names:
        if not (is_quantile := holds_quantiles(table, names["type"])).any():
            raise DataError(f'{table.path}: no line has "quantile" as its "{names["type"]}".')
        if not is_quantile.all():
            say(f"{(~is_quantile).sum():,} line(s) are of other types than quantile, and skipped.")
        table = table.take(is_quantile)
    return table


def _read_lines(table: WrittenTable, names: dict[str, str]) -> pd.DataFrame:
    levels = _all_present(table, names["level"], columns.read_numbers(table, names["level"]))
    if (strays := table.written(names["level"])[(levels <= 0) | (levels >= 1)]).size:
        raise DataError(f"{table.first(strays)} is no level above 0 and below 1.")
    dates = {part: read_periods(table, names[part]) for part in ("made", "end") if part in names}
    if len({own.dtype.kind for own in dates.values()}) > 1:
        raise DataError(f'{table.path}: "{names["made"]}" and "{names["end"]}" must both be dates.')
    models = _all_present(table, names["model"], columns.read_levels(table, names["model"]))
    lines = pd.DataFrame({"model": models, "level": levels.round(DECIMALS)})
    lines["value"] = columns.read_numbers(table, names["value"])
    lines["period"] = dates.get("end", dates.get("made"))
    lines["made"] = dates.get("made", dates.get("end"))
    target = as_key(table, names["target"]) if "target" in names else pd.Series("", lines.index)
    lines["target"] = target.str.replace(AHEAD, "", regex=True)
    if "horizon" in names:
        lines["horizon"] = as_key(table, names["horizon"])
    else:
        lead = (lines["period"] - lines["made"]).astype(str) if len(dates) == 2 else ""
        lines["horizon"] = target.str.extract(AHEAD)[0].astype(object).fillna(lead)
    return lines
