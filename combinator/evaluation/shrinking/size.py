"""What a model costs to predict with, by a measure that no clock or machine changes."""

import pickle
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from combinator.contracts.recipe import Recipe
from combinator.data.lineage import Lineage
from combinator.ensembles.record import Record
from combinator.stateful import Stateful, fields_of

NUMBER_BYTES = 8


def size_of(value: Any) -> int:
    """The bytes of a fitted object's state, less its recipes and its held-out rows."""
    if value is None or isinstance(value, Record | Recipe | Lineage):
        return 0
    if isinstance(value, np.ndarray | np.generic):
        return int(value.nbytes)
    if isinstance(value, int | float):
        return NUMBER_BYTES
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, Mapping | list | tuple):
        return sum(map(size_of, value.values() if isinstance(value, Mapping) else value))
    if isinstance(value, Stateful) and (attrs.has(type(value)) or _has_own_state(value)):
        return size_of(value.state())
    if attrs.has(type(value)):
        return size_of(fields_of(value))
    try:
        return len(pickle.dumps(value))
    except (pickle.PicklingError, AttributeError, TypeError):  # as for a pipeline with a lambda
        return size_of(getattr(value, "__dict__", None))


def _has_own_state(value: Stateful) -> bool:
    return type(value).state is not Stateful.state
