"""What a member will cost, judged from trial fits on small samples."""

import math
from collections.abc import Iterator
from contextlib import suppress

import attrs
import numpy as np

from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.engine.execution.warning_log import logged_warnings
from combinator.ensembles.stack.sampling import Sampler, sample_of
from combinator.errors import CombinatorError

FEWEST_ROWS = 100
GROWTH = 4
# On a small sample, a fixed cost can hide the part that grows with the rows.
LEAST_POWER = 0.85
ROWS_PREDICTED = 1_000


@attrs.frozen
class Cost:
    """The least that a member takes: the trial fits are given no time.

    fitting, predicting : the seconds of a fit on `rows` rows, and of its prediction for one row.
    stops_early : it would do more if it had the time.
    """

    rows: int
    fitting: float = 0.0
    predicting: float = 0.0
    stops_early: bool = False
    fitting_power: float = 1.0
    predicting_power: float = 0.0

    def seconds(self, rows: int, fits: float, predicted: int) -> float:
        """For so many fits on so many rows, which predict so many in all."""
        ratio = rows / self.rows
        # Unless faster growth was seen, part of the cost may be fixed, and will not shrink.
        power = self.fitting_power if ratio > 1 or self.fitting_power > 1 else 0.5
        fitting = self.fitting * ratio**power
        return float(fits * fitting + predicted * self.predicting * ratio**self.predicting_power)

    def after(self, smaller: "Cost") -> "Cost":
        """With the growth that was seen since a smaller trial."""

        def power(now: float, before: float, least: float, most: float) -> float:
            seen = math.log(now / before, self.rows / smaller.rows) if now and before else least
            return min(max(seen, least), most)

        return attrs.evolve(
            self,
            fitting_power=power(self.fitting, smaller.fitting, LEAST_POWER, 3.0),
            predicting_power=power(self.predicting, smaller.predicting, 0.0, 1.0),
        )


class Trials:
    """One member's trial fits, on ever more rows. Until one succeeds, its `cost` is nothing."""

    def __init__(self, learner: Learner, data: Data, sampler: Sampler) -> None:
        self._learner, self._data, self._sampler = learner, data, sampler
        self._untried = list(_sizes(len(data)))
        self._successes = 0
        self.cost, self.were_made = Cost(len(data)), False

    def extend(self, context: Context, seconds: float) -> None:
        """Go on until the cost is plainly below `seconds`, or a trial would take much of them."""
        self.were_made = True
        while self._untried and self._is_worth_another(context, seconds):
            size = self._untried.pop(0)
            if latest := _trial(self._learner, self._data, self._sampler, context, size):
                self.cost = latest.after(self.cost) if self._successes else latest
                self._successes += 1

    def _is_worth_another(self, context: Context, seconds: float) -> bool:
        if not self._successes:
            return True
        taken = self.cost.seconds(self.cost.rows, 1, ROWS_PREDICTED)
        if 10 * taken * (len(self._data) / self.cost.rows) ** 2 < seconds:
            return False
        if self._successes == 1:  # it also paid for imports and for binning, so it proves little
            return taken < context.seconds_left / 5
        return self.cost.seconds(self._untried[0], 1, ROWS_PREDICTED) < seconds / 8


def _sizes(rows: int) -> Iterator[int]:
    size = FEWEST_ROWS
    yield min(rows, size)
    while 4 * size <= rows:
        size = 2 * size if size == FEWEST_ROWS else min(GROWTH * size, rows // 2)
        yield size


def _trial(
    learner: Learner, data: Data, sampler: Sampler, context: Context, size: int
) -> Cost | None:
    """None if the member fails on so few rows. A real fault shows in its real fit."""
    assert context.deadline is not None
    clock = context.deadline.clock
    apart = attrs.evolve(context.deadline, parent=None, cuts=[], is_shared=True)
    own = context.replace(deadline=apart).child("trial").local().within(0).replace(is_kept=False)
    sample = sample_of(data, sampler.of(np.arange(len(data)), size))
    x = sample_of(data, np.arange(min(len(data), ROWS_PREDICTED))).x
    with suppress(CombinatorError), logged_warnings(relayed=True):
        started = clock()
        fitted = own.fit(learner, sample)
        between = clock()
        fitted.predict(x)
        return Cost(size, between - started, (clock() - between) / len(x), bool(own.cuts))
    return None
