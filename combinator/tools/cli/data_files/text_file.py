"""Separated text, in blocks. pandas reads the cells, and we find each row's line and width."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Ints
from combinator.errors import DataError
from combinator.tools.cli.data_files import spellings
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.header import end_of_rows, headed
from combinator.tools.cli.data_files.written_table import WrittenTable, block_rows

SEPARATORS = "\t;|,"  # from the least likely to stand in a cell
SAMPLE_LINES = 10
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# Before 3.1, pandas gets a number's last digit right only if it is asked to.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


class _Row(NamedTuple):
    line: int
    width: int
    text: str


def text_blocks(
    path: Path, source: Path, dialect: Dialect, is_number: Callable[[str], bool]
) -> Iterator[WrittenTable]:
    """The rows of `source`, which the user knows as `path`."""

    def lines(start: int = 0, end: int | None = None) -> Iterator[str]:
        return islice(lines_of(path, source, dialect.encoding), start, end)

    above = dialect.skip
    if told := re.match(r'"?sep=([^\n])"?[,;\t]*\n', next(lines(), "")):  # as Excel understands it
        dialect, above = attrs.evolve(dialect, sep=dialect.sep or told[1]), max(above, 1)
    end = end_of_rows(map(str.strip, lines()), dialect.footer)
    sample = "".join(islice(filter(str.strip, lines(above, end)), SAMPLE_LINES))
    dialect = attrs.evolve(dialect, sep=dialect.sep or _separator(path, sample))
    rows, top = _rows(path, lines(above, end), above + 1, dialect), int(not dialect.no_header)
    if len(opening := list(islice(rows, top + 1))) <= top:
        raise DataError(f"{path} has no rows of data.")
    header, first = (next(_split(io.StringIO(opening[r].text), dialect)) for r in (0, top))
    at, rows = opening[0].line, chain(opening[top:], rows)
    # R's write.table gives the row names no cell in the header.
    lacks_cell = len(header) == len(first) - 1 > 1 and all([header[0].strip(), first[-1].strip()])
    header = [""] * lacks_cell + header
    names = header if top else [str(position + 1) for position in range(len(header))]
    # pandas is lax about other marks.
    is_plain = dialect.decimal in (None, ".") and not dialect.thousands
    typed = {p for p, name in enumerate(names) if is_plain and name.strip() and is_number(name)}

    def blocks() -> Iterator[tuple[WrittenTable, Ints]]:
        nonlocal typed
        shows_points = False
        while block := list(islice(rows, block_rows(len(header)))):
            starts, widths, texts = zip(*block, strict=True)
            content, width = "".join(texts), max(len(header), *widths)
            shows_points = shows_points or _shows_points(content, dialect)
            # We must see how 1.234 was written, until the file shows what its points mean.
            in_doubt = not (shows_points or dialect.decimal) and re.search(r"\.\d{3}\b", content)
            is_first = block[0] is opening[top]
            cells = _cells(content, width, set() if in_doubt else typed, dialect, is_first)
            if not in_doubt:
                typed = {position for position in typed if cells[position].dtype.kind in "fi"}
            cells = cells.set_axis(np.array(starts))
            table = WrittenTable(path, cells, "line", dialect, shows_points=shows_points)
            if lacks_cell and not _are_row_names(table, is_quoted=sample.lstrip().startswith('"')):
                raise DataError(
                    f"{table.place(at)}: it has one name fewer than the rows have cells, and they "
                    "do not begin with row names. Add that name, or if the names are further "
                    "down, give --skip."
                )
            yield table, np.array(widths)

    return headed(blocks(), header, at)


def lines_of(path: Path, source: Path, encoding: str) -> Iterator[str]:
    number = 0
    try:
        with OPENERS.get(path.suffix.lower(), open)(source, "rt", encoding=encoding) as file:
            for number, line in enumerate(file, 1):
                if "\0" in line:
                    raise DataError(
                        f"{path}, line {number}: there is a NUL character. Remove it, or if the "
                        "file is in another encoding, name that: --encoding utf-16-le."
                    )
                yield line if number > 1 else line.removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        number += error.object.count(b"\n", 0, error.start) + 1
        raise DataError(
            f"{path}, line {number}: this is not {encoding} text. Name its encoding, such as "
            "--encoding cp1252 or --encoding utf-16, or save it as CSV in UTF-8."
        ) from error


def _separator(path: Path, sample: str) -> str:
    """The first in the header that every line has equally often. A .tsv file's is the tab."""
    if re.match(r'\s*"[^"]*"( "[^"]*")+\n', sample):  # R's write.table
        return " "
    header, *lines = re.sub(r'"[^"]*"', "x", sample).split("\n")  # what is quoted has no say
    found = [sep for sep in SEPARATORS if sep in header]
    if {".tsv", ".tab"} & set(map(str.lower, path.suffixes)) and found[:1] in ([], ["\t"]):
        return "\t"
    even = (s for s in found if all(line.count(s) == header.count(s) for line in lines if line))
    return next(even, max(found, key=header.count, default=","))


def _split(lines: Iterator[str], dialect: Dialect) -> Any:
    sep, quote = str(dialect.sep), None if dialect.no_quotes else '"'
    return csv.reader(lines, delimiter=sep, quotechar=quote, skipinitialspace=True, strict=True)


def _rows(path: Path, lines: Iterator[str], number: int, dialect: Dialect) -> Iterator[_Row]:
    """Those that are not blank, each with its line and number of cells. pandas does not tell."""
    sep = str(dialect.sep)
    filled = re.compile(rf"[^\s{re.escape(sep)}]").search
    further: list[str] = []

    def noted(line: str) -> str:
        further.append(line)
        return line

    for line in lines:
        if '"' not in line and sep != " ":
            if filled(line):
                yield _Row(number, line.count(sep) + 1, line)
            number += 1
            continue
        try:
            cells = next(_split(chain([line], map(noted, lines)), dialect))
        except csv.Error as error:
            raise DataError(
                f"{path}, line {number}: it cannot be split into cells ({error}). Look for a "
                "quotation mark without its pair. If such marks are just text, give --no-quotes."
            ) from error
        if any(map(str.strip, cells)):
            yield _Row(number, len(cells), line + "".join(further))
        number += 1 + len(further)
        further.clear()


def _shows_points(content: str, dialect: Dialect) -> bool:
    edge = rf"[\n{re.escape(str(dialect.sep))}]"
    cell = rf'{edge}[ "]*{spellings.SURELY_A_FRACTION}[ "]*{edge}'
    return "." in content and bool(re.search(cell, f"\n{content}\n"))


def _cells(
    content: str, width: int, typed: set[int], dialect: Dialect, is_first: bool
) -> pd.DataFrame:
    """Numbers in the `typed` columns, if that is all they hold, and otherwise text."""
    cells = _parsed(content, width, typed, dialect)
    numbers = {c: cells[c].to_numpy() for c in typed if cells[c].dtype.kind in "fi"}
    clean = {c for c in numbers if not np.isinf(numbers[c]).any()}
    # Only their text tells the code 007 from 7, and a date from 20241231.
    sep = re.escape(str(dialect.sep))
    whole = {c for c in clean if (np.floor(numbers[c]) == numbers[c]).any()}
    padded = whole and re.search(rf'0(?<![^\s"{sep}]0)[0-9]+(?![^\s"{sep}])', content)
    if unsure := clean if is_first and dialect.dates else padded and whole:
        text = _parsed(content, width, clean - unsure, dialect)
        clean = clean - {
            c
            for c in unsure
            if text[c].str.strip().str.fullmatch(spellings.CODE).any()
            or (is_first and spellings.may_be_dates(text[c][cells[c].notna()], dialect))
        }
    return cells if clean == typed else _parsed(content, width, clean, dialect)


def _parsed(content: str, width: int, typed: set[int], dialect: Dialect) -> pd.DataFrame:
    sep = str(dialect.sep)
    exact: Any = EXACT if sep.isascii() else {"engine": "python"}
    blanks: Any = {column: ["", "NA", "NaN", "nan", "NULL", "#N/A", "."] for column in typed}
    with warnings.catch_warnings():  # mixed columns are read again, as text
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        cells: pd.DataFrame = pd.read_csv(
            io.BytesIO(content.encode()),
            sep=sep,
            names=range(width),
            index_col=False,
            dtype={column: "string" for column in range(width) if column not in typed},
            na_values=blanks,
            keep_default_na=False,
            quoting=csv.QUOTE_NONE if dialect.no_quotes else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            skip_blank_lines=False,
            **exact,
        )
    return cells


def _are_row_names(table: WrittenTable, is_quoted: bool) -> bool:
    """They differ, and are quoted, or words, or count upwards."""
    labels = table.cells.iloc[:, 0]
    counts = pd.to_numeric(labels, errors="coerce")
    rise = counts.notna().all() and counts.is_monotonic_increasing and (counts % 1 == 0).all()
    return bool(labels.is_unique and (is_quoted or counts.isna().all() or rise))
