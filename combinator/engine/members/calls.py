"""The calls of `Context` that fit a member. They are documented there."""

from collections.abc import Sequence
from typing import Any

from combinator.contracts.abilities import HeldOutFit, Prepares, Request, Split, ability
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.engine.members import one_fit
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import check, check_traits, recipe_for, serving
from combinator.engine.members.holding_out import by_folds, by_shortcut, request_for
from combinator.engine.members.prepared import PreparedFits
from combinator.engine.resampling.cv import as_cv, folds_of
from combinator.engine.specs.building import resolve
from combinator.errors import located


def fit(
    caller: Context, learner: Any, data: Data, name: object, share: float, calibrated: bool
) -> Fitted:
    with _place(name):
        recipe, context = _admitted(caller, learner, data, name, share)
        return one_fit.fit(recipe, data, context, calibrated)


def hold_out(
    caller: Context,
    learner: Any,
    data: Data,
    name: object,
    share: float,
    cv: Any,
    splits: Sequence[Split] | None,
    row_by_row: bool,
    refit: bool,
) -> HeldOutFit | None:
    with _place(name):
        recipe, context = _admitted(caller, learner, data, name, share)
        if isinstance(cv, Request):
            return by_shortcut(recipe, data, cv, context)
        folds = folds_of(cv := as_cv(cv))
        data = folds.ordered(data)
        splits = splits or folds.splits(data, caller.child("folds"))
        request = request_for(cv, splits, data, row_by_row)
        own = by_shortcut(recipe, data, request, context) if request else None
        return own or by_folds(recipe, data, splits, context, refit)


def prepare(context: Context, learner: Any, x: Features) -> PreparedFits | None:
    recipe: Learner = resolve(learner, Learner)
    return PreparedFits(recipe, x, context) if ability(recipe, Prepares) else None


def _admitted(
    caller: Context, learner: Any, data: Data, name: object, share: float
) -> tuple[Learner, Context]:
    """A member's checked recipe, and its own context."""
    recipe = serving(resolve(learner, Learner), data)
    (check_traits if name is None else check)(recipe, data)
    return recipe_for(recipe, data), caller if name is None else caller.child(name, share)


def _place(name: object) -> located:
    return located() if name is None else located(str(name))
