"""One net for each split, all trained in step and taken at the same step."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

import combinator.plugin as cb
from combinator_smooth.inputs import Inputs
from combinator_smooth.net_layers import Parameters, Pass
from combinator_smooth.net_model import KNOTS, Grid, NetModel, softmax
from combinator_smooth.net_optimiser import Optimiser

CURVES_FOR_EACH = 2
MOST_CURVES = 64
# For each net, or for one that trains alone.
WATCHED_ROWS, WATCHED_ALONE = 2048, 8192
# The held-out loss is measured so many times, and training ends after so many without a gain.
CHECKS, PATIENCE = 20, 8
# Shares of the steps: those in which the pace rises, and the latest, whose weights are averaged.
WARM_UP, AVERAGED = 0.05, 0.05
TIME_FOR_STEPS = 0.85
# Against overconfidence in classes: the share of a label that is spread over all of them, and the
# width of the uniform noise on each input.
SMOOTHING, JITTER = 0.002, 0.3


class Plan(NamedTuple):
    width: int
    depth: int
    steps: int
    batch: int


def train(
    plan: Plan,
    data: cb.Data,
    splits: Sequence[cb.Split],
    context: cb.Context,
    tables: Sequence[cb.Features] = (),
) -> NetModel:
    """The nets at the step where their held-out loss, taken together, was least.

    tables : what the first nets read in place of `data.x`.
    """
    rng, rows = context.rng(), _Rows(data, tables)
    starts = [len(data) * (at + 1) if at < len(tables) else 0 for at in range(len(splits))]
    splits = [cb.Split(s.train + at, s.test + at) for s, at in zip(splits, starts, strict=True)]
    sizes = [plan.width] * plan.depth + [data.n_classes or 1]
    nets = Parameters(len(splits), rows.inputs.width, len(rows.grid.bent), sizes)
    nets.start(rng)
    gradient, average, optimiser = nets.zeros(), nets.zeros(), Optimiser(nets)
    batches = [_batches(split.train, plan.batch, rng) for split in splits]
    watched = _watched(splits, rng)
    least, best, checks, stale = math.inf, rows.model(nets, 0), 0, 0
    for step, done in enumerate(_schedule(plan.steps, context), 1):
        batch = np.stack([next(each) for each in batches])
        forward = rows.forward(nets, batch, rng if data.n_classes else None)
        forward.back(rows.errors(forward.scores, batch), gradient)
        optimiser.step(gradient, pace=min(done / WARM_UP, 1.02 - done))
        average.flat += (nets.flat - average.flat) / max(1.0, AVERAGED * step)
        context.report(done)
        if int(done * CHECKS) > checks:
            checks, stale = int(done * CHECKS), stale + 1
            if (loss := rows.loss(average, *watched)) <= least:
                least, best, stale = loss, rows.model(average, step), 0
            elif stale == PATIENCE:
                break
    return best


def _schedule(steps: int, context: cb.Context) -> Iterator[float]:
    """The share of training done after each step. It hurries so as to end within a time limit."""
    yield 1 / steps  # the first step may compile the kernels, so it is not timed
    seconds = TIME_FOR_STEPS * context.seconds_left
    spare = context.seconds_left - seconds
    for step in range(2, steps + 1):
        done = step / steps
        if seconds < math.inf:
            used = 1 - (context.seconds_left - spare) / seconds if seconds else 1.0
            # A slow start is forgiven, so that an ample limit changes nothing.
            done = min(1.0, max(done, 1.25 * used - 0.25))
        if done == 1 and step < steps:
            context.cut_short(f"trained for {step} of {steps} steps")
        yield done
        if done == 1:
            return


class _Rows:
    """The training rows, as the nets read them, and then the same rows in each of `tables`."""

    def __init__(self, data: cb.Data, tables: Sequence[cb.Features]) -> None:
        self.inputs = Inputs.of(data.x)
        values = [self.inputs(x) for x in (data.x, *tables)]
        self._values = np.concatenate(values) if tables else values[0]
        self.grid = _grid(self.inputs, self._values)
        self._places = None if data.x.is_large else self.grid.places(self._values)
        weight = data.unit_weight / data.unit_weight.mean()
        self._weight, self._n_classes = weight.astype(np.float32), data.n_classes
        self._centre, self._spread, self._y = 0.0, 1.0, data.y
        if not data.n_classes:
            self._centre = float(np.average(data.y, weights=weight))
            offsets = data.y - self._centre
            offsets /= (unit := float(np.abs(offsets).max())) or 1.0
            deviation = math.sqrt(np.average(offsets**2, weights=weight))
            self._spread = unit * deviation
            self._y = (offsets / (deviation or 1.0)).astype(np.float32)
        self._y, self._weight = (np.tile(own, 1 + len(tables)) for own in (self._y, self._weight))

    def forward(
        self, nets: Parameters, rows: cb.Ints, noise: np.random.Generator | None = None
    ) -> Pass:
        inputs = self._values.take(rows, 0)
        if self._places is None:
            flat = self.grid.places(inputs.reshape(rows.size, -1))
            places = flat.reshape(*rows.shape, len(self.grid.bent))
        else:
            places = self._places.take(rows, 0)
        if noise:
            inputs += JITTER * (noise.random(inputs.shape, np.float32) - 0.5)
        return Pass(nets, self.grid.bent, inputs, places)

    def errors(self, scores: cb.Array, rows: cb.Ints) -> cb.Array:
        """The slope of the mean loss by each score."""
        y = self._y[rows][..., None]
        if self._n_classes:
            errors = softmax(scores) - (y == np.arange(self._n_classes)) * np.float32(1 - SMOOTHING)
            errors -= SMOOTHING / self._n_classes
        else:
            errors = scores - y
        return np.asarray(errors * (self._weight[rows] / rows.shape[1])[..., None])

    def loss(self, nets: Parameters, rows: cb.Ints, counted: cb.Array) -> float:
        scores, y = self.forward(nets, rows).scores, self._y[rows][..., None]
        if self._n_classes:
            losses = -np.log(np.take_along_axis(softmax(scores), y, axis=2))
        else:
            losses = (scores - y) ** 2
        return float(np.sum(losses[..., 0] * self._weight[rows], where=counted, dtype=float))

    def model(self, nets: Parameters, step: int) -> NetModel:
        first = nets.weights[0] * nets.all_gates(self.grid.bent)
        weights = first, *(weight.copy() for weight in nets.weights[1:])
        biases = tuple(bias.copy() for bias in nets.biases)
        scale = self._centre, self._spread
        return NetModel(self.inputs, self.grid, nets.curves(), weights, biases, *scale, step)


def _grid(inputs: Inputs, values: cb.Array) -> Grid:
    """Knots along the columns of numbers that have more than two values."""
    numbers = values[:, : len(inputs.numbers) if inputs.axes is None else 0]
    low, high = numbers.min(axis=0), numbers.max(axis=0)
    bent = np.flatnonzero(((numbers > low) & (numbers < high)).any(axis=0))
    bent = np.tile(bent, min(CURVES_FOR_EACH, MOST_CURVES // max(1, len(bent))))
    return Grid(bent, low[bent], (KNOTS - 1) / np.maximum(high - low, 1e-6)[bent])


def _batches(rows: cb.Ints, size: int, rng: np.random.Generator) -> Iterator[cb.Ints]:
    """Shuffled passes over the rows, end to end."""
    waiting = rows[:0]
    while True:
        while len(waiting) < size:
            waiting = np.concatenate([waiting, rng.permutation(rows)])
        yield waiting[:size]
        waiting = waiting[size:]


def _watched(splits: Sequence[cb.Split], rng: np.random.Generator) -> tuple[cb.Ints, cb.Array]:
    """(nets, rows) held-out rows, padded to one length, and which of them are no padding."""
    most = WATCHED_ROWS if len(splits) > 1 else WATCHED_ALONE
    lengths = np.array([min(len(split.test), most) for split in splits])
    counted = np.arange(lengths.max()) < lengths[:, None]
    rows = np.zeros(counted.shape, np.intp)
    rows[counted] = np.concatenate([rng.permutation(each.test)[:most] for each in splits])
    return rows, counted
