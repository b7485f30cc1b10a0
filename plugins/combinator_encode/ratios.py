"""Ratios and differences of the columns of numbers that move together."""

import attrs
import numpy as np
import pandas as pd

from combinator.plugin import Change, Count, Features, Floats, Ints, Traced, Wrapper

# The pairs are chosen among so many columns, on so many rows.
MOST_COLUMNS, MOST_ROWS = 200, 5_000
FEWEST_VALUES = 5
# No column is in more pairs, so that one family of like columns does not take them all.
MOST_USES = 4
LARGEST = 1e30


@attrs.frozen
class Ratios(Wrapper):
    """Adds ratios and differences of columns of numbers, which a tree can only approach in steps.

    It takes the pairs of columns whose ranks are most correlated, since what sets those apart is
    the hardest to see. Each pair gains the difference of its standardised columns, or their sum if
    they move against each other. If neither is ever negative it also gains `a / (a + b)`, with
    each in units of its mean: that orders the rows as `a / b` does, and is bounded. Units do not
    matter, and the target is not read, so the learner keeps its shortcuts.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on the wider table.
    pairs : int, default 12
        The most pairs of columns. Each adds one column or two.

    Examples
    --------
    >>> import numpy as np
    >>> import combinator as cb
    >>> X = np.random.default_rng(0).uniform(1, 9, (200, 2))
    >>> is_wide = X[:, 0] / X[:, 1] > 2
    >>> cb.Classifier(cb.learner("ratios", learner="stump")).fit(X, is_wide).score(X, is_wide)
    1.0
    """

    pairs: Count = 12

    def survey(self, x: Features) -> Change:
        return x.prepared(("ratios", self.pairs), lambda x: _contrasts(x, self.pairs))


@attrs.frozen(eq=False)
class Contrasts(Change):
    """
    pairs : (pairs, 2) the positions of the columns.
    centres, spreads : (pairs, 2); a negative spread turns the difference into a sum.
    divided : the pairs that have a ratio too.
    """

    stored_name = "combinator.Contrasts"

    pairs: Ints
    centres: Floats
    spreads: Floats
    divided: Ints

    def features(self, x: Features) -> Features:
        if not len(self.pairs):
            return x
        both = [(x.names[a], x.names[b]) for a, b in self.pairs.tolist()]
        signs = np.where(self.spreads[:, 1] > 0, "-", "+")
        names = [f"{a} {sign} {b}" for (a, b), sign in zip(both, signs, strict=True)]
        names += [" / ".join(both[pair]) for pair in self.divided]
        names = [name + " (added)" * (name in x.names) for name in names]
        added = x.by_blocks(lambda block: self._added(block.values))
        return x.beside(Features.of(added, names))

    def export_features(self, x: Traced) -> Floats:
        return np.hstack([x.values, self._added(x.values)]) if len(self.pairs) else x.values

    def column_sources(self, x: Features) -> list[int | None]:
        return [*range(len(x.columns)), *[None] * (len(self.pairs) + len(self.divided))]

    def _added(self, values: Floats) -> Floats:
        def scaled(pairs: Ints, centres: Floats | float, units: Floats, least: float) -> Floats:
            with np.errstate(over="ignore"):
                return np.clip((values[:, pairs] - centres) / units, least, LARGEST)

        sides = zip(self.pairs.T, self.centres.T, self.spreads.T, strict=True)
        a, b = (scaled(*side, -LARGEST) for side in sides)
        added = [a - b]
        if len(self.divided):
            own = zip(self.pairs[self.divided].T, self.centres[self.divided].T, strict=True)
            a, b = (scaled(pairs, 0.0, means, 1 / LARGEST) for pairs, means in own)
            added.append(a / (a + b))
        # Rounded, or columns that differ only in units would leave noise to be scaled up.
        return np.hstack(added).round(9)


def _contrasts(x: Features, most: int) -> Contrasts:
    numbers = [p for p, column in enumerate(x.columns) if column.kind in ("number", "duration")]
    rows = np.random.default_rng(0).permutation(len(x))[:MOST_ROWS]
    cells = pd.DataFrame(x.take(rows).values[:, numbers], columns=numbers)
    distinct = cells.nunique().sort_values(ascending=False, kind="stable")[:MOST_COLUMNS]
    cells = cells[sorted(distinct.index[distinct >= FEWEST_VALUES])]
    correlations = cells.rank().corr().fillna(0.0).to_numpy().round(9)
    first, second = np.triu_indices(len(correlations), 1)
    chosen: list[list[int]] = []
    uses = np.zeros(len(correlations), np.intp)
    for at in np.argsort(-np.abs(correlations[first, second]), kind="stable"):
        pair = [first[at], second[at]]
        if len(chosen) < most and uses[pair].max() < MOST_USES:
            chosen.append(pair)
            uses[pair] += 1
    pairs = np.array(chosen, np.intp).reshape(-1, 2)
    sizes = cells.abs().max()  # squares must not overflow
    centres, spreads = (
        (own * sizes).to_numpy(float)[pairs]
        for own in ((cells / sizes).mean(), (cells / sizes).std())
    )
    spreads[:, 1] *= np.where(correlations[pairs[:, 0], pairs[:, 1]] < 0, -1, 1)
    divided = np.flatnonzero((cells.min().to_numpy(float)[pairs] >= 0).all(axis=1))
    return Contrasts(cells.columns.to_numpy(np.intp)[pairs], centres, spreads, divided)
