"""The one walk through a fitted object, and the one through a recipe."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from combinator.contracts.abilities import HasParts, Names, ability
from combinator.contracts.forwarding import Forwarding
from combinator.contracts.learner import Learner
from combinator.contracts.recipe import Recipe
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.user_model import UserModel
from combinator.stateful import Stateful, fields_of


def walk(model: Any) -> Iterator[tuple[Names, Any]]:
    """Yield a fitted object and every member within it, at any depth.

    A member is whatever `context.fit` returned. It is found in the attributes of its ensemble's
    model, alone or in a list or mapping, unless that model names its own with `HasParts`. Given a
    recipe, this yields it and every recipe among its parameters.

    Parameters
    ----------
    model : Model or Recipe
        Such as an estimator's `model_`.

    Yields
    ------
    path : tuple of str
        The names that lead to the member; empty for `model` itself, which comes first.
    model : Model or Recipe
        A model takes the table that the estimator takes. One that was fitted on columns made by
        hand takes a table of those: a learner that combines takes the members' predictions.

    Examples
    --------
    >>> import combinator as cb
    >>> stack = cb.Stack({"line": "linear", "bag": cb.Bag("stump", size=2)}, "mean")
    >>> model = cb.Regressor(stack).fit([[1], [2], [3], [4]], [1, 2, 3, 5])
    >>> [path for path, _ in cb.plugin.walk(model.model_)]
    [(), ('line',), ('bag',), ('bag', '0'), ('bag', '1')]
    """
    for path, part in walk_parts(model):
        yield path, part.for_users if isinstance(part, Fitted) else part


def walk_parts(whole: Any, path: Names = ()) -> Iterator[tuple[Names, Any]]:
    """As `walk`, but each member comes as the `Fitted` that knows its recipe."""
    yield path, whole
    for place, part in parts_of(whole).items():
        yield from walk_parts(part, path + place)


def parts_of(whole: Any) -> Mapping[Names, Any]:
    """The members, or the recipes, that are directly within it."""
    if isinstance(whole, Recipe):
        return dict(_found(whole.parameters(), Recipe))
    while isinstance(whole, UserModel | Fitted):
        whole = whole.__wrapped__ if isinstance(whole, UserModel) else whole.model
    if own := ability(whole, HasParts):
        return own.parts()
    return dict(_found(_attributes(whole), Fitted))


def learners_of(recipe: Recipe) -> dict[Names, Learner]:
    return {place: part for place, part in parts_of(recipe).items() if isinstance(part, Learner)}


def wrapped_by(recipe: Recipe) -> Learner | None:
    """A wrapper's learner; None for any other recipe."""
    return learners_of(recipe).get(("learner",)) if isinstance(recipe, Forwarding) else None


def _found(value: Any, wanted: type, place: Names = ()) -> Iterator[tuple[Names, Any]]:
    if isinstance(value, wanted):
        yield place, value
    elif isinstance(value, Stateful):
        yield from _found(_attributes(value), wanted, place)
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _found(item, wanted, (*place, str(key)))


def _attributes(value: Any) -> Mapping[str, Any]:
    return fields_of(value) if attrs.has(type(value)) else getattr(value, "__dict__", {})
