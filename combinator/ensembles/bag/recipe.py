"""Bagging: one learner on many bootstrap draws."""

import math
from typing import Annotated, Literal

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.bundled.combiners.by_learner import as_combiner
from combinator.bundled.combiners.combining import check_combiner
from combinator.bundled.combiners.fixed_rules import Mean
from combinator.contracts.abilities import CountsFits, HeldOutFit, Request, Split
from combinator.contracts.combiner import Combiner
from combinator.contracts.context import Context, Progress
from combinator.contracts.fields import Bounds, Count
from combinator.contracts.learner import Learner, Traits
from combinator.contracts.lightening import Lightens
from combinator.data.dataset import Data
from combinator.data.targets import EVERY_TASK, Task
from combinator.engine.members.constant import Constant
from combinator.engine.members.guards import as_learner, check, check_rules
from combinator.engine.members.one_fit import teaches_nothing
from combinator.engine.resampling.splits import average_over_folds, inner_splits
from combinator.ensembles.bag.batch import Batch, Units, at_once, pieces
from combinator.ensembles.bag.model import BagModel
from combinator.ensembles.bag.out_of_bag import Drawn, combination_of, out_of_bag
from combinator.ensembles.class_checks import check_classes
from combinator.errors import SpecError, Worded, located

# With fewer draws, out-of-bag predictions are much worse than the whole bag's.
LEAST_FOR_OUT_OF_BAG = 25
# With fewer groups or blocks, some rows are in nearly every draw.
LEAST_UNITS = 5
# A batch of draws is one task for a thread or a worker, and sets the learner up once.
DRAWS_IN_BATCH = 5
# With time, the bag is judged on this many folds, each with a share of its draws.
FOLDS = 5
LEAST_DRAWS_IN_FOLD = 10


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
class Bag(Learner, Lightens, CountsFits):
    """Fits one learner on many draws with replacement, and merges their predictions.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on each draw.
    size : int, default 100
        The number of draws.
    combiner : Combiner or str, default "mean"
        A combiner that learns nothing, such as "mean" or "median".
    bootstrap : {"rows", "blocks"}, default "rows"
        "rows" draws whole groups when there are groups. "blocks" draws runs of periods.
    block : int, optional
        The periods in a block. By default it is the cube root of their number.
    fraction : float, default 1.0
        The size of each draw, as a share of the data's.
    smoothing : float, default 0.0
        For classes: this share of each prediction is replaced by the classes' shares of the
        training rows, so that no class seen there gets probability 0. Values are not smoothed.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[row] for row in range(20)], [3 * row for row in range(20)]
    >>> model = cb.Regressor(cb.Bag("stump", size=3), random_state=0).fit(X, y)
    >>> model.predict_members(X).shape
    (20, 3)
    """

    learner: Learner = attrs.field(converter=as_learner)
    size: Annotated[int, Bounds(1, 1_000_000)] = 100
    combiner: Combiner = attrs.field(default=Mean(), converter=_as_bag_combiner)
    bootstrap: Literal["rows", "blocks"] = "rows"
    block: Count | None = None
    fraction: Annotated[float, Bounds(0, 10, "low")] = 1.0
    smoothing: Annotated[float, Bounds(0, 1, "high")] = attrs.field(default=0.0, kw_only=True)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.block is not None and self.bootstrap != "blocks":
            raise SpecError('it applies only with bootstrap="blocks".', "block")

    @property
    def traits(self) -> Traits:
        own = Traits(weights=True, missing=True, categories=True, spreads=True, fold_cells=True)
        inner = self.learner.traits
        return attrs.evolve(own, tasks=EVERY_TASK, text=inner.text, sparse=inner.sparse)

    def check(self, data: Data) -> None:
        if self.bootstrap == "blocks" and data.time is None and data.groups is not None:
            advice = Worded("Pass time= to fit.", "Give --time.")
            raise SpecError(["with groups, blocks need the periods. ", advice], "bootstrap")
        periods = len(data) if data.time is None else len(np.unique(data.time))
        if self.block is not None and self.block >= periods:
            raise SpecError(
                f"must be below the {periods} periods, or every draw is the same.", "block"
            )
        for size in (1, self.size):  # out-of-bag rows are combined over any number of members
            check_combiner(self.combiner, [str(number) for number in range(size)], data)
        with located("learner"):
            check(self.learner, data if self.learner.traits.weights else data.replace(weight=None))

    def most_fits(self, task: Task, rows: int) -> dict[str, tuple[int, Task]]:
        check_rules(self.replace(learner="constant", block=None), task)
        return {"learner": (self.size, task)}

    def lighter(self, data: Data, repeats: int) -> dict[str, Learner]:
        sizes = (math.ceil(repeats / factor) for factor in (3, 9))
        return {f"{size}_draws": self.replace(size=size) for size in sizes}

    def fit(self, data: Data, context: Context) -> BagModel:
        model = self._fit(data, context, keep_record=context.is_kept)
        if context.is_outermost:
            check_classes(model, {"0": model.draws[0]}, model.held_out, data)
        return model

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        if request.cells:
            return self._hold_out_folds(data, request, context)
        expected_left_out = self.size * math.exp(1 - self.fraction)
        units = len(np.unique(data.units))
        too_few_units = units < LEAST_UNITS * (self.block or 1)
        if not request.row_by_row or expected_left_out < LEAST_FOR_OUT_OF_BAG or too_few_units:
            return None
        model = self._fit(data, context, keep_record=True)
        assert model.held_out is not None
        return HeldOutFit(model.held_out.ensemble, model, row_by_row=True)

    def _hold_out_folds(self, data: Data, request: Request, context: Context) -> HeldOutFit:
        """Out-of-bag rows have shaped the others' cells. So each fold has a small bag."""
        splits = request.splits
        size = min(self.size, max(LEAST_DRAWS_IN_FOLD, self.size // len(splits)))

        def predict(number: int) -> Floats:
            own, (train, test) = request.data_for(data, number), splits[number]
            fold = folds.child(f"fold {number}", 0.5 / len(splits))
            bag = self.replace(size=size)._fit(own.take(train), fold, keep_record=False)
            return bag.predict(own.x.take(test))

        folds = context.within(context.seconds_left / 2)
        parts = folds.map(predict, range(len(splits)))
        model = self._fit(data, context, keep_record=False)
        return HeldOutFit(average_over_folds(parts, splits, len(data)), model)

    def _fit(self, data: Data, context: Context, keep_record: bool) -> BagModel:
        units = self._units(data)
        # Out-of-bag predictions would use later periods, and so flatter a forecast.
        splits = inner_splits(data, FOLDS, context) if keep_record and data.time is not None else []
        forward = [
            self._in_fold(data, split, context.child(f"fold {n}")) for n, split in enumerate(splits)
        ]
        predicts = keep_record and not forward

        def fit_batch(numbers: range) -> list[Drawn]:
            if numbers.start and not context.seconds_left:
                return []
            own = context.replace(progress=Progress(context.progress, len(numbers) / self.size))
            if teaches_nothing(data):  # as an early fold may; `fit` would give no draws
                return Batch(Constant(), units, numbers, predicts).fit(data, own).drawn
            with located("learner"):
                fitted = own.fit(Batch(self.learner, units, numbers, predicts), data)
            drawn: list[Drawn] = fitted.model.drawn
            return drawn

        step = min(max(at_once(data), DRAWS_IN_BATCH), math.ceil(self.size / 10))
        batches = context.map(fit_batch, pieces(range(self.size), step))
        drawn = [some for batch in batches for some in batch]
        draws = tuple(fitted for some in drawn for fitted in some.fitted)
        if len(draws) < self.size:
            context.cut_short(f"stopped after {len(draws):,} of {self.size:,} draws")
        model = BagModel(draws, combination_of(self.combiner, len(draws), data, context))
        if self.smoothing and not data.target.is_number:
            prior = Constant().fit(data, context)
            model = attrs.evolve(model, smoothing=self.smoothing, prior=prior)
        if not keep_record:
            return model
        return out_of_bag(model, forward or drawn, self.combiner, data, context, splits)

    def _in_fold(self, data: Data, split: Split, context: Context) -> Drawn:
        size = min(self.size, max(LEAST_DRAWS_IN_FOLD, self.size // FOLDS))
        own, x = context.within(context.seconds_left / (3 * FOLDS)), data.x.take(split.test)
        draws = self.replace(size=size)._fit(data.take(split.train), own, keep_record=False).draws
        with located("learner"):
            predictions = np.concatenate([draw.predict(x) for draw in draws])
        return Drawn(draws, [split.test] * len(draws), predictions)

    def _units(self, data: Data) -> Units:
        if self.bootstrap == "rows":
            clusters = data.clusters
            total = len(data) if clusters is None else int(clusters.max()) + 1
            return Units(clusters, total, 1, self.fraction)
        time = data.origin if data.time is None else data.time
        periods, period_of = np.unique(time, return_inverse=True)
        block = self.block or max(1, round(len(periods) ** (1 / 3)))
        return Units(period_of, len(periods), min(len(periods), block), self.fraction)
