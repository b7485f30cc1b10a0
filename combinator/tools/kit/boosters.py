"""Checks of a booster against its contract and its traits."""

from collections.abc import Collection
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.bundled.losses.choosing import as_loss, loss_for
from combinator.contracts.booster import Booster, Round, Stage
from combinator.contracts.context import Context
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data, Problem
from combinator.engine.specs.building import booster as named_booster
from combinator.engine.specs.building import learner, resolve
from combinator.ensembles.bag.recipe import Bag
from combinator.ensembles.boost.recipe import Boost
from combinator.ensembles.refits import Refits
from combinator.ensembles.stack.recipe import Stack
from combinator.tools.kit import recipes
from combinator.tools.kit.case import Case
from combinator.tools.kit.checklist import check, expect, expect_same, expect_shape, run_checks


def check_booster(booster: Any, *, skip: Collection[str] = ()) -> None:
    """Raise an AssertionError that lists each check which the booster fails, with what to do.

    booster : a recipe or its name.
    skip : the names of checks to leave out.
    """
    recipe: Booster = resolve(booster, Booster)
    run_checks(_CHECKS, _Case.all_of(recipe, recipe.traits.tasks), skip)


class _Case(Case[Booster]):
    def admit(self) -> None:
        self.host().check(self.sample.data)

    def host(self) -> Boost:
        return Boost(learner("linear", penalty=1.0), self.recipe, rounds=3)

    def round(self, data: Data | None = None, weight: Floats | None = None) -> Round:
        """A first round, from scores that differ by row as a fitted start's do."""
        data = self.sample.data if data is None else data
        loss = loss_for(as_loss(self.recipe.traits.loss), self.sample.data)
        start = loss.best_constant(self.sample.data)
        scores = start + np.random.default_rng(7).normal(0, 0.1, (len(data), *np.shape(start)))
        return Round(data, loss, scores, (), weight)

    def stage(self, round: Round, booster: Booster | None = None) -> Stage:
        booster = booster or self.recipe
        refits = Refits(learner("linear", penalty=1.0), round.data, Context())
        models = [refits.fit_problem(problem, Context())[0] for problem in booster.pose(round)]
        stage = booster.step(round, models)
        if not isinstance(stage, Stage):
            raise AssertionError(f"step returned {stage!r} for models that are of use")
        return stage

    def move(self, round: Round, booster: Booster | None = None) -> Floats:
        return self.stage(round, booster).predict(round.data.x)


@check(
    "shapes",
    "pose returns a list of cb.Problem, and step a cb.Stage shaped as round.scores. Problems have "
    "n_classes just when the traits say classifies=True.",
    is_basic=True,
)
def _shapes(case: _Case) -> None:
    case.admit()
    round = case.round()
    problems = case.recipe.pose(round)
    expect(isinstance(problems, list | tuple) and problems, "pose returned no list of problems")
    for problem in problems:
        expect(isinstance(problem, Problem), "pose returned something that is no cb.Problem")
        expect_shape(problem.y, (len(round.data),), "a problem's y")
        classifies = case.recipe.traits.classifies
        fault = f"a problem has n_classes={problem.n_classes}, but classifies is {classifies}"
        expect(bool(problem.n_classes) == classifies, fault)
    expect_shape(case.move(round), round.scores.shape, "the stage's prediction")


@check("progress", "Fit the negative of round.gradients, and take a step that lowers the loss.")
def _progress(case: _Case) -> None:
    round = case.round()
    before, after = (
        round.loss.value(round.data.y, scores).mean()
        for scores in (round.scores.copy(), round.scores + 0.1 * case.move(round))
    )
    expect(after < before, f"a tenth of its step took the loss from {before:.4g} to {after:.4g}")


@check("weights", "Multiply round.weight into each problem's weight, and into any sum in step.")
def _weights(case: _Case) -> None:
    data = case.sample.data
    weight = np.where(np.arange(len(data)) % 3, 1.5, 0.0)
    for problem in case.recipe.pose(case.round(weight=weight.copy())):
        is_left_out = problem.weight is not None and not problem.weight[weight == 0].any()
        expect(is_left_out, "a problem gives weight to rows whose round.weight is 0")
    hidden = data.replace(y=np.where(weight == 0, case.sample.other_y(data.y), data.y))
    found, wanted = (case.move(case.round(rows, weight.copy())) for rows in (hidden, data))
    expect_same(found, wanted, "the targets of rows with a weight of 0 moved the stage", 1e-4)


@check("relative weights", "Use round.weight, whose mean is 1, in place of round.data.weight.")
def _relative_weights(case: _Case) -> None:
    sample = case.sample
    found, wanted = (
        Context().fit(case.host(), sample.weighted(weight)).predict(sample.new_x)
        for weight in (1024 * sample.weight, sample.weight)
    )
    expect_same(found, wanted, "scaling all weights moved the predictions")


@check("seeds", "A booster gets no seed, so it may draw nothing and keep nothing between fits.")
def _seeds(case: _Case) -> None:
    sample, boost = case.sample, case.host().replace(subsample=0.7)
    recipes.expect_repeatable(lambda context: context.fit(boost, sample.data).predict(sample.new_x))


@check("input", recipes.INPUT)
def _input(case: _Case) -> None:
    round = case.round(weight=case.sample.weight / case.sample.weight.mean())
    shared = {"scores": round.scores, "gradients": round.gradients, "curvatures": round.curvatures}
    with recipes.unchanged(y=round.data.y, weight=round.weight, **shared):
        case.stage(round)


@check("descent", "Drop descent= from its traits: trees would run that rule in place of yours.")
def _descent(case: _Case) -> None:
    if rule := case.recipe.traits.descent:
        found, wanted = (case.move(case.round(), by) for by in (case.recipe, named_booster(rule)))
        expect_same(found, wanted, f'its stage differs from that of "{rule}"')


@check("no curvature", "Serve a loss whose curvature is 0, or declare needs_curvature=True.")
def _no_curvature(case: _Case) -> None:
    traits = case.recipe.traits
    if case.sample.kind.is_number and not (traits.loss or traits.needs_curvature):
        case.move(attrs.evolve(case.round(), loss=resolve("absolute", Loss)))
        case.estimate(case.host().replace(loss="absolute"))


@check("absent class", "A fold may lack any class. Size arrays by data.n_classes.")
def _absent_class(case: _Case) -> None:
    for _, rows in case.sample.lacking_a_class():
        data = case.sample.data.take(rows)
        Context().fit(case.host(), data).predict(case.sample.new_x)


@check("in a boost", "It must serve any learner, with subsamples and with early stopping.")
def _in_a_boost(case: _Case) -> None:
    case.estimate(case.host().replace(learner="stump", subsample=0.7, patience=2))


@check("in a bag", "A draw repeats some rows and lacks others. Take any such rows.")
def _in_a_bag(case: _Case) -> None:
    case.estimate(Bag(case.host(), size=2))


@check("in a stack", "A fold has fewer rows. Keep nothing from one fit to the next.")
def _in_a_stack(case: _Case) -> None:
    case.estimate(Stack({"own": case.host(), "constant": "constant"}, cv=2, keep_all=True))


_CHECKS = (
    *(_shapes, _progress, _weights, _relative_weights, _seeds, _input, _descent, _no_curvature),
    *(_absent_class, _in_a_boost, _in_a_bag, _in_a_stack),
    *recipes.RECIPE_CHECKS,
)
