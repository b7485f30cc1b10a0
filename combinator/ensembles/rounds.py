"""The rounds of one boost in progress."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, first_least
from combinator.contracts.abilities import Leaves, ability
from combinator.contracts.booster import Booster, Round, Stage
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner, Model
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data, Problem
from combinator.data.features import Features
from combinator.ensembles.boost_model import Path, start_scores
from combinator.errors import FitError, located
from combinator.running.fitted import Fitted, guarded
from combinator.running.fitting import fit
from combinator.running.refitting import Refits
from combinator.running.viewed import Viewed


class Plan(NamedTuple):
    """A boost's settings, once they are settled for the data.

    candidates : by their place in the recipe.
    start : a learner, "zero" or "constant".
    """

    candidates: Mapping[tuple[str, ...], Learner]
    booster: Booster
    loss: Loss
    start: Learner | str
    rounds: int
    learning_rate: float
    subsample: float
    labels: tuple[str, ...]


@attrs.frozen(eq=False)
class _OnTrainingRows(Viewed):
    """A round's model, which remembers its answers for the training rows."""

    x: Features
    known_leaves: Ints | None
    answers: dict[str, Floats] = attrs.field(factory=dict, init=False)

    def view(self, x: Features) -> Features:
        return x

    def predict(self, x: Features) -> Floats:
        if x is self.x and self.known_leaves is not None:
            return self.leaf_values().take(self.known_leaves)
        return self._remembered("predict", x)

    def votes(self, x: Features) -> Floats:
        return self._remembered("votes", x)

    def leaves(self, x: Features) -> Ints:
        return (
            self.known_leaves
            if x is self.x and self.known_leaves is not None
            else super().leaves(x)
        )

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


class Rounds:
    """Fits `data` round by round, and follows the error on the `watched` rows."""

    def __init__(self, plan: Plan, data: Data, watched: Data | None, context: Context) -> None:
        self.plan, self.data, self.watched, self.context = plan, data, watched, context
        self.weight = None if data.weight is None else data.unit_weight
        self.clusters = data.clusters if plan.subsample < 1 else None
        self.rng = context.child("subsample").rng()
        self.refits = {
            place: Refits(learner, data, context) for place, learner in plan.candidates.items()
        }
        self.start = self._fit_start()
        scores = start_scores(self.start, -np.inf, plan.loss, data.x)
        self.least_start = plan.loss.least_start(data, scores)
        self.scores = np.maximum(scores, self.least_start)
        self.stages: list[Stage] = []
        self.chosen: list[int] = []
        self.errors = [self._error(self.scores)]
        self.ended = False
        if watched:
            self.watched_scores = start_scores(self.start, self.least_start, plan.loss, watched.x)
            self.watched_weight = watched.unit_weight
            self.watched_errors = [self._watched_error(watched)]

    def advance_to(self, rounds: int, threads: int) -> None:
        context = self.context.replace(threads=threads)
        while len(self.stages) < rounds and not self.ended:
            self._run_round(context.child(len(self.stages)))
            context.report(len(self.stages) / self.plan.rounds)

    def watched_error_after(self, rounds: int) -> float:
        """The weighted sum of errors. A boost that ended early stays where it ended."""
        return self.watched_errors[min(rounds, len(self.stages))]

    def path(self, rounds: int) -> Path:
        self.errors[-1] = self._error(self.scores)
        chosen = np.array(self.chosen[:rounds], dtype=np.intp)
        errors = np.array(self.errors[: rounds + 1])
        return Path(self.start, tuple(self.stages[:rounds]), chosen, errors, self.least_start)

    def _fit_start(self) -> Fitted | Floats:
        if isinstance(self.plan.start, Learner):
            with located("start"):
                return fit(self.plan.start, self.data, self.context.child("start"))
        constant = np.asarray(self.plan.loss.best_constant(self.data), dtype=np.float64)
        return np.zeros_like(constant) if self.plan.start == "zero" else constant

    def _run_round(self, context: Context) -> None:
        counts = self._subsample()
        weight = self.weight
        if counts is not None:
            weight = np.asarray(counts * (1.0 if weight is None else weight))
        round = Round(self.data, self.plan.loss, self.scores, self.stages, weight)
        with located("booster"):
            problems = guarded("posing", self.plan.booster.pose, round)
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
            self._keep(attempts[first_least([self._error(each.scores) for each in attempts])])

    def _attempt(
        self,
        number: int,
        place: tuple[str, ...],
        round: Round,
        problems: list[Problem],
        context: Context,
    ) -> _Attempt | None:
        x, models = self.data.x, []
        with located(*place):
            for column, problem in enumerate(problems):
                own = context.child(f"{place[-1]}/{column}")
                fitted, leaves = self.refits[place].fit_problem(problem, own)
                if not ability(fitted, Leaves) or problem.n_classes:
                    leaves = None
                elif leaves is None:
                    leaves = fitted.leaves(x)
                models.append(_OnTrainingRows(fitted, x, leaves))
            stage = guarded("sizing its step", self.plan.booster.step, round, models)
            if stage is None:
                return None
            if not isinstance(stage, Stage):
                raise FitError(f"the booster's step must return a Stage or None, not {stage!r}.")
            scores = self.scores + self.plan.learning_rate * stage.predict(x)
            if scores.shape != self.scores.shape or not np.isfinite(scores).all():
                raise FitError(f"round {len(self.stages)} gave NaN, infinite or misshapen scores.")
        return _Attempt(number, stage, scores)

    def _keep(self, attempt: _Attempt) -> None:
        models: list[Model] = [
            model.model if isinstance(model, _OnTrainingRows) else model
            for model in attempt.stage.models
        ]
        stage = Stage(models, attempt.stage.steps, attempt.stage.voting, attempt.stage.last)
        self.stages.append(stage)
        self.chosen.append(attempt.candidate)
        self.scores, self.ended = attempt.scores, stage.last
        # The error costs about as much as a small tree. For a learning curve, some rounds will do.
        done = len(self.stages)
        is_needed = self.watched or len(self.refits) > 1 or math.isqrt(done) ** 2 == done
        self.errors.append(self._error(self.scores) if is_needed else math.nan)
        if self.watched:
            self.watched_scores += self.plan.learning_rate * stage.predict(self.watched.x)
            self.watched_errors.append(self._watched_error(self.watched))

    def _subsample(self) -> Ints | None:
        """1 for the rows of this round. Clusters come whole."""
        if self.plan.subsample == 1:
            return None
        total = len(self.data) if self.clusters is None else int(self.clusters.max()) + 1
        size = max(1, round(self.plan.subsample * total))
        taken = np.zeros(total, dtype=np.intp)
        taken[self.rng.choice(total, size, replace=False, shuffle=False)] = 1
        return taken if self.clusters is None else taken[self.clusters]

    def _error(self, scores: Floats) -> float:
        errors = self.plan.loss.score_errors(self.data.y, scores)
        return float(
            errors.mean() if self.weight is None else np.average(errors, weights=self.weight)
        )

    def _watched_error(self, watched: Data) -> float:
        return float(
            self.watched_weight @ self.plan.loss.score_errors(watched.y, self.watched_scores)
        )


def _check_posed(problems: object, n_rows: int) -> None:
    if not (isinstance(problems, list | tuple) and all(isinstance(p, Problem) for p in problems)):
        raise FitError("pose must return a list of Problem objects.")
    for problem in problems:
        if np.shape(problem.y) != (n_rows,):
            raise FitError(f"a problem's y has shape {np.shape(problem.y)}, not {(n_rows,)}.")
        weight = problem.weight
        if weight is not None and not (np.shape(weight) == (n_rows,) and weight.min() >= 0):
            raise FitError("a problem needs one weight for each row, and none negative or NaN.")
