"""Times and events, in each form that a user has them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import combinator as cb

X = np.arange(4.0)[:, None]
TIME, EVENT = [2, 3, 5, 8], [True, False, True, True]
FRAME = pd.DataFrame({"days": TIME, "died": EVENT})


@pytest.mark.parametrize(
    "y",
    [
        FRAME,
        FRAME.to_numpy(),
        FRAME.to_numpy(float),
        FRAME.convert_dtypes(),
        FRAME.to_records(index=False),
        FRAME.assign(days=pd.to_timedelta(TIME, unit="D")),
        pl.DataFrame({"days": TIME, "died": EVENT}),
        list(zip(TIME, EVENT, strict=True)),
        np.array(list(zip(EVENT, TIME, strict=True)), [("died", "?"), ("days", "f8")]),
    ],
)
def test_every_form_gives_the_same_curve(y):
    model = cb.Survival("constant").fit(X, y)
    np.testing.assert_allclose(model.predict_survival(X[:1], [1, 2, 7, 9]), [[1, 0.75, 0.375, 0]])
    assert model.score(X, y) == model.score(X, FRAME) == 0.5


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (FRAME[["died", "days"]], r'first column \("died"\).*swapped'),
        (FRAME.to_numpy(float)[:, ::-1], "swapped"),
        (FRAME.assign(days=[2, -3, 5, 8]), r'y, row 1: the time \("days"\), -3, is negative'),
        (FRAME.assign(days=[2, 3, np.nan, 8]), "row 2: the time.*is missing"),
        (FRAME.assign(days=[2, 3, 5, np.inf]), "row 3: the time.*is infinite"),
        (FRAME.assign(days=[2, "3+", 5, 8]), "row 1: the time.*is not a number"),
        (FRAME.assign(days=pd.date_range("2020", periods=4)), "is a date"),
        (FRAME.assign(died=[1, 2, 2, 1]), r'row 1: the event \("died"\), 2, is neither.*as in R'),
        (FRAME.assign(died=[1, None, 0, 1]), "row 1: the event.*is missing"),
        (FRAME.assign(died=False), "no events"),
        (TIME, "must have 2 columns"),
    ],
)
def test_a_bad_target_is_refused_at_its_place(y, message):
    with pytest.raises(cb.DataError, match=message):
        cb.Survival("constant").fit(X, y)


def test_events_of_weight_zero_are_no_events():
    with pytest.raises(cb.DataError, match="no events"):
        cb.Survival("constant").fit(X, FRAME, sample_weight=[0, 1, 0, 0])


def test_bad_times_and_levels_are_refused():
    model = cb.Survival("constant").fit(X, FRAME)
    for times in ([1, -1], [1, np.nan], [1, "soon"]):
        with pytest.raises(cb.DataError, match=r"times\[1\]"):
            model.predict_survival(X, times)
    with pytest.raises(cb.SpecError, match="between 0 and 1"):
        model.predict_quantiles(X, [0.5, 50])
