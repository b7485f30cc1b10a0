"""A learner with one recipe for each kind of target."""

from collections.abc import Mapping
from typing import Any, Self

import attrs

from combinator.contracts.context import Context
from combinator.contracts.fields import FrozenMap, conform
from combinator.contracts.forwarding import Forwarding
from combinator.contracts.learner import Learner, Model, Traits
from combinator.contracts.recipe import Parameter
from combinator.data.dataset import Data
from combinator.data.targets import EVERY_TASK, TASKS, Target, Task
from combinator.engine.members.guards import check, check_task
from combinator.engine.registry.plugins import installed, target_of
from combinator.engine.specs.building import kind_of, resolve
from combinator.engine.specs.paths import reach, with_parameters
from combinator.ensembles import presets
from combinator.ensembles.wrappers.wrapped import Wrapped
from combinator.errors import SpecError, located
from combinator.stateful import State


@attrs.frozen(init=False, repr=False)
class ByTask(Learner, Forwarding):
    """Stands for whichever of its recipes suits the target, which is then fitted in its place.

    In `replace` and `set_params`, a path that starts with no task is set in each recipe that
    has it.

    Parameters
    ----------
    regression, classification : Learner, str or a foreign estimator, optional
        The recipe for values, and the one for classes.
    preset : {"fast", "default", "full", "pretrained"}, optional
        The preset that serves every task with no recipe here. Without it, those are refused.
    **others : Learner, str or a foreign estimator
        The recipes for the kinds of target that plugins add, by the names of their tasks.

    Examples
    --------
    >>> import combinator as cb
    >>> either = cb.ByTask(regression="linear", classification="stump")
    >>> either.for_task("regression") == cb.learner("linear")
    True
    """

    recipes: Mapping[Task, Learner]
    preset: str | None

    def __init__(
        self,
        regression: Any = None,
        classification: Any = None,
        *,
        preset: str | None = None,
        **others: Any,
    ) -> None:
        self.check_keys(others)
        given = {"regression": regression, "classification": classification, **others}
        recipes = {task: _suited(task, own) for task, own in given.items() if own is not None}
        if not recipes and preset is None:
            raise SpecError('give a recipe for at least one task, such as regression="linear".')
        with located("preset"):
            object.__setattr__(self, "preset", conform(preset, presets.Name | None))
        object.__setattr__(self, "recipes", FrozenMap(recipes))

    @classmethod
    def signature(cls) -> Mapping[str, Parameter]:
        tasks = dict.fromkeys([*TASKS, *installed().names(Target)], Parameter(Learner | None, None))
        return tasks | {"preset": Parameter(presets.Name | None, None)}

    def parameters(self) -> dict[str, Any]:
        return {**self.recipes, "preset": self.preset} if self.preset else dict(self.recipes)

    def __getattr__(self, name: str) -> Learner:
        if name == "recipes" or name not in self.recipes:
            raise AttributeError(f"this ByTask has no attribute or recipe {name!r}")
        return self.recipes[name]

    def __repr__(self) -> str:
        return f"ByTask({', '.join(f'{key}={own!r}' for key, own in self.parameters().items())})"

    def for_task(self, task: Task) -> Learner:
        if task in self.recipes:
            return self.recipes[task].for_task(task)
        return presets.preset(self.preset, task) if self.preset else self

    @property
    def traits(self) -> Traits:
        each = [recipe.traits for recipe in self.recipes.values()]
        return Traits(
            tasks=EVERY_TASK if self.preset else tuple(self.recipes),
            weights=all(own.weights for own in each),
            counts=True,
            missing=True,
            categories=True,
            text=all(own.text for own in each),
            abstains=any(own.abstains for own in each),
            spreads=bool(self.preset) or any(own.spreads for own in each),
        )

    def replace(self, **changes: Any) -> Self:
        signature = self.signature()
        direct = {key: new for key, new in changes.items() if key in signature}
        changed = type(self)(**(self.parameters() | direct))
        recipes, shared = dict(changed.recipes), {}
        for path in [path for path in changes if path not in direct]:
            task, _, rest = path.partition("__")
            if task in signature.keys() - {"preset"}:
                with located(task):
                    check_task(changed, task)
                    own = recipes.get(task) or changed.for_task(task)
                    recipes[task] = with_parameters(own, {rest: changes[path]})
            else:
                shared[path] = changes[path]
        if not recipes:
            self.check_keys(shared)
        # A path that none has goes to the one that comes nearest, which then refuses it.
        furthest = {path: max(reach(each, path) for each in recipes.values()) for path in shared}
        for task, recipe in recipes.items():
            paths = {p: new for p, new in shared.items() if reach(recipe, p) == furthest[p]}
            with located(task):
                recipes[task] = with_parameters(recipe, paths)
        return type(self)(preset=changed.preset, **recipes)

    def check(self, data: Data) -> None:
        check_task(self, data.task)
        with located(data.task):
            check(self.recipes.get(data.task) or self.for_task(data.task), data)

    def fit(self, data: Data, context: Context) -> Model:
        check_task(self, data.task)
        model: Model = context.fit(self.for_task(data.task), data)
        return model

    def restore(self, state: State) -> Any:
        """Formats 1 and 2 hold a wrapper's model, unless the recipes were alike and took all."""
        first, *others = self.recipes.values()
        each = [recipe.traits for recipe in self.recipes.values()]
        takes_all = all(
            own.missing and own.categories and own.probabilities and not own.all_levels
            for own in each
        )
        is_bare = takes_all and all(type(other) is type(first) for other in others)
        return first.restore(state) if is_bare else Wrapped(**state)


def _suited(task: Task, value: Any) -> Learner:
    with located(task):
        learner: Learner = resolve(value, Learner)
        tasks = learner.traits.tasks
        if task not in tasks and not target_of(task).reduction(tasks):
            raise SpecError(f'"{kind_of(learner)}" does not serve {task}.')
    return learner
