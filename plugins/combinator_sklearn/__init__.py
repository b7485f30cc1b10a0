"""scikit-learn's regressors and classifiers by name, and any object with `fit` and `predict`."""

from collections.abc import Iterator, Mapping
from typing import Any

import combinator.plugin as cb
from combinator_sklearn import models  # noqa: F401  # a saved file may name its classes

PREFIX = "sklearn."


class _ByName(Mapping[str, type[cb.Learner]]):
    """Imports all of scikit-learn only for a name with the prefix, or to list the names."""

    def __getitem__(self, name: str) -> type[cb.Learner]:
        if not name.startswith(PREFIX):
            raise KeyError(name)
        from combinator_sklearn.learners import AsGiven, stock_learner

        return AsGiven if name == AsGiven.kind else stock_learner(name)

    def __iter__(self) -> Iterator[str]:
        from combinator_sklearn.learners import stock_estimators

        return iter(stock_estimators())

    def __len__(self) -> int:
        return sum(1 for _ in self)


@cb.hookimpl
def combinator_learners() -> Mapping[str, type[cb.Learner]]:
    return _ByName()


@cb.hookimpl(trylast=True)
def combinator_adapt(obj: Any) -> cb.Learner | None:
    if not callable(getattr(obj, "fit", None)):
        return None
    from combinator_sklearn.learners import adapt

    return adapt(obj)
