"""Results on stdout or in a file."""

import json
import math
import os
import sys
from pathlib import Path
from typing import Any

import click
import pandas as pd

from combinator.atomic import replacing
from combinator.errors import DataError

TABLE_ENDINGS = (".xlsx", ".xls", ".parquet", ".dta", ".tsv")


def check_destination(out: Path | None, *inputs: Path | None) -> None:
    """Refuse before the work is done, not after."""
    if out is None:
        return
    if os.path.exists(out):
        if any(out.samefile(path) for path in inputs if path):
            raise DataError(f"--out {out} would overwrite an input. Choose another name.")
        if not out.is_file():
            raise DataError(f"--out {out} is not a regular file.")
    folder = Path(os.path.realpath(out)).parent
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise DataError(f"--out {out}: there is no folder {folder} that can be written to.")


def check_ending(out: Path | None, written: str, *others: str) -> None:
    if out and out.suffix.lower() in others:
        raise DataError(f"--out {out}: what is written is a {written} file. Name it so.")


def write(text: str, out: Path | None = None) -> None:
    """In UTF-8, whatever the locale."""
    content = text.encode(errors="replace")
    try:
        if out is None:
            click.echo(content, file=sys.stdout, nl=False)
        else:
            with replacing(out) as file:
                file.write(content)
    except BrokenPipeError:
        raise  # the reader has seen enough, and click ends quietly
    except OSError as error:
        raise DataError(f"{out or 'The output'} cannot be written: {error.strerror}.") from error


def readable(table: pd.DataFrame) -> str:
    text = table.rename_axis(index=None).to_string(float_format="{:.5g}".format, na_rep="")
    return "".join(f"{line.rstrip()}\n" for line in text.splitlines())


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
