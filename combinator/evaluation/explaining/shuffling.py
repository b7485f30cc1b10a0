"""`importance`: how much worse a model does when a column is shuffled."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from combinator.arrays import Floats, Ints, Mask
from combinator.bundled.metrics.choosing import subject_of
from combinator.contracts.fields import Count, conform
from combinator.contracts.metric import Metric
from combinator.data.dataset import Data
from combinator.data.source import Source, rows_of
from combinator.data.vectors import read_vector
from combinator.errors import DataError, SpecError, located, warning_once
from combinator.estimators.base import Estimator
from combinator.evaluation.by_target import stacked
from combinator.evaluation.explaining.progress import with_progress
from combinator.evaluation.explaining.rows import Rows
from combinator.evaluation.explaining.subject import Subject, generator_of
from combinator.evaluation.explaining.trial import Badness, Trial
from combinator.evaluation.inference import clustered_mean, serial_mean

MOST_BLOCKS = 30


def importance(
    model: Estimator,
    X: Any,
    y: Any,
    *,
    columns: Any = None,
    loss: Any = None,
    metric: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    repeats: int = 5,
    random_state: int = 0,
    verbose: bool | None = None,
) -> pd.DataFrame:
    """Measure how much the loss rises when each column is shuffled among the rows.

    It says what this model relies on, not what causes the target. Give rows that the fit did not
    see: on the others, what the model has merely memorised counts too.

    Parameters
    ----------
    model : Regressor or Classifier
        A fitted model.
    X : table of shape (rows, columns)
        The rows. Columns that play a role keep it, and are never shuffled.
    y : array-like of shape (rows,)
        Their target.
    columns : list or mapping, optional
        What to shuffle: names or positions, and lists of them to shuffle together. A mapping gives
        each a name. By default, every column that the model learnt from, one at a time.
    loss : Loss or str, optional
        By default the model's own; if it has none, RMSE for values and log loss for classes.
    metric : Metric, str or function, optional
        A metric to use in place of a loss, as `evaluate` takes them. Whichever way it runs,
        getting worse counts as positive.
    sample_weight : array-like of shape (rows,), optional
        The rows' weights in the loss. A zero removes the row.
    groups : array-like of shape (rows,), optional
        Each row's group. The standard errors allow for dependence within a group.
    time : array-like of shape (rows,), optional
        Each row's period. The standard errors then allow for dependence between periods.
    repeats : int, default 5
        How many shuffles are averaged.
    random_state : int, default 0
        The seed of the shuffles, which are the same for every column.
    verbose : bool, optional
        Whether to show progress. By default a long run shows it in a terminal or a notebook.

    Returns
    -------
    DataFrame
        By column, largest first: `importance` and its standard error `se`, which covers the luck
        of these rows and shuffles, but not of the fit. `attrs["loss"]` names the loss or metric.
        With several targets, the index has the target first.

    Examples
    --------
    >>> import pandas as pd
    >>> import combinator as cb
    >>> X = pd.DataFrame({"town": ["a", "b"] * 10, "rooms": [1, 1, 3, 3] * 5})
    >>> y = [10, 12, 20, 22] * 5
    >>> model = cb.Regressor("tree").fit(X, y)
    >>> cb.importance(model, X, y).index.tolist()
    ['rooms', 'town']
    """
    if isinstance(model, Estimator) and (stand_in := model.stand_in()):
        settings = {"columns": columns, "loss": loss, "metric": metric, "repeats": repeats}
        settings |= {"random_state": random_state, "verbose": verbose}
        by_row = {"sample_weight": sample_weight, "groups": groups, "time": time}
        outcomes, tables = stand_in.outcomes(y), {}
        with warning_once():
            for name, own in stand_in.estimators().items():
                if outcomes[name].notna().any():
                    known = _where_known(X, y=outcomes[name], **by_row)
                    tables[name] = importance(own, **known, **settings)
        if not tables:
            raise DataError("y is missing in every row.")
        return stacked(tables)
    rows = Rows.of(Subject.of(model, X), X, sample_weight)
    trial = Trial.of(model, rows, y, loss=loss, metric=metric, groups=groups, time=time)
    with located("columns"):
        sets = _sets(rows, columns)
    with located("repeats"):
        repeats = conform(repeats, Count)
    return shuffled(trial, sets, repeats, random_state, verbose)


def _where_known(X: Any, **by_row: Any) -> dict[str, Any]:
    """The table and its vectors, on the rows that have a `y`."""
    n_rows = Source(X).n_rows
    cells = {
        name: read_vector(name, own, n_rows) for name, own in by_row.items() if own is not None
    }
    rows = np.flatnonzero(cells["y"].notna())
    return {"X": rows_of(X, rows)} | {name: own.iloc[rows].array for name, own in cells.items()}


def shuffled(
    trial: Trial, sets: Mapping[Any, list[int]], repeats: int, seed: int, verbose: bool | None
) -> pd.DataFrame:
    """The table that `importance` returns. `sets` hold positions among the learnt columns."""
    rows, rng = trial.rows, generator_of(seed)
    orders = [rng.permutation(len(rows)) for _ in range(repeats)]
    ways, every, x = _blocks(trial.data, rng), np.ones(len(rows), bool), rows.x
    each = [blocks == block for blocks in ways for block in range(blocks.max() + 1)]

    def figures(badness: Badness, order: Ints) -> list[float]:
        """On all rows, and then without each block: neither its rows nor the cells that it gave."""
        rests = (~(block | block[order]) for block in each)
        return [badness(every), *(_if_defined(badness, rest) for rest in rests)]

    intact = trial.badness(x.alone())
    if not np.isfinite(intact(every)):
        raise DataError(f'"{trial.name}" is not defined on these rows. They are too few or alike.')
    before = np.array([figures(intact, order) for order in orders])
    rises = np.zeros((len(sets), len(each) + 1))
    shuffles = [
        (at, own, repeat) for at, own in enumerate(sets.values()) for repeat in range(repeats)
    ]
    for at, positions, repeat in with_progress(shuffles, "Shuffling", verbose):
        after = figures(trial.badness(rows.replacing(positions, x, orders[repeat])), orders[repeat])
        rises[at] += (after - before[repeat]) / repeats
    table = pd.DataFrame(
        {"importance": rises[:, 0], "se": [_error(own, ways, trial.data) for own in rises]},
        pd.Index(list(sets), name="column", tupleize_cols=False),
    ).sort_values("importance", ascending=False, kind="stable")
    table.attrs["loss"] = trial.name
    if isinstance(trial.measure, Metric) and (of := subject_of(trial.measure, trial.data)):
        table.attrs["metrics"], table.columns.name = {trial.name: of}, f"{trial.name}: {of}"
    return table


def _blocks(data: Data, rng: np.random.Generator) -> list[Ints]:
    """Runs of periods if there is time; then random sets of whole groups, if those add anything."""
    ranks = [] if data.time is None else [np.unique(data.time, return_inverse=True)[1]]
    if data.time is None or (data.groups is not None and np.ptp(data.groups)):
        units = np.unique(data.units, return_inverse=True)[1]
        ranks.append(rng.permutation(units.max() + 1)[units])
    return [own * min(own.max() + 1, MOST_BLOCKS) // (own.max() + 1) for own in ranks]


def _error(rises: Floats, ways: list[Ints], data: Data) -> float:
    """The larger of the jackknives. `rises` is on all rows, and then without each block in turn."""
    errors, first = [], 1
    for blocks in ways:
        weight = np.asarray(np.bincount(blocks, data.unit_weight), np.float64)
        moved = rises[0] - rises[first : first + len(weight)]
        mean = serial_mean if data.time is not None and first == 1 else clustered_mean
        found = mean(moved * (weight.sum() - weight) / weight, weight, np.arange(len(weight)))
        errors.append(found.difference_se)
        first += len(weight)
    return float(np.fmax.reduce(errors))


def _if_defined(badness: Badness, rows: Mask) -> float:
    with contextlib.suppress(SpecError):  # a function may refuse rows that lack a class
        return badness(rows) if rows.any() else np.nan
    return np.nan


def _sets(rows: Rows, columns: Any) -> dict[Any, list[int]]:
    if columns is None:
        return {rows.label(position): [position] for position in range(len(rows.subject.places))}

    def positions(entry: Any) -> list[int]:
        if not (found := [rows.position(column) for column in _listed(entry)]):
            raise SpecError("a set must hold at least one column.")
        return sorted(found) if isinstance(entry, set | frozenset) else found

    def name(own: list[int]) -> Any:
        labels = [rows.label(position) for position in own]
        return labels[0] if len(own) == 1 else " + ".join(map(str, labels))

    if isinstance(columns, Mapping):
        sets = {key: positions(entry) for key, entry in columns.items()}
    else:
        sets = {name(own): own for own in map(positions, _listed(columns))}
    if not sets:
        raise SpecError("give at least one column.")
    return sets


def _listed(given: Any) -> list[Any]:
    return list(given) if pd.api.types.is_list_like(given) else [given]
