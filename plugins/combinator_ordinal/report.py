"""The figures and plots of ordered classes in the report."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

import combinator.plugin as cb
from combinator_ordinal.cumulative import is_below, median_class, up_to_cuts

BINS, LEAST_ROWS_IN_A_BIN = 8, 20
MOST_CUTS = 6
MOST_NUMBERED, MOST_TICKS, LONGEST_LABEL = 10, 12, 14


class OrdinalReport(cb.TargetReport):
    def subject(self, of: str) -> str:
        return f"Classification{of} into {len(self.kind.names):,} ordered classes,"

    def figures(self) -> Iterable[cb.Figure]:
        y, probabilities, weight = self.held_out
        misses = np.abs(median_class(probabilities) - y)
        one_class = median_class(np.average(self.kind.ideal(y), axis=0, weights=weight)[None])
        least = np.average(np.abs(one_class - y), weights=weight)
        meaning = f"classes off on average; one class for every row is {least:.2f} off at best"
        yield cb.Figure(
            self.label("rank error"), f"{np.average(misses, weights=weight):.2f}", meaning
        )
        exact, near = (np.average(misses <= most, weights=weight) for most in (0, 1))
        yield cb.Figure(self.label("accuracy"), f"{exact:.1%}", f"{near:.1%} are within one class")

    def charts(self) -> Mapping[str, cb.Chart | None]:
        return {
            "predicted_against_actual": cb.Chart(
                "Predicted against actual class",
                f"Each row shares out the {self.rows} rows of one class by their predicted median, "
                "in per cent. Good predictions stay near the diagonal.",
                self._draw_classes,
            ),
            "calibration": cb.Chart(
                "Calibration at each cut",
                f"Each dot is a group of {self.rows} rows: on the dashed line, the chance of lying "
                "above that class is right.",
                self._draw_calibration,
            ),
        }

    def errors(self, predictions: cb.Floats) -> cb.Floats:
        """The true rank less the expected one."""
        return self.record.y - predictions @ np.arange(predictions.shape[1])

    @property
    def _labels(self) -> list[str]:
        # A dollar sign would begin a formula.
        return [cb.text_of(name)[:LONGEST_LABEL].replace("$", r"\$") for name in self.kind.names]

    def _draw_classes(self, ax: Any) -> None:
        y, probabilities, weight = self.held_out
        count = probabilities.shape[1]
        totals = np.zeros((count, count))
        np.add.at(totals, (y.astype(np.intp), median_class(probabilities)), weight)
        shares = totals / np.maximum(totals.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        edges = np.arange(count + 1) - 0.5
        ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
        for true, said in np.argwhere(shares >= 0.005) if count <= MOST_NUMBERED else ():
            share = shares[true, said]
            colour = "white" if share > 0.55 else "black"
            ax.text(said, true, f"{100 * share:.0f}", ha="center", va="center", color=colour)
        ticks = slice(None, None, -(-count // MOST_TICKS))
        ax.set_xticks(range(count)[ticks], self._labels[ticks], rotation=30, ha="right")
        ax.set_yticks(range(count)[ticks], self._labels[ticks])
        ax.set(xlabel="predicted class", ylabel="actual class")
        ax.grid(False)

    def _draw_calibration(self, ax: Any) -> None:
        y, probabilities, weight = self.held_out
        said = 1 - up_to_cuts(probabilities)
        seen, count = (
            1 - is_below(y, said.shape[1]),
            np.clip(len(y) // LEAST_ROWS_IN_A_BIN, 1, BINS),
        )
        ax.plot([0, 1], [0, 1], "--", color="grey", linewidth=1)
        for cut in np.sort(np.argsort(-seen.var(axis=0))[:MOST_CUTS]):
            bins = np.array_split(np.argsort(said[:, cut], kind="stable"), count)
            means = (
                [np.average(own[rows, cut], weights=weight[rows]) for rows in bins]
                for own in (said, seen)
            )
            ax.plot(*means, "o-", markersize=3, linewidth=1, label=f"above {self._labels[cut]}")
        ax.set(xlabel="predicted chance", ylabel="share of rows")
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(frameon=False)
