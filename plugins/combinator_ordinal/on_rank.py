"""Any regressor as a learner of ordered classes."""

from collections.abc import Mapping
from typing import Annotated

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_ordinal.odds import Likelihood, probabilities
from combinator_ordinal.ordered_logit import standardised

# It keeps the slope finite where the predicted ranks separate the classes.
PENALTY = 0.1
FOLDS = 5


@attrs.frozen(eq=False)
class OnRankModel(cb.Model, cb.HasParts, cb.Exports):
    """P(class ≤ k) = expit(thresholds[k] − slope × (predicted rank − centre))."""

    model: cb.Fitted
    thresholds: cb.Floats
    slope: float
    centre: float

    def predict(self, x: cb.Features) -> cb.Floats:
        return self._probabilities(self.model.predict(x))

    def export(self, x: cb.Traced) -> cb.Floats:
        return self._probabilities(x.predict(self.model))

    def parts(self) -> Mapping[tuple[str, ...], cb.Fitted]:
        return {("learner",): self.model}

    def _probabilities(self, ranks: cb.Floats) -> cb.Floats:
        return probabilities(self.thresholds, self.slope * (ranks - self.centre))


@attrs.frozen
class OnRank(cb.Learner):
    """Fits a regressor to the ranks 0, 1, 2..., and proportional odds to what that predicts.

    The odds are learnt from predictions for training rows that the regressor was not fitted on.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        The regressor.
    held_out : float, optional
        The share of the rows that is held out, once. By default every row is, in the regressor's
        cheapest honest way.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(30)], [1] * 10 + [2] * 10 + [3] * 10
    >>> cb.Ordinal(cb.learner("on_rank", learner="linear")).fit(X, y).predict([[2], [15], [28]])
    array([1, 2, 3])
    """

    learner: cb.Learner = attrs.field(converter=cb.as_learner)
    held_out: Annotated[float, cb.Bounds(0, 1, "both")] | None = None

    @property
    def traits(self) -> cb.Traits:
        own = self.learner.traits
        passed = {name: getattr(own, name) for name in ("weights", "text", "sparse", "spreads")}
        return cb.Traits(tasks=("ordinal",), missing=True, categories=True, **passed)

    def check(self, data: cb.Data) -> None:
        with cb.located("learner"):
            cb.check(self.learner, _ranks(data))

    def fit(self, data: cb.Data, context: cb.Context) -> OnRankModel:
        context = context if self.traits.spreads else context.local()
        ranks, said = _ranks(data), np.full(len(data), np.nan)
        if splits := self._splits(data, context.child("folds")):
            # The slope is never negative, so it cannot read a target off a leave-one-out lean.
            said, model = context.hold_out(
                self.learner, ranks, "rank", share=1.0, splits=splits, row_by_row=True
            )
        else:
            model = context.fit(self.learner, ranks, "rank", share=1.0)
        return OnRankModel(model, *_link(said, data, context))

    def _splits(self, data: cb.Data, context: cb.Context) -> list[cb.Split]:
        if self.held_out is None:
            return cb.inner_splits(data, FOLDS, context)
        split = cb.hold_out_split(data, self.held_out, context)
        return [split] if split else []


def _ranks(data: cb.Data) -> cb.Data:
    return data.posed(data.y.astype(float), cb.Values())


def _link(said: cb.Floats, data: cb.Data, context: cb.Context) -> tuple[cb.Floats, float, float]:
    """The thresholds, slope and centre; those of the classes' shares if `said` tells nothing."""
    weight, is_held = data.unit_weight, ~np.isnan(said)
    if len(np.unique(data.y[is_held])) > 1:
        # A class with no held-out row would be ruled out, so one row of it stands at its own rank.
        classes, firsts = np.unique(data.y, return_index=True)
        lacking = firsts[~np.isin(classes, data.y[is_held])]
        rows = np.concatenate([np.flatnonzero(is_held), lacking])
        ranks = np.where(is_held, said, data.y.clip(np.nanmin(said), np.nanmax(said)))[rows]
        design, centre, factor = standardised(ranks[:, None], weight[rows])
        likelihood = Likelihood(design, data.y[rows], weight[rows], data.n_classes)
        thresholds, slope = likelihood.solve(PENALTY, context)
        if slope[0] > 0:
            return thresholds, float(slope[0] * factor[0]), float(centre[0])
    shares = Likelihood(np.empty((len(data), 0)), data.y, weight, data.n_classes)
    return shares.solve(0.0, context).thresholds, 0.0, 0.0
