"""One reading of a table's columns and classes, by which each of its parts is then read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Ints
from combinator.data import vectors
from combinator.data.cells import describe_groups, describe_time, readable
from combinator.data.copies import with_copies
from combinator.data.dataset import Data
from combinator.data.lineage import Lineage
from combinator.data.new_targets import read_new_targets
from combinator.data.roles import RoleColumns
from combinator.data.schema import Schema, read_training_table
from combinator.data.source import Source
from combinator.data.targets import Target
from combinator.data.training import Training
from combinator.errors import DataError, Place


def read_outline(table: Any, y: Any, kind: Target, roles: RoleColumns) -> Training:
    """From cells that stand for each column. They need not make up true rows."""
    source = Source(table)
    names = [name for at, name in enumerate(source.names_or_numbered()) if at not in roles.taken]
    by_role = {"groups": describe_groups, "time": describe_time}
    describers = {roles.names[role]: by_role[role] for role in roles.features}
    schema, x = read_training_table(roles.learnt(source), None, names, describers)
    with readable(Place("y")):
        kind, y = kind.read(vectors.read_vector("y", y, len(x)))
    return Training(Data(x, y).posed(y, kind), schema, roles, None)


@attrs.frozen(eq=False)
class Reading:
    """What a fit has settled of a table's columns and target, so that all parts are read alike.

    weight_unit : the mean weight of the whole table's rows.
    """

    schema: Schema
    roles: RoleColumns
    kind: Target
    positive: int | None = None
    weight_unit: float = 1.0

    def data(self, X: Any, y: Any, positions: Ints, weight: Any, groups: Any, time: Any) -> Data:
        """Rows that all have some weight. An error names a row by its entry in `positions`."""

        def read(name: str, values: Any, reader: Callable[[Any], Any]) -> Any:
            with readable(Place(name)):
                return None if values is None else reader(vectors.read_vector(name, values, len(x)))

        with self.roles.naming_columns(), renumbered(lambda place: positions):
            x = self.schema.read(self.roles.learnt(Source(X)))
            x.table.lineage = Lineage(self.schema)
            y = read("y", y, lambda cells: read_new_targets(cells, self.kind, ()))
            time, periods = read("time", time, vectors.read_periods) or (None, None)
            data = Data(
                x,
                y,
                weight=read("sample_weight", weight, vectors.read_weights),
                groups=read("groups", groups, vectors.read_groups),
                time=time,
                periods=periods,
                positive=self.positive,
                weight_unit=self.weight_unit,
            )
        return with_copies(data.posed(y, self.kind))


@contextmanager
def renumbered(positions: Callable[[Place], Ints]) -> Iterator[None]:
    """An error about one of some rows names it by its position in the user's table."""
    try:
        yield
    except DataError as error:
        error.pieces = [
            Place(piece.argument, piece.column, int(np.asarray(positions(piece))[piece.row]))
            if isinstance(piece, Place) and piece.row is not None
            else piece
            for piece in error.pieces
        ]
        raise
