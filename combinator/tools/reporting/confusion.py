"""The held-out rows by their true class and by the class that `predict` would give them."""

from typing import NamedTuple

import numpy as np

from combinator.arrays import Array, Floats
from combinator.ensembles.record import Record
from combinator.estimators.costs import decisions
from combinator.evaluation.inference import clustered_mean
from combinator.tools.reporting import scores, wording

MOST_CLASSES = 12


class Confusion(NamedTuple):
    """
    counts : (true, predicted), in weights that average 1.
    is_informative : its accuracy beats the commonest class's by more than two standard errors.
    """

    classes: Array
    counts: Floats
    costs: Floats | None
    is_informative: bool

    @classmethod
    def of(cls, record: Record, classes: Array, costs: Floats | None) -> "Confusion":
        y, predicted, weight = scores.held_out(record)
        true, said = y.astype(np.intp), decisions(predicted, costs)
        counts = np.zeros((len(classes), len(classes)))
        np.add.at(counts, (true, said), weight / weight.mean())
        gains = 1.0 * (said == true) - (true == counts.sum(axis=1).argmax())
        gain = clustered_mean(gains, weight, scores.clusters(record))
        return cls(classes, counts, costs, gain.mean > 2 * gain.difference_se)

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    @property
    def commonest(self) -> float:
        """The accuracy of always naming the commonest class."""
        return float(self.counts.sum(axis=1).max() / self.counts.sum())

    def mean_costs(self, costs: Floats) -> tuple[float, float]:
        """A row's, and the least that naming one class for every row would cost."""
        shares = self.counts / self.counts.sum()
        return float((shares * costs).sum()), float((shares.sum(axis=1) @ costs).min())

    @property
    def is_cut(self) -> bool:
        return len(self.classes) > MOST_CLASSES

    @property
    def headings(self) -> list[str]:
        names = [f"Predicted {wording.short(self.classes[code], 20)}" for code in self._shown]
        return ["True class", *names, "Share found"]

    @property
    def rows(self) -> list[list[str]]:
        places = 0 if np.allclose(self.counts, self.counts.round()) else 1
        return [
            [
                wording.short(self.classes[code], 40),
                *(f"{count:,.{places}f}" for count in counts[self._shown]),
                f"{counts[code] / counts.sum():.1%}" if counts.any() else "",
            ]
            for code, counts in zip(self._shown, self.counts[self._shown], strict=True)
        ]

    @property
    def _shown(self) -> Array:
        return np.sort(np.argsort(-self.counts.sum(axis=1), kind="stable")[:MOST_CLASSES])
