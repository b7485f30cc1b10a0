"""The members of a stack that suit a table of some size."""

from collections.abc import Collection, Mapping
from typing import Literal, TypeAlias

from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.errors import SpecError, suggest, warn

Size: TypeAlias = Literal["rows", "columns", "rows_per_column", "classes", "levels"]
Limits: TypeAlias = Mapping[str, Mapping[Size, float]]

LONG_ROWS = 500_000


def is_long(data: Data) -> bool:
    """Whether a copy of the table for one member would be a burden. A sparse copy is not."""
    return len(data) > LONG_ROWS and not data.x.is_sparse


def within(
    floors: Limits, ceilings: Limits, members: Mapping[str, Learner], data: Data
) -> dict[str, Learner]:
    rows, columns = len(data), len(data.x.columns)
    sizes: dict[Size, float] = {
        "rows": rows,
        "columns": columns,
        "rows_per_column": rows / max(columns, 1),
        "classes": data.n_classes,
        "levels": max((len(column.levels) for column in data.x.columns), default=0),
    }
    kept = {
        name: member
        for name, member in members.items()
        if all(sizes[size] <= most for size, most in ceilings.get(name, {}).items())
        and all(sizes[size] >= least for size, least in floors.get(name, {}).items())
    }
    if not kept:
        shape = f"{rows:,} rows and {columns:,} columns"
        advice, place = ("Raise", "skip_above") if ceilings else ("Lower", "skip_below")
        raise SpecError(f"every member is skipped on {shape}. {advice} a limit.", place)
    return kept


def warn_of_unknown_names(limits: Mapping[str, Collection[str]], members: Collection[str]) -> None:
    """It is no error, since the name may be that of a member which was deleted from a spec."""
    for argument, names in limits.items():
        for name in names:
            if name not in members:
                warn(
                    f'{argument} names "{name}", which is no member of the stack, so that limit '
                    f"does nothing. Correct the name or remove it. {suggest(name, members)}"
                )
