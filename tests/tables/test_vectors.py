"""Targets, weights, groups and times."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator.data.targets import Values
from combinator.data.training import read_training

X = np.array([[1.0], [0.0], [1.0], [0.0]])
Y = [1, 0, 1, 0]
MASKED = np.ma.masked_equal([1, 1, 9, 2], 9)


def read(**given):
    return read_training(X, Y, Values(), **given).data


@pytest.mark.parametrize(
    ("y", "label_type"),
    [
        ([2, 1] * 2, np.int64),
        ([2.0, -1.0] * 2, np.float64),
        ([True, False] * 2, np.bool_),
        (["b", "a"] * 2, str),
        ([2**62 + 1, 2**62] * 2, np.int64),
        ([date(2020, 1, 2), date(2020, 1, 1)] * 2, date),
        (np.array(["b", "a"] * 2), str),
        (np.array([b"b", b"a"] * 2), bytes),
        (np.array([7, 3] * 2, dtype=np.uint8), np.uint8),
        (np.array([7, 3] * 2, dtype=object), np.int64),
        (pd.Series([7, 3] * 2, dtype="Int8"), np.int8),
        (pd.Series([True, False] * 2, dtype="boolean"), np.bool_),
        (pd.Series(["b", "a"] * 2, dtype="string", index=[9, 3, 5, 1]), str),
        (pd.Categorical(["b", "a"] * 2, categories=["z", "b", "a"]), str),
        (pd.Series([7, 3] * 2, dtype="category"), np.int64),
        (pd.cut(pd.Series([3, 1] * 2), [0, 2, 4]), pd.Interval),
        (pl.Series([7, 3] * 2, dtype=pl.Int16), np.int16),
        (pl.Series([True, False] * 2), np.bool_),
        (pl.Series(["b", "a"] * 2, dtype=pl.Categorical), str),
        (pl.Series(["b", "a"] * 2, dtype=pl.Enum(["b", "a"])), str),
    ],
)
def test_labels_come_back_as_they_were_given(y, label_type):
    model = cb.Classifier(cb.learner("linear", penalty=0.01)).fit(X, y)
    predicted = model.predict(X)
    assert list(predicted) == list(y)
    assert isinstance(predicted[0], label_type)
    assert list(model.classes_) == sorted(set(y))


def test_a_class_with_one_row_is_named_and_keeps_its_column():
    y = ["a", "b"] * 10 + ["rare"]
    table = np.arange(21.0)[:, None]
    with pytest.warns(cb.CombinatorWarning, match="rare"):
        model = cb.Classifier(cb.Stack(["linear", "constant"], cv=5)).fit(table, y)
    assert model.predict_proba(table).shape == (21, 3)
    assert_allclose(model.predict_proba(table).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("estimator", "given", "message"),
    [
        (cb.Regressor, {"y": [1, 2, nan, 4]}, "y, row 2: .*missing"),
        (cb.Regressor, {"y": pd.Series([1, 2, None, 4], [7, 8, 9, 0], "Int64")}, "y, row 2"),
        (cb.Regressor, {"y": pl.Series([1, None, 3, 4])}, "y, row 1: .*missing"),
        (cb.Regressor, {"y": MASKED}, "y, row 2: .*missing"),
        (cb.Regressor, {"y": [1, inf, 3, 4]}, "y, row 1: inf is infinite"),
        (cb.Regressor, {"y": [1, 1e200, 3, 4]}, "y, row 1: .*larger units"),
        (cb.Regressor, {"y": [1, 2, "a", 4]}, "y, row 2: 'a' is not a number.*Classifier"),
        (cb.Regressor, {"y": [1, 2, 3]}, "y has 3 values, but X has 4 rows"),
        (cb.Regressor, {"y": np.ones((4, 2, 2))}, r"y must hold one value.*\(4, 2, 2\)"),
        (cb.Regressor, {"y": None}, "y is None"),
        (cb.Regressor, {"X": X[:0], "y": []}, "zero rows"),
        (cb.Classifier, {"y": [1, 0, 0.5, 1]}, "y, row 2: 0.5 is no class.*Regressor"),
        (cb.Classifier, {"y": [1, 0, inf, 1]}, "y, row 2: inf is infinite"),
        (cb.Classifier, {"y": ["a", "b", nan, "a"]}, "y, row 2: .*missing"),
        (cb.Classifier, {"y": ["a", 1, "a", 1]}, "y, row 1: 1 mixes"),
        (cb.Classifier, {"y": [date(2020, 1, 1), 1] * 2}, "y, row 1: 1 mixes"),
        (cb.Classifier, {"y": pd.Series([[1], [1, 2]] * 2)}, r"y, row 0: \[1\] is not a single"),
        (cb.Classifier, {"y": [3, 3, 3, 3]}, r"only one class, 3\."),
        (cb.Classifier, {"sample_weight": [1, 0, 1, 0]}, "only one class.*sample_weight"),
        (cb.Regressor, {"sample_weight": [1, 1, -2, 1]}, "sample_weight, row 2: -2 is negative"),
        (cb.Regressor, {"sample_weight": [1, nan, 1, 1]}, "sample_weight, row 1: .*missing"),
        (cb.Regressor, {"sample_weight": [1, 1, 1, inf]}, "sample_weight, row 3: .*infinite"),
        (cb.Regressor, {"sample_weight": [1, "a", 1, 1]}, "sample_weight, row 1: .*not a number"),
        (cb.Regressor, {"sample_weight": [0, 0, 0, 0]}, "Every sample_weight is zero"),
        (cb.Regressor, {"sample_weight": "weight"}, "sample_weight must hold one value"),
        (cb.Regressor, {"groups": ["a", "a", None, "b"]}, "groups, row 2: .*missing"),
        (cb.Regressor, {"groups": pd.Series([1, [2], 1, 2])}, "groups, row 1: .*not a single"),
        (cb.Regressor, {"groups": [1, 2]}, "groups has 2 values"),
        (cb.Regressor, {"time": pd.to_datetime(["2020", None] * 2)}, "time, row 1: .*missing"),
        (cb.Regressor, {"time": [1, 2, inf, 4]}, "time, row 2: .*infinite"),
        (cb.Regressor, {"time": ["Jan", "Feb"] * 2}, "time, row 0: 'Jan' .*order"),
        (cb.Regressor, {"time": ["2020-09", "2020-9"] * 2}, "time, row 1: '2020-9' .*order"),
        (cb.Regressor, {"time": [2020, "2021"] * 2}, "time, row 1: '2021' mixes"),
        (cb.Regressor, {"time": [2020, date(2021, 1, 1)] * 2}, "time, row 1: .* mixes"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_row(estimator, given, message):
    with pytest.raises(cb.DataError, match=message):
        estimator("constant").fit(**{"X": X, "y": Y, **given})


@pytest.mark.parametrize(
    "given", [{"y": [1, 2, 3, nan]}, {"X": [[1], [2], [3], [inf]]}, {"groups": [1, 2, 3, None]}]
)
def test_rows_keep_their_numbers_in_errors_after_a_zero_weight(given):
    with pytest.raises(cb.DataError, match="row 3"):
        cb.Regressor("constant").fit(**{"X": X, "y": Y, **given}, sample_weight=[0, 1, 1, 1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_row_of_weight_zero_is_not_read(frame):
    table = frame({"n": [1.0, inf, 3.0], "t": ["a", "gone", "b"]})
    data = read_training(table, [1, nan, 2], Values(), [1, 0, 3], ["g", None, "h"]).data
    assert data.x.categories == (None, ("a", "b"))
    assert_array_equal(data.origin, [0, 2])
    assert_array_equal(data.unit_weight, [0.5, 1.5])


@pytest.mark.parametrize("holder", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_groups_are_numbered_as_they_appear(holder):
    assert_array_equal(read(groups=holder(["z", "a", "z", "m"])).groups, [0, 1, 0, 2])


def test_the_rows_of_a_multi_index_serve_as_groups():
    pairs = pd.MultiIndex.from_arrays([["a", "a", "b", "a"], [1, 2, 1, 1]])
    assert_array_equal(read(groups=pairs).groups, [0, 1, 2, 0])


@pytest.mark.parametrize(
    "time",
    [
        [30, 4, 30, 10.5],
        ["2024Q1", "2023Q2", "2024Q1", "2023Q4"],
        pd.to_datetime(["2024", "2001", "2024", "2010"]),
        pd.PeriodIndex(["2024", "2001", "2024", "2010"], freq="Y"),
        pd.Categorical([30, 4, 30, 10], categories=[30, 10, 4]),
        pd.Categorical(["Mar", "Jan", "Mar", "Feb"], ["Jan", "Feb", "Mar"], ordered=True),
        pl.Series(["Mar", "Jan", "Mar", "Feb"], dtype=pl.Enum(["Jan", "Feb", "Mar"])),
        pl.Series([date(2024, month, 1) for month in (9, 1, 9, 4)]),
    ],
)
def test_periods_are_numbered_in_order_of_time(time):
    assert_array_equal(read(time=time).time, [2, 0, 2, 1])
