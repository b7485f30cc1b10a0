"""Rows that the fit cannot speak for, and columns whose type differs at predict."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline

import combinator as cb

pytestmark = pytest.mark.filterwarnings(
    "error::combinator.NewRowWarning", "ignore::combinator.LeakWarning"
)

LINE = cb.learner("linear", penalty=0)
DAYS = pd.Series(pd.date_range("2024-01-01", periods=60))


def fitted(cells, learner=LINE):
    return cb.Regressor(learner, random_state=0).fit(pd.DataFrame({"a": cells}), range(len(cells)))


def predicted(model, cells):
    return model.predict(pd.DataFrame({"a": cells}))


@pytest.mark.parametrize("copies", [1, 60])
def test_each_kind_of_new_row_has_its_warning_after_loading(tmp_path, copies):
    table = pd.DataFrame({"age": range(20, 80), "town": ["Ayr", "Bude"] * 30})
    table["pet"] = ["cat", "dog", None] * 20
    cb.save(cb.Classifier("linear").fit(table, table.age > 50), tmp_path / "model.cb")
    model, row = cb.load(tmp_path / "model.cb"), table.iloc[[2] * copies]
    model.predict(row.assign(age=95))
    for change, kind, words in [
        ({"age": -999}, cb.RangeWarning, '"age", row 0: -999 .* 20 to 79'),
        ({"age": np.nan}, cb.MissingWarning, '"age"'),
        ({"town": None}, cb.MissingWarning, '"town"'),
        ({"town": "Cork"}, cb.NewLevelWarning, "\"town\", row 0: 'Cork'"),
        ({"pet": "eel"}, cb.NewLevelWarning, "'eel'"),
    ]:
        with pytest.warns(kind, match=words) as caught:
            model.predict_proba(row.assign(**change))
        assert len(caught) == 1


def test_ordinary_rows_of_long_tails_draw_no_warning():
    random = np.random.default_rng(0)
    shape = 600, 5
    rare = random.exponential(size=shape) * (random.random(shape) < 0.03)
    table = np.hstack([random.lognormal(0, 2, shape), random.standard_t(2, shape), rare])
    model = cb.Regressor(LINE).fit(table[:400], table[:400, 0])
    np.testing.assert_allclose(model.predict(table[400:]), table[400:, 0], atol=1e-6)


def test_folds_draw_no_warning_even_from_a_nested_estimator():
    table = pd.DataFrame({"a": [*range(29), 9999], "town": ["Cork", *["Ayr"] * 29]})
    stack = cb.Stack({"inner": make_pipeline(cb.Regressor(LINE)), "line": LINE}, cv=3)
    model = cb.Regressor(stack, n_jobs=2).fit(table, np.arange(30) % 7)
    cb.evaluate(model, table, np.arange(30) % 7, cv=2)
    with pytest.warns(cb.RangeWarning):
        model.predict(table.assign(a=1e12))


def test_presets_stay_sane_and_a_plain_line_runs_on():
    with pytest.warns(cb.RangeWarning):
        assert predicted(fitted(range(60)), [-999, 9999]) == pytest.approx([-999, 9999])
    preset = fitted(range(60), cb.preset("fast"))
    with pytest.warns(cb.RangeWarning):
        low, high = predicted(preset, [-999, 9999])
    assert -2 * 59 < low < 1
    assert 58 < high < 3 * 59
    assert predicted(preset, [90]) == pytest.approx(90, abs=2)
    trend = fitted(DAYS, LINE.replace(bounded=True))
    with pytest.warns(cb.RangeWarning, match="2200-01-01 .* 2024-01-01 to 2024-02-29"):
        assert 2 * 59 < predicted(trend, ["2200-01-01"])[0] < 3 * 59


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S+02:00"])
def test_iso_text_is_dates_and_a_categorical_is_levels(layout):
    text = DAYS.dt.strftime(layout)
    later = pd.Timestamp("2024-03-07").strftime(layout)
    assert predicted(fitted(text), [later]) == pytest.approx(66)
    few = text[:4].tolist() * 3
    for frame in (
        pd.DataFrame({"a": pd.Categorical(few)}),
        pl.DataFrame({"a": few}, {"a": pl.Categorical}),
    ):
        assert cb.Regressor(LINE).fit(frame, range(12)).result_.schema.columns[0].levels
    with pytest.warns(cb.CombinatorWarning, match="'soon' is not a date"):
        fitted([*few, "soon"])


def test_another_type_is_matched_or_refused():
    zoned, spans = DAYS.dt.tz_localize("Asia/Tokyo"), DAYS - DAYS[0]
    for at_fit, new in [
        (range(60), ["7"]),
        (DAYS, DAYS[7:8].astype("datetime64[s]")),
        (zoned, zoned[7:8].dt.tz_convert("America/Lima")),
        (zoned, ["2024-01-07T15:00Z"]),
        (spans, ["7 days"]),
    ]:
        assert predicted(fitted(at_fit), new) == pytest.approx(7)
    for at_fit, new in [(DAYS, zoned), (zoned, DAYS), (zoned, ["2024-01-08"])]:
        with pytest.warns(cb.NewRowWarning, match="time zone"):
            predicted(fitted(at_fit), new)
    in_polars = pl.DataFrame({"a": [zoned[7].to_pydatetime()]})
    assert fitted(zoned).predict(in_polars) == pytest.approx(7)
    assert predicted(fitted(pd.Categorical([101, 205])), [205.0]) == pytest.approx(1)
    for at_fit, new in [
        (["101", "205"], [101]),
        (["True", "False"], [True]),
        ([True, False], ["True"]),
        (range(60), DAYS),
        (DAYS, [19_730]),
        (spans, ["7"]),
    ]:
        with pytest.raises(cb.DataError, match='Column "a", row 0'):
            predicted(fitted(at_fit), new)
