"""Columns of X that are its groups, time, weights and exposure.

One is learnt from if new rows can use it: the time always, and the groups when there is a time.
"""

import numbers
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import attrs

from combinator.arrays import Floats
from combinator.data import vectors
from combinator.data.cells import Cells, readable, with_text_as_numbers
from combinator.data.schema import Schema
from combinator.data.source import Source
from combinator.data.targets import Target
from combinator.errors import DataError, Place, SpecError, brief, suggest

# By each role, the argument that it stands in for.
ARGUMENTS = {"groups": "groups", "time": "time", "weight": "sample_weight", "exposure": "exposure"}
WHY_NEEDED = {
    "exposure": "The model predicts a rate times this exposure.",
    "time": "The model learns from its time, so new rows need theirs.",
    "groups": "With a time, the model learns from its groups too, so new rows need theirs.",
}


def read_roles(roles: Any, kind: Target) -> dict[str, str | int]:
    """The `roles` setting, as plain names and positions."""
    if roles is None:
        return {}
    if not isinstance(roles, Mapping):
        example = '{"groups": "state"}'
        raise SpecError(f"must be a mapping such as {example}, not {brief(roles)}.", "roles")
    read: dict[str, str | int] = {}
    for role, column in roles.items():
        if role not in ARGUMENTS:
            raise SpecError(f"unknown role {brief(role)}. {suggest(role, ARGUMENTS)}", "roles")
        if isinstance(column, str):
            read[role] = str(column)
        elif isinstance(column, numbers.Integral) and not isinstance(column, bool):
            read[role] = int(column)
        elif column is not None:
            problem = f"must be the name or the position of one column, not {brief(column)}."
            raise SpecError(problem, "roles", role)
    if "exposure" in read and not kind.is_number:
        problem = f"an exposure is for counts and amounts, not for {kind.task}."
        problem = "an exposure is for one target. Fit each alone." if kind.stand_in else problem
        raise SpecError(problem, "roles", "exposure")
    return read


def position_of(role: str, column: str | int, names: list[str]) -> int:
    if isinstance(column, int):
        if -len(names) <= column < len(names):
            return column % len(names)
        problem = (
            f"there is no position {brief(column)} among {len(names)} columns, counted from 0."
        )
    elif column in names:
        return names.index(column)
    else:
        problem = f'X has no column "{column}". {suggest(column, names)}'
    raise SpecError(problem, "roles", role)


@attrs.frozen
class RoleColumns:
    """Where the roles stood in the table of a fit. One column may play several.

    given : the setting, as the user wrote it.
    positions, names : each role's column.
    features : the roles whose columns are learnt from as well.
    """

    given: dict[str, str | int] = attrs.field(factory=dict)
    positions: dict[str, int] = attrs.field(factory=dict)
    names: dict[str, str] = attrs.field(factory=dict)
    features: tuple[str, ...] = ()

    @classmethod
    def find(cls, given: dict[str, str | int], source: Source, *, is_timed: bool) -> "RoleColumns":
        if not given:
            return cls()
        names = source.names_or_numbered()
        positions = {role: position_of(role, column, names) for role, column in given.items()}
        # Without a time, new rows are of new groups. A sparse table has no room for levels.
        groups_recur = (is_timed or "time" in given) and not source.is_sparse
        features = tuple(role for role in ["groups"] * groups_recur + ["time"] if role in given)
        found = cls(given, positions, {role: names[at] for role, at in positions.items()}, features)
        source.refuse_repeated(list(found.names.values()))
        if len(found.taken) == len(names):
            raise SpecError("every column of X has a role, so none is left to learn from.", "roles")
        return found

    @property
    def taken(self) -> list[int]:
        """The positions of the columns that are not learnt from."""
        return sorted({*self.positions.values()} - {*map(self.positions.get, self.features)})

    def learnt(self, source: Source) -> Source:
        """A table that is laid out as the fit's was, without the `taken` columns."""
        if not (taken := self.taken):
            return source
        return source.cut(slice(None), [p for p in range(source.n_columns) if p not in taken])

    def all_names(self, learnt: list[str]) -> list[str]:
        """The names of the learnt columns, with the `taken` ones back in their places."""
        names, name_at = list(learnt), {at: self.names[role] for role, at in self.positions.items()}
        for position in self.taken:
            names.insert(position, name_at[position])
        return names

    @property
    def _needed(self) -> list[str]:
        return [role for role in ("exposure", *self.features) if role in self.positions]

    def needed(self) -> "RoleColumns":
        """As in a table with only what a prediction needs."""
        kept = {role: self.positions[role] for role in self._needed}
        gone = {*self.positions.values()} - {*kept.values()}
        positions = {role: at - sum(other < at for other in gone) for role, at in kept.items()}
        names = {role: self.names[role] for role in kept}
        return RoleColumns(self.given, positions, names, self.features)

    def argument(self, role: str, cells: Any, passed: Any) -> Any:
        """The role's column or the argument that was passed, but never both."""
        if role not in self.given:
            return passed
        if passed is not None:
            raise SpecError(
                f"it is given twice, as the column {brief(self.given[role])} and as "
                f"{ARGUMENTS[role]}=. Give only one.",
                "roles",
                role,
            )
        return cells

    def split(self, source: Source, schema: Schema) -> tuple[Source, dict[str, Cells]]:
        """Of new rows: what `schema` is to read, and the columns of the roles that are there."""
        if schema.matches_by_name(source):
            names = source.names_or_numbered()
            known = self.given | self.names
            here = {role: str(name) for role, name in known.items() if name in names}
            for role in self._needed:
                if role not in here:
                    raise DataError(f'X lacks the column "{self.names[role]}". {WHY_NEEDED[role]}')
            source.refuse_repeated(list(here.values()))
            return source, {role: source.column(names.index(name)) for role, name in here.items()}
        widths = {len(schema.columns) + len(each.taken): each for each in (self.needed(), self)}
        if (layout := widths.get(source.n_columns)) is None:
            fewest = f", or the {min(widths)} that a prediction needs" * (len(widths) > 1)
            reasons = "".join(f" {WHY_NEEDED[role]}" for role in self._needed)
            raise DataError(
                f"X has {source.n_columns} columns, but must have the {max(widths)} of the fit, "
                f"roles included{fewest}.{reasons}"
            )
        return layout.learnt(source), layout.columns(source)

    def columns(self, source: Source) -> dict[str, Cells]:
        return {role: source.column(position) for role, position in self.positions.items()}

    def read(self, role: str, cells: Cells) -> Floats:
        """Weights or exposures of new rows."""
        name, cells = ARGUMENTS[role], cells.reset_index(drop=True)
        with self.naming_columns(), readable(Place(name)):
            cells = with_text_as_numbers(cells)
            return vectors.read_weights(cells) if role == "weight" else vectors.read_exposure(cells)

    @contextmanager
    def naming_columns(self) -> Iterator[None]:
        """An error about a role's values names its column, not an argument that nobody passed."""
        try:
            yield
        except DataError as error:
            columns = {ARGUMENTS[role]: name for role, name in self.names.items()}
            error.pieces = [
                Place(piece.argument, columns[piece.argument], piece.row)
                if isinstance(piece, Place) and piece.argument in columns
                else piece
                for piece in error.pieces
            ]
            raise
