"""A member that learns from a sample of the rows, and is judged on all that are held out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, Mask
from combinator.contracts.abilities import HeldOutFit, Split
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.ranges import MOST_WILD
from combinator.data.wild_cells import wild_cells
from combinator.engine.members.guards import recipe_for
from combinator.engine.members.holding_out import has_shortcut
from combinator.engine.resampling.splits import last_folds
from combinator.ensembles.stack.sizes import is_long

FIRST_OF_EACH_CLASS = 3


class Sampler:
    """Nested random samples of the rows. A few of each class come first, so that none is lost."""

    def __init__(self, data: Data, context: Context) -> None:
        self._rank = context.rng().permutation(len(data)).astype(np.min_scalar_type(-len(data) - 1))
        if (strata := data.strata) is not None:
            order = np.lexsort((self._rank, strata))
            in_class = np.arange(len(data)) - np.searchsorted(strata[order], strata[order])
            self._rank[order[in_class < FIRST_OF_EACH_CLASS]] -= len(data)

    def of(self, rows: Ints, size: int) -> Ints:
        if size >= len(rows):
            return rows
        return np.sort(rows[np.argpartition(self._rank[rows], size)[:size]])


def sample_of(data: Data, rows: Ints) -> Data:
    """These rows. Those of a long table stand alone, so that nothing is prepared for the rest."""
    sample = data.take(rows)
    if not is_long(data):
        return sample
    assert sample.x.rows is not None
    # The table keeps some wild cells, so that a member reads them as the others do.
    wild = [each.rows[:MOST_WILD] for each in wild_cells(data.x)]
    x = data.x.whole().take(np.concatenate([sample.x.rows, *wild])).alone()
    return sample.replace(x=x.take(np.arange(len(rows))) if wild else x)


def placed(own: HeldOutFit, rows: Ints, n_rows: int) -> HeldOutFit:
    """Predictions for these rows of a longer table, with NaN on its other rows."""
    votes = None if own.votes is None else on_all_rows(own.votes, rows, n_rows)
    return attrs.evolve(own, predictions=on_all_rows(own.predictions, rows, n_rows), votes=votes)


def on_all_rows(values: Floats, rows: Ints, n_rows: int) -> Floats:
    every_row = np.full((n_rows, *values.shape[1:]), np.nan)
    every_row[rows] = values
    return every_row


@attrs.frozen(eq=False)
class HoldOutPlan:
    """How one stack holds its rows out. Without `splits`, members are only fitted."""

    data: Data
    cv: Any
    splits: Sequence[Split]
    row_by_row: bool

    @property
    def is_held(self) -> Mask:
        if self.cv == "loo" and self.splits:  # building every split would take rows² steps
            return np.ones(len(self.data), bool)
        is_held = np.zeros(len(self.data), bool)
        for _, test in self.splits:
            is_held[test] = True
        return is_held

    @property
    def n_predicted(self) -> int:
        """The rows that the folds hold out, each counted as often as it is."""
        if self.cv == "loo" and self.splits:
            return len(self.data)
        return sum(len(test) for _, test in self.splits)

    @property
    def fits(self) -> Ints | None:
        return last_folds(self.splits, len(self.data))

    def row_by_row_among(self, members: Mapping[str, Learner]) -> tuple[str, ...]:
        """All of them if each row has a fold of its own. A shortcut's result says if it is."""
        return tuple(members) if len(self.splits) == len(self.data) else ()

    def has_shortcut(self, learner: Learner) -> bool:
        return self.cv in ("auto", "loo") and has_shortcut(
            recipe_for(learner, self.data), self.splits
        )

    def is_in_folds(self, learner: Learner) -> bool:
        """Whether its held-out predictions are sure to be neither leave-one-out nor out-of-bag."""
        if not (self.row_by_row and self.data.time is None and self.has_shortcut(learner)):
            return True
        return not recipe_for(learner, self.data).traits.row_by_row

    def keeps_shortcut(self, learner: Learner) -> bool:
        """Whether its model of a sample may honestly predict all the other rows."""
        is_independent = bool(self.splits) and self.data.is_independent
        return is_independent and self.cv == "auto" and self.has_shortcut(learner)

    def held_out(self, learner: Learner, context: Context) -> HeldOutFit:
        """With the final model only if a shortcut gave it."""
        how = {"cv": self.cv, "splits": self.splits, "row_by_row": self.row_by_row}
        own: HeldOutFit = context.hold_out(learner, self.data, **how, refit=False)
        return own

    def with_model(self, learner: Learner, final: Data, context: Context) -> HeldOutFit:
        own, folds = HeldOutFit(np.empty(0), None), len(self.splits)
        if folds:
            own = self.held_out(learner, context.within(context.seconds_left * folds / (folds + 1)))
        model = context.fit(learner, final) if own.model is None else own.model
        return attrs.evolve(own, model=model)

    def on_sample(
        self, learner: Learner, rows: int, sampler: Sampler, context: Context
    ) -> HeldOutFit:
        """Fitted on so many rows, but with a prediction for every row that the stack holds out."""
        data, chosen = self.data, sampler.of(np.arange(len(self.data)), rows)
        sample = sample_of(data, chosen)
        within = self.within(chosen) if self.keeps_shortcut(learner) else ()
        if not within:
            splits = [Split(sampler.of(train, rows), test) for train, test in self.splits]
            # A number of folds rules out the shortcuts, which would use every row.
            plan = attrs.evolve(self, cv=2, splits=splits)
            if not (splits and is_long(data)):
                return plan.with_model(learner, sample, context)
            used = np.unique(np.concatenate([side for split in splits for side in split]))
            plan = attrs.evolve(plan, data=sample_of(data, used), splits=plan.within(used))
            return placed(plan.with_model(learner, sample, context), used, len(data))
        own = attrs.evolve(self, data=sample, splits=within).with_model(learner, sample, context)
        unseen = np.setdiff1d(np.flatnonzero(self.is_held), chosen)

        def with_unseen(on_sample: Floats, predict: Callable[[Features], Floats]) -> Floats:
            every_row = on_all_rows(on_sample, chosen, len(data))
            if len(unseen):
                every_row[unseen] = predict(sample_of(data, unseen).x)
            return every_row

        votes = None if own.votes is None else with_unseen(own.votes, own.model.votes)
        predictions = with_unseen(own.predictions, own.model.predict)
        return attrs.evolve(own, predictions=predictions, votes=votes)

    def within(self, chosen: Ints) -> list[Split]:
        """The folds as positions among these rows."""
        made = (
            Split(*(np.flatnonzero(np.isin(chosen, side)) for side in split))
            for split in self.splits
        )
        return [split for split in made if len(split.train) and len(split.test)]
