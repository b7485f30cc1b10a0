"""`Forest`: any number of trees as flat arrays."""

from collections.abc import Callable, Collection, Sequence
from itertools import chain, cycle, pairwise
from typing import Any, Literal, TypeAlias, get_args

import attrs
import numpy as np
from scipy.special import expit

from combinator.arrays import Array, Floats, Ints, read_only, softmax
from combinator.contracts.forests import lockstep, sweep, traversal
from combinator.contracts.forests.traversal import COLUMN, LEVEL_SET, SPLIT_FIELDS
from combinator.contracts.forwarding import Ability, forwarded
from combinator.data.features import Features
from combinator.data.sparse_cells import as_dense
from combinator.errors import DataError
from combinator.stateful import Stateful

Link: TypeAlias = Literal["identity", "logistic", "softmax", "exp"]

_LAYOUT = {
    "splits": (np.int32, 2),
    "thresholds": (np.float64, 1),
    "level_sets": (np.uint8, 2),
    "roots": (np.int32, 1),
    "values": (np.float64, 2),
    "outputs": (np.int32, 1),
    "bias": (np.float64, 1),
}


@attrs.frozen(eq=False)
class Forest(Stateful):
    """A row's scores are `bias` plus its leaf in every tree; its prediction is their `link`.

    A *place* is the position of a split, or `~position` of a leaf. Arrays are C-ordered.

    splits : (splits, 5) int32: the places `left`, `right` and `missing` (one of those two, for
        NaN), the `column` read, and the `level_set`, or -1 for a split on a number. A split
        stands before the splits below it.
    thresholds : (splits,) float64. A number goes left if `x <= threshold`.
    level_sets : (sets, bytes) uint8, as from `np.packbits(listed, bitorder="little")`. A listed
        category code goes left and every other goes right; swap the places for the reverse.
    roots : (trees,) int32 places.
    values : (leaves, width) float64.
    outputs : (trees,) int32: the first of the `width` scores to which each tree adds.
    bias : (scores,) float64.
    n_columns : how many columns a table must have.
    link : "logistic" turns one score into the probabilities of two classes.
    """

    splits: Ints
    thresholds: Floats
    level_sets: Ints
    roots: Ints
    values: Floats
    outputs: Ints
    bias: Floats
    n_columns: int
    link: Link = "identity"

    def predict(self, x: Features) -> Floats:
        """(rows,) values, or (rows, classes) probabilities."""
        scores = self.scores(x)
        if self.link == "logistic":
            return np.asarray(expit(np.column_stack([-scores, scores])))
        if self.link == "softmax":
            return softmax(scores)
        return np.exp(scores) if self.link == "exp" else scores

    def scores(self, x: Features) -> Floats:
        """Before the link: (rows,) if there is one score, else (rows, scores)."""
        if x.is_large:
            return x.by_blocks(self.scores)
        scores = np.empty((len(x), len(self.bias)))
        scores[:] = self.bias
        size = len(scores), self.n_columns, len(self.roots)
        is_many = lockstep.is_quicker(*size, len(self.splits))
        walk = lockstep.add_leaves if is_many else traversal.add_leaves
        if is_many and sweep.is_quicker(*size):
            self._add_in_runs(x, walk, scores)
        else:
            walk(*self._kernel_arguments(x), self.values, self.outputs, scores)
        return scores[:, 0] if len(self.bias) == 1 else scores

    def leaves(self, x: Features) -> Ints:
        """(rows, trees) positions in `values`."""
        if x.is_large:
            return x.by_blocks(self.leaves)
        return traversal.find_leaves(*self._kernel_arguments(x))

    def _add_in_runs(self, x: Features, walk: Callable[..., None], scores: Floats) -> None:
        """Sweep long runs of small trees and walk the rest, in order, which fixes a sum's bits."""
        splits, thresholds, level_sets, roots, matrix, rows = self._kernel_arguments(x)
        is_small = sweep.are_small(splits, level_sets, roots)
        runs = np.flatnonzero(np.diff(is_small, prepend=False, append=False)).reshape(-1, 2)
        swept = [
            run for run in runs if sweep.is_quicker(len(rows), self.n_columns, run[1] - run[0])
        ]
        bounds = pairwise([0, *chain.from_iterable(swept), len(roots)])
        for add_leaves, (first, stop) in zip(cycle([walk, sweep.add_leaves]), bounds):
            if first < stop:
                trees = splits, thresholds, level_sets, roots[first:stop]
                add_leaves(*trees, matrix, rows, self.values, self.outputs[first:stop], scores)

    def _kernel_arguments(self, x: Features) -> tuple[Ints, Floats, Ints, Ints, Floats, Ints]:
        matrix = x.table.cells
        if matrix.shape[1] < self.n_columns:
            raise DataError(
                f"these trees read {self.n_columns} columns, but the table has {matrix.shape[1]}. "
                "Give the columns that they were fitted on."
            )
        if x.is_sparse:  # only the columns that the trees read are made dense
            splits = self.splits.copy()
            read, splits[:, COLUMN] = np.unique(splits[:, COLUMN], return_inverse=True)
            matrix = read_only(as_dense(x.sparse[:, read if len(read) else [0]]))
            return splits, self.thresholds, self.level_sets, self.roots, matrix, np.arange(len(x))
        if not isinstance(matrix, np.ndarray):  # only these rows are converted
            trees = self.splits, self.thresholds, self.level_sets, self.roots
            return *trees, x.values, np.arange(len(x))
        rows = np.arange(len(matrix)) if x.rows is None else _checked(x.rows, len(matrix))
        return self.splits, self.thresholds, self.level_sets, self.roots, matrix, rows

    def between(self, first: int, stop: int) -> "Forest":
        """A run of the trees, if the arrays hold them one after another. It has no bias."""
        # Each tree has one more leaf than it has splits.
        starts = np.where(self.roots < 0, ~self.roots, self.roots + np.arange(len(self.roots)))
        leaf, last_leaf = np.append(starts, len(self.values))[[first, stop]].tolist()
        split, last_split = leaf - first, last_leaf - stop
        splits = self.splits[split:last_split].copy()
        splits[:, :COLUMN] = _moved(splits[:, :COLUMN], -split, -leaf)
        by_level = splits[:, LEVEL_SET] >= 0
        level_sets = self.level_sets[splits[by_level, LEVEL_SET]]
        splits[by_level, LEVEL_SET] = np.arange(len(level_sets))
        return Forest(
            splits,
            self.thresholds[split:last_split].copy(),
            level_sets,
            _moved(self.roots[first:stop], -split, -leaf),
            self.values[leaf:last_leaf].copy(),
            self.outputs[first:stop].copy(),
            np.zeros_like(self.bias),
            self.n_columns,
        )

    def on_columns(self, positions: Sequence[int]) -> "Forest":
        """The same trees for a wider table, in which their columns stand at these positions."""
        splits = self.splits.copy()
        splits[:, COLUMN] = np.asarray(positions)[splits[:, COLUMN]]
        return attrs.evolve(self, splits=splits, n_columns=int(max(positions)) + 1)

    @classmethod
    def weighted_sum(
        cls,
        forests: Sequence["Forest"],
        weights: Sequence[float] | Floats,
        *,
        bias: float | Floats = 0.0,
        link: Link = "identity",
        outputs: Sequence[int] | None = None,
    ) -> "Forest":
        """One forest for `link(bias + Σ weight · forest)`, from one or more that have no link.

        outputs : for each forest, the first score to which it adds; by default 0.
        """
        if not forests or any(forest.link != "identity" for forest in forests):
            raise ValueError('a sum needs one or more forests, all with the link "identity"')
        firsts = np.zeros(len(forests), int) if outputs is None else outputs
        parts = list(zip(forests, weights, firsts, strict=True))
        total = np.zeros(max(np.size(bias), *(first + len(f.bias) for f, _, first in parts)))
        total += bias
        for forest, weight, first in parts:
            total[first : first + len(forest.bias)] += weight * forest.bias

        same_width = len({forest.values.shape[1] for forest in forests}) == 1
        set_bytes = max(forest.level_sets.shape[1] for forest in forests)
        level_sets = np.zeros((sum(len(f.level_sets) for f in forests), set_bytes), np.uint8)
        splits, roots, values, tree_outputs = [], [], [], []
        n_splits = n_leaves = n_sets = 0
        for forest, weight, first in parts:
            moved = forest.splits.copy()
            moved[:, :COLUMN] = _moved(moved[:, :COLUMN], n_splits, n_leaves)
            if len(own_sets := forest.level_sets):
                moved[moved[:, LEVEL_SET] >= 0, LEVEL_SET] += n_sets
                level_sets[n_sets : n_sets + len(own_sets), : own_sets.shape[1]] = own_sets
            splits.append(moved)
            roots.append(_moved(forest.roots, n_splits, n_leaves))
            own_outputs = forest.outputs + int(first)
            own_values = forest.values if same_width else forest._widened(own_outputs, len(total))
            values.append(weight * own_values)
            tree_outputs.append(own_outputs if same_width else np.zeros_like(own_outputs))
            n_splits += len(moved)
            n_leaves += len(own_values)
            n_sets += len(own_sets)
        return cls(
            np.concatenate(splits),
            np.concatenate([forest.thresholds for forest in forests]),
            level_sets,
            np.concatenate(roots),
            np.concatenate(values),
            np.concatenate(tree_outputs),
            total,
            max(forest.n_columns for forest in forests),
            link,
        )

    def _widened(self, outputs: Ints, n_scores: int) -> Floats:
        """`values` with an entry for every score, given the output of each tree."""
        wide = np.zeros((len(self.values), n_scores))
        width = self.values.shape[1]
        for output in np.unique(outputs):
            places = self.roots[outputs == output]
            while len(places):
                leaves = ~places[places < 0]
                wide[leaves, output : output + width] = self.values[leaves]
                places = self.splits[places[places >= 0], :2].ravel()
        return wide

    def validate(self) -> None:
        """Raise a DataError unless every walk stays inside the arrays and ends.

        The kernels check nothing, so call this on any forest that came from a file.
        """
        for name, (dtype, ndim) in _LAYOUT.items():
            array = getattr(self, name)
            _require(
                isinstance(array, np.ndarray)
                and (array.dtype, array.ndim, array.flags.c_contiguous) == (dtype, ndim, True),
                f"{name} must be a C-ordered {ndim}-dimensional array of {np.dtype(dtype)}",
            )
        splits, n_scores, width = self.splits, len(self.bias), self.values.shape[1]
        _require(splits.shape[1] == SPLIT_FIELDS, f"splits must have {SPLIT_FIELDS} fields")
        _require(len(self.thresholds) == len(splits), "thresholds must have one entry a split")
        _require(len(self.outputs) == len(self.roots), "outputs must have one entry a tree")
        _require(type(self.n_columns) is int and self.n_columns >= 0, "n_columns must be a count")
        _require(self.link in get_args(Link), "the link is unknown")
        _require(n_scores >= 1 and width >= 1, "bias and values must hold a score or more")
        _require(self.link != "logistic" or n_scores == 1, "the logistic link takes one score")
        _require(self.link != "softmax" or n_scores > 1, "the softmax link takes several scores")
        _require(_within(self.outputs, 0, n_scores - width + 1), "an output is out of range")
        _require(_within(splits[:, COLUMN], 0, self.n_columns), "a column is out of range")
        _require(
            _within(splits[:, LEVEL_SET], -1, len(self.level_sets)), "a level set is out of range"
        )
        left, right, missing = splits[:, :COLUMN].T
        _require(np.all((missing == left) | (missing == right)), "NaN goes to neither side")
        places = np.concatenate([self.roots, left, right])
        _require(_within(places, -len(self.values), len(splits)), "a place is out of range")
        children = splits[:, :2]
        later = children > np.arange(len(splits))[:, None]
        _require(np.all(later | (children < 0)), "a split leads back to an earlier one")
        ways = np.bincount(places + len(self.values))
        _require(ways.max(initial=0) <= 1, "a place is reached in two ways")


@forwarded(lost_by=["features", "target"])
class HasForest(Ability, by_methods=True):
    """A model that may be made of trees alone."""

    def forest(self) -> Forest | None:
        """A forest that predicts as the model does, or None if there is no exact copy."""
        raise NotImplementedError


def packed_sets(sets: Sequence[Collection[int]]) -> Ints:
    """`level_sets` that list these codes."""
    listed = np.zeros((len(sets), 1 + max((max(s, default=0) for s in sets), default=-1)), bool)
    for marks, codes in zip(listed, sets, strict=True):
        marks[list(codes)] = True
    return np.packbits(listed, axis=1, bitorder="little")


def _checked(rows: Ints, n_rows: int) -> Ints:
    if not _within(rows, -n_rows, n_rows):
        raise IndexError(f"a row lies outside the table's {n_rows} rows")
    return np.where(rows < 0, np.add(rows, n_rows, dtype=np.int64), rows)


def _moved(places: Ints, n_splits: int, n_leaves: int) -> Ints:
    """The places once that many splits and leaves stand before them."""
    return np.where(places < 0, places - n_leaves, places + n_splits)


def _within(array: Array, start: int, stop: int) -> bool:
    return not array.size or (start <= int(array.min()) and int(array.max()) < stop)


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise DataError(f"the trees are damaged: {fault}. Fit or save the model again.")
