"""Checks for every kind of recipe: that it is a value, and can be written, saved and pickled."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import attrs
import cloudpickle
import numpy as np

from combinator.arrays import Array, Floats
from combinator.contracts.abilities import ability
from combinator.contracts.context import Context
from combinator.contracts.recipe import Adapted, Recipe
from combinator.engine.caching.fingerprint import fingerprint
from combinator.engine.registry.plugins import HOOKS, estimator_of
from combinator.engine.specs.plain import to_plain
from combinator.saving.archive import read_archive
from combinator.saving.foreign import untrusted_types
from combinator.saving.model_file import load, save
from combinator.saving.spec_file import from_toml, to_toml
from combinator.saving.unpacking import validated
from combinator.tools.kit.case import Case, predictions_of
from combinator.tools.kit.checklist import Unchecked, check, expect, expect_same

SEEDS = "Draw only from context.rng() or context.seed, and let no result depend on the threads."
INPUT = "Copy an array before you change it: other members and rounds share it."
RELATIVE = "Use data.unit_weight, whose mean is 1, in place of data.weight."
STATE = (
    "Make the fitted class an attrs class of numbers, text and arrays, or give it state() and the "
    "recipe restore(state)."
)


@check("value", "Decorate the class with @attrs.frozen, and keep what is fitted out of it.")
def is_a_value(case: Case[Recipe]) -> None:
    recipe = case.recipe
    expect(recipe.replace() == recipe, "a recipe with the same parameters is not equal to it")
    copy: Any = recipe.replace()
    for name in attrs.fields_dict(type(copy)) if attrs.has(type(copy)) else vars(copy):
        with suppress(AttributeError):
            setattr(copy, name, getattr(copy, name))
            raise AssertionError(f"its parameter {name} can be assigned to")


@check("TOML", "Keep parameters to numbers, text, lists, tables and recipes, and annotate each.")
def survives_toml(case: Case[Recipe]) -> None:
    _need_names(case.recipe)
    if _nameless(case.recipe):
        return  # an adapted object has no spec
    host = case.host()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "spec.toml")
        path.write_text(to_toml(estimator_of(case.sample.task)(host)), encoding="utf-8")
        read = from_toml(path).recipe()
    expect(read == host, f"{host!r} came back as {read!r}")


@check("saving", STATE)
def survives_saving(case: Case[Recipe]) -> None:
    _need_names(case.recipe)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.zip")
        for estimator, sample in case.estimators:
            save(estimator, path)
            with path.open("rb") as file:
                trusted = untrusted_types(read_archive(file).entries)
            found = predictions_of(load(path, trusted=trusted), sample)
            expect_same(found, predictions_of(estimator, sample), "loading moved predictions", 0)


@check("pickling", "A cache and a cluster need it. Keep locks, files and handles out of fields.")
def survives_pickling(case: Case[Recipe]) -> None:
    fingerprint(case.recipe)
    for estimator, sample in case.estimators:
        found = predictions_of(pickle.loads(cloudpickle.dumps(estimator)), sample)
        expect_same(found, predictions_of(estimator, sample), "pickling moved predictions", 0)


# Last, since they store the estimators that the checks before them have fitted.
RECIPE_CHECKS = (is_a_value, survives_toml, survives_saving, survives_pickling)


def expect_repeatable(predict: Callable[[Context], Floats]) -> None:
    results, states = [], [pickle.dumps(np.random.get_state())]
    for threads in (1, 1, 2):
        results.append(predict(Context(seed=7, threads=threads)))
        states.append(pickle.dumps(np.random.get_state()))
    expect_same(results[1], results[0], "two fits with one seed differ", 0)
    expect_same(results[2], results[0], "fits on 1 and 2 threads differ")
    reseeds = states[0] != states[1] == states[2]
    expect(not reseeds, "it seeds NumPy's global generator, which other threads share")


@contextmanager
def unchanged(**arrays: Array | None) -> Iterator[None]:
    before = {name: array.copy() for name, array in arrays.items() if array is not None}
    yield
    for name, copy in before.items():
        expect_same(arrays[name], copy, f"it changed {name}", 0)


def restored(recipe: Recipe, fitted: Any) -> Any:
    """The fitted object made again from its state, by its recipe or else by its class."""
    state = fitted.state()
    made: Any = None
    with suppress(Exception):
        made = recipe.restore(state)
    if type(made) is not type(fitted):
        made = type(fitted)(**state)
    return validated(made)


def _nameless(recipe: Recipe) -> list[Recipe]:
    found: list[Any] = []
    to_plain(recipe, found.append)
    return [part for part in found if isinstance(part, Recipe)]


def _need_names(recipe: Recipe) -> None:
    for part in _nameless(recipe):
        if not ability(part, Adapted):
            [hook] = [hook for role, hook in HOOKS.items() if isinstance(part, role)]
            raise Unchecked(
                f"was not checked for TOML and cb.save, which need a registry name. Return "
                f'{type(part).__name__} from the hook {hook}, in a package with a "combinator" '
                "entry point, and install that package."
            )
