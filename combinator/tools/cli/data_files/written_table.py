"""A table from a file: its cells as they were written, and where each one is."""

import re
import reprlib
import sys
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from combinator.data.cells import Cells
from combinator.errors import DataError, suggest
from combinator.tools.cli.data_files.dialect import Dialect

_SHORT = reprlib.Repr()
_SHORT.maxstring = 60
BLOCK_CELLS, FEWEST_ROWS, MOST_ROWS = 500_000, 2_000, 20_000


@attrs.frozen(eq=False)
class WrittenTable:
    """
    cells : indexed by the number of the line, or of the row, that a user would look for.
    unit : "line" or "row".
    is_typed : the file itself says which columns hold text.
    stored : for the columns in which Stata shows labels, the numbers behind them.
    shows_points : a cell such as 1.5 shows that points mark fractions, and not thousands.
    arrow_types : those of a Parquet file's columns.
    finest : for a block's columns of times, one with as many digits as any in the file.
    """

    path: Path
    cells: pd.DataFrame
    unit: str
    dialect: Dialect
    is_typed: bool = False
    stored: pd.DataFrame = attrs.field(factory=pd.DataFrame)
    shows_points: bool = False
    arrow_types: dict[str, Any] = attrs.field(factory=dict)
    finest: dict[str, Any] = attrs.field(factory=dict)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, wanted: str, why: str = "") -> str:
        """The column's name in this file, which may differ in case, spaces and underscores."""
        if wanted in self.cells.columns:
            return wanted
        found = [name for name in self.names if plain_name(name) == plain_name(wanted)]
        if len(found) == 1:
            return found[0]
        hint = suggest(wanted, self.names)
        if self.dialect.no_header:
            hint = f"Without a header, the columns are named 1 to {len(self.names)}."
        if len(self.names) == 1 and self.unit == "line":
            hint += " Only one column was found: give the separator with --sep."
        raise DataError(f'{self.path}: there is no column "{wanted}". {why and why + " "}{hint}')

    def among(self, name: str, listed: Iterable[str]) -> bool:
        return name in map(self.find, listed)

    def take(self, rows: Any) -> "WrittenTable":
        return attrs.evolve(self, cells=self.cells.loc[rows])

    def emptied(self) -> "WrittenTable":
        """Only its names and places, for which the cells need not stay in memory."""
        blanks = np.broadcast_to(np.nan, self.cells.shape)
        cells = pd.DataFrame(blanks, self.cells.index, self.cells.columns, copy=False)
        return WrittenTable(self.path, cells, self.unit, self.dialect)

    def place(self, number: object, name: str | None = None) -> str:
        return f"{self.path}, {self.unit} {number}" + (f', column "{name}"' if name else "")

    def first(self, cells: Cells) -> str:
        """The place and value of the first of these cells, to open a message."""
        return f"{self.place(cells.index[0], str(cells.name))}: {_SHORT.repr(str(cells.iloc[0]))}"

    def unlabelled(self, name: str) -> Cells:
        """A column with its stored numbers in place of any labels."""
        return self.stored[name].loc[self.cells.index] if name in self.stored else self.cells[name]

    def written(self, name: str) -> Cells:
        """A column as text, with "" for a blank cell."""
        cells = self.cells[name]
        if name in self.finest:  # pandas writes all times with the digits that any of them needs
            both: Cells = pd.concat(
                [cells, pd.Series(self.finest[name], dtype=cells.dtype, name=name)]
            )
            return both.astype("string").iloc[:-1].set_axis(cells.index).fillna("")
        try:
            with np.printoptions(threshold=sys.maxsize, linewidth=sys.maxsize, floatmode="unique"):
                text = cells.astype("string")  # a cell may be a list, which must stay whole
        except UnicodeDecodeError as error:
            raise DataError(
                f'{self.path}: the column "{name}" holds bytes. Leave it out with --drop "{name}".'
            ) from error
        if cells.dtype.kind == "f":
            text = text.str.removesuffix(".0")
        return text.fillna("")


def block_rows(width: int) -> int:
    """How many rows of a file are read at once."""
    return min(max(BLOCK_CELLS // max(width, 1), FEWEST_ROWS), MOST_ROWS)


def plain_name(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()
