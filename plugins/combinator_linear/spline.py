"""The learner `spline`."""

from typing import Annotated

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_linear.basis_learner import BasisLearner, PositivePenalty
from combinator_linear.terms import WIDEST, Knots, Terms

MOST_WAVES = 12
# The standard deviation of the straight line.
SLOPE = 0.5
# Wave j has height WAVE / j^DECAY, so its penalty grows as j^(2 DECAY): a roughness penalty.
WAVE = 1.5
DECAY = 1.25
# By the number of classes, with 0 for values.
SIZES = {0: 320, 2: 160}
SIZE_FOR_MANY_CLASSES = 96


@attrs.frozen
class Spline(BasisLearner):
    """A sum of one smooth curve for each column of numbers and one step for each level.

    Parameters
    ----------
    penalty : float or "auto", default "auto"
        One penalty, above 0, on roughness, slopes and steps. "auto" chooses it as `linear` does.
    size : int, optional
        The most basis functions. By default 320 for values, 160 for two classes and 96 for more.
    loss : Loss or str, optional
        "poisson", "gamma" or "tweedie" makes it a generalised linear model under a log link.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(-20, 21)], [x**2 for x in range(-20, 21)]
    >>> cb.Regressor("spline").fit(X, y).score(X, y) > 0.99
    True
    """

    penalty: PositivePenalty = "auto"
    size: Annotated[int, cb.Bounds(1, WIDEST)] | None = None
    loss: cb.Loss | None = attrs.field(default=None, kw_only=True)

    least_penalty = 0.01

    def basis(self, x: cb.Features, n_classes: int) -> Terms:
        return Terms.of(x, _shapes, self.size or SIZES.get(n_classes, SIZE_FOR_MANY_CLASSES))

    def restore_basis(self, state: cb.State) -> Terms:
        return Terms.restore(state)


def _shapes(knots: Knots) -> cb.Floats:
    """A straight line, and cosines that bend most quickly where the rows are densest."""
    orders = np.arange(1, min(MOST_WAVES, knots.n_distinct - 1) + 1)
    angles = np.pi * np.outer((knots.position + knots.rank) / 2, orders)
    waves = WAVE * np.cos(angles) / orders**DECAY
    return np.column_stack([SLOPE * knots.standardise(knots.position), waves])
