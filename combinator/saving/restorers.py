"""Which recipe makes a fitted object again from its state."""

import typing
from contextlib import suppress
from typing import Any

from combinator.contracts.combiner import Combination, Combiner
from combinator.contracts.learner import Learner
from combinator.contracts.recipe import Recipe
from combinator.engine.caching.fingerprint import fingerprint
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.parts import walk
from combinator.stateful import State, Stateful


def restorer(value: Stateful, state: State, owner: Fitted) -> Recipe | None:
    """The recipe that is declared to give its class; None leaves it to the class itself.

    owner : the member that it belongs to. Its own model is restored by its own recipe. A part of
        that model, such as a combination, is restored by a recipe within that one.
    """
    if not value.restored_by_recipe:
        return None
    learner = owner.learner.for_task(owner.task)
    if value is owner.model and _gives(learner, value):
        return learner
    role = Combiner if isinstance(value, Combination) else Learner
    within = [recipe for path, recipe in walk(learner) if path and isinstance(recipe, role)]
    # Several may be declared alike, as `spline` and `kernel` are, and differ in what they make.
    by_result: dict[str, Recipe] = {}
    for recipe in within:
        with suppress(Exception):
            if _gives(recipe, value) and type(made := recipe.restore(state)) is type(value):
                by_result.setdefault(fingerprint(made).digest, recipe)
    if len(by_result) <= 1:
        return next(iter(by_result.values()), None)
    if (own := fingerprint(value).digest) not in by_result:
        raise ValueError("several recipes could restore it, and none makes it as it was")
    return by_result[own]


def _gives(recipe: Any, value: Stateful) -> bool:
    """Whether the recipe has a `restore` of its own, or its `fit` is annotated with this class."""
    if type(recipe).restore is not Recipe.restore:
        return True
    with suppress(NameError):  # an annotation that names a type-checking import
        return typing.get_type_hints(recipe.fit).get("return") is type(value)
    return False
