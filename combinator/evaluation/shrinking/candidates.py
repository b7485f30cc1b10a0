"""The members that a smaller model may have, and the recipe that holds some of them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from combinator.bundled.combiners.combining import check_combiner, fit_combiner
from combinator.bundled.losses.choosing import loss_for, own_loss
from combinator.contracts.abilities import Repeats, ability
from combinator.contracts.combiner import Combiner, HeldOut
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.contracts.lightening import Lightens, Regroups
from combinator.data.dataset import Data
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.parts import learners_of, parts_of, walk_parts, wrapped_by
from combinator.engine.resampling.cv import ordered_by
from combinator.engine.specs.building import kind_of, resolve
from combinator.ensembles.stack.recipe import Stack
from combinator.errors import CombinatorError


class Candidate(NamedTuple):
    """source : the given model's member that it was made from."""

    recipe: Learner
    source: str


class Frame(NamedTuple):
    """An ensemble's recipe, and what puts its wrappers back around one."""

    ensemble: Any
    wrap: Callable[[Learner], Learner]

    def comparable(self) -> Learner:
        return self.wrap(self.ensemble.comparable())

    def holding(
        self, members: Mapping[str, Candidate], combiner: Combiner, keep_all: bool = False
    ) -> Learner:
        recipes = {name: own.recipe for name, own in members.items()}
        sources = {name: own.source for name, own in members.items()}
        ensemble = self.ensemble.regrouped(recipes, sources, combiner)
        return self.wrap(ensemble.comparable() if keep_all else ensemble)

    def combiner(self, data: Data) -> Combiner:
        """Its own, if that learns weights of 0 or more from predictions; else the target's."""
        own = self.ensemble.parameters().get("combiner")
        if isinstance(own, Combiner) and own.traits.needs_held_out and own.traits.non_negative:
            said = data.target.constant(data.y, data.unit_weight)[0]
            alone = np.broadcast_to(said, (len(data), 1, *said.shape))
            # One that needs evidence, or names its members, fails on a lone constant.
            with suppress(CombinatorError):
                check_combiner(own, ["constant"], data)
                held_out = HeldOut(("constant",), alone, data.x, data, loss_for(None, data))
                fit_combiner(own, held_out, Context())
                return own
        usual: Combiner = resolve(data.target.combiner, Combiner)
        return usual


def frame_of(recipe: Learner, data: Data) -> Frame | None:
    recipe = recipe.for_task(data.task)
    if ability(recipe, Regroups):
        return Frame(recipe, lambda ensemble: ensemble)
    if (inner := wrapped_by(recipe)) is None or (frame := frame_of(inner, data)) is None:
        return None
    return Frame(frame.ensemble, lambda ensemble: recipe.replace(learner=frame.wrap(ensemble)))


def frame_around(recipe: Learner, data: Data) -> Frame:
    """A stack whose only member is this recipe, so that rows are held out from it."""
    recipe = recipe.for_task(data.task)
    cv = "time" if data.time is None and ordered_by(recipe, data).time is not None else "auto"
    stack = Stack({kind_of(recipe): recipe}, cv=cv, loss=own_loss(recipe, data.task))
    return Frame(stack, lambda ensemble: ensemble)


def members_of(fitted: Fitted, names: Mapping[str, Any]) -> dict[str, Fitted]:
    """Those of these members that are fitted, in the ensemble inside any wrappers."""
    parts = parts_of(fitted)
    found = {name: parts[name,] for name in names if (name,) in parts}
    return members_of(parts["learner",], names) if ("learner",) in parts and not found else found


def lighter(name: str, recipe: Learner, fitted: Fitted, data: Data) -> dict[str, Candidate]:
    """The member as one fit in place of its folds' models, and with fewer rounds or draws."""
    counters = (ability(part, Repeats) for _, part in walk_parts(fitted))
    if (counter := next(filter(None, counters), None)) is None:
        return {}
    found = _lighter(recipe, data, counter.repeats()[0])
    return {f"{name}_{words}": Candidate(own, name) for words, own in found.items()}


def _lighter(recipe: Learner, data: Data, repeats: int) -> Mapping[str, Learner]:
    recipe = recipe.for_task(data.task)
    if own := ability(recipe, Lightens):
        return own.lighter(data, repeats)
    if (inner := learners_of(recipe).get(("learner",))) is None:
        return {}
    found = _lighter(inner, data, repeats)
    return {words: recipe.replace(learner=own) for words, own in found.items()}
