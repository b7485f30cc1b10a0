"""The ability to run many rounds of a tree boost in one call."""

from typing import Literal

import attrs

from combinator.arrays import Array, Floats
from combinator.contracts.forests.forest import Forest
from combinator.contracts.forwarding import Ability


@attrs.frozen(eq=False)
class Descent:
    """Some rounds of the booster `gradient`, or `newton`, each with a tree per column of scores.

    y : (rows,) values, or class codes as floats.
    weight : (rows,) with a mean near 1, or None.
    scores : (columns, rows). Add `learning_rate` × each tree to them, in place, for every row.
    seeds : (rounds, columns), one for each tree.
    taken : (rounds, rows), true for the rows of each round's subsample; or None for all.
    largest_step : the limit on the size of a leaf's value.
    sketch : if given, a round has one seed and one tree, whose leaves hold a value for each of
        three or more classes. Its splits are searched on this many projections of the gradients.
    """

    loss: Literal["squared", "log"]
    newton: bool
    y: Floats
    weight: Floats | None
    scores: Floats
    seeds: Array
    taken: Array | None
    learning_rate: float
    largest_step: float
    sketch: int | None = None


class Descends(Ability, by_methods=True):
    """A refitter of trees that can boost them by itself, as the booster would have."""

    def descend(self, descent: Descent) -> Forest | None:
        """The trees one after another, not yet shrunk and with no bias.

        None declines, which it must do for all of a boost's requests or for none, even one of zero
        rounds.
        """
        raise NotImplementedError
