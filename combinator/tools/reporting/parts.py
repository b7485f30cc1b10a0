"""A fitted model as a tree of parts, each with its recipe and whatever was kept of its fit."""

import math
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeAlias

import attrs
import pandas as pd

from combinator.contracts.abilities import DependsOnSize, HasSummary, Repeats, ability
from combinator.contracts.learner import Learner
from combinator.data.targets import Task
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import guarded
from combinator.engine.members.parts import learners_of, parts_of, wrapped_by
from combinator.engine.members.proxy import Proxy
from combinator.ensembles.record import Losses, Record, record_of
from combinator.errors import CombinatorWarning, SpecError, located
from combinator.estimators.base import Estimator
from combinator.estimators.result import Result
from combinator.evaluation.combine import Combined
from combinator.tools.reporting import scores

# A summary with no other columns would only repeat the tree.
IN_TREE = {"weight", "loss", "common_loss", "status"}
Size: TypeAlias = tuple[int, tuple[int, ...]]


@attrs.frozen(eq=False, slots=False)
class Part:
    """
    path : the names that lead to it; empty for the whole model.
    model : None if there is not exactly one, as for a bag's learner or a member of weight 0.
    wrappers : those that were taken off the recipe, from the outside in.
    record : its held-out rows, in the units that the outermost of them was given.
    in_changed_units : a wrapper around some part above it changed the target.
    fits_changed_units : such a wrapper did, or one of its own.
    size : the rows of the fit, and the shape of one of its predictions.
    failure : why it was dropped.
    rows : what the page calls the rows of `record`.
    """

    path: tuple[str, ...]
    recipe: Learner
    model: Any
    task: Task
    wrappers: tuple[Learner, ...]
    record: Record | None
    in_changed_units: bool
    fits_changed_units: bool
    size: Size
    weight: float | None = None
    failure: str | None = None
    rows: str = "held-out"

    @classmethod
    def of(
        cls,
        path: tuple[str, ...],
        recipe: Learner,
        model: Any,
        task: Task,
        size: Size,
        changed: bool = False,
    ) -> "Part":
        if isinstance(model, Fitted):
            task, size = model.task, (size[0], model.prediction.shape)
        recipe, wrappers, fits_changed = recipe.for_task(task), [], changed
        while inner := wrapped_by(recipe):
            wrappers.append(recipe)
            recipe = inner
        if own := ability(recipe, DependsOnSize):
            recipe = own.as_applied(*size)
        record = record_of(model)
        while isinstance(model, Proxy):
            fits_changed, model = fits_changed or "target" in model.changes, model.model
        return cls(path, recipe, model, task, tuple(wrappers), record, changed, fits_changed, size)

    @property
    def name(self) -> str:
        return self.path[-1] if self.path else "ensemble"

    @cached_property
    def losses(self) -> Losses:
        return scores.losses(self.record) if self.record else Losses({}, {})

    @property
    def has_held_out(self) -> bool:
        """Whether it predicted some rows, as a whole, without having seen them."""
        return "ensemble" in self.losses.own

    @cached_property
    def summary(self) -> pd.DataFrame | None:
        if (own := ability(self.model, HasSummary)) is None:
            return None
        quiet = warnings.catch_warnings(action="ignore", category=CombinatorWarning)
        with quiet, located(*self.path), guarded("summarising"):  # the page has its own cautions
            table = own.summary()
        return None if self.members and set(table) <= IN_TREE else table

    @cached_property
    def members(self) -> list["Part"]:
        """Those that it combines by name: the heaviest first, then those of least loss."""
        members = [part for part in self._inside if part is not self._combiner]
        loss = self.losses.comparable
        return sorted(
            members,
            key=lambda m: (m.failure is not None, -abs(m.weight or 0), loss.get(m.name, math.inf)),
        )

    @property
    def repeated_learners(self) -> list["Part"]:
        """Its learners if it has no members, such as the one that a bag fits again and again."""
        recipes = {} if self.members else learners_of(self.recipe)
        return [self._part(place[-1], recipe, None) for place, recipe in recipes.items()]

    def walk(self) -> Iterator["Part"]:
        """Itself, a learner that serves as its combiner, and its members, at any depth."""
        yield self
        for part in filter(None, [self._combiner, *self.members]):
            yield from part.walk()

    @cached_property
    def _inside(self) -> list["Part"]:
        """The fitted parts, and the members of its recipe that were not kept."""
        if ability(self.model, Repeats):
            return []
        found = parts_of(self.model)
        depth = -1 if len({place[-1:] for place in found}) == len(found) else 0
        fitted = {
            "__".join(at[depth:]): own for at, own in found.items() if isinstance(own, Fitted)
        }
        weights, dropped = self._by_name("weights"), self._by_name("dropped")
        named = {*fitted, *weights, *dropped}
        recipes = {
            place[-1]: recipe
            for place, recipe in learners_of(self.recipe).items()
            if (place[0] == "members" and not fitted) or place[-1] in named
        }
        recipes |= {name: own.learner for name, own in fitted.items()}
        return [
            self._part(
                name, own, fitted.get(name), weight=weights.get(name), failure=dropped.get(name)
            )
            for name, own in recipes.items()
        ]

    @cached_property
    def _combiner(self) -> "Part | None":
        places = learners_of(self.recipe)
        is_learnt = ("combiner",) in places and ("members", "combiner") not in places
        return next((part for part in self._inside if is_learnt and part.name == "combiner"), None)

    def _part(self, name: str, recipe: Learner, model: Any, **known: Any) -> "Part":
        part = Part.of(
            (*self.path, name), recipe, model, self.task, self.size, self.fits_changed_units
        )
        return attrs.evolve(part, **known)

    def _by_name(self, attribute: str) -> Mapping[str, Any]:
        found = getattr(self.model, attribute, None)
        return found if isinstance(found, Mapping) else {}


def fitted_estimator(model: Estimator | Combined) -> Estimator:
    estimator = model.estimator if isinstance(model, Combined) else model
    if not isinstance(estimator, Estimator):
        raise SpecError(
            "reports and plots take a fitted Regressor or Classifier, or the result of combine, "
            f"but got {type(model).__name__}."
        )
    if not estimator.__sklearn_is_fitted__():
        raise SpecError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
    return estimator


def whole(result: Result) -> Part:
    fitted = result.fitted
    size = result.n_rows, fitted.prediction.shape
    return Part.of((), fitted.learner, fitted.model, result.kind.task, size)
