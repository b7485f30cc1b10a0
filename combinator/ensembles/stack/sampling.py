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
from combinator.engine.members.guards import recipe_for
from combinator.engine.members.holding_out import has_shortcut
from combinator.engine.resampling.splits import last_folds

FIRST_OF_EACH_CLASS = 3


class Sampler:
    """Nested random samples of the rows. A few of each class come first, so that none is lost."""

    def __init__(self, data: Data, context: Context) -> None:
        self._rank = context.rng().permutation(len(data))
        if (strata := data.strata) is not None:
            order = np.lexsort((self._rank, strata))
            in_class = np.arange(len(data)) - np.searchsorted(strata[order], strata[order])
            self._rank[order[in_class < FIRST_OF_EACH_CLASS]] -= len(data)

    def of(self, rows: Ints, size: int) -> Ints:
        if size >= len(rows):
            return rows
        return np.sort(rows[np.argpartition(self._rank[rows], size)[:size]])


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
        sample = data.take(chosen)
        within = self.within(chosen) if self.keeps_shortcut(learner) else ()
        if not within:
            splits = [Split(sampler.of(train, rows), test) for train, test in self.splits]
            # A number of folds rules out the shortcuts, which would use every row.
            return attrs.evolve(self, cv=2, splits=splits).with_model(learner, sample, context)
        own = attrs.evolve(self, data=sample, splits=within).with_model(learner, sample, context)
        unseen = np.setdiff1d(np.flatnonzero(self.is_held), chosen)

        def with_unseen(on_sample: Floats, predict: Callable[[Features], Floats]) -> Floats:
            every_row = np.full((len(data), *on_sample.shape[1:]), np.nan)
            every_row[chosen] = on_sample
            if len(unseen):
                every_row[unseen] = predict(data.x.take(unseen))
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
