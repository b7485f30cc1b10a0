"""Pickles that leave out what the reader already has."""

import io
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cloudpickle


class Unpicklable(Exception):
    pass


@contextmanager
def pickling() -> Iterator[None]:
    """An object's own pickling code may raise anything."""
    try:
        yield
    except Exception as error:
        raise Unpicklable(f"{type(error).__name__}: {error}") from error


def pack(value: Any, shared: Sequence[Any]) -> bytes:
    """The `shared` objects are written as their positions.

    That keeps the table out. It also keeps a notebook's classes out, whose copies would overwrite
    the live ones when they are read.
    """
    positions = {id(known): position for position, known in enumerate(shared)}

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if id(part) in positions:
                return _shared, (positions[id(part)],)
            return super().reducer_override(part)

    packed = io.BytesIO()
    with pickling():
        Packer(packed).dump(value)
    return packed.getvalue()


def unpack(packed: bytes, shared: Sequence[Any]) -> Any:
    class Unpacker(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return shared.__getitem__ if found is _shared else found

    return Unpacker(io.BytesIO(packed)).load()


def _shared(position: int) -> Any:
    raise pickle.UnpicklingError("only `unpack` can read this")
