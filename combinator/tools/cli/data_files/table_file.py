"""Opening a table: one reader for each format."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime, time, timedelta
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import attrs
import pandas as pd

from combinator.data.cells import Cells
from combinator.errors import DataError, suggest, warn
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.header import end_of_rows, headed
from combinator.tools.cli.data_files.joining import IsNumber, joined
from combinator.tools.cli.data_files.parquet_file import (
    dataset_at,
    finest_times,
    parquet_frames,
    shortest_decimals,
    stored_types,
)
from combinator.tools.cli.data_files.spellings import numbers_among
from combinator.tools.cli.data_files.text_file import OPENERS, lines_of, text_blocks
from combinator.tools.cli.data_files.written_table import WrittenTable

PACKED = (".zst", ".zip", ".7z")
FOREIGN = (".sav", ".sas7bdat", ".rds", ".rdata", ".feather", ".pkl", ".numbers", ".json")
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def no_column(name: str) -> bool:
    return False


def read_table(path: Path, dialect: Dialect, is_number: IsNumber = no_column) -> WrittenTable:
    with opened(path) as file:
        return file.whole(dialect, is_number)


@attrs.frozen
class TableFile:
    """The ending of `path` tells its format; any unknown one means separated text.

    source : the file itself, or a copy of one that can be read only once.

    A column for which `is_number` holds need not keep its text, if it has only plain numbers.
    """

    path: Path
    source: Path

    def whole(self, dialect: Dialect, is_number: IsNumber = no_column) -> WrittenTable:
        if self._is_parquet or self.path.suffix.lower() in _READERS:
            return next(self.blocks(dialect, in_blocks=False))
        with _naming_faults(self.path):
            n_lines = sum(1 for _ in lines_of(self.path, self.source, dialect.encoding))
        return joined(lambda wanted: self.blocks(dialect, wanted), is_number, n_lines)

    def blocks(
        self, dialect: Dialect, is_number: IsNumber = no_column, in_blocks: bool = True
    ) -> Iterator[WrittenTable]:
        """At least one, and none empty. A workbook or a Stata file is one block."""
        path, has_rows = self.path, False
        with _naming_faults(path):
            if self._is_parquet:
                tables = _read_parquet(path, dialect, in_blocks)
            elif reader := _READERS.get(path.suffix.lower()):
                tables = iter([reader(path, dialect)])
            else:
                tables = text_blocks(path, self.source, dialect, is_number)
            for table in tables:
                if not table.cells.empty:
                    for name in (*dialect.text, *dialect.number):
                        table.find(name)
                    has_rows = True
                    yield table
        if not has_rows:
            raise DataError(f"{path} has no rows of data.")

    @property
    def _is_parquet(self) -> bool:
        return self.source.is_dir() or self.path.suffix.lower() in PARQUET


@contextmanager
def opened(path: Path) -> Iterator[TableFile]:
    ending, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    binary = *_READERS, *PARQUET, *FOREIGN, ".tar"
    if ending in PACKED + FOREIGN or (ending in OPENERS and inner in binary):
        advice = "Save it as CSV" if ending in FOREIGN else "Unpack it first"
        raise DataError(f"{path}: this {ending} file cannot be read as a table. {advice}.")
    is_stdin = str(path) == "-"
    if not is_stdin and (path.is_file() or path.is_dir()):
        yield TableFile(path, path)
        return
    with TemporaryDirectory() as folder:
        with (
            _naming_faults(path),
            nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as pipe,
            (source := Path(folder, "table")).open("wb") as copy,
        ):
            shutil.copyfileobj(pipe, copy)
        yield TableFile(path, source)


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except (DataError, MemoryError):
        raise
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror or error}.") from error
    except Exception as error:  # each reader has its own errors for a damaged file
        kind = "folder of Parquet files" if path.is_dir() else f"{path.suffix or 'text'} file"
        raise DataError(f"{path} cannot be read as a {kind}: {error}") from error


def _read_excel(path: Path, dialect: Dialect) -> WrittenTable:
    need("python_calamine", "excel", path)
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
    grid = grid.iloc[dialect.skip : end_of_rows(grid.ne("").any(axis=1), dialect.footer)]
    grid = grid[grid.map(str.strip).ne("").any(axis=1)]
    if len(rows := grid.iloc[int(not dialect.no_header) :]) == 0:
        raise DataError(f"{path} has no rows of data.")
    table = WrittenTable(path, rows, "row", dialect)
    return next(headed([(table, None)], list(grid.iloc[0]), grid.index[0]))


def _spelt(cell: object, decimal: str) -> str:
    """A sheet's column may mix numbers with text, so both are read as a CSV file's would be."""
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    return str(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)


def _read_parquet(path: Path, dialect: Dialect, in_blocks: bool) -> Iterator[WrittenTable]:
    need("pyarrow", "parquet", path)
    dataset, above = dataset_at(path), 0
    types = stored_types(dataset)
    finest = finest_times(dataset) if in_blocks else {}
    for frame in parquet_frames(dataset, in_blocks):
        table = _typed(path, frame, dialect, above, shortest_decimals)
        yield attrs.evolve(table, arrow_types=types, finest=finest)
        above += len(frame)


def _read_stata(path: Path, dialect: Dialect) -> WrittenTable:
    table = _typed(path, pd.read_stata(path, convert_categoricals=False), dialect)
    try:
        labelled = pd.read_stata(path).select_dtypes("category").set_axis(table.cells.index)
    except ValueError:
        warn(
            f"{path}: two values share a label, so no labels are read. Name the columns that hold "
            "categories with --text."
        )
        return table
    stored = table.cells[labelled.columns]
    cells = table.cells.copy()
    cells[labelled.columns] = labelled.mask(stored.isin(numbers_among(dialect.na, dialect)))
    return attrs.evolve(table, cells=cells, stored=stored)


def _typed(
    path: Path,
    frame: pd.DataFrame,
    dialect: Dialect,
    above: int = 0,
    shortest: Callable[[Cells], Any] = lambda cells: cells.astype("string").astype(float),
) -> WrittenTable:
    if dialect.skip or dialect.footer:
        warn(f"{path} has no lines around its data, so --skip and --footer do nothing.")
    frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
    for name, cells in frame.items():
        # A float32's 0.1 must equal a CSV file's 0.1.
        if str(cells.dtype).lower() in ("float32", "float[pyarrow]"):
            exact = cells.astype(float)
            frame[name] = exact.where(exact % 1 == 0, shortest(cells))
    frame = frame.set_axis(range(above + 1, above + len(frame) + 1))
    return WrittenTable(path, frame, "row", attrs.evolve(dialect, no_header=False), is_typed=True)


def need(module: str, extra: str, path: Path, purpose: str = "reading") -> None:
    if find_spec(module) is None:
        raise DataError(
            f"{path}: {purpose} it needs the package {module.replace('_', '-')}. Run "
            f'pip install "combinator-ml[{extra}]".'
        )


_READERS: dict[str, Callable[[Path, Dialect], WrittenTable]] = {
    **dict.fromkeys(WORKBOOKS, _read_excel),
    ".dta": _read_stata,
}
