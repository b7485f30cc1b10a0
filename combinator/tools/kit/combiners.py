"""Checks of a combiner against its contract and its traits."""

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, floored
from combinator.bundled.combiners import combining
from combinator.bundled.losses.choosing import loss_for
from combinator.contracts.abilities import Evidence, ability
from combinator.contracts.combiner import Combination, Combiner, HeldOut, Outputs, Replays
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.data.predictions import Probabilities
from combinator.data.targets import TASKS
from combinator.engine.specs.building import learner, resolve
from combinator.ensembles.bag.recipe import Bag
from combinator.ensembles.boost.recipe import Boost
from combinator.ensembles.stack.recipe import Stack
from combinator.errors import SpecError
from combinator.tools.kit import recipes
from combinator.tools.kit.case import Case
from combinator.tools.kit.checklist import check, expect, expect_same, is_same, run_checks

NAMES = ("a", "b", "c")


def check_combiner(combiner: Any, *, skip: Collection[str] = ()) -> None:
    """Raise an AssertionError that lists each check which the combiner fails, with what to do.

    combiner : a recipe or its name. It is given the members `a`, `b` and `c`.
    skip : the names of checks to leave out.
    """
    recipe: Combiner = resolve(combiner, Combiner)
    run_checks(_CHECKS, _Case.all_of(recipe, recipe.traits.tasks), skip)


class _Case(Case[Combiner]):
    def admit(self) -> None:
        combining.check_combiner(self.recipe, NAMES, self.sample.data)

    def host(self) -> Learner:
        members = [learner("linear", penalty=1.0, columns=[column]) for column in range(3)]
        if self.sample.task not in TASKS and not self.sample.kind.reduction(TASKS):
            members = [Boost(member, rounds=2) for member in members]
        return Stack(dict(zip(NAMES, members, strict=True)), self.recipe, cv=2)

    def held_out(self, data: Data | None = None, errors: Floats | None = None) -> HeldOut:
        """By default `b` makes the errors of `a` twice over, so its best weight is negative.

        errors : (rows, members), the size of each member's errors.
        """
        data = self.sample.data if data is None else data
        noise = np.random.default_rng(6).normal(size=(len(data), 3, *data.prediction_shape))
        if errors is None:
            noise[:, 1] = 2 * noise[:, 0] + 0.2 * noise[:, 1]
        else:
            noise = (noise.T * errors.T).T
        if data.target.is_number:
            predictions = data.y[:, None] + 0.3 * noise
        else:
            predictions = np.stack([self.sample.near(data.y, noise[:, m]) for m in range(3)], 1)
        evidence = [Evidence(-100.0 - size, size, -110.0 - size, len(data)) for size in (1, 2, 3)]
        loss = loss_for(None, data)
        return HeldOut(NAMES, predictions, data.x, data, loss, get_evidence=lambda: evidence)

    def fit(self, held_out: HeldOut, context: Context | None = None) -> Combination:
        return combining.fit_combiner(self.recipe, held_out, context or Context())

    def apply(self, combination: Combination, predictions: Floats | None = None) -> Floats:
        """On bare outputs, as at predict; by default those of the plain held-out rows."""
        predictions = self.held_out().predictions if predictions is None else predictions
        data = self.sample.data
        outputs = Outputs(NAMES, predictions, data.x, kind=data.target.prediction)
        return combining.combined(combination, outputs)

    @cached_property
    def fitted(self) -> Combination:
        return self.fit(self.held_out())


@check(
    "shapes",
    "fit returns a cb.Combination, such as cb.Weighted. Outputs are (rows, members) for values and "
    "(rows, members, classes) for classes; leave a task out of CombinerTraits(tasks=...).",
    is_basic=True,
)
def _shapes(case: _Case) -> None:
    case.admit()
    expect(isinstance(case.fitted, Combination), "fit returned no cb.Combination")
    case.apply(case.fitted)


@check("rows", "Combine each row from its own outputs and from what was fitted.")
def _rows(case: _Case) -> None:
    for rows in (np.array([3]), np.array([9, 2, 2, 20])):
        some = case.held_out().take(rows)
        found = combining.combined(
            case.fitted, Outputs(NAMES, some.predictions, some.x, kind=some.kind)
        )
        expect_same(found, case.apply(case.fitted)[rows], "results change with the other rows")


@check("absent class", "Held-out rows may lack any class. Size arrays by data.n_classes.")
def _absent_class(case: _Case) -> None:
    for _, rows in case.sample.lacking_a_class():
        case.apply(case.fit(case.held_out().take(rows)))


@check("equal members", "Members may be copies, or exact. Use lstsq, and divide by no error.")
def _equal_members(case: _Case) -> None:
    held_out = case.held_out()
    case.apply(case.fit(attrs.evolve(held_out, predictions=held_out.predictions[:, [0, 0, 2]])))
    exact = case.held_out(errors=np.tile([0.0, 1, 1], (len(held_out.data), 1)))
    case.apply(case.fit(exact))


@check(
    "zero weights", "A member whose entry in `weights` is 0 is not asked, so read nothing of it."
)
def _zero_weights(case: _Case) -> None:
    if (weights := getattr(case.fitted, "weights", None)) is not None:
        asked = case.held_out().predictions
        asked[:, np.asarray(weights) == 0] = 0
        found, wanted = case.apply(case.fitted, asked), case.apply(case.fitted)
        expect_same(found, wanted, "a member of weight 0 moves the result")


@check("needs_held_out", "It learns from predictions, so drop needs_held_out=False.")
def _needs_held_out(case: _Case) -> None:
    if not case.recipe.traits.needs_held_out:
        found = case.apply(case.fit(case.held_out().take(np.arange(0))))
        expect_same(found, case.apply(case.fitted), "a fit on no rows differs")


@check(
    "non_negative",
    "Drop non_negative=True: it lets in leave-one-out predictions, from which a negative weight "
    "reads the target.",
)
def _non_negative(case: _Case) -> None:
    for member, name in enumerate(NAMES) if case.recipe.traits.non_negative else ():
        raised = case.held_out().predictions
        if isinstance(case.sample.kind.prediction, Probabilities):
            raised[:, member, 0] *= 3
            raised = floored(raised)
        else:
            raised[:, member] += 0.5
        rise = case.apply(case.fitted, raised) - case.apply(case.fitted)
        least = rise.reshape(len(rise), -1)[:, 0].min()
        expect(least > -1e-9, f'the result falls when the prediction of "{name}" rises')


@check("weights", "Weigh rows by held_out.data.unit_weight, as held_out.mean_errors() does.")
def _weights(case: _Case) -> None:
    if case.recipe.traits.needs_held_out:
        is_even = np.arange(len(case.sample.y)) % 2 == 0
        errors = np.where(is_even[:, None], [0.2, 1.2, 2], [2, 1.2, 0.2])
        even, odd = (
            case.apply(case.fit(case.held_out(case.sample.weighted(weight), errors)))
            for weight in (np.where(is_even, 1.99, 0.01), np.where(is_even, 0.01, 1.99))
        )
        expect(not is_same(even, odd), "row weights that reverse the ranking change nothing")


@check("better member", "Give more say to members of less loss, in the order of held_out.names.")
def _better_member(case: _Case) -> None:
    for best, name in enumerate(NAMES) if case.recipe.traits.needs_held_out else ():
        sizes = np.roll([0.2, 1, 3], best)
        held_out = case.held_out(errors=np.tile(sizes, (len(case.sample.y), 1)))
        own = case.apply(case.fit(held_out), held_out.predictions)
        found, plain = (
            held_out.loss.errors(held_out.data.y, predictions).mean()
            for predictions in (own, held_out.predictions.mean(axis=1))
        )
        fault = f'"{name}" is far the best, yet its loss is {found / plain:.3g} times the mean\'s'
        expect(found < 1.25 * plain, fault)


@check("units", "Compare losses by their ratios, so that the target's units do not matter.")
def _units(case: _Case) -> None:
    for unit in (1024, 1 / 1024) if case.sample.kind.is_number else ():
        held_out = case.held_out()
        data = held_out.data.replace(y=unit * held_out.data.y)
        scaled = attrs.evolve(held_out, data=data, predictions=unit * held_out.predictions)
        found = case.apply(case.fit(scaled), scaled.predictions) / unit
        expect_same(found, case.apply(case.fitted), "rescaling the target moved the result", 1e-3)


@check("relative weights", recipes.RELATIVE)
def _relative_weights(case: _Case) -> None:
    found, wanted = (
        case.apply(case.fit(case.held_out(case.sample.weighted(case.sample.weight * unit))))
        for unit in (1024, 1)
    )
    expect_same(found, wanted, "scaling all weights moved the result")


@check("seeds", recipes.SEEDS, is_basic=True)
def _seeds(case: _Case) -> None:
    recipes.expect_repeatable(lambda context: case.apply(case.fit(case.held_out(), context)))


@check("input", recipes.INPUT)
def _input(case: _Case) -> None:
    held_out = case.held_out(case.sample.weighted(case.sample.weight))
    data, predictions = held_out.data, held_out.predictions
    with recipes.unchanged(predictions=predictions, y=data.y, weight=data.weight):
        case.apply(case.fit(held_out), predictions)


@check("replay", "replay must combine each row by what earlier periods taught, and no more.")
def _replay(case: _Case) -> None:
    if replayer := ability(case.recipe, Replays):
        time = np.arange(len(case.sample.y)) // 3
        held_out = case.held_out(case.sample.data.replace(time=time))
        data = held_out.data
        changed = data.replace(y=np.where(time >= 5, case.sample.other_y(data.y), data.y))
        found, wanted = map(replayer.replay, (attrs.evolve(held_out, data=changed), held_out))
        expect_same(found[time <= 5], wanted[time <= 5], "a period's own or later targets move it")


@check("state", recipes.STATE)
def _state(case: _Case) -> None:
    found = case.apply(recipes.restored(case.recipe, case.fitted))
    expect_same(found, case.apply(case.fitted), "restoring its state moved the result", 0)


@check("in a stack", "It must fit on any subset of the held-out rows.")
def _in_a_stack(case: _Case) -> None:
    case.estimate(case.host(), sample_weight=case.sample.weight)


@check("in a bag", "Without held-out rows it may serve a bag, whose members can be any number.")
def _in_a_bag(case: _Case) -> None:
    case.estimate(Bag(case.host(), size=1))
    with suppress(SpecError):  # a bag refuses one that learns, or that names its members
        case.estimate(Bag("linear", size=3, combiner=case.recipe))


@check("in a boost", "In a boosted stack, the targets are residuals or reweighted classes.")
def _in_a_boost(case: _Case) -> None:
    if case.sample.task in TASKS:  # for any other kind, the residuals are of another task
        case.estimate(Boost(case.host(), case.sample.booster, rounds=1))


_CHECKS = (
    *(_shapes, _seeds, _rows, _absent_class, _equal_members, _zero_weights, _needs_held_out),
    *(_non_negative, _better_member, _units, _weights, _relative_weights, _input, _replay, _state),
    *(_in_a_stack, _in_a_bag, _in_a_boost),
    *recipes.RECIPE_CHECKS,
)
