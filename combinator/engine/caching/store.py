"""A folder of finished units of work, which keeps to a size by dropping the least recently used."""

import errno
import hashlib
import math
import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from combinator.atomic import clear_partials, replacing
from combinator.contracts.fields import Bounds
from combinator.errors import SpecError, brief

Gigabytes = Annotated[float, Bounds(0, 1e9, "low")]
DEFAULT_GIGABYTES = 10.0
CHECKSUM_BYTES = 32
# The folder is measured, and trimmed, whenever a fit has written this share of the limit.
TRIMMED_EVERY = 0.05
_ENTRY = re.compile(r"[0-9a-f]{64}\.fit")


class Cache:
    """An entry is one file: a checksum, then the content. It appears whole or not at all.

    Its time of change is that of its last use. Processes need no lock, since an entry that goes
    while another wants it is only fitted again.
    """

    def __init__(self, folder: Any, gigabytes: float | None = DEFAULT_GIGABYTES) -> None:
        if not isinstance(folder, str | os.PathLike) or folder == "":
            raise SpecError(f'expected a folder, such as "fits", or None, but got {brief(folder)}.')
        try:
            self.folder = Path(folder).expanduser().absolute()
            self.folder.mkdir(parents=True, exist_ok=True)
        except (OSError, ValueError, RuntimeError) as error:
            raise SpecError(f"{os.fspath(folder)!r} cannot be used as a folder: {error}") from error
        self._limit = math.inf if gigabytes is None else gigabytes * 1e9
        self._unmeasured, self._lock = 0, threading.Lock()
        clear_partials(self.folder)  # once, since the folder may be large

    def read(self, key: str) -> bytes | None:
        """None if the entry is missing or damaged."""
        with suppress(OSError), self._path(key).open("rb") as file:
            checksum, content = file.read(CHECKSUM_BYTES), file.read()
            if checksum == _checksum(key, content):
                self._mark_used(key)
                return content
        return None

    def write(self, key: str, content: bytes) -> None:
        if (size := CHECKSUM_BYTES + len(content)) > self._limit:
            raise OSError(errno.EFBIG, "one alone is larger than cache_limit")
        with replacing(self._path(key), tidy=False) as file:
            file.writelines([_checksum(key, content), content])
        self._mark_used(key)
        with self._lock:
            self._unmeasured += size
            if is_due := self._unmeasured > TRIMMED_EVERY * self._limit:
                self._unmeasured = 0
        if is_due:
            self.trim()

    def remove(self, key: str) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def trim(self) -> None:
        """Keep to the limit. Files that are no entries neither count nor go."""
        if self._limit == math.inf:
            return
        entries = []
        with suppress(OSError), os.scandir(self.folder) as files:
            for file in files:
                if _ENTRY.fullmatch(file.name):
                    with suppress(OSError):
                        stat = file.stat()
                        entries.append((stat.st_mtime_ns, file.name, stat.st_size))
        excess = sum(size for _, _, size in entries) - self._limit
        for _, name, size in sorted(entries):
            if excess <= 0:
                break
            with suppress(OSError):
                (self.folder / name).unlink(missing_ok=True)
                excess -= size

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.fit"

    def _mark_used(self, key: str) -> None:
        now = time.time_ns()  # the file system's own clock is too coarse to order quick fits
        with suppress(OSError):
            os.utime(self._path(key), ns=(now, now))


def _checksum(key: str, content: bytes) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(content)
    return checksum.digest()
