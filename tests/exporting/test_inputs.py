"""What an exported file takes and gives: dates, levels, roles, labels and any number of rows."""

import json
import subprocess
import sys

import attrs
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn import svm

import combinator as cb
from combinator.tools.cli.commands import main
from tests.exporting.running import assert_same, feed, fitted, new_rows, session_of, table, target

BOTH = cb.Encode(cb.Stack(["linear", "tree"], "mean"))


@pytest.mark.parametrize("zone", [None, "UTC", "America/New_York", "Australia/Lord_Howe"])
def test_dates_go_in_as_days_and_keep_their_calendar(zone):
    moments = pd.date_range("1968-01-01", periods=400, freq="2833min", tz="UTC")
    x = pd.DataFrame({"when": moments.tz_convert(zone)})
    y = x["when"].dt.hour + 3 * x["when"].dt.day_of_week + x["when"].dt.day
    around_changes = [
        pd.date_range(start, periods=200, freq="30min", tz="UTC")
        for start in ("2024-02-28", "2024-03-09", "2024-04-05", "2024-11-02", "1969-12-30")
    ]
    new = pd.DataFrame({"when": moments.append(around_changes).tz_convert(zone)})
    new.loc[3, "when"] = pd.NaT
    assert_same(cb.Regressor(BOTH).fit(x, y), new)


def test_the_calendar_agrees_with_pandas_over_centuries():
    days = pd.date_range("1700-01-01", "2200-01-01", freq="3D")
    model = cb.Regressor(cb.Encode("constant")).fit(pd.DataFrame({"d": days}), np.ones(len(days)))
    shown = model.model_.view(pd.DataFrame({"d": days}))
    parts = dict(zip(shown.names, shown.values.T, strict=True))
    in_leap_year = days.day_of_year + ((days.month > 2) & ~days.is_leap_year)
    np.testing.assert_array_equal(parts["d: day of month"], days.day)
    np.testing.assert_array_equal(parts["d: day of year"], in_leap_year)
    np.testing.assert_array_equal(parts["d: weekday"], days.day_of_week)


def test_dates_with_offsets_of_their_own_are_refused():
    x = pd.DataFrame({"when": [f"2024-01-{n:02}T{n % 24:02}:00+02:00" for n in range(1, 31)]})
    with pytest.raises(cb.SpecError, match='column "when" cannot be exported'):
        session_of(cb.Regressor(BOTH).fit(x, np.arange(30)))


def coded(n_levels, spell, rows=900):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, n_levels, (2, rows))
    x = pd.DataFrame({"shop": [*map(spell, codes[0])], "item": [*map(spell, codes[1] % 50)]})
    x.loc[::31, "shop"] = None
    return x.assign(size=rng.normal(size=rows)), np.sin(codes).sum(axis=0)


@pytest.mark.parametrize("n_levels", [120, 400])
@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.filterwarnings("error::combinator.CombinatorWarning")
def test_level_scores_with_rare_new_and_missing_levels(n_levels, n_classes, tmp_path):
    x, y = coded(n_levels, str)
    model = cb.Classifier(BOTH) if n_classes else cb.Regressor(BOTH)
    cb.save(model.fit(x, np.digitize(y, [-0.5, 0.5]) if n_classes else y), tmp_path / "model.zip")
    x.loc[1:5, "shop"], x.loc[4:8, "item"] = "98765", None
    assert_same(cb.load(tmp_path / "model.zip"), x)


def test_free_text_is_refused_by_member_and_column():
    words = np.random.default_rng(0).choice(["good", "bad", "old", "new", "big"], (200, 7))
    x = pd.DataFrame({"review": [" ".join(row) for row in words]})
    model = cb.Regressor(BOTH).fit(x, (words == "good").sum(axis=1))
    with pytest.raises(cb.SpecError, match=r'^members.linear: column "review" .* free text'):
        session_of(model)


@attrs.frozen(eq=False)
class Codes(cb.Model, cb.Exports):
    def predict(self, x):
        return np.where(np.isnan(x.values[:, 0]), -1, x.values[:, 0])


@attrs.frozen
class Coded(cb.Learner):
    traits = cb.Traits(missing=True, all_levels=True)

    def fit(self, data, context):
        return Codes()


def test_a_learner_that_takes_all_levels():
    x, y = coded(400, str)
    assert_same(cb.Regressor(Coded()).fit(x, y), pd.concat([x, x[:1].assign(shop="new")]))


@pytest.mark.parametrize(
    ("levels", "spelt"),
    [
        ([-1, 20], {"-1": 0, "20": 1, "20.0": 1, "": -1, "7": -1}),
        ([1.0, 2.5], {"1": 0, "1.0": 0, "2.5": 1}),
        ([False, True], {"False": 0, "True": 1, "true": 1, "FALSE": 0}),
        (["", "1"], {"": 0, "1": 1, "1.0": -1, "<missing>": -1}),
    ],
)
def test_how_levels_are_spelt(levels, spelt):
    x = pd.DataFrame({"level": pd.Categorical(levels * 5)})
    session = session_of(cb.Regressor(Coded()).fit(x, np.arange(10)))
    assert session.run(None, {"level": [[text] for text in spelt]})[0].tolist() == [*spelt.values()]


def test_levels_of_one_spelling_are_refused():
    x = pd.DataFrame({"level": pd.Categorical([1, "1", "a"] * 4)})
    with pytest.raises(cb.SpecError, match=r'column "level" .* both written "1"'):
        session_of(cb.Regressor("tree").fit(x, np.arange(12)))


def test_a_digest_of_a_sparse_table():
    x = sparse.random_array((200, 260), density=0.15, rng=0, format="csr")
    model = cb.Regressor(BOTH).fit(x, x @ np.arange(260.0))
    session = session_of(model)
    found = session.run(None, {f"x{n}": x[:, [n]].toarray() for n in range(260)})[0]
    np.testing.assert_allclose(found, model.predict(x), rtol=1e-9)


def test_of_the_roles_only_the_exposure_is_an_input():
    x = table(150, 0).assign(years=np.linspace(0.5, 2, 150), firm=np.arange(150) % 9, w=2.0)
    roles = {"exposure": "years", "groups": "firm", "weight": "w"}
    model = fitted(cb.learner("linear", loss="poisson"), x=x, roles=roles)
    assert [each.name for each in session_of(model).get_inputs()] == [*x.columns[:6]]
    assert_same(model, new_rows().assign(years=np.arange(60.0)))


@pytest.mark.parametrize("costs", [None, {"high": 6}])
def test_the_second_output_is_the_label(costs):
    x, new = table(150, 0), table(100, 1)
    y = np.array(["low", "mid", "high"])[target(x, 3)]
    model = cb.Classifier("linear", costs=costs).fit(x, y)
    assert assert_same(model, new)[1].tolist() == model.predict(new).tolist()
    metadata = session_of(model).get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == ["high", "low", "mid"]
    assert json.loads(metadata["levels"])["floor"] == ["0", "1", "2"]


def test_a_classifier_with_a_rule_of_its_own_gives_no_label():
    assert len(assert_same(fitted(svm.LinearSVC(), 2), new_rows())) == 1


def test_columns_may_have_any_name():
    x = pd.DataFrame(np.eye(5), columns=["prediction", "#0", "##rows", "größe m²", "a/b"])
    assert_same(cb.Regressor("tree").fit(x, np.arange(5)), x)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_any_number_of_rows(n_classes):
    members = ["linear", "kernel", "metric_kernel", cb.Bag("tree", size=3)]
    model, x = fitted(cb.Stack(members, "mean"), n_classes), table(4099, 1)
    every, session = assert_same(model, x)[0], session_of(model)
    for count in (0, 1):
        np.testing.assert_allclose(session.run(None, feed(session, x[:count]))[0], every[:count])


def test_the_result_of_combine():
    combined = cb.combine({"low": [0, 1, 2], "high": [2, 3, 4]}, [1, 2, 3], "mean")
    given = {"low": [[1.0], [np.nan], [np.nan]], "high": [[5.0], [5.0], [np.nan]]}
    np.testing.assert_array_equal(session_of(combined).run(None, given)[0], [3, 5, np.nan])


def test_mistakes(tmp_path, monkeypatch):
    with pytest.raises(cb.SpecError, match="takes a fitted"):
        cb.to_onnx(cb.Regressor(), tmp_path / "model.onnx")
    with pytest.raises(cb.DataError, match="cannot be written"):
        cb.to_onnx(fitted("stump"), tmp_path / "absent" / "model.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(cb.SpecError, match=r"combinator-ml\[onnx\]"):
        cb.to_onnx(fitted("stump"), tmp_path / "model.onnx")


SERVER = """
import json, sys
sys.modules.update(dict.fromkeys(["combinator", "numba", "onnx", "pandas", "scipy", "sklearn"]))
import onnxruntime
print(onnxruntime.InferenceSession("model.onnx").run(None, json.load(sys.stdin))[0].tolist())
"""


def test_the_command_writes_a_file_that_needs_no_combinator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, x = fitted(BOTH), table(20, 1)
    cb.save(model, "model.zip")
    assert CliRunner().invoke(main, "export model.zip --out model.onnx").exit_code == 0
    assert "overwrite" in CliRunner().invoke(main, "export model.zip --out model.zip").output
    given = json.dumps({name: a.tolist() for name, a in feed(session_of(model), x).items()})
    printed = subprocess.check_output([sys.executable, "-I", "-c", SERVER], input=given, text=True)
    np.testing.assert_allclose(json.loads(printed), model.predict(x), rtol=1e-9)
