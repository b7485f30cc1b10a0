"""One boost in progress."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from combinator.arrays import Floats, Ints, Mask
from combinator.contracts.booster import Booster, Stage
from combinator.contracts.context import Context
from combinator.contracts.forests.forest import Forest
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.data.lineage import Lineage
from combinator.data.targets import Target
from combinator.engine.members.fitted import Fitted
from combinator.ensembles.boost.model import Path, start_scores
from combinator.ensembles.refits import Refits
from combinator.errors import located, warn


class Plan(NamedTuple):
    """A boost's settings, once they are settled for the data.

    candidates : by their place in the recipe.
    start : a learner, "zero" or "constant".
    sketch : the number of projections, if each round has one tree for all classes.
    """

    candidates: Mapping[tuple[str, ...], Learner]
    booster: Booster
    loss: Loss
    start: Learner | str
    rounds: int
    learning_rate: float
    subsample: float
    target: Target
    lineage: Lineage
    sketch: int | None
    recipe: Learner


class Snapshot(NamedTuple):
    """The state that rounds change. `parts` are those fitted since the receiver's last one."""

    values: dict[str, Any]
    parts: list[Any]


_CHANGING = ("scores", "rng", "chosen", "errors", "ended", "watched_scores", "watched_errors")


def start_of(plan: Plan, data: Data, context: Context) -> Fitted | Floats:
    if isinstance(plan.start, Learner):
        with located("start"):
            fitted: Fitted = context.child("start").fit(plan.start, data)
            return fitted
    constant = np.asarray(plan.loss.best_constant(data), dtype=np.float64)
    return np.zeros_like(constant) if plan.start == "zero" else constant


def refits_of(plan: Plan, data: Data, context: Context) -> dict[tuple[str, ...], Refits]:
    task = data.task if plan.booster.traits.classifies else "regression"
    return {
        place: Refits(learner.for_task(task).for_data(data), data, context.local())
        for place, learner in plan.candidates.items()
    }


class Rounds(ABC):
    """Fits `data` round by round, and follows the error on the `watched` rows.

    parts : what the rounds fitted, as stages or as batches of trees.
    chosen : the candidate that each round kept.
    errors : the mean training error at the start and after each round; NaN if not worked out.
    """

    def __init__(
        self,
        plan: Plan,
        start: Fitted | Floats,
        refits: Mapping[tuple[str, ...], Refits],
        data: Data,
        watched: Data | None,
        context: Context,
    ) -> None:
        self.plan, self.refits, self.context = plan, refits, context.local()
        self.data, self.watched = data, watched
        self.weight = None if data.weight is None else data.unit_weight
        self.loss = plan.loss.among(data.y, self.weight)
        self.clusters = data.clusters if plan.subsample < 1 else None
        self.rng = context.child("subsample").rng()
        self.first_seeds = {place: context.child(place[-1]).seed for place in refits}
        self.start = start
        scores = start_scores(self.start, -np.inf, plan.loss, data.x)
        self.least_start = self._least_start(scores)
        self.scores = np.maximum(scores, self.least_start)
        self.fits_a_round = 1 if plan.sketch else self.scores[0].size
        self.parts: list[Any] = []
        self.chosen: list[int] = []
        self.errors = [self.error(self.scores)]
        self.ended = False
        if watched:
            self.watched_scores = start_scores(self.start, self.least_start, plan.loss, watched.x)
            self.watched_weight = watched.unit_weight
            self.watched_loss = plan.loss.among(watched.y, self.watched_weight)
            self.watched_errors = [self.watched_error(watched)]

    @abstractmethod
    def advance(self, most_rounds: int, context: Context) -> None:
        """Run one round or more."""

    @abstractmethod
    def fitted(self, rounds: int) -> tuple[Stage, ...] | Forest:
        """What the first rounds fitted. Afterwards, `errors[rounds]` is known."""

    @property
    def done(self) -> int:
        return len(self.chosen)

    def snapshot(self, known_parts: int = 0) -> Snapshot:
        values = {name: value for name, value in vars(self).items() if name in _CHANGING}
        return Snapshot(values, self.parts[known_parts:])

    def resume_from(self, snapshot: Snapshot) -> None:
        vars(self).update(snapshot.values)
        self.parts += snapshot.parts

    def packed(self) -> Self:
        """A copy for another process, which must give it `refits` and a `context` to go on."""
        light = copy.copy(self)
        del light.refits, light.context, light.start
        if self.plan.booster.traits.descent:  # such a rule asks only if it is in the first round
            light.parts = self.parts[-1:]
        return light

    def watched_error_after(self, rounds: int) -> float:
        """The weighted sum of errors. A boost that ended early stays where it ended."""
        return self.watched_errors[min(rounds, self.done)]

    def path(self, rounds: int) -> Path:
        self.errors[-1] = self.error(self.scores)
        fitted = self.fitted(min(rounds, self.done))
        chosen = np.array(self.chosen[:rounds], dtype=np.intp)
        return Path(
            self.start, fitted, chosen, np.array(self.errors[: rounds + 1]), self.least_start
        )

    def seeds(self, place: tuple[str, ...], rounds: int) -> Ints:
        """(rounds, fits a round) for one candidate's next rounds."""
        first = self.first_seeds[place] + self.done * self.fits_a_round
        return np.arange(first, first + rounds * self.fits_a_round).reshape(rounds, -1) % 2**31

    def subsample(self) -> Mask:
        """The rows of the next round. Clusters come whole."""
        total = len(self.data) if self.clusters is None else int(self.clusters.max()) + 1
        size = max(1, round(self.plan.subsample * total))
        taken = np.zeros(total, dtype=bool)
        taken[self.rng.choice(total, size, replace=False, shuffle=False)] = True
        return taken if self.clusters is None else taken[self.clusters]

    def error(self, scores: Floats) -> float:
        errors = self.loss.score_errors(self.data.y, scores)
        return float(
            errors.mean() if self.weight is None else np.average(errors, weights=self.weight)
        )

    def watched_error(self, watched: Data) -> float:
        return float(
            self.watched_weight @ self.watched_loss.score_errors(watched.y, self.watched_scores)
        )

    def _least_start(self, scores: Floats) -> float:
        """The floor under the start's scores.

        Under a log link, a start that predicts 0 would hold the row at 0 for good. A fitted start
        does that by chance, so it is raised. A column such as an exposure means it, and is not.
        """
        start, least = self.start, self.plan.loss.least_start(self.data, scores)
        # A learner that may abstain passes on numbers from the table, such as exposures.
        if least == -np.inf or not (isinstance(start, Fitted) and start.abstains):
            return least
        given = start.predict(self.data.x)
        if given.min() < 0:
            warn(
                "The boost's start is negative on some rows, so all its small values are raised. "
                "If it holds exposures, correct or remove those rows."
            )
            return least
        if self.data.y[given == 0].any():
            warn(
                "The boost's start is 0 on some rows whose target is not, and no rate can explain "
                "those. Correct or remove them."
            )
        return -np.inf
