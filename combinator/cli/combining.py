"""`combinator combine`."""

from pathlib import Path

import pandas as pd

import combinator as cb
from combinator.cli import inputs, output
from combinator.cli.forecasts import read_forecasts
from combinator.cli.messages import say
from combinator.cli.options import Roles
from combinator.data.dataset import Task
from combinator.errors import DataError, warn
from combinator.files.csv_text import to_csv
from combinator.files.dialect import Dialect
from combinator.files.table_file import read_table

MARK = "filled"


def combine(
    forecasts: Path,
    roles: Roles,
    dialect: Dialect,
    combiner: str,
    task: Task,
    positive: str | None,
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
    x = read_forecasts(table, roles, y, task, positive)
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
        spelt = filled.astype("string")
        if task == "regression":
            spelt = spelt.str.replace(".", dialect.decimal or ".")
        whole[y.name] = whole[y.name].mask(wanted, spelt)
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
