"""The report's part on quantile forecasts."""

from collections.abc import Iterable, Mapping

import numpy as np

from combinator.arrays import Floats
from combinator.tools.reporting import drawing
from combinator.tools.reporting.charts import Chart
from combinator.tools.reporting.headline import Figure
from combinator.tools.reporting.kinds import TargetReport


class QuantilesReport(TargetReport):
    def subject(self, of: str) -> str:
        return f"Quantiles{of} at {len(self.kind.names):,} level(s),"

    def figures(self) -> Iterable[Figure]:
        """The coverage of the central intervals that are nearest to 50% and to 90%."""
        y, quantiles, weight = self.held_out
        levels = np.array(self.kind.names)
        pairs = {
            levels[high] - levels[low]: (low, high)
            for low, high in np.argwhere(np.isclose(levels[:, None] + levels, 1))
            if low < high
        }
        nearest = {min(pairs, key=lambda own: abs(own - aim)) for aim in (0.5, 0.9) if pairs}
        for level in sorted(nearest):
            low, high = quantiles[:, pairs[level]].T
            share = np.average((low <= y) & (y <= high), weights=weight)
            meaning = f"the share of {self.rows} rows inside it"
            yield Figure(f"Coverage of the {100 * level:.3g}% interval", f"{share:.1%}", meaning)

    def charts(self) -> Mapping[str, Chart | None]:
        y, quantiles, weight = self.held_out
        shares = np.average(y[:, None] <= quantiles, axis=0, weights=weight)

        def draw(ax: drawing.Axes) -> None:
            ax.plot(self.kind.names, shares, color=drawing.ORANGE, marker="o", markersize=3)
            ax.plot([0, 1], [0, 1], color=drawing.GREY, linewidth=1, linestyle="--")
            drawing.plain(ax, "level", "share of outcomes at or below the quantile")

        reading = (
            f"Each dot is a level of the {self.rows} forecasts. A line that is flatter than the "
            "dashed one means that they are too narrow, and one below it that they are too low."
        )
        return {"calibration": Chart("Calibration of the quantiles", reading, draw)}

    def errors(self, predictions: Floats) -> Floats:
        """Of the quantile that is nearest to the median."""
        middle = np.abs(np.array(self.kind.names) - 0.5).argmin()
        return self.record.y - predictions[:, middle]
