"""A learner with one recipe for values and another for classes."""

from typing import Any, Self

import attrs

from combinator.contracts.learner import Learner, Traits
from combinator.data.features import Features
from combinator.data.schema import lineage_of
from combinator.data.targets import TASKS, Task
from combinator.errors import SpecError, located
from combinator.specs.building import kind_of, resolve
from combinator.specs.paths import reach, with_parameters
from combinator.stateful import State
from combinator.wrappers.delegate import Around, Delegate
from combinator.wrappers.wrapped import Wrapped


@attrs.frozen
class ByTask(Delegate):
    """Fits whichever of its recipes suits the target, with the same numbers as that one alone.

    In `replace` and `set_params`, a path that starts with neither task is set in each recipe that
    has it.

    Parameters
    ----------
    regression, classification : Learner, str or a foreign estimator
        The recipe for values, and the one for classes.

    Examples
    --------
    >>> import combinator as cb
    >>> either = cb.ByTask(regression="linear", classification="stump")
    >>> either.for_task("regression") == cb.learner("linear")
    True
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
        return self._learner(task)[0].for_task(task)

    @property
    def traits(self) -> Traits:
        both = self.regression.traits, self.classification.traits
        weights, abstains = all(t.weights for t in both), any(t.abstains for t in both)
        return Traits(
            weights=weights,
            counts=True,
            missing=True,
            categories=True,
            text=all(t.text for t in both),
            abstains=abstains,
            spreads=any(t.spreads for t in both),
            row_by_row=any(t.row_by_row for t in both),
        )

    def replace(self, **changes: Any) -> Self:
        shared = {path: new for path, new in changes.items() if path not in TASKS}
        learners = {}
        for task in TASKS:
            with located(task):
                learners[task] = resolve(changes.get(task, getattr(self, task)), Learner)
        # A path that neither has goes to the one that comes nearest, which then refuses it.
        furthest = {path: max(reach(each, path) for each in learners.values()) for path in shared}
        for task, learner in learners.items():
            own = {p: new for p, new in shared.items() if reach(learner, p) == furthest[p]}
            with located(task):
                learners[task] = with_parameters(learner, own)
        return type(self)(**learners)

    def restore(self, state: State) -> Any:
        return self.regression.restore(state) if self._is_plain else Wrapped(**state)

    @property
    def _is_plain(self) -> bool:
        """Whether the models need no wrapper: of one kind, and taking the table as it comes."""
        both = self.regression.traits, self.classification.traits
        takes_all = all(t.missing and t.categories and t.probabilities for t in both)
        takes_all = takes_all and not any(t.all_levels for t in both)
        return takes_all and type(self.regression) is type(self.classification)

    def _learner(self, task: Task) -> tuple[Learner, located]:
        return getattr(self, task), located(task)

    def _shown(self, x: Features) -> tuple[Features, Around]:
        return x, lambda fitted: fitted.model if self._is_plain else Wrapped(fitted, lineage_of(x))
