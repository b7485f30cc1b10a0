"""The small tables that recipes are checked on."""

from collections.abc import Iterator
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats, Ints, Mask
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.targets import Task
from combinator.data.training import Training, read_training
from combinator.registry.plugins import target_of

ROWS = 90


@attrs.frozen(slots=False)
class Sample:
    """Columns `x0` to `x3` between 0 and 1, and a noisy target that is positive or a class.

    missing : `x1` has missing cells, and in new rows `x2` has too.
    categories : `x3` holds text, and new rows have a level that was never seen.
    text : `x3` holds free text, with missing cells.
    constant : `x2` is 0, except in new rows.
    """

    n_classes: int = 0
    missing: bool = False
    categories: bool = False
    constant: bool = False
    text: bool = False

    @property
    def name(self) -> str:
        return f"{self.n_classes} classes" if self.n_classes else "values"

    @property
    def task(self) -> Task:
        return "classification" if self.n_classes else "regression"

    @cached_property
    def table(self) -> pd.DataFrame:
        table = self._table(_cells(ROWS, seed=1), ["x1"], "abc")
        return table.assign(x2=0.0) if self.constant else table

    @cached_property
    def new_table(self) -> pd.DataFrame:
        return self._table(_cells(25, seed=2), ["x1", "x2"], "abcd")

    @property
    def y(self) -> Array:
        noise = np.random.default_rng(3).normal(scale=0.6, size=ROWS)
        values: Floats = 3 + _cells(ROWS, seed=1) @ [3, 1.5, -1, 1] + noise
        if not self.n_classes:
            return values
        return np.argsort(np.argsort(values)) * self.n_classes // ROWS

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
    def twins(self) -> Data:
        """Each row has the same cells and target as its neighbour."""
        return self.data.take(np.arange(ROWS) // 2 * 2).replace(origin=np.arange(ROWS))

    @property
    def disputed(self) -> tuple[Data, Mask]:
        """Twins, and the one of each pair whose target was raised. No model can please both."""
        data, is_raised = self.twins, np.arange(ROWS) % 2 == 1
        raised = self.n_classes - 1 if self.n_classes else data.y + 2
        return data.replace(y=np.where(is_raised, raised, data.y)), is_raised

    def lacking_a_class(self) -> Iterator[tuple[int, Ints]]:
        """Each of three classes, with the rows of the other two. Nothing for fewer classes."""
        for absent in range(3) if self.n_classes == 3 else ():
            yield absent, np.flatnonzero(self.y != absent)

    def weighted(self, weight: Floats) -> Data:
        return self.data.replace(weight=weight, weight_unit=float(weight.mean()))

    def other_y(self, y: Array) -> Array:
        """A different target for every row."""
        return (y + 1) % self.n_classes if self.n_classes else y + 1.0

    def height(self, predictions: Floats) -> float:
        """What rises when the raised rows of `disputed` count for more."""
        return float(np.nanmean(predictions[:, -1] if self.n_classes else predictions))

    @cached_property
    def _training(self) -> Training:
        return read_training(self.table, self.y, target_of(self.task))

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


def _cells(rows: int, seed: int) -> Floats:
    return np.random.default_rng(seed).random((rows, 4))
