"""`tabicl` and its preset, on the real library with tiny checkpoints of random weights."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb

tabicl = pytest.importorskip("tabicl")
torch = pytest.importorskip("torch")

TINY = {
    "embed_dim": 16,
    "col_num_inds": 4,
    "row_num_cls": 2,
    "num_quantiles": 99,
    **{f"{stage}_num_blocks": 1 for stage in ("col", "row", "icl")},
    **{f"{stage}_nhead": 2 for stage in ("col", "row", "icl")},
}


def write_checkpoint(path, max_classes, seed=0):
    from tabicl._model.tabicl import TabICL

    torch.manual_seed(seed)
    network = TabICL(**(config := TINY | {"max_classes": max_classes}))
    for weights in network.parameters():  # some start at 0, and would hide the rows
        weights.data += 0.2 * torch.randn_like(weights)
    torch.save({"config": config, "state_dict": network.state_dict()}, path)
    return str(path)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"town": rng.choice(list("abc"), 60), "size": rng.normal(size=60)})
    y = X["size"] + (X["town"] == "a")
    X.loc[::9, "size"] = np.nan
    return X, y.to_numpy()


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """Puts tiny checkpoints in a cache of Hugging Face's, under the library's own names."""
    home = tmp_path / "models--jingang--TabICL"
    (snapshot := home / "snapshots" / ("0" * 40)).mkdir(parents=True)
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text(snapshot.name)
    write_checkpoint(snapshot / tabicl.TabICLClassifier().checkpoint_version, 10)
    write_checkpoint(snapshot / tabicl.TabICLRegressor().checkpoint_version, 0)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))


@pytest.mark.usefixtures("cached")
@pytest.mark.parametrize("has_classes", [False, True])
def test_it_predicts_as_the_library_does_and_saves_only_rows(table, has_classes, tmp_path):
    X, y = table[0], np.digitize(table[1], [0, 1]) if has_classes else table[1]
    estimator, peer = (cb.Regressor, tabicl.TabICLRegressor)
    if has_classes:
        estimator, peer = cb.Classifier, tabicl.TabICLClassifier
    method = "predict_proba" if has_classes else "predict"
    model = estimator(cb.learner("tabicl", device="cpu"), random_state=0).fit(X[:40], y[:40])
    theirs = peer(device="cpu", random_state=model.model_.native.random_state).fit(X[:40], y[:40])
    ours = getattr(model, method)(X[40:])
    assert np.ptp(ours, axis=0).max() > 1e-3
    assert_allclose(ours, getattr(theirs, method)(X[40:]), atol=1e-4)
    assert_allclose(getattr(model, method)(X[45:46]), ours[5:6], atol=1e-4)  # its size is missing
    cb.save(model, path := tmp_path / "model.zip")
    assert_array_equal(getattr(cb.load(path), method)(X[40:]), ours)
    assert theirs.checkpoint_version in zipfile.ZipFile(path).read("model.json").decode()
    assert path.stat().st_size < 10_000


@pytest.mark.usefixtures("cached")
def test_the_preset_fits_it_beside_the_others(table):
    stack = cb.preset("pretrained").replace(keep_all=True)
    model = cb.Regressor(stack, random_state=0).fit(*table)
    assert "tabicl" in model.weights_
    assert model.score(*table) > 0.7


def test_another_checkpoint_under_the_same_name_is_refused(table, tmp_path):
    path = write_checkpoint(tmp_path / "tiny.ckpt", 0)
    cb.save(cb.Regressor(cb.learner("tabicl", model_path=path)).fit(*table), tmp_path / "model.zip")
    write_checkpoint(path, 0, seed=1)
    with pytest.raises(cb.FitError, match="not the one"):
        cb.load(tmp_path / "model.zip").predict(table[0])


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"max_rows": 59}, "60 rows"),
        ({"max_columns": 1}, "2 columns"),
        ({"model_path": "absent.ckpt"}, "no file"),
    ],
)
def test_what_it_cannot_serve_is_refused_before_the_fit(table, given, said):
    with pytest.raises(cb.SpecError, match=said):
        cb.Regressor(cb.learner("tabicl", **given)).fit(*table)


@pytest.mark.usefixtures("cached")
def test_the_units_of_a_column_do_not_matter(table):
    (X, y), model = table, cb.Regressor("tabicl", random_state=0)
    small = X.assign(size=X["size"] * 1e-9)
    assert_allclose(model.fit(small, y).predict(small), model.fit(X, y).predict(X), atol=1e-4)
