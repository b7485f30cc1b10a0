"""TOML files that describe an estimator."""

import inspect
import math
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import tomli_w

from combinator.contracts.fields import Bounds, conform
from combinator.contracts.learner import Learner
from combinator.data.roles import read_roles
from combinator.data.targets import Target, Task
from combinator.engine.caching.store import DEFAULT_GIGABYTES, Gigabytes
from combinator.engine.registry.plugins import estimator_of, installed, target_of
from combinator.engine.specs.building import MOST_IN_GRID, resolve
from combinator.engine.specs.plain import DEEPEST_VALUE, TOO_DEEP, from_plain, to_plain
from combinator.ensembles.presets import NAMES, preset
from combinator.errors import CombinatorError, SpecError, located, suggest
from combinator.estimators.base import Estimator
from combinator.estimators.settings import Seconds, Seed

LARGEST_SPEC = 1_000_000
MOST_RECIPES = 100_000
MOST_DOTS = 100_000
_SETTINGS: dict[str, Any] = {
    "random_state": Seed | None,
    "n_jobs": Annotated[int, Bounds(-1024, 1024)] | None,
    "cache": str | None,
    "cache_limit": Gigabytes | None,
    "verbose": bool,
    "time_limit": Seconds | None,
    "warm_start": bool,
}
_KEY_PART = re.compile(r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+""")
# Two dots or more, since a number has one.
_DOTTED_KEY = re.compile(rf"(?:{_KEY_PART.pattern}){{2,{DEEPEST_VALUE}}}")


def from_toml(path: str | os.PathLike[str]) -> Estimator:
    """Read a spec file as an estimator.

    Parameters
    ----------
    path : str or path
        A TOML file in UTF-8, with a `task` and, unless it is a preset, an `ensemble`.

    Returns
    -------
    Estimator
        The estimator that the file describes, not yet fitted.

    Raises
    ------
    SpecError
        If the file cannot be read, or holds a mistake. The message names the key.

    Examples
    --------
    >>> from pathlib import Path
    >>> import combinator as cb
    >>> _ = Path("spec.toml").write_text('''
    ... task = "regression"
    ... ensemble = { kind = "bag", learner = "tree", size = 50 }
    ... ''')
    >>> cb.from_toml("spec.toml").learner == cb.Bag("tree", size=50)
    True
    """
    try:
        return estimator_from(_read(Path(path)))
    except CombinatorError as error:
        error.file = os.fspath(path)
        raise


def to_toml(estimator: Estimator) -> str:
    """Write an estimator's settings and recipe as the text of a spec file.

    Parameters
    ----------
    estimator : Estimator
        It need not be fitted. To keep what it has learnt, use `save`.

    Returns
    -------
    str
        TOML that `from_toml` reads. Parameters at their defaults are left out.

    Raises
    ------
    SpecError
        If the recipe holds what TOML cannot, such as a pipeline or a function.

    Examples
    --------
    >>> import combinator as cb
    >>> print(cb.to_toml(cb.Regressor("linear", random_state=0)))
    task = "regression"
    random_state = 0
    <BLANKLINE>
    [ensemble]
    kind = "linear"
    """
    if not isinstance(estimator, Estimator):
        raise SpecError("to_toml takes an estimator, such as a Regressor. Put the recipe in one.")
    document = settings_of(estimator)
    if estimator.learner is not None:
        with located("ensemble"):
            document["ensemble"] = to_plain(estimator.recipe())
    from_plain(document)  # refuses what from_toml would
    text = tomli_w.dumps(document)
    if len(text.encode()) > LARGEST_SPEC:
        raise SpecError("the spec would be larger than the limit of 1 MB.")
    _check_keys(text)
    return text


def settings_of(estimator: Estimator) -> dict[str, Any]:
    settings: dict[str, Any] = {"task": estimator.task}
    for key, annotation in _SETTINGS.items():
        value = getattr(estimator, key)
        if value is not None and value is not False:
            with located(key):
                settings[key] = conform(
                    os.fspath(value) if isinstance(value, os.PathLike) else value, annotation
                )
    if estimator.cache_limit is None:
        settings["cache_limit"] = to_plain(None)
    elif settings.get("cache_limit") == DEFAULT_GIGABYTES:
        del settings["cache_limit"]
    for key, value in own_settings(estimator).items():
        with located(key):
            settings[key] = to_plain(_with_text_for_labels(value))
    if roles := read_roles(estimator.roles, estimator.target_kind()):
        settings["roles"] = roles
    return settings


def own_settings(estimator: Estimator) -> dict[str, Any]:
    """The parameters that its kind's class adds to those of `Estimator`, where they are set."""
    estimator.check_settings()
    return {
        key: value
        for key, default in own_defaults(estimator.task).items()
        if repr(value := getattr(estimator, key, default)) != repr(default)
    }


def own_defaults(task: Task) -> dict[str, Any]:
    own, common = (inspect.signature(each).parameters for each in (estimator_of(task), Estimator))
    return {key: parameter.default for key, parameter in own.items() if key not in common}


def _with_text_for_labels(value: Any) -> Any:
    """A single value of a type that TOML lacks, such as a date, is written as text."""
    if isinstance(value, Mapping):
        return {_with_text_for_labels(k): _with_text_for_labels(v) for k, v in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return tuple(map(_with_text_for_labels, value))
    value = pd.Timestamp(value) if isinstance(value, np.datetime64) else value
    is_plain = isinstance(value, str | int | float | np.number | np.bool_ | None)
    return str(value) if pd.api.types.is_scalar(value) and not is_plain else value


def estimator_from(document: dict[str, Any]) -> Estimator:
    if "task" not in document:
        tasks = ", ".join(installed().names(Target))
        raise SpecError(f'add task = "regression" or the like at the top, one of: {tasks}.', "task")
    with located("task"):
        kind = target_of(task := document["task"])
    own = own_defaults(task)
    keys = ["task", "ensemble", "preset", "loss", "roles", *own, *_SETTINGS]
    for key in document:
        if key not in keys:
            raise SpecError(f'unknown key "{key}" for {task}. {suggest(key, keys)}', key)
    document = from_plain(document)
    if _count_recipes(document) > MOST_RECIPES:
        raise SpecError(f"its grids make more than the limit of {MOST_RECIPES:,} recipes.")
    settings = {key: document[key] for key in own if key in document}
    for key, annotation in _SETTINGS.items():
        if key in document:
            with located(key):
                settings[key] = conform(document[key], annotation)
    settings["roles"] = read_roles(document.get("roles"), kind) or None
    if "preset" in document or "loss" in document:
        settings["learner"] = _named_preset(document, task)
    elif document.get("ensemble") is not None:
        with located("ensemble"):
            settings["learner"] = resolve(document["ensemble"], Learner)
    estimator: Estimator = estimator_of(task)(**settings)
    estimator.check_settings()
    return estimator


def _named_preset(document: dict[str, Any], task: Task) -> Learner:
    if document.get("ensemble") is not None:
        key = "preset" if "preset" in document else "loss"
        raise SpecError('at the top it is for a preset, but there is an "ensemble" too.', key)
    with located("preset"):
        name = conform(document.get("preset", "default"), Literal[NAMES])
    return preset(name, task, document.get("loss"))


def _count_recipes(value: Any) -> int:
    """An upper bound on how many the tables stand for, found without writing their grids out."""
    if isinstance(value, list):
        return sum(map(_count_recipes, value))
    if not isinstance(value, dict):
        return 0
    inside = sum(map(_count_recipes, value.values()))
    if not isinstance(value.get("kind"), str):
        return inside
    axes = value["grid"].values() if isinstance(value.get("grid"), dict) else ()
    points = math.prod(len(axis) for axis in axes if isinstance(axis, list) and axis)
    # A grid past its own limit is refused where it is built, with its place.
    return 1 + inside if points > MOST_IN_GRID else points * (1 + inside)


def _check_keys(text: str) -> None:
    """The parser is slow on dotted keys, and its time grows with the square of their length."""
    total = 0
    for key in _DOTTED_KEY.finditer(text):
        dots = len(_KEY_PART.findall(key[0]))
        if dots == DEEPEST_VALUE:
            raise SpecError(TOO_DEEP)
        if (total := total + dots) > MOST_DOTS:
            raise SpecError(f"its keys hold more than the limit of {MOST_DOTS:,} dots.")


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_SPEC + 1)
        if len(content) > LARGEST_SPEC:
            raise SpecError("the file is larger than the limit of 1 MB.")
        text = content.decode("utf-8-sig")
        _check_keys(text)
        return tomllib.loads(text)
    except SpecError:
        raise
    except OSError as error:
        raise SpecError(f"the file cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SpecError(f"byte {error.start} is not UTF-8. Save the file as UTF-8.") from error
    except RecursionError as error:
        raise SpecError(TOO_DEEP) from error
    except ValueError as error:
        raise SpecError(f"this is not valid TOML: {error}") from error
