"""Histogram trees, compiled with numba: the learners `tree` and `stump`.

A tree is made in four stages, and each file imports only from those before it.

1. Bin: `bins` turns every cell into a byte.
2. Count: `histograms` sums a leaf's rows by bin into `cells`, within one `workspace`.
3. Split: `best_split` compares `cut_scores`, helped by `small_leaves` and `category_splits`.
4. Grow: `grower` splits leaf after leaf; `tree_loop` repeats that for each draw or `boost_round`.

`learners` holds the recipes, whose `settings` the `refitter` takes through the stages.
A monotone tree reads its `monotone_columns`, keeps to `monotone_cuts`, and is a `monotone_model`.
`intrinsics`, `vectors` and `kernel_parts` extend numba, and know nothing of trees.
"""

import combinator.plugin as cb
from combinator_trees.learners import Stump, Tree
from combinator_trees.monotone_model import MonotoneTreeModel

__all__ = ["MonotoneTreeModel", "Stump", "Tree"]


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {"tree": Tree, "stump": Stump}
