"""The kernels for small trees at the limits of a byte, against a plain walk in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import combinator as cb
from combinator.contracts.forests import lockstep, sweep
from combinator.data.features import Table

COLUMNS = (cb.plugin.Column("first"), cb.plugin.Column("second"))
ODD_CELLS = [np.nan, np.inf, -np.inf, -0.0, -0.5, 1e300]


def random_tree(rng, n_leaves, thresholds, n_levels=0, chain=False):
    left, leaves = [-1], [0]
    for _ in range(n_leaves - 1):
        left[leaves.pop(-1 if chain else rng.integers(len(leaves)))] = len(left)
        leaves += [len(left), len(left) + 1]
        left += [-1, -1]
    left, size = np.array(left), len(left)
    by_level = np.flatnonzero(rng.random(size) < 0.5) if n_levels else []
    return cb.plugin.Nodes(
        left,
        left + 1,
        rng.integers(2, size=size),
        rng.choice(thresholds, size),
        rng.random(size) < 0.5,
        rng.normal(size=size),
        [(n, np.flatnonzero(rng.random(n_levels) < rng.choice([0, 0.1, 0.5]))) for n in by_level],
    )


def random_cells(rng, n_rows, choices):
    X = rng.choice(choices, (n_rows, 2)).astype(float)
    return np.where(rng.random(X.shape) < 0.2, rng.choice(ODD_CELLS, X.shape), X)


def walked(trees, X):
    total = np.zeros(len(X))
    for tree in trees:
        nodes, levels = np.zeros(len(X), int), dict(tree.levels)
        for node in np.flatnonzero(tree.left >= 0):
            here = np.flatnonzero(nodes == node)
            cells = X[here, tree.column[node]]
            left = ~(cells > tree.threshold[node])
            if node in levels:
                left = np.isin(np.floor(cells), levels[node])
            left[np.isnan(cells)] = tree.missing_left[node]
            nodes[here] = np.where(left, tree.left[node], tree.right[node])
        total += tree.value[nodes]
    return total


def predicted(monkeypatch, trees, X):
    """The prediction, and the number of trees in each run that was swept."""
    runs, add_leaves = [], sweep.add_leaves
    monkeypatch.setattr(sweep, "add_leaves", lambda *a: runs.append(len(a[3])) or add_leaves(*a))
    forest = cb.plugin.forest_from_nodes(trees, 2, np.zeros(1))
    return forest.predict(cb.Features(Table(COLUMNS, X))), runs


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(lockstep, "is_quicker", lambda *size: True)
    monkeypatch.setattr(sweep, "is_quicker", lambda n_rows, n_columns, n_trees: n_trees >= 2)


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("n_thresholds", [1, 2, 127, 128, 253, 254, 255, 256, 509])
def test_every_threshold_of_a_column_parts_its_neighbours(monkeypatch, n_thresholds):
    rng = np.random.default_rng(n_thresholds)
    thresholds = [*range(n_thresholds), 0]
    stumps = [
        random_tree(rng, 2, [float(at)])._replace(column=np.ones(3, int)) for at in thresholds
    ]
    cells = np.append(np.arange(-1, n_thresholds + 1, 0.5), ODD_CELLS)
    X = np.column_stack([cells, cells])
    prediction, runs = predicted(monkeypatch, stumps, X)
    assert runs == [len(stumps)]
    assert_array_equal(prediction, walked(stumps, X))


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("chain", [False, True])
def test_large_trees_between_small_ones_keep_the_order_of_the_sum(monkeypatch, chain):
    rng = np.random.default_rng(0)
    thresholds = [*rng.normal(size=600), np.nan, np.inf, -np.inf, 0.0, -0.0]
    sizes = [129, 128, 1, 128, 600, 5, 129, 2, 31]
    trees = [random_tree(rng, size, thresholds, chain=chain) for size in sizes]
    X = random_cells(rng, 1500, thresholds)
    prediction, runs = predicted(monkeypatch, trees, X)
    assert runs == [3, 2]
    assert_array_equal(prediction, walked(trees, X))


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize(("n_levels", "swept"), [(3, [4]), (8, [4]), (41, [4]), (3000, [])])
def test_sets_of_levels_are_swept_unless_they_take_too_many_steps(monkeypatch, n_levels, swept):
    rng = np.random.default_rng(0)
    trees = [random_tree(rng, 16, np.arange(n_levels), n_levels) for _ in range(4)]
    X = random_cells(rng, 1500, np.arange(-1, n_levels + 10, 0.5))
    prediction, runs = predicted(monkeypatch, trees, X)
    assert runs == swept
    assert_array_equal(prediction, walked(trees, X))


@pytest.mark.usefixtures("eager")
def test_trees_without_a_split_add_their_leaf(monkeypatch):
    trees = [random_tree(np.random.default_rng(seed), 1, [0.0]) for seed in range(2)]
    prediction, runs = predicted(monkeypatch, trees, np.zeros((3, 2)))
    assert runs == [2]
    assert_array_equal(prediction, trees[0].value[0] + trees[1].value[0])


@pytest.mark.parametrize(("n_rows", "swept"), [(1, []), (15_999, []), (16_000, [100])])
def test_only_large_jobs_are_swept(monkeypatch, n_rows, swept):
    rng = np.random.default_rng(0)
    trees = [random_tree(rng, 4, np.arange(9.0)) for _ in range(100)]
    X = random_cells(rng, n_rows, np.arange(9))
    prediction, runs = predicted(monkeypatch, trees, X)
    assert runs == swept
    assert_array_equal(prediction, walked(trees, X))
