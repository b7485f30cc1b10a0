"""Separated text. pandas reads the cells, and we find the line and the width of each row."""

import bz2
import csv
import gzip
import io
import lzma
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from combinator.errors import DataError
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.header import end_of_rows, headed
from combinator.tools.cli.data_files.written_table import WrittenTable, plain_name

SEPARATORS = "\t;|,"  # from the least likely to stand in a cell
SAMPLE_LINES = 10
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# Before 3.1, pandas gets a number's last digit right only if it is asked to.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


def read_text(path: Path, dialect: Dialect, numbers: Collection[str]) -> WrittenTable:
    content, above = _utf8(path, dialect.encoding), dialect.skip
    if told := re.match(rb'"?sep=([^\n])"?[,;\t]*\n', content):  # as Excel understands it
        dialect, above = attrs.evolve(dialect, sep=dialect.sep or told[1].decode()), max(above, 1)
    end = end_of_rows(map(str.strip, _lines(content, 0)), dialect.footer)
    sample = "".join(islice(filter(str.strip, _lines(content, above, end)), SAMPLE_LINES))
    dialect = attrs.evolve(dialect, sep=dialect.sep or _separator(path, sample))
    layout = list(_layout(path, _lines(content, above, end), above + 1, dialect))
    starts, widths, has_cells = np.array(layout, dtype=int).reshape(-1, 3).T
    top, filled = int(not dialect.no_header), np.flatnonzero(has_cells)
    if len(filled) <= top:
        raise DataError(f"{path} has no rows of data.")
    header, first = (
        next(_split(_lines(content, starts[r] - 1), dialect)) for r in filled[[0, top]]
    )
    at, width, rows = starts[filled[0]], widths.max(), slice(filled[top], None)
    starts, widths, kept = starts[rows], widths[rows], has_cells[rows] > 0
    # R's write.table gives the row names no cell in the header.
    lacks_cell = len(header) == len(first) - 1 > 1 and all([header[0].strip(), first[-1].strip()])
    header = [""] * lacks_cell + header
    # pandas is lax about other marks, and under a semicolon we must see how 1.234 was written.
    is_plain = dialect.decimal == "." or not (dialect.decimal or dialect.sep == ";")
    wanted = set(map(plain_name, numbers)) if is_plain and top and not dialect.thousands else set()
    typed = {position for position, name in enumerate(header) if plain_name(name) in wanted}
    cells = _cells(content, starts, width, typed, dialect)
    table = WrittenTable(path, cells if kept.all() else cells[kept], "line", dialect)
    if lacks_cell and not _are_row_names(table, is_quoted=sample.lstrip().startswith('"')):
        raise DataError(
            f"{table.place(at)}: it has one name fewer than the rows have cells, and they do not "
            "begin with row names. Add that name, or if the names are further down, give --skip."
        )
    return headed(table, header, at, widths[kept])


def _utf8(path: Path, encoding: str) -> bytes:
    opener = OPENERS.get(path.suffix.lower(), open)
    file = io.BytesIO(sys.stdin.buffer.read()) if str(path) == "-" else opener(path, "rb")
    try:
        with io.TextIOWrapper(file, encoding) as text:
            content = text.read().removeprefix("\ufeff").encode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(
            f"{path}, line {line}: this is not {encoding} text. Name its encoding, such as "
            "--encoding cp1252 or --encoding utf-16, or save it as CSV in UTF-8."
        ) from error
    if (position := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, position) + 1
        raise DataError(
            f"{path}, line {line}: there is a NUL character. Remove it, or if the file is in "
            "another encoding, name that: --encoding utf-16-le."
        )
    return content


def _lines(content: bytes, start: int, end: int | None = None) -> Iterator[str]:
    return map(bytes.decode, islice(io.BytesIO(content), start, end))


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


def _layout(
    path: Path, lines: Iterator[str], number: int, dialect: Dialect
) -> Iterator[tuple[int, int, bool]]:
    """Each row's line, its number of cells, and whether any is filled. pandas does not tell."""
    sep = str(dialect.sep)
    filled = re.compile(rf"[^\s{re.escape(sep)}]").search
    for line in lines:
        if '"' not in line and sep != " ":
            yield number, line.count(sep) + 1, bool(filled(line))
            number += 1
            continue
        try:
            cells = next(reader := _split(chain([line], lines), dialect))
        except csv.Error as error:
            raise DataError(
                f"{path}, line {number}: it cannot be split into cells ({error}). Look for a "
                "quotation mark without its pair. If such marks are just text, give --no-quotes."
            ) from error
        yield number, len(cells), any(map(str.strip, cells))
        number += reader.line_num


def _cells(
    content: bytes, starts: Any, width: int, typed: set[int], dialect: Dialect
) -> pd.DataFrame:
    """Numbers in the `typed` columns, if that is all they hold, and otherwise text."""
    file = io.BytesIO(content)
    file.seek(sum(map(len, islice(file, starts[0] - 1))))
    sep = str(dialect.sep)
    exact: Any = EXACT if sep.isascii() else {"engine": "python"}
    blanks: Any = {column: ["", "NA", "NaN", "nan", "NULL", "#N/A", "."] for column in typed}
    with warnings.catch_warnings():  # mixed columns are read again, as text
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        cells: pd.DataFrame = pd.read_csv(
            file,
            sep=sep,
            names=range(width),
            index_col=False,
            nrows=len(starts),
            dtype={column: "string" for column in range(width) if column not in typed},
            na_values=blanks,
            keep_default_na=False,
            quoting=csv.QUOTE_NONE if dialect.no_quotes else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            skip_blank_lines=False,
            **exact,
        )
    clean = {c for c in typed if cells[c].dtype.kind in "fi" and not np.isinf(cells[c]).any()}
    if clean != typed:
        return _cells(content, starts, width, clean, dialect)
    return cells.set_axis(starts)


def _are_row_names(table: WrittenTable, is_quoted: bool) -> bool:
    """They differ, and are quoted, or words, or count upwards."""
    labels = table.cells.iloc[:, 0]
    counts = pd.to_numeric(labels, errors="coerce")
    rise = counts.notna().all() and counts.is_monotonic_increasing and (counts % 1 == 0).all()
    return bool(labels.is_unique and (is_quoted or counts.isna().all() or rise))
