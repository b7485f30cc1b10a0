"""A forest predicts as a slow walk does, and refuses arrays that are unsafe to walk."""

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

import combinator as cb
from combinator_trees import Tree
from tests.trees.exact import walk
from tests.trees.tables import features, random_data


def grown(seed, n_levels=12, n_classes=0, **settings):
    data = random_data(seed, n_classes=n_classes, missing=0.1, levels={1: n_levels})
    return Tree(**settings).fit(data, cb.Context()).forest()


@pytest.fixture(scope="module")
def forests():
    return [grown(0), grown(1, 30, max_depth=4), grown(2, min_leaf=999), grown(3, 5, max_depth=5)]


@pytest.fixture(scope="module")
def x(forests):
    """Rows with missing cells, unlisted codes and values equal to thresholds."""
    matrix = random_data(9, 600, missing=0.1, levels={1: 50}).x.values.copy()
    matrix[:3, 1] = -1, 1e300, np.inf
    for row, split in enumerate(np.flatnonzero(forests[0].splits[:, 4] < 0), 3):
        matrix[row, forests[0].splits[split, 3]] = forests[0].thresholds[split]
    return features(matrix)


def test_leaves_and_scores_match_a_slow_walk(forests, x):
    forest = cb.plugin.Forest.weighted_sum(forests, [1, 2, 3, 4], bias=0.5, outputs=[0, 1, 0, 2])
    leaves, scores = walk(forest, x.values)
    assert_array_equal(forest.leaves(x), leaves)
    assert_array_equal(forest.predict(x), scores)


@pytest.mark.parametrize("rows", [[], [5], [7, 7, -1, 2], range(599, 299, -1)])
def test_a_rows_prediction_does_not_depend_on_the_others(forests, x, rows):
    forest = cb.plugin.Forest.weighted_sum(forests * 70, np.linspace(-1, 2, 280))
    rows = np.array(rows, np.int32)
    assert_array_equal(forest.predict(x.take(rows)), forest.predict(x)[rows])


def test_sums_nest(forests, x):
    inner = cb.plugin.Forest.weighted_sum(forests[:2], [0.5, -2], bias=3)
    outer = cb.plugin.Forest.weighted_sum([forests[3], inner, forests[2]], [1, 10, 2], bias=1)
    outer.validate()
    parts = np.column_stack([forest.predict(x) for forest in forests])
    assert_allclose(outer.predict(x), parts @ [5, -20, 2, 1] + 31)


def test_leaves_of_numbers_and_of_vectors_can_be_summed(forests, x):
    by_column = cb.plugin.Forest.weighted_sum(forests, [1] * 4, outputs=[2, 0, 1, 2])
    vectors = grown(4, n_classes=3)
    both = cb.plugin.Forest.weighted_sum([by_column, vectors], [2, 3])
    both.validate()
    assert_allclose(both.predict(x), 2 * by_column.predict(x) + 3 * vectors.predict(x), atol=1e-12)


def test_links(forests, x):
    first, second = (forest.predict(x) for forest in forests[:2])
    summed = cb.plugin.Forest.weighted_sum
    assert_allclose(summed(forests[:1], [1], link="exp").predict(x), np.exp(first))
    logistic = summed(forests[:1], [1], link="logistic")
    assert_allclose(logistic.predict(x), np.column_stack([1 - expit(first), expit(first)]))
    assert_allclose(
        summed(forests[:2], [1, 1], link="softmax", outputs=[0, 1]).predict(x),
        softmax(np.column_stack([first, second]), axis=1),
    )
    with pytest.raises(ValueError, match="identity"):
        summed([logistic], [1])


def test_trees_can_be_moved_to_other_columns(forests, x):
    wide = features(np.column_stack([np.zeros(len(x)), x.values[:, ::-1]]))
    assert_array_equal(forests[0].on_columns([5, 4, 3, 2, 1]).predict(wide), forests[0].predict(x))


def test_too_few_columns_and_rows_outside_the_table_are_refused(forests, x):
    with pytest.raises(cb.DataError, match="5 columns, but the table has 4"):
        forests[0].predict(features(x.values[:, :4]))
    with pytest.raises(IndexError):
        forests[0].predict(x.take(np.array([600])))


def put(index, value):
    def change(array):
        array = array.copy()
        array[index] = value
        return array

    return change


@pytest.mark.parametrize(
    ("field", "change", "fault"),
    [
        ("splits", put((3, slice(3)), 3), "leads back"),
        ("splits", put((3, slice(3)), 1), "leads back"),
        ("splits", put((0, slice(3)), 5), "two ways"),
        ("splits", put((0, slice(3)), 10**6), "place is out"),
        ("splits", put((0, slice(3)), -(2**31)), "place is out"),
        ("splits", put((0, 2), 10**6), "neither side"),
        ("splits", put((0, 3), 5), "column is out"),
        ("splits", put((0, 3), -1), "column is out"),
        ("splits", put((0, 4), 10**6), "level set"),
        ("splits", lambda splits: splits.astype(float), "int32"),
        ("splits", np.asfortranarray, "C-ordered"),
        ("splits", lambda splits: splits[:, :4].copy(), "5 fields"),
        ("thresholds", lambda thresholds: thresholds[1:], "one entry a split"),
        ("thresholds", list, "array"),
        ("roots", put(0, 10**6), "place is out"),
        ("values", lambda values: values[1:], "place is out"),
        ("values", lambda values: np.hstack([values, values]), "output is out"),
        ("outputs", put(0, -1), "output is out"),
        ("outputs", lambda outputs: outputs[1:], "one entry a tree"),
        ("bias", lambda bias: bias[1:], "a score or more"),
        ("n_columns", str, "count"),
        ("link", lambda _: "probit", "unknown"),
        ("link", lambda _: "softmax", "several scores"),
    ],
)
def test_damaged_arrays_are_refused(forests, field, change, fault):
    sound = cb.plugin.Forest(**forests[0].state())
    sound.validate()
    with pytest.raises(cb.DataError, match=fault):
        attrs.evolve(sound, **{field: change(getattr(sound, field))}).validate()
