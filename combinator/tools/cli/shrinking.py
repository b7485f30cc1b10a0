"""The command `shrink`."""

from pathlib import Path

import attrs
import click

import combinator as cb
from combinator.errors import SpecError
from combinator.estimators.base import Estimator
from combinator.tools.cli import inputs, new_rows, output
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.messages import say


def shrink(
    model: Path,
    data: Path,
    out: Path,
    tolerance: float,
    target: tuple[str, ...],
    dialect: Dialect,
    trust: tuple[str, ...],
) -> None:
    output.check_destination(out, model, data)
    output.check_ending(out, ".zip", ".csv", ".toml", *output.TABLE_ENDINGS)
    if not isinstance(estimator := cb.load(model, trusted=trust), Estimator):
        raise SpecError(f"{model} only combines forecasts, so there is nothing to shrink.")
    result = estimator.result_
    target = target or ((result.target,) if result.target else result.target_columns)
    if not target:
        raise click.UsageError("The model does not know its target's name. Give --target.")
    table = new_rows.read_table_for(result, data, dialect)
    table, roles, x, y = new_rows.with_targets(table, estimator, target)
    with inputs.placed_in(table, roles):
        small = cb.shrink(estimator, x, y, tolerance)
    # As after `fit`, the saved model asks a file only for the columns that it needs.
    cb.save(small.adopt(attrs.evolve(small.result_, roles=small.result_.roles.needed())), out)
    output.write(output.readable(small.shrinking_))
    say(f"Saved the model as {out}.")
