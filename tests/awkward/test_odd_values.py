"""Values at the edge of what NumPy and pandas hold."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator.data.targets import Classes
from combinator.data.training import read_training

X = np.array([[1.0], [0.0], [1.0], [0.0]])
Y = [1, 0, 1, 0]
NAIVE, ZONED = datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)
REFUSED = None


def days(day):
    return (day - date(1970, 1, 1)).days


class Reading(NamedTuple):
    """What must come of a value that alternates with a usual one of its own kind.

    cell : the number that a learner sees, "level" for a level of its own, or NaN for missing.
    number : what it is as a target of values, and as a weight.
    label, group : whether it is taken as a class, and as a group.
    period : 0 if as a time it comes before the usual value, and 1 if after.
    """

    odd: object
    usual: object
    cell: object = REFUSED
    number: object = REFUSED
    label: bool = False
    group: bool = True
    period: object = REFUSED


MISSING = [None, np.nan, Decimal("NaN"), pd.NaT, pd.NA]
READINGS = [
    Reading(True, 2, cell=1, number=1, label=True, period=0),
    Reading(2.5, 2, cell=2.5, number=2.5, period=1),
    Reading(2**64, 2, cell=2.0**64, number=2.0**64, label=True, period=1),
    Reading(Fraction(1, 3), 2, cell=1 / 3, number=1 / 3, period=0),
    Reading(Decimal("1.5"), 2, cell=1.5, number=1.5, period=0),
    Reading(5e-324, 2, cell=0, number=5e-324, period=0),
    # Too large to compute with, though they can still be told apart and put in order.
    *(Reading(odd, 2, period=1) for odd in (10**400, Fraction(10**400), Decimal("1e999"), 1.7e308)),
    Reading(-(10**400), 2, period=0),
    Reading(np.inf, 2, period=1),
    *(Reading(odd, 2, cell=np.nan, group=False) for odd in MISSING),
    *(Reading(odd, 2, group=False) for odd in (Decimal("sNaN"), {1: 2}, [1], np.ones(2))),
    *(Reading(odd, "b", cell="level", label=True) for odd in ("a", "", "inf", "nan")),
    *(Reading(odd, "b", cell="level") for odd in (b"a", (1, 2), object(), time(3), 1j)),
    Reading(pd.Interval(0, 1), pd.Interval(1, 2), cell="level", label=True, period=0),
    Reading(date.min, date(2020, 1, 2), cell=days(date.min), label=True, period=0),
    Reading(datetime.max, NAIVE, cell=days(date.max) + 1, label=True, period=1),
    Reading(ZONED, ZONED + timedelta(1), cell=days(ZONED.date()), label=True, period=0),
    Reading(pd.Period("2020"), pd.Period("2021"), cell=days(NAIVE.date()), label=True, period=0),
    # The calendar repeats itself every 400 years, which are 146,097 days.
    Reading(
        np.datetime64("20000-01-01"),
        np.datetime64("2020-01-01"),
        cell=days(date(2000, 1, 1)) + 45 * 146_097,
        label=True,
        period=1,
    ),
    Reading(timedelta(hours=6), timedelta(1), cell=0.25, label=True, period=0),
    Reading(timedelta.max, timedelta(1), label=True, period=1),
    Reading(np.timedelta64(3, "Y"), timedelta(1), group=False),
]
each_reading = pytest.mark.parametrize(
    "reading", READINGS, ids=[f"{n} {type(each.odd).__name__}" for n, each in enumerate(READINGS)]
)
USUAL = [1, 2.5, "a", True, None, date(2020, 1, 2), NAIVE, timedelta(1), pd.Period("2020-01")]
# What becomes of the last two is up to pandas: broken text, and a duration without a unit.
ODD = [*(reading.odd for reading in READINGS), "\ud800", np.timedelta64(3)]


@attrs.frozen(eq=False)
class Recorder(cb.Learner):
    """Takes the data as it was read, and keeps it."""

    seen: object = attrs.field(factory=list)
    traits = cb.Traits(weights=True, missing=True, categories=True)

    def fit(self, data, context):
        self.seen.append(data)
        return cb.learner("constant").fit(data, context)


def seen(**given):
    recorder = Recorder()
    cb.Regressor(recorder).fit(**{"X": X, "y": Y, **given})
    return recorder.seen[0]


def alternating(reading):
    cells = np.empty(4, object)
    for row in range(4):
        cells[row] = reading.usual if row % 2 else reading.odd
    return cells


@each_reading
def test_as_a_cell(reading):
    table = alternating(reading)[:, None]
    if reading.cell is REFUSED:
        with pytest.raises(cb.DataError, match=r'^Column "x0"'):
            seen(X=table)
        return
    x = seen(X=table).x
    if reading.cell == "level":
        assert x.columns[0].kind == "category"
        assert sorted(x.values[:2, 0]) == [0, 1]
    else:
        assert_allclose(x.values[::2, 0], reading.cell, rtol=1e-12)
    model = cb.Regressor(cb.learner("linear", penalty=0)).fit(table, Y)
    assert_allclose(model.predict(table), Y, atol=1e-6)


@each_reading
def test_as_a_target_of_values_and_as_a_weight(reading):
    cells = alternating(reading)
    if reading.number is REFUSED:
        for name in ("y", "sample_weight"):
            with pytest.raises(cb.DataError, match=f"^{name}"):
                seen(**{name: cells})
        return
    assert_array_equal(seen(y=cells).y, [reading.number, 2] * 2)
    weight = seen(sample_weight=cells).weight
    assert_allclose(weight[0] / weight[1], max(reading.number / 2, 1e-30))


@each_reading
def test_as_a_class(reading):
    labels = alternating(reading)
    model = cb.Classifier(cb.learner("linear", penalty=0.01))
    if reading.label:
        assert list(model.fit(X, labels).predict(X)) == list(labels)
    else:
        with pytest.raises(cb.DataError, match=r"^y"):
            model.fit(X, labels)


@each_reading
def test_as_a_group(reading):
    if reading.group:
        assert_array_equal(seen(groups=alternating(reading)).groups, [0, 1, 0, 1])
    else:
        with pytest.raises(cb.DataError, match=r"^groups"):
            seen(groups=alternating(reading))


@each_reading
def test_as_a_time(reading):
    if reading.period is REFUSED:
        with pytest.raises(cb.DataError, match=r"^time"):
            seen(time=alternating(reading))
    else:
        periods = [reading.period, 1 - reading.period] * 2
        assert_array_equal(seen(time=alternating(reading)).time, periods)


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
        ({"time": [1, np.inf, 2, 3]}, "time, row 1: inf is infinite"),
        ({"X": X * 1j}, '"x0", row 0: Complex'),
        ({"y": [1j, 0, 1, 0]}, "y: Complex"),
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
    data = read_training(table, cells, Classes(), groups=cells, time=cells).data
    assert_array_equal([data.x.values[:, 0], data.y, 1 - data.groups, data.time], [Y] * 4)


def test_a_polars_date_beyond_pythons_calendar_is_read():
    frame = pl.DataFrame({"day": pl.Series([10**8, 0] * 2, dtype=pl.Int32).cast(pl.Date)})
    model = cb.Regressor(cb.learner("linear", penalty=0)).fit(frame, Y)
    assert_allclose(model.predict(frame), Y, atol=1e-9)


@pytest.mark.filterwarnings("ignore::combinator.errors.CombinatorWarning")
@settings(max_examples=50)
@given(st.sampled_from(USUAL), st.sampled_from(ODD), st.sets(st.integers(0, 3), min_size=1))
def test_any_mixture_of_values_gives_a_data_error_or_finite_predictions(usual, odd, rows):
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
