"""Members that note their fits in a folder, so that any process can count them."""

import os
import signal
import threading
import uuid
import warnings
from pathlib import Path

import attrs
import numpy as np

import combinator as cb
from tests.samples import tree


@attrs.frozen(eq=False)
class Level(cb.Model):
    value: float
    extra: object = None

    def predict(self, x):
        return self.value + 0.5 * x.values[:, 0]


@attrs.frozen
class Noted(cb.Learner):
    """Leaves a file for each fit, named by the process and the table that it saw.

    dies_at : the first process to begin a fit after this many is killed.
    """

    folder: str
    dies_at: int | None = None

    def fit(self, data, context):
        if self.dies_at is not None and len(self.fits()) >= self.dies_at and self._is_first():
            os.kill(os.getpid(), signal.SIGKILL)
        table = data.x.prepared("name", lambda x: uuid.uuid4().hex)
        Path(self.folder, f"{os.getpid()}-{table}-{uuid.uuid4().hex}.note").touch()
        return Level(data.y.mean() + 0.01 * context.rng().normal())

    def fits(self):
        """The process and the table of each fit so far."""
        return [tuple(note.name.split("-")[:2]) for note in Path(self.folder).glob("*.note")]

    def _is_first(self):
        try:
            Path(self.folder, "died").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True


@attrs.frozen
class Troubled(cb.Learner):
    trouble: str

    def fit(self, data, context):
        if self.trouble == "warns":
            warnings.warn("mind the gap", cb.CombinatorWarning, stacklevel=1)
        if self.trouble == "raises":
            raise ZeroDivisionError("no luck")
        if self.trouble == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        return Level(data.y.mean(), threading.Lock() if self.trouble == "locks" else None)


@attrs.frozen
class Endless(cb.Learner):
    def fit(self, data, context):
        if context.seconds_left < np.inf:
            context.cut_short("it would never end")
        return Level(data.y.mean())


@attrs.frozen
class Sparing(cb.Learner):
    """Needs a minute for its first step, but allows it only a second of any limit."""

    def fit(self, data, context):
        if context.seconds_left < np.inf and context.within(1).seconds_left < 60:
            context.cut_short("had no time for its first step")
            return Level(0.0)
        return Level(data.y.mean())


def mixed(combiner="simplex", **more):
    """A stack with every kind of unit: folds, shortcuts, batches of draws, and a nested stack."""
    members = {
        "linear": "linear",
        "tree": tree(max_depth=3),
        "bag": cb.Bag(tree(max_depth=4, max_features=2), size=30),
        "boost": cb.Select(cb.Boost("stump", rounds=20, patience=3), [0, 1]),
        "nested": cb.Stack(["constant", "stump"], cv=2),
    }
    return cb.Stack(members | more, combiner, keep_all=True)


def assert_same(model, other, X):
    answer = "predict_proba" if hasattr(model, "classes_") else "predict"
    np.testing.assert_array_equal(getattr(model, answer)(X), getattr(other, answer)(X))
    if hasattr(model, "held_out_"):
        np.testing.assert_array_equal(model.held_out_, other.held_out_)
