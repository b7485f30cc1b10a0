"""How far each column of some rows is from its profile, as a distance and in words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from combinator.arrays import Floats, Ints
from combinator.data.column import Column
from combinator.data.features import Features
from combinator.data.new_rows import written
from combinator.data.private_text import LevelHash
from combinator.data.profile import (
    MOST_ROWS,
    Profile,
    cells_of,
    counts_at,
    holds_text,
    rows_by_level,
    sample_of,
    unknown_text,
)
from combinator.errors import brief

# In standard errors, chance passes these once in 100 times at most: the Kolmogorov-Smirnov
# distance, and the total variation beyond its mean.
CHANCE_OF_NUMBERS, CHANCE_OF_LEVELS = 1.63, 0.9
SAME = "no clear change"


class Change(NamedTuple):
    distance: float
    words: str


UNKNOWN = Change(np.nan, "not summarised at fit")


def changes(profile: Profile, x: Features) -> Iterator[Change]:
    """One for each of the profile's `positions`."""
    sample = sample_of(x, MOST_ROWS, len(profile.positions))
    cells, error = (
        cells_of(sample, profile.positions),
        (1 / profile.n_rows + 1 / len(sample)) ** 0.5,
    )
    counts, by_level = counts_at(profile.cuts, cells), profile.by_level(x.columns)
    for at, position in enumerate(profile.positions.tolist()):
        column, own = x.columns[position], cells[:, at]
        if holds_text(column):
            new = len(unknown_text(sample, position, own))
            yield _of_levels(profile, at, by_level[at], column, own, new, error)
        else:
            yield _of_numbers(profile, at, counts[at], column, own, error)


def _of_numbers(
    profile: Profile, at: int, counts: Ints, column: Column, cells: Floats, error: float
) -> Change:
    """Each cut parts the rows into lower, higher and missing. The one that differs most counts."""
    known, cuts = cells[~np.isnan(cells)], profile.cuts[at]
    missing = profile.missing[at] / profile.n_rows, 1 - len(known) / len(cells)
    lower = counts / len(cells) - profile.counts[at] / profile.n_rows
    gaps = missing[1] - missing[0]
    distance = float((np.abs(lower) + np.abs(lower + gaps) + abs(gaps)).max() / 2)
    if distance <= CHANCE_OF_NUMBERS * error:
        return UNKNOWN if np.isnan(cuts[0]) and missing[0] < 1 else Change(distance, SAME)
    if 2 * abs(gaps) >= distance or not len(known) or np.isnan(cuts[0]):
        return Change(distance, _shares("missing", *missing))
    moved = counts / len(known) - profile.counts[at] / (profile.n_rows - profile.missing[at])
    fell, rose = moved.max(), -moved.min()
    if 2 * min(fell, rose) > max(fell, rose):
        is_wider = moved.argmax() % len(cuts) <= moved.argmin() % len(cuts)
        return Change(distance, "more spread out" if is_wider else "less spread out")
    way = (("higher", "lower"), ("later", "earlier"))[column.kind == "date"][int(fell > rose)]
    was, now = (_shown(column, own) for own in (cuts[len(cuts) // 2], np.median(known)))
    return Change(distance, way if was == now else f"{way}: median {now}, was {was}")


def _of_levels(
    profile: Profile, at: int, rows: Ints, column: Column, codes: Floats, new: int, error: float
) -> Change:
    """The rows are parted into each common level, the missing, and the rare or new."""
    common = np.flatnonzero(rows)
    was = np.append(rows[common], profile.missing[at]) / profile.n_rows
    now = np.append(rows_by_level(column, codes)[common], np.isnan(codes).sum() - new) / len(codes)
    was, now = np.append(was, max(1 - was.sum(), 0)), np.append(now, max(1 - now.sum(), 0))
    novel = profile.novel[at] / profile.n_rows, new / len(codes)
    distance = float(max(np.abs(now - was).sum() / 2, novel[1] - novel[0]))
    usual = np.sqrt(np.abs(was * (1 - was)) / (2 * np.pi)).sum()
    if distance <= (usual + CHANCE_OF_LEVELS) * error:
        return Change(distance, SAME)
    if 2 * (novel[1] - novel[0]) >= distance:
        return Change(distance, f"{'rare or ' * column.pooled}new levels in {novel[1]:.0%} of rows")
    if 2 * abs(now[-2] - was[-2]) >= distance:
        return Change(distance, _shares("missing", was[-2], now[-2]))
    levels = [column.levels[code] for code in common]
    names = [brief(level) if LevelHash.read(level) is None else "one level" for level in levels]
    most = int((now - was).argmax())
    return Change(distance, _shares([*names, "missing", "rare levels"][most], was[most], now[most]))


def _shares(what: str, was: float, now: float) -> str:
    return f"{what} in {now:.0%} of rows, was {was:.0%}"


def _shown(column: Column, value: float) -> str:
    if column.order:
        return column.order[int(np.clip(round(value), 0, len(column.order) - 1))]
    return written(column, round(value) if column.kind == "date" else float(f"{value:.4g}"))
