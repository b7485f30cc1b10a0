"""A list of ONNX operations, held as plain data."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from combinator.plugin import Array

# ONNX's numbers for the types that are cast to.
TYPE_CODES = {"float32": 1, "int32": 6, "int64": 7, "bool": 9, "float64": 11}
# A smaller constant is stored as it is.
WORTH_PACKING = 256
MORE_OUTPUTS = {"TopK": ("positions",), "Unique": ("positions", "places", "counts")}


class Node(NamedTuple):
    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any]
    reads: tuple[str, ...] = ()  # what the body of a loop takes from around it


class Graph:
    """Values are known by name. Equal work is recorded once, so that members share it.

    whole : the nodes that run once, on constants and on all the rows.
    block : the nodes that run on each block of rows, whose positions are named `rows`.
    widest : the most cells that any array holds for one row.
    """

    def __init__(self, inputs: Sequence[str]) -> None:
        self.prefix = "#"
        while any(name.startswith(self.prefix) for name in inputs):
            self.prefix += "#"
        self.rows = f"{self.prefix}rows"
        self.whole: list[Node] = []
        self.block: list[Node] = []
        self.constants: dict[str, Array] = {}
        self.widest = 1
        self._names: dict[Any, str] = {}
        self.n_rows = self.on_whole("Size", inputs[0])

    def on_whole(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self._add(self.whole, operator, inputs, attributes)

    def on_block(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self._add(self.block, operator, inputs, attributes)

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def constant(self, array: Array) -> str:
        """A large one is stored in as few bytes as hold it exactly, and unpacked on loading."""
        if array.size == 1 and array.dtype.kind == "f" and not _fits_32_bits(array):
            # ONNX Runtime's optimiser rounds a lone number to 32 bits, unless it is hidden so.
            zero = self.on_whole("Min", self.n_rows, self._stored(np.array(0, np.int64)))
            return self.on_whole("Gather", self._stored(array[None]), zero)
        if array.size < WORTH_PACKING:
            return self._stored(array)
        if array.dtype == bool:
            bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(bool)
            octets = self.constant(np.packbits(array).astype(np.int32))
            flat = self.on_whole("Gather", self._stored(bits), octets)
            flat = self.on_whole("Reshape", flat, self.integers(-1))
            flat = self.on_whole("Slice", flat, self.integers(0), self.integers(array.size))
            return self.on_whole("Reshape", flat, self.integers(*array.shape))
        if array.dtype.kind == "f":
            distinct, places = np.unique(array, return_inverse=True)
            if len(distinct) < array.size / 4:
                places = places.reshape(array.shape).astype(np.int32)
                return self.on_whole("Gather", self.constant(distinct), self.constant(places))
            narrow = array.astype(np.float32) if _fits_32_bits(array) else array
        else:
            narrow = array.astype(np.min_scalar_type(max(array.max(), 0)))
        if narrow.itemsize < array.itemsize and np.array_equal(narrow, array):
            return self.on_whole("Cast", self._stored(narrow), to=TYPE_CODES[array.dtype.name])
        return self._stored(array)

    def _stored(self, array: Array) -> str:
        key = array.dtype.str, array.shape, hashlib.blake2b(array.tobytes()).digest()
        if key not in self._names:
            self.constants[self._new_name(key)] = array.copy()
        return self._names[key]

    def _add(
        self, nodes: list[Node], operator: str, inputs: tuple[str, ...], attributes: dict[str, Any]
    ) -> str:
        key = nodes is self.whole, operator, inputs, repr(attributes)
        if key not in self._names:
            name = self._new_name(key)
            outputs = name, *(f"{name} {more}" for more in MORE_OUTPUTS.get(operator, ()))
            nodes.append(Node(operator, inputs, outputs, attributes))
        return self._names[key]

    def _new_name(self, key: Any) -> str:
        return self._names.setdefault(key, f"{self.prefix}{len(self._names)}")


def _fits_32_bits(array: Array) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(array.astype(np.float32), array, equal_nan=True)
