"""Errors that say where, what is wrong, and what to do."""

import difflib
import warnings
from collections.abc import Iterable
from types import TracebackType


class CombinatorError(Exception):
    """Base of our errors. `path` is the place in the recipe, such as `("members", "forest")`."""

    def __init__(self, message: str, *path: str) -> None:
        super().__init__(message)
        self.message = message
        self.path = path
        self.file: str | None = None

    def __str__(self) -> str:
        place = ", ".join(part for part in (self.file, ".".join(self.path)) if part)
        return f"{place}: {self.message}" if place else self.message


class SpecError(CombinatorError, ValueError):
    """The recipe is wrong, or does not suit the data."""


class DataError(CombinatorError, ValueError):
    """The table, target, weights, groups or times are wrong."""


class FitError(CombinatorError):
    """A learner failed, or gave predictions that cannot be used."""


class CombinatorWarning(UserWarning):
    """The fit goes on, but not quite as asked."""


class located:
    """Put `path` in front of the place named by any of our errors raised inside the block."""

    def __init__(self, *path: str) -> None:
        self.path = path

    def __enter__(self) -> None:
        return None

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, CombinatorError):
            error.path = (*self.path, *error.path)


def warn(message: str) -> None:
    warnings.warn(message, CombinatorWarning, stacklevel=2)


def suggest(word: object, choices: Iterable[object]) -> str:
    """A sentence with the nearest valid spelling, or with the first few choices."""
    spellings = {str(choice).lower(): str(choice) for choice in choices}
    if nearest := difflib.get_close_matches(str(word).lower()[:100], spellings, n=1):
        return f'Did you mean "{spellings[nearest[0]]}"?'
    names = list(spellings.values())
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
