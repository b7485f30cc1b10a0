"""Where a boost's rounds are run, and how they resume after a kill."""

import time
from contextlib import nullcontext

from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.engine.execution.unit import Unit
from combinator.engine.members.guards import guarded
from combinator.ensembles.boost.rounds import Rounds, Snapshot, refits_of

# A cluster's worker hands its rounds back after about this long, so that they can be kept.
LEG_SECONDS = 10.0


class Run:
    """Advances `rounds` by the same batches here, on a cluster and after a kill."""

    def __init__(self, rounds: Rounds, context: Context) -> None:
        self.rounds, self._context = rounds, context
        self._checkpoint, self._travels = None, False
        if dispatcher := context.dispatcher:
            self._travels = dispatcher.has_cluster
            watched = rounds.watched and (rounds.watched.x.rows, rounds.watched.y)
            weight = rounds.watched and rounds.watched_weight
            work = self._unit(rounds.plan.rounds, watched, weight)
            self._checkpoint = dispatcher.checkpoint(work, context)
        if self._checkpoint and (snapshot := self._checkpoint.resumed()):
            rounds.resume_from(snapshot)

    def advance_to(self, goal: int) -> None:
        rounds, kept = self.rounds, self._checkpoint
        while rounds.done < goal and not rounds.ended:
            with kept.step(rounds.snapshot) if kept else nullcontext():
                if snapshot := self._leg_on_cluster(goal):
                    rounds.resume_from(snapshot)
                else:
                    rounds.advance(goal - rounds.done, rounds.context)
            self._context.report(rounds.done / rounds.plan.rounds)

    def _leg_on_cluster(self, goal: int) -> Snapshot | None:
        if not self._travels:
            return None
        leg = self._unit(self.rounds.packed(), goal, LEG_SECONDS)
        snapshot: Snapshot | None = self._context.dispatcher.send(leg, self._context)
        self._travels = snapshot is not None
        return snapshot

    def _unit(self, *extra: object) -> Unit:
        return Unit(_leg, self.rounds.plan.recipe, self.rounds.data, extra)


def _leg(
    recipe: Learner, data: Data, context: Context, rounds: Rounds, goal: int, seconds: float
) -> Snapshot:
    with guarded("fitting"):
        rounds.refits, rounds.context = refits_of(rounds.plan, data, context), context
        known, end = len(rounds.parts), time.monotonic() + seconds
        while True:
            rounds.advance(goal - rounds.done, context)
            context.report()
            if rounds.done >= goal or rounds.ended or time.monotonic() >= end:
                return rounds.snapshot(known)
