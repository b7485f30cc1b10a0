"""Files of every released format open for good. Never write the files in `format_1` anew.

They were saved on Python 3.11, each beside what it predicted. `write` makes such a set.
"""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVR

import combinator as cb
from tests.saving.models import answers, fitted, portable, table

FILES = sorted(Path(__file__).parent.glob("format_*/*.zip"))


def write(folder):
    models = {"skops": fitted(cb.Stack({"svr": SVR(), "line": "linear"}, "mean", cv=2))}
    for name, wanted in {"values": 0, "two_classes": 2, "three_classes": 3}.items():
        members = {name: learner for name, learner, n_classes in portable() if n_classes == wanted}
        models[name] = fitted(cb.Stack(members, "mean", cv=2), wanted)
    for name, model in models.items():
        cb.save(model, folder / f"{name}.zip")
        np.save(folder / f"{name}.npy", answers(model))


@pytest.mark.filterwarnings("ignore:members.svr may predict differently")
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_predicts_what_it_did(path):
    model = cb.load(path)
    # Not the same bits: another processor's BLAS adds in another order.
    assert_allclose(answers(model), np.load(path.with_suffix(".npy")), rtol=1e-10)
    assert np.isfinite(model.summary()["loss"]).all()
    assert model.held_out_.index.equals(table()[0].index)


def test_the_files_are_there():
    assert len(FILES) >= 4
