"""Fitted objects from their JSON. Nothing is imported or called because a file names it."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from combinator.arrays import Array
from combinator.contracts.recipe import Recipe
from combinator.engine.registry.plugins import HOOKS
from combinator.engine.specs.building import resolve
from combinator.engine.specs.plain import from_plain
from combinator.errors import located
from combinator.saving.class_names import default_name, fitted_class
from combinator.saving.records import PLACES, build_record
from combinator.saving.row_labels import index_from
from combinator.stateful import State

ROLES = {role.__name__.lower(): role for role in HOOKS}


class Unpacker:
    """places : where in the recipe foreign objects were met."""

    def __init__(
        self,
        arrays: Sequence[Array],
        recipes: Sequence[Any],
        shared: Sequence[Any],
        foreign: Callable[[int], Any],
    ) -> None:
        self._arrays, self._recipes, self._foreign = arrays, recipes, foreign
        self._packed = shared
        self._shared: dict[int, Any] = {}
        self._built: dict[int, Recipe] = {}
        self._place: tuple[str, ...] = ()
        self.places: set[tuple[str, ...]] = set()

    def unpack(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.unpack(item) for item in value]
        if not isinstance(value, dict):
            return value
        [(tag, content)] = value.items()
        match tag, content:
            case "array", int():
                return self._arrays[content]
            case "record", [name, fields]:
                placed = {k: self._at(PLACES.get((name, k), ()), v) for k, v in fields.items()}
                return validated(build_record(name, placed))
            case "recipe", int():
                return self._recipe(content)
            case "shared", int():
                if content not in self._shared:
                    self._shared[content] = self.unpack(self._packed[content])
                return self._shared[content]
            case "tuple", list():
                return tuple(self.unpack(content))
            case "map", list():
                return {self.unpack(key): self._at((str(key),), item) for key, item in content}
            case "float", str():
                return float(content)
            case "date", str():
                return datetime.date.fromisoformat(content)
            case "datetime", str():
                return datetime.datetime.fromisoformat(content)
            case "timestamp", str():
                return pd.Timestamp(content)
            case "scalar", dict():
                return self.unpack(content).reshape(())[()]
            case "bytes", dict():
                return self.unpack(content).tobytes()
            case "objects", [shape, list() as items]:
                return np.fromiter(self.unpack(items), object, len(items)).reshape(shape)
            case "index", dict():
                return index_from(self.unpack(content))
            case "restored", [recipe, fields]:
                return validated(self.unpack(recipe).restore(self._state(fields)))
            case "class", [name, fields, path]:
                return validated(fitted_class(name, path)(**self._state(fields)))
            case "class", [path, fields]:  # formats 1 and 2 give only the import path
                return self.unpack({"class": [default_name(path), fields, path]})
            case "skops", int():
                self.places.add(self._place)
                return self._foreign(content)
        raise ValueError(f"unknown entry {tag[:40]!r}")

    def _at(self, place: tuple[str, ...], value: Any) -> Any:
        outer, self._place = self._place, self._place + place
        with located(*place):
            unpacked = self.unpack(value)
        self._place = outer
        return unpacked

    def _state(self, fields: Mapping[str, Any]) -> State:
        return {key: self.unpack(value) for key, value in fields.items()}

    def _recipe(self, number: int) -> Recipe:
        if number not in self._built:
            [(role, packed)] = self._recipes[number].items()
            table = from_plain(self.unpack(packed))
            _refuse_grids(table)
            self._built[number] = resolve(table, ROLES[role])
        return self._built[number]


def validated(restored: Any) -> Any:
    if callable(getattr(type(restored), "validate", None)):
        restored.validate()
    return restored


def _refuse_grids(value: Any) -> None:
    """Saving writes grids out, and a forged one could stand for millions of recipes."""
    if isinstance(value, dict) and isinstance(value.get("kind"), str) and "grid" in value:
        raise ValueError("a recipe holds a grid")
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _refuse_grids(item)
