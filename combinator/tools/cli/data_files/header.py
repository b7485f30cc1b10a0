"""From rows of cells to a table: its header, and checks that the rows agree with it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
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
    starts = [position for position, row in enumerate(filled) if row]
    return starts[-footer] if footer <= len(starts) else 0


def headed(
    rows: WrittenTable, header: Sequence[str], at: int, widths: Ints | None = None
) -> WrittenTable:
    """Name the `rows`, none of them blank, by the `header` that stands at line `at`."""
    cells, place = rows.cells, rows.place(at)
    names = pd.Series([unicodedata.normalize("NFC", name).strip() for name in header])
    if rows.dialect.no_header:
        names = pd.Series([str(p + 1) for p in range(len(header))])
    elif _are_data(names, cells.head(SAMPLE_ROWS)):
        warn(f"{place} looks like data, but is read as names. If it is data, give --no-header.")
    names = names[names != ""]
    if cells.shape[1] == 1 == len(names) and (gaps := _blank_lines(rows, at)).size:
        warn(f"{rows.place(gaps[0])}: {gaps.size:,} blank row(s) are left out.")
    above = "If the column names are further down, give --skip and the number of rows above them."
    filled: dict[Any, Cells] = {p: _filled(cells[p]) for p in cells.columns.difference(names.index)}
    unnamed = {position: marks.idxmax() for position, marks in filled.items() if marks.any()}
    if list(unnamed) == [0]:  # row labels, as pandas and R write them
        warn(f"{place}: the first column has no name, and is left out.")
    elif unnamed:
        position, row = next(iter(unnamed.items()))
        raise DataError(
            f"{place}: column {position + 1} has no name, but {rows.unit} {row} has a value in "
            f"it. {above} Otherwise name the column, or check the separator (--sep)."
        )
    if (repeated := names[names.duplicated()]).size:
        raise DataError(f'{place}: two columns are named "{repeated.iloc[0]}". {above}')
    if widths is not None and (short := widths <= names.index[-1]).any():
        raise DataError(
            f"{rows.place(cells.index[short.argmax()])}: it has fewer cells than the header's "
            f"{len(names)}. Complete it, check the separator (--sep), or leave out notes "
            "below the table with --footer and their number of lines."
        )
    table = attrs.evolve(rows, cells=cells[names.index].set_axis(list(names), axis=1))
    _refuse_total(table)
    return table


def _filled(cells: Cells) -> Cells:
    return cells.astype("string").fillna("").str.strip().ne("").astype(bool)


def _blank_lines(rows: WrittenTable, at: int) -> Ints:
    """Between the rows of a single column, where they may be missing values."""
    starts, breaks = rows.cells.index.to_numpy(), rows.cells[0].astype("string").str.count("\n")
    after = np.r_[at, starts + breaks.fillna(0).to_numpy(int)][:-1] + 1
    return np.concatenate(
        [starts[:0], *map(np.arange, after[after < starts], starts[after < starts])]
    )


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


def _refuse_total(table: WrittenTable) -> None:
    last = table.cells.iloc[-1].astype("string").fillna("").str.strip()
    for name, word in last[last.ne("")].head(1).items():
        cells = table.cells[str(name)]
        is_total = len(cells) > 2 and re.fullmatch(TOTAL, word.lower())
        is_text = table.among(str(name), table.dialect.text)
        if is_total and not is_text and cells.str.strip().eq(word).sum() == 1:
            raise DataError(
                f"{table.first(cells.tail(1))} looks like a row of totals. Leave it out with "
                f'--footer {table.dialect.footer + 1}, or keep it with --text "{name}".'
            )
