"""What came true, for each line of a hub's forecasts."""

import pandas as pd

from combinator.data.cells import Cells
from combinator.errors import DataError
from combinator.tools.cli.data_files import columns
from combinator.tools.cli.data_files.written_table import WrittenTable, plain_name
from combinator.tools.cli.hub_table import (
    AHEAD,
    HubTable,
    as_key,
    column_of,
    holds_quantiles,
    read_periods,
)


def observed_in_own_column(hub: HubTable) -> Cells:
    if "observed" not in hub.names:
        return pd.Series(float("nan"), hub.lines.index)
    return columns.read_numbers(hub.table, hub.names["observed"])


def observed_in(truth: WrittenTable, column: str | None, hub: HubTable) -> Cells:
    """From a file of its own, matched by date, target and any other columns that both have."""
    name = truth.find(column) if column else column_of(truth, "observed")
    if not (name := name or column_of(truth, "value")):
        raise DataError(f'{truth.path} has no column "observation". Name it with --target.')
    if "end" not in hub.names:
        raise DataError(f'{hub.table.path} needs a "target_end_date", to match the observations.')
    date = truth.find(column_of(truth, "end") or "target_end_date")
    if kinds := column_of(truth, "type"):
        truth = truth.take(holds_quantiles(truth, kinds))
    theirs, ours = {"period": read_periods(truth, date)}, {"period": hub.lines["period"]}
    if (target := column_of(truth, "target")) and "target" in hub.names:
        theirs["target"] = as_key(truth, target).str.replace(AHEAD, "", regex=True)
        ours["target"] = hub.lines["target"]
    elif hub.lines["target"].nunique() > 1:
        raise DataError(f'{truth.path} needs a column "target", since the forecasts have several.')
    for key in hub.keys:
        if plain_name(key) in map(plain_name, truth.names):
            theirs[key], ours[key] = as_key(truth, truth.find(key)), as_key(hub.table, key)
    known = pd.DataFrame(theirs)
    values = columns.read_numbers(truth, name).dropna()
    if "as of" in map(plain_name, truth.names):  # each revision repeats the earlier dates
        version = read_periods(truth, truth.find("as_of"))
        latest = version.groupby(list(theirs.values())).transform("max")
        values = values[version == latest]
    known = known.loc[values.index].assign(observed=values).drop_duplicates()
    if (again := known.duplicated(list(theirs))).any():
        raise DataError(
            f"{truth.place(again.idxmax())} has another observation for the same "
            f"{', '.join([date, *list(theirs)[1:]])} as an earlier one. Keep only one."
        )
    wanted = pd.MultiIndex.from_frame(pd.DataFrame(ours))
    by_key = pd.Series(known["observed"].to_numpy(), pd.MultiIndex.from_frame(known[list(theirs)]))
    observed = by_key.reindex(wanted).set_axis(hub.lines.index)
    if observed.isna().all():
        raise DataError(
            f"{truth.path} has no observation for any forecast, such as that of "
            f"{', '.join(map(str, wanted[0]))}. Spell dates, targets and places alike in both."
        )
    matched = pd.DataFrame(ours).groupby(list(ours), sort=False).ngroup()
    for key in set(hub.keys) - set(ours):
        by_value = as_key(hub.table, key).groupby([matched, hub.lines["horizon"]])
        if by_value.nunique().max() > 1:
            raise DataError(
                f'{truth.path} needs a column "{key}", in which the forecasts differ. If it does '
                "not say what is forecast, give --drop."
            )
    return observed
