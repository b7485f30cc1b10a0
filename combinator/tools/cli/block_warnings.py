"""The warnings of a file's blocks, as the whole file would have drawn them."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import attrs

from combinator.data.cells import Cells
from combinator.data.new_rows import such_cells
from combinator.errors import CombinatorWarning, NewRowWarning, warn
from combinator.tools.cli.data_files.columns import PointWarning
from combinator.tools.cli.data_files.written_table import WrittenTable


@attrs.define
class BlockWarnings:
    """The first warning of each kind stands for the others, and counts their cells too."""

    _first: dict[object, Warning] = attrs.field(factory=dict)
    _cells: dict[object, Counter[str]] = attrs.field(factory=dict)
    _first_empty: str = ""
    _n_empty: int = 0

    @contextmanager
    def noting(self) -> Iterator[None]:
        """For one block, whose rows may be read several times."""
        with warnings.catch_warnings(record=True) as caught:
            yield
        seen = Counter[object]()
        said = {str(own.message): cast(Warning, own.message) for own in caught}
        for message in sorted(said.values(), key=_row_of):
            seen[like := _kind_of(message)] += 1
            self._first.setdefault(kind := (like, seen[like]), message)
            self._cells.setdefault(kind, Counter()).update(getattr(message, "cells", None))

    def note_empty(self, table: WrittenTable, is_empty: Cells) -> None:
        if is_empty.any():
            self._first_empty = self._first_empty or table.place(is_empty.idxmax())
            self._n_empty += int(is_empty.sum())

    def show(self) -> None:
        if self._n_empty:
            warn(
                f"{self._first_empty}: {self._n_empty:,} row(s) have no value in any of the "
                "model's columns, so their predictions say little."
            )
        for kind, message in self._first.items():
            if isinstance(message, CombinatorWarning) and message.cells:
                words = message.command_line or str(message)
                words = words.removesuffix(such_cells(message.cells))
                message.command_line = words + such_cells(self._cells[kind])
            warnings.warn(message, stacklevel=1)


def _row_of(message: Warning) -> int:
    """The order of the file is the one that does not depend on where the blocks end."""
    place = message.place if isinstance(message, CombinatorWarning) else None
    return -1 if place is None or place.row is None else place.row


def _kind_of(message: Warning) -> object:
    if isinstance(message, CombinatorWarning) and message.place:
        # Dates have a warning of their zone for each column, under the general class.
        is_general = type(message) in (NewRowWarning, CombinatorWarning)
        return type(message), is_general and message.place.column
    return PointWarning if isinstance(message, PointWarning) else str(message)
