"""Frames and types of Arrow and Dask, against the plain pandas frame."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator.data.targets import Values
from combinator.data.training import read_training

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=60), "b": rng.normal(size=60), "c": list("xyz") * 20})
X.index = rng.permutation(60)
Y = 3 * X["a"] - X["b"] + X["c"].eq("y")


def on_dask(table):
    return pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=2, sort=False)


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        lambda table: pa.Table.from_pandas(table.set_index("b")),
        on_dask,
    ],
)
def test_columns_go_by_name(convert):
    model = cb.Regressor(cb.learner("linear", penalty=0))
    assert_allclose(model.fit(X, Y).predict(convert(X[["c", "b", "a"]])), Y)
    assert_allclose(model.fit(convert(X), Y).predict(X[["c", "b", "a"]]), Y)
    assert sorted(model.feature_names_in_) == ["a", "b", "c"]


@pytest.mark.parametrize("convert", [pa.array, lambda y: pa.chunked_array([y]), on_dask])
def test_a_target_from_the_same_library(convert):
    assert_array_equal(read_training(X, convert(Y), Values()).data.y, Y)


@pytest.mark.parametrize(
    ("cells", "kind", "wanted"),
    [
        ([dt.date(1970, 1, 2), None, dt.date(1970, 1, 4)], pa.date32(), [1, np.nan, 3]),
        (["a", None, "b"], pa.string_view(), [0, np.nan, 1]),
        (["a", None, "b"], pa.dictionary(pa.int8(), pa.string()), [0, np.nan, 1]),
        ([Decimal("1.5"), None, Decimal(2)], pa.decimal128(5, 2), [1.5, np.nan, 2]),
        ([np.nan, None, 2.0], pa.float64(), [np.nan, np.nan, 2]),
        ([True, None, False], pa.bool_(), [1, np.nan, 0]),
        ([dt.timedelta(1), None, dt.timedelta(2)], pa.duration("s"), [1, np.nan, 2]),
        ([0, None, 86_400], pa.timestamp("s", "Europe/Berlin"), [0, np.nan, 1]),
        ([0, None, 86_400], pa.timestamp("s", "+02:00"), [0, np.nan, 1]),
    ],
)
def test_arrows_types_within_pandas(cells, kind, wanted):
    table = pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(pa.array(cells * 20, kind)), "n": 1})
    weight = np.r_[np.ones(59), 0]
    data, schema, *_ = read_training(table, np.arange(60), Values(), weight)
    assert_array_equal(data.x.values[:3, 0], wanted)
    assert len(data.x.take(np.array([2, 0])).frame()) == 2
    for new in table, table[:3], table[["n", "x"]][:3]:
        assert_array_equal(schema.read(new).values[:3, 0], wanted)
