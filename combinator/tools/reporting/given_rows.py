"""The sections that lead the page when it is given rows: how the model does on those."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from combinator.bundled.losses.choosing import loss_for, own_loss
from combinator.bundled.metrics.choosing import stated_levels
from combinator.data import vectors
from combinator.data.source import Source, rows_of
from combinator.ensembles.record import Record
from combinator.estimators.base import Estimator
from combinator.estimators.frames import index_of
from combinator.evaluation.leaderboard import leaderboard
from combinator.evaluation.scored_rows import scored_rows
from combinator.tools.reporting import charts, wording
from combinator.tools.reporting.confusion import Confusion
from combinator.tools.reporting.headline import Figure
from combinator.tools.reporting.own_page import Section
from combinator.tools.reporting.seen_rows import count_seen

if TYPE_CHECKING:
    from combinator.tools.reporting.kinds import TargetReport

HEADING = "How it does on the given rows"
UNSURE = (
    "The model cannot tell whether it was fitted on these rows. If so, these figures flatter it."
)
COLUMNS = {
    "weight": "Weight",
    "loss": "Loss",
    "difference": "Excess",
    "difference_se": "Standard error",
}
RIVALS = {"(mean)": "(equal weights)"}


def by_target(model: Estimator, X: Any, y: Any) -> Iterator[tuple[str, Estimator, Any, Any]]:
    """Of several targets, each one's name, estimator, and the rows in which it is known."""
    stand_in, source = model.stand_in(), Source(X)
    assert stand_in is not None
    estimators = stand_in.estimators()
    vectors.warn_if_reordered("y", y, X)
    for name, cells in stand_in.outcomes(y).items():
        cells = vectors.read_vector("y", cells, source.n_rows)
        if len(rows := np.flatnonzero(cells.notna())):
            yield name, estimators[name], rows_of(X, rows), cells.iloc[rows].to_numpy()


def sections(report: "TargetReport", X: Any, y: Any) -> list[Section]:
    model = report.estimator
    if report.page():  # rows one by one do not describe such a model
        board = leaderboard(model, X, y)
        name = board.attrs["loss"]
        return [Section(HEADING, figures=_figures(board, name, "")), *_members(board, name)]
    data, exposure = scored_rows(model, X, y, None, None, None)
    fit = report.part.record or getattr(model.result_.fitted, "watched", None)
    targets = data.y if exposure is None else data.y / exposure
    if fit and (seen := count_seen(model.result_, fit, targets, data.origin, index_of(X))):
        caution = (
            f"{seen:,} of the {len(data):,} given rows repeat the targets of the fit, so they are "
            "taken to be its own rows, and a score on them would flatter it. To score it, give "
            "only rows that it has not seen."
        )
        return [Section("The given rows are not new", cautions=[caution])]
    board, predicted = leaderboard(model, X, y), model.predict_raw(X)[data.origin]
    loss = loss_for(own_loss(model.result_.fitted.learner, data.task), data)
    if (time := model.role_columns(X).get("time")) is not None:
        data = data.replace(periods=vectors.read_periods(time.iloc[data.origin])[1])
    record = Record.of(data, (), np.empty((len(data), 0)), predicted, loss)
    part = attrs.evolve(report.part, record=record, rows="given")
    given, name = attrs.evolve(report, part=part, X=X), wording.loss_name(loss)
    note = f"The model predicted these {wording.counted(len(data), 'row')} without refitting. "
    note += "They are a fair test only if none of them was in the fit."
    if exposure is not None:
        note += " These figures are of amounts: each rate times its row's exposure."
    before = wording.number(board.iloc[0]["held_out_loss"])
    first, *coverage = _figures(board, name, before and f"; the fit's held-out rows gave {before}")
    figures = [first, *given.figures()]
    figures += [] if stated_levels(report.kind) else coverage  # its own figures have that
    drawn = filter(None, [charts.errors_over_time(part), *given.charts().values()])
    plots = [chart._replace(title=f"{chart.title}: given rows") for chart in drawn]
    is_unsure = fit is None or np.array_equal(fit.y, targets)
    cautions = [UNSURE] if is_unsure else []
    first_section = Section(HEADING, note, plots, None, figures, cautions)
    return [first_section, *_decisions(given.confusion), *_members(board, name)]


def _decisions(confusion: Confusion | None) -> list[Section]:
    if confusion is None or confusion.is_cut:
        return []
    rule = "its likeliest class" if confusion.costs is None else "the class of least expected cost"
    note = f"The rows, counted by weight, when each gets {rule}."
    names = pd.Index([row[0] for row in confusion.rows], name=confusion.headings[0])
    table = pd.DataFrame([row[1:] for row in confusion.rows], names, confusion.headings[1:])
    return [Section("Its decisions on the given rows", note, table=table)]


def _roughly(value: float) -> str:
    """Two significant digits, which is all that a standard error knows."""
    return f"{float(f'{value:.2g}'):,g}"


def _figures(board: pd.DataFrame, loss: str, beside: str) -> list[Figure]:
    own = board.iloc[0]
    meaning = f"standard error {_roughly(own['se'])}" if own["se"] > 0 else "lower is better"
    found = [Figure(wording.of_rows(loss, "given"), wording.number(own["loss"]), meaning + beside)]
    if not np.isnan(covered := own.get("coverage", np.nan)):
        meaning = f"the share inside the {board.attrs['metrics']['coverage']}"
        found.append(Figure(wording.of_rows("coverage", "given"), f"{covered:.1%}", meaning))
    return found


def _members(board: pd.DataFrame, loss: str) -> list[Section]:
    board = board.drop(index="(best)", errors="ignore")  # it repeats a member
    table = board[list(COLUMNS)].dropna(subset="loss").sort_values("loss", kind="stable")
    if len(table) < 2:
        return []
    note = (
        f"Each one's {loss}; lower is better. The excess is over the ensemble's, and may be chance "
        "if it is within two standard errors."
    )
    if absent := len(board) - len(table):
        note += f" Not scored: {wording.counted(absent, 'member')} that the model did not keep."
    table.loc[board.index[0], ["difference", "difference_se"]] = np.nan
    whole = abs(board["loss"].iloc[0]) or np.nan
    for column, form in {"difference": "{:+z.1%}", "difference_se": "{:.1%}"}.items():
        shares = table[column] / whole
        table[column] = ["" if np.isnan(s) else form.format(s).replace("-", "−") for s in shares]
    table["weight"] = [wording.weight(None if np.isnan(own) else own) for own in table["weight"]]
    table = table.loc[:, (table.notna() & (table != "")).any()]
    table = table.rename(index=RIVALS, columns=COLUMNS).rename_axis("Model")
    return [Section("Its members on the given rows", note, table=table)]
