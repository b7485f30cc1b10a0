"""Values at the edge of what NumPy and pandas hold."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator.data.training import read_training

X = np.array([[1.0], [0.0], [1.0], [0.0]])
Y = [1, 0, 1, 0]
NAIVE, ZONED = datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)
USUAL = [1, 2.5, "a", True, None, date(2020, 1, 2), NAIVE, timedelta(1), pd.Period("2020-01")]
ODD = [
    *(10**400, -(10**400), 2**64, Fraction(10**400), Fraction(1, 3), 1j, np.inf, 1.7e308, 5e-324),
    *(Decimal(text) for text in ("1e999", "NaN", "sNaN", "1.5")),
    *(b"a", "\ud800", "", "inf", "nan", (1, 2), {1: 2}, [1], np.ones(2), object()),
    *(date.min, datetime.max, ZONED, time(3), timedelta.max, pd.Period("2020"), pd.NaT, pd.NA),
    *(np.datetime64("20000-01-01"), np.timedelta64(3, "Y"), np.timedelta64(3), pd.Interval(0, 1)),
]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X": [[1], [10**400], [1], [0]]}, '"x0", row 1: .*infinite'),
        ({"X": [[1], [0], [-1.7e308], [0]]}, r'"x0", row 2: -1.7e\+308 is beyond'),
        ({"y": [1, 0, 10**400, 0]}, "y, row 2: .*larger units"),
        ({"y": [1, 0, Fraction(10**400), 0]}, "y, row 2: .*larger units"),
        ({"y": [1e-200, 0, 1e-200, 0]}, "y varies by less.*smaller units"),
        ({"sample_weight": [1, 10**400, 1, 1]}, "sample_weight, row 1"),
        ({"time": [NAIVE, ZONED] * 2}, "time cannot be read.*offset-naive"),
        ({"X": np.zeros((4, 1), "i4,f8")}, '"x0" cannot be read'),
    ],
)
def test_what_cannot_be_held_is_refused_with_its_place(given, message):
    with pytest.raises(cb.DataError, match=message):
        cb.Regressor("linear").fit(**{"X": X, "y": Y, **given})


@pytest.mark.parametrize(
    "labels", [[Decimal("0.5"), Decimal("1.5")] * 2, [2**63 + 1, 2**63 + 2, -1, -1]]
)
def test_labels_that_are_fractions_or_would_merge_are_refused(labels):
    with pytest.raises(cb.DataError, match=r"y, row 0: .* is no class"):
        cb.Classifier("linear").fit(X, labels)


def test_an_integer_beyond_floats_is_refused_at_predict():
    with pytest.raises(cb.DataError, match='"x0", row 1'):
        cb.Regressor("linear").fit(X, Y).predict([[1], [10**400]])


@pytest.mark.parametrize("cells", [np.array(Y, ">i4"), pl.Series(Y, dtype=pl.Int128)])
def test_integers_of_any_width_and_byte_order_are_read(cells):
    table = cells.to_frame() if isinstance(cells, pl.Series) else cells[:, None]
    data = read_training(table, cells, "classification", groups=cells, time=cells).data
    assert_array_equal([data.x.values[:, 0], data.y, 1 - data.groups, data.time], [Y] * 4)


def test_a_polars_date_beyond_pythons_calendar_is_read():
    frame = pl.DataFrame({"day": pl.Series([10**8, 0] * 2, dtype=pl.Int32).cast(pl.Date)})
    model = cb.Regressor(cb.learner("linear", penalty=0)).fit(frame, Y)
    assert_allclose(model.predict(frame), Y, atol=1e-9)


@pytest.mark.filterwarnings("ignore::combinator.errors.CombinatorWarning")
@settings(max_examples=50)
@given(st.sampled_from(USUAL), st.sampled_from(ODD), st.sets(st.integers(0, 3), min_size=1))
def test_any_value_anywhere_gives_a_data_error_or_finite_predictions(usual, odd, rows):
    cells, clean = np.empty(4, object), np.full((4, 1), usual, object)
    for row in range(4):
        cells[row] = odd if row in rows else usual
    uses = [{name: cells} for name in ("y", "sample_weight", "groups", "time")]
    for estimator in (cb.Regressor("linear"), cb.Classifier("constant")):
        for use in [*uses, {"X": cells[:, None]}, {"X": clean}]:
            with suppress(cb.DataError):
                estimator.fit(**{"X": X, "y": Y, **use})
                predicted = estimator.predict(cells[:, None] if "X" in use else X)
                assert not pd.isna(predicted).any()
