"""A number for each member, given by name or in the members' order."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from combinator.errors import FitError, SpecError, suggest

ByMember: TypeAlias = Mapping[str, float] | tuple[float, ...]


def numbers_of(given: ByMember) -> tuple[float, ...]:
    return tuple(given.values()) if isinstance(given, Mapping) else given


def check_members(given: ByMember, names: Sequence[str], place: str) -> None:
    for name in given if isinstance(given, Mapping) else ():
        if name not in names:
            raise SpecError(f'no member is named "{name}". {suggest(name, names)}', place)
    if len(given) != len(names):
        raise SpecError(
            f"{len(given)} weights cannot serve {len(names)} members. Give each member of a stack "
            "a weight, even if it is 0.",
            place,
        )


def in_order(given: ByMember, names: Sequence[str]) -> Sequence[float]:
    if isinstance(given, Mapping):
        return [given[name] for name in names]
    if len(given) != len(names):
        raise FitError("a member was dropped, so the list no longer fits. Give weights by name.")
    return given
