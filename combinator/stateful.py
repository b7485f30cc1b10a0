"""The base of whatever is fitted, and so is saved."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias

import attrs

State: TypeAlias = Mapping[str, Any]
"""What a fitted object is saved as: its arrays and plain values, by name."""

INCIDENTAL = {"incidental": True}
"""The metadata of a field that equal fits may differ in, such as their time. The cache skips it."""


class Stateful:
    """A fitted object. It never changes. `cb.load` calls its `validate()`, if it has one.

    Files know a class by its top package and its own name, such as "my_plugin.CurveModel". A class
    that is renamed, or moves to another package, states that former name as its `stored_name`.
    A model that an estimator builds itself, and that no recipe's `fit` returns, states that it is
    not `restored_by_recipe`.
    """

    stored_name: ClassVar[str]
    restored_by_recipe: ClassVar[bool] = True

    def state(self) -> State:
        """JSON values, arrays, recipes and nested fitted objects; by default its attrs fields."""
        kind: type = type(self)
        if not attrs.has(kind):
            raise NotImplementedError(f"{kind.__name__} needs a state() method, or attrs fields")
        return fields_of(self)


def fields_of(value: Any) -> State:
    """The keyword arguments that build an attrs object again."""
    return {f.alias: getattr(value, f.name) for f in attrs.fields(type(value)) if f.init}
