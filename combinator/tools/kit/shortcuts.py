"""Checks of a learner's own ways to hold rows out and to fit many times over."""

from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, known_rows
from combinator.bundled.boosters.gradient import Gradient, Newton
from combinator.contracts.abilities import HoldsOut, Leaves, Prepares, Request, Split, ability
from combinator.contracts.booster import BoosterTraits
from combinator.contracts.context import Context
from combinator.contracts.draws import Draws
from combinator.contracts.forests.descent import Descends
from combinator.data.dataset import Data, Problem
from combinator.data.targets import Values
from combinator.engine.members.prepared import PreparedFits
from combinator.ensembles.boost.recipe import Boost
from combinator.tools.kit.checklist import check, expect, expect_same
from combinator.tools.kit.learner_case import LearnerCase
from combinator.tools.kit.recipes import unchanged
from combinator.tools.kit.samples import replaced

# A tuned number lets a row's target move its own held-out prediction a little. A leak moves it by
# more than this share of what it moves the final model's prediction for that row.
LEAK = 0.3


@check(
    "held-out predictions",
    "hold_out must predict each row without its own target or those of data.clusters. Return None "
    "to decline a request.",
)
def _held_out(case: LearnerCase) -> None:
    if ability(case.recipe, HoldsOut):
        single = case.sample.data
        pairs = np.arange(len(single)) // 2
        pairs_of_copies = case.sample.pairs_of_copies.replace(groups=pairs)
        folds = tuple(
            Split(np.flatnonzero(pairs % 3 != fold), np.flatnonzero(pairs % 3 == fold))
            for fold in range(3)
        )
        _expect_no_leak(case, single, Request(folds), "in folds")
        _expect_no_leak(case, single, Request(folds, row_by_row=True), "with row_by_row")
        _expect_no_leak(case, pairs_of_copies, Request(folds, row_by_row=True), "with groups")
        _expect_no_leak(case, single, Request((), leave_one_out=True), "with leave_one_out")


def _expect_no_leak(case: LearnerCase, data: Data, request: Request, how: str) -> None:
    def outside_and_inside(y: Floats) -> Floats | None:
        own = Context().hold_out(case.recipe, data.replace(y=y), cv=request)
        return None if own is None else np.stack([own.predictions, own.model.predict(data.x)])

    if (before := outside_and_inside(data.y.copy())) is None:
        return
    is_complete = known_rows(before[0]).mean() >= (0.9 if request.row_by_row else 1)
    expect(is_complete or case.recipe.traits.abstains, f"{how}, some rows have no prediction")
    leaks = []
    # A penalty or a round count matters least to the rows that are predicted to be average.
    spread = np.abs(before[0] - np.nanmean(before[0], axis=0)).reshape(len(data), -1).sum(axis=1)
    for row in np.argsort(spread)[:10:2]:
        changed = np.arange(len(data)) == row if data.groups is None else data.groups == row // 2
        y = replaced(data.y, changed, case.sample.other_y(data.y))
        if (after := outside_and_inside(y)) is not None:
            towards = (data.target.ideal(y) - data.target.ideal(data.y))[row]
            outside, inside = np.dot((after - before)[:, row], towards)
            leaks.append(outside > LEAK * abs(inside) + 1e-9)
    expect(sum(leaks) < 4, f"{how}, a row's held-out prediction follows its own target")


def _problem(data: Data) -> Problem:
    return Problem(data.y, n_classes=data.n_classes, target=data.target)


def _draws(n_rows: int) -> Ints:
    return np.random.default_rng(5).poisson(1.0, (3, n_rows))


@check(
    "refits",
    "A refitter must heed each problem's y, weight and counts, and return a model that no later "
    "fit changes.",
)
def _refits(case: LearnerCase) -> None:
    if not ability(case.recipe, Prepares):
        return
    sample = case.untidy[0]
    (data, is_raised), counts = sample.conflicting_pairs, _draws(len(sample.y))[0]
    refits = PreparedFits(case.recipe, data.x, Context())
    problem = attrs.evolve(
        _problem(data), weight=sample.weight / sample.weight.mean(), counts=counts
    )

    def predict(**changes: Any) -> Floats:
        return refits.fit(attrs.evolve(problem, **changes), 1).predict(data.x)

    with unchanged(y=problem.y, weight=problem.weight, counts=counts):
        first = refits.fit(problem, 1)
    wanted = first.predict(data.x).copy()
    if (leaves := refits.last_leaves()) is not None and ability(first, Leaves) is not None:
        expect_same(leaves, first.leaves(data.x), "last_leaves differs from the model's leaves", 0)
    high, low = (np.where(rows, 1.9, 0.1) for rows in (is_raised, ~is_raised))
    rise = sample.height(predict(weight=high)) - sample.height(predict(weight=low))
    expect(rise > 1e-6, "predictions do not move towards the heavier rows")
    expect_same(first.predict(data.x), wanted, "a later fit moved an earlier model", 0)
    expect_same(predict(), wanted, "the same problem and seed gave another model")
    hidden = replaced(data.y, counts == 0, sample.other_y(data.y))
    expect_same(predict(y=hidden), wanted, "the targets of rows with a count of 0 moved the fit")
    for absent, _ in sample.lacking_a_class():
        predict(counts=counts * (data.y != absent))


@check("draws", "fit_draws must give what fit gives for each draw and seed, or None to decline.")
def _fits_draws(case: LearnerCase) -> None:
    if not ability(case.recipe, Prepares):
        return
    data = case.untidy[0].data
    refits = PreparedFits(case.recipe, data.x, Context())
    problem, counts = _problem(data), _draws(len(data))
    if together := refits.fit_draws(Draws(problem, counts, np.arange(len(counts)), predict=True)):
        left_out = []
        for seed, (model, drawn) in enumerate(zip(together.models, counts, strict=True)):
            wanted = refits.fit(attrs.evolve(problem, counts=drawn), seed).predict(data.x)
            expect_same(model.predict(data.x), wanted, "a model differs from the one fitted alone")
            left_out.append(wanted[drawn == 0])
        expect_same(together.predictions, np.concatenate(left_out), "left-out predictions differ")


class _PlainGradient(Gradient):
    traits = BoosterTraits()


class _PlainNewton(Newton):
    traits = BoosterTraits()


@check("descent", "descend must grow the trees that the booster would have, or be None to decline.")
def _descends(case: LearnerCase) -> None:
    if not ability(case.recipe, Prepares) or Values.task not in case.recipe.traits.tasks:
        return
    data = case.sample.weighted(case.sample.weight)
    if ability(PreparedFits(case.recipe, data.x, Context()).refitter, Descends):
        for pair in ((Gradient(), _PlainGradient()), (Newton(), _PlainNewton())):
            found, wanted = (
                Context().fit(Boost(case.recipe, booster, rounds=3), data).predict(data.x)
                for booster in pair
            )
            expect_same(found, wanted, "its rounds differ from those run one at a time")


SHORTCUT_CHECKS = (_held_out, _refits, _fits_draws, _descends)
