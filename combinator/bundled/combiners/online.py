"""Exponentially weighted averaging, period by period (Cesa-Bianchi and Lugosi 2006)."""

import attrs
import numpy as np

from combinator.arrays import Floats, softmax
from combinator.contracts.combiner import Combiner, CombinerTraits, HeldOut, Weighted
from combinator.contracts.context import Context
from combinator.contracts.fields import NonNegative
from combinator.data.targets import EVERY_TASK

# Rates to try, in units of 1 / (the members' mean spread in one period's loss so far).
RATES = 2.0 ** np.arange(-12, 7)
NUDGE = 1e-5


@attrs.frozen(eq=False)
class OnlineWeights(Weighted):
    """
    weights : after the last period; they serve for new rows.
    path : (periods, members), the weights that each period was combined with.
    """

    eta: float = attrs.field(kw_only=True)
    path: Floats = attrs.field(kw_only=True)


@attrs.frozen
class Online(Combiner):
    """Weights ∝ exp(−`eta` × loss so far). Without `time`, each row is a period.

    Parameters
    ----------
    eta : float, optional
        How fast the weights move. By default, each period takes the rate from a grid that has
        done best so far.
    linearised : bool, default False
        Whether to charge each member the loss's slope at the combined forecast. The weights then
        seek the best mixture, where the plain rule seeks the best member.
    """

    eta: NonNegative | None = None
    linearised: bool = False

    traits = CombinerTraits(tasks=EVERY_TASK, non_negative=True)

    def fit(self, held_out: HeldOut, context: Context) -> OnlineWeights:
        path, eta = self._follow(_History(held_out, self.linearised))
        return OnlineWeights(path[-1], eta=eta, path=path[:-1])

    def replay(self, held_out: HeldOut) -> Floats:
        history = _History(held_out, self.linearised)
        return history.forecasts(self._follow(history)[0])

    def _follow(self, history: "_History") -> tuple[Floats, float]:
        """The weights before each period and after the last, and the last rate."""
        if self.eta is not None:
            return history.path(np.full(len(history.known), self.eta)), self.eta
        apart = history.member_losses - history.member_losses.mean(axis=1, keepdims=True)
        # The standard deviation, without squaring losses that are squares already.
        spread = history.before(np.hypot.reduce(apart, axis=1) / np.sqrt(apart.shape[1]))
        unit = np.divide(history.known, spread, out=np.zeros_like(spread), where=spread > 0)
        least = np.full(len(history.known), np.inf)
        chosen = np.empty((len(least), history.member_losses.shape[1]))
        last_rate = 0.0
        for rate in RATES:
            path = history.path(rate * unit)
            so_far = history.before(history.losses(path))
            better = so_far < least - 1e-10 * np.abs(so_far)
            least[better], chosen[better] = so_far[better], path[better]
            last_rate = float(rate * unit[-1]) if better[-1] else last_rate
        return chosen, last_rate


class _History:
    """known : how many periods' outcomes are in before each period, and after the last."""

    def __init__(self, held_out: HeldOut, linearised: bool) -> None:
        self.held_out, self.linearised = held_out, linearised
        data = held_out.data
        self.weight = data.unit_weight
        time = data.origin if data.time is None else data.time
        periods, self.period = np.unique(time, return_inverse=True)
        self.known = np.r_[np.searchsorted(periods, periods - data.gap), len(periods)]
        errors, spoke = held_out.errors(), held_out.spoke
        usual = np.mean(errors, axis=1, where=spoke, keepdims=True)
        self.member_losses = self._by_member(np.where(spoke, errors, usual))
        self.so_far = self.before(self.member_losses)
        if not spoke.all():
            # While away, a member is taken to do as it has done beside the others so far.
            own, beside, missed = (
                self.before(self._by_member(part))
                for part in (errors * spoke, usual * spoke, usual * ~spoke)
            )
            ratio = np.divide(own, beside, out=np.ones_like(own), where=beside > 0)
            self.so_far = own + ratio * missed

    def path(self, eta: Floats) -> Floats:
        """The weights under a rate for each period."""
        if self.linearised:
            return self._linearised_path(eta)
        return softmax(-eta[:, None] * self.so_far)

    def forecasts(self, path: Floats) -> Floats:
        return np.asarray(np.einsum("rm...,rm->r...", self.held_out.predictions, path[self.period]))

    def losses(self, path: Floats) -> Floats:
        held_out = self.held_out
        return self._by_period(held_out.loss.errors(held_out.data.y, self.forecasts(path)))

    def before(self, by_period: Floats) -> Floats:
        """Running totals, as they are known before each period and after the last."""
        return np.insert(np.cumsum(by_period, axis=0), 0, 0, axis=0)[self.known]

    def _by_period(self, errors: Floats) -> Floats:
        return np.asarray(np.bincount(self.period, errors * self.weight), dtype=np.float64)

    def _by_member(self, errors: Floats) -> Floats:
        return np.column_stack([self._by_period(member) for member in errors.T])

    def _linearised_path(self, eta: Floats) -> Floats:
        held_out, size = self.held_out, len(self.held_out.names)
        order = np.argsort(self.period, kind="stable")
        totals, spoke = np.zeros((len(self.known), size)), held_out.spoke
        present = spoke.astype(np.float64)
        heard, missed = (self.before(self._by_member(part)) for part in (present, 1 - present))
        # The slopes where a member spoke stand for the rows that it missed, too.
        rates = eta[:, None] * (1 + missed / np.where(heard > 0, heard, np.inf))
        for period, rows in enumerate(np.split(order, np.cumsum(np.bincount(self.period))[:-1])):
            members, y = held_out.predictions[rows], held_out.data.y[rows].repeat(size, axis=0)
            weights = softmax(-rates[period] * totals[self.known[period]])
            mix = np.einsum("rm...,m->r...", members, weights)
            towards, away = (
                held_out.loss.errors(y, np.concatenate(mix[:, None] * (1 - step) + members * step))
                for step in (NUDGE, -NUDGE)
            )
            slopes = (towards - away).reshape(-1, size) / (2 * NUDGE)
            totals[period + 1] = totals[period] + self.weight[rows] @ (slopes * spoke[rows])
        return softmax(-rates * totals[self.known])
