"""Opening a table: one reader for each format."""

from collections.abc import Callable, Collection
from datetime import datetime, time, timedelta
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import attrs
import pandas as pd

from combinator.errors import DataError, suggest, warn
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.header import end_of_rows, headed
from combinator.tools.cli.data_files.spellings import numbers_among
from combinator.tools.cli.data_files.text_file import OPENERS, read_text
from combinator.tools.cli.data_files.written_table import WrittenTable

PACKED = (".zst", ".zip", ".7z")
FOREIGN = (".sav", ".sas7bdat", ".rds", ".rdata", ".feather", ".pkl", ".numbers", ".json")
_NOTED_TYPES = {"categorical": "category", "float64": "float64"}


def read_table(path: Path, dialect: Dialect, numbers: Collection[str] = ()) -> WrittenTable:
    """The file's ending tells its format; any unknown one means separated text.

    The columns named in `numbers` are wanted only as numbers, so their text need not be kept.
    """
    ending, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    if ending in PACKED + FOREIGN or (ending in OPENERS and inner in (*_READERS, *FOREIGN, ".tar")):
        advice = "Save it as CSV" if ending in FOREIGN else "Unpack it first"
        raise DataError(f"{path}: this {ending} file cannot be read as a table. {advice}.")
    reader = _read_parquet if str(path) != "-" and path.is_dir() else _READERS.get(ending)
    try:
        table = reader(path, dialect) if reader else read_text(path, dialect, numbers)
    except DataError:
        raise
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror or error}.") from error
    except Exception as error:  # each reader has its own errors for a damaged file
        kind = "folder of Parquet files" if path.is_dir() else f"{path.suffix or 'text'} file"
        raise DataError(f"{path} cannot be read as a {kind}: {error}") from error
    if table.cells.empty:
        raise DataError(f"{path} has no rows of data.")
    for name in (*dialect.text, *dialect.number):
        table.find(name)
    return table


def _read_excel(path: Path, dialect: Dialect) -> WrittenTable:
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
    grid = grid.iloc[dialect.skip : end_of_rows(grid.ne("").any(axis=1), dialect.footer)]
    grid = grid[grid.map(str.strip).ne("").any(axis=1)]
    if len(rows := grid.iloc[int(not dialect.no_header) :]) == 0:
        raise DataError(f"{path} has no rows of data.")
    return headed(WrittenTable(path, rows, "row", dialect), list(grid.iloc[0]), grid.index[0])


def _spelt(cell: object, decimal: str) -> str:
    """A sheet's column may mix numbers with text, so both are read as a CSV file's would be."""
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    return str(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)


def _read_parquet(path: Path, dialect: Dialect) -> WrittenTable:
    _need("pyarrow", "parquet", path)
    # By default, the keys that name a folder's parts would all be categories.
    keys = (arrow := import_module("pyarrow.dataset")).HivePartitioning.discover()
    frame = pd.read_parquet(path, "pyarrow", dtype_backend="numpy_nullable", partitioning=keys)
    # Arrow knows only categories of text and keys of whole numbers, but pandas notes the others.
    noted = (arrow.dataset(path).schema.pandas_metadata or {}).get("columns", ())
    types = {c["name"]: _NOTED_TYPES.get(c["pandas_type"]) for c in noted if c["name"] in frame}
    frame = frame.astype({name: dtype for name, dtype in types.items() if dtype})
    indexed = [name for name in frame.index.names if name and name not in frame]
    return _typed(path, frame.reset_index(indexed) if indexed else frame, dialect)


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


def _typed(path: Path, frame: pd.DataFrame, dialect: Dialect) -> WrittenTable:
    if dialect.skip or dialect.footer:
        warn(f"{path} has no lines around its data, so --skip and --footer do nothing.")
    frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
    for name, cells in frame.items():
        if str(cells.dtype).lower() == "float32":  # its 0.1 must equal a CSV file's 0.1
            exact = cells.astype(float)
            frame[name] = exact.where(exact % 1 == 0, cells.astype("string").astype(float))
    frame = frame.set_axis(range(1, len(frame) + 1))
    return WrittenTable(path, frame, "row", attrs.evolve(dialect, no_header=False), is_typed=True)


def _need(module: str, extra: str, path: Path) -> None:
    if find_spec(module) is None:
        raise DataError(
            f"{path}: reading it needs the package {module.replace('_', '-')}. Run "
            f'pip install "combinator-ml[{extra}]".'
        )


_READERS: dict[str, Callable[[Path, Dialect], WrittenTable]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _read_excel),
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    ".dta": _read_stata,
}
