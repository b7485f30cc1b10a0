"""The kinds of target whose `y` has a column for each of several targets."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import attrs
import numpy as np

import combinator.plugin as cb


@attrs.frozen
class SideBySide(cb.Prediction):
    """Each target's prediction, one after another."""

    part = "target"
    restored_by_recipe = False

    entries: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.entries


@attrs.frozen(eq=False)
class Several(cb.Target):
    """`data.y` has a column of values or class codes for each target, with NaN where it is missing.

    kinds : each target's own kind, as it was read.
    """

    one: ClassVar[type[cb.Target]]
    report = "combinator_several.report:SeveralReport"
    n_columns = None
    restored_by_recipe = False

    kinds: Mapping[str, cb.Target] = attrs.field(factory=dict)

    def read(self, y: Any) -> tuple[Self, cb.Floats]:
        kinds, coded = {}, np.full(y.shape, np.nan)
        for position, (label, cells) in enumerate(y.items()):
            if (name := str(label)) in kinds:
                raise cb.DataError(f'y has two columns named "{name}". Name them apart.')
            if not (is_known := cells.notna().to_numpy()).any():
                raise cb.DataError(f'the target "{name}" is missing in every row. Leave it out.')
            with cb.about_target(name):
                kinds[name], coded[is_known, position] = self.one().read(cells[is_known])
        return attrs.evolve(self, kinds=kinds), coded

    @property
    def prediction(self) -> SideBySide:
        return SideBySide(tuple(self.entries))

    @property
    def entries(self) -> dict[str, tuple[str, Any]]:
        """By the name of each entry of a prediction, its target and any class."""
        return {name: (name, None) for name in self.kinds}

    def divided(self, predictions: cb.Floats) -> dict[str, cb.Floats]:
        """Each target's own part of the predictions."""
        return dict(zip(self.kinds, predictions.T, strict=True))

    def problems(self, data: cb.Data) -> dict[str, cb.Data]:
        """Each target on the rows that have it."""
        problems = {}
        for (name, kind), y in zip(self.kinds.items(), data.y.T, strict=True):
            rows = np.flatnonzero(~np.isnan(y))
            own = data if len(rows) == len(data) else data.take(rows)
            problems[name] = own.posed(y[rows].astype(np.intp if kind.n_classes else float), kind)
        return problems


@attrs.frozen(eq=False)
class SeveralValues(Several):
    """Several numbers for each row."""

    task = cb.Values.task
    one = cb.Values
    stand_in = "combinator_several.stand_ins:ForValues"


@attrs.frozen(eq=False)
class SeveralLabels(Several):
    """Several labels for each row, each from classes of its own."""

    task = cb.Classes.task
    one = cb.Classes
    stand_in = "combinator_several.stand_ins:ForLabels"
    holds_labels = True

    @property
    def entries(self) -> dict[str, tuple[str, Any]]:
        return {
            f"{name}={label}": (name, label)
            for name, kind in self.kinds.items()
            for label in kind.names.tolist()
        }

    def divided(self, predictions: cb.Floats) -> dict[str, cb.Floats]:
        ends = np.cumsum([kind.n_classes for kind in self.kinds.values()])
        return dict(zip(self.kinds, np.split(predictions, ends[:-1], axis=1), strict=True))

    def strata(self, y: cb.Array) -> cb.Ints:
        """The rarest class that a row has in any target, since folds most easily miss those."""
        codes = np.nan_to_num(y, nan=-1).astype(np.intp) + 1
        sizes = np.column_stack([np.bincount(own)[own] for own in codes.T])
        rarest = np.where(codes > 0, sizes, len(y) + 1).argmin(axis=1)
        keys = rarest * (codes.max() + 1) + codes[np.arange(len(y)), rarest]
        return np.unique(keys, return_inverse=True)[1]
