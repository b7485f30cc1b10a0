"""A learner with one recipe for values and another for classes."""

from typing import Any, Self

import attrs

from combinator.contracts.abilities import HeldOutFit, Request
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner, Model, Traits
from combinator.contracts.recipe import State
from combinator.data.dataset import TASKS, Data, Task
from combinator.ensembles.select import Select, Selected
from combinator.errors import SpecError, located
from combinator.running.fitted import Fitted
from combinator.running.fitting import check, fit, fit_holding_out
from combinator.specs.building import kind_of, resolve
from combinator.specs.paths import with_parameters


@attrs.frozen
class ByTask(Learner):
    """Fits whichever of its recipes suits the target, with the same numbers as that one alone.

    In `replace` and `set_params`, a path that starts with neither task is set in both recipes.
    """

    regression: Learner
    classification: Learner

    def __attrs_post_init__(self) -> None:
        for task in TASKS:
            with located(task):
                learner = resolve(getattr(self, task), Learner)
                if task not in learner.traits.tasks:
                    raise SpecError(f'"{kind_of(learner)}" does not serve {task}.')
            object.__setattr__(self, task, learner)

    def for_task(self, task: Task) -> Learner:
        return self.regression if task == "regression" else self.classification

    @property
    def traits(self) -> Traits:
        both = self.regression.traits, self.classification.traits
        weights, abstains = all(t.weights for t in both), any(t.abstains for t in both)
        return Traits(
            weights=weights,
            counts=True,
            missing=True,
            categories=True,
            abstains=abstains,
            spreads=any(t.spreads for t in both),
        )

    def check(self, data: Data) -> None:
        with located(data.task):
            check(self.for_task(data.task), data)

    def fit(self, data: Data, context: Context) -> Model:
        with located(data.task):
            return self._model(fit(self.for_task(data.task), data, context), data)

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        with located(data.task):
            own = fit_holding_out(self.for_task(data.task), data, request, context)
        if own is None:
            return None
        predictions, votes, fitted = own
        return HeldOutFit(predictions, self._model(fitted, data), votes)

    def replace(self, **changes: Any) -> Self:
        shared = {path: new for path, new in changes.items() if path not in TASKS}
        learners = {}
        for task in TASKS:
            with located(task):
                learner = resolve(changes.get(task, self.for_task(task)), Learner)
                learners[task] = with_parameters(learner, shared)
        return type(self)(**learners)

    def restore(self, state: State) -> Any:
        return self.regression.restore(state) if self._is_plain else Selected(**state)

    @property
    def _is_plain(self) -> bool:
        """Whether the models need no wrapper: of one kind, and taking the table as it comes."""
        both = self.regression.traits, self.classification.traits
        takes_all = all(t.missing and t.categories and t.probabilities for t in both)
        return takes_all and type(self.regression) is type(self.classification)

    def _model(self, fitted: Fitted, data: Data) -> Model:
        return fitted.model if self._is_plain else Selected(fitted, tuple(range(len(data.x.names))))


def for_task(learner: Learner, task: Task) -> Learner:
    """The recipe that is really fitted for this task, also behind a selection of columns."""
    if isinstance(learner, Select):
        return learner.replace(learner=for_task(learner.learner, task))
    return for_task(learner.for_task(task), task) if isinstance(learner, ByTask) else learner
