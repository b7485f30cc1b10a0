"""The base of a learner around one other."""

import functools
from collections.abc import Callable
from typing import Any, Self, TypeAlias, cast

import attrs
import numpy as np

from combinator.arrays import Ints
from combinator.contracts.abilities import (
    Comparable,
    HeldOutFit,
    HoldsOut,
    Prepares,
    Request,
    ability,
)
from combinator.contracts.context import Context
from combinator.contracts.draws import Draws, DrawsFit
from combinator.contracts.forests.descent import Descent
from combinator.contracts.forests.forest import Forest
from combinator.contracts.forwarding import Aspect, Forwarding, survives
from combinator.contracts.learner import Learner, Model, Traits
from combinator.data.dataset import Data, Problem
from combinator.data.features import Features
from combinator.data.lineage import Selection
from combinator.data.schema import lineage_of
from combinator.data.targets import Target, Task
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import as_learner, check, check_traits
from combinator.engine.registry.plugins import installed, target_of
from combinator.ensembles.wrappers.change import (
    UNITS,
    Change,
    Changing,
    NewColumns,
    overrides,
    with_target,
)
from combinator.ensembles.wrappers.wrapped import Wrapped
from combinator.errors import FitError

# Puts the wrapper's model around the learner's.
Around: TypeAlias = Callable[[Any], Wrapped]
# The abilities of its learner that a wrapper passes on, each with the method that does so.
PASSED_ON: dict[type, str] = {HoldsOut: "hold_out", Prepares: "prepare", Comparable: "comparable"}


@attrs.frozen
class Wrapper(Changing, Learner, Forwarding):
    """The base of a learner around one other. A subclass says only what changes.

    It defines any of `features(x)`, `target(y)` and `output(values)`, or else `learn`. It keeps
    every ability of its learner that still holds: the summary, intervals, members, shortcuts and
    saving. One that changes the target serves only regression, and its summary stays in the units
    that the learner was fitted in.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on the changed rows.

    Examples
    --------
    >>> import numpy as np
    >>> import combinator as cb
    >>> class Log(cb.plugin.Wrapper):
    ...     def target(self, y):
    ...         return np.log(y)
    ...     def output(self, values):
    ...         return np.exp(values)
    >>> model = cb.Regressor(Log("constant")).fit([[1], [2]], [1, 100])
    >>> model.predict([[3]]).round(6)
    array([10.])
    """

    learner: Learner = attrs.field(converter=as_learner)

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "learner", as_learner(self.learner))  # it may be declared anew
        super().__attrs_post_init__()

    def survey(self, x: Features) -> Changing:
        """A `Change` whose `features` take the place of its own, found from the columns alone.

        `x` is the whole table. The target is out of sight, so one survey serves every fold, and
        the learner keeps its shortcuts. Wrappers that return the same object share their table.
        """
        return self

    def learn(self, data: Data, context: Context) -> Changing:
        """The change for these training rows, which takes the place of its own methods.

        Return a `Change`, or a copy of this wrapper with its settings filled in. It may read the
        target, so it is learnt anew in every fold, draw and round. An ensemble inside the wrapper
        holds rows out only after the change has seen them: for honest held-out figures, wrap its
        members, or put the wrapper in a `Stack`.
        """
        return self

    def wrap(self, model: Fitted, change: Changing, data: Data) -> Model:
        """The wrapper's model, for a `fit` of its own that learns the change from the fitted model.

        `model` is what `context.fit` gave for the columns of `data` as they are, and for the
        change's `target`. Such a wrapper defines `learn` too, which returns that change alone.
        """
        if overrides(change, "features"):
            raise FitError("wrap takes no change of the features. Return that from learn.")
        return _in_own_units(Wrapped(model, lineage_of(data.x), is_learnt=True), change, data)

    @property
    def traits(self) -> Traits:
        own = self.learner.traits
        tasks = own.tasks
        # A survey would read columns that were learnt from every row's target.
        is_plain = type(self).hold_out is Wrapper.hold_out and type(self).survey is Wrapper.survey
        if overrides(self, "target"):
            known = installed().names(Target)
            tasks = tuple(task for task in known if task in tasks and target_of(task).is_number)
        return attrs.evolve(
            own,
            tasks=tasks,
            counts=own.counts and not self._learns,
            missing=True,
            categories=True,
            all_levels=False,
            fold_cells=own.fold_cells and is_plain,
            probabilities=own.probabilities or self._learns or overrides(self, "output"),
        )

    @property
    def keeps_columns(self) -> bool:
        """Whether it is known to show its learner the columns as they are."""
        changing = ("features", "survey", "learn", "for_data")
        return all(getattr(type(self), name) is getattr(Wrapper, name) for name in changing)

    def for_task(self, task: Task) -> Learner:
        learner = self.learner.for_task(task)
        return self if learner is self.learner else self.replace(learner=learner)

    def offers(self, protocol: type) -> bool:
        method = PASSED_ON.get(protocol)
        if method is None or getattr(type(self), method) is not getattr(Wrapper, method):
            return super().offers(protocol)
        return survives(protocol, self._changes) and ability(self.learner, protocol) is not None

    def comparable(self) -> Self:
        return self.replace(learner=cast(Comparable, self.learner).comparable())

    def check(self, data: Data) -> None:
        if self._learns:  # the learner's data do not exist yet, so the rest waits for the fit
            check_traits(self.learner, data)
        else:
            check(self.learner, self._posed(data, Context())[0])

    def fit(self, data: Data, context: Context) -> Model:
        """The learner gets the wrapper's own seed, and so the numbers that it would give alone."""
        context = context if self.traits.spreads else context.local()
        posed, around = self._posed(data, context)
        return around(context.fit(self.learner, posed, calibrated=self.traits.probabilities))

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        context = context if self.traits.spreads else context.local()
        posed, around = self._posed(data, context)
        if step := _step(data.x, posed.x):
            request = request.through(step.features, data.x)
        return self._held_out_fit(posed, around, request, context)

    def _held_out_fit(
        self, posed: Data, around: Around, request: Request, context: Context
    ) -> HeldOutFit | None:
        if (own := context.hold_out(self.learner, posed, cv=request)) is None:
            return None
        model = around(own.model)
        votes = None if model.change else own.votes
        return HeldOutFit(model.output(own.predictions), model, votes, row_by_row=own.row_by_row)

    def prepare(self, x: Features, context: Context) -> "_Refitter":
        shown, around = self._shown(x)
        return _Refitter(context.prepare(self.learner, shown), around, _step(x, shown))

    @property
    def _learns(self) -> bool:
        return type(self).learn is not Wrapper.learn

    @property
    def _changes(self) -> frozenset[Aspect]:
        found: dict[Aspect, bool] = {
            "target": overrides(self, *UNITS),
            "learnt": self._learns,
        }
        return frozenset(aspect for aspect in found if found[aspect])

    def _shown(self, x: Features) -> tuple[Features, Around]:
        # Made once for the whole table, so that all folds share its bins. Each entry holds its
        # key's object, so that no other takes that id.
        _, change = x.prepared(("survey", id(self)), lambda x: (self, self.survey(x)))
        _, whole = x.prepared(
            ("wrapped", id(change)), lambda x: (change, _view(change, x, change.features))
        )
        shown = Features(whole.table, x.rows)
        return shown, functools.partial(Wrapped, lineage=lineage_of(x), step=_step(x, shown))

    def _posed(self, data: Data, context: Context) -> tuple[Data, Around]:
        change = self.learn(data, context.child("change")) if self._learns else self
        return self._posed_by(change, data)

    def _posed_by(self, change: Any, data: Data) -> tuple[Data, Around]:
        if not self._learns:
            x = self._shown(data.x)[0]
        elif isinstance(change, Changing):
            make = change.training_features if isinstance(change, Change) else change.features
            x = _view(change, data.x, make)
        else:
            raise FitError(f"learn must return a Change or a Wrapper, but returned {change!r}.")
        posed = with_target(change, data.replace(x=x))
        if self._learns:
            check(self.learner, posed)

        def around(fitted: Fitted) -> Wrapped:
            model = Wrapped(fitted, lineage_of(data.x), _step(data.x, x), None, self._learns)
            return _in_own_units(model, change, data)

        return posed, around


@attrs.frozen(eq=False)
class _Refitter:
    """The learner's refitter, with the wrapper around each of its models."""

    inner: Any
    around: Around
    step: Selection | NewColumns | None

    def fit(self, problem: Problem, seed: int) -> Model:
        return self.around(self.inner.fit(problem, seed))

    def last_leaves(self) -> Ints | None:
        leaves: Ints | None = self.inner.last_leaves()
        return leaves

    def fit_draws(self, draws: Draws) -> DrawsFit | None:
        own = self.inner.fit_draws(draws)
        return own and DrawsFit(list(map(self.around, own.models)), own.predictions)

    def descend(self, descent: Descent) -> Forest | None:
        if isinstance(self.step, NewColumns):
            return None
        trees: Forest | None = self.inner.descend(descent)
        return trees.on_columns(self.step.positions) if trees and self.step else trees


def _view(change: Changing, x: Features, make: Any) -> Features:
    """The changed table. A mere choice of columns stays one, so that trees can read through it."""
    made = make(x)
    if isinstance(made, Features) and made.rows is x.rows:
        step = _step(x, made)
        if made.table is x.table or (
            isinstance(step, Selection) and x.table.prepared.get(step) is made.table
        ):
            return made
    return NewColumns.at_fit(change, x, made)


def _step(x: Features, shown: Features) -> Any:
    steps = shown.table.lineage.steps
    return steps[-1] if steps and shown.table is not x.table else None


def _in_own_units(model: Wrapped, change: Changing, data: Data) -> Wrapped:
    if not overrides(change, *UNITS):
        return model
    model, record = attrs.evolve(model, change=change), model.held_out
    if record is None:
        return model
    y = np.empty(int(data.origin.max()) + 1, data.y.dtype)
    y[data.origin] = data.y
    members = [model.output(column) for column in record.predictions.swapaxes(0, 1)]
    predictions, ensemble = np.stack(members, axis=1), model.output(record.ensemble)
    record = attrs.evolve(record, y=y[record.origin], predictions=predictions, ensemble=ensemble)
    return attrs.evolve(model, record=record)
