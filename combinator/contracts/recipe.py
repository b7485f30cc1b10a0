"""A recipe says what to fit, and a fitted object holds the result."""

import functools
import inspect
import sys
import types
import typing
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

from combinator.contracts.fields import conform
from combinator.contracts.forwarding import Ability, forwarded
from combinator.errors import SpecError, located, suggest
from combinator.stateful import State


class Parameter(NamedTuple):
    """One entry of a recipe's signature: the type that a parameter takes, and its default."""

    annotation: Any = Any
    default: Any = inspect.Parameter.empty

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


class Recipe:
    """A frozen attrs value. Its arguments are checked against their annotations."""

    # The registry name. Only a class that a plugin makes on demand needs to state it.
    kind: ClassVar[str | None] = None
    # Whether a wrapper goes by the name of its `learner`, in messages and among members.
    takes_inner_name: ClassVar[bool] = False

    @classmethod
    def signature(cls) -> Mapping[str, Parameter]:
        """The keyword arguments of the class."""
        recipe_class: type = cls
        return _signature(recipe_class)

    @classmethod
    def check_keys(cls, keys: typing.Iterable[str]) -> None:
        signature = cls.signature()
        for key in keys:
            if key not in signature:
                raise SpecError(f'unknown parameter "{key}". {suggest(key, signature)}', str(key))

    def parameters(self) -> dict[str, Any]:
        """The keyword arguments that build an equal recipe."""
        return {name: getattr(self, name) for name in self.signature()}

    def replace(self, **changes: Any) -> Self:
        self.check_keys(changes)
        return type(self)(**(self.parameters() | changes))

    def restore(self, state: State) -> Any:
        """The fitted object whose `state()` this is.

        By default the state is passed to the class that `fit` is annotated to return.
        """
        fitted_class = typing.get_type_hints(getattr(self, "fit")).get("return")  # noqa: B009
        if not isinstance(fitted_class, type) or inspect.isabstract(fitted_class):
            raise NotImplementedError(
                f"{type(self).__name__} needs a restore(state) method, or a return annotation "
                "on fit that names the class of its result"
            )
        return fitted_class(**state)

    def __attrs_post_init__(self) -> None:
        recipe_class: type = type(self)
        for name, parameter in _signature(recipe_class).items():
            if hasattr(self, name):
                with located(name):
                    value = conform(getattr(self, name), parameter.annotation)
                object.__setattr__(self, name, value)

    def __sklearn_clone__(self) -> Self:
        return self


@forwarded(lost_by=["anything"])
class Adapted(Ability, by_methods=True):
    """A recipe that an adapter made, and that has no name in the registry."""

    def original(self) -> object:
        """An unfitted object from which the adapter makes this recipe again. Saving stores it."""
        raise NotImplementedError


@functools.cache
def _signature(recipe_class: type) -> dict[str, Parameter]:
    return {
        name: Parameter(_annotation(recipe_class, name), parameter.default)
        for name, parameter in inspect.signature(recipe_class).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }


def _annotation(recipe_class: type, name: str) -> Any:
    """Read alone, so that one which names a type-checking import leaves the others checked."""
    for owner in recipe_class.__mro__:
        if name in (written := inspect.get_annotations(owner)):
            alone = types.SimpleNamespace(__annotations__={name: written[name]})
            scope = getattr(sys.modules.get(owner.__module__), "__dict__", {})
            try:
                return typing.get_type_hints(alone, scope, include_extras=True)[name]
            except NameError:
                break
    return Any
