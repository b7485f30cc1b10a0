"""The recipes."""

import math
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

import attrs

import combinator as cb

if TYPE_CHECKING:
    from combinator_trees.refitter import TreeRefitter

BinCount: TypeAlias = Annotated[int, cb.Bounds(2, 255)]
# 1 is one column and 1.0 is all of them, so these are compared as they print.
ColumnCount: TypeAlias = cb.Count | cb.Share | Literal["sqrt"] | None
TRAITS = cb.Traits(weights=True, counts=True, missing=True, categories=True)


@attrs.frozen
class Tree(cb.Learner):
    """A tree that lowers the squared error of values, or the Gini impurity of classes.

    max_depth : the most splits on the way to a leaf.
    max_leaves : if given, the leaf with the best split is split first.
    min_leaf : the fewest rows in a leaf. A row counts as often as it was drawn.
    max_features : how many columns each split draws: a count, a share, or "sqrt". More are drawn
        while none of them can split.
    random_splits : try one random cut of each column, not every cut.
    l2 : a leaf of weight W moves only W / (W + l2) of the way from the overall mean to its own.
        Above 0, it also keeps rare levels of a category together.
    max_bins : a column with more distinct values is cut at quantiles; one with more levels has
        its rarest pooled.
    level_cost : many levels can always be parted to fit the noise. At 1, a split on a category
        is charged what chance alone would gain from its levels.
    """

    max_depth: cb.Count | None = None
    max_leaves: Annotated[int, cb.Bounds(2, 1_000_000_000)] | None = None
    min_leaf: cb.Count = 1
    max_features: ColumnCount = attrs.field(default=None, eq=repr)
    random_splits: bool = False
    l2: cb.NonNegative = 0.0
    max_bins: BinCount = 255
    level_cost: cb.NonNegative = 0.0

    @property
    def traits(self) -> cb.Traits:
        return TRAITS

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

        return TreeRefitter(self, x)

    def fit(self, data: cb.Data, context: cb.Context) -> cb.TreeModel:
        weight = None if data.weight is None else data.unit_weight
        problem = cb.Problem(data.y, weight, data.counts, data.n_classes)
        return self.prepare(data.x, context).grow(problem, context.seed, toward_mean=True)


@attrs.frozen
class Stump(cb.Learner):
    """A tree with one split. Its arguments are those of `Tree`."""

    min_leaf: cb.Count = 1
    max_features: ColumnCount = attrs.field(default=None, eq=repr)
    random_splits: bool = False
    l2: cb.NonNegative = 0.0
    max_bins: BinCount = 255
    level_cost: cb.NonNegative = 0.0

    @property
    def traits(self) -> cb.Traits:
        return TRAITS

    def prepare(self, x: cb.Features, context: cb.Context) -> "TreeRefitter":
        return self._tree().prepare(x, context)

    def fit(self, data: cb.Data, context: cb.Context) -> cb.TreeModel:
        return self._tree().fit(data, context)

    def _tree(self) -> Tree:
        return Tree(max_depth=1, **self.parameters())
