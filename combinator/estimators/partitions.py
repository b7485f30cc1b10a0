"""Predictions for a Dask DataFrame, which are made lazily, a partition at a time."""

import copy
import functools
import inspect
import uuid
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from combinator.engine.execution.warning_log import logged_warnings
from combinator.errors import DataError

Method = TypeVar("Method", bound=Callable[..., Any])


def is_dask_frame(table: Any) -> bool:
    """It is told without importing Dask."""
    return type(table).__module__.startswith("dask.dataframe") and table.ndim == 2


def by_partition(columns: str | tuple[str, ...] = ()) -> Callable[[Method], Method]:
    """Make an estimator's method lazy for a Dask DataFrame, if it treats each row by itself.

    The method takes `X` first, and must take a frame with no rows. For a Dask DataFrame, a vector
    becomes a Dask Series and any other answer a Dask DataFrame, with the partitions and the index
    of `X`.

    Parameters
    ----------
    columns : str or tuple of str, optional
        The labels of an array's columns, or the name of the argument or attribute that holds
        them. Without it they are numbered.

    Returns
    -------
    callable
        The decorator.
    """

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def call(self: Any, X: Any, *arguments: Any, **named: Any) -> Any:
            if not is_dask_frame(X):
                return method(self, X, *arguments, **named)
            given = inspect.signature(method).bind(self, None, *arguments, **named)
            given.apply_defaults()
            return _lazily(_Question(self, call, given, columns), X)

        return cast(Method, call)

    return decorate


class _Question:
    """One call of a method. It holds a copy of the estimator, which a later fit leaves alone."""

    def __init__(
        self,
        estimator: Any,
        method: Callable[..., Any],
        given: inspect.BoundArguments,
        columns: str | tuple[str, ...],
    ) -> None:
        self.estimator, self.method, self.columns = copy.copy(estimator), method, columns
        # Dask's own threads use the cores, and only a further fit needs a warm start's members.
        self.estimator.n_jobs = 1
        vars(self.estimator).pop("_memory", None)
        self.arguments, self.named = copy.deepcopy((given.args[2:], given.kwargs))
        self.by_name = dict(list(given.arguments.items())[2:])

    def answer(self, rows: pd.DataFrame) -> Any:
        """As a series or a frame with the index of `rows`, or a frame for each target."""
        answer = self.method(self.estimator, rows, *self.arguments, **self.named)
        stand_in = self.estimator.stand_in()
        each = stand_in.estimators() if stand_in else {}
        if isinstance(answer, list):
            pairs = zip(answer, each.values(), strict=True)
            return [self._labelled(own, estimator, rows.index) for own, estimator in pairs]
        if not each or isinstance(answer, pd.DataFrame):
            return self._labelled(answer, self.estimator, rows.index)
        if answer.shape[1] != len(each):
            return pd.DataFrame(answer, rows.index)
        parts = {
            name: self._labelled(answer[:, position], estimator, rows.index)
            for position, (name, estimator) in enumerate(each.items())
        }
        return pd.concat(parts, axis=1)

    def _labelled(self, answer: Any, estimator: Any, index: "pd.Index[Any]") -> Any:
        if isinstance(answer, pd.DataFrame):
            return answer.set_axis(index)
        dtype = _type_of_labels(estimator) if answer.dtype.kind in "OU" else None
        if answer.ndim == 1:
            return pd.Series(answer, index, dtype=dtype, name="prediction")
        columns: Any = self.columns or None
        if isinstance(name := columns, str):
            own = self.by_name[name] if name in self.by_name else getattr(estimator, name)
            columns = np.atleast_1d(own)
        return pd.DataFrame(answer, index, columns, dtype=dtype)


def _type_of_labels(estimator: Any) -> Any:
    """It comes from all the classes, so that every partition has the same."""
    every = pd.Series(np.asarray(getattr(estimator, "classes_", ())).tolist())
    return "string" if pd.api.types.infer_dtype(every) == "string" else every.dtype


def _lazily(question: _Question, X: Any) -> Any:
    # Asking about no rows refuses wrong columns and arguments, and shows the form of an answer.
    empty = question.answer(import_module("dask.dataframe.utils").make_meta(X))
    # As one key of the graph, the model reaches each worker once.
    name = f"model-{uuid.uuid4().hex}"
    shared = import_module("dask").delayed(question, name=name, traverse=False)
    answers = X.map_partitions(_answer_partition, shared, meta=_joined(empty))
    if not isinstance(empty, list):
        return answers
    ends = np.cumsum([0, *(own.shape[1] for own in empty)]).tolist()
    return [
        answers.map_partitions(_columns_from, start, list(own.columns), meta=own)
        for start, own in zip(ends, empty, strict=False)
    ]


def _answer_partition(rows: pd.DataFrame, question: _Question, partition_info: Any = None) -> Any:
    try:
        with logged_warnings(relayed=True) as logged:
            answer = question.answer(rows)
    except DataError as error:
        error.prepend(f"In partition {partition_info['number']}: ")
        raise
    for warning in dict.fromkeys(logged):
        # An ordinary warning would stay in the worker's log.
        import_module("distributed").warn(warning.text, warning.category)
    return _joined(answer)


def _joined(answer: Any) -> Any:
    """The frames of several targets side by side, so that one task predicts them all."""
    return pd.concat(answer, axis=1, ignore_index=True) if isinstance(answer, list) else answer


def _columns_from(joined: pd.DataFrame, start: int, labels: list[Any]) -> pd.DataFrame:
    return joined.iloc[:, start : start + len(labels)].set_axis(labels, axis=1)
