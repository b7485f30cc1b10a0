"""Errors that say where, what is wrong, and what to do."""

import difflib
import reprlib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import TracebackType
from typing import TypeAlias

FEW_CHOICES = 16


@dataclass(frozen=True)
class Worded:
    """A piece of a message that reads differently in Python and on the command line."""

    python: str
    command_line: str

    def __str__(self) -> str:
        return self.python


@dataclass(frozen=True)
class Place:
    """A piece of a message that points into the user's data, which a file numbers differently.

    argument : of `fit` or `predict`, such as "y".
    column : of X.
    row : counted from 0 among the rows that the user gave.
    """

    argument: str | None = None
    column: str | None = None
    row: int | None = None

    def __str__(self) -> str:
        what = self.argument if self.column is None else f'Column "{self.column}"'
        row = None if self.row is None else f"row {self.row}"
        return ", ".join(filter(None, (what, row)))


Piece: TypeAlias = str | Worded | Place


class CombinatorError(Exception):
    """The base of combinator's errors, which say where the mistake is and what to do.

    Attributes
    ----------
    message : str
        What is wrong, without the place.
    path : tuple of str
        The place in the recipe, such as `("members", "forest")`.
    file : str or None
        The spec or model file that was being read.

    Examples
    --------
    >>> import combinator as cb
    >>> try:
    ...     cb.Stack({"forest": "tre"})
    ... except cb.CombinatorError as error:
    ...     print(error.path)
    ('members', 'forest')
    """

    def __init__(self, message: str | list[Piece], *path: str) -> None:
        self.pieces: list[Piece] = message if isinstance(message, list) else [message]
        self.path = path
        self.file: str | None = None
        super().__init__(self.message)

    @property
    def message(self) -> str:
        """What is wrong, in Python's terms and without the file and the path."""
        return "".join(map(str, self.pieces))

    @message.setter
    def message(self, text: str) -> None:
        self.pieces = [text]

    def prepend(self, *pieces: Piece) -> None:
        """Put these in front of the message, and keep its own pieces apart."""
        self.pieces = [*pieces, *self.pieces]

    def append(self, *pieces: Piece) -> None:
        """Put these after the message, and keep its own pieces apart."""
        self.pieces = [*self.pieces, *pieces]

    def __str__(self) -> str:
        place = ", ".join(part for part in (self.file, ".".join(self.path)) if part)
        return f"{place}: {self.message}" if place else self.message


class SpecError(CombinatorError, ValueError):
    """The recipe is wrong, or does not suit the data. It is also a `ValueError`.

    Examples
    --------
    >>> import combinator as cb
    >>> cb.learner("tre")
    Traceback (most recent call last):
    combinator.errors.SpecError: unknown learner "tre". Did you mean "tree"?
    """


class DataError(CombinatorError, ValueError):
    """The table, target, weights, groups, times or a file are wrong. It is also a `ValueError`.

    Examples
    --------
    >>> import combinator as cb
    >>> cb.Regressor("linear").fit([[1], [2], [3]], [1.0, None, 3.0])
    Traceback (most recent call last):
    combinator.errors.DataError: y...
    """


class FitError(CombinatorError):
    """A learner failed, or gave predictions that cannot be used.

    Examples
    --------
    >>> import combinator as cb
    >>> counts = cb.learner("sklearn.PoissonRegressor")  # it refuses a negative target
    >>> cb.Regressor(counts).fit([[1], [2], [3]], [1, -2, 3])
    Traceback (most recent call last):
    combinator.errors.FitError: ...
    """


class CombinatorWarning(UserWarning):
    """The work goes on, but not quite as asked, or with a result that is in doubt.

    Examples
    --------
    To make every such warning an error:

    >>> import warnings
    >>> import combinator as cb
    >>> warnings.simplefilter("error", cb.CombinatorWarning)
    """

    command_line: str | None = None  # its wording there, if that differs
    place: Place | None = None  # the first such cell, with which the message begins
    cells: dict[str, int] | None = None  # by column, how many such cells there are


class LeakWarning(CombinatorWarning):
    """Held-out figures may flatter, as when a column gives the target away.

    Examples
    --------
    >>> import warnings
    >>> import combinator as cb
    >>> warnings.simplefilter("ignore", cb.LeakWarning)
    """


class NewRowWarning(CombinatorWarning):
    """A row to predict is unlike the rows of the fit, in range, missing cells or levels.

    Examples
    --------
    >>> import warnings
    >>> import combinator as cb
    >>> warnings.simplefilter("ignore", cb.NewRowWarning)
    """


class RangeWarning(NewRowWarning):
    """A number or date to predict from lies far outside its column's range at fit.

    Examples
    --------
    >>> import warnings
    >>> import combinator as cb
    >>> warnings.simplefilter("ignore", cb.RangeWarning)
    """


class MissingWarning(NewRowWarning):
    """A cell to predict from is missing in a column that was complete at fit.

    Examples
    --------
    >>> import warnings
    >>> import combinator as cb
    >>> warnings.simplefilter("ignore", cb.MissingWarning)
    """


class NewLevelWarning(NewRowWarning):
    """A cell to predict from holds a level that the fit never saw.

    Examples
    --------
    >>> import warnings
    >>> import combinator as cb
    >>> warnings.simplefilter("ignore", cb.NewLevelWarning)
    """


class DriftWarning(NewRowWarning):
    """A batch to predict cannot have come from anything like the fit, as after a change of units.

    Examples
    --------
    >>> import warnings
    >>> import combinator as cb
    >>> warnings.simplefilter("error", cb.DriftWarning)
    """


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


_said: ContextVar[set[str] | None] = ContextVar("said", default=None)


@contextmanager
def warning_once() -> Iterator[None]:
    """Within it, a warning that repeats another word for word is left out."""
    before = _said.set(set())
    try:
        yield
    finally:
        _said.reset(before)


_about: ContextVar[str] = ContextVar("about", default="")


@contextmanager
def about_target(name: str) -> Iterator[None]:
    """Within it, an error, or a warning of `y` or of a leak, names this one of several targets."""
    before = _about.set(f' (This is about the target "{name}".)')
    try:
        yield
    except CombinatorError as error:
        error.append(which_target())
        raise
    finally:
        _about.reset(before)


def which_target() -> str:
    """The words to end a message with under `about_target`; elsewhere, none."""
    return _about.get()


def _is_new(warning: Warning) -> bool:
    if (said := _said.get()) is None:
        return True
    is_new = str(warning) not in said
    said.add(str(warning))
    return is_new


def warn(message: str | Worded, kind: type[CombinatorWarning] = CombinatorWarning) -> None:
    """Show the user a `CombinatorWarning`, which should name the cause and say what to do."""
    about = which_target() if issubclass(kind, LeakWarning) else ""
    warning = kind(f"{message}{about}")
    warning.command_line = message.command_line + about if isinstance(message, Worded) else None
    if _is_new(warning):
        warnings.warn(warning, stacklevel=2)


def warn_at(
    place: Place,
    problem: str,
    kind: type[CombinatorWarning] = CombinatorWarning,
    cells: dict[str, int] | None = None,
) -> None:
    """Warn of a place in the user's data, which the command line then names in its file."""
    warning = kind(f"{place}: {problem}{which_target() if place.argument == 'y' else ''}")
    warning.place, warning.cells = place, cells
    if _is_new(warning):
        warnings.warn(warning, stacklevel=2)


class _Brief(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to write out a number of some thousands of digits.
        return super().repr_int(x, level) if x.bit_length() < 1000 else "a huge number"


def brief(value: object) -> str:
    """A short `repr` of any value, for a message."""
    return _Brief().repr(value)


def suggest(word: object, choices: Iterable[object]) -> str:
    """The nearest valid spelling, or the first few choices. A short list is always shown whole."""
    spellings = {str(choice).lower(): str(choice) for choice in choices}
    names = list(spellings.values())
    if not names:
        return "There are none to choose from."
    listed = f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
    is_short = len(names) <= FEW_CHOICES
    typed = (word if isinstance(word, str) else brief(word)).lower()[:100]
    nearest = difflib.get_close_matches(typed, spellings, n=1, cutoff=0.7 if is_short else 0.6)
    if not nearest:
        return listed
    guess = f'Did you mean "{spellings[nearest[0]]}"?'
    return f"{guess} {listed}" if is_short and len(names) > 1 else guess
