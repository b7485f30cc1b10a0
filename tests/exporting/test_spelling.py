"""Levels that are scored by their words and letters, which the file reads for itself."""

import io

import attrs
import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

import combinator as cb
from tests.exporting.running import assert_same, feed, session_of

pytestmark = pytest.mark.filterwarnings("error::combinator.CombinatorWarning")

LINEAR = cb.Encode("linear")
PIECES = [*"aAb1_-.'ßẞÉéİıΣσςΟǅ東²😀\u0301\u0345\t\n\xa0\x1c\u2003", " ", " ", "ab", "North"]
AWKWARD = [
    " ",
    "a",
    "a  b",
    " a ",
    "aaaaaaaa",
    "ab ab ab AB",
    "?!",
    "ΟΣ",
    "Σ",
    "Ο'Σ.Ο",
    "ΟΣ\u0301 a",
]


def spelt(count, seed):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(PIECES, rng.integers(1, 8))) for _ in range(count)]


def model_of(levels, n_classes=0, rows=700):
    cells = pd.Series(levels, dtype=object).sample(rows, replace=True, random_state=0).tolist()
    y = np.array([np.sin([*map(ord, str(cell).lower())]).sum() for cell in cells])
    x = pd.DataFrame({"shop": pd.Categorical([None, *cells[1:]])})
    if n_classes:
        return cb.Classifier(LINEAR).fit(x, pd.qcut(y, n_classes, labels=False))
    return cb.Regressor(LINEAR).fit(x, y)


def assert_exact(model, cells):
    return assert_same(model, pd.DataFrame({"shop": pd.Series(cells, dtype=object)}), 1e-9)[0]


@pytest.fixture(scope="module")
def model():
    return model_of(spelt(400, 0))


@pytest.mark.parametrize(("n_levels", "n_classes"), [(130, 0), (400, 3), (20_000, 0)])
def test_known_new_and_missing_levels(n_levels, n_classes):
    cb.save(model_of(spelt(n_levels, 0), n_classes), file := io.BytesIO())
    cells = [*spelt(130, 0), None, *AWKWARD, *spelt(500, 1)]
    found = assert_exact(cb.load(io.BytesIO(file.getvalue())), cells)
    assert len(np.unique(found[-500:], axis=0)) > 200


def test_only_the_beginning_of_a_long_text_is_read(model):
    assert_exact(model, ["a", *("q" * n + "ΟΣ North ab" for n in (1998, 9992, 9998, 12_000))])


def test_a_row_scores_the_same_in_any_batch(model):
    cells, session = [None, *AWKWARD], session_of(model)
    every, x = assert_exact(model, cells), pd.DataFrame({"shop": cells})
    for rows in [slice(0), *(slice(at, at + 1) for at in range(len(cells)))]:
        np.testing.assert_allclose(session.run(None, feed(session, x[rows]))[0], every[rows])


def test_the_word_for_a_missing_cell_has_no_spelling():
    model = model_of(["", *(f"missing {n}" for n in range(120))])
    wanted = model.predict(pd.DataFrame({"shop": [None, "", "missing"]}))
    given = {"shop": [["<missing>"], [""], ["missing"]]}
    np.testing.assert_allclose(session_of(model).run(None, given)[0], wanted)


def test_levels_that_are_numbers():
    assert_exact(model_of(np.arange(-60, 60) / 2), [None, -3.0, -3, 2.5, -41.0, -41.5, 120.0])


@attrs.frozen(eq=False)
class Letters(cb.Model, cb.Exports):
    """Reads a column that is no input, by so few hashes that terms collide."""

    def predict(self, x):
        hashed = HashingVectorizer(
            analyzer="char_wb", ngram_range=(2, 4), n_features=7, alternate_sign=False, norm=None
        )
        counts = hashed.transform([text or "" for text in x.text(0)]).toarray()
        weights = np.where(counts, 1 + np.log(counts.clip(1)), 0)
        return weights @ np.arange(7) / np.linalg.norm(weights, axis=1).clip(1)

    def export(self, x):
        renamed = x.holding(x.values, [attrs.evolve(x.columns[0], name="other")])
        terms = cb.plugin.Terms("letters", 100, 7, np.arange(7), np.ones(7))
        return renamed.by_terms(0, terms, np.arange(7.0)[:, None])[:, 0]


@attrs.frozen
class ByLetters(cb.Learner):
    traits = cb.Traits(missing=True, categories=True)

    def fit(self, data, context):
        return Letters()


def test_a_derived_column_and_colliding_hashes():
    cells = [None, *AWKWARD] * 3
    model = cb.Regressor(ByLetters()).fit(pd.DataFrame({"shop": cells}), np.arange(len(cells)))
    assert_exact(model, cells)


def test_other_files_keep_to_standard_operators():
    cb.to_onnx(model_of([*map(str, range(120))], rows=3000), file := io.BytesIO())
    opsets = onnx.load_from_string(file.getvalue()).opset_import
    assert {each.domain: each.version for each in opsets} == {"": 18, "ai.onnx.ml": 3}
