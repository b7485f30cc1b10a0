"""Histogram trees, compiled with numba: the learners `tree` and `stump`."""

import combinator as cb
from combinator_trees.learners import Stump, Tree


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {"tree": Tree, "stump": Stump}
