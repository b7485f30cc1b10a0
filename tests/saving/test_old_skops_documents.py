"""Estimators that skops stored under format 2 still open. It imports them by their module.

The regressor is a `Transform` around a stack, so its document also names a fitted class.
"""

from pathlib import Path

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose

import combinator as cb

FOLDER = Path(__file__).parent / "format_2" / "skops_documents"
with np.load(FOLDER / "answers.npz") as stored:
    ANSWERS = dict(stored)


@pytest.mark.parametrize(
    ("name", "method"), [("regressor", "predict"), ("classifier", "predict_proba")]
)
def test_an_estimator_predicts_what_it_did_and_keeps_the_name_that_users_trust(name, method):
    path = FOLDER / f"{name}.skops"
    trusted = skops.io.get_untrusted_types(file=path)
    model = skops.io.load(path, trusted=trusted)
    assert_allclose(getattr(model, method)(ANSWERS["X"]), ANSWERS[name], rtol=1e-10)
    assert skops.io.get_untrusted_types(data=skops.io.dumps(model)) == trusted


@pytest.mark.filterwarnings("ignore:.* may predict differently")
def test_an_estimator_inside_a_pipeline_needs_no_trust():
    model = cb.load(FOLDER / "in_a_pipeline.zip")
    assert_allclose(model.predict(ANSWERS["X"]), ANSWERS["in_a_pipeline"], rtol=1e-10)
