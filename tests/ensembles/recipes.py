"""Random nested recipes, small enough to fit in a moment."""

from hypothesis import strategies as st

import combinator as cb
from tests.samples import tree

LEAVES = st.sampled_from(
    [
        cb.learner("linear"),
        cb.learner("linear", penalty=1.0),
        cb.learner("constant"),
        cb.learner("stump"),
        tree(max_depth=3, min_leaf=4, max_features=2),
        tree(max_leaves=5, min_leaf=4, random_splits=True, l2=1.0),
        cb.Select("linear", [0]),
    ]
)
FIXED_RULES = ["mean", "median", "trimmed_mean"]
LEARNT = ["nnls", "simplex", "bma", "best", "greedy", "inverse_mse", "online", "linear"]


def recipes(classes=False):
    rules = [*FIXED_RULES, "vote"] if classes else FIXED_RULES
    combiners = [*rules, *LEARNT, "log_pool" if classes else "ols"]

    def around(inner, boosters):
        members = st.lists(inner, min_size=1, max_size=2)
        return st.one_of(
            st.builds(cb.Bag, inner, st.just(3), st.sampled_from(rules)),
            st.builds(cb.Stack, members, st.sampled_from(combiners), st.sampled_from([2, "auto"])),
            st.builds(
                cb.Boost,
                inner,
                st.sampled_from(boosters),
                rounds=st.just(3),
                learning_rate=st.just(0.5),
                subsample=st.sampled_from([1.0, 0.7]),
                patience=st.sampled_from([None, 2]),
            ),
        )

    inner = LEAVES | around(LEAVES, ["gradient"])
    return around(inner, ["gradient", "adaboost"] if classes else ["gradient"])
