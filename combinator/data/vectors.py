"""Reading what comes with the table: the target, weights, groups and times."""

import re
import reprlib
import warnings
from typing import Any, NoReturn

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from combinator.arrays import Array, Floats, Ints, Mask
from combinator.data.cells import Cells, is_a_number
from combinator.data.source import as_series
from combinator.errors import DataError, warn

LARGEST_TARGET = 1e100  # squared errors must not overflow


def read_vector(name: str, values: Any, n_rows: int) -> Cells:
    """One value for each row, indexed by position."""
    if not (isinstance(values, pd.Series | pd.Index) or nw.dependencies.is_polars_series(values)):
        values = values if isinstance(values, pd.Categorical) else _flat(name, values)
    cells = as_series(values).reset_index(drop=True)
    if len(cells) != n_rows:
        raise DataError(f"{name} has {len(cells)} values, but X has {n_rows} rows.")
    return cells


def read_numbers(name: str, cells: Cells) -> Floats:
    _refuse_missing(name, cells)
    if cells.dtype.kind not in "fiub":
        is_number = np.array([is_a_number(cell) for cell in cells], dtype=bool)
        if not is_number.all():
            advice = " For classes, use Classifier." if name == "y" else ""
            _refuse(name, cells, ~is_number, f"is not a number.{advice}")
    values = cells.to_numpy(dtype=np.float64)
    if np.isinf(values).any():
        _refuse(name, cells, np.isinf(values), "is infinite. Drop or correct the row.")
    if (too_large := np.abs(values) > LARGEST_TARGET).any():
        _refuse(name, cells, too_large, f"is beyond {LARGEST_TARGET}. Use larger units.")
    return values


def read_weights(cells: Cells) -> Floats:
    weight = read_numbers("sample_weight", cells)
    if (weight < 0).any():
        _refuse("sample_weight", cells, weight < 0, "is negative. Weights are 0 or more.")
    if not weight.any():
        raise DataError("Every sample_weight is zero, so no row is left to fit.")
    return weight


def read_labels(cells: Cells) -> tuple[Array, Ints]:
    """The sorted classes, in the labels' own type, and each row's code."""
    _refuse_missing("y", cells)
    labels = np.asarray(cells.tolist() if cells.dtype.kind in "iub" else cells)
    if labels.dtype.kind == "O":
        is_text = np.array([isinstance(label, str) for label in labels])
        if is_text.any() and not is_text.all():
            _refuse("y", cells, is_text != is_text[0], "mixes text and other labels. Use one type.")
        if not is_text.any():
            labels = pd.Series(labels).infer_objects().to_numpy()
    elif isinstance(cells.dtype, np.dtype):
        labels = cells.to_numpy()
    if labels.dtype.kind == "f":
        if np.isinf(labels).any():
            _refuse("y", cells, np.isinf(labels), "is infinite. Drop or correct the row.")
        if (fractional := labels % 1 != 0).any():
            problem = "is no class (Unknown label type: continuous). For values, use Regressor."
            _refuse("y", cells, fractional, problem)
    codes, classes = pd.factorize(labels, sort=True)
    if len(classes) < 2:
        raise DataError(f"y has only one class, {cells.iloc[0]!r}. A classifier needs two or more.")
    if lone := classes[np.bincount(codes) == 1].tolist():
        warn(f"A class with a single row cannot be both learnt and tested: {reprlib.repr(lone)}.")
    return classes, codes


def read_groups(cells: Cells) -> Ints:
    """Codes in order of first appearance, so that the names of groups are of no account."""
    _refuse_missing("groups", cells)
    return pd.factorize(cells)[0]


def read_periods(cells: Cells) -> Ints:
    """The distinct times, numbered in order."""
    _refuse_missing("time", cells)
    if isinstance(cells.dtype, pd.CategoricalDtype) and not cells.dtype.ordered:
        cells = cells.astype(object)
    codes, periods = pd.factorize(cells, sort=True)
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        texts = [period for period in periods.tolist() if isinstance(period, str)]
        layouts = {re.sub(r"\d", "0", text) for text in texts}
        year_first = len(layouts) == 1 and layouts.pop().startswith("0000")
        if texts and not (year_first and len(texts) == len(periods)):
            raise DataError(
                f"time holds text, such as {reprlib.repr(texts[0])}, whose order is not certain. "
                "Give dates, numbers, an ordered category, or text like 2024-03 or 2024Q1."
            )
    return codes


def _flat(name: str, values: Any) -> Array:
    try:
        array = np.asarray(values)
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
        raise DataError(f"{name}: Complex data not supported.")
    if (missing := cells.isna().to_numpy()).any():
        row = cells.index[int(missing.argmax())]
        raise DataError(f"{name}, row {row}: the value is missing (NaN). Drop or fill in the row.")


def _refuse(name: str, cells: Cells, bad: Mask, problem: str) -> NoReturn:
    first = int(bad.argmax())
    value = cells.iloc[first : first + 1].tolist()[0]
    raise DataError(f"{name}, row {cells.index[first]}: {reprlib.repr(value)} {problem}")
