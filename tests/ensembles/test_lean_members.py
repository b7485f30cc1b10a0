"""How members spare memory on a long table, with limits so low that a small table meets them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator.data import held_columns
from combinator.ensembles.stack import sizes
from combinator_linear import basis_learner
from combinator_smooth import inputs
from combinator_trees import bins
from tests.samples import Spy, classify, numbered, regress, tree

ROWS = 900
SAMPLES = "sample_above", "sample_if_long"
BOOST = cb.Boost(tree(max_leaves=6), rounds=15, learning_rate=0.3, patience=5)


def call_large(monkeypatch):
    monkeypatch.setattr(held_columns, "MOST_CELLS", 1500)
    monkeypatch.setattr(bins, "MOST_KEPT_CELLS", 1500)


@pytest.fixture(scope="module")
def untidy():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((ROWS, 4), np.float32)).add_prefix("x")
    y = 5 * X["x0"] * X["x1"] + rng.normal(size=ROWS)
    X["shop"] = pd.Categorical(rng.integers(0, 12, ROWS))
    X.loc[::7, "x2"] = np.nan
    return X, (y + X["shop"].cat.codes % 2).to_numpy()


@pytest.mark.parametrize(
    "learner",
    [
        BOOST,
        BOOST.replace(subsample=0.6, learner=tree(max_leaves=6, max_bins=8)),
        cb.Bag(tree(max_leaves=6), size=20),
        cb.learner("spline"),
        cb.learner("net", effort=0.1),
    ],
)
def test_a_learner_gives_the_same_numbers_on_a_large_table(learner, untidy, monkeypatch):
    def answers():
        model = regress(cb.Stack({"own": learner}, most_held_out=200), *untidy)
        return np.column_stack([model.predict(untidy[0]), model.held_out_])

    expected = answers()
    call_large(monkeypatch)
    assert_allclose(answers(), expected, rtol=1e-9)


def test_a_boost_keeps_its_intervals_with_only_the_watched_rows(untidy, monkeypatch):
    X, y = untidy
    y = np.r_[-0.1, np.abs(y[1:])]
    expected = regress(BOOST, X, y).predict_interval(X)
    call_large(monkeypatch)
    assert expected.min() < 0
    assert_allclose(regress(BOOST, X, y).predict_interval(X), expected)


@pytest.mark.parametrize("role", [None, "groups", "time"])
def test_a_sample_of_a_long_table_is_a_table_of_its_own(role, monkeypatch):
    structure = {role: np.arange(600) // 3} if role else {}

    def fitted(**sample):
        stack = cb.Stack({"spy": (spy := Spy())}, most_held_out=90, **sample)
        return regress(stack, *numbered(600), **structure).held_out_, spy.asked

    assert all(len(data) > 100 for data, _ in fitted(sample_if_long={"spy": 100})[1])
    expected, ((usual, held),) = fitted(sample_above={"spy": 100})
    monkeypatch.setattr(sizes, "LONG_ROWS", 500)
    found, ((data, own_held),) = fitted(sample_if_long={"spy": 100})
    assert len(data.x.whole()) == 100 + len(held)
    assert_array_equal(data.x.values, usual.x.values)
    assert_array_equal(own_held, held)
    assert_array_equal(found, expected)


@pytest.mark.filterwarnings("ignore:.*far from the other values", "ignore::combinator.RangeWarning")
def test_a_sampled_member_reads_a_wild_cell_as_missing(untidy, monkeypatch):
    monkeypatch.setattr(sizes, "LONG_ROWS", 500)
    call_large(monkeypatch)
    X, y = untidy[0].copy(), untidy[1]
    X.loc[1, "x0"] = -9999
    stack = cb.Stack(["linear"], wrapper="encode", omit_wild=True, sample_if_long={"linear": 300})
    model = regress(stack, X, y)
    assert_allclose(model.predict(X[1:2]), model.predict(X[1:2].assign(x0=np.nan)))


@pytest.mark.parametrize("name", ["fast", "default"])
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_preset_never_makes_one_matrix_of_a_long_table(name, task, monkeypatch):
    rows, converted, matrix = 1500, [], held_columns.HeldColumns.matrix

    def counted(self, rows=None):
        converted.append(len(made := matrix(self, rows)))
        return made

    monkeypatch.setattr(held_columns.HeldColumns, "matrix", counted)
    monkeypatch.setattr(sizes, "LONG_ROWS", 500)
    monkeypatch.setattr(basis_learner, "MOST_CELLS", 20_000)
    monkeypatch.setattr(inputs, "BLOCK_CELLS", 1000)
    call_large(monkeypatch)
    X = np.random.default_rng(0).random((rows, 4), np.float32)
    y = X[:, 0] + np.random.default_rng(1).normal(size=rows)
    stack = cb.preset(name, task)
    limits = {key: dict.fromkeys(getattr(stack, key) or (), 100) for key in SAMPLES}
    skipped = {key: {"rows": 500} for key, most in stack.skip_above.items() if "rows" in most}
    stack = stack.replace(most_held_out=100, skip_above={**stack.skip_above, **skipped}, **limits)
    regress(stack, X, y) if task == "regression" else classify(stack, X, y > 0.5)
    # The profile for drift takes a sample of bounded size, which here is every row.
    assert [count for count in converted if count >= rows - 100] == [rows]
