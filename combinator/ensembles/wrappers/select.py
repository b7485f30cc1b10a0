"""A learner on some of the columns."""

from typing import Any

import attrs

from combinator.contracts.learner import Traits
from combinator.data.features import Features
from combinator.ensembles.wrappers.wrapper import Wrapper
from combinator.errors import SpecError, located


def _as_columns(value: Any) -> tuple[str | int, ...]:
    return (value,) if isinstance(value, str | int) else value


@attrs.frozen
class Select(Wrapper):
    """Shows a learner only some of the columns. It keeps all of its abilities.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted.
    columns : str, int or a list of them
        The columns that it sees, by name or by position.

    Examples
    --------
    >>> import pandas as pd
    >>> import combinator as cb
    >>> X = pd.DataFrame({"size": [1, 2, 3], "noise": [5, 1, 4]})
    >>> model = cb.Regressor(cb.Select(cb.learner("linear", penalty=0), "size")).fit(X, [2, 4, 6])
    >>> model.predict(X).round(6)
    array([2., 4., 6.])
    """

    takes_inner_name = True

    columns: tuple[str | int, ...] = attrs.field(converter=_as_columns)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not self.columns:
            raise SpecError(
                'list one column or more. For none, use the learner "constant".', "columns"
            )

    @property
    def traits(self) -> Traits:
        return attrs.evolve(super().traits, sparse=True)  # a digest would lack its columns

    def finds_all(self, x: Features) -> bool:
        """Whether the table has its columns. It may name some that a wrapper around it adds."""
        return all(c in x.names if isinstance(c, str) else c < len(x.names) for c in self.columns)

    def features(self, x: Features) -> Features:
        with located("columns"):
            positions = tuple(x.position(column) for column in self.columns)
            if len(set(positions)) < len(positions):
                raise SpecError("a column is listed twice.")
        return x.select(positions)
