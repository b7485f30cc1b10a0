"""Random nested recipes, small enough to fit in a moment."""

from hypothesis import strategies as st

import combinator as cb
from tests.samples import tree

LEAVES = st.sampled_from(
    [
        cb.learner("linear"),
        cb.learner("linear", penalty=1.0),
        cb.learner("constant"),
        cb.learner("spline"),
        cb.learner("stump"),
        tree(max_depth=3, min_leaf=4, max_features=2),
        tree(max_leaves=5, min_leaf=4, random_splits=True, l2=1.0),
        cb.Select("linear", [0]),
    ]
)
FIXED_RULES = ["mean", "median", "trimmed_mean"]
LEARNT = ["nnls", "simplex", "ols", "bma", "best", "greedy", "inverse_mse", "online", "linear"]


def merged(inner, classes):
    rules = [*FIXED_RULES, "vote"] if classes else FIXED_RULES
    combiners = [*rules, *LEARNT, "log_pool"] if classes else [*rules, *LEARNT]
    members = st.lists(inner, min_size=1, max_size=2)
    bags = st.builds(cb.Bag, inner, st.just(3), st.sampled_from(rules))
    stacks = st.builds(cb.Stack, members, st.sampled_from(combiners), st.sampled_from([2, "auto"]))
    return bags | stacks


def boosted(inner, booster):
    return st.builds(
        cb.Boost,
        inner,
        st.just(booster),
        rounds=st.just(3),
        learning_rate=st.just(0.5),
        subsample=st.sampled_from([1.0, 0.7]),
        patience=st.sampled_from([None, 2]),
    )


def shallow(classes):
    boosts = boosted(LEAVES, "gradient") | boosted(LEAVES, "newton")
    return LEAVES | merged(LEAVES, classes) | boosts


def recipes(classes=False):
    inner = shallow(classes)
    # A gradient boost has its learner fit values, even for classes.
    nested = merged(inner, classes) | boosted(shallow(classes=False), "gradient")
    return nested | boosted(inner, "adaboost") if classes else nested
