"""Telling when a batch of rows cannot have come from anything like the rows of the fit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from combinator.arrays import Floats
from combinator.data.features import Features
from combinator.data.new_rows import MOST_NAMED
from combinator.data.profile import (
    FEWEST_CELLS,
    Profile,
    cells_of,
    sample_of,
    unknown_text,
)
from combinator.data.schema import Schema
from combinator.errors import DriftWarning, Place, brief, warn_at

CHECKED_ROWS = 500
# Other units make the usual cell at least this many times larger or smaller.
LEAST_FACTOR = 7.0
# They keep the ratio of the quartiles, whose logarithm a trend or a counter shrinks below this.
LEAST_SPREAD = 0.4
# They keep the signs too, unlike the coldest days of a year, which are small for being near 0.
SIGNS_DIFFER = 0.2
# No subset has this share of its cells outside the range of the fit.
OUTSIDE = 0.25
# If that range reaches 0, this share must be smaller than nearly every cell of the fit.
TINY = 0.8
# New levels are no surprise in a column where more of the fit's cells were novel.
MOST_NOVEL = 0.25
# Pooled levels look new too, so one shop's rows may be full of a few of them.
NEW_AMONG_POOLED, FEWEST_NEW_LEVELS = 0.9, 5


class BatchCheck:
    """Looks for what no subset or later stretch of the fit's table would show."""

    def __init__(self, schema: Schema, profile: Profile) -> None:
        self.columns, self.profile = schema.columns, profile
        columns = [schema.columns[position] for position in profile.positions]
        is_amount = [c.kind in ("number", "duration") and not c.order for c in columns]
        self.amounts = np.flatnonzero(np.array(is_amount, bool) & (profile.sizes[:, 0] > 0))
        spans = np.array([columns[at].span or (0, np.inf) for at in self.amounts]).reshape(-1, 2)
        has_floor = (spans[:, 0] > 0) | (spans[:, 1] < 0)
        self.least = np.where(has_floor, np.abs(spans).min(axis=1), profile.sizes[self.amounts, 0])
        self.most, self.small_share = np.abs(spans).max(axis=1), np.where(has_floor, OUTSIDE, TINY)
        # In other columns of levels, each new one is warned of by itself.
        is_pooled = np.array([column.pooled for column in columns], bool)
        is_open = np.isin(profile.positions, schema.read_as_text) | is_pooled
        is_settled = profile.novel < MOST_NOVEL * (profile.n_rows - profile.missing)
        self.texts = np.flatnonzero(is_open & is_settled)

    def warn(self, x: Features) -> None:
        """At most one warning, which leaves out the columns whose cells drew one of their own."""
        positions = self.profile.positions
        sample = sample_of(x, CHECKED_ROWS, len(positions))
        cells = cells_of(sample, positions)
        found = [(p, words) for p, words in self._other_units(cells) if not _has_far_cell(x, p)]
        if not (found := found + list(self._other_levels(sample, cells))):
            return
        (position, problem), *others = found
        if names := [f'"{self.columns[p].name}"' for p, _ in others]:
            listed = ", ".join(names[:MOST_NAMED]) + ", ..." * (len(names) > MOST_NAMED)
            problem += f" Also check {listed}."
        warn_at(Place(column=self.columns[position].name), problem, DriftWarning)

    def _other_units(self, cells: Floats) -> Iterator[tuple[int, str]]:
        sizes = np.abs(cells[:, self.amounts])
        count = (is_sized := sizes > 0).sum(axis=0)
        is_large = (sizes > self.most).sum(axis=0) >= OUTSIDE * count
        is_small = (is_sized & (sizes < self.least)).sum(axis=0) >= self.small_share * count
        for at in np.flatnonzero((is_large | is_small) & (count >= FEWEST_CELLS)):
            cuts, own = self.profile.cuts[self.amounts[at]], cells[:, self.amounts[at]]
            if cuts.any() and abs(_share_negative(own) - _share_negative(cuts)) > SIGNS_DIFFER:
                continue
            low, usual, high = np.quantile(sizes[is_sized[:, at], at], [0.25, 0.5, 0.75]).tolist()
            was_low, was_usual, was_high = self.profile.sizes[self.amounts[at], 1:].tolist()
            factor = usual / was_usual if is_large[at] else was_usual / usual
            if factor >= LEAST_FACTOR and high / low >= (was_high / was_low) ** LEAST_SPREAD:
                yield (
                    int(self.profile.positions[self.amounts[at]]),
                    f"its cells are about {float(f'{factor:.2g}'):,.10g} times "
                    f"{'larger' if is_large[at] else 'smaller'} than at fit, with a usual size of "
                    f"{usual:.4g} in place of {was_usual:.4g}, so these predictions are guesses. "
                    "Check its units, or fit on rows like these.",
                )

    def _other_levels(self, sample: Features, cells: Floats) -> Iterator[tuple[int, str]]:
        for at in self.texts:
            position, codes = int(self.profile.positions[at]), cells[:, at]
            is_pooled, known = self.columns[position].pooled, np.count_nonzero(~np.isnan(codes))
            if 2 * known >= len(codes):
                continue
            new = unknown_text(sample, position, codes)
            if len(new) < FEWEST_CELLS or len(pd.unique(new)) < FEWEST_NEW_LEVELS:
                continue
            if (share := len(new) / (len(new) + known)) > (NEW_AMONG_POOLED if is_pooled else 0.5):
                yield (
                    position,
                    f"{share:.0%} of its cells, such as {brief(new[0])}, hold levels that were "
                    f"{'rare or ' * is_pooled}absent at fit, so these predictions are guesses. "
                    "Check how it is spelt or coded, or fit on rows like these.",
                )


def _share_negative(cells: Floats) -> float:
    return float(np.count_nonzero(cells < 0) / np.count_nonzero(np.abs(cells) > 0))


def _has_far_cell(x: Features, position: int) -> bool:
    if (reach := x.columns[position].reach) is None:
        return False
    cells = x.column(position)
    return bool(((cells < reach[0]) | (cells > reach[1])).any())
