"""`explain`: exact Shapley values where the model allows, and sampled ones for the rest."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from combinator.arrays import Floats
from combinator.contracts.fields import Count, conform
from combinator.data.exposure import amounts_of
from combinator.data.features import Features
from combinator.data.source import Source
from combinator.errors import DataError, located
from combinator.estimators.base import Estimator
from combinator.evaluation.explaining.explanation import Explanation
from combinator.evaluation.explaining.pieces import Piece
from combinator.evaluation.explaining.progress import with_progress
from combinator.evaluation.explaining.sampled import BLOCK_CELLS, Walks, walked
from combinator.evaluation.explaining.subject import Subject, generator_of

BACKGROUND_ROWS = 100
EXACT_ROWS = 1024
# The error is measured by walking again from so many starts, for one row in so many.
RETRIED_STARTS, RETRIED_ROWS = 100, 32


def explain(
    model: Estimator,
    X: Any,
    background: Any = None,
    *,
    of: Any = None,
    samples: int = 100,
    random_state: int = 0,
    verbose: bool | None = None,
) -> Explanation:
    """Split each row's prediction among its columns, by interventional Shapley values.

    The values are exact for weighted sums of trees and of models that are additive in the columns.
    Whatever else the model holds is sampled. They describe the model, not causes in the world.

    Parameters
    ----------
    model : Regressor or Classifier
        A fitted model.
    X : table of shape (rows, columns)
        The rows to explain.
    background : table, optional
        The rows that they are compared with. By default, a sample of 100 rows of `X`.
    of : label, optional
        The class whose probability is explained, or the entry of another kind of prediction.
        By default it is the model's `positive`, if that was set, and otherwise the last. For
        `Survival` it is a time, for the chance of surviving it; by default the risk is taken.
    samples : int, default 100
        The fewest orders of the columns that are sampled for a row. Every background row gets an
        equal number, and at least one. Four times as many halve the error.
    random_state : int, default 0
        The seed of both kinds of sample.
    verbose : bool, optional
        Whether to show progress. By default a long run shows it in a terminal or a notebook.

    Returns
    -------
    Explanation
        With `values`, `base`, `exact`, `error` and `to_shap()`.

    Examples
    --------
    >>> import pandas as pd
    >>> import combinator as cb
    >>> X = pd.DataFrame({"rooms": [1, 1, 3, 3], "town": ["a", "b", "a", "b"]})
    >>> model = cb.Regressor("tree").fit(X, [10, 12, 20, 22])
    >>> explanation = cb.explain(model, X)
    >>> explanation.base, explanation.exact
    (16.0, True)
    >>> explanation.values.loc[3].to_dict()
    {'rooms': 5.0, 'town': 1.0}
    """
    subject, rng = Subject.of(model, X, of), generator_of(random_state)
    with located("samples"):
        samples = conform(samples, Count)
    x, others = subject.x, _background(model, subject.x, background, rng)
    values = np.zeros((len(x), len(x.columns)))
    inexact: list[Piece] = []
    for run in with_progress(_runs(len(x), EXACT_ROWS), "Explaining", verbose):
        whole = Piece(subject.result.fitted, _own(x, run), others, np.arange(len(x.columns)))
        if subject.readout:  # the pieces' readouts need not add up to that of the whole
            inexact = [whole]
            break
        # A run in which a stack's limits bind has one more piece, which then serves all rows.
        inexact = max(inexact, list(whole.add_exact(values[run], subject.entry)), key=len)

    def predict(rows: Features) -> Floats:
        return subject.picked(np.asarray(sum(piece.predict(rows) for piece in inexact)))

    error = 0.0
    if inexact:
        starts = np.tile(np.arange(len(others)), math.ceil(samples / len(others)))
        walks = Walks.drawn(starts, len(x.columns), rng)
        for run in with_progress(_runs(len(x), _rows_at_once(walks)), "Sampling", verbose):
            values[run] += walked(predict, _own(x, run), others, walks).mean(axis=1)
        error = _error(predict, subject, others, starts, rng)
    base = float(subject.picked(subject.result.fitted.predict(others)).mean())
    wide = np.zeros((len(x), len(subject.headings)))
    wide[:, subject.places] = amounts_of(values, subject.exposure)
    return Explanation(
        pd.DataFrame(wide, subject.index, subject.headings, copy=False),
        base if subject.exposure is None else base * subject.exposure,
        not inexact,
        error,
        _as_frame(X).set_axis(subject.headings, axis="columns"),
        subject.entry_name,
        subject.quantity,
    )


def _background(model: Estimator, x: Features, table: Any, rng: np.random.Generator) -> Features:
    if table is not None:
        with located("background"):
            others = model.read_rows(table)[0]
            if not len(others):
                raise DataError("it has no rows.")
        return others
    if len(x) == 1:
        raise DataError(
            "One row cannot be its own background. Give background=, such as 100 training rows."
        )
    return _own(x, np.sort(rng.permutation(len(x))[:BACKGROUND_ROWS]))


def _error(
    predict: Callable[[Features], Floats],
    subject: Subject,
    background: Features,
    starts: Any,
    rng: np.random.Generator,
) -> float:
    """From how far two orders disagree about one row and one background row."""
    rows = rng.permutation(len(subject.x))[:RETRIED_ROWS]
    count = max(2, math.ceil(RETRIED_STARTS / len(rows)))
    squares = []
    for row in rows[:, None]:
        walks = Walks.drawn(np.tile(rng.choice(starts, count), 2), len(subject.x.columns), rng)
        first, second = np.split(walked(predict, _own(subject.x, row), background, walks)[0], 2)
        scale = 1.0 if subject.exposure is None else subject.exposure[row]
        squares.append(np.mean((scale * (first - second)) ** 2) / 2)
    return math.sqrt(np.mean(squares) / len(starts))


def _runs(n_rows: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, n_rows, size)]


def _rows_at_once(walks: Walks) -> int:
    return max(1, BLOCK_CELLS // (8 * walks.ranks.size))


def _own(x: Features, rows: Any) -> Features:
    return x.take(np.arange(len(x))[rows]).alone()


def _as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    source = Source(X)
    if source.holds_only_numbers():
        return pd.DataFrame(source.numbers())
    return pd.DataFrame({p: source.column(p) for p in range(source.n_columns)}).infer_objects()
