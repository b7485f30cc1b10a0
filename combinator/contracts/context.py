"""`context`: the seed, threads and progress of one part of a fit."""

import hashlib
import threading
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np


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
    """
    seed : below 2**31; the only source of randomness.
    threads : how many threads this part may keep busy.
    path : the names that led here from the top of the fit.
    runner : where ensembles send their work. Learners have no need of it.
    """

    seed: int = 0
    threads: int = 1
    path: tuple[str, ...] = ()
    progress: Progress = attrs.field(factory=Progress)
    runner: Any = None

    def child(self, name: object, share: float = 0.0) -> "Context":
        """The context of a named part, which is `share` of this one's work.

        Its seed depends on this seed and the name alone, so parts never disturb each other.
        """
        digest = hashlib.blake2b(f"{self.seed}/{name}".encode(), digest_size=4).digest()
        seed = int.from_bytes(digest, "little") >> 1
        path = (*self.path, str(name))
        return Context(seed, self.threads, path, Progress(self.progress, share), self.runner)

    @property
    def is_outermost(self) -> bool:
        """Whether this is the model that the user will inspect, and so worth its diagnostics."""
        return not self.path

    def replace(self, **changes: Any) -> "Context":
        return attrs.evolve(self, **changes)

    def rng(self) -> np.random.Generator:
        """A new generator; each call starts the same stream."""
        return np.random.default_rng(self.seed)

    def report(self, fraction: float = 0.0) -> None:
        """Say how much of this part is done. If the fit was cancelled, this call ends it."""
        if self.progress.cancelled.is_set():
            raise Cancelled
        if fraction:
            self.progress.reach(fraction)
