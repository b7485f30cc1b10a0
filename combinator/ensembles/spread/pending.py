"""A spread that is learnt at first need, so that a fit does not wait for it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.engine.execution.threads import native_limits
from combinator.ensembles.spread.learning import LEAST_ROWS, learn_spread
from combinator.ensembles.spread.model import Spread, inputs_of

MOST_ROWS = 5000


@attrs.frozen(eq=False, slots=False)
class Pending:
    """Holds a copy of some training rows. Saving or pickling it keeps only the spread."""

    errors: Data
    is_category: list[bool]

    @classmethod
    def of(
        cls, data: Data, predictions: Floats, disagreement: Callable[[Ints], Floats] | None = None
    ) -> "Pending | None":
        """From held-out predictions, NaN where there are none; None for classes or few rows."""
        if not data.target.is_number or len(rows := sample_of(data, predictions)) < LEAST_ROWS:
            return None
        sample, own = data.take(rows), predictions[rows]
        among = disagreement(rows) if disagreement else np.zeros(len(rows))
        return cls.on(sample.replace(y=sample.y - own), inputs_of(sample.x, own, among))

    @classmethod
    def on(cls, errors: Data, inputs: Floats) -> "Pending":
        """From rows whose `y` holds their errors, and what `inputs_of` gives for them."""
        is_category = [c.kind == "category" for c in errors.x.columns[: inputs.shape[1] - 2]]
        return cls(errors.replace(x=Features.of(inputs)), is_category)

    @cached_property
    def spread(self) -> Spread | None:
        with native_limits(1):  # the same digits, whenever it is asked for
            return learn_spread(self.errors, self.is_category)

    def __reduce__(self) -> tuple[Any, ...]:
        return settled, (self.spread,)


def sample_of(data: Data, predictions: Floats) -> Ints:
    """The rows that have a prediction. Of too many, the latest, or else some at random."""
    rows = np.flatnonzero(~np.isnan(predictions))
    if len(rows) <= MOST_ROWS:
        return rows
    if data.time is not None:
        return rows[np.argsort(data.time[rows], kind="stable")[-MOST_ROWS:]]
    return np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False)


def settled(spread: Spread | Pending | None) -> Spread | None:
    return spread.spread if isinstance(spread, Pending) else spread
