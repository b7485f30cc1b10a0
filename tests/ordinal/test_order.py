"""Reading ordered classes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import combinator as cb
from tests.ordinal.conftest import GRADES, ratings, small_stack

X, Y = ratings(80)
WORDS, RANKS = Y.tolist(), Y.cat.codes.to_numpy()


@pytest.mark.parametrize(
    ("y", "order", "classes"),
    [
        (Y, None, GRADES),
        (Y.array, None, GRADES),
        (pl.Series(WORDS, dtype=pl.Enum(GRADES)), None, GRADES),
        (WORDS, GRADES, GRADES),
        (Y.cat.reorder_categories(GRADES[::-1]), np.array(GRADES), GRADES),
        (RANKS / 2 + 1, None, [1, 1.5, 2, 2.5]),
        (3 - RANKS, [3, 2, 1, 0], [3, 2, 1, 0]),
        ((RANKS + 8).astype(str), None, ["8", "9", "10", "11"]),
    ],
)
def test_every_form_of_the_target_gives_the_same_fit(y, order, classes):
    model = cb.Ordinal("ordered_logit", order, random_state=0).fit(X, y)
    plain = cb.Ordinal("ordered_logit", random_state=0).fit(X, RANKS)
    assert model.classes_.tolist() == classes
    np.testing.assert_array_equal(model.predict_proba(X), plain.predict_proba(X))
    assert model.predict(X).tolist() == [classes[rank] for rank in plain.predict(X)]
    assert model.score(X, y) == plain.score(X, RANKS)


@pytest.mark.parametrize(
    ("y", "order", "message"),
    [
        (WORDS, None, "order of .* is not known"),
        (pd.Categorical(WORDS), None, "order of .* is not known"),
        (pl.Series(WORDS, dtype=pl.Categorical), None, "order of .* is not known"),
        (WORDS, GRADES[1:], "'poor' is not in the order"),
        (WORDS, [*GRADES, "poor"], "given twice"),
        (WORDS, set(GRADES), "from the lowest up"),
        (WORDS, "poor", "from the lowest up"),
        (Y.where(Y.index != 5), None, "row 5.*missing"),
        (["fair"] * 80, GRADES, "only one class"),
    ],
)
def test_a_target_without_a_clear_order_is_refused(y, order, message):
    with pytest.raises(cb.CombinatorError, match=message):
        cb.Ordinal("constant", order).fit(X, y)


def test_a_measurement_is_refused():
    X, _ = ratings(200)
    with pytest.raises(cb.DataError, match="too many"):
        cb.Ordinal().fit(X, X["a"])


@pytest.mark.parametrize("structure", [None, "groups", "time"])
def test_classes_may_be_rare_or_absent(structure):
    order = ["none", "poor", "fair", "middling", "good", "best", "lone", "beyond"]
    given = {structure: np.arange(80) // 4} if structure else {}
    model = cb.Ordinal(small_stack(keep_all=True), order, random_state=0)
    model.fit(X, ["lone", *WORDS[1:]], **given)
    chances = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    assert chances.columns.tolist() == order
    assert chances[["none", "middling", "beyond"]].to_numpy().max() < 0.01
    assert (model.predict_members(X).xs("lone", axis=1, level=1).max() > 1e-3).all()
    assert (model.predict(X) == Y).mean() > 0.5
