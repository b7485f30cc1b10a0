"""Trees of every origin in one forest: through views, nested sums and every kernel."""

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator.contracts.forests import lockstep, sweep, traversal
from combinator.contracts.forests.encoded_columns import decoded, encoding_as_array
from combinator.data import schema
from combinator.data.features import Table

COLUMNS = (
    cb.plugin.Column("whole", fill=0.0),
    cb.plugin.Column("holed", fill=1.0, has_missing=True),
    cb.plugin.Column("town", "category", tuple(range(11)), fill=9.0, has_missing=True),
    cb.plugin.Column("side", "category", (0, 1), fill=1.0),
)


def random_rows(rng, n_rows):
    X = rng.choice([-np.inf, -1, -0.0, 0, 0.5, 1, 2, np.inf], size=(n_rows, 4))
    X[:, 2], X[:, 3] = rng.integers(11, size=n_rows), rng.integers(2, size=n_rows)
    X[(rng.random(X.shape) < 0.2) & (rng.random(4) < 0.7)] = np.nan
    return cb.Features(Table(COLUMNS, X))


def random_forest(rng, n_columns, width=1):
    """Any split on any column, sensible or not."""
    trees = []
    for _ in range(12):
        left, leaves = [-1], [0]
        for _ in range(rng.integers(12)):
            left[leaves.pop(rng.integers(len(leaves)))] = len(left)
            leaves += [len(left), len(left) + 1]
            left += [-1, -1]
        left, size = np.array(left), len(left)
        by_level = np.flatnonzero(rng.random(size) < rng.choice([0, 0.4]))
        nodes = cb.plugin.Nodes(
            left,
            left + 1,
            rng.integers(n_columns, size=size),
            rng.choice([-np.inf, -1, -0.0, 0, 0.5, 1, 5, np.inf], size),
            rng.random(size) < 0.5,
            rng.normal(size=(size, width)),
            [(node, np.flatnonzero(rng.random(8) < 0.5).tolist()) for node in by_level],
            int(rng.integers(2)),
        )
        trees.append(nodes)
    return cb.plugin.forest_from_nodes(trees, n_columns, np.zeros(width + 1))


@pytest.mark.parametrize("seed", range(30))
def test_all_kernels_give_the_same_bits(seed):
    rng = np.random.default_rng(seed)
    forest = random_forest(rng, 4, width=1 + seed % 3)
    x = random_rows(rng, 300).take(rng.integers(300, size=rng.choice([1, 8, 45, 20_003])))
    scores = np.zeros((3, len(x), len(forest.bias)))
    for kernels, own in zip((traversal, lockstep, sweep), scores, strict=True):
        kernels.add_leaves(*forest._kernel_arguments(x), forest.values, forest.outputs, own)
    assert scores.any()
    assert_array_equal(scores[1], scores[0])
    assert_array_equal(scores[2], scores[0])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("missing", "categories"), [(False, False), (True, False), (False, True)])
def test_a_decoded_forest_reads_the_table_as_the_forest_reads_its_view(seed, missing, categories):
    rng = np.random.default_rng(seed)
    derived = cb.plugin.encoding(COLUMNS, missing=missing, categories=categories)
    forest, x = random_forest(rng, len(derived)), random_rows(rng, 500)
    direct = decoded(forest, encoding_as_array(derived))
    direct.validate()
    view = x.encoded(missing=missing, categories=categories)
    assert_array_equal(direct.predict(x), forest.predict(view))


def member_by_member(model, x):
    """The plain weighted sum, down to the libraries' own predictions."""
    if hasattr(model, "view"):
        return member_by_member(model.model, model.view(x))
    if hasattr(model, "combination"):
        terms = (model.weights[n] * member_by_member(m, x) for n, m in model._named()[1].items())
        return sum(terms) + model.combination.intercept
    if isinstance(model, cb.plugin.BoostingModel):
        return attrs.evolve(model, trees=None).predict(x)
    if native := getattr(model, "native", None):
        return getattr(native, "predict_proba", native.predict)(x.values)
    return model.predict(x)


def walks(monkeypatch, model, X):
    calls, scores = [], cb.plugin.Forest.scores
    monkeypatch.setattr(
        cb.plugin.Forest, "scores", lambda *given: calls.append(1) or scores(*given)
    )
    model.predict(X)
    return len(calls)


def with_a_new_town(frame):
    frame = frame.astype({"town": object})
    frame.loc[::5, "town"], frame.loc[::9, "size [m]"] = "new", np.nan
    return frame


def test_nested_sums_of_values_walk_their_trees_once(mixed, monkeypatch):
    X, y = mixed
    xgboost, lightgbm = (cb.learner(kind, n_estimators=5) for kind in ("xgboost", "lightgbm"))
    inner = cb.Stack(
        {"xgboost": xgboost, "ridge": "sklearn.Ridge", "bag": cb.Bag("tree", size=3)},
        combiner=cb.combiner("ols", intercept=True),
        cv=2,
    )
    members = {
        "inner": cb.Select(inner, ["town", "age <9"]),
        "lightgbm": cb.Bag(lightgbm, size=2),
        "boost": cb.Boost("stump", rounds=3),
        "one-hot": cb.learner("sklearn.RandomForestRegressor", n_estimators=3),
        "filled": cb.learner("sklearn.GradientBoostingRegressor", n_estimators=5),
        "exact": xgboost.replace(tree_method="exact"),
        "viewed boost": cb.Boost(cb.learner("sklearn.ExtraTreeRegressor", max_depth=4), rounds=3),
    }
    model = cb.Regressor(cb.Stack(members, combiner="mean"), random_state=0).fit(X, y)
    X = with_a_new_town(X)
    assert_allclose(
        model.predict(X), member_by_member(model.model_, model.read_rows(X)[0]), atol=1e-5
    )
    assert walks(monkeypatch, model, X) == 1


def test_members_with_a_link_walk_their_own_trees(mixed, monkeypatch):
    X, y = mixed
    members = {kind: cb.learner(kind, n_estimators=5) for kind in ("xgboost", "lightgbm")}
    members |= {"bag": cb.Bag("tree", size=3), "tree": "sklearn.DecisionTreeClassifier"}
    model = cb.Classifier(cb.Stack(members, combiner="mean"), random_state=0)
    model.fit(X, np.digitize(y, [4, 7]))
    X = with_a_new_town(X)
    truth = member_by_member(model.model_, model.read_rows(X)[0])
    assert_allclose(model.predict_proba(X), truth, atol=1e-6)
    assert walks(monkeypatch, model, X) == 3


CELLS = {
    "float": [1.5, np.nan, -2.0, 0.0],
    "whole": [1, 2**60 + 1, -3, 4],
    "flag": [True, False, True, True],
    "text": ["a", None, "b", "1"],
    "day": pd.to_datetime(["2020-01-01", None, "2021-03-04", "2022-01-01"]).to_numpy(),
    "span": pd.to_timedelta([1, 2, None, 4], unit="D").to_numpy(),
}
PANDAS_CELLS = {
    "single": np.float32([0.1, 0.2, np.nan, 3]),
    "nullable": pd.array([1, None, 3, 4], "Int64"),
    "coded": pd.Categorical([1, 2, None, 2]),
    "empty": [None] * 4,
}


@pytest.mark.parametrize("frame", [pd.DataFrame(CELLS | PANDAS_CELLS), pl.DataFrame(CELLS)])
def test_few_rows_are_read_as_many_are(frame, monkeypatch):
    """Each column also meets every other's cells, and then gives the same error or numbers."""

    def outcome(model, table):
        try:
            return model.read_rows(table)[0].values.tobytes()
        except cb.DataError as error:
            return str(error)

    def alone(name):
        return type(frame)({"only": frame[name]})

    pairs = [(frame, frame)] + [(alone(a), alone(b)) for a in frame.columns for b in frame.columns]
    cases = [
        (model, new[rows])
        for seen, new in pairs
        for model in [cb.Regressor("constant").fit(seen, np.arange(4.0))]
        for rows in (slice(0, 1), slice(1, 2), slice(0, 4))
    ]
    quick = [outcome(*case) for case in cases]
    monkeypatch.setattr(schema, "FEW_ROWS", 0)
    monkeypatch.setattr(schema, "FEW_CELLS", 0)
    assert quick == [outcome(*case) for case in cases]
