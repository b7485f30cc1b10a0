"""Opening a table: one reader for each format, then checks on its header and rows."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from datetime import datetime, time
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from combinator.data.cells import Cells
from combinator.errors import DataError, suggest, warn
from combinator.files.dialect import Dialect
from combinator.files.table import Table

SEPARATORS = ",;\t|"
SAMPLE_LINES, SAMPLE_CHARACTERS = 10, 20_000
TOTAL = r"(grand |sub)?totals?:?|sum|summe|gesamt"


def read_table(path: Path, dialect: Dialect) -> Table:
    """The file's ending tells its format; any unknown one means separated text."""
    reader = _READERS.get(path.suffix.lower(), _read_text)
    try:
        table = reader(path, dialect)
    except DataError:
        raise
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror or error}.") from error
    except Exception as error:  # each reader has its own errors for a damaged file
        raise DataError(f"{path} cannot be read as a {path.suffix} file: {error}") from error
    if table.cells.empty:
        raise DataError(f"{path} has no rows of data.")
    for name in (*dialect.text, *dialect.number):
        table.find(name)
    return table


def _read_text(path: Path, dialect: Dialect) -> Table:
    lines = io.StringIO(_decoded(path, dialect.encoding)).readlines()
    lines = lines[dialect.skip : _end(list(map(str.strip, lines)), dialect.footer)]
    sample = list(islice(filter(str.strip, lines), SAMPLE_LINES))
    if not sample:
        raise DataError(f"{path} has no rows of data.")
    sep = dialect.sep or _separator("".join(sample))
    # Unlike pandas, this reader counts lines, and tells a short row from one with blank cells.
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=True)
    rows, starts = [], [dialect.skip + 1]
    try:
        for row in reader:
            rows.append(row)
            starts.append(dialect.skip + reader.line_num + 1)
    except csv.Error as error:
        raise DataError(
            f"{path}, line {starts[-1]}: it cannot be split into cells ({error}). Look for a "
            "quotation mark without its pair, or give the separator with --sep."
        ) from error
    grid = pd.DataFrame(rows, starts[:-1], dtype="string")
    return _headed(Table(path, grid, "line", attrs.evolve(dialect, sep=sep)))


def _decoded(path: Path, encoding: str) -> str:
    try:
        text = path.read_text(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(
            f"{path}, line {line}: this is not {encoding} text. Name its encoding, such as "
            "--encoding cp1252 or --encoding utf-16, or save it as CSV in UTF-8."
        ) from error
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise DataError(
            f"{path}, line {line}: there is a NUL character. Remove it, or if the file is in "
            "another encoding, name that: --encoding utf-16-le."
        )
    return text


def _end(filled: list[Any], footer: int) -> int:
    """Where the rows end, once the last `footer` of those that are not blank are left out."""
    starts = [position for position, row in enumerate(filled) if row]
    return len(filled) if not footer else starts[-footer] if footer <= len(starts) else 0


def _separator(sample: str) -> str:
    # What is quoted has no say, and an apostrophe is no quotation mark.
    bare = re.sub(r'"[^"]*"|\'', "x", sample)[:SAMPLE_CHARACTERS]
    header = bare.partition("\n")[0]
    candidates = "".join(sep for sep in SEPARATORS if sep in header) or ","
    try:
        return csv.Sniffer().sniff(bare, candidates).delimiter
    except csv.Error:  # uneven rows, which the checks on the table will name
        return max(candidates, key=header.count)


def _read_excel(path: Path, dialect: Dialect) -> Table:
    _need("python_calamine", "excel", path)
    with pd.ExcelFile(path, engine="calamine") as book:
        sheets = list(map(str, book.sheet_names))
        sheet = dialect.sheet or sheets[0]
        if sheet not in sheets:
            raise DataError(f'{path}: there is no sheet "{sheet}". {suggest(sheet, sheets)}')
        grid = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
    if len(sheets) > 1 and not dialect.sheet:
        warn(f'{path} has {len(sheets)} sheets, and "{sheet}" is read. Choose with --sheet.')
    grid = grid.map(lambda cell: _spelt(cell, dialect.decimal or ".")).astype("string")
    grid.index += 1
    end = _end(grid.ne("").any(axis=1).tolist(), dialect.footer)
    return _headed(Table(path, grid.iloc[dialect.skip : end], "row", dialect))


def _spelt(cell: object, decimal: str) -> str:
    """A sheet's column may mix numbers with text, so both are read as a CSV file's would be."""
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)


def _read_parquet(path: Path, dialect: Dialect) -> Table:
    _need("pyarrow", "parquet", path)
    frame = pd.read_parquet(path, engine="pyarrow", dtype_backend="numpy_nullable")
    return _typed(path, frame.reset_index() if any(frame.index.names) else frame, dialect)


def _read_stata(path: Path, dialect: Dialect) -> Table:
    return _typed(path, pd.read_stata(path), dialect)


def _typed(path: Path, frame: pd.DataFrame, dialect: Dialect) -> Table:
    frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
    return Table(path, frame.set_axis(range(1, len(frame) + 1)), "row", dialect)


def _need(module: str, extra: str, path: Path) -> None:
    if find_spec(module) is None:
        raise DataError(
            f"{path}: reading it needs the package {module.replace('_', '-')}. Run "
            f'pip install "combinator-ml[{extra}]".'
        )


def _headed(grid: Table) -> Table:
    """Take the first row that is not blank as the names, and check the rest against it."""
    filled = grid.cells.apply(lambda cells: cells.str.strip().fillna("").ne("")).astype(bool)
    rows = filled.any(axis=1)
    if rows.sum() < 2:
        raise DataError(f"{grid.path} has no rows of data.")
    cells, filled = grid.cells[rows], filled[rows]
    names = cells.iloc[0][filled.iloc[0]].map(lambda n: unicodedata.normalize("NFC", n).strip())
    above = "If the column names are further down, give --skip and the number of rows above them."
    header = grid.place(cells.index[0])
    unnamed = filled.drop(columns=names.index).any()
    for position in unnamed.index[unnamed]:
        if position == 0 and unnamed.sum() == 1:  # row labels, as pandas and R write them
            warn(f"{header}: the first column has no name, and is left out.")
            continue
        raise DataError(
            f"{header}: column {position + 1} has no name, but {grid.unit} "
            f"{filled[position].idxmax()} has a value in it. {above} Otherwise name the column, "
            "or check the separator (--sep)."
        )
    if (repeated := names[names.duplicated()]).size:
        raise DataError(f'{header}: two columns are named "{repeated.iloc[0]}". {above}')
    table = attrs.evolve(grid, cells=cells.iloc[1:][names.index].set_axis(list(names), axis=1))
    _refuse_short_rows(table)
    _refuse_total(table)
    return table


def _refuse_short_rows(table: Table) -> None:
    if (short := table.cells.iloc[:, -1].isna()).any():
        raise DataError(
            f"{table.place(short.idxmax())}: it has fewer cells than the header's "
            f"{len(table.names)}. Complete it, check the separator (--sep), or leave out notes "
            "below the table with --footer and their number of lines."
        )


def _refuse_total(table: Table) -> None:
    last: Cells = table.cells.iloc[-1].str.strip()
    for name, word in last[last.ne("")].head(1).items():
        cells = table.cells[str(name)]
        is_total = len(cells) > 2 and re.fullmatch(TOTAL, word.lower())
        is_text = table.among(str(name), table.dialect.text)
        if is_total and not is_text and cells.str.strip().eq(word).sum() == 1:
            raise DataError(
                f"{table.first(cells.tail(1))} looks like a row of totals. Leave it out with "
                f'--footer {table.dialect.footer + 1}, or keep it with --text "{name}".'
            )


_READERS: dict[str, Callable[[Path, Dialect], Table]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _read_excel),
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    ".dta": _read_stata,
}
