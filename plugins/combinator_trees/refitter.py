"""Grow one tree after another on the same rows."""

from functools import cached_property

import attrs
import numpy as np
from numpy.typing import DTypeLike

import combinator.plugin as cb
from combinator_trees import grower
from combinator_trees.bins import bins_of
from combinator_trees.boost_round import NO_BOOSTING, Boosting, boosting
from combinator_trees.monotone_columns import check_two_classes
from combinator_trees.monotone_model import MonotoneTreeModel
from combinator_trees.settings import Settings
from combinator_trees.sketches import Sketcher
from combinator_trees.tree_loop import Rows, Trees, grow_trees
from combinator_trees.workspace import LEAF, Workspace, workspace


class TreeRefitter:
    def __init__(self, settings: Settings, x: cb.Features) -> None:
        self._settings = settings
        self._x = x
        self._bins = bins_of(x, settings.max_bins)
        self._layout: tuple[int, bool, int] | None = None
        self._work: Workspace
        self._leaves: cb.Array
        self._last: cb.TreeModel | None = None

    def fit(self, problem: cb.Problem, seed: int) -> cb.TreeModel:
        """`l2` pulls a bag's draw toward its mean, and a boost's step toward zero."""
        return self.grow(problem, seed, toward_mean=problem.counts is not None)

    def grow(self, problem: cb.Problem, seed: int, toward_mean: bool) -> cb.TreeModel:
        counts = None if problem.counts is None else self._by_row(problem.counts, np.int64)[None]
        trees = self._grow_apart(problem, counts, np.array([seed]), toward_mean, routes=False)
        (self._last,) = self._models(trees)
        if self._work.directions is not None and not problem.n_classes:
            tree = self._last.tree
            weights = self._leaf_weights(len(tree.values))
            self._last = MonotoneTreeModel(tree, self._work.directions, weights)
        return self._last

    def last_leaves(self) -> cb.Ints | None:
        if self._last is None:
            return None
        found = np.full(self._bins.n_rows, -1)
        grower.mark_leaves(self._leaves[: len(self._last.tree.values)], self._work.rows, found)
        if found.min() < 0:
            left_out = np.flatnonzero(found < 0)
            found[left_out] = self._last.leaves(self._x.take(left_out))
        return found

    def fit_draws(self, draws: cb.Draws) -> cb.DrawsFit:
        trees = self._grow_apart(draws.problem, draws.counts, draws.seeds, True, draws.predict)
        predictions = trees.values.take(trees.left_out, axis=0)
        shaped = predictions if draws.problem.n_classes else predictions[:, 0]
        return cb.DrawsFit(self._models(trees), shaped)

    def descend(self, descent: cb.Descent) -> cb.Forest | None:
        if self._settings.directions and descent.loss == "log" and not descent.newton:
            return None  # the kernel's step in each leaf would break their order
        if descent.sketch:
            return self._descend_on_sketches(descent, descent.sketch)
        is_log, n_trees = descent.loss == "log", descent.seeds.size
        work = self._workspace(0, descent.weight is not None or (is_log and descent.newton))
        subsamples = descent.taken is not None
        rows = self._rows(descent.y, descent.weight, descent.taken, len(descent.seeds))
        centred = subsamples or work.l2 == 0
        n_left_out = self._bins.n_rows * subsamples
        trees = self._grow(rows, boosting(descent), centred, descent.seeds.ravel(), n_left_out)
        leaves, sets = np.vstack([[0, 0], trees.ends]).T
        roots = np.where(np.diff(leaves) > 1, leaves[:-1] - np.arange(n_trees), ~leaves[:-1])
        return cb.Forest(
            splits=trees.splits[: leaves[-1] - n_trees].copy(),
            thresholds=trees.thresholds[: leaves[-1] - n_trees].copy(),
            level_sets=trees.level_sets[: sets[-1]].copy(),
            roots=roots.astype(np.int32),
            values=trees.values[: leaves[-1]].copy(),
            outputs=np.arange(n_trees, dtype=np.int32) % len(descent.scores),
            bias=np.zeros(len(descent.scores)),
            n_columns=self._bins.n_columns,
        )

    def _descend_on_sketches(self, descent: cb.Descent, size: int) -> cb.Forest:
        """The kernel finds each tree's splits, and the sketcher the values of its leaves."""
        if not len(descent.seeds):
            return self._no_trees(descent)
        sketcher, grown = Sketcher(descent, size, self._settings.l2), []
        is_weighted = descent.newton or descent.weight is not None
        self._workspace(0, is_weighted, size)
        for number, seeds in enumerate(descent.seeds):
            targets, weight = sketcher.pose(int(seeds[0]))
            taken = np.ones(self._bins.n_rows, bool) if weight is None else weight > 0
            if descent.taken is not None:
                taken &= descent.taken[number]
            rows = self._rows(targets[0], weight, taken[None], 1)
            rows = rows._replace(y=_for_kernel(targets.ravel(), np.float64))
            trees = self._grow(rows, NO_BOOSTING, False, seeds, int(np.sum(~taken)))
            (model,) = self._models(trees)
            n_leaves, found = len(model.tree.values), np.empty(len(taken), np.int64)
            grower.mark_leaves(self._leaves[:n_leaves], self._work.rows, found)
            found[~taken] = trees.left_out
            values = sketcher.step(found, taken, n_leaves)
            grown.append(attrs.evolve(model.tree, values=values, bias=np.zeros(values.shape[1])))
        sketcher.finish()
        return cb.Forest.weighted_sum(grown, np.ones(len(grown)))

    def _leaf_weights(self, n_leaves: int) -> cb.Floats:
        work, leaves = self._work, self._leaves[:n_leaves]
        by_row = work.row_cells[:: work.lanes][work.rows[: leaves["stop"].max()]]
        order, weights = np.argsort(leaves["start"]), np.empty(n_leaves)
        weights[order] = np.add.reduceat(by_row, leaves["start"][order])
        return weights

    def _no_trees(self, descent: cb.Descent) -> cb.Forest:
        n_classes, none = len(descent.scores), np.empty(0, np.int32)
        splits = np.empty((0, 5), np.int32), np.empty(0), np.empty((0, 0), np.uint8)
        leaves = np.empty((0, n_classes))
        return cb.Forest(*splits, none, leaves, none, np.zeros(n_classes), self._bins.n_columns)

    def _grow_apart(
        self,
        problem: cb.Problem,
        counts: cb.Ints | None,
        seeds: cb.Ints,
        toward_mean: bool,
        routes: bool,
    ) -> Trees:
        """Trees that owe nothing to each other. `routes` finds the leaves of left-out rows."""
        if self._settings.directions:
            check_two_classes(problem.n_classes)
        work = self._workspace(problem.n_classes, problem.weight is not None)
        rows = self._rows(problem.y, problem.weight, counts, len(seeds))
        if problem.n_classes and not 0 <= rows.y.min() <= rows.y.max() < problem.n_classes:
            raise cb.DataError(f"class codes must lie from 0 to {problem.n_classes - 1}.")
        centred = toward_mean or problem.n_classes > 0 or work.l2 == 0
        n_left_out = rows.counts.size - np.count_nonzero(rows.counts) if routes else 0
        return self._grow(rows, NO_BOOSTING, centred, seeds, int(n_left_out))

    def _grow(
        self, rows: Rows, boost: Boosting, centred: bool, seeds: cb.Ints, n_left_out: int
    ) -> Trees:
        work, self._last = self._work, None
        room = seeds.size * work.max_leaves
        trees = Trees(
            splits=np.empty((room, 5), np.int32),
            thresholds=np.empty(room),
            level_sets=np.empty((room, self._bins.set_bytes), np.uint8),
            values=np.empty((room, work.values.shape[1])),
            ends=np.empty((seeds.size, 2), np.int64),
            left_out=np.empty(n_left_out, np.int64),
        )
        seeds = _for_kernel(seeds, np.int64)
        if n_left_out:
            rows = rows._replace(matrix=self._cells[0], positions=self._cells[1])
        if not grow_trees(self._bins, work, self._leaves, rows, boost, centred, seeds, trees):
            raise cb.DataError("a tree needs a row whose weight and count are above zero.")
        return trees

    def _models(self, trees: Trees) -> list[cb.TreeModel]:
        models, leaf, level_set = [], 0, 0
        outputs, bias = np.zeros(1, np.int32), np.zeros(trees.values.shape[1])
        for number, (leaf_end, set_end) in enumerate(trees.ends.tolist()):
            splits = slice(leaf - number, leaf_end - number - 1)
            forest = cb.Forest(
                splits=trees.splits[splits].copy(),
                thresholds=trees.thresholds[splits].copy(),
                level_sets=trees.level_sets[level_set:set_end].copy(),
                roots=np.array([0 if leaf_end - leaf > 1 else ~0], np.int32),
                values=trees.values[leaf:leaf_end].copy(),
                outputs=outputs,
                bias=bias,
                n_columns=self._bins.n_columns,
            )
            models.append(cb.TreeModel(forest))
            leaf, level_set = leaf_end, set_end
        return models

    def _rows(
        self, y: cb.Array, weight: cb.Floats | None, counts: cb.Array | None, n_draws: int
    ) -> Rows:
        wanted = n_draws, self._bins.n_rows
        if counts is not None and counts.shape != wanted:
            raise cb.DataError(f"the draws have shape {counts.shape}, but must have {wanted}.")
        return Rows(
            self._by_row(y, np.float64),
            self._by_row(weight, np.float64),
            _for_kernel(np.empty((0, 0)) if counts is None else counts, np.int64),
            _for_kernel(np.empty((0, 0)), np.float64),
            np.empty(0, np.intp),
        )

    @cached_property
    def _cells(self) -> tuple[cb.Floats, cb.Ints]:
        """A matrix and the rows' places in it. Only rows that a tree leaves out are read there."""
        whole, rows = self._x.whole(), self._x.rows
        if whole.is_large and 2 * len(self._x) < len(whole):
            whole, rows = self._x, None
        positions = np.arange(len(whole))
        return _for_kernel(whole.values, np.float64), positions if rows is None else positions[rows]

    def _workspace(self, n_classes: int, weighted: bool, n_targets: int = 1) -> Workspace:
        if (layout := (n_classes, weighted, n_targets)) != self._layout:
            self._work = workspace(self._settings, self._bins, *layout)
            self._leaves = np.empty(self._work.max_leaves, LEAF)
            self._layout = layout
        return self._work

    def _by_row(self, array: cb.Array | None, dtype: DTypeLike) -> cb.Array:
        """Empty for None."""
        if array is None:
            array = np.empty(0, dtype)
        elif array.shape != (self._bins.n_rows,):
            raise cb.DataError(
                f"a tree on {self._bins.n_rows} rows needs a target, weight or count for each, "
                f"but got an array of shape {array.shape}."
            )
        return _for_kernel(array, dtype)


def _for_kernel(array: cb.Array, dtype: DTypeLike) -> cb.Array:
    """The array in the one form that the kernel is compiled for."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view
