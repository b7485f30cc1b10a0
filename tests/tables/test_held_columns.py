"""A large table is held by column. With the threshold lowered, it must act as a dense one does."""

import gc
import pickle
import tracemalloc
import warnings
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import combinator as cb
from combinator.data import held_columns, profile
from combinator.data.features import Features
from combinator.data.schema import read_training_table
from combinator.data.source import Source
from combinator.engine.caching.keys import _digest
from combinator.plugin import Learner, Model, warn

ROWS = 300


@pytest.fixture
def lower(monkeypatch):
    def lowered(most=700, block=600):
        monkeypatch.setattr(held_columns, "MOST_CELLS", most)
        monkeypatch.setattr(held_columns, "BLOCK_CELLS", block)

    return lowered


def numbers(rows=ROWS, columns=6):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)).astype(np.float32)
    return X, X[:, 0] + np.abs(X[:, 1]) + rng.normal(size=rows) / 4


def mixed():
    X, _ = numbers()
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "a": X[:, 0],
            "b": np.where(rng.random(ROWS) < 0.1, np.nan, X[:, 1]),
            "count": rng.poisson(3, ROWS),
            "flag": X[:, 2] > 0,
            "town": rng.choice(["Ayr", "Ely", "Rye"], ROWS),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 9e6, ROWS), "s"),
            "tiny": np.where(X[:, 3] > 0, 1e-250, X[:, 3].astype(float)),
            "nullable": pd.array([None, *rng.integers(0, 9, ROWS - 1)], "Int32"),
        }
    )


def mapped(folder):
    np.save(folder / "X.npy", numbers()[0])
    return np.load(folder / "X.npy", mmap_mode="r")


def in_chunks():
    table = pa.Table.from_pandas(mixed())
    return pa.concat_tables([table[:130], table[130:]])


TABLES = {
    "float32": lambda _: numbers()[0],
    "float64": lambda _: numbers()[0].astype(float),
    "by column": lambda _: np.asfortranarray(numbers()[0]),
    "integers": lambda _: (numbers()[0] * 9).astype(np.int16),
    "memory map": mapped,
    "pandas": lambda _: mixed(),
    "polars": lambda _: pl.from_pandas(mixed()),
    "arrow": lambda _: pa.Table.from_pandas(mixed()),
    "arrow in chunks": lambda _: in_chunks(),
    "polars in chunks": lambda _: pl.from_arrow(in_chunks(), rechunk=False),
}


def read(X):
    return read_training_table(Source(X))[1]


@pytest.mark.parametrize("kind", TABLES)
def test_columns_give_the_bits_of_the_matrix(kind, lower, tmp_path):
    X, rows = TABLES[kind](tmp_path), np.random.default_rng(0).integers(0, ROWS, 250)

    def views(x):
        some = x.take(rows)
        made = [x, some, some.alone().take(rows[:9] % 250), some.select((3, 0, 1)), some.encoded()]
        made += [some.beside(some.encoded()), some.replacing({0: np.negative, 2: rows / 2})]
        return [*made, pickle.loads(pickle.dumps(made[-2]))]

    dense = [(x.columns, x.values) for x in views(read(X))]
    lower()
    for x, (columns, values) in zip(views(read(X)), dense, strict=True):
        assert x.columns == columns
        np.testing.assert_array_equal(np.column_stack([*x.each_column()]), values)
        np.testing.assert_array_equal(np.vstack([b.values for _, b in x.blocks()]), values)
        np.testing.assert_array_equal(x.sparse.toarray(), values)
        np.testing.assert_array_equal(x.values, values)
    assert read(X).is_large


@pytest.mark.parametrize("kind", ["float32", "pandas"])
def test_a_fit_gives_the_same_numbers(kind, lower, tmp_path):
    X, y = TABLES[kind](tmp_path), numbers()[1]
    stack = cb.Stack(["tree", cb.Bag("tree", 4)], cv=3)

    def answers():
        model = cb.Regressor(stack, random_state=0).fit(X, y, (np.arange(ROWS) + 1) % 7)
        classes = cb.Classifier(stack, random_state=0).fit(X, y > 1)
        return [
            *(model.predict(X), model.predict_members(X), model.predict_interval(X)),
            *(classes.predict(X), classes.predict_proba(X), classes.predict_set(X, 0.9)),
        ]

    dense = answers()
    lower()
    for held, expected in zip(answers(), dense, strict=True):
        np.testing.assert_array_equal(held, expected)


@pytest.mark.parametrize("kind", ["float32", "pandas", "arrow", "polars in chunks"])
def test_rows_of_weight_zero_are_left_out_where_they_lie(kind, lower, tmp_path, monkeypatch):
    X, kept = TABLES[kind](tmp_path), np.flatnonzero(np.arange(ROWS) % 7)
    dense, widths, cut = read_training_table(Source(X), kept)[1], [], Source.cut

    def noted(self, rows, columns):
        widths.append((part := cut(self, rows, columns)).n_columns)
        return part

    lower()
    monkeypatch.setattr(Source, "cut", noted)
    x = read_training_table(Source(X), kept)[1]
    assert max(widths, default=1) == 1
    assert x.columns == dense.columns
    np.testing.assert_array_equal(x.values, dense.values)
    assert x.frame().equals(dense.frame())


def test_dictionaries_are_predicted_in_blocks(lower):
    X = mixed()
    model = cb.Regressor("tree").fit(X, numbers()[1])
    expected = model.predict(X)
    lower()
    for form in "list", "records":
        np.testing.assert_array_equal(model.predict(X.to_dict(form)), expected)


def test_each_row_keeps_its_exposure(lower):
    X, y = numbers()
    X = pd.DataFrame(X).add_prefix("x").assign(years=np.linspace(1, 9, ROWS))
    model = cb.Regressor(cb.Stack(["tree"], cv=3), roles={"exposure": "years"}, random_state=0)
    expected = model.fit(X, np.round(np.abs(y) * X.years)).predict_interval(X)
    lower()
    np.testing.assert_allclose(model.predict_interval(X), expected, rtol=1e-12)


def test_warnings_count_every_block_and_name_the_first_row(lower):
    X = mixed()
    model = cb.Regressor("tree").fit(X, numbers()[1])
    X.loc[[170, 290], "a"], X.loc[[200, 280], "town"] = [1e6, np.nan], "Wells"
    X.loc[299, "count"] = 10**6

    def said():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model.predict(X)
        return [str(own.message) for own in caught]

    dense = said()
    lower()
    assert said() == dense
    assert len(dense) == 3


def test_an_infinite_cell_is_named_by_its_own_row(lower):
    X, y = numbers()
    lower()
    model = cb.Regressor("tree").fit(X, y)
    X[271, 4] = np.inf
    for call in lambda: model.predict(X), lambda: model.fit(X, y):
        with pytest.raises(cb.DataError, match=r"x4.*271|271.*x4"):
            call()


class Root(Model):
    def predict(self, x):
        warn("Roots are rough.")
        return np.where(x.values[:, 0] < 0, np.nan, x.values[:, 0])


class Roots(Learner):
    def fit(self, data, context):
        return Root()


def test_a_model_warns_once_and_fails_at_the_right_row(lower):
    X, y = numbers()
    X = np.abs(X)
    with pytest.warns(match="rough"):
        model = cb.Regressor(Roots()).fit(X, y)
    lower()
    with pytest.warns(match="rough") as caught:
        model.predict(X)
    assert len(caught) == 1
    X[271, 0] = -0.1
    with pytest.warns(match="rough"), pytest.raises(cb.FitError, match="271"):
        model.predict(X)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_the_array_stays_the_users_own(kind, lower):
    X, y = numbers()
    X, new = X.astype(kind), X[:20].copy()
    lower()
    first, second = (
        cb.Regressor(cb.Stack(["linear", "tree"], cv=3), random_state=0).fit(X, y) for _ in range(2)
    )
    expected = first.predict_interval(new)
    np.testing.assert_array_equal(X, numbers()[0])
    X[:] = 0
    np.testing.assert_array_equal(second.predict_interval(new), expected)


def test_the_digest_sees_one_changed_cell(lower):
    X, _ = numbers()
    lower()
    before = _digest(Features.of(X).table)
    assert _digest(Features.of(X.copy()).table) == before
    X[-1, -1] += 1
    assert _digest(Features.of(X).table) != before


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_a_pickle_is_no_larger_than_the_table(form, lower):
    X, _ = numbers(5000)
    lower()
    x = read(form(X))
    assert x.values.nbytes == 2 * X.nbytes
    assert len(pickle.dumps(x.table)) < 1.1 * X.nbytes


def test_a_block_is_freed_without_the_collector(lower):
    lower()
    x, seen = read(mixed()), []
    gc.disable()
    try:
        for _, block in x.blocks():
            block.select((0, 1))
            seen.append(weakref.ref(block.table))
        assert not any(table() for table in seen[:-1])
    finally:
        gc.enable()


def test_no_copy_is_made_to_check_or_predict(lower, monkeypatch):
    X, y = numbers(10_000, 100)
    monkeypatch.setattr(profile, "MOST_CELLS", 1)
    lower(20_000, 20_000)
    model = cb.Regressor("linear").fit(X[:200], y[:200])
    tracemalloc.start()
    try:
        cb.Regressor("constant").fit(X, y)
        with warnings.catch_warnings(action="ignore"):
            model.predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 2
