"""The members of one stack while it is fitted."""

import time
from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import attrs
import numpy as np

from combinator.bundled.combiners.bayesian import design_effect
from combinator.bundled.combiners.combining import outputs_of
from combinator.bundled.losses.choosing import loss_for
from combinator.contracts.abilities import Evidence, HasEvidence, ability
from combinator.contracts.combiner import HeldOut
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.engine.members.fitted import Fitted
from combinator.ensembles.stack.sampling import Sampler, sample_of
from combinator.ensembles.stack.sizes import is_long
from combinator.errors import FitError, SpecError, located, warn

Result = TypeVar("Result")


class MemberDropped(BaseException):
    """The combiner must be fitted again. It passes through a combiner that asks for evidence."""


class Members:
    """
    recipes : those that have not failed.
    fitted : those that are fitted on all rows so far.
    dropped : why each failed member was left out.
    cut_short : what a time limit did to each member that it touched.
    second_layer : for each member of the second layer, the members that it is shown.
    seconds : the wall time of each member's fits so far.
    """

    def __init__(
        self,
        recipes: Mapping[str, Learner],
        data: Data,
        context: Context,
        may_drop: bool,
        most_rows: Mapping[str, int] | None = None,
        *,
        is_alone: bool = True,
    ) -> None:
        self._is_alone = is_alone
        self.recipes, self.data = dict(recipes), data
        self.fitted: dict[str, Fitted] = {}
        self.dropped: dict[str, str] = {}
        self.cut_short: dict[str, str] = {}
        self.second_layer: dict[str, tuple[str, ...]] = {}
        self.seconds: dict[str, float] = defaultdict(float)
        self._context, self._may_drop, self._most_rows = context, may_drop, most_rows or {}
        self._contexts = {name: context.child(name, 1 / len(recipes)) for name in recipes}

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self.data, self._context.child("sample"))

    def others(self, recipes: Mapping[str, Learner], data: Data, context: Context) -> "Members":
        """More members under the same rules, which learn from another table."""
        return Members(recipes, data, context, self._may_drop, self._most_rows, is_alone=False)

    def add_layer(self, layer: "Members", shown: tuple[str, ...]) -> None:
        """They are fitted already, and take the place of any earlier second layer."""
        for name in self.second_layer:
            del self.recipes[name], self.fitted[name]
        self.second_layer = dict.fromkeys(layer.recipes, shown)
        self.recipes |= layer.recipes
        self.fitted |= layer.fitted
        self.dropped |= layer.dropped
        self.seconds |= layer.seconds
        self.cut_short |= layer.cut_short

    def rows_for(self, name: str) -> int:
        """How many rows this member may learn from."""
        return min(len(self.data), self._most_rows.get(name, len(self.data)))

    def each(
        self, work: Callable[[str, Context], Result], names: Collection[str]
    ) -> dict[str, Result]:
        """The results of those that did not fail."""

        def attempt(name: str) -> Result | FitError:
            started = time.perf_counter()
            try:
                with located("members", name):
                    return work(name, self._contexts[name])
            except FitError as error:
                if not self._may_drop:
                    raise
                return error
            finally:
                self.seconds[name] += time.perf_counter() - started

        done, untimed = {}, self._context.replace(deadline=None)  # a `Schedule` shares the time
        runs = untimed.map(lambda run: {name: attempt(name) for name in run}, self._runs(names))
        results = ChainMap(*runs)
        for name in list(names):
            if isinstance(result := results[name], FitError):
                self._drop(name, result)
            else:
                done[name] = result
        return done

    def refit(self, names: Collection[str]) -> dict[str, Fitted]:
        """These members on all their rows. None is fitted twice."""
        wanted = [name for name in names if name not in self.fitted]
        self.fitted |= self.each(self._fit, wanted)
        if not self.fitted.keys() >= set(wanted):
            raise MemberDropped
        return {name: self.fitted[name] for name in names}

    def evidence(self) -> Sequence[Evidence]:
        if self.second_layer:
            raise SpecError(
                "it compares evidence from the same columns, but a second layer has more. Leave "
                "second_layer unset."
            )
        if sampled := [name for name in self.recipes if self.rows_for(name) < len(self.data)]:
            raise SpecError(
                f'it compares evidence from the same rows, but "{sampled[0]}" learns from a '
                "sample. Leave sample_above unset."
            )
        data, fitted = self.data, self.refit(list(self.recipes))
        offers = {name: ability(member, HasEvidence) for name, member in fitted.items()}
        names, effect = tuple(name for name in offers if offers[name]), 1.0
        if names and (data.is_weighted or not data.is_independent):
            predictions = outputs_of(fitted, names, names, data.x).predictions
            effect = design_effect(HeldOut(names, predictions, data.x, data, loss_for(None, data)))
        found = (offer.evidence() if offer else Evidence() for offer in offers.values())
        return [attrs.evolve(each, n_rows=len(data), design_effect=effect) for each in found]

    def skip(self, name: str) -> None:
        self.cut_short[name] = "skipped: out of time"
        del self.recipes[name]
        self._contexts[name].progress.reach(1.0)
        self._context.cut_short(f'skipped "{name}"')

    def _runs(self, names: Collection[str]) -> list[list[str]]:
        """The members of a run go in turn, and the runs side by side.

        Each sample of a long table is a copy, so those that share one machine's memory take turns.
        Under a time limit, the schedule has already said who goes when.
        """
        context, sampled = self._context, []
        is_spread = context.dispatcher is not None and context.dispatcher.has_cluster
        if is_long(self.data) and not (is_spread or context.deadline):
            sampled = [name for name in names if self.rows_for(name) < len(self.data)]
        return [sampled] * bool(sampled) + [[name] for name in names if name not in sampled]

    def _fit(self, name: str, context: Context) -> Fitted:
        data = self.data
        if (rows := self.rows_for(name)) < len(data):
            data = sample_of(data, self.sampler.of(np.arange(len(data)), rows))
        fitted: Fitted = context.fit(self.recipes[name], data)
        return fitted

    def _drop(self, name: str, error: FitError) -> None:
        self.dropped[name] = error.message
        del self.recipes[name]
        if self._is_alone and self.recipes.keys() <= self.second_layer.keys():
            error.append(" Every other member failed too.")
            raise error
        warn(f'The member "{name}" was dropped: {error}')
