"""Reading the targets of new rows as those of the fit were read."""

from typing import Any

import numpy as np

from combinator.arrays import Array, Ints
from combinator.data import vectors
from combinator.data.cells import Cells, readable, shown
from combinator.data.class_codes import ClassCodes
from combinator.data.targets import Target
from combinator.errors import DataError, Place, suggest


def read_new_targets(cells: Any, kind: Target, names: tuple[str, ...]) -> Array:
    """names : those of the target's columns at the fit, if it had several."""
    if names and set(names) == set(cells.columns) and cells.columns.is_unique:
        cells = cells[list(names)]
    with readable(Place("y")):
        return _codes(cells, kind.names) if kind.holds_labels else kind.read(cells)[1]


def _codes(cells: Cells, classes: Array) -> Ints:
    known, seen = ClassCodes(classes), vectors.read_groups(cells, "y")
    firsts = np.unique(seen, return_index=True)[1]
    codes = [known.find(cells.iloc[first]) for first in firsts]
    if None in codes:
        first = int(firsts[codes.index(None)])
        problem = (
            f": {shown(cells, first)} is not one of the model's classes. Leave out the rows of any "
            "class that the fit did not see, since they have no loss. If it is misspelt, correct "
            f"it. {suggest(str(cells.iloc[first]), known.exact)}"
        )
        raise DataError([Place("y", row=int(cells.index[first])), problem])
    return np.array(codes)[seen]
