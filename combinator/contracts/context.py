"""`context`: the seed, threads, time and progress of one part of a fit, and its members."""

import hashlib
import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, ClassVar, TypeVar

import attrs
import numpy as np

from combinator.contracts.deadline import Deadline, OutOfTime
from combinator.data.dataset import Data
from combinator.data.features import Features

Item = TypeVar("Item")
Result = TypeVar("Result")

# True in a call that runs beside others on the pool, and so has one thread.
side_by_side: ContextVar[bool] = ContextVar("side_by_side", default=False)


class Cancelled(BaseException):
    """Unwinds a worker thread after the fit was interrupted. Never catch it."""


class Progress:
    """How much of one part is done, from 0 to 1. It makes up `share` of its parent's work."""

    def __init__(
        self,
        parent: "Progress | None" = None,
        share: float = 1.0,
        listener: Callable[[float], object] | None = None,
    ) -> None:
        self.parent = parent
        self.share = share
        self.listener = listener
        self.done = 0.0
        self.cancelled: threading.Event = parent.cancelled if parent else threading.Event()
        self._lock: threading.Lock = parent._lock if parent else threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Progress, ()

    def reach(self, fraction: float) -> None:
        with self._lock:
            self._add(fraction - self.done)

    def _add(self, amount: float) -> None:
        amount = min(amount, 1.0 - self.done)
        if amount > 0:
            self.done += amount
            if self.listener:
                self.listener(self.done)
            if self.parent:
                self.parent._add(amount * self.share)


@attrs.frozen(eq=False)
class Context:
    """What a learner's `fit` is given besides the data, and how it fits other learners.

    Attributes
    ----------
    seed : int
        Below 2**31; the only source of randomness.
    threads : int
        How many threads this part may keep busy.
    path : tuple of str
        The names that led here from the top of the fit.
    is_kept : bool
        False if the model only predicts one fold and is then thrown away, so that it needs no
        summary or intervals.
    seconds_left : float
        How long this part may still take: infinite without a time limit, and never negative. A
        learner that stops early, or uses fewer rows, to keep to it must call `cut_short`. It must
        return a usable model even at 0.
    """

    # What fits members. It rests on these contracts, so `members` puts it here when it loads.
    member_calls: ClassVar[Any]

    seed: int = 0
    _threads: int = 1
    path: tuple[str, ...] = ()
    progress: Progress = attrs.field(factory=Progress)
    runner: Any = None  # has the pool of threads
    dispatcher: Any = attrs.field(default=None, kw_only=True)  # has the cache and the cluster
    is_kept: bool = attrs.field(default=True, kw_only=True)
    deadline: Deadline | None = attrs.field(default=None, kw_only=True)

    def fit(
        self,
        learner: Any,
        data: Data,
        name: object = None,
        *,
        share: float = 0.0,
        calibrated: bool = True,
    ) -> Any:
        """Fit any learner as a member.

        It is checked, shown the data as its traits ask, and guarded. Its fit may come from the
        cache or run on a cluster.

        Parameters
        ----------
        learner : Learner, str or a foreign estimator
            The member.
        data : Data
            Its training rows.
        name : str or int, optional
            Gives the member its own seed, and names it in errors. Without one it stands in the
            caller's place: it has the caller's seed, and the caller's `check` answers for it.
        share : float
            The part of the caller's work that a named member is, for the progress bar.
        calibrated : bool
            If False, a classifier that only votes may only be asked for its votes.

        Returns
        -------
        Fitted
            A model. It may stand in a `state()`, alone or in a list or mapping.
        """
        return self.member_calls.fit(self, learner, data, name, share, calibrated)

    def hold_out(
        self,
        learner: Any,
        data: Data,
        name: object = None,
        cv: Any = "auto",
        *,
        share: float = 0.0,
        splits: Sequence[Any] | None = None,
        row_by_row: bool = False,
        refit: bool = True,
    ) -> Any:
        """A member's held-out predictions and final model. All members get the same folds.

        Parameters
        ----------
        learner, data, name, share
            As for `fit`.
        cv : str, int, float, folds or Request
            As for `Stack`. A `Request` goes to the learner's own shortcut and nowhere else; the
            result is then None if the learner declines.
        splits : sequence of Split, optional
            The folds, if the caller has made them.
        row_by_row : bool
            Whether "auto" may give leave-one-out or out-of-bag predictions. Allow it only if they
            are combined with weights that cannot be negative.
        refit : bool
            If False, the model is None unless a shortcut gave it for free.

        Returns
        -------
        HeldOutFit
            `predictions` has NaN on rows that were never held out. It unpacks as
            `predictions, model`.
        """
        return self.member_calls.hold_out(
            self, learner, data, name, share, cv, splits, row_by_row, refit
        )

    def prepare(self, learner: Any, x: Features) -> Any:
        """A guarded `Refitter` for many fits on these rows, if the learner `Prepares` one."""
        return self.member_calls.prepare(self, learner, x)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`function(item)` for each item, in order, computed on the fit's own pool of threads.

        Under a time limit the items share the time: inside one, `seconds_left` is its own part.
        """
        listed = list(items)
        if self.deadline:
            function = self.deadline.in_turns(function, len(listed), self.threads)
        if self.runner is None or len(listed) < 2:
            return list(map(function, listed))
        results: list[Result] = self.runner.map(function, listed)
        return results

    def local(self) -> "Context":
        """For fits that are too many or too small to cache or send to a cluster one by one."""
        return self if self.dispatcher is None else self.replace(dispatcher=None)

    def child(self, name: object, share: float = 0.0) -> "Context":
        """The context of a named part, which is `share` of this one's work.

        Its seed depends on this seed and the name alone, so parts never disturb each other.
        """
        digest = hashlib.blake2b(f"{self.seed}/{name}".encode(), digest_size=4).digest()
        seed = int.from_bytes(digest, "little") >> 1
        path, progress = (*self.path, str(name)), Progress(self.progress, share)
        shared = {"dispatcher": self.dispatcher, "deadline": self.deadline}
        return Context(seed, self._threads, path, progress, self.runner, **shared)

    @property
    def seconds_left(self) -> float:
        return self.deadline.seconds_left if self.deadline else math.inf

    def within(self, seconds: float) -> "Context":
        """This context, but with at most `seconds` left. It keeps time back for a later step.

        Examples
        --------
        >>> import combinator as cb
        >>> cb.Context().seconds_left, cb.Context().within(0).seconds_left
        (inf, 0.0)
        """
        if self.deadline:
            return self.replace(deadline=self.deadline.within(seconds))
        if seconds == math.inf:
            return self
        return self.replace(deadline=Deadline(time.monotonic() + seconds, time.monotonic))

    def cut_short(self, how: str) -> None:
        """Say what was left undone for lack of time, such as "stopped after 40 of 500 rounds".

        A stack's summary shows it, and the fit is kept out of the cache.
        """
        if self.deadline:
            self.deadline.note(how)

    @property
    def cuts(self) -> list[str]:
        """What was said to `cut_short` under the `within` that made this context."""
        return list(self.deadline.cuts) if self.deadline else []

    @property
    def threads(self) -> int:
        return 1 if side_by_side.get() else self._threads

    @property
    def is_outermost(self) -> bool:
        """Whether the user gave these rows, and so should be told if they are too few."""
        return not self.path

    def replace(self, **changes: Any) -> "Context":
        return attrs.evolve(self, **changes)

    def rng(self) -> np.random.Generator:
        """A new generator; each call starts the same stream."""
        return np.random.default_rng(self.seed)

    def report(self, fraction: float = 0.0) -> None:
        """Say how much of this part is done. If it was cancelled or given up, this call ends it."""
        if self.progress.cancelled.is_set():
            raise Cancelled
        if self.deadline and self.deadline.clock() > self.deadline.stop:
            raise OutOfTime
        if fraction:
            self.progress.reach(fraction)
