"""Bagging: one learner on many bootstrap draws."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import attrs
import numpy as np

from combinator.combiners.by_learner import as_combiner
from combinator.combiners.combining import check_combiner
from combinator.combiners.fixed_rules import Mean
from combinator.contracts.abilities import HeldOutFit, Request
from combinator.contracts.combiner import Combiner
from combinator.contracts.context import Context
from combinator.contracts.fields import Bounds, Count
from combinator.contracts.learner import Learner, Traits
from combinator.data.dataset import Data
from combinator.ensembles.bag_model import BagModel
from combinator.ensembles.out_of_bag import Draw, combination_of, out_of_bag
from combinator.errors import SpecError, located
from combinator.resampling.draws import draw_blocks, draw_clusters
from combinator.running.fitting import as_learner, check
from combinator.running.refitting import Refits
from combinator.running.runner import each

# With fewer draws, out-of-bag predictions are much worse than the whole bag's.
LEAST_FOR_OUT_OF_BAG = 25
# With fewer groups or blocks, some rows are in nearly every draw.
LEAST_UNITS = 5
DRAWS_IN_BATCH = 5


def _as_bag_combiner(value: object) -> Combiner:
    combiner = as_combiner(value)
    if not isinstance(combiner, Combiner) or combiner.traits.needs_held_out:
        raise SpecError(
            'a bag takes a combiner that learns nothing, such as "mean" or "median". To learn '
            "weights, use a Stack.",
            "combiner",
        )
    return combiner


@attrs.frozen
class Bag(Learner):
    """Fits `learner` on `size` draws with replacement, each `fraction` of the data's size.

    bootstrap : "rows" draws whole groups when there are groups. "blocks" draws runs of `block`
        periods; by default the cube root of their number.
    """

    learner: Learner = attrs.field(converter=as_learner)
    size: Annotated[int, Bounds(1, 1_000_000)] = 100
    combiner: Combiner = attrs.field(default=Mean(), converter=_as_bag_combiner)
    bootstrap: Literal["rows", "blocks"] = "rows"
    block: Count | None = None
    fraction: Annotated[float, Bounds(0, 10, "low")] = 1.0

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.block is not None and self.bootstrap != "blocks":
            raise SpecError('it applies only with bootstrap="blocks".', "block")

    @property
    def traits(self) -> Traits:
        return Traits(weights=True, missing=True, categories=True)

    def check(self, data: Data) -> None:
        if self.bootstrap == "blocks" and data.time is None and data.groups is not None:
            raise SpecError("with groups, blocks need the periods. Pass time= to fit.", "bootstrap")
        periods = len(data) if data.time is None else len(np.unique(data.time))
        if self.block is not None and self.block >= periods:
            raise SpecError(
                f"must be below the {periods} periods, or every draw is the same.", "block"
            )
        for size in (1, self.size):  # out-of-bag rows are combined over any number of members
            check_combiner(self.combiner, [str(number) for number in range(size)], data)
        with located("learner"):
            check(self.learner, data if self.learner.traits.weights else data.replace(weight=None))

    def fit(self, data: Data, context: Context) -> BagModel:
        return self._fit(data, context, keep_record=context.is_outermost)

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        expected_left_out = self.size * math.exp(1 - self.fraction)
        units = len(np.unique(data.origin if data.groups is None else data.groups))
        too_few_units = units < LEAST_UNITS * (self.block or 1)
        if not request.row_by_row or expected_left_out < LEAST_FOR_OUT_OF_BAG or too_few_units:
            return None
        model = self._fit(data, context, keep_record=True)
        assert model.held_out is not None
        return HeldOutFit(model.held_out.ensemble, model)

    def _fit(self, data: Data, context: Context, keep_record: bool) -> BagModel:
        def batch(numbers: range, context: Context) -> list[Draw]:
            return fit_draws(self, data, numbers, keep_record, context)

        step = min(DRAWS_IN_BATCH, math.ceil(self.size / 10))
        batches = [range(n, min(n + step, self.size)) for n in range(0, self.size, step)]
        draws = [draw for drawn in each(context, batch, batches) for draw in drawn]
        combination = combination_of(self.combiner, self.size, data, context)
        model = BagModel(tuple(draw.fitted for draw in draws), combination)
        return out_of_bag(model, draws, self.combiner, data, context) if keep_record else model


def fit_draws(
    bag: Bag, data: Data, numbers: Sequence[int], predict: bool, context: Context
) -> list[Draw]:
    """Fit the draws with these numbers, and `predict` the rows that each left out."""
    if bag.bootstrap == "rows":
        clusters = data.clusters
        units = np.arange(len(data)) if clusters is None else clusters
    else:
        units = data.origin if data.time is None else data.time
    draws = []
    with located("learner"):
        refits = Refits(bag.learner, data, context)
        for number in numbers:
            own = context.child(number, 1 / bag.size)
            rng = own.child("draw").rng()
            if bag.bootstrap == "rows":
                counts = draw_clusters(units, bag.fraction, rng)
            else:
                counts = draw_blocks(units, bag.block, bag.fraction, rng)
            fitted = refits.fit_draw(counts, own)
            left_out = np.flatnonzero((counts == 0) & predict)
            empty = np.empty((0, *data.prediction_shape))
            predictions = fitted.predict(data.x.take(left_out)) if len(left_out) else empty
            draws.append(Draw(fitted, left_out, predictions))
    return draws
