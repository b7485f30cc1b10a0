"""Members with class weights do not cost a stack its base rates."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn.linear_model import LogisticRegression

import combinator as cb

pytestmark = pytest.mark.filterwarnings("error::combinator.CombinatorWarning")


def rare_classes(count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2))
    scores = np.column_stack([np.zeros(1500), X - 3])[:, :count]
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1), special.softmax(scores, 1)


@pytest.mark.parametrize(("combiner", "count"), [("simplex", 2), ("simplex", 3), ("log_pool", 2)])
def test_a_stack_of_balanced_members_gives_the_true_probabilities(combiner, count, tmp_path):
    X, y, truth = rare_classes(count)
    stack = cb.Stack([LogisticRegression(class_weight="balanced")], combiner, cv=3)
    model = cb.Classifier(stack, random_state=0).fit(X, y)
    chances = model.predict_proba(X)
    assert_allclose(chances.mean(axis=0), np.bincount(y) / len(y), atol=0.005)
    assert np.abs(chances - truth).mean() < 0.02
    cb.save(model, tmp_path / "model")
    assert_allclose(cb.load(tmp_path / "model").predict_proba(X), chances)
    cb.to_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    inputs = {each.name: X[:, [n]] for n, each in enumerate(session.get_inputs())}
    assert_allclose(session.run(None, inputs)[0], chances, atol=1e-5)
