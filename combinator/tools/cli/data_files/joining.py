"""A text file's blocks as one table, in which a column of plain numbers keeps no text."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Floats
from combinator.data.cells import Cells
from combinator.tools.cli.data_files.columns import plain_numbers
from combinator.tools.cli.data_files.written_table import WrittenTable

IsNumber = Callable[[str], bool]


def joined(
    read: Callable[[IsNumber], Iterator[WrittenTable]], is_number: IsNumber, most_rows: int
) -> WrittenTable:
    """If a column that began as numbers turns out to hold more, the file is read again for it."""
    # Each is filled in place, since joining pieces would need the table's memory twice.
    numbers: defaultdict[str, Floats] = defaultdict(lambda: np.empty(most_rows))
    texts: defaultdict[str, list[Cells]] = defaultdict(list)
    lines, late, n_rows = np.empty(most_rows, np.int64), set[str](), 0
    for block in read(is_number):
        rows = slice(n_rows, n_rows + len(block.cells))
        for name in block.names:
            may_be_numbers = name in numbers if n_rows else is_number(name)
            if may_be_numbers and (plain := plain_numbers(block, name)) is not None:
                numbers[name][rows] = plain.to_numpy(float)
            elif numbers.pop(name, None) is not None or block.cells[name].dtype.kind in "fi":
                late.add(name)
            elif name not in late:
                texts[name].append(block.cells[name])
        lines[rows], n_rows = block.cells.index, rows.stop
    if late:
        texts.update({name: [] for name in late})
        for block in read(numbers.__contains__):
            for name in late:
                texts[name].append(block.cells[name])
    columns = {
        name: numbers[name][:n_rows]
        if name in numbers
        else pd.concat(texts.pop(name), ignore_index=True).array
        for name in block.names
    }
    index = pd.Index(lines[:n_rows])
    return attrs.evolve(block, cells=pd.DataFrame(columns, index, copy=False))
