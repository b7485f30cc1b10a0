"""A table's columns as the arguments of a fit."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import attrs
import pandas as pd

from combinator.data.cells import Cells
from combinator.data.roles import ARGUMENTS, position_of
from combinator.data.targets import Target
from combinator.errors import (
    CombinatorError,
    CombinatorWarning,
    DataError,
    NewRowWarning,
    Place,
    SpecError,
    warn,
)
from combinator.tools.cli.data_files import columns, spellings
from combinator.tools.cli.data_files.written_table import WrittenTable
from combinator.tools.cli.options import Roles

# By each argument of `fit`, the option that names its column.
_OPTIONS = {
    "sample_weight": "weights",
    "groups": "groups",
    "time": "time",
    "exposure": "exposure",
}


def with_spec_roles(table: WrittenTable, roles: Roles, in_spec: dict[str, str | int]) -> Roles:
    """The options, and those that a spec stands in for. Its positions skip the target and drops."""
    skipped = set(map(table.find, (*roles.target, *roles.drop)))
    names = [name for name in table.names if name not in skipped]
    for role, column in in_spec.items():
        option = _OPTIONS[ARGUMENTS[role]]
        if getattr(roles, option) is not None:
            problem = f"it is given twice, in the spec and as --{option}. Give only one."
            raise SpecError(problem, "roles", role)
        name: Any = column if isinstance(column, str) else names[position_of(role, column, names)]
        roles = attrs.evolve(roles, **{option: name})
    return roles


def role_columns(table: WrittenTable, roles: Roles) -> dict[str, str]:
    """By argument of `fit` other than `y`, the column that supplies it."""
    given = {argument: getattr(roles, option) for argument, option in _OPTIONS.items()}
    names = {argument: table.find(name) for argument, name in given.items() if name is not None}
    for argument, name in names.items():
        if name in map(table.find, roles.target):
            raise DataError(f'"{name}" cannot be both --target and --{_OPTIONS[argument]}.')
    return names


def read_target(table: WrittenTable, roles: Roles, kind: Target) -> pd.DataFrame:
    names = list(dict.fromkeys(map(table.find, roles.target)))
    if kind.n_columns not in (None, len(names)):
        raise DataError(
            f"--target names {len(names)} column(s), but {kind.task} takes {kind.n_columns}. "
            "Give --target once for each."
        )
    return pd.DataFrame({name: _target_column(table, name, kind) for name in names})


def _target_column(table: WrittenTable, name: str, kind: Target) -> Cells:
    if kind.holds_labels:
        y = columns.read_labels(table, name)
    elif not kind.is_number:
        y = columns.read_column(table, name)
    else:
        try:
            y = columns.read_numbers(table, name)
        except DataError as error:
            if not table.written(name).str.contains("[0-9]").any():
                error.append(" For classes, give --task classification.")
            raise
    if y.isna().all():
        raise DataError(f'{table.path}: the column "{name}" has no values to learn from.')
    return y


def rows_with_target(table: WrittenTable, roles: Roles, kind: Target) -> tuple[WrittenTable, Any]:
    """A kind that takes any number of columns needs only one of them in a row."""
    y = read_target(table, roles, kind)
    missing = y.isna()
    if (blank := missing.any(axis=1) if kind.n_columns else missing.all(axis=1)).any():
        name = str(missing[blank].iloc[0].idxmax())
        cell = f"{table.place(blank.idxmax(), name)}: the target is missing."
        if kind.holds_labels:
            cell = _word_for_missing(table, name, blank) or cell
        warn(f"{cell} {blank.sum():,} such row(s) are left out.")
        table, y = table.take(~blank), y[~blank]
    y = y.infer_objects()
    return table, y.iloc[:, 0] if kind.n_columns == 1 else y


def _word_for_missing(table: WrittenTable, name: str, missing: Cells) -> str | None:
    """Sentences on the first of the `missing` cells that holds a word, which may be a name."""
    text = table.written(name)[missing].str.strip()
    if (words := text[text.str.lower().isin(spellings.MISSING)]).empty:
        return None
    return f'{table.first(words)} counts as missing. If it is a name, give --text "{name}".'


def read_features(table: WrittenTable, roles: Roles) -> pd.DataFrame:
    taken = {*role_columns(table, roles).values(), *map(table.find, (*roles.target, *roles.drop))}
    features = {name: columns.read_column(table, name) for name in table.names if name not in taken}
    for name in [name for name, cells in features.items() if cells.isna().all()]:
        warn(f'{table.path}: the column "{name}" has no values, and is left out.')
        del features[name]
    if not features and roles.time is None:
        raise DataError(f"{table.path}: no column is left to learn from.")
    return pd.DataFrame(features, table.cells.index, copy=False)


def _read_groups(table: WrittenTable, name: str) -> Cells:
    """Whole numbers stay so, as they would in the frame that Python may later hand the model."""
    is_stored_text = table.is_typed and pd.api.types.is_string_dtype(table.cells[name])
    is_text = is_stored_text or table.among(name, table.dialect.text)
    return (columns.read_levels if is_text else columns.read_names)(table, name)


def read_structure(table: WrittenTable, roles: Roles) -> dict[str, Any]:
    """Those of `sample_weight`, `groups`, `time` and `exposure` that were asked for."""
    readers = {
        "sample_weight": columns.read_numbers,
        "groups": _read_groups,
        "time": columns.read_times,
        "exposure": columns.read_numbers,
    }
    names = role_columns(table, roles)
    structure = {key: read(table, names[key]) for key, read in readers.items() if key in names}
    if "groups" in structure:
        missing = structure["groups"].isna() & (structure.get("sample_weight", 1) != 0)
        if problem := _word_for_missing(table, names["groups"], missing):
            raise DataError(f"{problem} Each row needs a group.")
    return structure


@contextmanager
def placed_in(
    table: WrittenTable, roles: Roles | None = None, predicts: bool = False
) -> Iterator[None]:
    """An estimator's errors name arguments and count rows from 0. Name the file's own places."""
    names = role_columns(table, roles) if roles else {}
    if roles and len(roles.target) == 1:
        names["y"] = table.find(roles.target[0])

    def in_file(place: Place) -> str:
        name = names.get(place.argument or "", place.column)
        if place.row is None:
            return f'{table.path}, column "{name}"' if name else str(table.path)
        return table.place(table.cells.index[place.row], name)

    def show_in_file(message: Warning | str, *source: Any, **more: Any) -> None:
        # In a fit, only a nested estimator predicts, and from rows of its own.
        is_nested = isinstance(message, NewRowWarning) and roles is not None and not predicts
        if isinstance(message, CombinatorWarning) and (place := message.place) and not is_nested:
            message.command_line = in_file(place) + str(message).removeprefix(str(place))
        show(message, *source, **more)

    show = warnings.showwarning
    try:
        warnings.showwarning = show_in_file
        yield
    except CombinatorError as error:
        error.pieces = [in_file(p) if isinstance(p, Place) else p for p in error.pieces]
        raise
    finally:
        warnings.showwarning = show
