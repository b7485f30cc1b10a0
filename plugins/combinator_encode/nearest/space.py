"""The space in which rows are near: ranked and partly whitened columns, on a grid."""

import attrs
import numpy as np

from combinator.plugin import Features, Floats, Ints, Stateful, Traced

MOST_COLUMNS, MOST_LEVELS, MOST_AXES = 256, 128, 16
ROWS_MEASURED, KNOTS = 4096, 65
BLOCK_ROWS = 8192
# Coordinates are whole numbers up to this size, so that distances are exact in any runtime.
EDGE = 4095
# An axis is divided by this power of its variance; a half would whiten it fully.
WHITENING = 0.25


@attrs.frozen(eq=False)
class Space(Stateful):
    """It reads no target.

    numbers : the positions of the ranked columns, each with its `knots` and their `ranks`. The
        ranks are centred, and a missing cell has 0.
    marked : for each indicator a column's position. It is 1 where the cell equals its `codes`.
    axes, origin : from the ranks and the indicators to the grid.
    """

    numbers: Ints
    knots: tuple[Floats, ...]
    ranks: tuple[Floats, ...]
    marked: Ints
    codes: Floats
    axes: Floats
    origin: Floats

    @classmethod
    def of(cls, x: Features) -> "Space":
        values = x.take(np.random.default_rng(0).permutation(len(x))[:ROWS_MEASURED]).values
        varied = np.flatnonzero(np.fmax.reduce(values) > np.fmin.reduce(values))
        is_level = np.array([x.columns[position].kind == "category" for position in varied], bool)
        numbers = varied[~is_level]
        numbers = numbers[:: max(1, -(-len(numbers) // MOST_COLUMNS))]
        scales = [_ranks(values[:, position]) for position in numbers]
        knots, ranks = (tuple(scale[side] for scale in scales) for side in (0, 1))
        marks = _commonest_levels(values, varied[is_level])
        space = cls(numbers, knots, ranks, *marks, np.zeros((0, 1)), np.zeros(1))
        inputs = space._inputs(values)
        axes = _axes(inputs)
        return attrs.evolve(space, axes=axes, origin=inputs.mean(axis=0) @ axes)

    def points(self, x: Features) -> Ints:
        """(rows, axes) 16-bit coordinates."""
        points = np.empty((len(x), len(self.origin)), np.int16)
        for start in range(0, len(x), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            points[rows] = self._on_grid(self._inputs(x.values[rows]))
        return points

    def export(self, x: Traced) -> Floats:
        if not len(self.axes):
            return x.repeated(self.origin)
        parts = []
        for position, knots, ranks in zip(self.numbers, self.knots, self.ranks, strict=True):
            given = x.values[:, int(position)]
            cells = np.clip(np.where(np.isnan(given), knots[0], given), knots[0], knots[-1])
            step = np.searchsorted(knots[1:-1], cells, side="right")
            share = (cells - x.lookup(knots, step)) / x.lookup(np.diff(knots), step)
            rank = x.lookup(ranks, step) + share * x.lookup(np.diff(ranks), step)
            parts.append(np.where(np.isnan(given), 0.0, rank))
        if len(self.marked):
            parts.append((x.values.take(self.marked, axis=1) == self.codes).astype(np.float64))
        return self._on_grid(np.column_stack(parts))

    def _inputs(self, values: Floats) -> Floats:
        ranked = np.empty((len(self.numbers), len(values)))
        for place, position in enumerate(self.numbers.tolist()):
            ranked[place] = np.interp(values[:, position], self.knots[place], self.ranks[place])
        ranked[np.isnan(ranked)] = 0.0
        return np.hstack([ranked.T, values[:, self.marked] == self.codes])

    def _on_grid(self, inputs: Floats) -> Floats:
        return np.minimum(np.maximum(np.rint(inputs @ self.axes - self.origin), -EDGE), EDGE)


def _ranks(cells: Floats) -> tuple[Floats, Floats]:
    """Some of the cells, and their ranks. A column of evenly spread cells gets a variance of 1."""
    known = np.sort(cells[~np.isnan(cells)])
    knots = np.unique(known[np.linspace(0, len(known) - 1, KNOTS).astype(np.intp)])
    middle = (np.searchsorted(known, knots) + np.searchsorted(known, knots, "right")) / 2
    return knots, np.sqrt(12) * (middle / len(known) - 0.5)


def _commonest_levels(values: Floats, positions: Ints) -> tuple[Ints, Floats]:
    found = [np.empty((0, 3))]
    for position in positions:
        cells = values[:, position]
        codes, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        found.append(np.column_stack([np.full(len(codes), position), codes, counts]))
    levels = np.concatenate(found)
    levels = levels[np.argsort(-levels[:, 2], kind="stable")[:MOST_LEVELS]]
    return levels[:, 0].astype(np.intp), levels[:, 1].copy()


def _axes(inputs: Floats) -> Floats:
    """The leading principal axes, so long that the rows fill half of the grid."""
    if not inputs.shape[1]:
        return np.zeros((0, 1))
    centred = inputs - inputs.mean(axis=0)
    squares, vectors = np.linalg.eigh(centred.T @ centred)
    kept = np.flatnonzero(squares > 1e-8 * squares[-1])[::-1][:MOST_AXES]
    axes = vectors[:, kept] / squares[kept] ** WHITENING
    return np.asarray(axes * (EDGE / 2 / np.abs(centred @ axes).max()))
