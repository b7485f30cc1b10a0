"""A fitted boost."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, cast

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Floats, Ints
from combinator.contracts.abilities import (
    HasCurve,
    HasIntervals,
    HasParts,
    HasQuantiles,
    HasSummary,
    HasTerms,
    Names,
    Repeats,
    Summable,
    Term,
    ability,
    ends_of,
)
from combinator.contracts.booster import Stage
from combinator.contracts.exporting import Exports, Traced
from combinator.contracts.forests.forest import Forest
from combinator.contracts.forests.tree import TreeModel
from combinator.contracts.forwarding import Forwarding
from combinator.contracts.learner import Model
from combinator.contracts.loss import Link, Loss
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.lineage import Lineage
from combinator.data.predictions import Prediction
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.user_model import UserModel
from combinator.ensembles.record import Record
from combinator.ensembles.rejudging import Judge, Rejudged
from combinator.ensembles.spread.pending import Pending
from combinator.ensembles.summing import plain_forest
from combinator.errors import DataError, SpecError, located
from combinator.stateful import Stateful


@attrs.frozen(eq=False)
class Path(Stateful):
    """One sequence of rounds.

    start : a model, or one row of scores.
    fitted : each round's stage, or all rounds' trees one after another.
    chosen : (rounds,) which candidate each round kept.
    errors : (rounds + 1,) the mean training error at the start and after each round; NaN where
        it was not worked out.
    least_start : lower scores of the start are raised to this.
    """

    start: Fitted | Floats
    fitted: tuple[Stage, ...] | Forest
    chosen: Ints
    errors: Floats
    least_start: float = -np.inf

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        if not isinstance(trees := self.fitted, Forest):
            return trees
        leaf_width = trees.values.shape[1]
        width = len(trees.bias) // leaf_width
        alone = attrs.evolve(trees, outputs=np.zeros_like(trees.outputs), bias=np.zeros(leaf_width))
        models = [TreeModel(alone.between(n, n + 1)) for n in range(len(trees.roots))]
        return tuple(
            Stage(models[n : n + width], [1.0] * width) for n in range(0, len(models), width)
        )


def start_scores(start: Fitted | Floats, least: float, loss: Loss, x: Features) -> Floats:
    if not isinstance(start, Fitted):
        return np.full((len(x), *start.shape), start)
    with located("start"):
        scores = loss.link(start.predict(x))
        if np.isnan(scores).any():
            raise DataError(f"it has no prediction for row {np.argwhere(np.isnan(scores))[0, 0]}.")
    return np.maximum(scores, least)


@attrs.frozen(eq=False, slots=False)
class BoostModel(
    Model, HasParts, Repeats, Forwarding, HasQuantiles, HasCurve, HasTerms, Exports, Rejudged
):
    """Its scores are the mean over `paths`: just one, or one for each fold of a stack.

    held_out_errors : the mean error on held-out rows by round, if `patience` chose the rounds.
    labels : the classes as text.
    lineage : how its table is made from a user's.
    watched : its predictions of values for the rows that `patience` held out.
    link : what its scores predict, if the loss leaves that to be learnt.
    """

    paths: tuple[Path, ...]
    candidates: tuple[str, ...]
    loss: Loss
    learning_rate: float
    held_out_errors: Floats | None = None
    labels: tuple[str, ...] = ()
    prediction: Prediction = attrs.field(kw_only=True)
    lineage: Lineage = attrs.field(kw_only=True)
    watched: Record | None = attrs.field(default=None, kw_only=True)
    link: Link | None = attrs.field(default=None, kw_only=True)

    def offers(self, protocol: type) -> bool:
        if protocol in (HasIntervals, HasQuantiles):
            return self.watched is not None
        return super().offers(protocol)

    @property
    def rounds(self) -> int:
        return max(len(path.chosen) for path in self.paths)

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """Those of the first path."""
        if not isinstance(self.paths[0].fitted, Forest):
            return self.paths[0].stages
        return tuple(
            attrs.evolve(
                stage, models=[cast(Model, UserModel(m, self.lineage.read)) for m in stage.models]
            )
            for stage in self.paths[0].stages
        )

    @property
    def members(self) -> dict[str, Any]:
        """The first path's models by round, from "0"; "0:2" is for the third of several scores."""
        return {name: getattr(model, "for_users", model) for name, model in self._by_round()}

    def parts(self) -> dict[Names, Any]:
        start = self.paths[0].start
        parts: dict[Names, Any] = {("start",): start} if isinstance(start, Fitted) else {}
        return parts | {(name,): model for name, model in self._by_round()}

    def watching(self, data: Data, predictions: Floats, is_member: bool = False) -> "BoostModel":
        """With the record of these held-out predictions. An estimator reads every row of it."""
        spread = Pending.of(data, predictions)
        if is_member and data.x.is_large:  # of other rows, intervals need only the least target
            rows = np.union1d(np.flatnonzero(~np.isnan(predictions)), data.y.argmin())
            data, predictions = data.take(rows), predictions[rows]
        record = Record.of(data, (), np.empty((len(data), 0)), predictions, self.loss)
        return attrs.evolve(self, watched=attrs.evolve(record, spread=spread))

    def rejudged(self, data: Data, judge: Judge) -> "BoostModel":
        bare = attrs.evolve(self, watched=None, held_out_errors=None)
        return bare.watching(data, held) if self.watched and (held := judge()) is not None else bare

    def repeats(self) -> tuple[int, str]:
        return self.rounds, "round"

    def curve(self) -> tuple[Loss, Floats, Floats | None]:
        # A path that ended early stays where it ended.
        paths = [np.pad(p.errors, (0, self.rounds - len(p.chosen)), "edge") for p in self.paths]
        return self.loss, np.mean(paths, axis=0), self.held_out_errors

    def _by_round(self) -> Iterator[tuple[str, Model]]:
        for number, stage in enumerate(self.stages):
            for column, model in enumerate(stage.models):
                yield f"{number}:{column}" if len(stage.models) > 1 else str(number), model

    def __getstate__(self) -> dict[str, Any]:
        return dict(self.state())

    def predict(self, x: Features) -> Floats:
        return self._predictions(self.scores(x))

    def interval(self, x: Features, level: float) -> Floats:
        return self._bounds(x)(level)

    def quantiles(self, x: Features, levels: Floats) -> Floats:
        return ends_of(self._bounds(x), levels)

    def _bounds(self, x: Features) -> Callable[[float], Floats]:
        if self.watched is None:
            raise SpecError("intervals come from held-out values. Set the boost's patience.")
        return self.watched.bounds(x, self.predict(x), lambda: np.zeros(len(x)))

    def scores(self, x: Features) -> Floats:
        """Before the loss's inverse link."""
        if self._collapsed:
            return self._collapsed.predict(x) + (
                0 if self._constant is not None else self._start(x)
            )
        trees, others = self._compiled
        scores = self._start(x)
        if trees:
            scores += trees.scores(x)
        with located("learner"):
            for stage in others:
                scores += self._rate * stage.predict(x)
        return scores

    def export(self, x: Traced) -> Floats:
        parts = []
        with located("start"):
            for path in self.paths:
                if isinstance(path.start, Fitted):
                    start = self.loss.link(x.predict(path.start))
                    parts.append(np.maximum(start, path.least_start) / len(self.paths))
        with located("learner"):
            if self._collapsed:
                parts.append(self._collapsed.export(x))
            else:
                trees, others = self._compiled
                parts += [] if self._constant is None else [x.repeated(self._constant)]
                parts += [x.scores(trees)] if trees else []
                parts += [self._rate * stage.export(x) for stage in others]
        with located("loss"):
            return x.run(lambda: self._predictions(sum(parts[1:], parts[0])))

    def staged_predict(self, x: Features) -> Iterator[Floats]:
        scores = self._start(x)
        for number in range(self.rounds):
            for path in self.paths:
                if number < len(path.stages):
                    scores = scores + self._rate * path.stages[number].predict(x)
            yield self._predictions(scores)

    def forest(self) -> Forest | None:
        trees, others = self._compiled
        if trees is None or others or self._has_link or self._constant is None:
            return None
        return attrs.evolve(trees, bias=trees.bias + self._constant)

    def terms(self) -> tuple[list[Term], float] | None:
        starts = [path.start for path in self.paths if isinstance(path.start, Fitted)]
        if self._has_link or self.prediction.shape or any(start.abstains for start in starts):
            return None
        terms: list[Term] = [(("start",), start, 1 / len(starts)) for start in starts]
        if self._collapsed:
            return [*terms, (("learner",), self._collapsed.models[0], 1.0)], 0.0
        trees, others = self._compiled
        if trees and not (starts or others):
            return None  # it is one forest already
        terms += [(("learner",), TreeModel(trees), 1.0)] if trees else []
        terms += [(("learner",), each.models[0], self._rate * each.steps[0]) for each in others]
        return terms, 0.0 if self._constant is None else float(self._constant)

    def summary(self) -> pd.DataFrame:
        """How often each candidate was `chosen`, and the mean training error that it removed.

        A boost that collapses to one model, as that of `componentwise` does, shows that model.
        """
        sums = self._collapsed.models if self._collapsed else ()
        if tables := [own.summary() for model in sums if (own := ability(model, HasSummary))]:
            if self._constant is None:
                tables = [table.add_suffix("_beyond_start") for table in tables]
            return tables[0] if len(tables) == 1 else pd.concat(tables, axis=1, keys=self.labels)
        size = len(self.candidates)
        chosen, removed = np.zeros(size), np.zeros(size)
        for path in self.paths:
            rounds = np.flatnonzero(~np.isnan(path.errors))
            chosen += np.bincount(path.chosen, minlength=size)
            removed += np.bincount(path.chosen[rounds[:-1]], -np.diff(path.errors[rounds]), size)
        figures = {"chosen": chosen / len(self.paths), "loss_removed": removed / len(self.paths)}
        return pd.DataFrame(figures, index=pd.Index(self.candidates, name="member"))

    @property
    def _has_link(self) -> bool:
        return self.link is not None or type(self.loss).inverse_link is not Loss.inverse_link

    @property
    def _rate(self) -> float:
        return self.learning_rate / len(self.paths)

    @cached_property
    def _constant(self) -> Floats | None:
        """The scores at the start, if they are the same for every row."""
        starts = [path.start for path in self.paths if not isinstance(path.start, Fitted)]
        return np.mean(starts, axis=0) if starts else None

    def _start(self, x: Features) -> Floats:
        total = sum(start_scores(path.start, path.least_start, self.loss, x) for path in self.paths)
        return np.asarray(total / len(self.paths))

    def _predictions(self, scores: Floats) -> Floats:
        if self.link is not None:
            return self.link.predictions(scores)
        return self.prediction.repair(self.loss.inverse_link(scores))

    @property
    def _separate_stages(self) -> list[Stage]:
        """Those that are not in a forest already."""
        paths = [path for path in self.paths if not isinstance(path.fitted, Forest)]
        return [stage for path in paths for stage in path.stages]

    @cached_property
    def _collapsed(self) -> Stage | None:
        """All stages and any constant start as one stage, if the learner's models add up."""
        stages = self._separate_stages
        if len(self.candidates) > 1 or not stages or stages[0].voting:
            return None
        sums = []
        for column, first in enumerate(stages[0].models):
            if (summable := ability(first, Summable)) is None:
                return None
            models = [stage.models[column] for stage in stages]
            steps = self._rate * np.array([stage.steps[column] for stage in stages])
            constant = 0.0 if self._constant is None else float(np.ravel(self._constant)[column])
            sums.append(summable.weighted_sum(models, steps, constant))
        return Stage(sums, [1.0] * len(sums))

    @cached_property
    def _compiled(self) -> tuple[Forest | None, list[Stage]]:
        """The stages that are trees as one forest, and the other stages."""
        forests = [path.fitted for path in self.paths if isinstance(path.fitted, Forest)]
        weights, columns, others = [self._rate] * len(forests), [0] * len(forests), []
        for stage in self._separate_stages:
            own = [] if stage.voting else [f for m in stage.models if (f := plain_forest(m))]
            if len(own) < len(stage.models):
                others.append(stage)
                continue
            forests += own
            weights += [self._rate * step for step in stage.steps]
            columns += range(len(own))
        return Forest.weighted_sum(forests, weights, outputs=columns) if forests else None, others
