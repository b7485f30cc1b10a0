"""Fitted objects as JSON, with their arrays, recipes and foreign objects set aside."""

import datetime
import json
import math
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array
from combinator.contracts.abilities import ability
from combinator.contracts.recipe import Adapted, Recipe
from combinator.engine.members.fitted import Fitted
from combinator.engine.registry.plugins import HOOKS
from combinator.engine.specs.plain import refuse_foreign, to_plain
from combinator.ensembles.spread.pending import Pending
from combinator.errors import CombinatorError, SpecError, located
from combinator.estimators.result import Result
from combinator.saving.arrays import is_plain
from combinator.saving.class_names import import_path, stored_name
from combinator.saving.foreign import dump_foreign
from combinator.saving.records import NAMES, PLACES, SHARED
from combinator.saving.restorers import restorer
from combinator.saving.row_labels import index_state, without_private_labels
from combinator.stateful import Stateful, fields_of


class Packer:
    """Packs one model. Whatever is used twice is set aside once.

    store : what to make of a foreign object.
    places : for each array, the names of the fields and keys that led to it.
    libraries : the modules that its learners wrap.
    """

    def __init__(self, store: Callable[[Any], Any] = dump_foreign) -> None:
        self._store = store
        self.arrays: list[Array] = []
        self.places: list[tuple[str, ...]] = []
        self._place: tuple[str, ...] = ()
        self.recipes: dict[str, int] = {}
        self.shared: list[Any] = []
        self.foreign: list[Any] = []
        self.libraries: set[str] = set()
        self._seen: dict[int, tuple[object, Any]] = {}  # holds each object, so no id is reused
        self._owner: Fitted | None = None

    def pack(self, value: Any) -> Any:
        try:
            return self._tagged(value)
        except CombinatorError:
            raise
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
            raise SpecError(f"its {type(value).__name__} cannot be saved ({problem}).") from error

    def _tagged(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind is list:
            return [self.pack(item) for item in value]
        if kind is tuple:
            return {"tuple": self.pack(list(value))}
        if kind is datetime.date:
            return {"date": value.isoformat()}
        if kind is datetime.datetime:
            return {"datetime": value.isoformat()}
        if kind is pd.Timestamp:
            return {"timestamp": value.isoformat()}
        if kind is bytes:
            return {"bytes": self.pack(np.frombuffer(value, np.uint8))}
        if isinstance(value, np.generic):
            return {"scalar": self.pack(np.asarray(value))}
        if kind is np.ndarray and value.dtype == object:
            return {"objects": [list(value.shape), self.pack(value.ravel().tolist())]}
        if kind is Pending:
            return self.pack(value.spread)
        if kind in NAMES and kind not in SHARED:
            return self._record(value)
        if isinstance(value, pd.Index):
            return {"index": self.pack(index_state(value))}
        if isinstance(value, Stateful):
            return self._stateful(value)
        if isinstance(value, Mapping):
            return {"map": [self._entry(key, item) for key, item in value.items()]}
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._set_aside(value)
        return self._seen[id(value)][1]

    def _set_aside(self, value: Any) -> dict[str, int]:
        if type(value) is np.ndarray and is_plain(value.dtype):
            self.arrays.append(value)
            self.places.append(self._place)
            return {"array": len(self.arrays) - 1}
        if type(value) in SHARED:
            self.shared.append(self._record(value))
            return {"shared": len(self.shared) - 1}
        if isinstance(value, Recipe):
            [role] = [role.__name__.lower() for role in HOOKS if isinstance(value, role)]
            self.libraries.add(getattr(type(value), "library", ""))
            text = json.dumps({role: self.pack(to_plain(value, _as_it_came))})
            return {"recipe": self.recipes.setdefault(text, len(self.recipes))}
        self.foreign.append(self._store(value))
        return {"skops": len(self.foreign) - 1}

    def _record(self, record: Any) -> dict[str, Any]:
        name, outer, fields = NAMES[type(record)], self._owner, {}
        if isinstance(record, Fitted):
            self._owner = record
        if isinstance(record, Result) and record.index is not None:
            record = attrs.evolve(record, index=without_private_labels(record.index))
        for key, value in fields_of(record).items():
            with located(*PLACES.get((name, key), ())):
                fields[key] = self._under(key, value)
        self._owner = outer
        return {"record": [name, fields]}

    def _entry(self, key: Any, item: Any) -> list[Any]:
        with located(str(key)):
            return [self.pack(key), self._under(str(key), item)]

    def _under(self, name: str, value: Any) -> Any:
        self._place = (*(outer := self._place), name)
        packed = self.pack(value)
        self._place = outer
        return packed

    def _stateful(self, value: Stateful) -> dict[str, Any]:
        state = value.state()
        fields = {key: self._under(key, item) for key, item in state.items()}
        if self._owner and (recipe := restorer(value, state, self._owner)):
            return {"restored": [self.pack(recipe), fields]}
        return {"class": [stored_name(type(value)), fields, import_path(type(value))]}


def _as_it_came(value: Any) -> Any:
    if not isinstance(value, Recipe):
        return value
    adapted = ability(value, Adapted)
    return adapted.original() if adapted else refuse_foreign(value)
