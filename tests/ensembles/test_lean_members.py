"""How members spare memory on a long table, with limits so low that a small table meets them."""

import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator.data import held_columns
from combinator.ensembles.stack import sizes
from combinator_encode import paired, ratios, scores, sparse_ridge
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


def test_a_boost_keeps_its_intervals_alone_and_as_a_member(untidy, monkeypatch):
    X, y = untidy
    y = np.r_[-0.1, np.abs(y[1:])]

    def intervals():
        member = regress(cb.Stack({"own": BOOST}), X, y).model_.members["own"]
        of_rates = cb.Regressor(BOOST, roles={"exposure": "x3"}, random_state=0).fit(X, np.abs(y))
        with pytest.warns(cb.LeakWarning, match="targets of the fit"):
            cb.leaderboard(of_rates, X, np.abs(y))
        return member.interval(X, 0.9), of_rates.predict_interval(X)

    expected = intervals()
    call_large(monkeypatch)
    assert expected[0].min() < 0
    assert_allclose(intervals(), expected)


def test_the_samples_of_a_long_table_take_turns(monkeypatch):
    monkeypatch.setattr(sizes, "LONG_ROWS", 500)
    threads, others_began = {}, threading.Event()

    class Noted(cb.Learner):
        def fit(self, data, context):
            if len(data) > 100:
                others_began.set()
            else:
                assert others_began.wait(60)
                threads[context.path] = threading.get_ident()
            return context.fit(cb.learner("constant"), data)

    stack = cb.Stack(dict.fromkeys("abc", Noted()), "mean", sample_above={"a": 100, "b": 100})
    cb.Regressor(stack, n_jobs=3).fit(*numbered(600))
    assert len(threads) == 2
    assert len(set(threads.values())) == 1


@pytest.mark.parametrize("learner", ["scored", "paired"])
@pytest.mark.parametrize("role", [None, "time"])
def test_a_long_design_gives_the_scores_of_a_sparse_one(learner, role, untidy, monkeypatch):
    rng, (X, y) = np.random.default_rng(1), untidy
    codes = rng.integers(0, 120, (2, ROWS))
    X = X.assign(home=[f"{n} a" if n else None for n in codes[0]], work=pd.Categorical(codes[1]))
    y, structure = y + codes[0] % 3, {role: np.arange(ROWS) // 9} if role else {}
    weight = rng.uniform(1, 3, ROWS)
    monkeypatch.setattr(sparse_ridge, "TOLERANCE", 1e-6)

    def predictions():
        recipe = cb.learner(learner, learner=cb.learner("linear", penalty=1.0))
        return regress(recipe, X, y, sample_weight=weight, **structure).predict(X)

    expected = predictions()
    call_large(monkeypatch)
    for module in scores, paired:
        monkeypatch.setattr(module, "LONG_ROWS", 100)
        monkeypatch.delattr(module, "controls_of")
    assert_allclose(predictions(), expected, atol=1e-3)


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


def test_the_wrappers_of_a_large_table_make_no_matrix_of_it(untidy, monkeypatch):
    X, y = untidy
    moments = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(ROWS) * 611, "min")
    X = X.assign(day=moments, hour=moments.time, home=pd.Categorical(np.arange(ROWS) % 120))
    widths, matrix = [], held_columns.HeldColumns.matrix

    def counted(self, rows=None):
        if len(made := matrix(self, rows)) == ROWS:
            widths.append(made.shape[1])
        return made

    call_large(monkeypatch)
    monkeypatch.setattr(scores, "LONG_ROWS", 100)
    monkeypatch.setattr(ratios, "MOST_ROWS", 100)
    monkeypatch.setattr(held_columns.HeldColumns, "matrix", counted)
    regress(cb.Encode(cb.learner("ratios", learner="stump")), X, y)
    assert widths == [X.shape[1]]  # the sample for drift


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
