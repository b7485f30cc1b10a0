"""The recipes."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

import attrs

import combinator.plugin as cb
from combinator_trees.monotone_columns import check_two_classes, directions_of
from combinator_trees.settings import Settings

if TYPE_CHECKING:
    from combinator_trees.refitter import TreeRefitter

BinCount: TypeAlias = Annotated[int, cb.Bounds(2, 255)]
# 1 is one column and 1.0 is all of them, so these are compared as they print.
ColumnCount: TypeAlias = cb.Count | cb.Share | Literal["sqrt"] | None
# Not counted from the end, where a wrapper may add columns.
Position: TypeAlias = Annotated[int, cb.Bounds(0)]
Monotone: TypeAlias = Mapping[str | Position, Literal[1, -1]] | None
TRAITS = cb.Traits(weights=True, counts=True, missing=True, categories=True)
MONOTONE_TRAITS = attrs.evolve(TRAITS, sparse=True)  # a digest would lack its columns


@attrs.frozen
class Tree(cb.Learner, cb.LimitsClasses):
    """A tree that lowers the squared error of values, or the Gini impurity of classes.

    Parameters
    ----------
    max_depth : int, optional
        The most splits on the way to a leaf. By default there is no limit.
    max_leaves : int or "sqrt", optional
        The most leaves: a count, or the square root of the number of rows, so that the tree's size
        follows the table. If it is given, the leaf with the best split is split first.
    min_leaf : int, default 1
        The fewest rows in a leaf. A row counts as often as it was drawn.
    max_features : int, float or "sqrt", optional
        How many columns each split draws: a count, a share, or the square root of their number.
        More are drawn while none of them can split. By default, all.
    random_splits : bool, default False
        Whether to try one random cut of each column, in place of every cut.
    l2 : float, default 0.0
        A leaf of weight W moves only W / (W + l2) of the way from the overall mean to its own.
        Above 0, it also keeps rare levels of a category together.
    max_bins : int, default 255
        A column with more distinct values than this is cut at quantiles, and one with more levels
        has its rarest pooled.
    level_cost : float, default 0.0
        Many levels can always be parted to fit the noise. At 1, a split on a category is charged
        what chance alone would gain from its levels.
    monotone : mapping of column to 1 or -1, optional
        With all else equal, the prediction never falls (1) or never rises (-1) as that column
        rises. Columns go by name or position. Of two classes, it holds for the second's
        probability; more classes are refused.

    Examples
    --------
    >>> import combinator as cb
    >>> forest = cb.Bag(cb.learner("tree", max_features=0.33), size=300)
    >>> extra_trees = cb.Bag(cb.learner("tree", random_splits=True), size=300)
    >>> machine = cb.Boost(cb.learner("tree", max_leaves=31, min_leaf=20), "newton")
    """

    max_depth: cb.Count | None = None
    max_leaves: Annotated[int, cb.Bounds(2, 1_000_000_000)] | Literal["sqrt"] | None = None
    min_leaf: cb.Count = 1
    max_features: ColumnCount = attrs.field(default=None, eq=repr)
    random_splits: bool = False
    l2: cb.NonNegative = 0.0
    max_bins: BinCount = 255
    level_cost: cb.NonNegative = 0.0
    monotone: Monotone = attrs.field(default=None, kw_only=True)

    @property
    def traits(self) -> cb.Traits:
        return MONOTONE_TRAITS if self.monotone else TRAITS

    def check(self, data: cb.Data) -> None:
        self.check_classes(data.n_classes)
        directions_of(self.monotone or {}, data.x)

    def check_classes(self, n_classes: int) -> None:
        if self.monotone:
            check_two_classes(n_classes)

    def most_leaves(self, n_rows: int) -> int | None:
        return max(2, math.isqrt(n_rows)) if self.max_leaves == "sqrt" else self.max_leaves

    def columns_per_split(self, n_columns: int) -> int:
        if self.max_features is None:
            return n_columns
        if self.max_features == "sqrt":
            return math.isqrt(n_columns)
        if isinstance(self.max_features, int):
            return min(self.max_features, n_columns)
        return max(1, int(self.max_features * n_columns + 1e-9))

    def prepare(self, x: cb.Features, context: cb.Context) -> "TreeRefitter":
        from combinator_trees.refitter import TreeRefitter  # importing numba takes a while

        settings = Settings(
            max_depth=self.max_depth,
            max_leaves=self.most_leaves(len(x)),
            min_leaf=self.min_leaf,
            max_features=self.columns_per_split(len(x.columns)),
            random_splits=self.random_splits,
            l2=self.l2,
            max_bins=self.max_bins,
            level_cost=self.level_cost,
            directions=directions_of(self.monotone, x) if self.monotone else None,
        )
        return TreeRefitter(settings, x)

    def fit(self, data: cb.Data, context: cb.Context) -> cb.TreeModel:
        weight = None if data.weight is None else data.unit_weight
        problem = cb.Problem(data.y, weight, data.counts, data.n_classes)
        return self.prepare(data.x, context).grow(problem, context.seed, toward_mean=True)


@attrs.frozen
class Stump(cb.Learner, cb.LimitsClasses):
    """A tree with one split.

    Parameters
    ----------
    min_leaf : int, default 1
        The fewest rows on either side of the split.
    max_features : int, float or "sqrt", optional
        How many columns the split draws, as for `tree`. By default, all.
    random_splits : bool, default False
        Whether to try one random cut of each column, in place of every cut.
    l2 : float, default 0.0
        Shrinks the two leaves, as for `tree`.
    max_bins : int, default 255
        The most bins that a column is cut into.
    level_cost : float, default 0.0
        The charge on a split of a category, as for `tree`.
    monotone : mapping of column to 1 or -1, optional
        The columns with which the prediction never falls, or never rises, as for `tree`.

    Examples
    --------
    >>> import combinator as cb
    >>> adaboost = cb.Boost("stump", "adaboost", learning_rate=1.0)
    """

    min_leaf: cb.Count = 1
    max_features: ColumnCount = attrs.field(default=None, eq=repr)
    random_splits: bool = False
    l2: cb.NonNegative = 0.0
    max_bins: BinCount = 255
    level_cost: cb.NonNegative = 0.0
    monotone: Monotone = attrs.field(default=None, kw_only=True)

    @property
    def traits(self) -> cb.Traits:
        return MONOTONE_TRAITS if self.monotone else TRAITS

    def check(self, data: cb.Data) -> None:
        self._tree().check(data)

    def check_classes(self, n_classes: int) -> None:
        self._tree().check_classes(n_classes)

    def prepare(self, x: cb.Features, context: cb.Context) -> "TreeRefitter":
        return self._tree().prepare(x, context)

    def fit(self, data: cb.Data, context: cb.Context) -> cb.TreeModel:
        return self._tree().fit(data, context)

    def _tree(self) -> Tree:
        return Tree(max_depth=1, **self.parameters())
