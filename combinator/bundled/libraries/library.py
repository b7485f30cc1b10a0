"""A base for learners whose keyword parameters are those of another library."""

import copy
import importlib
import pickle
from abc import abstractmethod
from collections.abc import Hashable, Mapping
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from combinator.contracts.fields import conform
from combinator.contracts.learner import Learner
from combinator.contracts.recipe import Parameter
from combinator.data.dataset import Data
from combinator.errors import SpecError, located, suggest


class LibraryLearner(Learner):
    """A frozen value like any recipe, whose parameters `signature` lists in place of attrs fields.

    library : the module that is imported when a learner is built.
    requirement : what to give `pip install` if it is missing.
    aliases : other spellings of parameters, each with the name that it stands for.
    """

    library: ClassVar[str]
    requirement: ClassVar[str]
    aliases: ClassVar[Mapping[str, str]] = {}
    _given: dict[str, Any]

    @classmethod
    @abstractmethod
    def signature(cls) -> Mapping[str, Parameter]:
        """Each parameter's annotation and default, aliases included."""

    def __init__(self, /, **parameters: Any) -> None:
        self.import_library()
        self.check_keys(parameters)
        signature = self.signature()
        given: dict[str, Any] = {}
        stated: dict[str, Any] = {}
        for key, value in parameters.items():
            with located(key):
                value = conform(value, signature[key].annotation)
            name = self.aliases.get(key, key)
            is_default = _comparable(value) == _comparable(signature[key].default)
            # A full list of parameters holds defaults under their main names, never under aliases.
            if is_default and (key == name or value is None):
                continue
            if name in stated and stated[name] != value:
                raise SpecError(f'"{name}" is set twice, under two names. Keep one.', key)
            stated[name] = value
            if not is_default:
                given[name] = copy.deepcopy(value)
        for name, parameter in signature.items():
            if parameter.required and name not in given:
                raise SpecError("this parameter is required.", name)
        object.__setattr__(self, "_given", dict(sorted(given.items())))

    @classmethod
    def import_library(cls) -> None:
        """Raise a SpecError that says what to install, if the library cannot be imported."""
        try:
            importlib.import_module(cls.library)
        except Exception as error:  # XGBoost raises a ValueError where OpenMP is missing
            absent = error.name if isinstance(error, ModuleNotFoundError) else None
            if not f"{cls.library}.".startswith(f"{absent}."):
                raise SpecError(
                    f"{cls.library} is installed, but fails to load: {str(error).strip()}"
                ) from error
            raise SpecError(
                f"{cls.library} cannot be imported ({error}). "
                f'Install it with: pip install "{cls.requirement}"'
            ) from error

    def given(self) -> dict[str, Any]:
        """The parameters that differ from their defaults, under their main names."""
        return dict(self._given)

    def parameters(self) -> dict[str, Any]:
        entries = self.signature().items()
        return {name: p.default for name, p in entries if name not in self.aliases} | self._given

    def replace(self, **changes: Any) -> Self:
        changed = {self.aliases.get(key, key) for key in changes}
        kept = {name: value for name, value in self._given.items() if name not in changed}
        return type(self)(**kept, **changes)

    @staticmethod
    def class_code(label: object, data: Data, parameter: str) -> int:
        """The code of a class that `parameter` mentions by the user's own label."""
        labels = tuple(np.asarray(data.target.names).tolist())
        if label not in labels:
            raise SpecError(f"there is no class {label!r}. {suggest(label, labels)}", parameter)
        return labels.index(label)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self.signature():
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self._given.get(self.aliases.get(name, name), self.signature()[name].default)

    def __setattr__(self, name: str, value: object) -> None:
        raise attrs.exceptions.FrozenInstanceError

    def __delattr__(self, name: str) -> None:
        raise attrs.exceptions.FrozenInstanceError

    @cached_property
    def _identity(self) -> Hashable:
        return type(self), _comparable(self._given)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LibraryLearner) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._given.items())
        return f"{self.kind or type(self).__name__}({arguments})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._given), ()


def _comparable(value: Any) -> Hashable:
    """A stand-in that is equal for values which mean the same to a library."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str | int | float | None):
        # As text, NaN equals itself, and the count 1 differs from the share 1.0.
        return repr(value)
    if isinstance(value, list | tuple | range):
        return tuple(map(_comparable, value))
    if isinstance(value, Mapping):
        return frozenset((_comparable(key), _comparable(item)) for key, item in value.items())
    if hasattr(type(value), "get_params"):
        return value.__class__, _comparable(value.get_params(deep=False))
    try:
        return pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):  # a lambda, or something local
        return id(value)
