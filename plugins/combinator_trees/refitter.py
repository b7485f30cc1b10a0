"""Grow one tree after another on the same rows."""

import numpy as np
from numpy.typing import DTypeLike

import combinator as cb
from combinator_trees import descending, growing
from combinator_trees.binning import bins_of
from combinator_trees.learners import Tree
from combinator_trees.workspace import LEAF, Workspace, workspace


class TreeRefitter:
    def __init__(self, tree: Tree, x: cb.Features) -> None:
        self._tree = tree
        self._x = x
        self._bins = bins_of(x, tree.max_bins)
        self._layout: tuple[int, bool] | None = None
        self._work: Workspace
        self._leaves: cb.Array
        self._last: cb.TreeModel | None = None

    def fit(self, problem: cb.Problem, seed: int) -> cb.TreeModel:
        """`l2` pulls a bag's draw toward its mean, and a boost's step toward zero."""
        return self.grow(problem, seed, toward_mean=problem.counts is not None)

    def grow(self, problem: cb.Problem, seed: int, toward_mean: bool) -> cb.TreeModel:
        work = self._workspace(problem.n_classes, problem.weight is not None)
        y = self._by_row(problem.y, np.float64)
        if problem.n_classes and not 0 <= y.min() <= y.max() < problem.n_classes:
            raise cb.DataError(f"class codes must lie from 0 to {problem.n_classes - 1}.")
        n_rows, centre = growing.load_rows(
            work.rows,
            work.targets,
            work.row_cells,
            work.priors,
            work.count_lane,
            work.n_sums,
            y,
            self._by_row(problem.weight, np.float64),
            self._by_row(problem.counts, np.int64),
            toward_mean or problem.n_classes > 0 or work.l2 == 0,
        )
        if not n_rows:
            raise cb.DataError("a tree needs a row whose weight and count are above zero.")
        n_leaves, n_sets = growing.grow(self._bins, work, self._leaves, n_rows, centre, int(seed))
        forest = cb.Forest(
            splits=work.splits[: n_leaves - 1].copy(),
            thresholds=work.thresholds[: n_leaves - 1].copy(),
            level_sets=work.level_sets[:n_sets].copy(),
            roots=np.array([0 if n_leaves > 1 else ~0], np.int32),
            values=work.values[:n_leaves].copy(),
            outputs=np.zeros(1, np.int32),
            bias=np.zeros(work.values.shape[1]),
            n_columns=self._bins.n_columns,
        )
        self._last, self._n_fitted = cb.TreeModel(forest), n_rows
        return self._last

    def last_leaves(self) -> cb.Ints | None:
        if self._last is None:
            return None
        found = np.full(self._bins.n_rows, -1)
        growing.mark_leaves(self._leaves[: len(self._last.tree.values)], self._work.rows, found)
        if self._n_fitted < len(found):
            left_out = np.flatnonzero(found < 0)
            found[left_out] = self._last.leaves(self._x.take(left_out))
        return found

    def descend(self, descent: cb.Descent) -> cb.Forest:
        is_log, n_trees = descent.loss == "log", descent.seeds.size
        work = self._workspace(0, descent.weight is not None or (is_log and descent.newton))
        room = n_trees * work.max_leaves
        trees = descending.Trees(
            np.empty((room, 5), np.int32),
            np.empty(room),
            np.empty((room, self._bins.set_bytes), np.uint8),
            np.empty(n_trees, np.int32),
            np.empty((room, 1)),
        )
        rows = descending.Rows(
            self._by_row(descent.y, np.float64),
            self._by_row(descent.weight, np.float64),
            np.empty((0, 0), bool) if descent.taken is None else descent.taken,
            descent.scores,
            self._x.table.matrix,
            np.arange(len(self._x)) if self._x.rows is None else np.array(self._x.rows, np.int64),
        )
        rule = descending.Rule(
            is_log, descent.newton, float(descent.learning_rate), float(descent.largest_step)
        )
        n_leaves, n_sets = descending.descend(
            self._bins, work, self._leaves, rule, rows, descent.seeds, trees
        )
        self._last = None
        return cb.Forest(
            splits=trees.splits[: n_leaves - n_trees].copy(),
            thresholds=trees.thresholds[: n_leaves - n_trees].copy(),
            level_sets=trees.level_sets[:n_sets].copy(),
            roots=trees.roots,
            values=trees.values[:n_leaves].copy(),
            outputs=np.arange(n_trees, dtype=np.int32) % len(descent.scores),
            bias=np.zeros(len(descent.scores)),
            n_columns=self._bins.n_columns,
        )

    def _workspace(self, n_classes: int, weighted: bool) -> Workspace:
        if (n_classes, weighted) != self._layout:
            self._work = workspace(self._tree, self._bins, n_classes, weighted)
            self._leaves = np.empty(self._work.max_leaves, LEAF)
            self._layout = n_classes, weighted
        return self._work

    def _by_row(self, array: cb.Array | None, dtype: DTypeLike) -> cb.Array:
        """The array in the one form that the kernel is compiled for; empty for None."""
        if array is None:
            array = np.empty(0, dtype)
        elif array.shape != (self._bins.n_rows,):
            raise cb.DataError(
                f"a tree on {self._bins.n_rows} rows needs a target, weight or count for each, "
                f"but got an array of shape {array.shape}."
            )
        view = np.ascontiguousarray(array, dtype).view()
        view.setflags(write=False)
        return view
