"""The page's section on the user's columns, made from few enough rows to be quick."""

import time
from typing import Any, NamedTuple

import numpy as np

from combinator.arrays import Ints
from combinator.contracts.loss import Loss
from combinator.data.features import Features
from combinator.data.private_text import LevelHash
from combinator.estimators.base import Estimator
from combinator.evaluation.explaining.dependence import POINTS, averaged, own_values
from combinator.evaluation.explaining.rows import Rows
from combinator.evaluation.explaining.shuffling import shuffled
from combinator.evaluation.explaining.subject import Subject
from combinator.evaluation.explaining.trial import Trial
from combinator.tools.reporting import column_charts, wording
from combinator.tools.reporting.charts import Chart

SAMPLE_SIZES = (125, 500, 2000)
# A larger sample is taken only if one prediction of it should take less.
SECONDS_A_PREDICTION = 0.15
MOST_COLUMNS = 48
MOST_EFFECTS = 5
REPEATS = 3


class ColumnSection(NamedTuple):
    note: str
    charts: list[Chart]
    headings: list[str]
    rows: list[list[str]]


def column_section(model: Estimator, X: Any, y: Any) -> ColumnSection:
    subject = Subject.of(model, X, getattr(model, "positive_", None))
    whole = Trial.of(model, Rows.of(subject, X), y)
    trial, width = _sample(whole), len(whole.rows.subject.places)
    positions = {trial.rows.label(int(at)): int(at) for at in _candidates(trial, np.arange(width))}
    table = shuffled(trial, {label: [at] for label, at in positions.items()}, REPEATS, 0, None)
    if isinstance(trial.measure, Loss):
        table.attrs["loss"] = wording.loss_name(trial.measure)
    charts = [column_charts.importance(table)]
    for label in table.index[table["importance"] > 0][:MOST_EFFECTS]:
        tried, cells = own_values(trial.rows, at := positions[label], POINTS)
        if len(shown := _readable(tried, at)):
            means = averaged(trial.rows, at, tried.take(shown), cells.iloc[shown], None)
            charts.append(column_charts.effect(means))
    sampled = f"{len(trial.rows):,} random rows of " * (len(trial.rows) < len(whole.rows))
    note = f"Measured on {sampled}the {len(whole.rows):,} rows given."
    if trial.rows.exposure is not None:
        note += " These figures are of amounts: each rate times its row's exposure."
    if len(positions) < width:
        note += f" Shuffling sets of columns first narrowed {width:,} down to {len(positions)}."
    return ColumnSection(
        note,
        list(filter(None, charts)),
        ["Column", f"Rise in {table.attrs['loss']}", "Standard error"],
        [[wording.short(at, 300), *map(wording.number, own)] for at, *own in table.itertuples()],
    )


def _readable(tried: Features, position: int) -> Ints:
    """The rows whose cell the page may show: a number, or a level that the model keeps as text."""
    hashed = [LevelHash.read(level) is not None for level in tried.columns[position].levels]
    cells = tried.values[:, position]
    return np.flatnonzero(~np.isnan(cells) & ~np.isin(cells, np.flatnonzero(hashed)))


def _sample(whole: Trial) -> Trial:
    order = np.random.default_rng(0).permutation(len(whole.rows))
    for size, larger in zip(SAMPLE_SIZES, (*SAMPLE_SIZES[1:], 0), strict=True):
        trial = whole.take(np.sort(order[:size]))
        if size >= len(order) or not larger:
            break
        # The first prediction may load kernels and merge trees.
        seconds = min(_seconds(trial), _seconds(trial))
        if seconds * min(larger, len(order)) / size > SECONDS_A_PREDICTION:
            break
    return trial


def _seconds(trial: Trial) -> float:
    start, rows = time.thread_time(), trial.rows
    trial.badness(rows.replacing([0], rows.x, np.arange(len(rows))))
    return time.thread_time() - start


def _candidates(trial: Trial, positions: Ints) -> Ints:
    """Of too many columns, runs are shuffled together and the third that matters most is kept."""
    while len(positions) > MOST_COLUMNS:
        runs = np.array_split(positions, MOST_COLUMNS)
        ranked = shuffled(trial, dict(enumerate(run.tolist() for run in runs)), 1, 1, None).index
        positions = np.sort(np.concatenate([runs[at] for at in ranked[: MOST_COLUMNS // 3]]))
    return positions
