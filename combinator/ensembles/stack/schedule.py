"""A stack's members under a time limit: cheap ones first, and each ready for use in its turn."""

import itertools
from collections.abc import Sequence

from combinator.contracts.abilities import HeldOutFit
from combinator.contracts.context import Context
from combinator.contracts.deadline import OutOfTime
from combinator.ensembles.stack.members import Members
from combinator.ensembles.stack.sampling import HoldOutPlan
from combinator.ensembles.stack.trials import FEWEST_ROWS, Trials
from combinator.errors import warn

# Shares of the stack's time. What the members leave is the combiner's.
FOR_TRIALS = 0.3
FOR_MEMBERS = 0.85
# Shares of a member's time that its least cost may be: estimates err, and rounds need room.
FOR_WHOLE_FITS = 0.6
FOR_FIRST_STEPS = 0.25
FITS_IN_SHORTCUT = 3
# A few members with enough time and rows beat many without.
LEAST_SHARE = 0.4
USEFUL_ROWS = 1_000
# A member is named if it ends, and exceeds its own time, by this share of the stack's.
LEEWAY = 0.1


class Schedule:
    """Serves one fit of one stack."""

    def __init__(self, members: Members, context: Context, plan: HoldOutPlan) -> None:
        assert context.deadline is not None
        self._members, self._context, self._clock = members, context, context.deadline.clock
        self._plan, self._data, self._sampler = plan, members.data, members.sampler
        self._started, self._seconds = self._clock(), context.seconds_left
        self._is_shared = context.deadline.is_shared
        self._lanes = context.threads
        self._fair = FOR_MEMBERS * self._seconds * min(1, self._lanes / len(members.recipes))
        self._trials = {n: Trials(m, self._data, self._sampler) for n, m in members.recipes.items()}
        self._late: dict[str, float] = {}
        self._starved: set[str] = set()

    def run(self) -> dict[str, HeldOutFit]:
        """Each member that there was time for, with its final model."""
        members = self._members
        if self._seconds:
            members.each(self._try_early, members.recipes)
        waiting = sorted(members.recipes, key=self._priority)
        done: dict[str, HeldOutFit] = {}
        while waiting and not done:  # the first is fitted whatever it takes, but it may fail
            done = self._in_turn(waiting)
            waiting = [name for name in waiting if name in members.recipes]
        for name in waiting:
            if name not in done:
                members.skip(name)
        if self._context.is_outermost and self._starved >= done.keys():
            warn(
                f"The time limit let no member learn from {USEFUL_ROWS:,} rows, or from a tenth of "
                "the table. Allow more time; summary() says what was cut."
            )
        for name, seconds in self._late.items():
            self._name_as_late(name, seconds)
        return done

    def _in_turn(self, names: Sequence[str]) -> dict[str, HeldOutFit]:
        unstarted = itertools.count(len(names), -1)

        def take_turn(name: str, context: Context) -> HeldOutFit | None:
            # Up to twice an equal share, since most members leave some of theirs to the rest.
            share = min(1, 2 * self._lanes / (next(unstarted) + self._lanes))
            own = context.within(max(share, LEAST_SHARE) * self._left(FOR_MEMBERS))
            started, allowed = self._clock(), own.seconds_left
            try:
                result = self._fit(name, own, is_needed=name == names[0])
            except OutOfTime:
                if name == names[0] or not self._is_shared:  # this whole stack is given up
                    raise
                result = None
            self._note_if_late(name, started, allowed)
            if result and own.cuts:
                self._members.cut_short[name] = f"cut short: {own.cuts[-1]}"
            return result

        results = self._members.each(take_turn, names)
        return {name: result for name, result in results.items() if result}

    def _fit(self, name: str, context: Context, is_needed: bool) -> HeldOutFit | None:
        if not is_needed:
            if not context.seconds_left:
                return None
            assert context.deadline is not None
            context = context.replace(deadline=context.deadline.enforced(self._left(1.0)))
        learner, total = self._members.recipes[name], self._members.rows_for(name)
        rows = self._affordable_rows(name, context)
        if rows == len(self._data):
            return self._plan.with_model(learner, self._data, context)
        if rows < total and not self._is_shared:  # only a whole fit is of use then
            raise OutOfTime
        if rows < min(total / 10, USEFUL_ROWS):
            if not is_needed:
                return None
            if total > FEWEST_ROWS:
                self._starved.add(name)
        rows = max(rows, min(total, FEWEST_ROWS))
        own = self._plan.on_sample(learner, rows, self._sampler, context.local())
        if rows < total:
            fewer = f"fitted on {rows:,} of {len(self._data):,} rows"
            context.cut_short("; ".join([fewer, *context.cuts[-1:]]))
        return own

    def _affordable_rows(self, name: str, context: Context) -> int:
        """0 if even the fewest would take too long."""

        def fits_in(rows: int) -> bool:
            share = FOR_FIRST_STEPS if self._trials[name].cost.stops_early else FOR_WHOLE_FITS
            return self._estimate(name, rows) <= share * context.seconds_left

        rows = self._members.rows_for(name)
        if not context.seconds_left:
            return 0
        if not (self._trials[name].were_made and fits_in(rows)):
            self._try(name, context, context.seconds_left)  # small trials overrate fixed costs
        while not fits_in(rows) and rows > FEWEST_ROWS:
            rows = max(FEWEST_ROWS, int(0.8 * rows))
        return rows if self._estimate(name, rows) <= context.seconds_left else 0

    def _estimate(self, name: str, rows: int) -> float:
        plan, learner = self._plan, self._members.recipes[name]
        fits, predicted = len(plan.splits) + 1, plan.n_predicted
        is_whole = rows == len(self._data)
        if plan.has_shortcut(learner) if is_whole else plan.keeps_shortcut(learner):
            fits = min(fits, FITS_IN_SHORTCUT)
        return self._trials[name].cost.seconds(rows, fits, predicted)

    def _try_early(self, name: str, context: Context) -> None:
        if self._left(FOR_TRIALS):
            self._try(name, context, self._fair)

    def _try(self, name: str, context: Context, seconds: float) -> None:
        started = self._clock()
        self._trials[name].extend(context, seconds)
        self._note_if_late(name, started, seconds)

    def _priority(self, name: str) -> tuple[int, float]:
        """First those that end in good time, then those that can stop, and last the dear ones."""
        if not (trials := self._trials[name]).were_made:
            return 2, 0.0
        seconds = self._estimate(name, self._members.rows_for(name))
        return (3 if seconds > self._fair else int(trials.cost.stops_early)), seconds

    def _left(self, share: float) -> float:
        """The seconds until this share of the stack's time has passed."""
        return max(0.0, self._started + share * self._seconds - self._clock())

    def _note_if_late(self, name: str, started: float, allowed: float) -> None:
        taken = self._clock() - started
        if allowed and not self._left(1 + LEEWAY) and taken > allowed + LEEWAY * self._seconds:
            self._late[name] = taken

    def _name_as_late(self, name: str, seconds: float) -> None:
        fault = f"could not be interrupted, and took {seconds:.3g} s"
        earlier = self._members.cut_short.get(name)
        self._members.cut_short[name] = f"{earlier}; {fault}" if earlier else fault
        self._context.cut_short(f'"{name}" {fault}')
        if self._context.is_outermost:
            warn(
                f'The member "{name}" {fault}, so the fit ran past its time limit. Leave it out, '
                "make it cheaper, or allow more time."
            )
