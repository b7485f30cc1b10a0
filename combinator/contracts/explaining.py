"""The ability of a model to split its predictions among the columns exactly."""

from combinator.arrays import Floats, Ints
from combinator.contracts.forwarding import Ability, forwarded
from combinator.data.features import Features


@forwarded(lost_by=["anything"])
class Explains(Ability):
    """A model that knows its interventional Shapley values. A `HasForest` needs nothing more."""

    def contributions(self, x: Features, background: Features, sources: Ints) -> Floats | None:
        """(rows, columns) values, or (rows, columns, classes); None to be sampled instead.

        sources : (columns,) the user's column that each was made from. Columns of one source
            enter and leave together, and their value may be put on any of them.
        """
        raise NotImplementedError


class Additive(Explains):
    """A model that is a constant plus one function of each column, and so `Explains` itself."""

    def by_column(self, x: Features) -> Floats | None:
        """(rows, columns) those functions, or (rows, columns, classes); None if it has none."""
        raise NotImplementedError

    def contributions(self, x: Features, background: Features, sources: Ints) -> Floats | None:
        own, others = self.by_column(x), self.by_column(background)
        return None if own is None or others is None else own - others.mean(axis=0)
