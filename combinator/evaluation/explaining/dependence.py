"""`effect`: the mean prediction as one column is set to each of some values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from combinator.arrays import Floats, Ints
from combinator.contracts.abilities import HasMembers, ability
from combinator.contracts.fields import Count, conform
from combinator.data.exposure import amounts_of
from combinator.data.features import Features
from combinator.errors import DataError, Place, SpecError, brief, located, suggest
from combinator.estimators.base import Estimator
from combinator.evaluation.explaining.progress import with_progress
from combinator.evaluation.explaining.rows import Rows
from combinator.evaluation.explaining.subject import Subject

POINTS = 20


def effect(
    model: Estimator,
    X: Any,
    column: Any,
    *,
    values: Any = None,
    points: int = POINTS,
    of: Any = None,
    sample_weight: Any = None,
    verbose: bool | None = None,
) -> pd.DataFrame:
    """Find the mean prediction when every row is given the same value in one column.

    This is the partial dependence. It describes the model, not what changing the column would
    cause in the world.

    Parameters
    ----------
    model : Regressor or Classifier
        A fitted model.
    X : table of shape (rows, columns)
        The rows to average over. Each keeps its other cells, and its exposure if it has one.
    column : str or int
        The name or position of a column of numbers, categories or dates.
    values : array-like, optional
        The values to try. By default they are picked from the column's own cells.
    points : int, default 20
        The most values that are picked: evenly spaced quantiles, or the commonest levels.
    of : label, optional
        The class whose probability is averaged, or the entry of another kind of prediction.
        By default it is the model's `positive`, if that was set, and otherwise the last. For
        `Survival` it is a time, for the chance of surviving it; by default the risk is taken.
    sample_weight : array-like of shape (rows,), optional
        The rows' weights in the mean. A zero removes the row.
    verbose : bool, optional
        Whether to show progress. By default a long run shows it in a terminal or a notebook.

    Returns
    -------
    DataFrame
        Indexed by the values, with `ensemble` and each fitted member of a stack or a bag. For
        classes, `attrs["of"]` is the class.

    Examples
    --------
    >>> import pandas as pd
    >>> import combinator as cb
    >>> X = pd.DataFrame({"rooms": [1, 1, 3, 3], "town": ["a", "b", "a", "b"]})
    >>> model = cb.Regressor("tree").fit(X, [10, 12, 20, 22])
    >>> cb.effect(model, X, "rooms")["ensemble"].to_dict()
    {1: 11.0, 3: 21.0}
    """
    rows = Rows.of(Subject.of(model, X, of), X, sample_weight)
    with located("column"):
        position = rows.position(column)
    with located("points"):
        points = conform(points, Count)
    if values is None:
        return averaged(rows, position, *own_values(rows, position, points), verbose)
    with located("values"):
        tried, cells = _given_values(rows, position, values)
    return averaged(rows, position, tried, cells, verbose)


def averaged(
    rows: Rows, position: int, tried: Features, cells: "pd.Series[Any]", verbose: bool | None
) -> pd.DataFrame:
    """The table that `effect` returns, for the values that `tried` has at `position`."""
    subject, means = rows.subject, []
    fitted = subject.result.fitted
    ensemble = ability(fitted, HasMembers)
    for point in with_progress(range(len(tried)), "Averaging", verbose):
        x = rows.replacing([position], tried, np.full(len(rows), point))
        members: Mapping[str, Floats] = ensemble.predict_members(x) if ensemble else {}
        each = {"ensemble": subject.picked(fitted.predict(x))}
        each |= {name: subject.read(own) for name, own in members.items()}
        amounts = {name: amounts_of(own, rows.exposure) for name, own in each.items()}
        means.append({name: np.average(own, weights=rows.weight) for name, own in amounts.items()})
    table = pd.DataFrame(means, _index(tried, position, cells).set_names([rows.label(position)]))
    if subject.entry is not None or subject.readout:
        table.attrs.update(of=subject.entry_name, quantity=subject.quantity)
    return table


def own_values(rows: Rows, position: int, points: int) -> tuple[Features, "pd.Series[Any]"]:
    """Rows that each hold one of the values to try, and those cells as the user gave them."""
    x = rows.x
    numbers = x.values[:, position]
    if _holds_levels(x, position):
        picked = _commonest(pd.Series(x.text(position)), points)
        picked = picked[np.argsort(numbers[picked], kind="stable")]
    else:
        picked = _quantiles(numbers, points)
    if not len(picked):
        place = Place(column=x.columns[position].name)
        raise DataError([place, ": it has no values to try, here or at the fit."])
    cells = rows.source.column(int(rows.subject.places[position]))
    return x.take(picked), cells.iloc[rows.kept[picked]]


def _holds_levels(x: Features, position: int) -> bool:
    return x.columns[position].kind == "category" or x.columns[position].pooled


def _commonest(texts: "pd.Series[Any]", points: int) -> Ints:
    firsts = texts.dropna().drop_duplicates()
    return firsts.map(texts.value_counts()).astype(int).nlargest(points).index.to_numpy(np.intp)


def _quantiles(numbers: Floats, points: int) -> Ints:
    known = np.flatnonzero(~np.isnan(numbers))
    known = known[np.argsort(numbers[known], kind="stable")]
    if len(np.unique(numbers[known])) > points:
        known = known[((np.arange(points) + 0.5) / points * len(known)).astype(np.intp)]
    return known[np.unique(numbers[known], return_index=True)[1]]


def _given_values(rows: Rows, position: int, values: Any) -> tuple[Features, "pd.Series[Any]"]:
    """They are read as a table whose other cells are the first row's."""
    if not pd.api.types.is_list_like(values) or not (listed := list(values)):
        raise SpecError("give a list of one value or more.")
    schema, cells = rows.subject.result.schema, pd.Series(listed)
    first = rows.source.cut(rows.kept[[0] * len(cells)], rows.subject.places.tolist())
    table = {name: first.column(at).reset_index(drop=True) for at, name in enumerate(schema.names)}
    dtype = table[schema.names[position]].dtype
    if isinstance(dtype, pd.CategoricalDtype) and cells.dropna().isin(dtype.categories).all():
        cells = cells.astype(dtype)
    table[schema.names[position]] = cells
    tried = schema.read(pd.DataFrame(table))
    column = tried.columns[position]
    is_new = np.isnan(tried.values[:, position]) & cells.notna().to_numpy()
    if column.kind == "category" and not column.pooled and is_new.any():
        level = cells[is_new].tolist()[0]
        advice = suggest(str(level), map(str, column.levels))
        raise SpecError(f'"{column.name}" had no level {brief(level)} at the fit. {advice}')
    return tried, cells


def _index(tried: Features, position: int, cells: "pd.Series[Any]") -> "pd.Index[Any]":
    """Numbers and dates that were given as text take their own type, so that they can be drawn."""
    kind, numbers = tried.columns[position].kind, tried.values[:, position]
    index: pd.Index[Any]
    if _holds_levels(tried, position) or tried.columns[position].order:
        levels = pd.Index(cells.tolist())
        index = pd.CategoricalIndex(levels, levels.dropna().unique())
    elif cells.dtype.kind in "fiubmM":
        index = pd.Index(cells)
    elif kind == "date":
        # In nanoseconds, pandas holds only the years 1677 to 2262.
        index = pd.Index(np.round(tried.local_days(position) * 86_400_000).astype("datetime64[ms]"))
    elif kind == "duration":
        index = pd.to_timedelta(numbers, "D")
    else:
        index = pd.Index(numbers)
    return index
