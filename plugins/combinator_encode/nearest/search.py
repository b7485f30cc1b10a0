"""A search for the nearest rows whose cost hardly grows with their number.

The rows are cut into cells, and only the cells with the nearest centres are searched. That is exact
up to `PROBES` × `CELL_ROWS` rows, and beyond them may miss a neighbour.
"""

import attrs
import numpy as np

from combinator.plugin import Array, Floats, Ints, Stateful, Traced, kernel

CELL_ROWS, PROBES, MOST_ROWS = 128, 16, 65_536
# A key is a squared distance times this, plus a place, so that every runtime breaks ties alike.
PLACES = 2 * MOST_ROWS
NOWHERE = 2**52


@attrs.frozen(eq=False)
class Cells(Stateful):
    """A row's place counts through all the cells. A place that holds no row has a weight of 0.

    centres : (1, axes, cells).
    points : (cells, axes, rows in a cell).
    targets, weight : (places, entries) and (places,).
    """

    centres: Array
    points: Array
    targets: Floats
    weight: Floats

    @classmethod
    def of(cls, points: Array, targets: Floats, weight: Floats) -> "Cells":
        """Of a sample, if the rows are too many. The shuffle keeps their order out of the ties."""
        cells: list[Ints] = [np.random.default_rng(0).permutation(len(points))[:MOST_ROWS]]
        while len(cells[0]) > CELL_ROWS:
            cells = [half for rows in cells for half in _halves(points, rows)]
        places = np.full((len(cells), len(cells[0])), -1)
        for own, rows in zip(places, cells, strict=True):
            own[: len(rows)] = rows
        centres = np.stack([points[rows].mean(axis=0) for rows in cells], axis=1)
        rows = places.ravel()
        return cls(
            np.rint(centres[None]).astype(np.int16),
            np.ascontiguousarray(points[places].transpose(0, 2, 1)),
            targets[rows],
            np.where(rows < 0, 0.0, np.maximum(weight[rows], 1e-100)),
        )

    def validate(self) -> None:
        """The kernel checks no bounds."""
        cells, axes, size = self.points.shape
        if not (
            self.centres.shape == (1, axes, cells)
            and self.points.dtype == self.centres.dtype == np.int16
            and self.weight.shape == self.targets.shape[:1] == (cells * size,)
            and 0 < cells * size <= PLACES
        ):
            raise ValueError("the cells of the nearest rows do not agree in shape")

    def nearest(self, points: Array, count: int) -> tuple[Floats, Ints]:
        """(rows, count) squared distances and places, the nearest first."""
        keys = np.full((len(points), count), NOWHERE)
        _search(points, self.centres, self.points, self.weight, keys)
        return keys // PLACES, keys % PLACES

    def export(self, x: Traced, points: Floats, count: int) -> tuple[Floats, Ints]:
        cells, _, size = self.points.shape
        to_centres = np.square(points[:, :, None] - self.centres[0].astype(float)).sum(axis=1)
        probed = _least(to_centres * PLACES + np.arange(cells), min(PROBES, cells))[1]
        gaps = x.lookup(self.points.astype(float), probed) - points[:, None, :, None]
        places = np.where(self.weight > 0, np.arange(cells * size), float(NOWHERE))
        keys = np.square(gaps).sum(axis=2) * PLACES + x.lookup(places.reshape(cells, -1), probed)
        return _least(keys.reshape(-1, min(PROBES, cells) * size), count)


def _least(keys: Floats, count: int) -> tuple[Floats, Ints]:
    least = np.sort(keys, axis=1)[:, :count]
    squares = np.floor(least / PLACES)
    return squares, (least - squares * PLACES).astype(np.int64)


def _halves(points: Array, rows: Ints) -> list[Ints]:
    """Cut across the axis on which they vary most. The first half is never the smaller."""
    own = points[rows]
    widest = own[:: 1 + len(rows) // 256].var(axis=0).argmax()
    return np.array_split(rows[np.argsort(own[:, widest], kind="stable")], 2)


@kernel
def _search(queries: Array, centres: Array, points: Array, weight: Floats, keys: Array) -> None:
    cells, _, size = points.shape
    squares = np.empty(max(cells, size), np.int32)
    probed = np.empty(min(PROBES, cells), np.int64)
    for row in range(len(queries)):
        _measure(queries[row], centres[0], squares)
        probed[:] = NOWHERE
        for cell in range(cells):
            key = np.int64(squares[cell]) * PLACES + cell
            if key < probed[-1]:
                _insert(key, probed)
        best = keys[row]
        for probe in range(len(probed)):
            near = probed[probe] % PLACES
            first = near * size
            _measure(queries[row], points[near], squares)
            for place in range(size):
                key = np.int64(squares[place]) * PLACES + first + place
                if key < best[-1] and weight[first + place] > 0:
                    _insert(key, best)


@kernel
def _measure(query: Array, points: Array, squares: Array) -> None:
    squares[: points.shape[1]] = 0
    for axis in range(len(points)):
        own, along = query[axis], points[axis]
        for place in range(len(along)):
            gap = np.int16(along[place] - own)
            squares[place] += np.int32(gap) * np.int32(gap)


@kernel
def _insert(key: np.int64, ordered: Array) -> None:
    place = len(ordered) - 1
    while place and ordered[place - 1] > key:
        ordered[place] = ordered[place - 1]
        place -= 1
    ordered[place] = key
