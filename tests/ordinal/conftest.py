import numpy as np
import pandas as pd
import pytest

import combinator as cb

GRADES = ["poor", "fair", "good", "best"]


def ratings(rows, seed=0, cuts=(-1.5, 0, 2)):
    """Rows that follow proportional odds."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "noise"])
    ranks = np.digitize(2 * X["a"] - X["b"] + rng.logistic(size=rows), cuts)
    return X, pd.Series(pd.Categorical.from_codes(ranks, GRADES, ordered=True), name="grade")


def small_stack(**settings):
    members = {
        "odds": "ordered_logit",
        "classes": "linear",
        "rank": cb.learner("on_rank", learner="linear"),
        "cuts": cb.learner("by_cut", learner="linear"),
    }
    return cb.Stack(members, "cumulative_pool", **settings)


@pytest.fixture(scope="package")
def model():
    return cb.Ordinal(small_stack(keep_all=True), random_state=0).fit(*ratings(300))
