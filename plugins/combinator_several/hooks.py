"""What the plugin registers. The stand-ins load scikit-learn, so they wait for their first use."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import combinator.plugin as cb
from combinator_several import model as model  # a saved file finds its classes once they exist
from combinator_several.target import SeveralLabels, SeveralValues

KINDS = {kind.task: kind for kind in (SeveralValues, SeveralLabels)}


@cb.hookimpl
def combinator_claim(task: str, y: Any) -> cb.Target | None:
    return KINDS[task]() if task in KINDS and _width(y) > 1 else None


def _width(y: Any) -> int:
    if isinstance(y, Mapping):
        return len(y)
    try:
        shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
    except ValueError:  # whatever reads one target says what is wrong with it
        return 1
    return int(shape[1]) if len(shape) == 2 else 1
