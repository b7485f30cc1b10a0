"""One tree as a model."""

from typing import Self

import attrs
import numpy as np

from combinator.arrays import Floats, Ints
from combinator.contracts.forests.forest import Forest
from combinator.contracts.learner import Model
from combinator.data.features import Features


@attrs.frozen(eq=False)
class TreeModel(Model):
    """A tree whose leaves hold a value each, or class probabilities."""

    tree: Forest

    def predict(self, x: Features) -> Floats:
        return self.tree.predict(x)

    def forest(self) -> Forest:
        return self.tree

    def leaves(self, x: Features) -> Ints:
        return self.tree.leaves(x)[:, 0]

    def leaf_values(self) -> Floats:
        """(leaves,) values, or (leaves, classes) probabilities."""
        values = self.tree.values
        return values[:, 0] if values.shape[1] == 1 else values

    def with_leaf_values(self, values: Floats) -> Self:
        own = np.array(values, dtype=np.float64, order="C").reshape(self.tree.values.shape)
        return attrs.evolve(self, tree=attrs.evolve(self.tree, values=own))
