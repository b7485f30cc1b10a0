"""The rows that `importance` and `effect` average over, and their columns by the user's names."""

import numbers
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints
from combinator.data import vectors
from combinator.data.cells import Cells, readable
from combinator.data.features import Features
from combinator.data.mixing import mixed
from combinator.data.roles import ARGUMENTS
from combinator.data.source import Source
from combinator.errors import Place, SpecError, brief, suggest
from combinator.evaluation.explaining.subject import Subject


@attrs.frozen(eq=False)
class Rows:
    """
    source : the user's table.
    kept : the positions in it of these rows, which all have some weight.
    weights : of every row of the table.
    """

    subject: Subject
    source: Source
    kept: Ints
    weights: Floats

    @classmethod
    def of(cls, subject: Subject, X: Any, sample_weight: Any = None) -> "Rows":
        source = Source(X)
        rows = cls(subject, source, np.arange(source.n_rows), np.ones(source.n_rows))
        if (cells := rows.role("weight", sample_weight)) is None:
            return rows
        with subject.result.roles.naming_columns(), readable(Place("sample_weight")):
            weights = vectors.read_weights(cells)
        return cls(subject, source, np.flatnonzero(weights), weights)

    def __len__(self) -> int:
        return len(self.kept)

    @property
    def x(self) -> Features:
        return self.subject.x.take(self.kept)

    @property
    def weight(self) -> Floats:
        return self.weights[self.kept]

    @property
    def exposure(self) -> Floats | None:
        return None if self.subject.exposure is None else self.subject.exposure[self.kept]

    def take(self, rows: Ints) -> "Rows":
        return attrs.evolve(self, kept=self.kept[rows])

    def vector(self, name: str, values: Any, n_columns: int | None = 1) -> Any:
        """An argument's values for these rows, indexed by their positions in the table."""
        vectors.warn_if_reordered(name, values, self.source.frame)
        with readable(Place(name)):
            if n_columns == 1:
                return vectors.read_vector(name, values, self.source.n_rows).iloc[self.kept]
            return vectors.read_columns(name, values, self.source.n_rows, n_columns).iloc[self.kept]

    def role(self, role: str, passed: Any) -> "Cells | None":
        """The role's column if the table has it, or else the argument."""
        roles, schema = self.subject.result.roles, self.subject.result.schema
        if role in roles.given and role in (columns := roles.split(self.source, schema)[1]):
            passed = roles.argument(role, columns[role], passed)
        return None if passed is None else self.vector(ARGUMENTS[role], passed)

    def replacing(self, positions: list[int], donors: Features, rows: Ints) -> Features:
        """These rows, with the cells of `donors`' `rows` in the columns at `positions`."""
        stays = np.ones(len(donors.columns), bool)
        stays[positions] = False
        return mixed(self.subject.x, self.kept, donors, rows, stays)

    def label(self, position: int) -> Any:
        return self.subject.headings[self.subject.places[position]]

    def position(self, column: Any) -> int:
        """Among the learnt columns, of one that is given by its name or its place in the table."""
        names, places = (
            [str(label) for label in self.subject.headings],
            self.subject.places.tolist(),
        )
        if str(column) in names and (isinstance(column, str) or column in self.subject.headings):
            place = names.index(str(column))
        elif isinstance(column, numbers.Integral) and -len(names) <= int(column) < len(names):
            place = int(column) % len(names)
        else:
            raise SpecError(f"X has no column {brief(column)}. {suggest(str(column), names)}")
        if place not in places:
            raise SpecError(
                f'the model did not learn from "{names[place]}": it plays a role, or was not in '
                "the fit."
            )
        return int(places.index(place))
