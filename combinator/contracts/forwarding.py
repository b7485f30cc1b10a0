"""How an ability passes through whatever stands around its holder.

Each ability states its own rule, once, so that no wrapper has to know of it.
"""

import functools
from collections.abc import Callable, Collection
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

# What a wrapper may change: the cells, the target's units, or anything by learning from the rows.
Aspect: TypeAlias = Literal["features", "target", "learnt"]
Predicts: TypeAlias = bool | Literal["quantiles"]
Declared = TypeVar("Declared", bound=type)


class Rule(NamedTuple):
    lost_by: frozenset[Aspect]
    predicts: Predicts


RULES: dict[type, Rule] = {}
ABILITIES_BY_METHOD: dict[str, list[type]] = {}


def forwarded(
    *, lost_by: Collection[Aspect] = frozenset(["target"]), predicts: Predicts = False
) -> Callable[[Declared], Declared]:
    """Declare how an ability passes through wrappers.

    Parameters
    ----------
    lost_by : collection of "features", "target" and "learnt"
        A wrapper lacks the ability if it changes the cells, if it changes the target's units, or
        if it learns its change from the training rows.
    predicts : bool or "quantiles"
        The arrays that the ability returns are predictions, so they pass through `output`; or they
        are quantiles, such as bounds, and pass through `output_quantiles`.
    """

    def declare(protocol: Declared) -> Declared:
        if protocol not in RULES:
            for name in methods_of(protocol):
                ABILITIES_BY_METHOD.setdefault(name, []).append(protocol)
        RULES[protocol] = Rule(frozenset(lost_by), predicts)
        return protocol

    return declare


class Ability:
    """The base of an ability that a class declares by inheriting from it.

    A method of the same name is not enough. Wrappers pass the ability on unless they change the
    target; `forwarded` states another rule. A method that takes rows must take them first and name
    them `x`, so that they are changed on the way in. With `is_forwarded=False` no wrapper has the
    ability, and whoever needs it looks inside.
    """

    def __init_subclass__(cls, is_forwarded: bool = True, **options: Any) -> None:
        super().__init_subclass__(**options)
        if is_forwarded and Ability in cls.__bases__:
            forwarded()(cls)


class Forwarding:
    """A learner or model that stands around another, and so has abilities that its class lacks."""

    def offers(self, protocol: type) -> bool:
        own: type = type(self)
        return declares(own, protocol)


def survives(protocol: type, changes: frozenset[Aspect]) -> bool:
    return protocol in RULES and not RULES[protocol].lost_by & changes


@functools.cache
def declares(holder_class: type, protocol: type) -> bool:
    if Ability in protocol.__mro__:
        return protocol in holder_class.__mro__
    return all(callable(getattr(holder_class, name, None)) for name in methods_of(protocol))


def methods_of(protocol: type) -> list[str]:
    return [name for name in vars(protocol) if not name.startswith("_")]
