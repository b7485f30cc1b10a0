"""`combinator combine`."""

from pathlib import Path

import pandas as pd

import combinator as cb
from combinator.cli import inputs, output
from combinator.cli.messages import say
from combinator.cli.options import Roles
from combinator.data.cells import Cells
from combinator.data.dataset import Task
from combinator.errors import DataError, warn
from combinator.files.columns import read_levels
from combinator.files.csv_text import to_csv
from combinator.files.dialect import Dialect
from combinator.files.table import Table
from combinator.files.table_file import read_table

MARK = "filled"


def combine(
    forecasts: Path,
    roles: Roles,
    dialect: Dialect,
    combiner: str,
    task: Task,
    out: Path | None,
    as_json: bool,
) -> None:
    output.check_destination(out, forecasts)
    output.check_ending(out, ".csv", *output.TABLE_ENDINGS)
    table = read_table(forecasts, dialect)
    if MARK in table.names:
        raise DataError(
            f'{forecasts} has a column "{MARK}", as this command\'s output does. Its targets may '
            "be forecasts: use the original file, or rename the column."
        )
    y = inputs.read_target(table, roles, task)
    x = _forecasts(table, roles, y, task)
    known, past = y.notna(), table.take(y.notna())
    with inputs.placed_in(past, roles):
        structure = inputs.read_structure(past, roles)
        combined = cb.combine(x[known], y[known].infer_objects(), combiner, task, **structure)
    wanted = ~known & x.notna().any(axis=1)
    if (hopeless := ~known & ~wanted).any():
        warn(
            f"{table.place(hopeless.idxmax())}: {hopeless.sum():,} row(s) have no forecast to use."
        )
    if known.all():
        warn(f'No row has a blank "{y.name}", so there is nothing to fill in.')
    with inputs.placed_in(table.take(wanted)):
        filled = pd.Series(combined.predict(x[wanted]), x.index[wanted], name="prediction")

    summary = combined.summary()
    if out or not as_json:
        whole = pd.DataFrame({name: table.written(name) for name in table.names})
        numbers = x.select_dtypes("float")  # written anew, so that all share one decimal mark
        whole[numbers.columns] = numbers
        whole[y.name] = y.mask(wanted, filled.astype(y.dtype))
        output.write(to_csv(whole.assign(**{MARK: wanted})), out)
    if as_json:
        rows = output.records(filled.rename_axis(table.unit).to_frame())
        output.write_json(
            {"weights": combined.weights, "summary": output.records(summary), "filled": rows}
        )
    elif out:
        output.write(output.readable(summary))
    else:
        say(output.readable(summary).rstrip())


def _forecasts(table: Table, roles: Roles, y: Cells, task: Task) -> pd.DataFrame:
    """The columns of numbers, and for classes those of labels too."""
    x = inputs.read_features(table, roles)
    labels = {str(label): label for label in y.dropna().unique()}
    for name in x.columns:
        is_number = x[name].dtype.kind == "f"
        if task == "classification":
            cells = read_levels(table, name)
            if cells.dropna().isin(labels).all():
                x[name] = cells.map(labels)
                continue
            if not is_number and (is_label := cells.isin(labels)).any():
                strays = cells[~is_label].dropna()
                raise DataError(f'{table.first(strays)} is no class of "{y.name}".')
        if not is_number:
            warn(f'{table.path}: "{name}" holds no forecasts. If it orders the rows, give --time.')
            del x[name]
        elif len(x) > 3 and x[name].diff().iloc[1:].eq(1).all():
            warn(f'{table.path}: "{name}" counts the rows. If it is no forecast, give --time.')
    if x.columns.empty:
        raise DataError(f"{table.path} has no column of forecasts.")
    return x
