"""`Nearest`: a learner that is also shown what the nearest training rows say."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from combinator.plugin import (
    Array,
    Change,
    Column,
    Context,
    CrossFitted,
    Data,
    Features,
    Floats,
    HeldOutFit,
    HoldsOut,
    Ints,
    Learner,
    Request,
    Split,
    Traced,
    Traits,
    ability,
    inner_splits,
)
from combinator_encode.nearest.search import Cells
from combinator_encode.nearest.space import BLOCK_ROWS, Space
from combinator_encode.scores import score_targets

# How many of the nearest rows each mean of the target is over.
COUNTS = (1, 4, 16)
FOLDS = 10
MOST_CLASSES = 10
SECONDS_FOR_ROW = 2e-5
BOOST: Any = {
    "kind": "boost",
    "booster": "newton",
    "learning_rate": 0.08,
    "rounds": 500,
    "patience": 20,
    "learner": {"kind": "tree", "max_leaves": 31, "min_leaf": 20, "max_features": 0.5, "l2": 1.0},
}


@attrs.frozen
class Nearest(CrossFitted):
    """Adds columns for the targets of the 16 nearest rows, and for how far away they are.

    Rows are compared on at most 16 principal axes of their ranks and levels. No row's neighbours
    include itself, its copies, its group or its future. The model holds the coordinates and the
    targets of at most 65,536 training rows, and searches about 2,000 of them for each new row.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator, optional
        What is fitted on the wider table. By default it is a boost of trees that stops early.

    Examples
    --------
    >>> import numpy as np
    >>> import combinator as cb
    >>> X = np.linspace(0, 6, 200)[:, None]
    >>> model = cb.Regressor({"kind": "nearest", "learner": "linear"}).fit(X, np.cos(X[:, 0]))
    >>> model.predict([[np.pi]]).round(1)
    array([-1.])
    """

    learner: Learner = attrs.field(default=attrs.Factory(lambda: BOOST))

    @property
    def traits(self) -> Traits:
        own = super().traits
        tasks = tuple(task for task in own.tasks if task in Traits().tasks)
        return attrs.evolve(
            own, tasks=tasks, sparse=False, many_splits=self.learner.traits.fold_cells
        )

    def offers(self, protocol: type) -> bool:
        if protocol is HoldsOut:
            return ability(self.learner, HoldsOut) is not None
        return super().offers(protocol)

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        """Each fold's neighbours are its own training rows, and a new row's are all the rows."""
        return self.hold_out_in_folds(
            data, request, context, lambda own, whole: own if own.labels == whole.labels else None
        )

    def costs(self, data: Data) -> list[tuple[float, float]]:
        return [(0.0, SECONDS_FOR_ROW * len(data))]

    def learn_by(
        self, data: Data, way: int, may_search: Callable[[], bool], context: Context
    ) -> Change:
        space, weight, (targets, labels) = Space.of(data.x), data.unit_weight, _targets(data)
        points = space.points(data.x)
        learnt = Neighbourhood(space, Cells.of(points, targets, weight), labels)
        columns = np.full((len(data), len(learnt.names)), np.nan)
        # Whole folds are left out, since a mean of all the other rows leans away from a row's own
        # target. They follow the rows alone, so that all members get the same columns.
        for train, test in inner_splits(data, FOLDS, Context()):
            cells = Cells.of(points[train], targets[train], weight[train])
            columns[test] = attrs.evolve(learnt, cells=cells).columns(points[test])
            context.report()
        return attrs.evolve(learnt, cross_fitted=columns)

    def for_all_rows(self, learnt: Any, x: Features, split: Split) -> Change:
        others = np.setdiff1d(np.arange(len(x)), split.train)
        columns = np.empty((len(x), len(learnt.names)))
        columns[split.train] = learnt.cross_fitted
        columns[others] = learnt.columns(learnt.space.points(x.take(others)))
        change: Change = attrs.evolve(learnt, cross_fitted=columns)
        return change


@attrs.frozen(eq=False, slots=False)
class Neighbourhood(Change):
    """
    labels : what each entry of the targets is of.
    cross_fitted : the training rows' columns, which are not saved.
    """

    space: Space
    cells: Cells
    labels: tuple[str, ...]
    cross_fitted: Floats | None = None

    def __attrs_post_init__(self) -> None:
        self.cells.validate()
        if self.space.origin.shape != self.cells.points.shape[1:2]:
            raise ValueError("the nearest rows have other axes than their space")

    def state(self) -> dict[str, Any]:
        return {"space": self.space, "cells": self.cells, "labels": self.labels}

    @cached_property
    def names(self) -> list[str]:
        means = [f"nearest {count}: target{label}" for count in COUNTS for label in self.labels]
        return [*means, "nearest 1: distance", f"nearest {COUNTS[-1]}: distance"]

    def columns(self, points: Array) -> Floats:
        columns = np.empty((len(points), len(self.names)))
        for start in range(0, len(points), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            columns[rows] = self._said(*self.cells.nearest(points[rows], self._count), _look_up)
        return columns

    def features(self, x: Features) -> Features:
        return self._beside(x, self.columns(self.space.points(x)))

    def training_features(self, x: Features) -> Features:
        assert self.cross_fitted is not None
        return self._beside(x, self.cross_fitted)

    def export_features(self, x: Traced) -> Floats:
        found = self.cells.export(x, self.space.export(x), self._count)
        return np.hstack([x.values, self._said(*found, x.lookup)])

    def column_sources(self, x: Features) -> list[int | None]:
        return [*range(len(x.columns)), *[None] * len(self.names)]

    @cached_property
    def _count(self) -> int:
        return min(COUNTS[-1], int(np.count_nonzero(self.cells.weight)))

    def _said(self, squares: Floats, places: Ints, look_up: Callable[..., Floats]) -> Floats:
        """A neighbour counts by its row's weight over its distance."""
        distances = np.sqrt(squares)
        say = (look_up(self.cells.weight, places) / (1.0 + distances))[:, :, None]
        votes = say * look_up(self.cells.targets, places)
        counts = (min(count, self._count) for count in COUNTS)
        means = [votes[:, :count].sum(axis=1) / say[:, :count].sum(axis=1) for count in counts]
        return np.hstack([*means, distances[:, :1], distances.mean(axis=1, keepdims=True)])

    def _beside(self, x: Features, added: Floats) -> Features:
        taken = set(x.names)
        columns = [Column(name + " (added)" * (name in taken)) for name in self.names]
        return x.holding(np.hstack([x.values, added]), [*x.columns, *columns])


def _look_up(table: Floats, places: Ints) -> Floats:
    return table[places]


def _targets(data: Data) -> tuple[Floats, tuple[str, ...]]:
    """(rows, entries) the value, the second of two classes, or the commonest of more."""
    if data.n_classes <= 2:
        return score_targets(data)
    shares = np.bincount(data.y, minlength=data.n_classes)
    codes = np.sort(np.argsort(-shares, kind="stable")[:MOST_CLASSES])
    labels = data.labels or range(data.n_classes)
    return (data.y[:, None] == codes).astype(np.float64), tuple(f" of {labels[c]}" for c in codes)
