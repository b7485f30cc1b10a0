"""A table whose wild cells count as missing."""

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
        return x.holding(self._blanked(x.values))

    def export_features(self, x: Traced) -> Floats:
        return self._blanked(x.values)

    def column_sources(self, x: Features) -> list[int]:
        return list(range(len(x.columns)))

    def _blanked(self, values: Floats) -> Floats:
        return np.where((values < self.lowest) | (values > self.highest), np.nan, values)


def has_wild_cells(x: Features) -> bool:
    fences = x.prepared("fences", _fences)
    return bool(np.any(fences.lowest > -LARGEST) or np.any(fences.highest < LARGEST))


def _fences(x: Features) -> Fences:
    """Each stands halfway from the ordinary cells to the nearest that the span leaves out."""
    lowest, highest = np.full(len(x.columns), -LARGEST), np.full(len(x.columns), LARGEST)
    for position, cells in enumerate(x.values.T):
        low, high = x.columns[position].span or (-LARGEST, LARGEST)
        if (cells < low).any():
            lowest[position] = (low + cells[cells < low].max()) / 2
        if (cells > high).any():
            highest[position] = (high + cells[cells > high].min()) / 2
    return Fences(lowest, highest)
