"""Trees split as an exhaustive search and the peer libraries do."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import combinator as cb
from combinator_trees import Stump, Tree
from tests.trees.exact import Splitter, next_place
from tests.trees.tables import features, random_data


def fit(data, seed=0, **settings):
    return Tree(**settings).fit(data, cb.Context(seed))


def assert_every_split_is_best(data, **settings):
    forest = fit(data, **settings).forest()
    forest.validate()
    splitter, matrix = Splitter(data, **settings), data.x.values
    pending = [(forest.roots[0], np.arange(len(data)))]
    while pending:
        place, rows = pending.pop()
        best = splitter.best(rows)
        if place < 0:
            assert best is None or (splitter.l2 and best[0] < 1e-6)
            assert_allclose(forest.values[~place], splitter.value(rows), atol=1e-12)
            continue
        children = forest.splits[place, :2]
        left = np.array([next_place(forest, place, row) for row in matrix[rows]]) == children[0]
        assert min(left.sum(), (~left).sum()) >= splitter.min_leaf
        assert splitter.gain(rows, left) == pytest.approx(best[0], rel=1e-6, abs=1e-10)
        pending += zip(children, (rows[left], rows[~left]), strict=True)


@pytest.mark.parametrize("n_classes", [0, 2, 3, 9])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("missing", "settings"), [(0, {}), (0.2, {}), (0.1, {"min_leaf": 7}), (0.1, {"l2": 3.0})]
)
def test_every_split_of_numbers_is_the_best_there_is(n_classes, weighted, missing, settings):
    data = random_data(1, 220, n_classes=n_classes, missing=missing, weighted=weighted)
    assert_every_split_is_best(data, **settings)


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_every_split_of_levels_is_the_best_subset(n_classes, missing):
    assert_every_split_is_best(
        random_data(2, n_classes=n_classes, missing=missing, levels={1: 7, 2: 3}, weighted=True)
    )


@pytest.mark.parametrize("seed", range(5))
def test_levels_of_many_classes_are_split_nearly_at_their_best(seed):
    rng = np.random.default_rng(seed)
    codes, shares = rng.integers(9, size=900), rng.dirichlet(np.ones(5), 9)
    y = np.array([rng.choice(5, p=shares[code]) for code in codes])
    data = cb.Data(features(codes[:, None], {0: 9}), y, 5)
    splitter, rows = Splitter(data), np.arange(900)
    left = fit(data, max_depth=1).leaves(data.x) == 0
    assert splitter.gain(rows, left) > 0.9 * splitter.best(rows)[0]


@pytest.mark.parametrize("n_classes", [0, 4])
@pytest.mark.parametrize("l2", [0.0, 2.0])
def test_the_best_leaf_is_split_first(n_classes, l2):
    data = random_data(3, 900, n_classes=n_classes, missing=0.1, weighted=True)
    model = fit(data, max_leaves=12, min_leaf=5, l2=l2)
    assert_allclose(model.predict(data.x), Splitter(data, 5, l2).best_first(12), atol=1e-12)


def test_a_boosts_step_is_shrunk_toward_zero():
    data = random_data(4, weighted=True)
    data = data.replace(y=data.y + 1)
    refitter = Tree(max_leaves=5, l2=4.0).prepare(data.x, cb.Context())
    model = refitter.fit(cb.Problem(data.y, data.unit_weight), 0)
    assert_allclose(model.predict(data.x), Splitter(data, 1, 4.0, False).best_first(5))


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize(("depth", "leaves"), [(4, None), (None, 20)])
def test_new_rows_are_predicted_as_by_scikit_learn(n_classes, depth, leaves):
    data = random_data(5, 3000, n_classes=n_classes, weighted=True)
    peer = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(
        max_depth=depth, max_leaf_nodes=leaves, min_samples_leaf=20, random_state=0
    ).fit(data.x.values, data.y, sample_weight=data.weight)
    new = random_data(6).x.values + 0.07
    expected = peer.predict_proba(new) if n_classes else peer.predict(new)
    model = fit(data, max_depth=depth, max_leaves=leaves, min_leaf=20)
    assert_allclose(model.predict(features(new)), expected, atol=1e-12)


def test_xor_is_learnt_though_its_first_split_gains_nothing():
    matrix = np.array(list(itertools.product([0.0, 1.0], repeat=3)) * 5)
    y = matrix.sum(axis=1) % 2 * 0.3 + 0.1
    model = fit(cb.Data(features(matrix), y))
    assert_array_equal(model.predict(features(matrix)), y)
    assert model.forest().splits[0, 3] == 0


def test_a_pure_leaf_is_not_split():
    x = features(np.arange(100.0)[:, None])
    assert fit(cb.Data(x, np.repeat([0.1, 0.7], 50))).leaf_values().tolist() == [0.1, 0.7]
    assert fit(cb.Data(x, np.full(100, 0.3))).leaf_values().tolist() == [0.3]


def test_the_first_of_equal_columns_wins():
    data = random_data(7, weighted=True)
    cells = data.x.values[:, :1]
    forest = fit(data.replace(x=features(np.hstack([cells, -cells, cells])))).forest()
    assert set(forest.splits[:, 3]) == {0}


def test_a_threshold_lies_midway_between_the_values_of_the_rows_fitted():
    data = cb.Data(features(np.arange(10.0)[:, None]), np.arange(10.0)).take(np.array([1, 8]))
    assert Stump().fit(data, cb.Context()).forest().thresholds.tolist() == [4.5]


def test_neighbouring_and_extreme_numbers_are_told_apart():
    cells = np.array([-np.inf, -1.7e308, 0, 5e-324, 1, np.nextafter(1, 2), 1.7e308, np.inf, np.nan])
    data = cb.Data(features(cells[:, None]), np.arange(9.0))
    assert_array_equal(fit(data).predict(data.x), data.y)


@pytest.mark.parametrize("levels", [None, {0: 3}])
@pytest.mark.parametrize("heavier", [0, 1])
def test_what_was_never_seen_goes_to_the_heavier_side(levels, heavier):
    y = np.array([0.0, 0, 1, 1])
    data = cb.Data(features(y[:, None], levels), y, weight=1.0 + (y == heavier))
    new = np.array([[np.nan], [2.0 if levels else np.nan]])
    assert fit(data).predict(features(new, levels)).tolist() == [heavier, heavier]


def test_an_unseen_level_goes_with_the_missing_values():
    data = cb.Data(features(np.array([[0], [0], [0], [np.nan]]), {0: 2}), np.array([0.0, 0, 0, 1]))
    assert fit(data).predict(features(np.array([[1.0]]), {0: 2})).tolist() == [1]


def test_a_penalised_tree_keeps_rare_levels_together():
    codes = np.concatenate([np.repeat([0, 1], 50), np.arange(2, 40)])
    y = np.where(codes < 2, codes, np.random.default_rng(0).normal(size=len(codes)) * 5)
    data = cb.Data(features(codes[:, None], {0: 40}), y)
    assert len(set(fit(data, l2=1.0).predict(data.x)[codes >= 2])) == 1
    assert_array_equal(fit(data).predict(data.x), y)


@pytest.mark.parametrize(("n_classes", "weighted"), [(0, False), (0, True), (5, False)])
@pytest.mark.parametrize(
    ("rows", "columns", "settings"), [(70, 19, {}), (9001, 7, {"min_leaf": 900})]
)
def test_wide_and_long_tables_are_split_at_their_best(n_classes, weighted, rows, columns, settings):
    """More columns than one batch holds, and more rows than one block."""
    data = random_data(4, rows, n_classes=n_classes, weighted=weighted)
    rng = np.random.default_rng(columns)
    matrix = rng.integers(25, size=(rows, columns)) + np.round(
        data.y[:, None] * rng.random(columns)
    )
    matrix[rng.random(matrix.shape) < 0.05] = np.nan
    assert_every_split_is_best(data.replace(x=features(matrix)), **settings)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_level_cost_keeps_a_stump_off_levels_that_fit_only_noise(n_classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"level": rng.integers(100, size=1000).astype(str), "x": rng.random(1000)})
    noise = rng.normal(size=1000)

    def column_split(y, level_cost):
        stump = cb.learner("stump", level_cost=level_cost)
        if n_classes:
            y = pd.qcut(y, n_classes, labels=False)
        model = (cb.Classifier if n_classes else cb.Regressor)(stump).fit(X, y)
        return X.columns[model.model_.tree.splits[0, 3]]

    by_x, by_level = (
        0.5 * (X["x"] > 0.5) + noise,
        X["level"].astype(int) % 2 + X["x"] + noise,
    )
    assert column_split(by_x, 0.0) == "level"
    assert column_split(by_x, 1.0) == "x"
    assert column_split(by_level, 1.0) == "level"


@pytest.mark.parametrize(("rows", "leaves"), [(3, 2), (99, 9), (900, 30)])
def test_leaves_can_follow_the_square_root_of_the_rows(rows, leaves):
    data = random_data(7, rows)
    predictions = fit(data, max_leaves="sqrt").predict(data.x)
    assert len(np.unique(predictions)) == leaves
    assert_allclose(predictions, fit(data, max_leaves=leaves).predict(data.x))
