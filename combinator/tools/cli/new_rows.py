"""A file's rows, read for a saved model."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from combinator.data.roles import ARGUMENTS, WHY_NEEDED
from combinator.errors import DataError
from combinator.estimators.base import Estimator
from combinator.estimators.result import Result
from combinator.tools.cli import inputs
from combinator.tools.cli.data_files.columns import read_as, read_numbers
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.remembered import (
    dialect_as_at_fit,
    has_points,
    names_by_position,
)
from combinator.tools.cli.data_files.table_file import opened
from combinator.tools.cli.data_files.written_table import WrittenTable, plain_name
from combinator.tools.cli.options import Roles


def read_table_for(result: Result, path: Path, dialect: Dialect) -> WrittenTable:
    (table,) = read_blocks_for(result, path, dialect, at_once=True)
    return table


def read_blocks_for(
    result: Result, path: Path, dialect: Dialect, keep: Collection[str] = (), *, at_once: bool
) -> Iterator[WrittenTable]:
    """keep : columns that must stay as they were written."""
    columns = result.schema.columns
    numbers = {plain_name(c.name) for c in columns if c.kind == "number"}
    others = {plain_name(c.name) for c in columns if c.kind != "number" or c.order or c.spelling}
    with_commas = [c.name for c in columns if c.spelling == ","]
    typed = numbers - others - set(map(plain_name, keep)) if result.schema.named else set()

    def is_number(name: str) -> bool:
        return plain_name(name) in typed and not dialect.no_header

    with opened(path) as file:
        dialect = dialect_as_at_fit(file, dialect, result.reading, numbers - others)
        if with_commas and not dialect.decimal and has_points(file, dialect, with_commas):
            dialect = attrs.evolve(dialect, decimal=".")
        yield from [file.whole(dialect, is_number)] if at_once else file.blocks(dialect, is_number)


def features(table: WrittenTable, result: Result, targets: Collection[str] = ()) -> pd.DataFrame:
    """The learnt columns, and the exposure if the model has one."""
    schema = result.schema
    needed = result.roles.needed().all_names(schema.names)
    if schema.named and not table.dialect.no_header:
        why = {name: WHY_NEEDED[role] for role, name in result.roles.needed().names.items()}
        names = [table.find(name, why.get(name, "")) for name in needed]
    elif targets and len(table.names) == len(needed) + len(targets):
        names = [name for name in table.names if name not in targets]
    else:
        names = names_by_position(table, needed, result.reading)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise DataError(
            f'{table.path}: the model has two columns like "{twice}", but this has one.'
        )
    learnt = {column.name: column for column in schema.columns}
    features = {
        own: read_as(table, name, learnt[own]) if own in learnt else read_numbers(table, name)
        for own, name in zip(needed, names, strict=True)
    }
    return pd.DataFrame(features, copy=False)


def with_targets(
    table: WrittenTable, estimator: Estimator, target: tuple[str, ...]
) -> tuple[WrittenTable, Roles, pd.DataFrame, Any]:
    """The rows that have a target, the roles whose columns are there, `X` and `y`."""
    result, present = estimator.result_, set(map(plain_name, table.names))
    played = {
        role: name
        for role, name in (result.roles.given | result.roles.names).items()
        if result.schema.named and isinstance(name, str) and plain_name(name) in present
    }
    roles = Roles(
        target=target,
        weights=played.get("weight"),
        groups=played.get("groups"),
        time=played.get("time"),
        exposure=played.get("exposure"),
        drop=(),
    )
    table, y = inputs.rows_with_target(table, roles, result.kind)
    x = features(table, result, set(map(table.find, target)))
    structure = inputs.read_structure(table, roles)
    # Any values make groups, so a column that has another role too is read for that one.
    for role in sorted(played, key=lambda role: role != "groups"):
        if played[role] not in result.schema.names:
            x[played[role]] = structure[ARGUMENTS[role]]
    return table, roles, x, y
