"""`combinator fit --scheduler`: Parquet files that the workers of a Dask cluster read."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import attrs
import click
import pandas as pd

from combinator.data.roles import ARGUMENTS
from combinator.errors import DataError, warn
from combinator.estimators.base import Estimator
from combinator.estimators.in_parts import FitInParts
from combinator.tools.cli import inputs
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.written_table import WrittenTable
from combinator.tools.cli.messages import say
from combinator.tools.cli.options import Roles


@contextmanager
def on_cluster(
    address: str, path: Path, dialect: Dialect, roles: Roles, estimator: Estimator
) -> Iterator[tuple[WrittenTable, Roles, Any, Any]]:
    """The table's header, every role, and a lazy `X` and `y`. The estimator is told the roles."""
    frame = _opened(path, dialect)
    header = WrittenTable(path, pd.DataFrame(columns=frame.columns), "row", dialect, is_typed=True)
    roles = inputs.with_spec_roles(header, roles, estimator.roles or {})
    targets = list(dict.fromkeys(map(header.find, roles.target)))
    names = inputs.role_columns(header, roles)
    left_out = {*targets, *map(header.find, roles.drop)} - {*names.values()}
    played = {role: names[argument] for role, argument in ARGUMENTS.items() if argument in names}
    estimator.set_params(roles=played or None)
    kept = [name for name in header.names if name not in left_out]
    FitInParts(estimator, header.cells[kept], None, None, None)  # to refuse before rows are read
    with _connected(address):
        frame = _with_target(frame, targets, path)
        yield header, roles, frame[kept], frame[targets if len(targets) > 1 else targets[0]]


def distinct_targets(x: Any, y: Any, weight: str | None) -> tuple[pd.DataFrame, Any]:
    """A small `X` and `y` in memory, which hold the classes of the rows that have any weight."""
    return pd.DataFrame(), (y[x[weight] != 0] if weight else y).drop_duplicates().compute()


def _opened(path: Path, dialect: Dialect) -> Any:
    if not all(map(find_spec, ("distributed", "pyarrow"))):
        raise click.UsageError('--scheduler needs Dask. Run pip install "combinator-ml[dask]".')
    if not path.is_dir() and path.suffix.lower() not in (".parquet", ".pq"):
        raise DataError(f"{path}: with --scheduler, give a Parquet file or a folder of them.")
    for option, usual in attrs.asdict(Dialect()).items():
        if (given := getattr(dialect, option)) and given != usual:
            flag = "--" + option.replace("_", "-")
            raise click.UsageError(f"With --scheduler, columns keep their types. Leave out {flag}.")
    try:
        found = import_module("pyarrow.dataset").dataset(path, partitioning="hive")
        # By default, the keys that name a folder's parts would all be categories.
        stored = next(found.get_fragments()).physical_schema.names if found.files else ()
        keys = import_module("pyarrow").schema(f for f in found.schema if f.name not in stored)
        frame = import_module("dask.dataframe").read_parquet(
            path.resolve(),
            parquet_file_extension=None,
            dataset={"partitioning": {"flavor": "hive", "schema": keys}} if keys else {},
        )
        is_indexed = frame.index.name is not None and frame.index.name not in frame.columns
    except (OSError, ValueError) as error:
        raise DataError(f"{path} cannot be read as Parquet: {error}") from error
    if not found.files:
        raise DataError(f"{path} holds no Parquet files.")
    return frame.reset_index() if is_indexed else frame


def _connected(address: str) -> Any:
    try:
        client = import_module("distributed").Client(address)
    except (OSError, ValueError) as error:
        raise click.ClickException(f"--scheduler {address} cannot be reached: {error}") from error
    if not client.nthreads():
        say("The scheduler has no workers yet, so the fit waits for one.")
    return client


def _with_target(frame: Any, targets: list[str], path: Path) -> Any:
    blank = frame[targets].isna().any(axis=1)
    try:
        n_blank, n_rows = import_module("dask").compute(blank.sum(), blank.count())
    except OSError as error:
        raise DataError(f"The workers cannot read {path.resolve()}: {error}") from error
    if n_blank == n_rows:
        raise DataError(f"{path} has no rows with a target.")
    if n_blank:
        warn(f"{path}: the target is missing in {n_blank:,} row(s), which are left out.")
    say(f"Found {n_rows - n_blank:,} rows in {frame.npartitions:,} partition(s).")
    return frame.dropna(subset=targets) if n_blank else frame
