import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import Ridge

import combinator as cb
from combinator.contracts.abilities import Split
from combinator_encode import counting, sparse_ridge

MEMBERS = {
    "linear": "linear",
    "forest": cb.Bag(cb.learner("tree", min_leaf=10), size=10),
    "boost": cb.Boost("stump", rounds=30, patience=3),
}
STACK = cb.Encode(cb.Stack(MEMBERS))


def named(codes):
    return [f"n{code}" for code in codes]


def sentences(rng, rows, words):
    return [" ".join(rng.choice(words, 6)) for _ in range(rows)]


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def shown(X):
    model = cb.Regressor(cb.Encode("tree")).fit(X, np.arange(len(X)))
    view = model.model_.view(X)
    return pd.DataFrame(view.values, columns=view.names)


def test_calendar_parts_are_those_of_the_columns_own_zone():
    times = pd.date_range("2023-01-01", periods=300, freq="37h", tz="Australia/Sydney")
    parts = shown(pd.DataFrame({"at": times}))
    assert parts["at: hour"].tolist() == times.hour.tolist()
    assert parts["at: weekday"].tolist() == times.day_of_week.tolist()
    assert parts["at: day of month"].tolist() == times.day.tolist()
    in_leap_year = [time.replace(year=2024, hour=12).day_of_year for time in times]
    assert parts["at: day of year"].tolist() == in_leap_year


@pytest.mark.parametrize(
    ("step", "periods", "wanted"),
    [
        ("YS", 20, []),
        ("MS", 40, ["day of year"]),
        ("D", 7, ["weekday"]),
        ("D", 365, ["weekday", "day of month", "day of year"]),
        ("7D", 9, ["day of month"]),
    ],
)
def test_parts_that_do_not_vary_are_left_out(step, periods, wanted):
    names = shown(pd.DataFrame({"at": pd.date_range("2001-01-01", periods=periods, freq=step)}))
    assert [name[4:] for name in names if ":" in name and "," not in name] == wanted


def test_a_linear_member_follows_a_cycle_across_midnight():
    X = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=200, freq="50min")})
    y = np.cos(2 * np.pi * (X["at"].dt.hour + X["at"].dt.minute / 60 - 1) / 24)
    assert rmse(cb.Regressor(cb.Encode("linear")).fit(X, y), X, y) < 0.01


def test_the_sparse_ridge_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(sparse_ridge, "TOLERANCE", 1e-12)
    rng = np.random.default_rng(0)
    design = sparse.random_array((60, 12), density=0.3, format="csr", rng=rng)
    y, weight = design @ rng.normal(size=(12, 2)) + rng.normal(size=(60, 2)), rng.random(60)
    splits = [Split(np.arange(40), np.arange(40, 60))]
    fit = sparse_ridge.cross_fit(design, y, weight, splits, np.ones(12))

    def peer(rows):
        centred = y[:rows] - np.average(y[:rows], axis=0, weights=weight[:rows])
        ridge = Ridge(fit.penalty, fit_intercept=False)
        return ridge.fit(design[:rows].toarray(), centred, weight[:rows]).coef_.T

    np.testing.assert_allclose(fit.coefficients, peer(60), atol=1e-5)
    np.testing.assert_allclose(fit.scores[40:], design[40:] @ peer(40), atol=1e-5)


def test_raters_and_items_keep_every_level():
    rng = np.random.default_rng(0)
    (rater, item), effects = rng.integers(400, size=(2, 4000)), rng.normal(size=(2, 400))
    X = pd.DataFrame({"rater": named(rater), "item": named(item)})
    y = effects[0, rater] + effects[1, item] + rng.normal(0, 0.2, 4000)
    model = cb.Regressor(cb.Encode("linear")).fit(X[:3500], y[:3500])
    # Either column's means alone carry the other's effects as noise: about 0.5 in all.
    assert rmse(model, X[3500:], y[3500:]) < 0.35


@pytest.mark.parametrize("words", [("good", "bad", "so", "it"), ("хорошо", "плохо", "так", "это")])
def test_text_is_learnt_and_saved_without_its_words(words, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"note": sentences(rng, 400, words)})
    lead = np.sign(X["note"].str.count(words[0]) - X["note"].str.count(words[1]))
    model = cb.Classifier(cb.Encode("linear")).fit(X[:300], lead[:300])
    assert model.score(X[300:], lead[300:]) > 0.85
    cb.save(model, tmp_path / "model")
    new = pd.DataFrame({"note": [*X["note"][300:], None, "", "unseen"]})
    assert np.array_equal(cb.load(tmp_path / "model").predict_proba(new), model.predict_proba(new))


@pytest.mark.parametrize("structure", ["none", "groups", "time"])
def test_no_score_has_seen_its_own_target_group_or_future(structure):
    rng = np.random.default_rng(1)
    unit = np.arange(600) // 4
    X = pd.DataFrame({"unit": named(unit), "note": sentences(rng, 600, named(range(300)))})
    y = rng.normal(size=600) + (structure != "none") * 2 * rng.normal(size=150)[unit]
    given = {} if structure == "none" else {structure: unit}
    stack = cb.Encode(cb.Stack({**MEMBERS, "constant": "constant"}, cv=3))
    losses = cb.Regressor(stack, random_state=0).fit(X, y, **given).summary()["loss"]
    assert losses.min() > 0.99 * losses["constant"]


def test_a_tidy_table_with_an_identifier_is_fitted_as_without_encode():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=90), "town": named(rng.integers(4, size=90))})
    X["id"], y = named(range(90)), X["x"] + rng.normal(size=90)
    alone, wrapped = (
        cb.Regressor(recipe, random_state=0).fit(X, y) for recipe in (STACK.learner, STACK)
    )
    assert np.array_equal(alone.predict(X), wrapped.predict(X))


def test_a_missing_cell_is_told_from_a_rare_level(tmp_path):
    rng = np.random.default_rng(0)
    is_missing = rng.random(1000) < 0.3
    X = pd.DataFrame({"code": pd.Series(rng.integers(900, size=1000), dtype=str).mask(is_missing)})
    X = X.astype("category")
    model = cb.Regressor(cb.Encode("linear")).fit(X[:700], 1.0 * is_missing[:700])
    cb.save(model, tmp_path / "model.zip")
    assert rmse(cb.load(tmp_path / "model.zip"), X[700:], is_missing[700:]) < 0.05


def test_the_groups_own_column_still_serves_known_groups():
    rng = np.random.default_rng(3)
    firm = rng.integers(120, size=1600)
    X, y = pd.DataFrame({"firm": named(firm)}), rng.normal(size=120)[firm] + rng.normal(size=1600)
    plain, encoded = (
        rmse(cb.Regressor(each).fit(X[:1200], y[:1200], groups=firm[:1200]), X[1200:], y[1200:])
        for each in ("linear", cb.Encode("linear"))
    )
    assert encoded < 1.1 * plain


def test_a_selection_keeps_what_is_added_for_its_columns_and_units_do_not_matter():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"note": sentences(rng, 300, named(range(40))), "x": rng.normal(size=300)})
    y = X["note"].str.count("n1") + rng.normal(size=300)
    outside, inside = cb.Encode(cb.Select("linear", "note")), cb.Select(cb.Encode("linear"), "note")
    wanted = cb.Regressor(inside).fit(X, y).predict(X)
    np.testing.assert_allclose(cb.Regressor(outside).fit(X, y * 1e6).predict(X) / 1e6, wanted)


def test_many_classes_get_only_the_joint_scores():
    rng = np.random.default_rng(0)
    shop = rng.permutation(np.arange(1050) % 105)
    X, y = pd.DataFrame({"shop": named(shop), "noise": rng.normal(size=1050)}), shop % 21
    model = cb.Classifier(cb.Encode(cb.learner("linear", penalty=1.0)))
    assert np.mean(model.fit(X[:840], y[:840]).predict(X[840:]) == y[840:]) > 0.95
    scores = {name for name in model.summary().index if "score" in name}
    assert scores == {f"joint score of {label}" for label in range(21)}
    assert cb.explain(model, X[840:842], X[:5]).values.shape == (2, 2)


@pytest.mark.parametrize("copies", [1, 30])
def test_words_keep_their_marks_and_terms_are_scikit_learns(copies):
    texts = np.array(["किताब, कातिब! Cafe\u0301 ΟΣ a\ta", "", "می\u200cروم"] * copies, object)
    hashed = {"n_features": counting.N_HASHES, "alternate_sign": False, "norm": None}
    for unit, format, peer in [
        ("single words", 3, {"token_pattern": r"[^\s,!]+"}),
        ("words", 3, {"token_pattern": r"[^\s,!]+", "ngram_range": (1, 2)}),
        ("words", 2, {"token_pattern": r"\w+", "ngram_range": (1, 2)}),
        ("letters", 3, {"analyzer": "char_wb", "ngram_range": (2, 4)}),
    ]:
        cells, hashes = counting.counts_of(texts, unit, format)
        wanted = HashingVectorizer(**hashed, **peer).transform(texts)
        assert hashes[cells.indices].tolist() == wanted.indices.tolist()
        assert cells.data.tolist() == wanted.data.tolist()
