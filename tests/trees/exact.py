"""A slow splitter that tries every split, and a slow walk down a forest."""

import itertools

import numpy as np


def candidates(cells, is_category):
    """Every way to send some rows left."""
    missing = np.isnan(cells)
    distinct = np.unique(cells[~missing])
    if is_category:
        for size in range(1, len(distinct) + 1):
            for subset in itertools.combinations(distinct, size):
                yield np.isin(cells, subset)
    else:
        for value in distinct:
            yield cells <= value
            if missing.any():
                yield (cells <= value) | missing


class Splitter:
    def __init__(self, data, min_leaf=1, l2=0.0, toward_mean=True):
        self.data, self.min_leaf, self.l2 = data, min_leaf, l2
        self.weight = data.unit_weight
        targets = np.eye(data.n_classes)[data.y] if data.n_classes else data.y[:, None]
        self.centre = np.average(targets, axis=0, weights=self.weight) * toward_mean
        self.sums = self.weight[:, None] * (targets - self.centre)

    def value(self, rows):
        return self.centre + self.sums[rows].sum(axis=0) / (self.weight[rows].sum() + self.l2)

    def worth(self, rows):
        return (self.sums[rows].sum(axis=0) ** 2).sum() / (self.weight[rows].sum() + self.l2)

    def gain(self, rows, left):
        return self.worth(rows[left]) + self.worth(rows[~left]) - self.worth(rows)

    def best(self, rows):
        """The greatest gain and the rows that it sends left, or None if there is no split."""
        if np.ptp(self.data.y[rows]) == 0:
            return None
        splits = [
            (self.gain(rows, left), left)
            for cells, levels in zip(
                self.data.x.values[rows].T, self.data.x.categories, strict=True
            )
            for left in candidates(cells, levels is not None)
            if min(left.sum(), (~left).sum()) >= self.min_leaf
        ]
        best = max(splits, key=lambda split: split[0], default=None)
        return best if best and (self.l2 == 0 or best[0] > 0) else None

    def best_first(self, max_leaves):
        """Predictions for the training rows."""
        everyone = np.arange(len(self.data))
        leaves = [(everyone, self.best(everyone))]
        while len(leaves) < max_leaves:
            leaves.sort(key=lambda leaf: leaf[1][0] if leaf[1] else -np.inf)
            rows, (_, left) = leaves.pop()
            leaves += [(part, self.best(part)) for part in (rows[left], rows[~left])]
        predictions = np.empty_like(self.sums)
        for rows, _ in leaves:
            predictions[rows] = self.value(rows)
        return predictions.squeeze()


def next_place(forest, place, row):
    left, right, missing, column, level_set = forest.splits[place]
    if np.isnan(row[column]):
        return missing
    if level_set < 0:
        return left if row[column] <= forest.thresholds[place] else right
    listed = np.flatnonzero(np.unpackbits(forest.level_sets[level_set], bitorder="little"))
    return left if row[column] in listed else right


def walk(forest, matrix):
    """(rows, trees) leaves and (rows, scores) scores."""
    leaves = np.empty((len(matrix), len(forest.roots)), int)
    scores = np.tile(forest.bias, (len(matrix), 1))
    for position, row in enumerate(matrix):
        for tree, (place, output) in enumerate(zip(forest.roots, forest.outputs, strict=True)):
            while place >= 0:
                place = next_place(forest, place, row)
            leaves[position, tree] = ~place
            scores[position, output : output + forest.values.shape[1]] += forest.values[~place]
    return leaves, scores
