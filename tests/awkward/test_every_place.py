"""Every bundled learner in every place, from the fit to the exported file."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from tests.awkward.places import LEARNERS, PLACES, learner_of, table
from tests.exporting.running import assert_same, feed, session_of
from tests.samples import regress

# The LogisticRegression that stands for scikit-learn is shown unscaled dates.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

HOLDING_OUT = {"stack", "bag", "combiner"}
LEVEL = 0.8


@functools.cache
def tables(n_classes, has_signal):
    return *table(60, n_classes, has_signal, seed=1), *table(200, n_classes, has_signal, seed=2)


def fitted(name, place, n_classes, X, y):
    estimator = cb.Classifier if n_classes else cb.Regressor
    return estimator(PLACES[place](learner_of(name, estimator.task)), random_state=0).fit(X, y)


def refusal(name, place, task):
    """The words of the error, if this learner cannot stand there."""
    tasks = learner_of(name, task).traits.tasks
    if place == "boost":
        return None if "regression" in tasks else "has it fit values, even for classes"
    if place == "transform" and task == "classification":
        return "not classification|serves no kind"
    return None if task in tasks or place == "by_task" else f"not {task}"


def learns(name, place, task):
    if name == "column":  # it cannot follow a target that was changed
        return place not in ("boost", "transform")
    if name == "constant":
        return place == "start"
    return place != "by_task" or task in learner_of(name, task).traits.tasks


def goes_on_to_files(name, place, task, has_signal):
    """Saving, explaining and exporting take most of the time, so some models stop before them."""
    if not has_signal:  # noise changes the form of a model where weights are learnt
        return place == "stack"
    other = "regression" if task == "classification" else "classification"
    if place in ("stack", "boost", "combiner") or refusal(name, place, other):
        return True
    # Elsewhere the two tasks take turns.
    return (LEARNERS.index(name) + list(PLACES).index(place)) % 2 == (task == "regression")


def predictions(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def coverage(model, X, y):
    if isinstance(model, cb.Classifier):
        return model.predict_set(X, LEVEL).to_numpy()[np.arange(len(y)), y].mean()
    lower, upper = model.predict_interval(X, LEVEL).T
    return np.mean((lower <= y) & (y <= upper))


def assert_covers_or_says_why_not(model, X, y, least, must_cover):
    try:
        covered, refused = coverage(model, X, y), None
    except cb.SpecError as error:
        covered, refused = None, str(error)
    if refused:
        assert not must_cover
        assert "held-out predictions" in refused
    else:
        assert covered > least


def assert_exports_or_says_why_not(model, X, alone):
    try:
        session = session_of(model)
    except cb.SpecError:  # no place may be the cause
        with pytest.raises(cb.SpecError, match="cannot be exported"):
            session_of(alone())
    else:
        assert_allclose(session.run(None, feed(session, X))[0], predictions(model, X), atol=1e-4)


@pytest.mark.parametrize("n_classes", [0, 2], ids=["values", "classes"])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", LEARNERS)
def test_it_works_there_or_is_refused_for_a_reason(name, place, n_classes, tmp_path):
    task = "classification" if n_classes else "regression"
    if reason := refusal(name, place, task):
        with pytest.raises(cb.SpecError, match=reason):
            fitted(name, place, n_classes, *tables(n_classes, True)[:2])
        return
    for has_signal in (True, False):
        X, y, new, outcomes = tables(n_classes, has_signal)
        model = fitted(name, place, n_classes, X, y)
        found = predictions(model, new)
        seen, truth = (np.eye(n_classes)[each] if n_classes else each for each in (y, outcomes))
        error = np.mean((found - truth) ** 2) / np.mean((seen.mean(axis=0) - truth) ** 2)
        if not has_signal:
            assert error > 0.9
        elif learns(name, place, task):
            assert error < 0.9
        # Three standard errors, with some 35 held-out rows. On noise all rows have about the same
        # probabilities, so a class is in nearly every set or in nearly none.
        least = LEVEL - 0.25 if has_signal or not n_classes else 0.4
        assert_covers_or_says_why_not(model, new, outcomes, least, must_cover=place in HOLDING_OUT)
        if not goes_on_to_files(name, place, task, has_signal):
            continue

        cb.save(model, tmp_path / "model.zip")
        assert_array_equal(predictions(cb.load(tmp_path / "model.zip"), new), found)

        explained = cb.explain(model, new[:2], new[2:4], samples=1)
        total = explained.base + explained.values.sum(axis=1)
        assert_allclose(total, found[:2, -1] if n_classes else found[:2], atol=1e-6)

        alone = functools.partial(fitted, name, "alone", n_classes, X, y)
        assert_exports_or_says_why_not(model, new[:30], alone)


@pytest.mark.parametrize("nest", [lambda stack: stack, lambda stack: cb.Bag(stack, 2)])
def test_a_boost_of_no_rounds_with_all_the_weight_is_the_constant(nest, tmp_path):
    X, y, new, _ = tables(0, False)
    overshooting = cb.Boost("tree", learning_rate=50, patience=1)
    cb.save(regress(nest(cb.Stack([overshooting])), X, y), tmp_path / "model.zip")
    model = cb.load(tmp_path / "model.zip")
    found = model.predict(new)
    assert np.ptp(found) == 0
    assert found[0] == pytest.approx(y.mean(), abs=y.std() / 3)
    assert coverage(model, X, y) > LEVEL - 0.15
    explained = cb.explain(model, new[:5])
    assert explained.exact
    assert not explained.values.any(axis=None)
    assert_same(model, new)
