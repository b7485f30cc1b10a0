"""How an ability is declared, and how it passes through whatever stands around its holder.

Every ability is a subclass of `Ability`. It states its own rule, once, so that no wrapper has to
know of it. `Proxy` applies that rule for models, and `Wrapper` for learners.
"""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

# What a wrapper may change: the cells, the target's units, or something by learning from the rows.
Aspect: TypeAlias = Literal["features", "target", "learnt", "anything"]
Predicts: TypeAlias = bool | Literal["quantiles"]
Declared = TypeVar("Declared", bound=type)


class Rule(NamedTuple):
    """row_methods : those of its methods that take rows."""

    lost_by: frozenset[Aspect]
    predicts: Predicts
    row_methods: frozenset[str]


RULES: dict[type, Rule] = {}
ABILITIES_BY_METHOD: dict[str, list[type]] = {}
_HELD_BY_METHODS: set[type] = set()


def forwarded(
    *, lost_by: Collection[Aspect] = frozenset(["target"]), predicts: Predicts = False
) -> Callable[[Declared], Declared]:
    """Declare how an ability passes through wrappers.

    Parameters
    ----------
    lost_by : collection of "features", "target", "learnt" and "anything"
        A wrapper lacks the ability if it changes the cells, if it changes the target's units, or
        if it learns its change from the training rows. With "anything" no wrapper has it, and
        whoever needs it looks inside.
    predicts : bool or "quantiles"
        The arrays that the ability returns are predictions, so they pass through `output`; or they
        are quantiles, such as bounds, and pass through `output_quantiles`.
    """

    def declare(protocol: Declared) -> Declared:
        names = methods_of(protocol)
        if protocol not in RULES:
            for name in names:
                ABILITIES_BY_METHOD.setdefault(name, []).append(protocol)
        row_methods = [name for name in names if _takes_rows(getattr(protocol, name))]
        RULES[protocol] = Rule(frozenset(lost_by), predicts, frozenset(row_methods))
        return protocol

    return declare


class Ability:
    """The base of every ability. A class has an ability by inheriting from it.

    With `by_methods=True` in the ability's class statement, methods of the same names are enough.
    Wrappers pass an ability on unless they change the target; `forwarded` states another rule. A
    method that takes rows must take them first and name them `x`, so that they are changed on the
    way in.
    """

    def __init_subclass__(cls, by_methods: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        if Ability in cls.__bases__:
            forwarded()(cls)
        if by_methods:
            _HELD_BY_METHODS.add(cls)


class Forwarding:
    """A learner or model whose abilities depend on what it holds, and not on its class alone."""

    def offers(self, protocol: type) -> bool:
        own: type = type(self)
        return declares(own, protocol)


def survives(protocol: type, changes: frozenset[Aspect]) -> bool:
    rule = RULES.get(protocol)
    return rule is not None and "anything" not in rule.lost_by and not rule.lost_by & changes


@functools.cache
def declares(holder_class: type, protocol: type) -> bool:
    if protocol not in _HELD_BY_METHODS:
        return protocol in holder_class.__mro__
    return all(callable(getattr(holder_class, name, None)) for name in methods_of(protocol))


def methods_of(protocol: type) -> list[str]:
    return [name for name in vars(protocol) if not name.startswith("_")]


def _takes_rows(method: Any) -> bool:
    return inspect.isfunction(method) and list(inspect.signature(method).parameters)[1:2] == ["x"]
