"""Random tables, labels, weights and nested recipes."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from tests.awkward.learners import LEARNERS, serving
from tests.ensembles.recipes import boosted, merged, recipes
from tests.samples import classify, regress

pytestmark = pytest.mark.filterwarnings(
    "ignore::combinator.errors.CombinatorWarning",
    "ignore::scipy.linalg.LinAlgWarning",
    "error::RuntimeWarning:combinator",
)

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "huge": lambda rng, n: rng.normal(size=n) * 1e30,
    "tiny": lambda rng, n: rng.normal(size=n) * 1e-150,
    "far from 0": lambda rng, n: rng.normal(size=n) + 1e12,
    "outlier": lambda rng, n: np.r_[1e15, rng.normal(size=n - 1)],
    "constant": lambda rng, n: np.full(n, 0.1),
    "one-off": lambda rng, n: np.arange(n) == 0,
    "count": lambda rng, n: rng.poisson(1, n),
    "text": lambda rng, n: rng.choice(["a", "b", "", "nan", 'é [<"'], n),
    "one level": lambda rng, n: np.full(n, "a"),
    "identifier": lambda rng, n: np.arange(n).astype(str),
    "date": lambda rng, n: date(2020, 1, 1) + timedelta(1) * rng.integers(999, size=n),
}
TARGETS = {
    **{name: COLUMNS[name] for name in ("normal", "far from 0", "outlier", "constant", "count")},
    "zero": lambda rng, n: np.zeros(n),
    "one-off": lambda rng, n: 1e90 * (np.arange(n) == 0),
}
WEIGHTS = {
    "none": lambda rng, n: None,
    "mild": lambda rng, n: rng.uniform(0.1, 3, n),
    "with zeros": lambda rng, n: np.r_[1, 1, rng.integers(3, size=n - 2)],
    "wild": lambda rng, n: 10 ** rng.uniform(-200, 90, n),
    "one heavy": lambda rng, n: np.r_[1e12, np.ones(n - 1)],
}
LABELS = [[2, 1, -5, 9], ["b", "a", "", "nan"], [True, False], [3.0, 1.0, 2.0]]
TOO_FEW = ["no rows can be held out", "needs 4 rows"]


@st.composite
def problems(draw, classes):
    """The cells by column, the target, and the other arguments of `fit`."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(2, 70))
    cells = {}
    for kind in draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4, unique=True)):
        gone = rng.random(rows) < draw(st.sampled_from([0, 0.2, 0.9, 1]))
        cells[kind] = np.where(gone, None, COLUMNS[kind](rng, rows).astype(object)).tolist()
    if classes:
        labels = draw(st.sampled_from(LABELS))
        shares = rng.dirichlet(np.full(len(labels), 0.5))
        y = labels[:2] + [labels[code] for code in rng.choice(len(labels), rows - 2, p=shares)]
    else:
        y = TARGETS[draw(st.sampled_from(list(TARGETS)))](rng, rows)
    structure = {"sample_weight": WEIGHTS[draw(st.sampled_from(list(WEIGHTS)))](rng, rows)}
    for name in sorted(draw(st.sets(st.sampled_from(["groups", "time"])))):
        structure[name] = rng.integers(draw(st.integers(2, 20)), size=rows)
    return cells, y, structure


def any_recipe(classes):
    """Our own learners nested twice, or any bundled one nested once."""
    names = serving("classification" if classes else "regression")
    leaves = st.sampled_from([LEARNERS[name] for name in names])
    of_values = st.sampled_from([LEARNERS[name] for name in serving("regression")])
    boosts = boosted(of_values, "gradient") | boosted(of_values, "newton")
    return leaves | merged(leaves, classes) | boosts | recipes(classes)


def predictions(fit, recipe, cells, y, structure):
    """For the training rows and for a blank one, however they are held and ordered."""
    if len(cells) < 2:
        cells = {**cells, "second": [None] * len(y)}
    try:
        model = fit(recipe, pd.DataFrame(cells), y, **structure)
    except cb.DataError as error:
        if not any(reason in str(error) for reason in TOO_FEW):
            raise
        reject()
    except cb.SpecError as error:
        if not any(reason in str(error) for reason in ("read the answer off", "two classes, but")):
            raise
        reject()
    predict = getattr(model, "predict_proba", model.predict)
    later = {name: [*column, None] for name, column in cells.items()}
    predicted = predict(pd.DataFrame(later))
    assert np.isfinite(predicted).all()
    backwards = pl.DataFrame({name: later[name][::-1] for name in reversed(later)})
    assert_allclose(predict(backwards)[::-1], predicted, atol=1e-3 * np.abs(predicted).max())
    return model, predicted


@given(any_recipe(classes=False), problems(classes=False))
def test_values_are_finite_and_follow_their_rows(recipe, problem):
    predicted = predictions(regress, recipe, *problem)[1]
    y = problem[1]
    if np.ptp(y) == 0:
        assert_allclose(predicted, y[0], atol=1e-6)


@given(any_recipe(classes=True), problems(classes=True))
def test_probabilities_are_sound_and_follow_their_rows(recipe, problem):
    model, predicted = predictions(classify, recipe, *problem)
    _, y, structure = problem
    weight = structure["sample_weight"]
    present = {label for row, label in enumerate(y) if weight is None or weight[row]}
    assert_array_equal(model.classes_, sorted(present))
    assert predicted.min() >= 0
    assert_allclose(predicted @ np.ones(len(present)), 1)
