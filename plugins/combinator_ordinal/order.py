"""Finding the order of the classes, and each row's place in it."""

import reprlib
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

import combinator.plugin as cb

# More distinct numbers than this are a measurement, unless their order is stated.
MOST_NUMBERS = 100


def checked_order(order: Any) -> tuple[Any, ...] | None:
    if order is None:
        return None
    is_list = pd.api.types.is_list_like(order) and hasattr(order, "__len__")
    if not is_list or isinstance(order, Set | Mapping) or len(order) < 2:
        raise cb.SpecError("it must list two or more classes, from the lowest up.", "order")
    if not all(pd.api.types.is_scalar(label) and not pd.isna(label) for label in order):
        raise cb.SpecError("each class must be one label, and not a missing one.", "order")
    if (labels := pd.Index(list(order))).has_duplicates:
        twice = labels[labels.duplicated()].tolist()[0]
        raise cb.SpecError(f"the class {twice!r} is given twice.", "order")
    return tuple(labels.tolist())


def read_ranks(y: "pd.Series[Any]", order: tuple[Any, ...] | None) -> tuple[cb.Array, cb.Ints]:
    """The classes from the lowest up, and each row's position among them."""
    if (missing := y.isna().to_numpy()).any():
        raise _refusal(y, missing, "the value is missing (NaN). Drop or fill in the row.")
    seen, found = pd.factorize(y.to_numpy())
    labels = pd.Series(found).infer_objects().tolist()
    if order is None:
        order = _own_order(y, labels)
    # A spec and the command line spell every class as text.
    places = {cb.text_of(label): at for at, label in enumerate(order)}
    places |= {label: at for at, label in enumerate(order)}
    ranks = np.array([places.get(each, places.get(cb.text_of(each), -1)) for each in labels])
    if (ranks < 0).any():
        stray = labels[int(ranks.argmin())]
        advice = cb.suggest(str(stray), list(map(str, order)))
        raise _refusal(y, ranks[seen] < 0, f"{stray!r} is not in the order. {advice}")
    if len(set(ranks)) < 2:
        raise cb.DataError(
            [cb.Place("y"), f": there is only one class, {labels[0]!r}. Two or more are needed."]
        )
    return pd.Series(order).to_numpy(), ranks[seen]


def _own_order(y: "pd.Series[Any]", labels: list[Any]) -> tuple[Any, ...]:
    if isinstance(y.dtype, pd.CategoricalDtype) and y.dtype.ordered:
        return tuple(y.dtype.categories.tolist())
    numbers = pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(float)
    if not np.isfinite(numbers).all() or len(set(numbers)) < len(labels):
        problem = (
            f": the order of {reprlib.repr(labels)} is not known. Give the classes from the lowest "
            "up as order (--order on the command line), or use an ordered categorical."
        )
        raise cb.DataError([cb.Place("y"), problem])
    if len(labels) > MOST_NUMBERS:
        problem = (
            f": {len(labels):,} distinct numbers are too many for ordered classes. Predict them "
            "by regression, or cut them into classes."
        )
        raise cb.DataError([cb.Place("y"), problem])
    return tuple(labels[at] for at in numbers.argsort())


def _refusal(y: "pd.Series[Any]", is_bad: cb.Array, problem: str) -> cb.DataError:
    return cb.DataError([cb.Place("y", row=int(y.index[int(is_bad.argmax())])), f": {problem}"])
