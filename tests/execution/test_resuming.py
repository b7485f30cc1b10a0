"""A boost that was stopped goes on from the cache, to the numbers of an unbroken fit."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

import combinator as cb
from combinator.engine.execution import checkpoint
from combinator.ensembles.boost.batched_rounds import BatchedRounds
from combinator.ensembles.boost.single_rounds import SingleRounds
from tests.execution.boosts import BOOSTS, assert_same_boost, fit_boost
from tests.execution.members import Noted, Troubled, assert_same
from tests.samples import regress, values

X, y = values(80)
SCRIPT = """
import sys
import combinator as cb
from combinator.engine.execution import checkpoint
from tests.execution.members import Noted
from tests.samples import values
checkpoint.SOONEST = checkpoint.LATEST = checkpoint.WORK_PER_WRITE = 0
boost = cb.Boost(Noted(sys.argv[1], dies_at=7), rounds=10, subsample=0.5)
cb.Regressor(boost, random_state=0, cache=sys.argv[1] + "/cache").fit(*values(80))
"""


class Steps:
    """Counts batches of rounds, and interrupts the fit before one of them."""

    def __init__(self):
        self.taken, self.stop = 0, None

    def around(self, advance):
        def counted(*arguments):
            if self.taken == self.stop:
                raise KeyboardInterrupt
            self.taken += 1
            advance(*arguments)

        return counted


@pytest.fixture
def steps(monkeypatch):
    steps = Steps()
    for way in (BatchedRounds, SingleRounds):
        monkeypatch.setattr(way, "advance", steps.around(way.advance))
    for name in ("SOONEST", "LATEST", "WORK_PER_WRITE"):  # so every step is kept
        monkeypatch.setattr(checkpoint, name, 0)
    return steps


@pytest.mark.parametrize("name", BOOSTS)
def test_no_step_is_taken_twice_and_no_number_changes(name, steps, tmp_path):
    unbroken = fit_boost(name, cache=tmp_path / "unbroken")
    needed, steps.taken = steps.taken, 0
    for steps.stop in (1, needed // 2, needed - 1):
        with pytest.raises(KeyboardInterrupt):
            fit_boost(name, cache=tmp_path / "broken")
    steps.stop = None
    resumed = fit_boost(name, cache=tmp_path / "broken")
    assert steps.taken == needed
    assert_same_boost(resumed, fit_boost(name))
    assert_same_boost(resumed, unbroken)
    left = [sorted(entry.name for entry in folder.iterdir()) for folder in tmp_path.iterdir()]
    assert left[0] == left[1]


def test_a_killed_process(tmp_path):
    command, noted = [sys.executable, "-c", SCRIPT, tmp_path], Noted(str(tmp_path), dies_at=7)
    killed = subprocess.run(command, cwd=Path(__file__).parents[2], check=False)
    assert killed.returncode == -signal.SIGKILL
    boost = cb.Boost(noted, rounds=10, subsample=0.5)
    resumed = cb.Regressor(boost, random_state=0, cache=tmp_path / "cache").fit(X, y)
    assert len(noted.fits()) == 10
    assert_same(resumed, regress(boost, X, y), X)


def test_other_settings_or_a_damaged_note_start_anew(steps, tmp_path):
    def fit(boost, y=y):
        return cb.Regressor(boost, random_state=0, cache=tmp_path).fit(X, y)

    boost, steps.stop = cb.Boost("linear", rounds=6), 3
    with pytest.raises(KeyboardInterrupt):
        fit(boost)
    (note,), steps.stop = tmp_path.iterdir(), None
    for other, target in ((boost.replace(learning_rate=0.5), y), (boost, y[::-1])):
        assert_same(fit(other, target), regress(other, X, target), X)
    note.write_bytes(note.read_bytes()[:-1])
    assert_same(fit(boost), regress(boost, X, y), X)


def test_the_warnings_of_earlier_rounds_are_repeated(steps, tmp_path):
    boost, steps.stop = cb.Boost(Troubled("warns"), rounds=2), 1
    model = cb.Regressor(boost, random_state=0, cache=tmp_path)
    for _ in range(2):  # the second fit takes no step of its own
        with pytest.warns(cb.CombinatorWarning, match="gap"), pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
