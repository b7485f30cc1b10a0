"""A fitted tree."""

from __future__ import annotations

import attrs
import numpy as np

import combinator as cb


@attrs.frozen(eq=False)
class TreeModel(cb.Model):
    """A tree whose leaves hold a value each, or class probabilities."""

    tree: cb.Forest

    def predict(self, x: cb.Features) -> cb.Floats:
        return self.tree.predict(x)

    def forest(self) -> cb.Forest:
        return self.tree

    def leaves(self, x: cb.Features) -> cb.Ints:
        return self.tree.leaves(x)[:, 0]

    def leaf_values(self) -> cb.Floats:
        """(leaves,) values, or (leaves, classes) probabilities."""
        values = self.tree.values
        return values[:, 0] if values.shape[1] == 1 else values

    def with_leaf_values(self, values: cb.Floats) -> TreeModel:
        own = np.array(values, dtype=np.float64, order="C").reshape(self.tree.values.shape)
        return TreeModel(attrs.evolve(self.tree, values=own))
