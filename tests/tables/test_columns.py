"""Reading a table at fit, and again at predict."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from scipy import sparse

import combinator as cb
from combinator.data.schema import read_training_table
from combinator.data.source import Source

DATES = [date(1970, 1, 3), None, date(1970, 1, 2)]
MOMENTS = [datetime(1970, 1, 3), None, datetime(1970, 1, 2)]
ZONED = [m and m.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=5))) for m in MOMENTS]
SPANS = [timedelta(2), None, timedelta(1)]
DECIMALS = [Decimal(2), None, Decimal(1)]
TEXT = ["b", None, "a"]


def read(table):
    return read_training_table(Source(table))


def of_pandas(cells, dtype=None):
    return pd.DataFrame({"c": pd.Series(cells, dtype=dtype)})


def of_polars(cells, dtype=None):
    return pl.DataFrame({"c": pl.Series(cells, dtype=dtype)})


def of_numpy(cells, dtype=object):
    return np.array(cells, dtype=dtype)[:, None]


# For each sort of column: its kind, the numbers it stands for, and the ways to hold it.
SORTS = {
    "numbers": (
        "number",
        [2, nan, 1],
        [
            *(of_pandas([2, None, 1], t) for t in ("float32", "Int64", "Float64", object)),
            *(of_polars([2, None, 1], t) for t in (pl.UInt8, pl.Int64, pl.Float32)),
            of_pandas([2, nan, 1], pd.SparseDtype(float)),
            of_pandas([2, pd.NA, 1.0], object),
            of_pandas(DECIMALS),
            of_polars(DECIMALS),
            of_polars([2.0, nan, 1.0]),
            of_numpy([2, None, 1]),
            np.ma.masked_equal([[2], [9], [1]], 9),
            sparse.csr_array([[2], [nan], [1]]),
            [[2], [None], [1]],
        ],
    ),
    "booleans": (
        "number",
        [1, nan, 0],
        [
            of_pandas([True, None, False], "boolean"),
            *(holder([True, None, False]) for holder in (of_pandas, of_polars, of_numpy)),
        ],
    ),
    "text": (
        "category",
        [1, nan, 0],
        [
            *(of_pandas(TEXT, t) for t in (None, object, "string", "category")),
            of_pandas(TEXT, pd.CategoricalDtype(["z", "b", "a"], ordered=True)),
            *(of_polars(TEXT, t) for t in (None, pl.Categorical, pl.Enum(["z", "b", "a"]))),
            of_numpy(TEXT),
            np.ma.masked_equal([["b"], ["?"], ["a"]], "?"),
            [["b"], [nan], ["a"]],
        ],
    ),
    "dates": (
        "date",
        [2, nan, 1],
        [
            *(holder(c) for holder in (of_pandas, of_polars) for c in (DATES, MOMENTS, ZONED)),
            of_pandas(MOMENTS, "period[D]"),
            of_pandas(MOMENTS, "period[D]").astype(object),
            of_numpy(MOMENTS, "datetime64[ns]"),
        ],
    ),
    "durations": (
        "duration",
        [2, nan, 1],
        [of_pandas(SPANS), of_pandas(SPANS, object), of_polars(SPANS), of_numpy(SPANS)],
    ),
}


@pytest.mark.parametrize(
    ("sort", "position"), [(s, p) for s in SORTS for p in range(len(SORTS[s][2]))]
)
def test_a_column_reads_the_same_however_it_is_held_at_fit_and_at_predict(sort, position):
    kind, expected, tables = SORTS[sort]
    schema, x = read(tables[position])
    assert (schema.columns[0].kind, schema.columns[0].has_missing) == (kind, True)
    assert_array_equal(x.values[:, 0], expected)
    assert_array_equal(read(tables[0])[0].read(tables[position]).values[:, 0], expected)


@pytest.mark.parametrize("later", SORTS)
@pytest.mark.parametrize("first", SORTS)
def test_a_column_that_changes_its_kind_is_refused(first, later):
    schema, _ = read(SORTS[first][2][0])
    for table in SORTS[later][2]:
        if SORTS[first][0] == SORTS[later][0]:
            assert_array_equal(schema.read(table).values[:, 0], SORTS[later][1])
        else:
            with pytest.raises(cb.DataError, match='Column "c", row 0'):
                schema.read(table)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
class TestFrames:
    def test_columns_match_by_name_and_extra_ones_are_ignored(self, frame):
        schema, _ = read(frame({"a": [1, 2], "b": ["u", "v"], "c": [3.0, 4.0]}))
        later = frame({"c": [5.0], "extra": [[1]], "b": ["v"], "a": [6]})
        assert_array_equal(schema.read(later).values, [[6, 1, 5]])

    def test_an_absent_column_is_named(self, frame):
        schema, _ = read(frame({"a": [1, 2], "b": [3, 4]}))
        with pytest.raises(cb.DataError, match=r'lacks .*"b"'):
            schema.read(frame({"a": [1], "z": [3]}))

    def test_a_new_level_counts_as_missing(self, frame):
        schema, _ = read(frame({"c": TEXT}))
        assert_array_equal(schema.read(frame({"c": ["new", "b"]})).values, [[nan], [1]])
        assert_array_equal(schema.read(frame({"c": ["new"]})).values, [[nan]])

    def test_a_column_without_values_reads_as_missing_at_fit_and_at_predict(self, frame):
        schema, x = read(frame({"void": [None] * 3, "text": TEXT, "day": DATES}))
        assert np.isnan(x.values[:, 0]).all()
        later = frame({"void": [7], "text": [None], "day": [None]})
        assert_array_equal(schema.read(later).values, [[nan] * 3])

    def test_a_learner_of_plain_numbers_gets_filled_cells_and_one_column_a_level(self, frame):
        _, x = read(frame({"n": [1.0, None, 4.0], "t": TEXT}))
        plain = x.encoded()
        assert plain.names == ("n", "n is missing", "t=a", "t=b", "t is missing")
        assert_array_equal(plain.values, [[1, 0, 0, 1, 0], [2.5, 1, 0, 0, 1], [4, 0, 1, 0, 0]])

    def test_a_cell_first_missing_at_predict_gets_the_median_from_fit(self, frame):
        schema, _ = read(frame({"n": [1.0, 2.0, 9.0]}))
        assert_array_equal(schema.read(frame({"n": [50.0, None]})).encoded().values, [[50], [2]])

    def test_rows_and_columns_are_given_back_in_the_users_own_frame(self, frame):
        _, x = read(frame({"n": [1, 2, 3], "t": TEXT}))
        given = x.take(np.array([2, 1, 0])).take(np.array([0, 2])).select((1,)).frame()
        assert isinstance(given, frame)
        assert (list(given.columns), given["t"].to_list()) == (["t"], ["a", "b"])


def test_integer_categories_match_the_floats_that_a_missing_cell_makes_of_them():
    schema, _ = read(of_pandas([10, 2, 10], "category"))
    assert_array_equal(schema.read(of_pandas([10.0, nan, 2.0])).values[:, 0], [1, nan, 0])


def test_an_array_matches_by_position_and_must_have_as_many_columns():
    schema, _ = read(pd.DataFrame({"a": [1, 2], "b": ["u", "v"]}))
    assert_array_equal(schema.read([[5, "v"]]).values, [[5, 1]])
    with pytest.raises(cb.DataError, match=r"1 features.*expecting 2"):
        schema.read([[5]])


def test_an_identifier_is_pooled_and_does_not_widen_the_table():
    _, x = read(of_pandas([f"id{row}" for row in range(2000)] + ["common"] * 10))
    assert x.encoded().names == ("c=common", "c is missing")


def test_reading_leaves_the_users_array_as_it_was():
    table = np.array([[3.0], [1.0], [2.0]])
    _, x = read(table)
    assert_array_equal(table, [[3], [1], [2]])
    assert table.flags.writeable
    assert not x.values.flags.writeable


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (of_pandas([1, np.inf]), '"c", row 1: .*infinite'),
        (of_polars([1.0, -np.inf]), '"c", row 1: .*infinite'),
        (of_pandas([1, 2, "n/a", 3]), "\"c\", row 2: 'n/a' stands among numbers"),
        (of_pandas([*MOMENTS, "n/a"]), "\"c\", row 3: 'n/a' stands among dates"),
        (of_pandas(["a", [1]]), '"c", row 1: .*not a list'),
        (of_polars([["a"], ["b"]]), '"c", row 0: .*not a list'),
        (of_pandas([1j, 2j]), '"c".*Complex'),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), '2 columns are named "a"'),
        (of_polars([1]).lazy(), "collect"),
        ([[1, 2], [3]], "differ in length"),
        ({"a": [1, 2], "b": [1]}, '"b" has length 1, but "a" has 2'),
        ({"a": 1, "b": [1]}, '"a" is one cell, but "b" is a list'),
        ({"a": {0: 1, 1: 2}}, '"a" is a dict'),
        ({"a": np.ones((2, 2))}, '"a" has shape'),
        ({"a": pd.Series([1, 2]), "b": pd.Series([1, 2], [1, 0])}, '"b" has other row labels'),
        ([{"a": 1}, [2]], r"X, row 1 is \[2\], but the first row is a dict"),
        ([{"a": "x"}, {"a": [2]}], '"a", row 1: .*not a list'),
        ({}, "0 feature"),
        (np.arange(3), r"shape \(3,\)"),
        (np.empty((3, 0)), "0 feature"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause_and_place(table, message):
    with pytest.raises(cb.DataError, match=message):
        read(table)


@pytest.mark.parametrize("rows", [1, 2, 7, 4100])
def test_missing_cells_are_filled_with_the_median(rows):
    X = np.random.default_rng(0).normal(size=(rows, 11))
    X[1::3, ::2] = np.nan
    schema = cb.Regressor("constant").fit(X, np.arange(rows)).result_.schema
    assert [column.fill for column in schema.columns] == list(np.nanmedian(X, axis=0))


def test_some_rows_lead_back_to_the_whole_table_without_a_copy():
    x = cb.Features.of(np.arange(12.0).reshape(6, 2))
    some = x.take(np.array([4, 1, 3])).take(np.array([2, 0]))
    assert some.whole().values is x.values
    assert some.whole().values[some.rows].tolist() == [[6, 7], [8, 9]]
    assert not some.has_frame
