"""How far a column's ordinary cells go, and which few lie wildly beyond the rest."""

import numpy as np

from combinator.arrays import Floats, Ints

LARGEST = float(np.finfo(np.float64).max)
# A side of the median with this many cells says little about its tail, and its margin doubles.
FEW_IN_TAIL = 20
FEWEST_CELLS = 20
# Up to this many cells at one end may be wild. More are wild only if all hold one value.
MOST_WILD = 10
LARGEST_WILD_SHARE = 0.1
# A wild cell lies at least this many margins beyond the rest. A new row is warned of at one.
WILD_MARGINS = 2.0
# And this many steps between neighbouring values, since a count of 6 may follow zeros and ones.
WILD_STEPS = 20
ROWS_TO_SEE_TAIL = 300
MISSING_CODES = (-99.0, -999.0, -9999.0, -99999.0)


def reach_of(cells: Floats) -> tuple[float, float]:
    """How far ordinary new cells may go, given the sorted cells of the fit."""
    low, high = float(cells[0]) - _margin(-cells[::-1]), float(cells[-1]) + _margin(cells)
    return max(low, -LARGEST), min(high, LARGEST)


def without_wild(cells: Floats) -> Floats:
    """The sorted cells, less the few at each end that lie far beyond the reach of the others."""
    if len(cells) < FEWEST_CELLS:
        return cells
    # Wild cells at one end would hide those at the other, so each end is judged without both.
    trim = max(1, min(MOST_WILD, len(cells) // 20))
    first, last = _count_wild(-cells[::-1], trim), len(cells) - _count_wild(cells, trim)
    coded = int(np.searchsorted(cells, cells[0], "right"))
    if cells[0] in MISSING_CODES and coded <= LARGEST_WILD_SHARE * len(cells) and cells[coded] >= 0:
        first = max(first, coded)
    return cells[first:last]


def resumes(cells: Floats, time: Ints, ordinary: Floats) -> bool:
    """Whether the cells beyond the `ordinary` ones are periods on the far side of a long pause.

    They then run with the time, and have several values at one end, where a missing code has one.
    """
    ends = cells[cells < ordinary[0]], cells[cells > ordinary[-1]]
    falls = np.diff(cells[np.lexsort((cells, time))]) < 0
    return not falls.any() and any(len(np.unique(end)) > 1 for end in ends)


def _count_wild(cells: Floats, trim: int) -> int:
    """How many of the highest sorted cells are wild. The lowest `trim` may be wild too."""
    size = len(cells)
    tied = size - int(np.searchsorted(cells, cells[-1]))
    counts = [tied] if tied > MOST_WILD else range(MOST_WILD, 0, -1)
    for count in counts:
        if count > LARGEST_WILD_SHARE * size:
            continue
        rest = cells[trim : size - count]
        gap, width = float(cells[-count]) - float(rest[-1]), float(rest[-1]) - float(rest[0])
        if 0 < WILD_MARGINS * width < gap:
            # A few skewed cells hardly show how long their tail is, so their lean counts too.
            below = float(rest[len(rest) // 2]) - float(cells[0])
            lean = min(width / 2 / below if below else np.inf, 1 + ROWS_TO_SEE_TAIL / size)
            step = width / np.count_nonzero(np.diff(rest))
            if gap > max(WILD_MARGINS * _margin(rest) * max(lean, 1), WILD_STEPS * step):
                return count
    return 0


def _margin(cells: Floats) -> float:
    """Above sorted cells: their range's width, and more where the tail is long or has few cells."""
    low, high, half = float(cells[0]), float(cells[-1]), len(cells) // 2
    median = float(cells[half] + cells[-1 - half]) / 2
    width = high - low or max(abs(high), 1.0)
    side = cells[np.searchsorted(cells, median, "right") :]
    if not len(side):
        return width
    # The tail begins at the outer twentieth of all cells, or halfway along a short side.
    start = max((len(side) - 1) // 2, len(side) - 1 - len(cells) // 20)
    tail, usual = high - median, float(side[start]) - median
    return max(width, tail * (tail / usual)) * (1 + FEW_IN_TAIL / len(side))


def natural_range(y: Floats) -> tuple[float, float] | None:
    """The limits that a target keeps to: its sign, and a share's whole. None for both signs."""
    if y.min() >= 0:
        is_percentage = y.max() == 100 and np.count_nonzero(y == 100) > 1
        return 0.0, 1.0 if y.max() <= 1 else 100.0 if is_percentage else LARGEST
    return (-LARGEST, 0.0) if y.max() <= 0 else None


def within(values: Floats, limits: tuple[float, float] | None) -> Floats:
    """Two calls are quicker than `np.clip` on one row."""
    return values if limits is None else np.minimum(np.maximum(values, limits[0]), limits[1])
