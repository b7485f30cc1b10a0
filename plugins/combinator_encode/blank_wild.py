"""A table whose wild cells count as missing."""

from functools import partial

import attrs
import numpy as np

from combinator.plugin import Change, Features, Floats, Traced, Wrapper

LARGEST = np.finfo(np.float64).max


@attrs.frozen
class BlankWild(Wrapper):
    """Makes a wild cell, such as -999, a missing one. `Encode` chooses it for you.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on the table without such cells.
    """

    def survey(self, x: Features) -> Change:
        return x.prepared("fences", _fences)


@attrs.frozen(eq=False)
class Fences(Change):
    """lowest, highest : (columns,) a cell beyond them counts as missing, in a new row too."""

    stored_name = "combinator.Fences"

    lowest: Floats
    highest: Floats

    def features(self, x: Features) -> Features:
        if not x.is_large:
            return x.holding(_blanked(self.lowest, self.highest, x.values))
        fenced = np.flatnonzero((self.lowest > -LARGEST) | (self.highest < LARGEST)).tolist()
        return x.replacing({p: partial(_blanked, self.lowest[p], self.highest[p]) for p in fenced})

    def export_features(self, x: Traced) -> Floats:
        return _blanked(self.lowest, self.highest, x.values)

    def column_sources(self, x: Features) -> list[int]:
        return list(range(len(x.columns)))


def _blanked(lowest: Floats, highest: Floats, values: Floats) -> Floats:
    return np.where((values < lowest) | (values > highest), np.nan, values)


def has_wild_cells(x: Features) -> bool:
    fences = x.prepared("fences", _fences)
    return bool(np.any(fences.lowest > -LARGEST) or np.any(fences.highest < LARGEST))


def _fences(x: Features) -> Fences:
    """Each stands halfway from the ordinary cells to the nearest that the span leaves out."""
    lowest, highest = np.full(len(x.columns), -LARGEST), np.full(len(x.columns), LARGEST)
    for position, cells in enumerate(x.each_column()):
        low, high = x.columns[position].span or (-LARGEST, LARGEST)
        if (cells < low).any():
            lowest[position] = (low + cells[cells < low].max()) / 2
        if (cells > high).any():
            highest[position] = (high + cells[cells > high].min()) / 2
    return Fences(lowest, highest)
