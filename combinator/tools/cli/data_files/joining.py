"""A text file's blocks as one table, in which a column of plain numbers keeps no text."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator

import attrs
import numpy as np
import pandas as pd

from combinator.data.cells import Cells
from combinator.tools.cli.data_files.columns import plain_numbers
from combinator.tools.cli.data_files.written_table import WrittenTable

IsNumber = Callable[[str], bool]


def joined(read: Callable[[IsNumber], Iterator[WrittenTable]], is_number: IsNumber) -> WrittenTable:
    """If a column that began as numbers turns out to hold more, the file is read again for it."""
    # These grow in place, where joining pieces would need the table's memory twice.
    numbers: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
    texts: defaultdict[str, list[Cells]] = defaultdict(list)
    lines, late = array("q"), set[str]()
    for block in read(is_number):
        for name in block.names:
            may_be_numbers = name in numbers if lines else is_number(name)
            if may_be_numbers and (plain := plain_numbers(block, name)) is not None:
                numbers[name].frombytes(plain.to_numpy(float).tobytes())
            elif numbers.pop(name, None) or block.cells[name].dtype.kind in "fi":
                late.add(name)
            elif name not in late:
                texts[name].append(block.cells[name])
        lines.frombytes(block.cells.index.to_numpy(np.int64).tobytes())
    if late:
        texts.update({name: [] for name in late})
        for block in read(numbers.__contains__):
            for name in late:
                texts[name].append(block.cells[name])
    columns = {
        name: np.frombuffer(numbers[name])
        if name in numbers
        else pd.concat(texts.pop(name), ignore_index=True).array
        for name in block.names
    }
    index = pd.Index(np.frombuffer(lines, np.int64))
    return attrs.evolve(block, cells=pd.DataFrame(columns, index, copy=False))
