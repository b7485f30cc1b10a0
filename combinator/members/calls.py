"""The calls of `Context` that fit a member. They are documented there."""

from collections.abc import Sequence
from typing import Any

from combinator.contracts.abilities import HeldOutFit, Prepares, Request, Split, ability
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.errors import located
from combinator.members.guards import check, check_traits, recipe_for, serving
from combinator.members.holding_out import by_folds, by_shortcut, request_for
from combinator.members.one_fit import fit
from combinator.members.prepared import PreparedFits
from combinator.resampling.cv import as_cv, folds_of
from combinator.specs.building import resolve

__all__ = ["admit", "fit", "hold_out", "prepare"]


def admit(
    learner: Any, data: Data, context: Context, name: object, share: float
) -> tuple[Learner, Context, located]:
    """A member's recipe, its own context, and its place for errors."""
    place = located() if name is None else located(str(name))
    with place:
        recipe = serving(resolve(learner, Learner), data)
        (check_traits if name is None else check)(recipe, data)
        recipe = recipe_for(recipe, data)
    return recipe, context if name is None else context.child(name, share), place


def hold_out(
    learner: Learner,
    data: Data,
    context: Context,
    cv: Any,
    splits: Sequence[Split] | Context,
    row_by_row: bool,
    refit: bool,
) -> HeldOutFit | None:
    """`splits` are the folds, or else the ensemble's context, from which they are drawn."""
    if isinstance(cv, Request):
        return by_shortcut(learner, data, cv, context)
    folds = folds_of(cv := as_cv(cv))
    data = folds.ordered(data)
    if isinstance(splits, Context):
        splits = folds.splits(data, splits.child("folds"))
    request = request_for(cv, splits, data, row_by_row)
    own = by_shortcut(learner, data, request, context) if request else None
    return own or by_folds(learner, data, splits, context, refit)


def prepare(learner: Any, x: Features, context: Context) -> PreparedFits | None:
    recipe: Learner = resolve(learner, Learner)
    return PreparedFits(recipe, x, context) if ability(recipe, Prepares) else None
