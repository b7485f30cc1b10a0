"""What each plot of the user's columns shows. None if it was given the wrong thing."""

import datetime
import numbers
from typing import Any

import numpy as np
import pandas as pd

from combinator.arrays import Floats, Ints
from combinator.errors import SpecError, brief
from combinator.evaluation.explaining.explanation import Explanation
from combinator.tools.reporting import column_drawing, wording
from combinator.tools.reporting.charts import MOST_ROWS, Chart, among, height_of

MOST_STEPS = 12


def importance(table: Any) -> Chart | None:
    if not (isinstance(table, pd.DataFrame) and {"importance", "se"} <= set(table) and len(table)):
        return None
    shown, measure = table.head(MOST_ROWS), table.attrs.get("loss", "loss")
    label = f"{wording.LOSS_NAMES.get(measure, measure)} worsens by"
    if of := table.attrs.get("metrics", {}).get(measure):
        label = f"{measure} ({wording.short(of, 40)}) worsens by"
    return Chart(
        "Importance" + among(len(shown), len(table), "largest"),
        "Each bar is how much worse the model does when the column is shuffled, with two standard "
        "errors each way. Columns that say the same share their credit.",
        lambda ax: column_drawing.importance(ax, shown, label),
        height_of(len(shown) + 1),
    )


def effect(table: Any) -> Chart | None:
    if not (isinstance(table, pd.DataFrame) and "ensemble" in table and len(table)):
        return None
    label = f"mean {_outcome(table.attrs.get('quantity', 'prediction'), table.attrs.get('of'))}"
    is_line = table.index.dtype.kind in "fiumM" and len(table) > 1 and not table.index.hasnans
    draw = column_drawing.lines if is_line else column_drawing.levels
    members = " Where members disagree, trust it less." * (table.shape[1] > 1)
    return Chart(
        f"Effect of {wording.short(table.index.name, 48)}",
        f"The {label} if every row had this value and kept its other cells.{members}",
        lambda ax: draw(ax, table, label),
        3.3 if is_line else height_of(len(table) + 2 + 2 * bool(members)),
    )


def swarm(explanation: Any) -> Chart | None:
    if not isinstance(explanation, Explanation):
        return None
    values = explanation.values.to_numpy()
    columns = _largest(np.abs(values).mean(axis=0), MOST_STEPS)
    rows = np.random.default_rng(0).permutation(len(values))  # a sorted table would show stripes
    names = [str(name) for name in explanation.values.columns[columns]]
    ranks = np.array([_ranks(explanation.data.iloc[rows, column]) for column in columns])
    label = f"contribution to the {_outcome(explanation.quantity, explanation.of)}"
    return Chart(
        "Contributions" + among(len(columns), values.shape[1], "columns"),
        "Each dot is a row, placed by what the column adds to its prediction.",
        lambda ax: column_drawing.swarm(ax, names, values[rows][:, columns].T, ranks, label),
        height_of(2 * len(columns) + 1),
    )


def waterfall(explanation: Any, row: int) -> Chart | None:
    if not isinstance(explanation, Explanation):
        return None
    count = len(explanation.values)
    if not (isinstance(row, numbers.Integral) and -count <= row < count):
        raise SpecError(f"must be a position from 0 to {count - 1}, not {brief(row)}.", "row")
    values = explanation.values.iloc[row].to_numpy()
    columns = _largest(np.abs(values), MOST_STEPS)
    steps, labels = values[columns].tolist(), explanation.values.columns
    names = [
        f"{wording.short(labels[column], 22)} = {_cell(explanation.data.iloc[row, column])}"
        for column in columns.tolist()
    ]
    if len(rest := np.delete(values, columns)) and rest.any():
        steps.append(rest.sum())
        names.append(wording.counted(len(rest), "other column"))
    base = float(np.broadcast_to(explanation.base, count)[row])
    return Chart(
        f"Row {wording.short(explanation.values.index[row], 30)}",
        "From the base, each bar adds what one column contributes, down to the prediction.",
        lambda ax: column_drawing.waterfall(
            ax, names, base, steps, _outcome(explanation.quantity, explanation.of)
        ),
        height_of(len(steps) + 4),
    )


def _outcome(quantity: str, of: Any) -> str:
    return quantity if of is None else f'{quantity} of "{wording.short(of, 20)}"'


def _largest(sizes: Floats, count: int) -> Ints:
    """Columns that add nothing are left out, unless all do."""
    return np.argsort(-sizes, kind="stable")[: min(count, max(1, int(np.count_nonzero(sizes))))]


def _ranks(cells: "pd.Series[Any]") -> Floats:
    """From 0 for the lowest to 1 for the highest; NaN for levels and missing cells."""
    if (cells := cells.infer_objects()).dtype.kind not in "fiubmM":
        return np.full(len(cells), np.nan)
    ranks = cells.rank().astype(float)
    spread = ranks.max() - ranks.min()
    return np.asarray((ranks - ranks.min()) / spread if spread else ranks * 0 + 0.5)


def _cell(cell: Any) -> str:
    if pd.isna(cell):
        return "missing"
    if isinstance(cell, numbers.Real) and not isinstance(cell, bool):
        return f"{float(cell):.6g}"
    if isinstance(cell, datetime.datetime):
        return f"{cell:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    return wording.short(cell, 16)
