"""A model as users are handed it: it takes their own table, and matches the columns by name."""

import functools
from collections.abc import Callable
from typing import Any

from combinator.arrays import Floats
from combinator.contracts.abilities import ability_with
from combinator.contracts.forwarding import RULES
from combinator.data.features import Features


class UserModel:
    """Stands for a model, whose `predict` and abilities then take a user's table too.

    It adds no public name, so that it hides none of the model's, and it passes for the model in
    `isinstance`.

    read : from that table to the features that the model was fitted on.
    predict : predicts for that table, if there is more to it than the model's own method.
    """

    def __init__(
        self,
        model: Any,
        read: Callable[[Any], Features],
        predict: Callable[[Any], Floats] | None = None,
    ) -> None:
        self.__wrapped__, self._read, self._predict = model, read, predict

    def __getattr__(self, name: str) -> Any:
        own, protocol = getattr(self.__wrapped__, name), ability_with(self.__wrapped__, name)
        if name != "predict" and not (protocol and name in RULES[protocol].row_methods):
            return own

        @functools.wraps(own)
        def method(x: Any, *arguments: Any, **named: Any) -> Any:
            if isinstance(x, Features):
                return own(x, *arguments, **named)
            if name == "predict" and self._predict:
                return self._predict(x)
            return own(self._read(x), *arguments, **named)

        return method

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.__wrapped__)

    def __dir__(self) -> list[str]:
        return dir(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return UserModel, (self.__wrapped__, self._read, self._predict)
