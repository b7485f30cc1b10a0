"""Checks of a metric: its direction, its weights and its influences against its own values."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from combinator.arrays import Floats
from combinator.bundled.combiners.ranking import Greedy
from combinator.bundled.metrics.choosing import shown_to
from combinator.contracts.metric import Metric
from combinator.engine.specs.building import resolve
from combinator.ensembles.stack.recipe import Stack
from combinator.tools.kit import recipes
from combinator.tools.kit.case import Case
from combinator.tools.kit.checklist import (
    Unchecked,
    check,
    expect,
    expect_same,
    expect_shape,
    run_checks,
)

NUDGE = 1e-6
# Leaves room for a small-sample correction.
INFLUENCE_TOLERANCE = 0.05


def check_metric(metric: Any, *, skip: Collection[str] = ()) -> None:
    """Raise an AssertionError that lists each check which the metric fails, with what to do.

    metric : a recipe or its name.
    skip : the names of checks to leave out.
    """
    recipe: Metric = resolve(metric, Metric)
    run_checks(_CHECKS, _Case.all_of(recipe, recipe.tasks), skip)


class _Case(Case[Metric]):
    def admit(self) -> None:
        """A metric refuses nothing within its tasks."""

    def need_predictions(self) -> None:
        if self.recipe.needs == "model":
            raise Unchecked("was not measured, since it asks a fitted model for what it needs.")

    def host(self) -> Stack:
        self.need_predictions()
        if self.recipe.needs == "quantiles":
            return Stack([self.sample.learner, "constant"], cv=2)
        return Stack([self.sample.learner, "constant"], Greedy(3, self.recipe), cv=2)

    @cached_property
    def metric(self) -> Metric:
        return self.recipe.for_data(self.sample.data)

    def predictions(self, noise: float = 1.0) -> Floats:
        self.need_predictions()
        if levels := self.metric.quantile_levels:
            errors = noise * np.random.default_rng(0).normal(size=(len(self.sample.y), 1))
            return np.asarray(
                self.sample.y[:, None] + self.sample.y.std() * (errors + ndtri(levels))
            )
        stated = self.sample.near(self.sample.y, self.sample.noise(noise))
        return shown_to(self.metric, stated, self.sample.kind)

    def measure(self, weight: Floats, noise: float = 1.0) -> float:
        return self.metric.measure(self.sample.y, self.predictions(noise), weight)


@check("one number", "measure must return one finite float.", is_basic=True)
def _one_number(case: _Case) -> None:
    found = case.measure(case.sample.weight)
    expect_shape(found, (), "measure's result")
    expect(np.isfinite(found), f"measure gave {found}")


@check("direction", "Set higher_is_better to say which way is better.")
def _direction(case: _Case) -> None:
    good, bad = (case.measure(case.sample.weight, noise) for noise in (0.1, 10))
    is_right = good > bad if case.recipe.higher_is_better else good < bad
    expect(is_right, f"good predictions get {good:.3g}, and bad ones {bad:.3g}")


@check("weights", "Weigh every row, and divide by the total weight.")
def _weights(case: _Case) -> None:
    counts = np.ceil(case.sample.weight)
    rows = np.repeat(np.arange(len(counts)), counts.astype(np.intp))
    copied = case.metric.measure(case.sample.y[rows], case.predictions()[rows], np.ones(len(rows)))
    expect_same(case.measure(counts), copied, "a weight of 2 differs from two copies of a row")
    expect_same(case.measure(1000 * counts), copied, "scaling all the weights changes it")


@check("influence", "Give the derivative by each row's weight times the total weight, or None.")
def _influence(case: _Case) -> None:
    weight = case.sample.weight
    if (found := case.metric.influence(case.sample.y, case.predictions(), weight)) is None:
        return
    expect_shape(found, weight.shape, "influence's result")
    nudges = NUDGE * np.eye(len(weight))
    rises = np.array([case.measure(weight + by) - case.measure(weight - by) for by in nudges])
    wanted = rises * weight.sum() / (2 * NUDGE)
    is_near = np.abs(found - wanted).max() <= INFLUENCE_TOLERANCE * np.abs(wanted).max()
    expect(is_near, "it differs from the numerical derivative")


@check("input", recipes.INPUT)
def _input(case: _Case) -> None:
    y, predictions, weight = case.sample.y, case.predictions(), case.sample.weight
    with recipes.unchanged(y=y, predictions=predictions, weight=weight):
        case.metric.measure(y, predictions, weight)
        case.metric.influence(y, predictions, weight)


@check("absent class", "A fold may lack any class. Return NaN if there is then no figure.")
def _absent_class(case: _Case) -> None:
    for _, rows in case.sample.lacking_a_class():
        case.metric.measure(case.sample.y[rows], case.predictions()[rows], case.sample.weight[rows])


@check("in a stack", "measure must take any member's predictions.")
def _in_a_stack(case: _Case) -> None:
    case.estimate(case.host())


_CHECKS = (
    *(_one_number, _direction, _weights, _influence, _input, _absent_class, _in_a_stack),
    *recipes.RECIPE_CHECKS,
)
