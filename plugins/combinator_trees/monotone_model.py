"""A tree that stays monotone when a booster sets its leaves anew."""

from typing import Self

import attrs
import numpy as np

import combinator.plugin as cb


@attrs.frozen(eq=False)
class MonotoneTreeModel(cb.TreeModel):
    """
    directions : (columns,) 1 where the prediction never falls, -1 where it never rises, else 0.
    leaf_weights : (leaves,) the weight of the rows that each was fitted on.
    """

    directions: cb.Ints
    leaf_weights: cb.Floats

    def with_leaf_values(self, values: cb.Floats) -> Self:
        """Where these values would break the order of a split, its two sides meet in between."""
        values, splits = np.array(values, np.float64).ravel(), self.tree.splits.tolist()
        under = {~leaf: np.array([leaf]) for leaf in range(len(values))}
        for number, (left, right, *_) in reversed(list(enumerate(splits))):
            under[number] = np.concatenate([under[left], under[right]])
        for (left, right, _, column, _), cut in zip(splits, self.tree.thresholds, strict=True):
            if not self.directions[column] or cut == np.inf:  # that parts only the missing values
                continue
            lower, upper = (under[left], under[right])[:: self.directions[column]]
            if values[lower].max() > values[upper].min():
                middle = _meeting_point(values, self.leaf_weights, lower, upper)
                values[lower] = np.minimum(values[lower], middle)
                values[upper] = np.maximum(values[upper], middle)
        return super().with_leaf_values(values)


def _meeting_point(values: cb.Floats, weights: cb.Floats, lower: cb.Ints, upper: cb.Ints) -> float:
    """The bound between two sets of leaves that moves them least, by weighted squares.

    There, the lower leaves above it pull as hard as the upper leaves below it.
    """
    leaves = np.concatenate([lower, upper])
    order = np.argsort(values[leaves])
    points, mass, is_upper = values[leaves[order]], weights[leaves[order]], order >= len(lower)
    gaps = np.diff(points)
    down = np.cumsum(gaps * np.cumsum(mass * is_upper)[:-1])
    up = np.cumsum(gaps[::-1] * np.cumsum((mass * ~is_upper)[::-1])[:-1])[::-1]
    found = np.interp(0.0, np.append(0.0, down) - np.append(up, 0.0), points)
    return float(np.clip(found, points[0], points[-1]))
