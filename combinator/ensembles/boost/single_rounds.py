"""Rounds one at a time, for any learner, booster and loss."""

import math
from typing import NamedTuple

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, first_least
from combinator.contracts.abilities import Leaves, ability
from combinator.contracts.booster import Round, Stage
from combinator.contracts.context import Context
from combinator.contracts.learner import Model
from combinator.data.dataset import Problem
from combinator.data.features import Features
from combinator.engine.members.guards import guarded
from combinator.engine.members.proxy import Proxy
from combinator.ensembles.boost.rounds import Rounds
from combinator.errors import FitError, located


@attrs.frozen(eq=False)
class _OnTrainingRows(Proxy):
    """A round's model, which remembers its answers for the training rows."""

    x: Features
    known_leaves: Ints | None
    answers: dict[str, Floats] = attrs.field(factory=dict, init=False)

    def view(self, x: Features) -> Features:
        return x

    def predict(self, x: Features) -> Floats:
        if x is self.x and self.known_leaves is not None:
            values: Floats = self.model.leaf_values()
            return values.take(self.known_leaves)
        return self._remembered("predict", x)

    def votes(self, x: Features) -> Floats:
        return self._remembered("votes", x)

    def leaves(self, x: Features) -> Ints:
        if x is self.x and self.known_leaves is not None:
            return self.known_leaves
        leaves: Ints = self.model.leaves(x)
        return leaves

    def _remembered(self, question: str, x: Features) -> Floats:
        ask = getattr(self.model, question)
        if x is not self.x:
            return ask(x)  # type: ignore[no-any-return]
        if question not in self.answers:
            self.answers[question] = ask(x)
        return self.answers[question]


class _Attempt(NamedTuple):
    candidate: int
    stage: Stage
    scores: Floats


class SingleRounds(Rounds):
    def fitted(self, rounds: int) -> tuple[Stage, ...]:
        return tuple(self.parts[:rounds])

    def advance(self, most_rounds: int, context: Context) -> None:
        context = context.child(self.done)
        counts = self.subsample().astype(np.intp) if self.plan.subsample < 1 else None
        weight, loss = self.weight, self.loss
        if counts is not None:
            weight = np.asarray(counts * (1.0 if weight is None else weight))
            loss = self.plan.loss.among(self.data.y, weight)
        round = Round(self.data, loss, self.scores, self.parts, weight)
        with located("booster"), guarded("posing"):
            problems = self.plan.booster.pose(round)
            _check_posed(problems, len(self.data))
        if counts is not None:
            problems = [attrs.evolve(problem, counts=counts) for problem in problems]
        tried = (
            self._attempt(number, place, round, list(problems), context)
            for number, place in enumerate(self.refits)
        )
        attempts = [attempt for attempt in tried if attempt]
        if not attempts:
            self.ended = True
        elif len(attempts) == 1:
            self._keep(attempts[0])
        else:
            self._keep(attempts[first_least([self.error(each.scores) for each in attempts])])

    def _attempt(
        self,
        number: int,
        place: tuple[str, ...],
        round: Round,
        problems: list[Problem],
        context: Context,
    ) -> _Attempt | None:
        x, models, first_seed = self.data.x, [], int(self.seeds(place, 1)[0, 0])
        with located(*place):
            for column, problem in enumerate(problems):
                own = context.replace(seed=(first_seed + column) % 2**31)
                fitted, leaves = self.refits[place].fit_problem(problem, own)
                if not ability(fitted, Leaves) or not problem.target.is_number:
                    leaves = None
                elif leaves is None:
                    leaves = fitted.leaves(x)
                models.append(_OnTrainingRows(fitted, x, leaves))
            with guarded("sizing its step"):
                stage = self.plan.booster.step(round, models)
            if stage is None:
                return None
            if not isinstance(stage, Stage):
                raise FitError(f"the booster's step must return a Stage or None, not {stage!r}.")
            scores = self.scores + self.plan.learning_rate * stage.predict(x)
            if scores.shape != self.scores.shape or not np.isfinite(scores).all():
                raise FitError(f"round {self.done} gave NaN, infinite or misshapen scores.")
        return _Attempt(number, stage, scores)

    def _keep(self, attempt: _Attempt) -> None:
        models: list[Model] = [
            model.model if isinstance(model, _OnTrainingRows) else model
            for model in attempt.stage.models
        ]
        stage = Stage(models, attempt.stage.steps, attempt.stage.voting, attempt.stage.last)
        self.parts.append(stage)
        self.chosen.append(attempt.candidate)
        self.scores, self.ended = attempt.scores, stage.last
        # The error costs about as much as a small tree. For a learning curve, some rounds will do.
        is_needed = self.watched or len(self.refits) > 1 or math.isqrt(self.done) ** 2 == self.done
        self.errors.append(self.error(self.scores) if is_needed else math.nan)
        if self.watched:
            self.watched_scores += self.plan.learning_rate * stage.predict(self.watched.x)
            self.watched_errors.append(self.watched_error(self.watched))


def _check_posed(problems: object, n_rows: int) -> None:
    if not (isinstance(problems, list | tuple) and all(isinstance(p, Problem) for p in problems)):
        raise FitError("pose must return a list of Problem objects.")
    for problem in problems:
        if np.shape(problem.y) != (n_rows,):
            raise FitError(f"a problem's y has shape {np.shape(problem.y)}, not {(n_rows,)}.")
        weight = problem.weight
        if weight is not None and not (np.shape(weight) == (n_rows,) and weight.min() >= 0):
            raise FitError("a problem needs one weight for each row, and none negative or NaN.")
