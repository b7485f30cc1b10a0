"""Rare cells and free text reach no file as text, and are still learnt from."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

import combinator as cb
from combinator.data.targets import Values
from combinator.data.training import read_training
from tests.exporting.running import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::combinator.CombinatorWarning")

SPELLINGS = {
    "addresses": "secret{}@example.org",
    "names": "Secret {}",
    "chinese": "患者秘密昨天晚上头痛发烧{}次",
    "hindi": "गुप्त किताब {}",
}
SECRETS = "ecret", "秘密", "गुप्त"


def people(spelling, count, rows=240):
    who = np.arange(rows) % count
    X = pd.DataFrame({"who": [*map(spelling.format, who)], "town": ["Ayr", "Ely"] * (rows // 2)})
    X["size"] = np.random.default_rng(1).normal(size=rows)
    X.index = [f"secret{n}@example.org" for n in range(rows)]
    return X, np.random.default_rng(0).normal(size=count)[who]


def saved(model):
    cb.save(model, file := io.BytesIO())
    return file.getvalue()


def assert_no_secret(content):
    for secret in SECRETS:
        for form in (
            secret.encode(),
            json.dumps(secret)[1:-1].encode(),
            secret.encode("utf-32-le"),
        ):
            assert form not in content


def assert_saved_without_secrets(model):
    with zipfile.ZipFile(io.BytesIO(content := saved(model))) as archive:
        assert_no_secret(b"".join(map(archive.read, archive.namelist())))
    return cb.load(io.BytesIO(content))


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("learner", "count", "rows"),
    [("linear", 60, 240), (cb.Encode("linear"), 110, 440), (cb.Encode("linear"), 260, 1040)],
)
def test_rare_levels_are_matched_by_their_hashes(spelling, learner, count, rows):
    X, y = people(SPELLINGS[spelling], count, rows)
    model = assert_saved_without_secrets(cb.Regressor(learner).fit(X, y))
    assert model.score(X, y) > 0.9
    np.testing.assert_allclose(model.predict(X[:3]), model.predict(X)[:3])
    cb.to_onnx(model, file := io.BytesIO())
    assert_no_secret(file.getvalue())
    assert_same(model, pd.concat([X, X[:2].assign(who=[None, "किताबें"])]))


@pytest.mark.parametrize(
    "learner", [cb.preset("fast"), "linear_bma", HistGradientBoostingRegressor(max_iter=2)]
)
def test_no_member_or_page_keeps_the_text(learner):
    X, y = people(SPELLINGS["names"], 30, 120)
    model = cb.Regressor(learner, random_state=0).fit(X, y)
    assert_saved_without_secrets(model)
    assert_no_secret(model._repr_html_().encode())


def test_the_report_draws_only_levels_that_are_kept_as_text(monkeypatch):
    from combinator.tools.reporting import column_charts, column_section

    X, y = people(SPELLINGS["names"], 60)
    X.loc[X.index[y > 0.5], "who"] = "Acme"
    drawn = []
    monkeypatch.setattr(column_charts, "effect", drawn.append)
    column_section.column_section(cb.Regressor("linear").fit(X, y), X, y)
    assert drawn[0].index.tolist() == ["Acme"]


@pytest.mark.parametrize(
    ("rows_by_level", "readable"),
    [
        ({"Ayr": 30, "Ely": 9, "Rye": 3, "Looe": 1, "東京都": 2}, 5),
        ({f"month {n}": 3 for n in range(12)}, 12),
        ({"none": 200} | {f"Ann {n}": 1 for n in range(6)}, 1),
        ({"Some college but no degree": 40, "None": 40}, 2),
        ({"none": 40, "ann@example.org": 40}, 1),
        ({"ok": 40, "bad": 40, "she rang about her biopsy": 1, "患者昨天晚上头痛发烧": 2}, 2),
        ({"she rang about her biopsy": 40} | {f"note {n}": 1 for n in range(300)}, 0),
    ],
)
def test_which_levels_stay_readable(rows_by_level, readable):
    X = pd.DataFrame({"cell": np.repeat([*rows_by_level], [*rows_by_level.values()])})
    levels = read_training(X, np.arange(len(X)), Values()).schema.columns[0].levels
    assert set(levels) & set(rows_by_level) == set([*rows_by_level][:readable])


def test_a_frame_made_for_a_member_has_the_text_itself():
    X, y = people(SPELLINGS["names"], 60)
    x = read_training(X.to_numpy(), y, Values()).data.x
    assert x.frame()["x0"].tolist() == X["who"].tolist()


@pytest.mark.parametrize("kind", [object, "category"])
def test_row_labels_are_hashed_as_levels_are(kind):
    X, y = people("{}", 3, 60)
    months = pd.period_range("2001-01", periods=60, freq="M").astype(str)
    X.index = pd.MultiIndex.from_arrays([X.index.astype(kind), X["town"], months])
    labels = assert_saved_without_secrets(
        cb.Regressor(cb.Bag("stump", 5)).fit(X, y)
    ).held_out_.index
    assert labels.get_level_values(0).is_unique
    assert labels.droplevel(0).equals(X.index.droplevel(0))
