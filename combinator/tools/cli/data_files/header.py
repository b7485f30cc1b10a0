"""From rows of cells to a table: its header, and checks that the rows agree with it."""

import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Ints
from combinator.data.cells import Cells
from combinator.errors import DataError, warn
from combinator.tools.cli.data_files.written_table import WrittenTable

TOTAL = r"(grand |sub)?totals?:?|sum|summe|gesamt"
NUMBER = r"[-+]?[0-9.,]*[0-9]([eE][-+]?[0-9]+)?"
SAMPLE_ROWS = 50


def end_of_rows(filled: Iterable[object], footer: int) -> int | None:
    """Where the rows end, once the last `footer` of those that are not blank are left out."""
    if not footer:
        return None
    starts = deque((position for position, row in enumerate(filled) if row), footer)
    return starts[0] if len(starts) == footer else 0


def headed(
    blocks: Iterable[tuple[WrittenTable, Ints | None]], header: Sequence[str], at: int
) -> Iterator[WrittenTable]:
    """Name blocks of rows, none of them blank, by the `header` that stands at line `at`.

    Each block comes with the number of cells in each of its rows, if those can differ.
    """
    names = pd.Series([unicodedata.normalize("NFC", name).strip() for name in header])
    totals: Counter[tuple[str, str]] = Counter()
    n_rows, n_blank, first_blank, end = 0, 0, 0, at
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        rows, widths = block
        if rows.dialect.no_header:
            names = pd.Series([str(p + 1) for p in range(len(header))])
        elif not n_rows and _are_data(names, rows.cells.head(SAMPLE_ROWS)):
            warn(
                f"{rows.place(at)} looks like data, but is read as names. If it is data, give "
                "--no-header."
            )
        if rows.cells.shape[1] == 1 == names.ne("").sum():
            gaps, end = _blank_lines(rows, end)
            first_blank, n_blank = first_blank or next(iter(gaps), 0), n_blank + gaps.size
        table = _named(rows, names[names != ""], rows.place(at), widths)
        n_rows += len(table.cells)
        totals.update(_words_for_totals(table))
        if following is None and n_blank:
            warn(f"{rows.place(first_blank)}: {n_blank:,} blank row(s) are left out.")
        if following is None and n_rows > 2:
            _refuse_total(table, totals)
        yield table


def _named(rows: WrittenTable, names: Cells, place: str, widths: Ints | None) -> WrittenTable:
    cells = rows.cells
    above = "If the column names are further down, give --skip and the number of rows above them."
    filled: dict[Any, Cells] = {p: _filled(cells[p]) for p in cells.columns.difference(names.index)}
    unnamed = {position: marks.idxmax() for position, marks in filled.items() if marks.any()}
    has_labels = unnamed.pop(0, None) is not None  # of rows, as pandas and R write them
    if unnamed:
        position, row = next(iter(unnamed.items()))
        raise DataError(
            f"{place}: column {position + 1} has no name, but {rows.unit} {row} has a value in "
            f"it. {above} Otherwise name the column, or check the separator (--sep)."
        )
    if has_labels:
        warn(f"{place}: the first column has no name, and is left out.")
    if (repeated := names[names.duplicated()]).size:
        raise DataError(f'{place}: two columns are named "{repeated.iloc[0]}". {above}')
    if widths is not None and (short := widths <= names.index[-1]).any():
        raise DataError(
            f"{rows.place(cells.index[short.argmax()])}: it has fewer cells than the header's "
            f"{len(names)}. Complete it, check the separator (--sep), or leave out notes "
            "below the table with --footer and their number of lines."
        )
    return attrs.evolve(rows, cells=cells[names.index].set_axis(list(names), axis=1))


def _filled(cells: Cells) -> Cells:
    return cells.astype("string").fillna("").str.strip().ne("").astype(bool)


def _blank_lines(rows: WrittenTable, above: int) -> tuple[Ints, int]:
    """Those between the rows of one column, where they may be missing values, and its last line."""
    starts, breaks = rows.cells.index.to_numpy(), rows.cells[0].astype("string").str.count("\n")
    ends = starts + breaks.fillna(0).to_numpy(int)
    after = np.r_[above, ends[:-1]] + 1
    gaps = map(np.arange, after[after < starts], starts[after < starts])
    return np.concatenate([starts[:0], *gaps]), int(ends[-1])


def _are_data(names: Cells, sample: pd.DataFrame) -> bool:
    """Whether numbers head all the columns of numbers; with none, whether the names recur."""
    below = sample.iloc[:, : len(names)].to_numpy(dtype=object, na_value="").astype(str).T
    is_number = [2 * sum(bool(re.fullmatch(NUMBER, c.strip())) for c in b) > len(b) for b in below]
    heads = names[np.array(is_number) & ~names.isin(["", "NA", "?", "."])]
    if heads.empty:
        return all(name in cells for name, cells in zip(names, below, strict=True))
    steps = pd.to_numeric(heads, errors="coerce").diff().iloc[1:]
    are_counted = len(steps) and steps.eq(1).all() and heads.str.isdigit().all()  # years, or 0 1 2
    return bool(heads.str.fullmatch(NUMBER).all() and not are_counted)


def _words_for_totals(table: WrittenTable) -> Iterator[tuple[str, str]]:
    texts: pd.DataFrame = table.cells.select_dtypes("string")
    for name, cells in texts.items():
        text = cells.str.strip()
        yield from ((str(name), word) for word in text[text.str.fullmatch(f"(?i:{TOTAL})")])


def _refuse_total(table: WrittenTable, totals: Counter[tuple[str, str]]) -> None:
    last = table.cells.iloc[-1].astype("string").fillna("").str.strip()
    for name, word in last[last.ne("")].head(1).items():
        cells = table.cells[str(name)]
        if totals[str(name), word] == 1 and not table.among(str(name), table.dialect.text):
            raise DataError(
                f"{table.first(cells.tail(1))} looks like a row of totals. Leave it out with "
                f'--footer {table.dialect.footer + 1}, or keep it with --text "{name}".'
            )
