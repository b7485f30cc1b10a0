"""A table as bounded numbers of like size, for learners that measure distances or follow slopes."""

import attrs
import numpy as np

import combinator.plugin as cb

WIDEST = 256
SOFT_LIMIT = 3.0
BLOCK_CELLS = 2**20
ROWS_FOR_SCALES = 8192
ROWS_FOR_AXES = 768
# A normal column's interquartile range, in standard deviations.
NORMAL_RANGE = 1.349
ROUNDING = 4 * np.finfo(float).eps


@attrs.frozen(eq=False)
class Inputs:
    """Scaled numbers, then indicators. It reads no target, and takes NaN and category codes.

    A number is centred on its median, which also fills its missing cells, divided by its
    interquartile range, and softly clipped to ±3. Columns that never vary are left out.

    numbers : the positions of the columns of numbers, each with its `centre` and `factor`.
    marked : for each indicator a column's position. It is 1 where the cell equals its entry in
        `codes`, in which NaN stands for a missing cell.
    axes : (numbers + indicators, width) principal axes if those are too many, or else None.

    Save it as `inputs.state()`, and restore it as `Inputs(**state)`.
    """

    numbers: cb.Ints
    centre: cb.Floats
    factor: cb.Floats
    marked: cb.Ints
    codes: cb.Floats
    axes: cb.Array | None = None

    @classmethod
    def of(cls, x: cb.Features, widest: int = WIDEST) -> "Inputs":
        """At most `widest` inputs for the whole table, shared by all its folds and learners."""
        return x.prepared(("smooth.inputs", widest), lambda whole: _measure(whole, widest))

    @property
    def width(self) -> int:
        """It is 0 if no column varies."""
        return len(self.numbers) + len(self.marked) if self.axes is None else self.axes.shape[1]

    def __call__(self, x: cb.Features) -> cb.Array:
        """(rows, width) 32-bit floats."""
        step = max(1, BLOCK_CELLS // max(1, len(x.columns) + len(self.marked)))
        if len(x) <= step:
            return self._block(x.values)
        inputs = np.empty((len(x), self.width), np.float32)
        for rows in np.split(np.arange(len(x)), range(step, len(x), step)):
            inputs[rows] = self._block(x.take(rows).values)
        return inputs

    def export(self, x: cb.Traced) -> cb.Array:
        return self._block(x.values)

    def state(self) -> cb.State:
        return attrs.asdict(self, recurse=False)

    def _block(self, values: cb.Floats) -> cb.Array:
        with np.errstate(over="ignore"):
            scaled = (values.take(self.numbers, axis=1) - self.centre) * self.factor
        scaled = np.where(np.isnan(scaled), 0.0, scaled)
        scaled = np.minimum(np.maximum(scaled, -1e9), 1e9)
        scaled *= SOFT_LIMIT / np.sqrt(SOFT_LIMIT**2 + scaled * scaled)
        inputs = scaled.astype(np.float32)
        if len(self.marked):
            cells = values.take(self.marked, axis=1)
            marks = (cells == self.codes) | (np.isnan(cells) & np.isnan(self.codes))
            inputs = np.concatenate([inputs, marks], axis=1)
        # In 64 bits, a row's inputs do not depend on the rows that come with it.
        return (
            inputs if self.axes is None else (inputs @ self.axes.astype(float)).astype(np.float32)
        )


def _measure(x: cb.Features, widest: int) -> Inputs:
    order = np.random.default_rng(0).permutation(len(x))
    count = max(ROWS_FOR_AXES, min(ROWS_FOR_SCALES, 8 * BLOCK_CELLS // max(1, len(x.columns))))
    sample = x if len(x) <= count else x.take(order[:count])
    scales, marks = [], []
    for position, (column, cells) in enumerate(zip(x.columns, sample.each_column(), strict=True)):
        known = np.sort(cells[~np.isnan(cells)])
        counts = {np.nan: len(cells) - len(known)}
        if column.kind == "category":
            counts |= dict(enumerate(np.bincount(known.astype(np.intp)).tolist()))
        elif len(known) and (spread := _spread(known)):
            scales.append((position, known[len(known) // 2], 1 / spread))
        marks += [(position, code, n) for code, n in counts.items() if 0 < n < len(cells)]
    commonest = sorted(marks, key=lambda mark: -mark[2])[: 4 * widest]
    numbers, centre, factor = np.array(scales).reshape(-1, 3).T.copy()
    marked, codes, _ = np.array(commonest).reshape(-1, 3).T.copy()
    inputs = Inputs(numbers.astype(np.intp), centre, factor, marked.astype(np.intp), codes)
    if inputs.width <= widest:
        return inputs
    return attrs.evolve(inputs, axes=_axes(inputs(x.take(order[:ROWS_FOR_AXES])), widest))


def _spread(ordered: cb.Floats) -> float:
    """The interquartile range; for a column of mostly one value, a measure from its deviation."""
    low, high, quarter = ordered[0], ordered[-1], len(ordered) // 4
    noise = max(ROUNDING * max(high, -low), 1e-300)
    half_span = high / 2 - low / 2
    if half_span <= noise:
        return 0.0
    if ((ordered == low) | (ordered == high)).all():  # an indicator stays one unit apart
        return float(2 * half_span)
    lower, upper = ordered[quarter], ordered[-1 - quarter]
    if upper - lower > max(ROUNDING * max(upper, -lower), 1e-300):
        return float(upper - lower)
    return float(NORMAL_RANGE * np.std(ordered / half_span) * half_span)


def _axes(sample: cb.Array, count: int) -> cb.Array:
    """The leading principal axes, shrunk so that the inputs' mean variance is at most 1."""
    centred = sample - sample.mean(axis=0, dtype=np.float64)
    squares, vectors = np.linalg.eigh(centred @ centred.T)
    kept = np.flatnonzero(squares > 1e-8 * squares[-1])[::-1][:count]
    axes = centred.T @ (vectors[:, kept] / np.sqrt(squares[kept]))
    variance = squares[kept].sum() / max(1, len(kept) * len(sample))
    return np.asarray(axes / np.sqrt(max(1.0, variance)), dtype=np.float32)
