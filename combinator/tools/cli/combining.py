"""`combinator combine`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

import combinator as cb
from combinator.data.quantiles import ValueQuantiles
from combinator.data.targets import Task
from combinator.engine.registry.plugins import target_of
from combinator.engine.resampling.periods import period_names
from combinator.errors import DataError, SpecError, warn
from combinator.tools.cli import inputs, output
from combinator.tools.cli.by_score import by_score
from combinator.tools.cli.data_files.csv_text import to_csv
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.table_file import read_table
from combinator.tools.cli.forecasts import read_forecasts
from combinator.tools.cli.hub_combining import Settings, combine_hub
from combinator.tools.cli.hub_table import is_hub_table
from combinator.tools.cli.messages import say
from combinator.tools.cli.options import Roles

MARK = "filled"


def combine(
    forecasts: Path,
    roles: Roles,
    observations: Path | None,
    dialect: Dialect,
    combiner: str | None,
    task: Task,
    positive: str | None,
    start: str | None,
    window: int | None,
    discount: float,
    gap: int,
    metrics: list[str],
    out: Path | None,
    as_json: bool,
) -> None:
    kind = target_of(task)
    output.check_destination(out, forecasts, observations)
    output.check_ending(out, ".csv", ".zip", *output.TABLE_ENDINGS)
    table = read_table(forecasts, dialect)
    is_quantiles = isinstance(kind, ValueQuantiles)
    if (kind.is_number or is_quantiles) and is_hub_table(table, roles.drop):
        unserved = {"--weights": roles.weights, "--groups": roles.groups, "--positive": positive}
        for option, given in (unserved | {"A second --target": roles.target[1:]}).items():
            if given:
                raise click.UsageError(f"{option} is not for a hub's table of quantiles.")
        settings = Settings(combiner, start, window, discount, gap)
        combine_hub(table, observations, roles, settings, metrics, out, as_json)
        return
    if observations or is_quantiles:
        raise DataError(
            f"{forecasts} is no hub's table of quantiles, which has the columns model_id, "
            "output_type_id and value."
        )
    if not roles.target:
        raise click.UsageError("Missing option '--target'.")
    if kind.n_columns != 1 or not (kind.is_number or kind.holds_labels):
        raise SpecError(
            f"this command reads forecasts of a number or a class. For {task}, use cb.combine.",
            "--task",
        )
    if MARK in table.names:
        raise DataError(
            f'{forecasts} has a column "{MARK}", as this command\'s output does. Its targets may '
            "be forecasts: use the original file, or rename the column."
        )
    y = inputs.read_target(table, roles, kind).iloc[:, 0]
    x = read_forecasts(table, roles, y, kind, positive)
    known, past = y.notna(), table.take(y.notna())
    with inputs.placed_in(past, roles):
        structure = inputs.read_structure(past, roles)
        structure |= {"start": start, "window": window, "discount": discount, "gap": gap}
        combined = cb.combine(x[known], y[known].infer_objects(), combiner, task, **structure)
    wanted = ~known & x.notna().any(axis=1)
    if (hopeless := ~known & ~wanted).any():
        warn(
            f"{table.place(hopeless.idxmax())}: {hopeless.sum():,} row(s) have no forecast to use."
        )
    if known.all() and start is None:
        warn(f'No row has a blank "{y.name}", so there is nothing to fill in.')
    with inputs.placed_in(table.take(wanted)):
        filled = pd.Series(combined.predict(x[wanted]), x.index[wanted], name="prediction")

    tables = {"summary": combined.summary()}
    shown = [tables["summary"]]
    if start is not None or metrics:
        tables["evaluation"] = cb.evaluate(combined, metrics={name: name for name in metrics})
        shown += by_score(tables["evaluation"], metrics)
    if out or not as_json:
        whole = pd.DataFrame({name: table.written(name) for name in table.names})
        numbers = filled.astype("string")
        if kind.is_number:
            numbers = numbers.str.replace(".", dialect.decimal or ".")
        whole[y.name] = whole[y.name].mask(wanted, numbers)
        output.write(to_csv(whole.assign(**{MARK: wanted})), out)
    text = "\n".join(map(output.readable, shown))
    if as_json:
        tables["filled"] = filled.rename_axis(table.unit).to_frame()
        found: dict[str, Any] = {"weights": combined.weights}
        found |= {name: output.records(own) for name, own in tables.items()}
        if start is not None:
            found["weights_by_period"] = _by_period(combined.weights_by_period)
        output.write_json(found)
    elif out:
        output.write(text)
    else:
        say(text.rstrip())


def _by_period(weights: pd.DataFrame | None) -> dict[str, Any] | None:
    if weights is None:
        return None
    known = weights.dropna()
    return dict(zip(period_names(known.index), known.to_dict("records"), strict=True))
