"""The zip: its manifest, its checksums and its size."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from typing import IO, NamedTuple

from combinator.errors import DataError

FORMAT = 3
MANIFEST = "manifest.json"
NO_MODEL = "this is no saved model, or it was cut short. Copy or save it again."
# The arrays are compressed by their own codings, so the zip leaves them as they are.
ARRAYS = "arrays.bin"
MOST_INFLATION = 20
ALWAYS_UNPACKED = 32 << 20


class Archive(NamedTuple):
    """
    versions : of the libraries that wrote the entries.
    size : of the file that it was read from.
    """

    entries: Mapping[str, bytes]
    versions: Mapping[str, str]
    format: int = FORMAT
    size: int | None = None


def write_archive(archive: Archive, file: IO[bytes]) -> None:
    manifest = {
        "combinator_format": FORMAT,
        "versions": archive.versions,
        "sha256": {name: _digest(content) for name, content in archive.entries.items()},
    }
    entries = {MANIFEST: json.dumps(manifest, indent=2).encode(), **archive.entries}
    would_open = sum(map(len, entries.values())) <= _limit(len(entries[ARRAYS]))
    with zipfile.ZipFile(file, "w") as zipped:
        for name, content in entries.items():
            method = zipfile.ZIP_DEFLATED if would_open and name != ARRAYS else zipfile.ZIP_STORED
            zipped.writestr(zipfile.ZipInfo(name), content, method)


def read_archive(file: IO[bytes]) -> Archive:
    if not zipfile.is_zipfile(file):
        raise DataError(NO_MODEL)
    with open_zip(file) as zipped:
        if MANIFEST not in zipped.namelist():
            raise DataError(NO_MODEL)
        _refuse_several(file, zipped)
        manifest = json.loads(_unpacked(zipped, MANIFEST))
        if (written := manifest["combinator_format"]) not in range(1, FORMAT + 1):
            raise DataError(
                f"the file has format {int(written)}, and this release reads formats up to "
                f"{FORMAT}. If a newer release wrote it, upgrade combinator-ml."
            )
        entries = {name: _unpacked(zipped, name) for name in manifest["sha256"]}
    for name, content in entries.items():
        if _digest(content) != manifest["sha256"][name]:
            raise DataError(f"{name} was altered or damaged after saving. Save the model again.")
    return Archive(entries, manifest["versions"], written, file.seek(0, 2))


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """Refuses one that would unpack to far more than its size."""
    limit = _limit(file.seek(0, 2))
    zipped = zipfile.ZipFile(file)
    entries = zipped.infolist()
    if (size := sum(entry.file_size for entry in entries)) > limit:
        raise DataError(f"the zip would unpack to {size:,} bytes; its limit is {limit:,}.")
    if any(e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in entries):
        raise DataError("the zip was packed anew by a method other than deflate.")
    return zipped


def _refuse_several(file: IO[bytes], last: zipfile.ZipFile) -> None:
    """A zip is read from its end, which would skip the earlier ones in silence."""
    file.seek(0)
    before = file.read(max(0, min(entry.header_offset for entry in last.infolist())))
    if zipfile.is_zipfile(io.BytesIO(before)):
        raise DataError(
            f"this holds several models in a row, and the last starts {len(before):,} bytes on. "
            "Load each from its own bytes, and save each to a file of its own."
        )


def _limit(stored: int) -> int:
    return max(ALWAYS_UNPACKED, MOST_INFLATION * stored)


def _unpacked(zipped: zipfile.ZipFile, name: str) -> bytes:
    with zipped.open(name) as entry:  # asking for the stated size holds the inflater to it
        return entry.read(zipped.getinfo(name).file_size + 1)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
