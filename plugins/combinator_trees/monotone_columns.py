"""Reading `monotone` against a table and a target."""

from collections.abc import Mapping

import combinator.plugin as cb


def directions_of(monotone: Mapping[str | int, int], x: cb.Features) -> tuple[int, ...]:
    """1, -1 or 0 for each column."""
    directions = [0] * len(x.columns)
    for key, direction in monotone.items():
        position = _position(key, x)
        if problem := "is listed twice." if directions[position] else _problem(position, x):
            raise cb.SpecError(f'column "{x.names[position]}" {problem}', "monotone")
        directions[position] = direction
    return tuple(directions)


def _position(key: str | int, x: cb.Features) -> int:
    if isinstance(key, str) and key.isdecimal() and key not in x.names:  # as keys are in TOML
        key = int(key)
    try:
        return x.position(key)
    except cb.SpecError as error:
        raise cb.SpecError(error.message, "monotone") from None


def _problem(position: int, x: cb.Features) -> str | None:
    """Why the column cannot be held to an order."""
    column = x.columns[position]
    if column.kind == "category" or column.pooled:
        return "holds levels, which have no order. Give it as numbers, or leave it out."
    has_parts = any(name.startswith(f"{column.name}: ") for name in x.names)
    if column.kind in ("date", "time of day") and has_parts:
        return (
            "stands beside its calendar parts, which would break the order. "
            "Give it as numbers, or fit without Encode."
        )
    return None


def check_two_classes(n_classes: int) -> None:
    if n_classes > 2:
        raise cb.SpecError(
            f"it serves values and two classes, but the target has {n_classes} classes, "
            "which have no order. Leave it unset.",
            "monotone",
        )
