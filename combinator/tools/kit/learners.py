"""Checks of a learner against its contract and its traits."""

from collections.abc import Collection
from typing import Any

import attrs
import numpy as np

from combinator.contracts.context import Context
from combinator.contracts.learner import Learner, Model
from combinator.data.features import Features, Table
from combinator.data.predictions import Probabilities
from combinator.data.sparse_cells import as_sparse
from combinator.data.targets import Values
from combinator.engine.specs.building import resolve
from combinator.engine.specs.paths import nested_parameters
from combinator.ensembles.bag.recipe import Bag
from combinator.ensembles.boost.recipe import Boost
from combinator.ensembles.stack.recipe import Stack
from combinator.tools.kit import recipes
from combinator.tools.kit.checklist import check, expect, expect_same, run_checks
from combinator.tools.kit.learner_case import LearnerCase
from combinator.tools.kit.models import MODEL_CHECKS
from combinator.tools.kit.shortcuts import SHORTCUT_CHECKS
from combinator.tools.kit.wrappers import WRAPPER_CHECKS


def check_learner(learner: Any, *, skip: Collection[str] = ()) -> None:
    """Raise an AssertionError that lists each check which the learner fails, with what to do.

    learner : a recipe, its name, or an object that a plugin adapts.
    skip : the names of checks to leave out.
    """
    recipe: Learner = resolve(learner, Learner)
    run_checks(_CHECKS, LearnerCase.all_of(recipe, recipe.traits.tasks), skip)


@check(
    "shapes",
    "fit returns a cb.Model, whose predict gives (rows,) values, (rows, classes) probabilities "
    "or what the kind of target asks for. Leave a task that it does not serve out of "
    "Traits(tasks=...).",
    is_basic=True,
)
def _shapes(case: LearnerCase) -> None:
    case.admit()
    expect(isinstance(case.fitted.model, Model), "fit returned something that is no cb.Model")
    expect(np.isfinite(case.predictions).any(), "it abstains on every row")


@check("rows", "Predict each row from its own cells in x.values and from what was fitted.")
def _rows(case: LearnerCase) -> None:
    for rows in (np.array([3]), np.array([9, 2, 2, 20])):
        found = case.fitted.predict(case.sample.new_x.take(rows))
        expect_same(found, case.predictions[rows], "predictions change with the other rows", 1e-5)


@check(
    "probabilities",
    "Give a column for each class code, in order, with rows that sum to 1. A classifier that only "
    "votes declares Traits(probabilities=False).",
)
def _probabilities(case: LearnerCase) -> None:
    if isinstance(case.fitted.prediction, Probabilities):
        data = case.sample.data
        found = case.fitted.predict(data.x)
        expect(not (found < 0).any(), "some are negative")
        expect(not (np.abs(found.sum(axis=1) - 1) > 1e-5).any(), "rows do not sum to 1")
        gain = np.nanmean((found - np.nanmean(found, axis=0))[np.arange(len(data)), data.y])
        expect(gain > -0.05, "it favours the wrong classes on its own training rows")


@check("absent class", "A fold may lack any class. Size arrays by data.n_classes.")
def _absent_class(case: LearnerCase) -> None:
    for absent, rows in case.sample.lacking_a_class():
        shares = np.nanmean(case.predict(case.sample.data.take(rows)), axis=0)
        is_least = shares[absent] <= shares.min()
        expect(
            is_least or not case.learns, f"class {absent} was absent, but is not the least likely"
        )


@check(
    "constant column",
    "In a fold, a column may hold one value, as a rare level's does. Divide by no spread of 0.",
    is_basic=True,
)
def _constant_column(case: LearnerCase) -> None:
    sample = attrs.evolve(case.sample, constant=True)
    case.fit(sample.data).predict(sample.new_x)


@check("missing cells", "Take NaN in any column, at predict too, or drop Traits(missing=True).")
def _missing_cells(case: LearnerCase) -> None:
    sample = attrs.evolve(case.sample, missing=True)
    case.fit(sample.data).predict(sample.new_x)


@check(
    "categories",
    "Take every code of x.categories, even one that the fold lacks, or drop "
    "Traits(categories=True). With missing=True, a new level arrives as NaN.",
)
def _categories(case: LearnerCase) -> None:
    sample = attrs.evolve(case.sample, categories=True)
    data = sample.data
    case.fit(data.take(np.flatnonzero(sample.table["x3"] != "c"))).predict(sample.new_x)


@check(
    "text",
    "x.text(position) has None for a missing cell, and in new rows any text. With all_levels=True, "
    "a fold lacks many of the codes. Keep what was learnt of them in the model's state.",
)
def _text(case: LearnerCase) -> None:
    # A scikit-learn pipeline gets the frame, and its own steps decide what text they take.
    if case.recipe.traits.text and not case.recipe.traits.abstains and not _holds_sklearn(case):
        sample = attrs.evolve(case.sample, text=True)
        fitted = case.fit(sample.data.take(sample.data.origin[10:]))
        again = attrs.evolve(fitted, model=recipes.restored(case.recipe, fitted.model))
        for x in (sample.new_x, sample.data.x):
            wanted, rows = fitted.predict(x), np.array([9, 2, 2, 20])
            expect_same(again.predict(x), wanted, "restoring its state moved the predictions", 0)
            found = fitted.predict(x.take(rows))
            expect_same(found, wanted[rows], "predictions change with the other rows", 1e-5)


@check(
    "sparse",
    "Read x.sparse where x.is_sparse, and take an absent cell for 0. The rows at predict may be "
    "held either way, whichever way those of the fit were. Or drop Traits(sparse=True).",
)
def _sparse(case: LearnerCase) -> None:
    if case.recipe.traits.sparse:
        data, new = case.sample.data, _with_zeros(case.sample.new_x)
        for x in _with_zeros(data.x):
            found, wanted = map(case.fit(data.replace(x=x)).predict, new)
            expect_same(found, wanted, "the same rows get other predictions when sparse", 1e-5)


def _with_zeros(x: Features) -> list[Features]:
    """The same cells, with the smaller half of them 0: held sparse, and held dense."""
    cells = np.where(np.abs(x.values) < np.median(np.abs(x.values), axis=0), 0.0, x.values)
    return [Features(Table(x.columns, held)) for held in (as_sparse(cells), cells)]


@check("weights", "Fit with data.unit_weight, or drop Traits(weights=True).")
def _weights(case: LearnerCase) -> None:
    if case.recipe.traits.weights and case.learns:
        data, is_raised = case.sample.conflicting_pairs
        high, low = (
            case.sample.height(case.predict(data.replace(weight=np.where(heavy, 1.9, 0.1))))
            for heavy in (is_raised, ~is_raised)
        )
        expect(high > low + 1e-6, "predictions do not move towards the heavier rows")


@check("relative weights", recipes.RELATIVE)
def _relative_weights(case: LearnerCase) -> None:
    # scikit-learn's estimators get the weights as given, so that they fit as they do alone.
    if case.recipe.traits.weights and not _holds_sklearn(case):
        weight = case.sample.weight
        found, wanted = (case.predict(case.sample.weighted(weight * unit)) for unit in (1024, 1))
        expect_same(found, wanted, "scaling all weights moved the predictions")


@check("counts", "Fit a row as data.counts copies of it, or drop Traits(counts=True).")
def _counts(case: LearnerCase) -> None:
    if case.recipe.traits.counts:
        data, is_raised = case.sample.conflicting_pairs
        counts = np.where(is_raised, 6, 1)
        found, wanted, plain = (
            case.sample.height(case.predict(rows))
            for rows in (data.replace(counts=counts), data.take(data.origin.repeat(counts)), data)
        )
        # Not equality: a learner that tunes or draws may treat the two a little differently.
        is_near = abs(found - wanted) <= abs(plain - wanted) / 2
        expect(is_near, "counts do not act as copies of the rows do")


@check("seeds", recipes.SEEDS, is_basic=True)
def _seeds(case: LearnerCase) -> None:
    recipes.expect_repeatable(lambda context: case.predict(case.sample.data, context))


@check("input", recipes.INPUT)
def _input(case: LearnerCase) -> None:
    sample = case.sample
    data = sample.weighted(sample.weight) if case.recipe.traits.weights else sample.data
    for given in (data.replace(counts=np.full(len(data), 2)), data):
        with recipes.unchanged(y=given.y, weight=given.weight, counts=given.counts):
            case.predict(given)


@check("separate fits", "Return a new model from each fit, and share nothing that changes.")
def _separate_fits(case: LearnerCase) -> None:
    data, x = case.sample.data, case.sample.new_x
    first = case.fit(data)
    before = first.predict(x).copy()
    case.fit(data.replace(y=case.sample.other_y(data.y)), Context(seed=1)).predict(x)
    expect_same(first.predict(x), before, "a later fit moved an earlier model's predictions", 0)


@check("state", recipes.STATE)
def _state(case: LearnerCase) -> None:
    sample, fitted = case.untidy
    again = attrs.evolve(fitted, model=recipes.restored(case.recipe, fitted.model))
    found, wanted = again.predict(sample.new_x), fitted.predict(sample.new_x)
    expect_same(found, wanted, "restoring its state moved the predictions", 0)


@check("alone", "It must fit in a cb.Regressor or cb.Classifier.")
def _alone(case: LearnerCase) -> None:
    case.estimate(case.recipe, case.untidy[0])


@check("in a bag", "A draw repeats some rows and lacks others. Take any such rows.")
def _in_a_bag(case: LearnerCase) -> None:
    case.estimate(Bag(case.recipe, size=2), sample_weight=case.sample.weight)


@check("in a stack", "A fold has fewer rows, and may come with groups. Take any such rows.")
def _in_a_stack(case: LearnerCase) -> None:
    stack = Stack({"own": case.recipe, "constant": "constant"}, cv=2, keep_all=True)
    case.estimate(stack, groups=np.arange(len(case.sample.y)) // 3)


@check(
    "in a boost",
    "A round's targets are residuals, of either sign, or reweighted classes. If it cannot take "
    'those by its nature, pass skip=["in a boost"].',
)
def _in_a_boost(case: LearnerCase) -> None:
    # A boost of a plugin's kind has its learner fit values, which a reduction does not.
    if case.sample.booster != "gradient" or Values.task in case.recipe.traits.tasks:
        case.estimate(Boost(case.recipe, case.sample.booster, rounds=2))


def _holds_sklearn(case: LearnerCase) -> bool:
    parts = [case.recipe, *(part for _, part in nested_parameters(case.recipe))]
    return any(getattr(part, "library", None) == "sklearn" for part in parts)


_CHECKS = (
    *(_shapes, _seeds, _rows, _probabilities, _absent_class, _constant_column, _missing_cells),
    *(_categories, _text, _sparse, _weights, _relative_weights, _counts, _input),
    *(_separate_fits, _state),
    *MODEL_CHECKS,
    *SHORTCUT_CHECKS,
    *WRAPPER_CHECKS,
    *(_alone, _in_a_bag, _in_a_stack, _in_a_boost),
    *recipes.RECIPE_CHECKS,
)
