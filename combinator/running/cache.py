"""A folder of finished units of work."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import narwhals as nw
import pandas as pd
import sklearn

from combinator.atomic import replacing
from combinator.contracts.context import Context
from combinator.data.features import Table
from combinator.errors import SpecError
from combinator.running.fingerprint import fingerprint
from combinator.running.releases import release_of
from combinator.running.unit import Unit

# Any fit may rest on these. A recipe's fingerprint adds the libraries that it names.
LIBRARIES = ("combinator", "numpy", "pandas", "scipy", "sklearn")
CHECKSUM_BYTES = 32


class Cache:
    """An entry is one file: a checksum, then the content. It appears whole or not at all."""

    def __init__(self, folder: Any) -> None:
        if not isinstance(folder, str | os.PathLike) or folder == "":
            raise SpecError(f'expected a folder, such as "fits", or None, but got {folder!r}.')
        try:
            self.folder = Path(folder).expanduser().absolute()
            self.folder.mkdir(parents=True, exist_ok=True)
        except (OSError, ValueError, RuntimeError) as error:
            raise SpecError(f"{os.fspath(folder)!r} cannot be used as a folder: {error}") from error

    def read(self, key: str) -> bytes | None:
        """None if the entry is missing or damaged."""
        with suppress(OSError), open(self.folder / f"{key}.fit", "rb") as file:
            checksum, content = file.read(CHECKSUM_BYTES), file.read()
            if checksum == _checksum(key, content):
                return content
        return None

    def write(self, key: str, content: bytes) -> None:
        with replacing(self.folder / f"{key}.fit") as file:
            file.writelines([_checksum(key, content), content])


def _checksum(key: str, content: bytes) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(content)
    return checksum.digest()


def key_of(unit: Unit[Any], recipe: str, context: Context) -> str:
    """A digest of all that the unit's result depends on. `recipe` is that of its learner."""
    x = unit.data.x
    table = x.table.once("digest", lambda: _digest(x.table))
    rows = attrs.asdict(unit.data, recurse=False) | {"x": (table, x.rows)}
    setting = [release_of(library) for library in LIBRARIES], sklearn.get_config()
    place = context.seed, context.is_outermost
    return fingerprint(unit.function, recipe, rows, unit.extra, place, setting).digest


def _digest(table: Table) -> str:
    """A pipeline is shown the user's own frame, which holds more than the matrix does."""
    frame, given = table.frame, None
    if isinstance(frame, pd.DataFrame):
        cells = pd.util.hash_pandas_object(frame).to_numpy()
        levels = [list(getattr(kind, "categories", ())) for kind in frame.dtypes]
        given = repr((list(frame.columns), list(frame.dtypes), levels)), [cells]
    elif frame is not None:
        columns = nw.from_native(frame, eager_only=True).iter_columns()
        given = repr(frame.schema), [pd.util.hash_array(column.to_numpy()) for column in columns]
    return fingerprint(table.columns, table.matrix, type(frame), given).digest
