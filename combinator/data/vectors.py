"""Reading what comes with the table: the target, weights, groups, times and exposure."""

import re
import reprlib
import warnings
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from combinator.arrays import Array, Floats, Ints, Mask
from combinator.data.cells import Cells, as_numbers, cell_kinds, have_zones, moments_of, shown
from combinator.data.source import Source, as_series, is_series, unmasked
from combinator.errors import DataError, Piece, Place, Worded, warn, which_target

# Between these, squared errors neither overflow nor vanish.
SMALLEST_TARGET, LARGEST_TARGET = 1e-100, 1e100
# Beside the heaviest row, a lighter one makes no difference; but a fold of them must not sum to 0.
LEAST_WEIGHT_SHARE = 1e-30

# "2024-01-01 06:00-12:00" may well name a shift, and no offset.
_SLOT = r" \d\d(?::?\d\d)? ?-"

_TARGET = Worded("y", "The target")
_WEIGHT = Worded("sample_weight", "weight")
_FOR_CLASSES = Worded(" For classes, use Classifier.", " For classes, give --task classification.")
_FOR_VALUES = Worded(" For values, use Regressor.", " For values, give --task regression.")
_OR_A_LAYOUT = Worded("", ' Or give the layout of its dates, such as --dates "%Ym%m".')


def read_vector(name: str, values: Any, n_rows: int) -> Cells:
    """One value for each row, indexed by position."""
    cells = as_series(values if is_series(values) else _flat(name, values)).reset_index(drop=True)
    if len(cells) != n_rows:
        raise DataError(f"{name} has {len(cells)} values, but X has {n_rows} rows.")
    return cells


def read_columns(name: str, values: Any, n_rows: int | None, count: int | None) -> pd.DataFrame:
    """A frame of `n_rows` rows and `count` columns, indexed by position. None allows any number."""
    if getattr(getattr(values, "dtype", None), "names", None):  # a structured array
        values = pd.DataFrame(values)
    wanted = f"{name} must have {count or 'several'} columns"
    if is_series(values) or (not hasattr(values, "columns") and np.ndim(values) == 1):
        raise DataError(f"{wanted}, but has one.")
    source = Source(values)
    if count not in (None, source.n_columns):
        raise DataError(f"{wanted}, but has {source.n_columns}.")
    n_rows = source.n_rows if n_rows is None else n_rows
    columns = [read_vector(name, source.column(at), n_rows) for at in range(source.n_columns)]
    return pd.concat(columns, axis=1, keys=source.names or range(len(columns)))


def warn_if_reordered(name: str, values: Any, table: Any) -> None:
    if isinstance(values, pd.Series | pd.DataFrame) and isinstance(table, pd.DataFrame):
        own, rows = values.index, table.index
        if len(own) == len(rows) and not own.equals(rows) and set(own) == set(rows):
            warn(
                f"{name} has the row labels of X in another order. Rows are paired by position, "
                f"not by label. To pair them by label, pass {name}.loc[X.index]."
            )


def read_numbers(name: str, cells: Cells) -> Floats:
    _refuse_missing(name, cells)
    if cells.dtype.kind not in "fiub":
        is_number = cell_kinds(cells) == "number"
        if not is_number.all():
            _refuse(
                name, cells, ~is_number, "is not a number.", _FOR_CLASSES if name == "y" else ""
            )
    values = as_numbers(cells)
    if cells.dtype.kind == "f":
        _refuse_infinite(name, cells, values)
    if (too_large := np.abs(values) > LARGEST_TARGET).any():
        _refuse(name, cells, too_large, f"is beyond {LARGEST_TARGET}. Use larger units.")
    return values


def read_target(cells: Cells) -> Floats:
    y = read_numbers("y", cells)
    if 0 < np.ptp(y) < SMALLEST_TARGET:
        raise DataError([_TARGET, f" varies by less than {SMALLEST_TARGET}. Use smaller units."])
    return y


def read_weights(cells: Cells) -> Floats:
    weight = read_numbers("sample_weight", cells)
    if (weight < 0).any():
        _refuse("sample_weight", cells, weight < 0, "is negative. Weights are 0 or more.")
    if not weight.any():
        raise DataError(["Every ", _WEIGHT, " is zero, so no row is left to fit."])
    return without_vanishing(weight)


def without_vanishing(weight: Floats) -> Floats:
    return np.where(weight > 0, np.maximum(weight, LEAST_WEIGHT_SHARE * weight.max()), 0.0)


def read_exposure(cells: Cells) -> Floats:
    exposure = read_numbers("exposure", cells)
    if (exposure < 0).any():
        _refuse("exposure", cells, exposure < 0, "is negative. An exposure is 0 or more.")
    return exposure


def read_labels(cells: Cells) -> tuple[Array, Ints]:
    """The sorted classes, in the labels' own type, and each row's code."""
    _refuse_unsortable("y", cells)
    labels = cells.to_numpy()
    if labels.dtype.kind == "O" and not isinstance(labels[0], str):
        labels = pd.Series(labels).infer_objects().to_numpy()
    if labels.dtype.kind in "fO" and cell_kinds(cells.iloc[:1])[0] == "number":
        values = as_numbers(pd.Series(labels, dtype=labels.dtype))
        _refuse_infinite("y", cells, values)
        # Floats this large are all whole, and neighbouring integers have merged in them.
        merged = (labels.dtype.kind == "f") & (np.abs(values) >= 2**53)
        if (continuous := merged | (values % 1 != 0)).any():
            problem = "is no class (Unknown label type: continuous)."
            _refuse("y", cells, continuous, problem, _FOR_VALUES)
    codes, classes = pd.factorize(labels, sort=True)
    if len(classes) < 2:
        problem = f" has only one class, {shown(cells, 0)}. A classifier needs two or more"
        raise DataError([_TARGET, problem, ", in rows whose ", _WEIGHT, " is not zero."])
    if lone := classes[np.bincount(codes) == 1].tolist():
        problem = "A class with a single row cannot be both learnt and tested"
        warn(f"{problem}: {reprlib.repr(lone)}.{which_target()}")
    return classes, codes


def warn_of_classes_in_one_group(classes: Array, codes: Ints, groups: Ints) -> None:
    spread = pd.Series(groups).groupby(codes).agg(["nunique", "size"])
    if lone := classes[spread.index[(spread["nunique"] == 1) & (spread["size"] > 1)]].tolist():
        warn(
            f"A class within a single group cannot be both learnt and tested: {reprlib.repr(lone)}."
        )


def read_groups(cells: Cells, name: str = "groups") -> Ints:
    """Codes in order of first appearance, so that the names of groups are of no account."""
    _refuse_missing(name, cells)
    _refuse_containers(name, cells)
    return pd.factorize(cells)[0]


def read_periods(cells: Cells) -> "tuple[Ints, pd.Index[Any]]":
    """Each row's period, numbered in order, and the distinct times."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and not cells.dtype.ordered:
        cells = cells.astype(object).infer_objects()
    _refuse_unsortable("time", cells)
    if cells.dtype.kind == "f":
        _refuse_infinite("time", cells, cells.to_numpy())
    if (moments := _moments(cells)) is not None:
        codes = pd.factorize(moments, sort=True)[0]
        return codes, pd.Index(cells.iloc[np.unique(codes, return_index=True)[1]].tolist())
    codes, periods = pd.factorize(cells, sort=True)
    if isinstance(periods[0], str) and not isinstance(cells.dtype, pd.CategoricalDtype):
        # Text sorts by time only if it starts with the year and has one layout throughout.
        layouts = np.array([re.sub(r"\d", "0", text) for text in periods])[codes]
        if (unsure := (layouts != layouts[0]) | (not layouts[0].startswith("0000"))).any():
            problem = (
                "is text whose order is not certain. Give dates, numbers, an ordered category, "
                "or text like 2024-03 or 2024Q1."
            )
            _refuse("time", cells, unsure, problem, _OR_A_LAYOUT)
    return codes, periods


def _moments(times: Cells) -> "Cells | None":
    """Of text with offsets from UTC, which does not sort in the order of time."""
    if not isinstance(times.iloc[0], str) or isinstance(times.dtype, pd.CategoricalDtype):
        return None
    distinct = times.drop_duplicates()
    if not have_zones(distinct).any() or distinct.str.contains(_SLOT).any():
        return None
    moments = moments_of(times)
    return moments if moments.notna().all() else None


def _flat(name: str, values: Any) -> Array:
    try:
        array = unmasked(values)
    except ValueError as error:
        raise DataError(f"{name} must hold one value for each row.") from error
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        array = np.asarray(values, dtype=object)  # else NaN among text would become "nan"
    if array.ndim == 2 and array.shape[1] == 1:
        if name == "y":
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        return array[:, 0]
    if array.ndim != 1:
        raise DataError(f"{name} must hold one value for each row, but has shape {array.shape}.")
    return array


def _refuse_missing(name: str, cells: Cells) -> None:
    if cells.dtype.kind == "c":
        raise DataError([Place(name), ": Complex data not supported."])
    if (missing := cells.isna().to_numpy()).any():
        place = Place(name, row=int(cells.index[int(missing.argmax())]))
        raise DataError([place, ": the value is missing (NaN). Drop or fill in the row."])


def _refuse_infinite(name: str, cells: Cells, values: Array) -> None:
    if (infinite := np.isinf(values)).any():
        _refuse(name, cells, infinite, "is infinite. Drop or correct the row.")


def _refuse_containers(name: str, cells: Cells) -> None:
    if cells.dtype == object:
        is_single = np.array([pd.api.types.is_hashable(cell) for cell in cells])
        if not is_single.all():
            _refuse(name, cells, ~is_single, "is not a single value. Use a number or text.")


def _refuse_unsortable(name: str, cells: Cells) -> None:
    _refuse_missing(name, cells)
    _refuse_containers(name, cells)
    if cells.dtype == object or isinstance(cells.dtype, pd.CategoricalDtype):
        kinds = cell_kinds(cells)
        if (strays := kinds != kinds[0]).any():
            problem = f"mixes with values of another type, such as {shown(cells, 0)}. Use one type."
            _refuse(name, cells, strays, problem)


def _refuse(name: str, cells: Cells, bad: Mask, problem: str, advice: Piece = "") -> NoReturn:
    first = int(bad.argmax())
    place = Place(name, row=int(cells.index[first]))
    raise DataError([place, f": {shown(cells, first)} {problem}", advice])
