"""From the classes that a user names to their codes."""

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from combinator.arrays import Array
from combinator.data.dataset import Data
from combinator.errors import SpecError, brief, located, suggest


class ClassCodes:
    """Finds a class by its label or its spelling, since TOML keys and options are always text."""

    def __init__(self, classes: Array | tuple[Any, ...]) -> None:
        self.exact = {label: code for code, label in enumerate(pd.Index(classes))}
        self.spelt = {
            text: code for label, code in self.exact.items() for text in _spellings(label)
        }

    def find(self, label: Any) -> int | None:
        return self.exact.get(label, self.spelt.get(str(label)))

    def code_of(self, label: Any) -> int:
        if not pd.api.types.is_hashable(label) or (code := self.find(label)) is None:
            hint = suggest(str(label), self.exact)
            raise SpecError(f"{brief(label)} is not a class of the target. {hint}")
        return code

    def keyed(self, by_label: Mapping[Any, Any]) -> dict[int, Any]:
        keyed = {}
        for label, value in by_label.items():
            if (code := self.code_of(label)) in keyed:
                raise SpecError(f"the class {brief(label)} is given twice.")
            keyed[code] = value
        return keyed


def positive_code(data: Data) -> int | None:
    """Of two classes, the one that was chosen, or else the default."""
    if data.n_classes != 2:
        return None
    return default_positive(data.labels, data.y) if data.positive is None else data.positive


def default_positive(labels: tuple[Any, ...], y: Array) -> int:
    """True or 1, or else the class of fewer rows; of two that tie, the second."""
    if _is_yes_or_no(labels):
        return 1
    first, second = np.bincount(y.astype(np.intp), minlength=2)
    return int(second <= first)


def chosen_positive(label: Any, classes: Array | tuple[Any, ...]) -> int:
    """The code of the class that a user gave as `positive`."""
    with located("positive"):
        if len(classes) != 2:
            raise SpecError(f"it names one of two classes, but the target has {len(classes):,}.")
        return ClassCodes(classes).code_of(label)


def with_positive(data: Data, label: Any) -> Data:
    """Settled on the whole table, since the rarer class of a fold may be the other."""
    code = positive_code(data) if label is None else chosen_positive(label, data.labels)
    return data.replace(positive=code)


def _is_yes_or_no(labels: tuple[Any, ...]) -> bool:
    """A file may spell such labels as text."""
    spelt = tuple(str(label).lower().removesuffix(".0") for label in labels)
    return spelt in ((), ("0", "1"), ("-1", "1"), ("false", "true"))


def _spellings(label: Any) -> list[str]:
    spellings = [str(label)]
    if isinstance(label, bool):
        spellings.append(str(label).lower())
    elif isinstance(label, float) and label.is_integer():
        spellings.append(str(int(label)))
    elif isinstance(label, datetime.datetime):
        spellings += [label.isoformat(), str(label).removesuffix(" 00:00:00")]
    return spellings
