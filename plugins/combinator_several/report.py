"""The report on a model of several targets."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_several.correction import known

MOST_SECTIONS = 8
MOST_ROWS = 30
GREY, BLUE = "#9aa3ad", "#2a6fb0"


class SeveralReport(cb.TargetReport):
    """The targets side by side, and then each one's own plots."""

    def page(self) -> cb.Page:
        result, estimators = self.estimator.fitted_result(), self.estimator.estimators_
        model, count = result.fitted.model, len(estimators)
        reports = {name: self.on(own) for name, own in estimators.items()}
        judged = {name: own for name, own in reports.items() if own.part.has_held_out}
        table = pd.DataFrame.from_dict(
            {name: _losses(model.results[name].fitted, own.record) for name, own in judged.items()},
            orient="index",
        ).rename_axis("target")
        weights = {n: w for n, own in estimators.items() if (w := getattr(own, "weights_", None))}
        charts = [_gains(table)] if judged else []
        charts += [_weights(weights)] if weights else []
        note = (
            "Losses are on held-out rows, in each target's own units. A target learns from the "
            "others' predictions only where that lowers its loss. The table gives the loss of "
            "always predicting its mean, of its own model alone, and of the final model."
        )
        sections = [cb.Section("The targets side by side", note, charts, table if judged else None)]
        shown = list(judged.items())[:MOST_SECTIONS]
        sections += [own.section(f"Target: {name}") for name, own in shown]
        cautions = []
        if len(judged) < count:
            cautions.append(
                f"{count - len(judged)} of the targets have no held-out predictions, and so no "
                "figures. Run evaluate, or use a stack with cv set: one member is enough."
            )
        if len(judged) > MOST_SECTIONS:
            cautions.append(
                f"Only the first {MOST_SECTIONS} targets have a section. For another, make the "
                "report of its entry in estimators_."
            )
        helped = f"{len(model.corrections)} of {count}"
        return cb.Page(
            f"A model of {count} targets",
            f"{self.kind.task.capitalize()} of {count} targets on {result.n_rows:,} rows",
            [cb.Figure("Targets that learn from others", helped, "judged on held-out rows")],
            cautions,
            sections if charts else (),
        )


def _losses(alone: cb.Fitted, record: cb.Record) -> dict[str, float]:
    rows = known(record.ensemble)
    y, weight, own = record.y[rows], record.weight[rows], record.ensemble[rows]
    ideal = y if own.ndim == 1 else np.eye(own.shape[1])[y.astype(np.intp)]
    constant = np.broadcast_to(np.average(ideal, axis=0, weights=weight), own.shape)
    rivals = {"mean": constant, "alone": alone.held_out.ensemble[rows], "final": own}
    return {"rows": len(rows)} | {n: record.loss.measure(y, p, weight) for n, p in rivals.items()}


def _title(title: str, count: int) -> str:
    return title + (f", first {MOST_ROWS} of {count}" if count > MOST_ROWS else "")


def _label_rows(ax: Any, names: "pd.Index[Any]") -> None:
    ax.set_yticks(range(len(names)), [name[:24] for name in names], parse_math=False)


def _gains(table: pd.DataFrame) -> cb.Chart:
    shown = table.head(MOST_ROWS)
    shares = shown[["alone", "final"]].div(shown["mean"].where(shown["mean"] > 0), axis=0)

    def draw(ax: Any) -> None:
        rows = np.arange(len(shares))
        ax.barh(rows - 0.2, shares["alone"], 0.4, color=GREY, label="alone")
        ax.barh(rows + 0.2, shares["final"], 0.4, color=BLUE, label="final")
        ax.axvline(1, color="black", linewidth=0.8, linestyle=":")
        _label_rows(ax, shares.index)
        ax.invert_yaxis()
        ax.set_xlabel("held-out loss ÷ that of the target's mean")
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)

    reading = (
        "A shorter bar is a target that is predicted better, and one that reaches the dotted line "
        "is not predicted at all. The final bar is the shorter where the other targets help."
    )
    return cb.Chart(_title("Loss by target", len(table)), reading, draw, 1.6 + 0.3 * len(shown))


def _weights(weights: Mapping[str, Mapping[str, float]]) -> cb.Chart:
    table = pd.DataFrame(weights).T.head(MOST_ROWS).fillna(0.0)
    table = table[table.abs().mean().nlargest(10).index]

    def draw(ax: Any) -> None:
        cells = table.to_numpy()
        ax.imshow(np.abs(cells), cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (row, column), weight in np.ndenumerate(cells):
            colour = "white" if abs(weight) > 0.6 else "black"
            ax.text(column, row, f"{weight:.2f}", ha="center", va="center", color=colour, size=9)
        _label_rows(ax, table.index)
        names = [name[:16] for name in table.columns]
        ax.set_xticks(range(table.shape[1]), names, rotation=35, ha="right", parse_math=False)
        ax.grid(False)

    reading = "Each target weighs the members for itself. A darker cell has more say."
    title = _title("Weights by target", len(weights))
    return cb.Chart(title, reading, draw, 1.6 + 0.3 * len(table))
