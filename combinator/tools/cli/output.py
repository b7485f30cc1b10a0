"""Results on stdout or in a file."""

import json
import math
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import click
import numpy as np
import pandas as pd

from combinator.atomic import replacing
from combinator.errors import DataError
from combinator.tools.cli.data_files.csv_text import to_csv
from combinator.tools.cli.data_files.table_file import PARQUET, WORKBOOKS, need
from combinator.tools.cli.data_files.text_file import OPENERS

TABLE_ENDINGS = (*WORKBOOKS, *PARQUET, *OPENERS, ".dta", ".tsv")
# Columns without units, in which a tiny number is as good as 0.
SHARES = ("weight", "inclusion", "p_value", "distance", "reliance")
MOST_DIGITS = 10  # beyond them, a column is written with exponents
ROUNDING = 1e-12  # a smaller share of a column's largest number is rounding error
HELD_BYTES = 2**20  # more output than this waits in a temporary file


def check_destination(out: Path | None, *inputs: Path | None, option: str = "--out") -> None:
    """Refuse before the work is done, not after."""
    if out is None:
        return
    folder = Path(os.path.realpath(out)).parent
    for path in filter(None, inputs):
        # A file that we put among the parts would be read as one of them.
        if path.is_dir() and folder.is_relative_to(path.resolve()):
            raise DataError(f"{option} {out} is in the input folder {path}. Put it elsewhere.")
    if os.path.exists(out):
        if any(_is_read_from(out, path) for path in inputs if path):
            raise DataError(f"{option} {out} would overwrite an input. Choose another name.")
        if not out.is_file():
            raise DataError(f"{option} {out} is not a regular file.")
        try:
            out.open("r+b").close()  # Windows tells of a lock only to one who tries
        except OSError as error:
            raise DataError(
                f"{option} {out} cannot be written: {error.strerror}. If it is open in another "
                "program, such as Excel, close it."
            ) from error
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise DataError(f"{option} {out}: there is no folder {folder} that can be written to.")


def _is_read_from(file: Path, path: Path) -> bool:
    if str(path) != "-":
        return file.samefile(path)
    with suppress(OSError):  # standard input may be no file at all
        return os.path.samestat(file.stat(), os.fstat(sys.stdin.fileno()))
    return False


def check_ending(out: Path | None, written: str, *others: str, option: str = "--out") -> None:
    if out and out.suffix.lower() in others:
        raise DataError(f"{option} {out}: what is written is a {written} file. Name it so.")


def write(text: str, out: Path | None = None) -> None:
    """In UTF-8, whatever the locale."""
    with _writing(out) as file:
        file.write(text.encode(errors="replace"))


def is_parquet(out: Path | None) -> bool:
    if found := out is not None and out.suffix.lower() in PARQUET:
        need("pyarrow", "parquet", Path(str(out)), "writing")
    return found


def write_blocks(blocks: Iterable[pd.DataFrame], out: Path | None) -> None:
    """One table, as Parquet if the name says so, and otherwise as CSV."""
    with _writing(out) as file, ExitStack() as until_done:
        writer, as_parquet = None, is_parquet(out)
        for number, block in enumerate(blocks):
            if not as_parquet:
                file.write(to_csv(block, has_header=not number).encode(errors="replace"))
                continue
            arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
            table = arrow.Table.from_pandas(block, writer and writer.schema, preserve_index=False)
            table = table.replace_schema_metadata()  # pandas cannot read all the types it notes
            writer = writer or until_done.enter_context(parquet.ParquetWriter(file, table.schema))
            writer.write_table(table)


@contextmanager
def _writing(out: Path | None) -> Iterator[IO[bytes]]:
    """Nothing arrives unless all does, on stdout too, where a shell may be filling a file."""
    try:
        with replacing(out) if out else tempfile.SpooledTemporaryFile(HELD_BYTES) as file:
            yield file
            if out is None:
                file.seek(0)
                while content := file.read(HELD_BYTES):
                    click.echo(content, file=sys.stdout, nl=False)
    except BrokenPipeError:
        raise  # the reader has seen enough, and click ends quietly
    except OSError as error:
        raise DataError(f"{out or 'The output'} cannot be written: {error.strerror}.") from error


def readable(table: pd.DataFrame) -> str:
    """With one number of decimals in each column, so that the points line up."""
    columns: list[Any] = list(table.select_dtypes(float))
    formats = {name: _format_of(table[name]).format for name in columns}
    table = table if table.index.nlevels > 1 else table.rename_axis(index=None)
    text = table.to_string(formatters=formats, na_rep="")
    return "".join(f"{line.rstrip()}\n" for line in text.splitlines())


def _format_of(column: "pd.Series[float]") -> str:
    """Five digits of the largest number and at least two of the smallest."""
    sizes = column[np.isfinite(column)].abs()
    if column.name in SHARES and sizes.max() < 1000:
        return " {:z.4f}"
    if (sizes % 1 == 0).all() and not sizes.max() >= 10**MOST_DIGITS:
        return " {:z.0f}"
    powers = np.floor(np.log10(sizes[sizes > ROUNDING * sizes.max()]))
    decimals = int(max(0, 4 - powers.max(), 1 - powers.min()))
    digits = max(1, powers.max() + 1) + decimals
    return f" {{:z.{decimals}f}}" if digits <= MOST_DIGITS else " {:z.4e}"


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """With null for a number that JSON lacks."""
    return [
        {
            str(key): None if isinstance(cell, float) and not math.isfinite(cell) else cell
            for key, cell in row.items()
        }
        for row in table.reset_index().to_dict("records")
    ]


def write_json(value: object) -> None:
    write(json.dumps(value, indent=2, allow_nan=False, default=str) + "\n")
