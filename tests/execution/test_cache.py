"""A cache changes no number, and no fit that it holds is made again."""

import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import combinator as cb
from tests.ensembles.recipes import recipes
from tests.execution.members import Noted, Troubled, assert_same, mixed
from tests.samples import Spy, classes, regress, tree, values

X, y = values(80)
ROOT = Path(__file__).parents[2]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "some" / "cache"


@pytest.fixture
def noted(tmp_path):
    return Noted(str(tmp_path))


def cached(learner, folder, X=X, y=y, seed=0, n_jobs=None, **structure):
    model = cb.Regressor(learner, random_state=seed, cache=folder, n_jobs=n_jobs)
    return model.fit(X, y, **structure)


def entries(folder):
    return {entry.name: entry.stat().st_ino for entry in folder.iterdir()}


def python(script, *arguments):
    return subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], cwd=ROOT)


@settings(max_examples=12)
@given(recipes())
@pytest.mark.filterwarnings("ignore::combinator.CombinatorWarning")
def test_any_recipe_gives_the_same_numbers_cold_and_warm(tmp_path_factory, recipe):
    folder, plain = tmp_path_factory.mktemp("cache"), regress(recipe, X, y)
    assert_same(cached(recipe, folder, n_jobs=2), plain, X)
    written = entries(folder)
    assert_same(cached(recipe, folder), plain, X)
    assert entries(folder) == written != {}


@pytest.mark.parametrize("order", [["simplex", "ols", "mean"], ["mean", "ols", "best"]])
def test_entries_made_for_another_combiner_change_no_number(folder, order):
    for combiner in order:
        assert_same(cached(mixed(combiner), folder), regress(mixed(combiner), X, y), X)


@pytest.mark.parametrize("combiner", ["best", "ols", "mean", "linear"])
def test_another_combiner_repeats_no_fit(folder, noted, combiner):
    boost = cb.Select(cb.Boost(noted, rounds=2, patience=1), [0])
    members = {"plain": noted, "bag": cb.Bag(noted, size=3)}
    members |= {} if combiner == "mean" else {"boost": boost}  # its plain fit is another model
    cached(cb.Stack(members, keep_all=True), folder)
    before = len(noted.fits())
    cached(cb.Stack(members, combiner), folder)
    assert len(noted.fits()) == before


@pytest.mark.parametrize("order", [["simplex", "mean"], ["mean", "simplex"]])
def test_a_bags_draws_serve_with_and_without_out_of_bag_rows(folder, noted, order):
    for combiner in order:
        cached(cb.Stack([cb.Bag(noted, size=30)], combiner), folder)
    assert len(noted.fits()) == 30


def test_a_new_member_alone_is_fitted_at_any_depth(folder, noted):
    def recipe(*names):
        inner = cb.Stack(dict.fromkeys(names, noted), "mean")
        return cb.Stack({"a": cb.Select(inner, [0]), "b": cb.Bag(inner, size=2)}, "mean", cv=2)

    cached(recipe("old"), folder)
    assert len(noted.fits()) == 9
    cached(recipe("new", "old"), folder)
    assert len(noted.fits()) == 18


def test_whatever_a_fit_depends_on_is_in_the_key(folder):
    other = X.copy()
    other[3, 1] += 1e-12
    changes = [
        {},
        {"X": other},
        {"X": pd.DataFrame(X, columns=list("abc"))},
        {"X": pd.DataFrame(X, columns=list("abd"))},
        {"X": pd.DataFrame(X, columns=list("abc"), index=range(1, 81))},
        {"X": pl.DataFrame(X, schema=list("abc"))},
        {"y": y[::-1]},
        {"seed": 1},
        {"sample_weight": np.arange(1, 81)},
        {"groups": np.arange(80) // 2},
        {"time": np.arange(80) // 2},
        {"learner": tree(max_features=1)},
        {"learner": tree(max_features=1.0)},
    ]
    for count, change in enumerate(changes, start=1):
        for _ in range(2):
            cached(**{"learner": tree(), "folder": folder} | change)
            assert len(entries(folder)) == count


def test_another_version_of_a_library_refits(folder, noted, monkeypatch):
    cached(noted, folder)
    monkeypatch.setattr("combinator.engine.caching.keys.release_of", lambda library: "99")
    cached(noted, folder)
    assert len(noted.fits()) == 2


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_libraries_and_classes_on_an_untidy_frame(folder, frame):
    _, labels = classes(80, 3)
    kinds = [None if number % 7 == 0 else "ab"[number % 2] for number in range(80)]
    table = frame({"a": X[:, 0], "kind": kinds, "day": np.arange(80).astype("M8[D]")})
    members = [cb.learner(name, n_estimators=3) for name in ("xgboost", "lightgbm")]
    stack = cb.Stack([*members, "sklearn.LinearSVC"], cv=2, keep_all=True)
    plain = cb.Classifier(stack, random_state=0).fit(table, labels)
    for _ in range(2):
        model = cb.Classifier(stack, random_state=0, cache=folder).fit(table, labels)
        assert_same(model, plain, table)
        assert len(entries(folder)) == 9


def test_a_function_is_known_by_its_code_and_by_what_it_holds(folder):
    def power(exponent):
        return lambda X: X**exponent

    for count, function in enumerate([power(2), power(3), lambda X: X + 1, lambda X: X * 1], 1):
        pipeline = make_pipeline(FunctionTransformer(function), Ridge())
        for _ in range(2):
            assert_same(cached(pipeline, folder), regress(pipeline, X, y), X)
            assert len(entries(folder)) == count


CELL = """
import attrs, numpy as np, combinator as cb
SHIFT = {shift}

@attrs.frozen
class Flat(cb.Model):
    value: float
    def predict(self, x):
        return np.full(len(x), self.value)

@attrs.frozen
class Own(cb.Learner):
    words: object = frozenset("abcdef")
    def fit(self, data, context):
        return Flat({figure}(data.y) + SHIFT)
"""


def test_a_notebooks_class_is_refitted_only_when_it_is_edited(folder):
    cells = [(0, np.mean, 1), (0, np.mean, 1), (1, np.mean, 2), (1, np.median, 3)]
    for shift, figure, fits in cells:
        notebook = {"__name__": "__main__"}
        exec(CELL.format(shift=shift, figure=f"np.{figure.__name__}"), notebook)
        for _ in range(2):
            model = cached(notebook["Own"](), folder)
            assert model.predict(X)[0] == figure(y) + shift
            assert isinstance(model.model_, notebook["Flat"])
            assert len(entries(folder)) == fits


def test_a_setting_counts_even_if_the_learner_also_writes_beside_it(folder):
    cell = CELL.format(shift="dict(level=0)", figure="np.mean").replace(
        "return Flat(np.mean(data.y) + SHIFT)",
        'SHIFT["rows"] = len(data); return Flat(SHIFT["level"])',
    )
    exec(cell, notebook := {"__name__": "__main__"})
    for level in (1, 2):
        notebook["SHIFT"]["level"] = level
        assert cached(notebook["Own"](), folder).predict(X)[0] == level


SCRIPT = (
    CELL.format(shift=0, figure="np.mean")
    + """
import sys
from tests.execution.members import Noted, mixed
from tests.samples import values
stack = mixed(own=Own(), noted=Noted(sys.argv[2], dies_at=3), ridge="sklearn.Ridge")
cb.Regressor(stack, random_state=0, cache=sys.argv[1]).fit(*values(80))
"""
)


def test_a_killed_process_resumes_to_the_numbers_of_an_unbroken_fit(folder, tmp_path):
    noted = Noted(str(tmp_path), dies_at=3)
    assert python(SCRIPT, folder, tmp_path).wait() == -signal.SIGKILL
    assert len(noted.fits()) == 3
    assert python(SCRIPT, folder, tmp_path).wait() == 0
    assert len(noted.fits()) == 6

    written, notebook = entries(folder), {"__name__": "__main__"}
    exec(CELL.format(shift=0, figure="np.mean"), notebook)
    stack = mixed(own=notebook["Own"](), noted=noted, ridge="sklearn.Ridge")
    resumed = cached(stack, folder)
    assert entries(folder) == written
    assert_same(resumed, regress(stack, X, y), X)


def test_fits_may_share_a_folder_at_the_same_time(folder):
    with ThreadPoolExecutor(3) as threads:
        models = list(threads.map(lambda _: cached(mixed(), folder), range(3)))
    for model in [*models, cached(mixed(), folder)]:
        assert_same(model, regress(mixed(), X, y), X)
    assert {entry.suffix for entry in folder.iterdir()} == {".fit"}


def test_damaged_entries_are_refitted_and_mended(folder, noted):
    first = cached(cb.Stack([noted]), folder)
    empty, cut, flipped, swapped, whole, _ = sorted(folder.iterdir())
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-5])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    shutil.copy(whole, swapped)
    for _ in range(2):
        assert_same(cached(cb.Stack([noted]), folder), first, X)
        assert len(noted.fits()) == 6 + 4


def test_without_a_seed_the_cache_fixes_one_and_says_so(folder, noted):
    for _ in range(2):
        with pytest.warns(cb.CombinatorWarning, match="random_state=0"):
            model = cached(noted, folder, seed=None)
    assert len(noted.fits()) == 1
    assert model.random_state is None
    assert_same(model, regress(noted, X, y), X)


@pytest.mark.parametrize("wrap", [lambda learner: learner, cb.Bag])
def test_a_hit_repeats_the_warnings(folder, wrap):
    for _ in range(2):
        with pytest.warns(cb.CombinatorWarning, match="mind the gap"):
            cached(wrap(Troubled("warns")), folder, n_jobs=2)


@pytest.mark.parametrize("member", [Troubled("locks"), Spy(asked=[threading.Lock()])])
def test_a_member_that_cannot_be_pickled_is_fitted_with_one_warning(folder, member):
    stack = cb.Stack([member, "linear"], keep_all=True)
    with pytest.warns(cb.CombinatorWarning, match="cannot be pickled.*not cached") as caught:
        model = cached(stack, folder)
    assert len(caught) == 1
    assert_same(model, regress(stack, X, y), X)


def test_a_folder_that_vanishes_does_not_end_the_fit(folder):
    class Deleting(cb.Learner):
        def fit(self, data, context):
            shutil.rmtree(folder)
            return cb.learner("constant").fit(data, context)

    with pytest.warns(cb.CombinatorWarning, match="cannot keep"):
        assert cached(Deleting(), folder).predict(X)[0] == pytest.approx(y.mean())


@pytest.mark.parametrize("bad", [True, 3, "", "a\0b", __file__])
def test_what_is_no_folder_is_refused(bad):
    with pytest.raises(cb.SpecError, match=r"^cache: .*folder"):
        cached("linear", bad)


def test_evaluate_uses_the_cache(folder, noted):
    plain = cb.Regressor(cb.Stack([noted, "linear"], cv=2), random_state=0)
    expected = cb.evaluate(plain, X, y, cv=2)
    for _ in range(2):
        table = cb.evaluate(plain.set_params(cache=folder), X, y, cv=2)
        pd.testing.assert_frame_equal(table, expected, check_exact=True)
        assert len(noted.fits()) == 2 * 6
