"""The part of the report that is about survival curves."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

import combinator.plugin as cb
from combinator_survival.brier import LEAST_OBSERVED
from combinator_survival.concordance import Concordance
from combinator_survival.curves import risk_of
from combinator_survival.kaplan_meier import surviving, uncensored
from combinator_survival.target import Durations

GREY, RULE = "#66717e", "#e3e7eb"
COLOURS = {"low risk": "#2b6a9b", "middle risk": "#b8901a", "high risk": "#c8571b"}
# A Kaplan-Meier curve is drawn only while this many of its rows are still at risk.
FEWEST_AT_RISK = 5


class SurvivalReport(cb.TargetReport):
    def figures(self) -> Iterable[cb.Figure]:
        if not np.isnan(found := Concordance().measure(*self.held_out)):
            meaning = "chance gets 0.5, and a perfect order of the events 1"
            yield cb.Figure(self.label("concordance"), f"{found:.3f}", meaning)

    def charts(self) -> Mapping[str, cb.Chart | None]:
        return {
            "calibration": cb.Chart(
                "Predicted and observed survival",
                f"The {self.rows} rows are split in thirds by their risk. Each dashed line is a "
                "third's mean prediction, and should follow its solid Kaplan-Meier curve.",
                self._draw_risk_groups,
            ),
            "brier": cb.Chart(
                "Brier score over time",
                f"The squared error on the {self.rows} rows, allowing for censoring: the further "
                "below the dashed line, the more the columns tell about that time.",
                self._draw_brier,
            ),
        }

    @cached_property
    def _times(self) -> cb.Floats:
        return np.asarray(self.kind.names, dtype=np.float64)

    def _draw_risk_groups(self, ax: Any) -> None:
        assert isinstance(self.kind, Durations)
        y, curves, weight = self.held_out
        order = np.argsort(risk_of(curves), kind="stable")
        thirds = (3 * (np.cumsum(weight[order]) - weight[order] / 2) / weight.sum()).astype(int)
        for third, (name, colour) in enumerate(COLOURS.items()):
            if not len(rows := order[thirds == third]):
                continue
            end = np.sort(y[rows, 0])[-min(FEWEST_AT_RISK, len(rows))]
            times = np.linspace(0, end, 400)
            observed = surviving(y[rows], weight[rows]).at(times)
            ax.step(times, observed, where="post", color=colour, lw=1.4, label=name)
            mean = np.average(curves[rows], axis=0, weights=weight[rows])
            predicted = self.kind.timeline.survival(mean[None], times)[0]
            ax.step(times, predicted, where="post", color=colour, lw=1.1, ls="--")
        ax.set_ylim(top=1.005)
        self._finish(ax, "share without the event")

    def _draw_brier(self, ax: Any) -> None:
        y, curves, weight = self.held_out
        observed = uncensored(y, weight)
        before = observed.before(self._times)
        shown = (before >= min(LEAST_OBSERVED, before[0])) & (self._times < y[:, 0].max())
        times = self._times[shown]
        is_alive = y[:, :1] > times
        chance = np.where(is_alive, observed.at(times), observed.before(y[:, :1]))
        known = np.where(is_alive, 1.0, y[:, 1:]) / np.where(chance > 0, chance, np.inf)
        lines = (
            ("this model", curves[:, shown], {"color": COLOURS["high risk"], "lw": 1.8}),
            ("one curve for all rows", surviving(y, weight).at(times), {"color": GREY, "ls": "--"}),
        )
        for name, predicted, style in lines:
            scores = np.average(known * (predicted - is_alive) ** 2, axis=0, weights=weight)
            ax.plot(times, scores, label=name, marker="o" if len(times) < 15 else "", ms=3, **style)
        ax.set_ylim(bottom=0)
        self._finish(ax, "Brier score")

    def _finish(self, ax: Any, label: str) -> None:
        named = self.estimator.fitted_result().target_columns
        ax.set_xlabel(f"time ({named[0][:30]})" if named else "time", parse_math=False)
        ax.set_ylabel(label)
        ax.set_xlim(left=0)
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(color=RULE, lw=0.6)
        ax.legend(frameon=False)
