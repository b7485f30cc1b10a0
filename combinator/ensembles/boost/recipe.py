"""Boosting: forward stagewise fitting of any learner."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.bundled.boosters.gradient import Gradient
from combinator.bundled.losses.choosing import as_loss, loss_for
from combinator.contracts.abilities import (
    CountsFits,
    DependsOnSize,
    HeldOutFit,
    LimitsClasses,
    Request,
    Split,
    ability,
)
from combinator.contracts.booster import Booster
from combinator.contracts.context import Context
from combinator.contracts.fields import Bounds, Count, Positive, Share
from combinator.contracts.learner import Learner, Traits
from combinator.contracts.lightening import Lightens
from combinator.contracts.loss import Loss, RelativeLoss
from combinator.data.dataset import Data
from combinator.data.schema import lineage_of
from combinator.data.targets import EVERY_TASK, Task, Values
from combinator.engine.execution.unit import dispatched
from combinator.engine.members.guards import check, check_rules
from combinator.engine.members.parts import learners_of
from combinator.engine.resampling.splits import average_over_folds, hold_out_split, inner_splits
from combinator.engine.specs.building import kind_of, resolve, resolve_learners
from combinator.ensembles.boost.batched_rounds import BatchedRounds, can_batch
from combinator.ensembles.boost.model import BoostModel, Path
from combinator.ensembles.boost.pace import Pace
from combinator.ensembles.boost.rounds import Plan, refits_of, start_of
from combinator.ensembles.boost.run import Run
from combinator.ensembles.boost.single_rounds import SingleRounds
from combinator.errors import DataError, SpecError, located

WATCHED_FRACTION = 0.2
# Fewer groups say too little about a new group's errors, so intervals then come from folds.
LEAST_WATCHED_GROUPS = 10
FOLDS = 5
LONGEST_STEP = 0.4
# Of a time limit. The rest is for gathering the rounds and predicting with them.
TIME_FOR_ROUNDS = 0.9


def _as_candidates(value: Any) -> Learner | Mapping[str, Learner]:
    with located("learner"):
        return resolve_learners(value)


def _as_booster(value: Any) -> Booster:
    with located("booster"):
        booster: Booster = resolve(value, Booster)
    return booster


def _as_start(value: Any) -> Any:
    with located("start"):
        is_word = isinstance(value, str) and value in ("auto", "zero")
        return value if is_word else resolve(value, Learner)


@attrs.frozen
class Boost(Learner, Lightens, CountsFits, DependsOnSize):
    """Fits in rounds. Each adds `learning_rate` × step × a fitted learner to the scores.

    Parameters
    ----------
    learner : Learner, str, a foreign estimator, or a mapping or list of them
        With several candidates, each round keeps the one that lowers the loss most.
    booster : Booster or str, default "gradient"
        What each round learns and how far it steps: "gradient", "newton" or "adaboost".
    loss : Loss or str, optional
        By default it is the squared error, the log loss, or Cox's for survival times.
    rounds : int, default 100
        The number of rounds, or with `patience` the most.
    learning_rate : float, default 0.1
        Shrinks every step.
    subsample : float, default 1.0
        The share of rows, or of groups, that each round draws without replacement.
    patience : int, optional
        Stop when this many rounds bring no gain on held-out rows.
    start : "auto", "zero" or a learner, default "auto"
        The scores before the first round. "auto" is zero for AdaBoost, else the best constant.
    sketch : int, optional
        With more classes than this, and more than two, each round grows one tree for all classes
        in place of one for each. Its splits are searched on this many projections of the
        gradients. It needs one `tree` or `stump`, the log loss, and "gradient" or "newton".
    sketch_rate : float, optional
        Takes the place of `learning_rate` where `sketch` applies, since such rounds want longer
        steps. One recipe can then serve any number of classes.
    longer_steps_above : int, optional
        On more rows than this, `learning_rate` grows with the square root of the rows, up to 0.4,
        and `rounds` and `patience` shrink by the same factor. `sketch_rate` never grows.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[row] for row in range(20)], [0] * 10 + [8] * 10
    >>> model = cb.Regressor(cb.Boost("stump", rounds=2, learning_rate=0.5)).fit(X, y)
    >>> [float(stage[0]) for stage in model.staged_predict([[19]])]
    [6.0, 7.0]
    """

    learner: Learner | Mapping[str, Learner] = attrs.field(converter=_as_candidates)
    booster: Booster = attrs.field(default=Gradient(), converter=_as_booster)
    loss: Loss | None = attrs.field(default=None, converter=as_loss)
    rounds: Annotated[int, Bounds(1, 10_000_000)] = 100
    learning_rate: Positive = 0.1
    subsample: Share = 1.0
    patience: Count | None = None
    start: Literal["auto", "zero"] | Learner = attrs.field(default="auto", converter=_as_start)
    sketch: Count | None = attrs.field(default=None, kw_only=True)
    sketch_rate: Positive | None = attrs.field(default=None, kw_only=True)
    longer_steps_above: Count | None = attrs.field(default=None, kw_only=True)

    @property
    def traits(self) -> Traits:
        parts = [learner.traits for learner in learners_of(self).values()]
        text, sparse = all(part.text for part in parts), all(part.sparse for part in parts)
        own = Traits(weights=True, missing=True, categories=True, row_by_row=False, fold_cells=True)
        return attrs.evolve(own, tasks=EVERY_TASK, text=text, sparse=sparse, spreads=True)

    def for_data(self, data: Data) -> "Boost":
        rows = self.longer_steps_above
        if (
            rows is None
            or len(data) <= rows
            or (self.sketch_rate and self._sketch(data.prediction_shape))
        ):
            return self
        factor = max(1.0, min(math.sqrt(len(data) / rows), LONGEST_STEP / self.learning_rate))
        return self.replace(
            learning_rate=factor * self.learning_rate,
            rounds=math.ceil(self.rounds / factor),
            patience=self.patience and math.ceil(self.patience / factor),
            longer_steps_above=None,
        )

    def as_applied(self, n_rows: int, prediction_shape: tuple[int, ...]) -> "Boost":
        sketch, rows = self._sketch(prediction_shape), self.longer_steps_above
        rate = self.sketch_rate if sketch else None
        rows = rows if rows and n_rows > rows and not rate else None
        return self.replace(sketch=sketch, sketch_rate=rate, longer_steps_above=rows)

    def check(self, data: Data) -> None:
        plan = self._plan(data)
        posed = data.replace(weight=None)  # a learner without weights is boosted by resampling
        fits_values = not (self.booster.traits.classifies or data.target.is_number)
        if fits_values:
            posed = posed.posed(data.y.reshape(len(data), -1)[:, 0].astype(np.float64), Values())
        for place, learner in plan.candidates.items():
            with located(*place):
                if fits_values and posed.task not in learner.traits.tasks:
                    raise SpecError(
                        f'"{kind_of(self.booster)}" has it fit values, even for classes, which '
                        f'"{kind_of(learner)}" cannot. Use a regressor, or booster="adaboost".'
                    )
                check(learner, posed)
                if fits_values:
                    _check_classes(learner, data.n_classes)
        if isinstance(self.start, Learner):
            with located("start"):
                check(self.start, data)

    def most_fits(self, task: Task, rows: int) -> dict[str, tuple[int, Task]]:
        check_rules(self.replace(learner="constant", start="auto"), task)
        posed: Task = task if self.booster.traits.classifies else "regression"
        paths = 2 if self.patience else 1
        return {"learner": (paths * self.rounds, posed), "start": (paths, task)}

    def lighter(self, data: Data, repeats: int) -> dict[str, Learner]:
        """One path of the rounds that were kept, and of fewer rounds with longer steps."""
        own = self.for_data(data).replace(patience=None, longer_steps_above=None)
        found: dict[str, Learner] = {}
        for factor in (1, 3, 9) if self.patience else (3, 9):
            rounds = max(1, math.ceil(repeats / factor))
            rate, sketch_rate = (
                step and max(step, min(factor * step, LONGEST_STEP))
                for step in (own.learning_rate, own.sketch_rate)
            )
            fewer = own.replace(rounds=rounds, learning_rate=rate, sketch_rate=sketch_rate)
            found.setdefault(f"{rounds}_rounds", fewer)
        return found

    def fit(self, data: Data, context: Context) -> BoostModel:
        return dispatched(Boost._fit, context, is_kept_whole=True)(self, data, context)

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        """One round count over all folds. The fold models' mean then serves for new rows."""
        if self.patience is None or not request.splits:
            return None
        hold_out = dispatched(Boost._hold_out, context, is_kept_whole=True)
        return hold_out(self, data, context, request, self.patience)

    def _fit(self, data: Data, context: Context) -> BoostModel:
        plan = self._plan(data)
        if self.patience is None:
            return self._model(plan, data, [_whole_path(plan, data, context)])
        split = hold_out_split(data, WATCHED_FRACTION, context.child("watched"))
        if split is None:
            return self._without_watching(plan, data, context)
        stopping = context.child("stopping", 0.5).within(0.45 * context.seconds_left)
        (path,), errors = _stop_early(plan, self.patience, [(data, split)], stopping)
        plan = plan._replace(rounds=int(errors.argmin()))
        model = self._model(
            plan, data, [_whole_path(plan, data, context.child("refit", 0.5))], errors
        )
        if not (data.target.is_number and context.is_kept):
            return model
        splits, paths = [split], [path]
        if _watches_few_groups(data, split) and context.seconds_left:
            own = context.child("errors")
            splits = inner_splits(data, FOLDS, own)
            paths = [
                _whole_path(plan, data.take(s.train), own.child(n)) for n, s in enumerate(splits)
            ]
        parts = [
            self._model(plan, data.take(s.train), [p]).predict(data.x.take(s.test))
            for p, s in zip(paths, splits, strict=True)
        ]
        predictions = average_over_folds(parts, splits, len(data))
        return model.watching(data, predictions, is_member=not context.is_outermost)

    def _hold_out(
        self, data: Data, context: Context, request: Request, patience: int
    ) -> HeldOutFit:
        plan, splits = self._plan(data), request.splits
        folds = [(request.data_for(data, number), split) for number, split in enumerate(splits)]
        share = 1.0 if data.time is None else 0.7
        stopping = context.child("stopping", share).within(share * context.seconds_left)
        paths, errors = _stop_early(plan, patience, folds, stopping)
        parts = [
            self._model(plan, own.take(split.train), [path]).predict(own.x.take(split.test))
            for path, (own, split) in zip(paths, folds, strict=True)
        ]
        if data.time is not None:  # the fold models have not seen the latest periods
            plan = plan._replace(rounds=int(errors.argmin()))
            paths = [_whole_path(plan, data, context.child("refit", 0.3))]
        model = self._model(plan, data, paths, errors)
        predictions = average_over_folds(parts, splits, len(data))
        if context.is_kept and data.target.is_number:
            model = model.watching(data, predictions, is_member=True)
        return HeldOutFit(predictions, model)

    def _without_watching(self, plan: Plan, data: Data, context: Context) -> BoostModel:
        """No rows can be held out. In an early fold of a stack, that only means: do not boost."""
        if context.is_outermost:
            raise DataError(
                "no rows can be held out from 1 sample, group or period. Leave it unset.",
                "patience",
            )
        return self._model(plan, data, [_whole_path(plan._replace(rounds=0), data, context)])

    def _sketch(self, prediction_shape: tuple[int, ...]) -> int | None:
        is_wide = self.sketch and math.prod(prediction_shape) > max(2, self.sketch)
        return self.sketch if is_wide else None

    def _plan(self, data: Data) -> Plan:
        traits, name = self.booster.traits, kind_of(self.booster)
        if data.task not in traits.tasks:
            raise SpecError(f'"{name}" does not serve {data.task}. Use "gradient".', "booster")
        chosen = self.loss or as_loss(traits.loss or data.target.boost_loss)
        loss = loss_for(chosen, data, for_boost=True)
        if traits.loss and kind_of(loss) != traits.loss:
            raise SpecError(f'"{name}" serves only the loss "{traits.loss}".', "loss")
        if traits.needs_curvature and loss.form == "pinball":
            raise SpecError(
                f'"{kind_of(loss)}" has no curvature, which "{name}" needs. Use "gradient".', "loss"
            )
        candidates: dict[tuple[str, ...], Learner]
        if isinstance(self.learner, Learner):
            candidates = {("learner",): self.learner}
        else:
            candidates = {("learner", key): learner for key, learner in self.learner.items()}
        start: Learner | str = self.start
        if start == "auto":
            start = "zero" if traits.starts_at_zero else "constant"
        sketch = self._sketch(data.prediction_shape)
        rate = self.sketch_rate if sketch and self.sketch_rate else self.learning_rate
        pace, lineage = (self.rounds, rate, self.subsample), lineage_of(data.x)
        return Plan(
            candidates, self.booster, loss, start, *pace, data.target, lineage, sketch, self
        )

    def _model(
        self, plan: Plan, data: Data, paths: list[Path], errors: Floats | None = None
    ) -> BoostModel:
        names = (kind_of(self.learner),) if isinstance(self.learner, Learner) else self.learner
        settings = (
            plan.loss,
            plan.learning_rate,
            errors,
            tuple(map(str, np.asarray(plan.target.names).tolist())),
        )
        model = BoostModel(
            tuple(paths),
            tuple(names),
            *settings,
            prediction=plan.target.prediction,
            lineage=plan.lineage,
        )
        if isinstance(plan.loss, RelativeLoss):
            return attrs.evolve(model, link=plan.loss.fit_link(data, model.scores(data.x)))
        return model


def _check_classes(learner: Learner, n_classes: int) -> None:
    """Ask all learners within, which are shown only values and so cannot tell by themselves."""
    learner = learner.for_task("regression")
    if limited := ability(learner, LimitsClasses):
        limited.check_classes(n_classes)
    for place, part in learners_of(learner).items():
        with located(*place):
            _check_classes(part, n_classes)


def _watches_few_groups(data: Data, split: Split) -> bool:
    if data.groups is None or data.time is not None:
        return False
    return len(np.unique(data.groups[split.test])) < LEAST_WATCHED_GROUPS


def _begin(plan: Plan, data: Data, watched: Data | None, context: Context) -> Run:
    start = start_of(plan, data, context)  # first, so that its memory is free for the refits
    refits = refits_of(plan, data, context)
    way = BatchedRounds if can_batch(plan, refits, data) else SingleRounds
    if plan.sketch and way is SingleRounds:
        raise SpecError(
            'it needs one "tree" or "stump" as the learner, the loss "log", and the booster '
            '"gradient" or "newton". Use those, or leave it unset.',
            "sketch",
        )
    return Run(way(plan, start, refits, data, watched, context), context)


def _whole_path(plan: Plan, data: Data, context: Context) -> Path:
    run = _begin(plan, data, None, context)
    rounds, pace = run.rounds, Pace(context.within(TIME_FOR_ROUNDS * context.seconds_left))
    while not rounds.ended and (goal := pace.reachable(rounds.done, plan.rounds)) > rounds.done:
        run.advance_to(goal)
    return rounds.path(plan.rounds)


def _stop_early(
    plan: Plan, patience: int, splits: Sequence[tuple[Data, Split]], context: Context
) -> tuple[list[Path], Floats]:
    """Each split's path up to the best round, and the mean held-out error by round."""

    def begin(number: int) -> Run:
        data, (train, test) = splits[number]
        own = context.child(number, 1 / len(splits))
        return _begin(plan, data.take(train), data.take(test), own)

    runs = context.map(begin, range(len(splits)))
    folds = [run.rounds for run in runs]
    errors = [sum(fold.watched_error_after(0) for fold in folds)]
    pace = Pace(context.within(TIME_FOR_ROUNDS * context.seconds_left))

    def next_goal() -> int:
        return pace.reachable(len(errors) - 1, min(int(np.argmin(errors)) + patience, plan.rounds))

    while (goal := next_goal()) >= len(errors):
        context.map(lambda run: run.advance_to(goal), runs)
        # A fold that resumed may be past the goal.
        reached = range(len(errors), min(goal, max(fold.done for fold in folds)) + 1)
        if not reached:
            break
        errors += [sum(fold.watched_error_after(done) for fold in folds) for done in reached]
    best = int(np.argmin(errors))
    watched_weight = sum(fold.watched_weight.sum() for fold in folds)
    return [fold.path(best) for fold in folds], np.array(errors) / watched_weight
