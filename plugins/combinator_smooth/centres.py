"""What `metric_kernel` and `gp` share: weighted sums of a kernel around some training rows."""

import math
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self, TypeAlias, TypeVar

import attrs
import numpy as np
from scipy import linalg

import combinator.plugin as cb
from combinator_smooth.inputs import Inputs

# Blocks of this many kernel values stay in the processor's cache.
# The last slope is measured over this share of the way that it is followed.
LOOK_BACK = 0.2
BLOCK_CELLS = 2**17
LEAST_BLOCK_ROWS = 32
LEAST_WEIGHT = 1e-12
# So many centres are solved for in a few milliseconds, whatever the time limit.
FEW_CENTRES = 512

Learnt = TypeVar("Learnt")
RowCount: TypeAlias = Annotated[int, cb.Bounds(2, 16_000)]
# From squared distances, which it may overwrite, to the kernel's values.
Shape: TypeAlias = Callable[[cb.Array], cb.Array]


class Rows(NamedTuple):
    """Training rows: (rows, width) inputs, (rows, outputs) targets, and weights."""

    inputs: cb.Array
    targets: cb.Floats
    weight: cb.Floats

    @classmethod
    def of(cls, data: cb.Data, inputs: Inputs) -> "Rows":
        targets = (
            data.y[:, None] == np.arange(data.n_classes) if data.n_classes else data.y[:, None]
        )
        weight = np.maximum(data.unit_weight, LEAST_WEIGHT)
        return cls(inputs(data.x), targets.astype(np.float64), weight)

    @property
    def ends(self) -> cb.Array:
        """(2, width) the least and greatest of each input."""
        return np.stack([self.inputs.min(axis=0), self.inputs.max(axis=0)])

    def standardised(self) -> tuple["Rows", cb.Floats, float]:
        """These rows with targets of mean 0 and variance 1, then their mean and their spread."""
        first = self.targets[0]
        mean = first + np.average(self.targets - first, axis=0, weights=self.weight)
        largest = float(np.abs(self.targets - mean).max())
        scaled = (self.targets - mean) / (largest or 1.0)
        spread = float(np.sqrt(np.average((scaled**2).mean(axis=1), weights=self.weight)))
        return self._replace(targets=scaled / (spread or 1.0)), mean, spread * largest


def sample_of(data: cb.Data, count: int, context: cb.Context) -> cb.Ints:
    """At most `count` positions, in order. No class is lost."""
    if len(data) <= count:
        return np.arange(len(data))
    waits = context.rng().exponential(size=len(data))
    if data.n_classes:
        waits[np.unique(data.y, return_index=True)[1]] = 0.0
    return np.sort(np.argsort(waits, kind="stable")[:count])


def centre_rows(data: cb.Data, most: int, context: cb.Context) -> cb.Ints:
    """A sample of `most` rows, or of as many as a small trial says that there is time for."""
    count = min(most, len(data))
    if count > FEW_CENTRES and context.seconds_left < math.inf:
        start = time.perf_counter()
        linalg.cholesky(np.eye(FEW_CENTRES) + 1, check_finite=False)
        trials = context.seconds_left / (time.perf_counter() - start)
        if (affordable := max(FEW_CENTRES, int(FEW_CENTRES * trials ** (1 / 3)))) < count:
            context.cut_short("was fitted on fewer rows")
            count = affordable
    return sample_of(data, count, context)


def in_folds(
    search: Callable[[cb.Data, cb.Context], Learnt],
    fit: Callable[[cb.Data, Learnt, cb.Context], "KernelSum"],
    data: cb.Data,
    splits: Sequence[cb.Split],
    context: cb.Context,
) -> tuple[list[Learnt], cb.Floats]:
    """What each fold learnt from its own training rows, and the (rows, outputs) held-out sums."""
    share = 1 / (len(splits) + 1)  # the final model takes about as long as a fold
    folds = context.within(context.seconds_left * (1 - share))

    def fit_fold(number: int) -> tuple[Learnt, cb.Floats]:
        own = folds.child(f"fold {number}", share).replace(is_kept=False)
        train, test = (data.take(rows) for rows in splits[number])
        learnt = search(train, own.within(own.seconds_left / 2))
        sums = fit(train, learnt, own).sums(test.x)
        own.report(1.0)
        return learnt, sums

    learnt, parts = zip(*folds.map(fit_fold, range(len(splits))), strict=True)
    return list(learnt), cb.average_over_folds(parts, splits, len(data))


def as_rows(points: cb.Array) -> cb.Array:
    """`as_rows(a) @ as_columns(b)` holds the squared distances between the rows of a and b."""
    padded = np.empty((len(points), points.shape[1] + 2), points.dtype)
    padded[:, 0], padded[:, 1], padded[:, 2:] = np.vecdot(points, points), 1, points
    return padded


def as_columns(points: cb.Array) -> cb.Array:
    padded = np.empty((points.shape[1] + 2, len(points)), points.dtype)
    padded[0], padded[1], padded[2:] = 1, np.vecdot(points, points), -2 * points.T
    return padded


def factor(points: cb.Array, shape: Shape, noise: cb.Floats) -> cb.Array:
    """The lower Cholesky factor of the kernel matrix with `noise` added to its diagonal."""
    rows, columns, count = as_rows(points), as_columns(points), len(points)
    step = max(LEAST_BLOCK_ROWS, BLOCK_CELLS // count)
    (cholesky,) = linalg.get_lapack_funcs(["potrf"], [points])
    matrix = np.zeros((count, count), points.dtype)
    # Rounding can leave the matrix of nearly equal rows without a factor, until it has more noise.
    for jitter in (0.0, *(np.finfo(points.dtype).eps * count * 10.0 ** np.arange(8))):
        for start in range(0, count, step):
            some = slice(start, start + step)
            matrix[some, start:] = shape(rows[some] @ columns[:, start:])
        matrix.flat[:: count + 1] += noise + jitter
        lower, failed = cholesky(matrix.T, lower=True, overwrite_a=True, clean=False)
        if not failed:
            return np.asarray(lower)
    raise cb.FitError("the kernel matrix has no Cholesky factor.")


def solve(lower: cb.Array, targets: cb.Floats) -> cb.Array:
    (solver,) = linalg.get_lapack_funcs(["potrs"], [lower])
    return np.asarray(solver(lower, targets.astype(lower.dtype), lower=True)[0])


@attrs.frozen(eq=False)
class KernelSum(cb.Model, cb.Exports):
    """mean + kernel(distances from `inputs(x) @ transform` to the centres) @ coefficients.

    transform : (inputs, axes).
    centres : (centres, axes) 32-bit floats.
    coefficients : (centres, outputs), and `mean` is (outputs,).
    ends : (2, inputs) the least and greatest of each among the centres, beyond which the sum
        follows its last slope and levels off. With None it falls back to the mean, as kernels do.
    """

    inputs: Inputs
    transform: cb.Floats
    centres: cb.Array
    coefficients: cb.Floats
    mean: cb.Floats
    ends: cb.Array | None = attrs.field(default=None, kw_only=True)

    @staticmethod
    def shape(squares: cb.Array) -> cb.Array:
        raise NotImplementedError

    @classmethod
    def restore(cls, state: cb.State) -> Self:
        fields: dict[str, Any] = {**state, "inputs": Inputs(**state["inputs"])}
        return cls(**fields)

    def state(self) -> cb.State:
        return {**super().state(), "inputs": self.inputs.state()}

    def predict(self, x: cb.Features) -> cb.Floats:
        return self.sums(x)[:, 0]

    def export(self, x: cb.Traced) -> cb.Floats:
        return self._traced_sums(x)[:, 0]

    def _traced_sums(self, x: cb.Traced) -> cb.Floats:
        def at(points: cb.Floats) -> cb.Floats:
            squares = -2 * points @ self.centres.T + self._columns[1]
            squares += np.vecdot(points, points)[:, None]
            return self.shape(squares) @ self.coefficients + self.mean

        inputs = self.inputs.export(x)
        if self.ends is None:
            return at(inputs @ self.transform)
        return self._extended(inputs, np.clip(inputs, self.ends[0], self.ends[1]), at)

    def sums(self, x: cb.Features) -> cb.Floats:
        """(rows, outputs)."""
        inputs = self.inputs(x)
        sums = self._sums_at(inputs @ self.transform)
        if self.ends is not None:
            nearest = np.minimum(np.maximum(inputs, self.ends[0]), self.ends[1])
            if np.count_nonzero(is_beyond := nearest != inputs):
                rows = is_beyond.any(axis=1)
                sums[rows] = self._extended(inputs[rows], nearest[rows], self._sums_at)
        return sums

    def _sums_at(self, points: cb.Floats) -> cb.Floats:
        return self.by_blocks(points, lambda likeness: likeness @ self.coefficients) + self.mean

    def _extended(
        self, inputs: cb.Array, nearest: cb.Array, at: Callable[[cb.Floats], cb.Floats]
    ) -> cb.Floats:
        """Onward from the nearest inputs within the ends, for at most one length of the kernel."""
        edge = nearest @ self.transform
        onward = inputs @ self.transform - edge
        onward = onward / np.sqrt(1 + np.vecdot(onward, onward))[:, None]
        last = at(edge)
        return last + (last - at(edge - LOOK_BACK * onward)) / LOOK_BACK

    def by_blocks(
        self, points: cb.Floats, function: Callable[[cb.Array], cb.Floats], cells: int = BLOCK_CELLS
    ) -> cb.Floats:
        """A function of the points' kernel values, which are never all held at once."""
        rows = as_rows(points)
        step = max(LEAST_BLOCK_ROWS, cells // len(self.centres))
        if len(rows) <= step:
            return function(self.shape(rows @ self._columns))
        blocks = np.split(rows, range(step, len(rows), step))
        return np.concatenate([function(self.shape(block @ self._columns)) for block in blocks])

    @cached_property
    def _columns(self) -> cb.Floats:
        """In 64 bits, since a short distance is the difference of two long ones."""
        return as_columns(self.centres.astype(np.float64))
