"""How much wider a standard error is because the folds share their training rows.

Each row has a say in the fits that predict the others, and they in its own. That correlates the
losses of different folds, and adds to the variance of their mean at most the part of a loss's
variance that comes from the luck of its fit. This part is measured by setting each row's loss
beside its loss under the fits that other folds' stacks made without it.
"""

from functools import cache

import numpy as np

from combinator.arrays import Floats, known_rows
from combinator.contracts.loss import Loss
from combinator.evaluation.inference import clustered_mean
from combinator.evaluation.outer_folds import FoldPredictions, InnerPredictions

# A stack's own folds lack about this share of its rows, which also moves their predictions.
LEFT_OUT_INSIDE = 0.1
# Of that bound, this much is added. Simulated lines and nearest neighbours reach from none to most.
SHARED = 0.5


class Instability:
    """`of_loss` and `of_difference` give the factor for a rival's standard error, 1 or more."""

    def __init__(self, judged: FoldPredictions, loss: Loss, errors: dict[str, Floats]) -> None:
        """errors : by rival, for each row of the data."""
        self._data, self._outer = judged.data, errors
        self._folds = [(fold, _errors(fold, judged, loss)) for fold in judged.inner]
        self.of_loss, self.of_difference = cache(self._of_loss), cache(self._of_difference)

    def _of_loss(self, name: str) -> float:
        return self._factor({self._known(name): 1.0})

    def _of_difference(self, name: str) -> float:
        base = self._known("ensemble")
        return 1.0 if name in (base, "ensemble") else self._factor({name: 1.0, base: -1.0})

    def _known(self, name: str) -> str:
        """The plain mean stands in for an ensemble that is no mixture of its members."""
        return name if all(name in errors for _, errors in self._folds) else "(mean)"

    def _factor(self, signs: dict[str, float]) -> float:
        shares = []
        for fold, errors in self._folds:
            if signs.keys() <= errors.keys() & self._outer.keys():
                outer = sum(sign * self._outer[name][fold.rows] for name, sign in signs.items())
                moved = sum(sign * errors[name] for name, sign in signs.items()) - outer
                if (rows := ~np.isnan(moved)).any():
                    weight, units = self._data.unit_weight[fold.rows], self._data.units[fold.rows]
                    part, whole = (
                        clustered_mean(np.asarray(each)[rows], weight[rows], units[rows]).se
                        for each in (moved, outer)
                    )
                    # Two fits that differ in this share of their rows differ by twice that share
                    # of the variance of either.
                    if whole > 0:
                        shares.append((part / whole) ** 2 / (2 * fold.held_share + LEFT_OUT_INSIDE))
        return float(np.sqrt(1 + SHARED * min(1.0, float(np.mean(shares))))) if shares else 1.0


def _errors(fold: InnerPredictions, judged: FoldPredictions, loss: Loss) -> dict[str, Floats]:
    found = {}
    for name, predictions in fold.predictions.items():
        known, found[name] = known_rows(predictions), np.full(len(fold.rows), np.nan)
        found[name][known] = loss.errors(judged.data.y[fold.rows[known]], predictions[known])
    return found
