"""The ability to fit many draws of a bag in one call."""

from collections.abc import Sequence

import attrs

from combinator.arrays import Floats, Ints
from combinator.contracts.forwarding import Ability
from combinator.contracts.learner import Model
from combinator.data.dataset import Problem


@attrs.frozen(eq=False)
class Draws:
    """Some bootstrap draws of one problem.

    counts : (draws, rows), each of which takes the place of the problem's own.
    seeds : (draws,)
    predict : whether the rows that a draw left out are to be predicted.
    """

    problem: Problem
    counts: Ints
    seeds: Ints
    predict: bool


@attrs.frozen(eq=False)
class DrawsFit:
    """A model for each draw, and its predictions for the rows that it left out.

    predictions : draw after draw, with the rows in order; empty unless they were asked for.
    """

    models: Sequence[Model]
    predictions: Floats


class FitsDraws(Ability, by_methods=True):
    """A refitter that fits many draws faster than one at a time, and to the same models."""

    def fit_draws(self, draws: Draws) -> DrawsFit | None:
        """None declines."""
        raise NotImplementedError
