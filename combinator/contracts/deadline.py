"""When one part of a fit must end, and what was given up to end by then."""

import itertools
import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

import attrs

Item = TypeVar("Item")
Result = TypeVar("Result")

# When the item of `context.map` that is being computed must end.
_end_of_turn: ContextVar[float] = ContextVar("end_of_turn", default=math.inf)


class OutOfTime(BaseException):
    """Unwinds a member that its stack has given up on. A learner must never catch it."""


@attrs.frozen(eq=False)
class Deadline:
    """
    end : a reading of `clock`.
    cuts : what this part, and each within it, left undone.
    stop : the reading after which `context.report` ends this part by force.
    is_shared : if False, each part may take all the time that is left, and none is kept back.
    """

    end: float
    clock: Callable[[], float]
    parent: "Deadline | None" = None
    cuts: list[str] = attrs.field(factory=list)
    stop: float = math.inf
    is_shared: bool = True

    @property
    def seconds_left(self) -> float:
        return max(0.0, min(self.end, _end_of_turn.get()) - self.clock())

    def within(self, seconds: float) -> "Deadline":
        end = self.clock() + min(seconds, self.seconds_left) if self.is_shared else self.end
        return Deadline(end, self.clock, self, stop=self.stop, is_shared=self.is_shared)

    def enforced(self, seconds: float) -> "Deadline":
        return attrs.evolve(self, stop=min(self.stop, self.clock() + seconds))

    def note(self, cut: str) -> None:
        self.cuts.append(cut)
        if self.parent:
            self.parent.note(cut)

    def in_turns(
        self, function: Callable[[Item], Result], calls: int, threads: int
    ) -> Callable[[Item], Result]:
        """The function, with each of so many calls given an equal part of the time then left."""
        if not self.is_shared:
            return function
        unstarted = itertools.count(calls, -1)

        def take_turn(item: Item) -> Result:
            turns = math.ceil(next(unstarted) / threads)
            before = _end_of_turn.set(self.clock() + self.seconds_left / turns)
            try:
                return function(item)
            finally:
                _end_of_turn.reset(before)

        return take_turn
