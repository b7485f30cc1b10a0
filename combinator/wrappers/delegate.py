"""What all learners share that hand their fit to one other: its shortcuts are passed on."""

import functools
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

from combinator.arrays import Ints
from combinator.contracts.abilities import HeldOutFit, HoldsOut, HoldsOutOneSet, Request, ability
from combinator.contracts.context import Context
from combinator.contracts.draws import Draws, DrawsFit
from combinator.contracts.forwarding import Aspect, Forwarding, declares, methods_of, survives
from combinator.contracts.learner import Learner, Model
from combinator.data.dataset import Data, Problem
from combinator.data.features import Features
from combinator.data.lineage import Selection
from combinator.data.targets import TASKS, Task
from combinator.errors import located
from combinator.forests.descent import Descent
from combinator.forests.forest import Forest
from combinator.members.guards import check
from combinator.wrappers.wrapped import Wrapped

# Puts the delegate's model around the learner's.
Around: TypeAlias = Callable[[Any], Model]


class Delegate(Learner, Forwarding, HoldsOutOneSet):
    """Its learner is fitted under the delegate's own seed, so with the numbers of one alone."""

    @abstractmethod
    def _learner(self, task: Task) -> tuple[Learner, located]:
        """The learner for a task, and its place for errors."""

    @abstractmethod
    def _shown(self, x: Features) -> tuple[Features, Around]:
        """The learner's table, where the change to it is not learnt."""

    def _posed(self, data: Data, context: Context) -> tuple[Data, Around]:
        x, around = self._shown(data.x)
        return data.replace(x=x), around

    @property
    def _changes(self) -> frozenset[Aspect]:
        return frozenset()

    def offers(self, protocol: type) -> bool:
        if not declares(type(self), protocol):
            return False
        if not all(_is_passed_on(getattr(type(self), name)) for name in methods_of(protocol)):
            return True
        held = [ability(self._learner(task)[0], protocol) is not None for task in TASKS]
        # Holding out may be declined later, for the task whose learner cannot.
        return survives(protocol, self._changes) and (any if protocol is HoldsOut else all)(held)

    def check(self, data: Data) -> None:
        learner, place = self._learner(data.task)
        posed = self._posed(data, Context())[0]
        with place:
            check(learner, posed)

    def fit(self, data: Data, context: Context) -> Model:
        learner, place = self._learner(data.task)
        context = context if self.traits.spreads else context.local()
        posed, around = self._posed(data, context)
        with place:
            return around(context.fit(learner, posed, calibrated=self.traits.probabilities))

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        learner, place = self._learner(data.task)
        context = context if self.traits.spreads else context.local()
        posed, around = self._posed(data, context)
        with place:
            own = context.hold_out(learner, posed, cv=request)
        if own is None:
            return None
        model = around(own.model)
        if isinstance(model, Wrapped) and model.change:
            return HeldOutFit(model.output(own.predictions), model, row_by_row=own.row_by_row)
        return HeldOutFit(own.predictions, model, own.votes, row_by_row=own.row_by_row)

    def prepare(self, x: Features, context: Context) -> "_Refitter":
        shown, around = self._shown(x)
        step = shown.table.lineage.steps[-1] if shown.table is not x.table else None
        return _Refitter(lambda task: context.prepare(self._learner(task)[0], shown), around, step)


def _is_passed_on(method: Any) -> bool:
    """Whether it is one of ours, and no ability that a subclass has by itself."""
    return str(method.__module__).startswith(__package__)


class _Refitter:
    """The learner's refitter, made when the first problem shows what the task is."""

    def __init__(self, prepare: Callable[[Task], Any], around: Around, step: object) -> None:
        self._prepare, self._around, self._step = functools.cache(prepare), around, step

    def _for(self, problem: Problem) -> Any:
        self._last = self._prepare("classification" if problem.n_classes else "regression")
        return self._last

    def fit(self, problem: Problem, seed: int) -> Model:
        return self._around(self._for(problem).fit(problem, seed))

    def last_leaves(self) -> Ints | None:
        leaves: Ints | None = self._last.last_leaves()
        return leaves

    def fit_draws(self, draws: Draws) -> DrawsFit | None:
        own = self._for(draws.problem).fit_draws(draws)
        return own and DrawsFit(list(map(self._around, own.models)), own.predictions)

    def descend(self, descent: Descent) -> Forest | None:
        if not isinstance(self._step, Selection | None):
            return None
        trees: Forest | None = self._prepare("regression").descend(descent)
        return trees.on_columns(self._step.positions) if trees and self._step else trees
