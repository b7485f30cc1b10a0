"""The small tables that recipes are checked on."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats, Ints, Mask, softmax
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.targets import TASKS, Classes, Target, Task, Values
from combinator.data.training import Training, read_training
from combinator.engine.registry.plugins import target_of
from combinator.ensembles.boost.recipe import Boost

ROWS = 90


@attrs.frozen(slots=False)
class Sample:
    """Columns `x0` to `x3` between 0 and 1, and a noisy target of any kind.

    missing : `x1` has missing cells, and in new rows `x2` has too.
    categories : `x3` holds text, and new rows have a level that was never seen.
    text : `x3` holds free text, with missing cells.
    constant : `x2` is 0, except in new rows.
    """

    task: Task
    missing: bool = False
    categories: bool = False
    constant: bool = False
    text: bool = False

    booster: ClassVar[str] = "gradient"

    @property
    def name(self) -> str:
        return self.task

    @property
    def kind(self) -> Target:
        return self._training.data.target

    @cached_property
    def table(self) -> pd.DataFrame:
        table = self._table(_cells(ROWS, seed=1), ["x1"], "abc")
        return table.assign(x2=0.0) if self.constant else table

    @cached_property
    def new_table(self) -> pd.DataFrame:
        return self._table(_cells(25, seed=2), ["x1", "x2"], "abcd")

    @property
    def signal(self) -> Floats:
        """Positive numbers that the columns predict, from which the target is made."""
        noise = np.random.default_rng(3).normal(scale=0.6, size=ROWS)
        return np.asarray(3 + _cells(ROWS, seed=1) @ [3, 1.5, -1, 1] + noise)

    @property
    def given_y(self) -> Any:
        """The target as a user would give it."""
        return target_of(self.task).example(self.signal)

    @property
    def y(self) -> Array:
        return self._training.data.y.copy()

    @property
    def learner(self) -> Any:
        """A simple learner that serves it."""
        return "linear" if self.kind.reduction(TASKS) else Boost("linear", rounds=3)

    @property
    def data(self) -> Data:
        """With its own target each time, so that a recipe which writes to it spoils no other."""
        return self._training.data.replace(y=self.y)

    @cached_property
    def new_x(self) -> Features:
        return self._training.schema.read(self.new_table, "The model")

    @property
    def weight(self) -> Floats:
        return np.random.default_rng(4).uniform(0.2, 3, ROWS)

    @property
    def pairs_of_copies(self) -> Data:
        """Each row has the same cells and target as its neighbour."""
        return self.data.take(np.arange(ROWS) // 2 * 2).replace(origin=np.arange(ROWS))

    @property
    def conflicting_pairs(self) -> tuple[Data, Mask]:
        """Pairs of copies, and the one of each whose target was raised. No model pleases both."""
        data, is_raised = self.pairs_of_copies, np.arange(ROWS) % 2 == 1
        return data.replace(y=replaced(data.y, is_raised, self.raised(data.y))), is_raised

    def lacking_a_class(self) -> Iterator[tuple[int, Ints]]:
        """Each of three classes, with the rows of the other two. Nothing for other targets."""
        yield from ()

    def weighted(self, weight: Floats) -> Data:
        return self.data.replace(weight=weight, weight_unit=float(weight.mean()))

    def raised(self, y: Array) -> Array:
        """For every row, a target with a greater `height`."""
        return self.y[np.full(len(y), self.signal.argmax())]

    def other_y(self, y: Array) -> Array:
        """A different target for every row: of the two extreme ones, that which is further off."""
        ends = self.y[[self.signal.argmin(), self.signal.argmax()]]
        gaps = self.kind.ideal(y)[:, None] - self.kind.ideal(ends)
        return np.asarray(ends[np.square(gaps).reshape(len(y), 2, -1).sum(axis=2).argmax(axis=1)])

    def height(self, predictions: Floats) -> float:
        """What rises when the raised rows of `conflicting_pairs` count for more."""
        ideal = self.kind.ideal(self.y)
        upwards = ideal[self.signal.argmax()] - ideal.mean(axis=0)
        return float(np.nanmean(np.dot(predictions, upwards)))

    def near(self, y: Array, noise: Floats) -> Floats:
        """Valid predictions for these targets, which err more with more noise."""
        ideal = self.kind.ideal(y)
        return self.kind.prediction.repair(ideal + 0.4 * ideal.std() * noise)

    def noise(self, scale: float = 1.0) -> Floats:
        return np.random.default_rng(8).normal(0, scale, (ROWS, *self.kind.prediction.shape))

    @cached_property
    def _training(self) -> Training:
        return read_training(self.table, self.given_y, target_of(self.task))

    def _table(self, cells: Floats, with_gaps: list[str], levels: str) -> pd.DataFrame:
        table = pd.DataFrame(cells, columns=["x0", "x1", "x2", "x3"])
        if self.categories:
            table["x3"] = [levels[int(cell * len(levels))] for cell in cells[:, 3]]
        if self.text:
            table["x3"] = [f"größe {cell:.3f} m" for cell in cells[:, 3]]
            table.loc[::11, "x3"] = None
        if self.missing:
            table.loc[::7, with_gaps] = np.nan
        return table


@attrs.frozen(slots=False)
class ValuesSample(Sample):
    """Its targets and predictions are positive, as some losses need."""

    name = "values"
    learner = "linear"

    def raised(self, y: Array) -> Array:
        return y + 2.0

    def other_y(self, y: Array) -> Array:
        return y + 1.0

    def near(self, y: Array, noise: Floats) -> Floats:
        return np.asarray(y * np.exp(0.4 * noise))


@attrs.frozen(slots=False)
class ClassesSample(Sample):
    count: int = attrs.field(kw_only=True)

    booster = "adaboost"
    learner = "linear"

    @property
    def name(self) -> str:
        return f"{self.count} classes"

    @property
    def given_y(self) -> Ints:
        return np.argsort(np.argsort(self.signal)) * self.count // ROWS

    def lacking_a_class(self) -> Iterator[tuple[int, Ints]]:
        for absent in range(3) if self.count == 3 else ():
            yield absent, np.flatnonzero(self.y != absent)

    def other_y(self, y: Array) -> Array:
        return np.asarray((y + 1) % self.count)

    def near(self, y: Array, noise: Floats) -> Floats:
        return softmax(self.kind.ideal(y) + noise)


def samples_of(task: Task) -> list[Sample]:
    built_in: dict[Task, list[Sample]] = {
        Values.task: [ValuesSample(task)],
        Classes.task: [ClassesSample(task, count=count) for count in (2, 3)],
    }
    return built_in.get(task, [Sample(task)])


def replaced(y: Array, rows: Mask, others: Array) -> Array:
    """The targets, with those of `others` on these rows."""
    return np.asarray(np.where(rows, others.T, y.T).T)


def _cells(rows: int, seed: int) -> Floats:
    return np.random.default_rng(seed).random((rows, 4))
