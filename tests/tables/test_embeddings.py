"""`Encode(embed=)`, and columns of vectors."""

import itertools
import json
import shutil
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator.tools.cli.commands import main
from combinator_encode import sentence_model as models
from combinator_encode.sentence_files import locate

MODEL, AS_ONNX = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
ANIMALS = ["dog", "horse", "tiger", "rabbit", "wolf", "sheep", "zebra", "otter", "goat", "leopard"]
VEHICLES = ["car", "truck", "bus", "train", "tram", "van", "scooter", "taxi", "jeep", "sedan"]


def fetched(name):
    try:
        return locate(name, None)
    except (cb.SpecError, ImportError) as error:
        pytest.skip(f"{name} is out of reach: {error}")


@pytest.fixture(scope="module")
def files():
    return fetched(MODEL)


def titles(words):
    cells = itertools.product(
        (0, 1), range(10)[words], ("the old {}", "a tale of one {}", "my big {}")
    )
    rows = [(form.format((ANIMALS, VEHICLES)[kind][n]), kind) for kind, n, form in cells]
    table = pd.DataFrame(rows, columns=["title", "y"])
    return table[["title"]].assign(size=np.cos(np.arange(len(rows)))), table["y"]


def test_vectors_equal_those_of_the_models_onnx_export(files):
    ours, theirs = models.SentenceModel(files[0]), models.SentenceModel(fetched(AS_ONNX)[0])
    for text in ("", "Amélie, 東京", "A long tale of a horse. " * 20):
        mean = theirs.vector(text)
        assert_allclose(ours.vector(text), mean / np.linalg.norm(mean), atol=1e-5)
    assert_array_equal(ours.vector("word " * 254), ours.vector("word " * 254 + "and more"))


@pytest.mark.filterwarnings("error::combinator.errors.NewLevelWarning")
def test_unseen_words_are_understood_and_each_cell_is_read_once(files, monkeypatch, tmp_path):
    read, network = [], models.Bert.__call__
    monkeypatch.setattr(models.Bert, "__call__", lambda m, t: read.append(1) or network(m, t))
    models._opened.cache_clear()
    (X, y), (new, truth) = titles(slice(6)), titles(slice(6, None))
    stack = cb.Stack({"all": "linear", "one": cb.Select("linear", ["title"])}, cv=3)
    model = cb.Classifier(cb.Encode(stack, embed=MODEL), random_state=0).fit(X, y)
    assert len(read) == len(X) + 1  # with the empty text, which stands for a missing one
    assert model.score(new, truth) > 0.9
    cb.save(model, path := tmp_path / "model.zip")
    assert files[1] in zipfile.ZipFile(path).read("model.json").decode()
    models._opened.cache_clear()
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)
    new.loc[0, "title"] = None
    assert_array_equal(cb.load(path).predict_proba(new[:4]), model.predict_proba(new[:4]))


def test_a_folder_is_pooled_as_it_says_and_must_not_change(files, tmp_path):
    folder = shutil.copytree(files[0], tmp_path / "model")
    X, y = titles(slice(1))
    model = cb.Classifier(cb.Encode("linear", embed=str(folder))).fit(X, y)
    (folder / "1_Pooling" / "config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    first = models.SentenceModel(folder)
    state = first._network(np.array([101, 3899, 102]))[0]
    assert_allclose(first.vector("dog"), state / np.linalg.norm(state), atol=1e-5)
    models._opened.cache_clear()
    with pytest.raises(cb.SpecError, match="not those of the fit"):
        model.predict(X)


@pytest.mark.usefixtures("files")
@pytest.mark.filterwarnings("error::combinator.CombinatorWarning")
def test_the_command_line_embeds_for_a_preset(tmp_path):
    X, y = titles(slice(6))
    X.assign(y=y).to_csv(table := tmp_path / "titles.csv", index=False)
    options = f"--target y --task classification --preset fast --jobs 1 --embed {MODEL} --out"
    result = CliRunner().invoke(
        main, ["fit", str(table), *options.split(), str(tmp_path / "m.zip")]
    )
    assert result.exit_code == 0, result.output
    assert cb.load(tmp_path / "m.zip").score(*titles(slice(6, None))) > 0.85


def test_a_missing_extra_is_named_and_a_table_without_text_fetches_nothing(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    (X, y), model = titles(slice(2)), cb.Classifier(cb.Encode("linear", embed=MODEL))
    with pytest.raises(cb.SpecError, match=r"combinator-ml\[embed\]"):
        model.fit(X, y)
    with pytest.warns(cb.CombinatorWarning, match="no column holds free text"):
        model.fit(X[["size"]], y)


@pytest.fixture
def vectors():
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(80, 3))
    X = pd.DataFrame({"size": rng.normal(size=80), "place": list(cells)})
    return X, cells, cells @ [1.0, -2.0, 0.5] + rng.normal(size=80)


@pytest.mark.filterwarnings("error::combinator.CombinatorWarning")
def test_vectors_are_fitted_as_their_numbers_would_be(vectors, tmp_path):
    X, cells, y = vectors
    plain = np.column_stack([X["size"], cells])
    plain[3, 1:], X.at[3, "place"] = np.nan, None
    learner = cb.learner("linear", penalty=1.0)
    expected = cb.Regressor(learner).fit(plain, y).predict(plain)
    model = cb.Regressor(cb.Encode(learner), cache=tmp_path / "cache", random_state=0).fit(X, y)
    cb.save(model, tmp_path / "model.zip")
    assert_allclose(cb.load(tmp_path / "model.zip").predict(X), expected)
    assert_allclose(model.predict([{"size": plain[0, 0], "place": list(cells[0])}]), expected[:1])
    shares = cb.explain(model, X[:5], X[5:20]).values.abs().mean()
    assert shares["place"] > 3 * shares["size"]
    other = X.assign(place=list(cells[::-1]))
    assert model.fit(other, y).score(other, y) < 0.3  # the cache tells the two tables apart


@pytest.mark.filterwarnings("error::combinator.CombinatorWarning")
def test_a_preset_reads_vectors_and_a_plain_learner_says_that_it_does_not(vectors):
    X, _, y = vectors
    assert cb.Regressor(cb.preset("fast"), random_state=0).fit(X, y).score(X, y) > 0.7
    with pytest.warns(cb.CombinatorWarning, match='"place".*vectors.*Encode'):
        cb.Regressor("linear").fit(X, y)


@pytest.mark.parametrize("cell", [[1.0, 2.0], [1.0, 2.0, np.inf]])
def test_an_odd_vector_is_named(vectors, cell):
    X, _, y = vectors
    model = cb.Regressor(cb.Encode("linear")).fit(X, y)
    X.at[7, "place"] = cell
    for call in (lambda: model.predict(X), lambda: model.fit(X, y)):
        with pytest.raises(cb.DataError, match=r"place.*7.*3 finite numbers"):
            call()
