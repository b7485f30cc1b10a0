"""Refusing a member that cannot suit the data, and naming one that fails."""

from collections.abc import Mapping
from types import TracebackType
from typing import Any

import numpy as np

from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.targets import TASKS, Task
from combinator.engine.specs.building import kind_of, resolve, resolve_members
from combinator.errors import CombinatorError, FitError, SpecError, Worded, located


class guarded:
    """Turn whatever a plugin's code raises inside the block into one of our errors."""

    def __init__(self, action: str) -> None:
        self.action = action

    def __enter__(self) -> None:
        return None

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, Exception) and not isinstance(error, CombinatorError):
            raise FitError(f"{self.action} failed with {type(error).__name__}: {error}") from error


def as_members(value: Any) -> Mapping[str, Learner]:
    """The converter of a field `members`, which then takes whatever a `Stack`'s does."""
    with located("members"):
        return resolve_members(value)


def as_learner(value: Any) -> Learner:
    """The converter of a field `learner`, which then takes a name or a foreign estimator too."""
    with located("learner"):
        learner: Learner = resolve(value, Learner)
    return learner


def check_task(learner: Learner, task: Task) -> None:
    if not (tasks := learner.traits.tasks):
        raise SpecError(
            f'"{kind_of(learner)}" serves no kind of target, since its parts serve '
            "different ones. Change its learner."
        )
    if task not in tasks:
        raise SpecError(f'"{kind_of(learner)}" serves {" and ".join(tasks)}, not {task}.')


def serving(learner: Learner, data: Data) -> Learner:
    """The learner, inside the target's reduction if it does not serve that kind of target."""
    tasks = learner.traits.tasks
    if data.task in tasks or (name := data.target.reduction(tasks)) is None:
        return learner
    reduction: Learner = resolve({"kind": name, "learner": learner}, Learner)
    return reduction


def recipe_for(learner: Learner, data: Data) -> Learner:
    """The recipe that is really fitted on these rows."""
    return serving(learner.for_task(data.task), data).for_data(data)


def check_traits(learner: Learner, data: Data) -> None:
    check_task(learner, data.task)
    if not learner.traits.weights and data.is_weighted:
        advice = "Put it in a Bag, which draws rows by weight, or fit without "
        weights = Worded("sample_weight.", "--weights.")
        raise SpecError([f'"{kind_of(learner)}" takes no row weights. ', advice, weights])


def check(learner: Learner, data: Data) -> None:
    """Raise a SpecError if a learner cannot suit the data.

    An ensemble calls this for each member in its own `check`, so that a mistake is reported
    before anything is fitted.
    """
    learner = serving(learner, data)
    check_traits(learner, data)
    with guarded("checking"):
        learner.check(data)


def check_rules(emptied: Learner, task: Task) -> None:
    """Check the combiner, booster and loss of an ensemble whose members suit any table."""
    if task not in TASKS:  # no table of a plugin's kind can be made up, so its fit checks them
        return
    rows = np.arange(20)
    x = Features.of(rows[:, None].astype(float))
    check(
        emptied, {"regression": Data(x, rows + 1.0), "classification": Data(x, rows % 2, 2)}[task]
    )
