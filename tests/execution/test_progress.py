"""The bar, and Ctrl-C."""

import re
import signal
import threading
from pathlib import Path

import pytest

import combinator as cb
from combinator.contracts.context import Progress
from combinator.data.targets import Values
from combinator.data.training import read_training
from combinator.engine.members.one_fit import fit
from tests.execution.members import Noted, Troubled, assert_same, mixed
from tests.samples import regress, values

X, y = values(80)


def percentages(capsys):
    out, err = capsys.readouterr()
    assert out == ""
    assert err.count("\n") == 1, "one bar"
    return [int(shown) for shown in re.findall(r"(\d+)%", err)]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_one_bar_runs_to_the_end_cold_and_warm(capsys, tmp_path, n_jobs):
    model = cb.Regressor(mixed(), random_state=0, n_jobs=n_jobs, cache=tmp_path, verbose=True)
    for run in (model.fit, model.fit, lambda X, y: cb.evaluate(model, X, y, cv=2)):
        run(X, y)
        shown = percentages(capsys)
        assert shown == sorted(shown)
        assert (shown[0], shown[-1]) == (0, 100)


def test_without_verbose_nothing_is_shown(capsys):
    regress(mixed(), X, y)
    assert capsys.readouterr() == ("", "")


def test_a_failed_fit_leaves_the_bar_where_it_was(capsys):
    stack = cb.Stack(["linear", Troubled("raises")])
    with pytest.raises(cb.FitError):
        cb.Regressor(stack, verbose=True).fit(X, y)
    assert percentages(capsys)[-1] == 50


@pytest.mark.parametrize(
    ("recipe", "steps"), [(cb.Bag("constant", size=20), 20), (cb.Stack(["stump"], cv=3), 4)]
)
def test_each_draw_or_fold_is_an_equal_step(recipe, steps):
    done = []
    data = read_training(X, y, Values()).data
    fit(recipe, data, cb.Context(progress=Progress(listener=done.append)))
    assert sorted({round(share * steps, 9) for share in done}) == list(range(1, steps + 1))


def test_a_verbose_that_is_no_switch_is_refused():
    with pytest.raises(cb.SpecError, match=r"^verbose"):
        cb.Regressor("linear", verbose="no").fit(X, y)


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.fixture(autouse=True)
def _ctrl_c_works_in_the_background_too():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_keeps_what_the_cache_holds(tmp_path, n_jobs):
    class Interrupted(Noted):
        def fit(self, data, context):
            if len(self.fits()) >= 10 and not Path(self.folder, "died").exists():
                if self._is_first():
                    press_ctrl_c()
                context.progress.cancelled.wait(60)
            return super().fit(data, context)

    noted = Interrupted(str(tmp_path))
    model = cb.Regressor(cb.Bag(noted, 20), random_state=0, n_jobs=n_jobs, cache=tmp_path / "c")
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert not hasattr(model, "result_")
    before, kept = len(noted.fits()), len(list(model.cache.glob("*.fit")))
    assert kept >= 4
    model.fit(X, y)
    assert len(noted.fits()) - before == 20 - 2 * kept
    assert_same(model, regress(model.learner, X, y), X)


def test_ctrl_c_does_not_wait_for_a_library_that_cannot_be_stopped():
    released, ended = threading.Event(), threading.Event()

    class Deaf(cb.Learner):
        def fit(self, data, context):
            if threading.current_thread() is not threading.main_thread():
                press_ctrl_c()
            released.wait(60)
            ended.set()

    with pytest.raises(KeyboardInterrupt):
        regress(cb.Bag(Deaf(), size=2), X, y, n_jobs=2)
    assert not ended.is_set()
    released.set()
