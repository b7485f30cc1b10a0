"""On nested spheres, stumps with a step for each leaf make half the errors of discrete AdaBoost.

A row is ten standard normal numbers, and its class says whether their sum of squares passes its
median (Hastie, Tibshirani and Friedman 2009, chapter 10). One stump is hardly better than a coin.
Both boosts lower the exponential loss. AdaBoost moves every row equally far up or down, though a
stump that cuts off a tail knows much about that tail and next to nothing about the other rows.
"""

import numpy as np
import pandas as pd
from sklearn.datasets import make_hastie_10_2

import combinator as cb

BOOSTS = {
    "a step for each leaf": cb.Boost("stump", loss="exponential", rounds=400, learning_rate=1.0),
    "discrete AdaBoost": cb.Boost("stump", "adaboost", rounds=400, learning_rate=1.0),
}
SETS = 5
X_TEST, Y_TEST = make_hastie_10_2(10_000, random_state=SETS)


def errors_by_round(recipe, seed):
    model = cb.Classifier(recipe).fit(*make_hastie_10_2(2000, random_state=seed))
    return [np.mean(labels != Y_TEST) for labels in model.staged_predict(X_TEST)]


def compare():
    curves = {
        name: np.mean([errors_by_round(recipe, seed) for seed in range(SETS)], axis=0)
        for name, recipe in BOOSTS.items()
    }
    return pd.DataFrame(curves, pd.RangeIndex(1, 401, name="stumps")).loc[[1, 25, 100, 200, 400]]


if __name__ == "__main__":
    table = compare()
    print(f"Test error, as the mean over {SETS} training sets of 2,000 rows.\n")
    print(table.to_string(float_format="{:.1%}".format))
