"""Metropolis chains over logistic regressions.

A fit is dear, so a move is proposed as often as score and Wald statistics say that it would be
accepted (Zanella 2020). Those guesses set only the speed: exact scores decide each move.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

import combinator.plugin as cb
from combinator_linear.bma.logistic.newton import Logit
from combinator_linear.bma.logistic.subsets import Fit, Subsets

SWAP_SHARE = 0.25
# This share of the proposals ignores the guesses, which are poor under separation.
BLIND_SHARE = 0.05
BURN_IN_SHARE = 0.1
MOST_STARTING = 5
MOST_REMEMBERED_MOVES = 2**23
TINY = 1e-9


class Stop(NamedTuple):
    """A model, with the chance of proposing each flip, and each swap as (inside, outside)."""

    fit: Fit
    flips: cb.Floats
    swaps: cb.Floats


class Sampler:
    """`fits` holds every model that was tried, by the bytes of its mask."""

    def __init__(self, subsets: Subsets) -> None:
        self.subsets, self.space = subsets, subsets.space
        self.fits: dict[bytes, Fit] = {}
        self._stops: dict[bytes, Stop] = {}
        self._n_moves = 0
        self._squares = np.square(subsets.columns)
        count = len(self.space.widths)
        self._owners = np.repeat(
            np.arange(-1, count), np.r_[self.space.starts[0] + 1, self.space.widths]
        )
        self._log_odds = self.space.log_odds if len(self.space.log_odds) else np.zeros(count)
        self._effects: cb.Floats = np.ones(len(subsets.columns))
        if discount := subsets.discount:
            squares = np.square(discount.loadings)
            self._effects = discount.effects @ squares / squares.sum(axis=0)

    def visits(self, steps: int, context: cb.Context) -> Counter[bytes]:
        """How many steps of one chain ended at each model."""
        rng, count = context.rng(), len(self.space.widths)
        model = rng.random(count) < min(MOST_STARTING / count, 0.5)
        here = self._stop(model, None) or self._stop(np.zeros(count, bool), None)
        assert here is not None
        burn_in, visits = max(int(BURN_IN_SHARE * steps), 2 * count), Counter[bytes]()
        for step in range(-burn_in, steps):
            context.report((burn_in + step) / (burn_in + steps))
            here = self._step(here, *rng.random(3))
            if step >= 0:
                visits[here.fit.model.tobytes()] += 1
        return visits

    def _step(self, here: Stop, kind: float, choice: float, verdict: float) -> Stop:
        is_swap, model = kind < SWAP_SHARE, here.fit.model.copy()
        chances = (here.swaps if is_swap else here.flips).ravel()
        if not len(chances):
            return here
        move = min(int(chances.cumsum().searchsorted(choice)), len(chances) - 1)
        old = new = move
        if is_swap:
            row, column = divmod(move, here.swaps.shape[1])
            old, new = np.flatnonzero(model)[row], np.flatnonzero(~model)[column]
        model[[old, new]] = ~model[[old, new]]
        if (there := self._stop(model, here.fit)) is None:
            return here
        back = (
            there.swaps[model[:new].sum(), old - model[:old].sum()]
            if is_swap
            else there.flips[move]
        )
        gain = there.fit.score - here.fit.score + np.log(back / chances[move])
        return there if verdict < np.exp(min(gain, 0)) else here

    def _stop(self, model: cb.Array, near: Fit | None) -> Stop | None:
        if (key := model.tobytes()) not in self._stops:
            if (found := self.subsets.fit(model, near)) is None:
                return None
            if self._n_moves > MOST_REMEMBERED_MOVES:
                self._stops, self._n_moves = {}, 0
            fit = self.fits.setdefault(key, found[0])
            stop = self._stops[key] = Stop(fit, *map(_chances, self._gains(*found)))
            self._n_moves += stop.flips.size + stop.swaps.size
        return self._stops[key]

    def _gains(self, fit: Fit, found: Logit) -> tuple[cb.Floats, cb.Floats]:
        """Guesses at what each flip and swap adds to the score, one regressor at a time."""
        own, space, model = self.subsets, self.space, fit.model
        information = own.weight * found.chances * (1 - found.chances)
        products = (own.columns[fit.inside] * information) @ own.columns.T
        slopes = found.covariance @ products
        left = np.maximum(self._squares @ information - np.vecdot(slopes.T, products.T), 0) + TINY
        pulls = own.columns @ (own.weight * (own.y - found.chances))
        precision = 1 / found.covariance.diagonal()
        shrinkage = max(fit.shrinkage, 0.5)
        cost = np.log(space.n_rows) if shrinkage == 1 else -np.log1p(-shrinkage)

        def gains(statistics: cb.Floats, effects: cb.Floats) -> cb.Floats:
            return np.asarray((shrinkage * statistics / effects - cost) / 2)

        owned = self._owners[fit.inside] == np.flatnonzero(model)[:, None]
        firsts, size = space.starts[:-1] + 1, len(owned)
        lost = owned @ gains(found.coefficients**2 * precision, self._effects[fit.inside])
        lost += self._log_odds[model]
        flips = np.add.reduceat(gains(pulls**2 / left, self._effects), firsts) + self._log_odds
        flips += space.log_prior[min(size + 1, len(model))] - space.log_prior[size]
        flips[model] = space.log_prior[size - 1] - space.log_prior[size] - lost
        pulls = pulls + (owned * found.coefficients * precision) @ slopes
        left = left + (owned * precision) @ slopes**2
        swaps = np.add.reduceat(gains(pulls**2 / left, self._effects), firsts, axis=1)
        return flips, (swaps + self._log_odds - lost[:, None])[:, ~model]


def _chances(gains: cb.Floats) -> cb.Floats:
    accepted = np.exp(np.clip(gains, -50, 0))
    return np.asarray(
        (1 - BLIND_SHARE) * accepted / accepted.sum() + BLIND_SHARE / max(gains.size, 1)
    )
