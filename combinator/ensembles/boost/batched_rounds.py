"""Rounds in batches, which a learner that `Descends` runs by itself."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from combinator.arrays import Floats, Ints
from combinator.contracts.context import Context
from combinator.contracts.forests.descent import Descent
from combinator.contracts.forests.forest import Forest
from combinator.data.dataset import Data
from combinator.ensembles.boost.rounds import Plan, Rounds
from combinator.ensembles.refits import Refits
from combinator.errors import FitError, located

# Rows × trees in a batch, which bounds its memory; times columns, which bounds the wait for Ctrl-C.
BATCH_ROWS = 1_000_000
BATCH_CELLS = 30_000_000


def can_batch(plan: Plan, refits: Mapping[tuple[str, ...], Refits], data: Data) -> bool:
    prepared = next(iter(refits.values())).prepared
    is_standard = plan.booster.traits.descent and plan.loss.form in ("squared", "log")
    # A descent takes one target for each row.
    if not is_standard or data.y.ndim > 1 or prepared is None or len(refits) > 1:
        return False
    width = data.n_classes if plan.sketch else 1
    no_rounds = _descent(plan, data, np.zeros((width, len(data))), np.empty((0, 1), np.int64), None)
    trees = prepared.descend(no_rounds)
    return trees is not None and (not plan.sketch or trees.values.shape[1] == width)


class BatchedRounds(Rounds):
    def advance(self, most_rounds: int, context: Context) -> None:
        ((place, refits),) = self.refits.items()
        assert refits.prepared is not None
        # Errors are known where batches end, and a learning curve needs most of them early on.
        for_curve = most_rounds if self.watched else 2 * math.isqrt(self.done) + 1
        most_rows = min(BATCH_ROWS, BATCH_CELLS // len(self.data.x.columns))
        room = most_rows // (len(self.data) * self.fits_a_round)
        rounds = max(1, min(most_rounds, for_curve, room))
        taken = None
        if self.plan.subsample < 1:
            taken = np.array([self.subsample() for _ in range(rounds)])
        by_column = np.ascontiguousarray(self.scores.reshape(len(self.data), -1).T)
        descent = _descent(self.plan, self.data, by_column, self.seeds(place, rounds), taken)
        with located(*place):
            trees = refits.prepared.descend(descent)
            if trees is None or len(trees.roots) != descent.seeds.size:
                raise FitError("descend must return a tree for each seed.")
            if not np.isfinite(by_column).all():
                raise FitError(f"round {self.done + rounds - 1} left NaN or infinite scores.")
        self.scores = by_column.T.reshape(self.scores.shape)
        self.parts.append(trees)
        self.chosen += [0] * rounds
        # A long table's batches are short, and the error would cost a tenth of each.
        is_needed = self.watched or math.isqrt(self.done) > math.isqrt(self.done - rounds)
        error = self.error(self.scores) if is_needed else math.nan
        self.errors += [math.nan] * (rounds - 1) + [error]
        if self.watched and self.plan.sketch:
            self._watch_in_turn(self.watched, trees)
        elif self.watched:
            self._watch(self.watched, trees, rounds)

    def fitted(self, rounds: int) -> Forest | tuple[()]:
        if not rounds:
            return ()
        trees = Forest.weighted_sum(self.parts, np.ones(len(self.parts)))
        n_kept = rounds * self.fits_a_round
        if math.isnan(self.errors[rounds]):
            surplus = trees.between(n_kept, len(trees.roots)).scores(self.data.x)
            self.errors[rounds] = self.error(self.scores - self.plan.learning_rate * surplus)
        return trees.between(0, n_kept)

    def _watch_in_turn(self, watched: Data, trees: Forest) -> None:
        """For leaves that hold vectors, whose moves would not all fit the cache at once."""
        moves = self.plan.learning_rate * trees.values
        for leaves in trees.leaves(watched.x).T:
            self.watched_scores += moves.take(leaves, axis=0)
            self.watched_errors.append(self.watched_error(watched))

    def _watch(self, watched: Data, trees: Forest, rounds: int) -> None:
        row_shape = self.scores.shape[1:]
        moves = self.plan.learning_rate * trees.values[:, 0].take(trees.leaves(watched.x))
        scores = moves.reshape(len(watched), rounds, *row_shape)
        scores[:, 0] += self.watched_scores
        np.cumsum(scores, axis=1, out=scores)
        errors = self.plan.loss.score_errors(
            np.repeat(watched.y, rounds), scores.reshape(-1, *row_shape)
        )
        self.watched_errors += (self.watched_weight @ errors.reshape(-1, rounds)).tolist()
        self.watched_scores = scores[:, -1].copy()


def _descent(plan: Plan, data: Data, scores: Floats, seeds: Ints, taken: Any) -> Descent:
    return Descent(
        loss="log" if plan.loss.form == "log" else "squared",
        newton=plan.booster.traits.descent == "newton",
        y=np.asarray(data.y, dtype=np.float64),
        weight=None if data.weight is None else data.unit_weight,
        scores=scores,
        seeds=seeds,
        taken=taken,
        learning_rate=plan.learning_rate,
        largest_step=plan.loss.largest_step,
        sketch=plan.sketch,
    )
