"""What the wrappers share whose columns are learnt from the target: honest figures, and time."""

import hashlib
import math
import threading
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, cast

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.contracts.abilities import HeldOutFit, Request, Split, ability
from combinator.contracts.context import Context
from combinator.contracts.learner import Model
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.engine.members.proxy import Proxy
from combinator.engine.resampling.cv import folds_of, ordered_by
from combinator.engine.resampling.splits import hold_out_split, inner_splits
from combinator.ensembles.record import Record
from combinator.ensembles.rejudging import Judge, Rejudged
from combinator.ensembles.stack.haste import with_cut
from combinator.ensembles.stack.sampling import Sampler
from combinator.ensembles.wrappers.change import Change, as_features
from combinator.ensembles.wrappers.wrapped import Wrapped
from combinator.ensembles.wrappers.wrapper import Wrapper

REMEMBERED = 32  # enough for the folds of a stack inside those of `evaluate`
JUDGING, JUDGING_FOLDS = "judging", 5
# Of a time limit. A member of a stack may take more than its own time, since all share its scores.
OWN_SHARE, MEMBERS_SHARE = 0.5, 2.0
# Work that takes less is never cut.
LEAST_SECONDS = 0.2
FEWEST_ROWS = 500
# A stack scores once for all folds, if scores in each would take more than this share of its time.
IN_FOLDS_SHARE, LEAST_FOR_HASTE = 0.2, 0.3
PENALTIES_TRIED = 3


@attrs.frozen
class CrossFitted(Wrapper):
    """The base of a wrapper whose columns are learnt from the other rows' targets.

    A row that an ensemble inside holds out has then shaped the rows that it is fitted on. This
    base makes that ensemble's held-out figures again, honestly. It also learns once for all the
    members of a stack, and keeps to a time limit. A subclass defines `costs`, `learn_by` and
    `for_all_rows`, and has no settings that change what it learns.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on the changed rows.
    """

    @abstractmethod
    def costs(self, data: Data) -> list[tuple[float, float]]:
        """For each way to learn the change, from the most thorough to the cheapest, two times.

        They are the seconds on an ordinary core to read the cells once, and to fit one penalty.
        """

    @abstractmethod
    def learn_by(
        self, data: Data, way: int, may_search: Callable[[], bool], context: Context
    ) -> Change:
        """Learn in this way of `costs`. `may_search` says if there is time for another penalty."""

    @abstractmethod
    def for_all_rows(self, learnt: Any, x: Features, split: Split) -> Change:
        """What the split's training rows taught, with all other rows of `x` taken as new ones."""

    def learn(self, data: Data, context: Context) -> Change:
        # The members of a stack ask for the same rows one after another.
        known, lock = data.x.prepared(type(self), _nothing_known)
        with lock:
            own = known.setdefault(_rows_key(data), (threading.Lock(), []))
            if len(known) > REMEMBERED:
                del known[next(iter(known))]
        with own[0]:
            # What was cut short serves only those who are as short of time.
            if not own[1] or (own[1][-1][1] and own[1][-1][2] < context.seconds_left / 4):
                timed = context.within(context.seconds_left)
                learnt = self._in_time(data, timed)
                own[1].append((learnt, timed.cuts, max(context.seconds_left, LEAST_SECONDS)))
            change: Change = own[1][-1][0]
            for cut in own[1][-1][1]:
                context.cut_short(cut)
        return change

    def apart(self, split: Split) -> Wrapper:
        """This wrapper, but learning only from the training rows of one split."""
        return _Apart(self.learner, self, split)

    def hold_out_in_folds(
        self,
        data: Data,
        request: Request,
        context: Context,
        aligned: Callable[[Any, Any], Change | None],
    ) -> HeldOutFit | None:
        """The learner's shortcut, with each fold's columns learnt from its training rows alone.

        `aligned(of_fold, of_all_rows)` is the first change with the columns of the second, or None
        if it cannot have them. New rows get the columns that all rows taught.
        """
        if not (request.splits and self.learner.traits.fold_cells):
            return None
        context = context if self.traits.spreads else context.local()
        whole, cells = self.learn(data, context.child("change")), []
        for split in request.splits:
            own = aligned(self.apart(split).learn(data, context.child("change")), whole)
            if own is None:
                return None
            cells.append(as_features(own.training_features(data.x), data.x).values)
        posed, around = self._posed_by(whole, data)
        return self._held_out_fit(posed, around, attrs.evolve(request, cells=tuple(cells)), context)

    def fit(self, data: Data, context: Context) -> Model:
        if not context.is_outermost:
            return self._judged(data, context)
        return self._on_affordable_rows(lambda rows: self._judged(rows, context), data, context)

    def fit_once(self, data: Data, context: Context, fits: int, cv: float) -> Model | None:
        """Its stack, which holds out the share `cv`, on columns learnt once from the other rows.

        None if there is time to learn them in each of so many `fits`.
        """
        reading, fitting = self.costs(data)[0]
        allowed = max(_seconds_of(context, IN_FOLDS_SHARE), LEAST_FOR_HASTE)
        if reading + fits * PENALTIES_TRIED * fitting <= allowed:
            return None

        def fit(rows: Data) -> Any:
            [split] = folds_of(cv).splits(rows, context.child("folds"))
            apart, own = self.apart(split), context.within(context.seconds_left)
            apart.learn(rows, own.child("change"))  # first, to tell its cuts from the members'
            cut = "; ".join(
                [f"scored once, on {len(split.train):,} of {len(data):,} rows", *own.cuts[-1:]]
            )
            model = with_cut(apart.fit(rows, context), cut)
            context.cut_short(cut)
            return model

        if hold_out_split(data, cv, context) is None:  # the stack itself will tell of that
            return None
        return self._on_affordable_rows(fit, data, context)

    def _on_affordable_rows(
        self, fit: Callable[[Data], Any], data: Data, context: Context
    ) -> Model:
        """Fitted on as many rows as the cheapest way can learn from in its share of the time."""
        count = len(data)
        if context.deadline:
            seconds = _seconds_of(context, OWN_SHARE)
            count = max(FEWEST_ROWS, int(count * seconds / max(sum(self.costs(data)[-1]), seconds)))
        if count >= len(data):
            return cast(Model, fit(data))
        rows = Sampler(data, context).of(np.arange(len(data)), count)
        sample = data.take(rows)
        model: Wrapped = fit(sample.replace(x=sample.x.alone()))
        context.cut_short(
            "; ".join([f"fitted on {count:,} of {len(data):,} rows", *context.cuts[-1:]])
        )
        if (record := model.held_out) is None:
            return model
        # Whatever stands around this model expects an entry for each row that it gave.
        placed = attrs.evolve(record, origin=rows)
        every = (
            placed.on_all_rows(own, len(data)) for own in (record.predictions, record.ensemble)
        )
        return attrs.evolve(
            model, record=Record.of(data, record.names, next(every), next(every), record.loss)
        )

    def _judged(self, data: Data, context: Context) -> Model:
        if not self.learner.traits.spreads:
            return super().fit(data, context)
        is_judged = context.is_kept and context.is_outermost
        posed, around = self._posed(data, context)
        # The folds and the fit share the time, and the fit is what counts most.
        own = context.within(context.seconds_left / 2) if is_judged else context
        fitted = own.fit(self.learner, posed, calibrated=self.traits.probabilities)
        judge = (lambda: self._held_out(data, context)) if is_judged else _no_predictions
        return around(_rejudged(fitted, posed, judge))

    def _in_time(self, data: Data, context: Context) -> Change:
        if context.deadline is None:
            return self.learn_by(data, 0, lambda: True, context)
        # A wrapper learns under the name "change", which is all the path of the outermost one.
        is_member = len(context.path) > 1 and context.path[0] != JUDGING
        share = MEMBERS_SHARE if is_member else OWN_SHARE
        seconds, clock = _seconds_of(context, share), context.deadline.clock
        end, costs = clock() + seconds, self.costs(data)
        way = next((n for n, cost in enumerate(costs) if sum(cost) <= seconds), len(costs) - 1)

        def may_search() -> bool:
            if is_late := clock() + costs[way][1] > end:
                context.cut_short("scored with the best penalty that there was time to try")
            return not is_late

        return self.learn_by(data, way, may_search, context)

    def _held_out(self, data: Data, context: Context) -> Floats | None:
        own, data = context.child(JUDGING), ordered_by(self.learner, data)
        if not (splits := inner_splits(data, JUDGING_FOLDS, own)):
            return None
        _, cost = self.costs(data)[-1]
        count = math.floor(min(len(splits), own.seconds_left / max(2 * cost, 1e-9)))
        if count < len(splits):
            context.cut_short(f"held out {count} of {len(splits)} folds")
        if not count:
            return None
        held = own.hold_out(self, data, cv=JUDGING_FOLDS, splits=splits[-count:], refit=False)
        predictions: Floats = held.predictions
        return predictions


@attrs.frozen(eq=False)
class _Apart(Wrapper):
    """Learns from the training rows of one split, so its other rows are honestly held out."""

    wrapper: CrossFitted
    split: Any

    def learn(self, data: Data, context: Context) -> Change:
        learnt = self.wrapper.learn(data.take(self.split.train), context)
        return self.wrapper.for_all_rows(learnt, data.x, self.split)


def _seconds_of(context: Context, share: float) -> float:
    """This share of the time that is left, or all of it in a fit that deals out no shares."""
    if context.deadline and not context.deadline.is_shared:
        share = max(share, 1.0)
    return max(share * context.seconds_left, LEAST_SECONDS)


def _rejudged(model: Any, data: Data, judge: Judge) -> Any:
    if own := ability(model, Rejudged):
        return own.rejudged(data, judge)
    if not isinstance(model, Proxy):
        return model
    if isinstance(model, Wrapped) and model.change:  # the predictions are in other units
        model, judge = attrs.evolve(model, record=None), _no_predictions
    if judge is not _no_predictions:  # intervals are learnt on the columns that the model is shown
        data = data.replace(x=model.view(data.x))
    return model.around(_rejudged(model.model, data, judge))


def _no_predictions() -> None:
    return None


def _nothing_known(x: Features) -> tuple[dict[Any, Any], Any]:
    return {}, threading.Lock()


def _rows_key(data: Data) -> tuple[Any, ...]:
    arrays = data.x.rows, data.y, data.unit_weight, data.clusters, data.time
    digests = (None if a is None else hashlib.blake2b(a.tobytes()).digest() for a in arrays)
    return data.n_classes, data.gap, *digests
