"""What is known about a column, and how it is shown to a learner that needs plain numbers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias
from zoneinfo import ZoneInfo

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.data.private_text import LevelHash, concealed

Level: TypeAlias = str | int | float | bool


@attrs.frozen
class Column:
    """A column as it was read at fit. Nothing here depends on the target.

    levels : text that may be private stands here as its hash, and `codes` finds it by either.
    span : the least and greatest cell, wild ones apart, unless it holds levels.
    reach : a new cell beyond these is far outside the span.
    pooled : rare levels count as missing, so new ones are to be expected. If all are rare, as in
        free text, its kind is "empty". `Features.text` still has them.
    zoned : whether its dates had a time zone; None if only some did.
    zone : the name of that zone, if the column had one for all of its dates.
    offsets : if it had none or a fixed one, the least and most hours that it was ahead of UTC.
    spelling : how text writes its cells: the layout of dates, or the decimal mark of amounts.
    order : the names of periods that have only an order. A cell is read as its place among them.
    length : of the vectors that it holds, which only `Features.vectors` has. Its kind is "empty".

    A model that was saved without these facts has their defaults.
    """

    name: str
    kind: Literal["number", "date", "duration", "time of day", "category", "empty"] = "number"
    levels: tuple[Level, ...] = ()
    fill: float = 0.0  # the median, or the commonest level's code
    has_missing: bool = False
    span: tuple[float, float] | None = None
    reach: tuple[float, float] | None = None
    pooled: bool = False
    zoned: bool | None = None
    zone: str | None = None
    offsets: tuple[float, float] | None = None
    order: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    spelling: str | None = attrs.field(default=None, kw_only=True)
    length: int = attrs.field(default=0, kw_only=True)

    @cached_property
    def codes(self) -> dict[Level, float]:
        codes = {level: float(code) for code, level in enumerate(self.levels)}
        return (
            codes if all(LevelHash.read(level) is None for level in codes) else _HashedCodes(codes)
        )

    @property
    def time_zone(self) -> ZoneInfo | str | None:
        """`zone` in the form that pandas should be given."""
        return None if self.zone is None else zone_named(self.zone)

    def without_private_text(self, cells: Floats, *, pooled: bool) -> "Column":
        """`cells` are the codes of the training rows. Every level keeps its code."""
        if not self.levels:
            return self
        counts = np.bincount(cells[~np.isnan(cells)].astype(np.intp), minlength=len(self.levels))
        return attrs.evolve(self, levels=concealed(self.levels, counts, pooled=pooled))


class _HashedCodes(dict[Level, float]):
    """Text that is no key is looked up again by its hash."""

    def get(self, level: Any, default: Any = None) -> Any:
        code = super().get(level)
        if code is None and isinstance(level, str):
            code = super().get(LevelHash.written(LevelHash.of(level)))
        return default if code is None else code

    def __contains__(self, level: object) -> bool:
        return self.get(level) is not None

    def __missing__(self, level: Level) -> float:
        if (code := self.get(level)) is None:
            raise KeyError(level)
        return float(code)


def zone_named(name: str) -> ZoneInfo | str:
    """Given only the name, pandas 2 knows no summer time after 2037. An offset stays as it is."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError):
        return name


def text_of(level: Level) -> str:
    """A level as `Features.text` writes it. Equal numbers, such as 3 and 3.0, have one text."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


class Derived(NamedTuple):
    """One column of an encoded table, as a function of the column at position `source`.

    "copy" keeps it, "fill" puts `value` in its missing cells, "level" is 1 where its code equals
    `value`, and "missing" is 1 where it is missing.
    """

    source: int
    rule: Literal["copy", "fill", "level", "missing"]
    value: float = 0.0

    def compute(self, cells: Floats) -> Floats:
        if self.rule == "copy":
            return cells
        if self.rule == "fill":
            return np.where(np.isnan(cells), self.value, cells)
        marks = cells == self.value if self.rule == "level" else np.isnan(cells)
        return np.asarray(marks, dtype=np.float64)

    def describe(self, source: Column) -> Column:
        if self.rule == "level":
            return Column(f"{source.name}={source.levels[int(self.value)]}")
        if self.rule == "missing":
            return Column(f"{source.name} is missing")
        return source if self.rule == "copy" else attrs.evolve(source, has_missing=False)


def encoding(columns: Sequence[Column], *, missing: bool, categories: bool) -> list[Derived]:
    """The columns shown to a learner that does or does not take missing cells and categories."""
    derived = []
    for position, column in enumerate(columns):
        if column.kind == "category" and not categories:
            derived += [Derived(position, "level", code) for code in range(len(column.levels))]
            if column.has_missing:
                derived.append(Derived(position, "missing"))
        elif missing:
            derived.append(Derived(position, "copy"))
        else:
            derived.append(Derived(position, "fill", column.fill))
            if column.has_missing:
                derived.append(Derived(position, "missing"))
    return derived
