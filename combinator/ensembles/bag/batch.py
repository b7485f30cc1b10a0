"""Some of a bag's draws as one learner, which is what a thread, a worker or the cache is given."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn, cast

import attrs
import numpy as np

from combinator.arrays import Ints
from combinator.contracts.context import Context
from combinator.contracts.draws import Draws
from combinator.contracts.learner import Learner, Model, Traits
from combinator.data.dataset import Data, Problem
from combinator.data.features import Features
from combinator.data.targets import EVERY_TASK
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import recipe_for
from combinator.engine.resampling.draws import draw_runs
from combinator.engine.specs.building import kind_of
from combinator.ensembles.bag.out_of_bag import Drawn
from combinator.ensembles.refits import Refits

# Rows × draws in one call of a learner. It bounds the memory, and the wait for Ctrl-C.
ROWS_AT_ONCE = 50_000


class Units(NamedTuple):
    """What is drawn: runs of `run` among `total` units. `of_row` is None if they are the rows."""

    of_row: Ints | None
    total: int
    run: int
    fraction: float

    def counts(self, numbers: range, context: Context) -> Ints:
        """(draws, rows) how often the draws with these numbers hold each row."""
        seed = context.child("draws").seed
        counts = draw_runs(self.total, self.run, self.fraction, numbers, seed)
        return counts if self.of_row is None else counts.take(self.of_row, axis=1)


@attrs.frozen(eq=False)
class FittedBatch(Model):
    drawn: list[Drawn]

    def predict(self, x: Features) -> NoReturn:
        raise NotImplementedError("a batch predicts only as part of its bag")


@attrs.frozen(eq=False)
class Batch(Learner):
    """The draws with these `numbers`. `predicts` asks for the rows that each left out."""

    learner: Learner
    units: Units
    numbers: range
    predicts: bool

    @property
    def kind(self) -> str:  # type: ignore[override]
        return kind_of(self.learner)

    @property
    def traits(self) -> Traits:
        spreads = self.learner.traits.spreads
        return Traits(
            tasks=EVERY_TASK, weights=True, missing=True, categories=True, spreads=spreads
        )

    def fit(self, data: Data, context: Context) -> FittedBatch:
        context = context if self.traits.spreads else context.local()
        learner = recipe_for(self.learner, data)
        refits, drawn = Refits(learner, data, context), []
        for piece in pieces(self.numbers, at_once(data)):
            own = [context.child(number, 1 / len(self.numbers)) for number in piece]
            drawn.append(_fit_draws(refits, self.units.counts(piece, context), self.predicts, own))
            if not context.seconds_left:
                break
        if sum(len(some.fitted) for some in drawn) < len(self.numbers):
            context.cut_short("made fewer draws")
        return FittedBatch(drawn)


def _fit_draws(refits: Refits, counts: Ints, predict: bool, own: Sequence[Context]) -> Drawn:
    data = refits.data
    if refits.prepared:
        problem = Problem(data.y, refits.unit_weight, None, data.n_classes, target=data.target)
        seeds = np.array([part.seed for part in own])
        if together := refits.prepared.fit_draws(Draws(problem, counts, seeds, predict)):
            for part in own:
                part.report(1.0)
            left_out = [np.flatnonzero((drawn == 0) & predict) for drawn in counts]
            return Drawn(cast(Sequence[Fitted], together.models), left_out, together.predictions)
    fitted = []
    for drawn, part in zip(counts, own, strict=True):
        fitted.append(refits.fit_draw(drawn, part))
        if not part.seconds_left:
            break
    counts = counts[: len(fitted)]
    return _predicted(fitted, counts, data) if predict else Drawn(fitted, [], np.empty(0))


def _predicted(fitted: Sequence[Fitted], counts: Ints, data: Data) -> Drawn:
    """With each draw's predictions for the rows that it left out."""
    left_out = [np.flatnonzero(drawn == 0) for drawn in counts]
    predictions = [
        member.predict(data.x.take(rows))
        for member, rows in zip(fitted, left_out, strict=True)
        if len(rows)
    ]
    empty = np.empty((0, *data.prediction_shape))
    return Drawn(fitted, left_out, np.concatenate([empty, *predictions]))


def at_once(data: Data) -> int:
    return max(1, ROWS_AT_ONCE // len(data))


def pieces(numbers: range, size: int) -> list[range]:
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]
