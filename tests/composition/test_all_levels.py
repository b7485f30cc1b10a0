"""Learners that declare `text` or `all_levels` get them, and the others are told what they lose."""

import warnings

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import combinator as cb
from combinator.data.targets import Values
from combinator.data.training import read_training

LEVEL = np.arange(1200) % 300
X = pd.DataFrame(
    {"size": np.random.default_rng(0).normal(size=1200), "shop": [f"shop {n}" for n in LEVEL]}
)
Y = np.random.default_rng(1).normal(size=300)[LEVEL]


@attrs.frozen(eq=False)
class Means(cb.Model):
    means: dict
    by_code: bool

    def predict(self, x):
        return np.array([self.means.get(key, 0.0) for key in keys(x, self.by_code)])


def keys(x, by_code):
    shop = x.position("shop")
    return [str(key) for key in (x.values[:, shop] if by_code else x.text(shop))]


@attrs.frozen
class ShopMean(cb.Learner):
    by_code: bool = False

    @property
    def traits(self):
        return cb.Traits(tasks=("regression",), text=not self.by_code, all_levels=self.by_code)

    def fit(self, data, context) -> Means:
        means = pd.Series(data.y).groupby(keys(data.x, self.by_code)).mean()
        return Means(means.to_dict(), self.by_code)


class Widened(cb.plugin.Wrapper):
    def features(self, x):
        return cb.Features.of(x.values[:, :1] ** 2, ["square"]).beside(x)


HOSTS = {
    "alone": lambda own: own,
    "stack": lambda own: cb.Stack({"own": own, "constant": "constant"}, "best", cv=3),
    "bag": lambda own: cb.Bag(own, size=9, combiner="median"),
    "boost": lambda own: cb.Boost(own, rounds=2, learning_rate=1.0),
    "select": lambda own: cb.Select(own, "shop"),
    "widened": Widened,
    "encode": lambda own: cb.Encode(cb.Boost(own, rounds=2, learning_rate=1.0)),
    "by task": lambda own: cb.ByTask(regression=own, classification="constant"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("by_code", [False, True])
@pytest.mark.parametrize("host", HOSTS)
def test_every_level_arrives_at_fit_at_predict_and_after_loading(host, by_code, reloaded):
    model = cb.Regressor(HOSTS[host](ShopMean(by_code)), random_state=0).fit(X, Y)
    assert_allclose(model.predict(X[::-7]), Y[::-7], atol=1e-9)
    assert_allclose(reloaded(model, ShopMean, Widened).predict(X[5:8]), Y[5:8], atol=1e-9)


def said(action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action()
    return [warning.message for warning in caught]


def test_one_warning_names_every_column_that_lost_levels_and_advises_encode():
    table = X.assign(street=X["shop"] + " road", id=[f"A{row}" for row in range(1200)])
    model = cb.Regressor(cb.Stack(["linear", "stump", cb.Encode("constant")], cv=2))
    for action in (lambda: model.fit(table, Y), lambda: cb.evaluate(model, table, Y, cv=2)):
        (warning,) = said(action)
        assert str(warning) == (
            'Column "shop" has 300 levels. All are pooled with its missing cells, as are the rare '
            'levels of "street". To learn from them, wrap the learner in cb.Encode. Nothing is '
            'learnt from the column "id", where nearly every row has a code of its own, as in an '
            "identifier. Drop it from X, or convert it to numbers, dates or fewer levels."
        )
        assert 'kind = "encode"' in warning.command_line


def test_no_warning_where_nothing_is_lost():
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["shop"])), Ridge())
    members = {"a": cb.Select("linear", "size"), "b": pipeline, "c": cb.Encode("linear")}
    assert not said(lambda: cb.Regressor(cb.Stack(members, "mean")).fit(X, Y))


def test_columns_that_no_member_uses_are_named_once():
    table = X[["size"]].assign(id=[f"A{row}" for row in range(1200)], gap=np.nan, one=1, same="a")

    def warnings_of(learner, table=table, **settings):
        return said(lambda: cb.Regressor(learner, **settings).fit(table[:80], Y[:80]))

    for learner in ("linear", cb.Encode(cb.Stack(["linear", cb.Bag("stump", 2)], "mean"))):
        (warning,) = warnings_of(learner)
        assert str(warning).split('"')[1::2] == ["id", "gap"]
        assert "--drop" in warning.command_line
    assert not warnings_of(cb.Encode(cb.Select("linear", ["size", "one", "same"])))
    assert not warnings_of("linear", table.drop(columns="gap"), roles={"groups": "id"})
    assert not warnings_of(ShopMean(), table[["id"]].rename(columns={"id": "shop"}))


def test_a_new_level_draws_a_warning_only_where_it_counts_as_missing():
    table = pd.DataFrame({"shop": [f"shop {n % 150}" for n in LEVEL], "side": ["l", "r"] * 600})
    new = pd.DataFrame({"shop": ["shop 900", "shop 1"], "side": ["l", "up"]})
    encoded, plain = (cb.Regressor(own).fit(table, Y) for own in (cb.Encode("linear"), "linear"))
    assert not said(lambda: encoded.predict(new[:1]))
    assert '"side"' in str(*said(lambda: encoded.predict(new)))
    assert '"shop"' in str(*said(lambda: plain.predict(new[:1])))


def test_rows_that_differ_only_in_text_are_no_copies_but_an_identifier_hides_none():
    twice = np.arange(400) // 2
    table, y = X[["size"]].iloc[twice], Y[twice]

    def copies(pattern, numbers):
        notes = [pattern.format(number) for number in numbers]
        return read_training(table.assign(note=notes), y, Values()).data.copies

    assert copies("the note {}", range(400)) is None
    assert_allclose(copies("the note {}", twice), 2 * twice)
    assert_allclose(copies("A{}", range(400)), 2 * twice)
