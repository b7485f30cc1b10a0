"""Which few members are worth their size, by their held-out predictions alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from combinator.arrays import Floats, Ints, known_rows
from combinator.bundled.combiners.combining import combined, cross_fit, fit_combiner
from combinator.contracts.combiner import Combiner, HeldOut
from combinator.contracts.context import Context
from combinator.data.dataset import Data
from combinator.engine.resampling.splits import inner_splits
from combinator.ensembles.record import Record

Team = tuple[str, ...]
# Of the teams of one size, this many are each tried with one more member.
BEAM = 3
CHOICE_FOLDS = 5


class Ledger(NamedTuple):
    """One target's rows, the given model's record, and the candidates' held-out predictions."""

    data: Data
    record: Record
    said: dict[str, Floats]

    def excess(self, predictions: Floats) -> float:
        """How much more they lose than the given model, as a share, on the rows that both have."""
        given = self.record.ensemble
        rows = known_rows(predictions) & known_rows(given)
        own, base = (
            self.record.loss_of(np.where(rows, p.T, np.nan).T) for p in (predictions, given)
        )
        return share_above(own, base)


class _Trials:
    """The errors of every team that was tried on one target."""

    def __init__(self, ledger: Ledger, combiner: Combiner, context: Context) -> None:
        self.ledger, self.combiner, self.context = ledger, combiner, context
        self.rows: Ints = np.flatnonzero(np.all([*map(known_rows, ledger.said.values())], axis=0))
        self.data = ledger.data.take(self.rows)
        self.errors: dict[Team, Floats] = {}

    def attempt(self, team: Team) -> float:
        """The team's excess loss, under weights that were fitted to these very rows."""
        held_out = self._held_out(team)
        said = combined(fit_combiner(self.combiner, held_out, self.context), held_out)
        self.errors[team] = self.data.unit_weight * held_out.loss.errors(self.data.y, said)
        return self._excess(said)

    def cross_fitted(self, team: Team) -> float:
        return self._excess(cross_fit(self.combiner, self._held_out(team), self.context))

    def optimism(self, teams: Sequence[Team]) -> float:
        """How much worse the best of these does on rows that had no say in choosing it."""
        errors = np.array([self.errors[team] for team in teams])
        totals = errors.sum(axis=1)
        regret = 0.0
        # Only a choice is judged here, so later periods may speak for earlier ones.
        blocks = self.data.replace(time=None, groups=self._clusters)
        for _, test in inner_splits(blocks, CHOICE_FOLDS, self.context):
            own = errors[:, test].sum(axis=1)
            regret += own[(totals - own).argmin()] - own[totals.argmin()]
        weight, loss = self.data.unit_weight.sum(), self.ledger.record.loss
        fair, least = (loss.reported((totals.min() + more) / weight) for more in (regret, 0.0))
        return max(share_above(fair, least), 0.0)

    @property
    def _clusters(self) -> Ints | None:
        clusters = self.ledger.record.clusters
        return None if clusters is None else clusters[self.rows]

    def _held_out(self, team: Team) -> HeldOut:
        said = np.stack([self.ledger.said[name][self.rows] for name in team], axis=1)
        return HeldOut(team, said, self.data.x, self.data, self.ledger.record.loss)

    def _excess(self, said: Floats) -> float:
        every_row = np.full_like(self.ledger.record.ensemble, np.nan)
        every_row[self.rows] = said
        return self.ledger.excess(every_row)


def teams_within(
    tolerance: float,
    ledgers: Sequence[Ledger],
    sizes: Mapping[str, float],
    combiner: Combiner,
    context: Context,
) -> Iterator[tuple[Team, float]]:
    """The teams that keep to the tolerance on every target, from the cheapest on.

    Each comes with the share of the loss that is allowed for its being the best of many. Last
    comes the best of all, in case a refit does better than the weights alone can show.
    """
    trials = [_Trials(ledger, combiner, context) for ledger in ledgers]
    excess: dict[Team, float] = {}

    def size(team: Team) -> float:
        return sum(sizes[name] for name in team)

    def front(teams: Sequence[Team]) -> list[Team]:
        """Those that do better than every cheaper one."""
        kept: list[Team] = []
        for team in sorted(teams, key=lambda team: (size(team), excess[team], team)):
            if not kept or excess[team] < excess[kept[-1]] - 1e-4:
                kept.append(team)
        return kept

    tried: list[Team] = [(name,) for name in sizes]
    budget = np.inf
    while tried:
        excess |= {team: max(own.attempt(team) for own in trials) for team in tried}
        # No team need be dearer than one that passes with room to spare.
        budget = min([budget, *(size(team) for team in tried if excess[team] <= tolerance / 2)])
        growing = [team for team in front([*excess]) if team in tried and size(team) < budget]
        larger = {
            tuple(name for name in sizes if name in (*team, new))
            for team in growing[-BEAM:]
            for new in sizes
        }
        tried = sorted(team for team in larger - excess.keys() if size(team) < budget)
    for team in (best := front([*excess])):
        is_last = team == best[-1]
        if excess[team] <= tolerance or is_last:
            rivals = [other for other in excess if size(other) <= size(team)]
            allowance = max(own.optimism(rivals) for own in trials)
            if is_last or all(own.cross_fitted(team) + allowance <= tolerance for own in trials):
                yield team, allowance


def share_above(loss: float, base: float) -> float:
    if loss == base:
        return 0.0
    return (loss - base) / abs(base) if base else np.inf
