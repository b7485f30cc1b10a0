"""Errors and warnings as plain lines on stderr, in the command line's own terms."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click

from combinator.errors import CombinatorError, CombinatorWarning, Worded

_OPTION_AT: dict[tuple[str, ...], str] = {
    ("random_state",): "--seed",
    ("n_jobs",): "--jobs",
    ("cache_limit",): "--cache-limit",
    ("time_limit",): "--time-limit",
    ("horizon",): "--horizon",
    ("start",): "--start",
    ("window",): "--window",
    ("discount",): "--discount",
    ("metrics",): "--metric",
    ("levels",): "--quantiles",
}


def say(message: str) -> None:
    click.echo(message, err=True)


@contextmanager
def plain_messages() -> Iterator[None]:
    said: set[str] = set()

    def show(message: Warning | str, *source: object, **more: object) -> None:
        if (line := _one_line(_warning_text(message))) not in said:
            said.add(line)
            say(f"Warning: {line}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", CombinatorWarning)
        warnings.showwarning = show
        try:
            yield
        except CombinatorError as error:
            raise click.ClickException(_one_line(_error_text(error))) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Try fewer rows, or --jobs 1.") from error


def _error_text(error: CombinatorError) -> str:
    error.pieces = [p.command_line if isinstance(p, Worded) else p for p in error.pieces]
    if error.file is None and error.path in _OPTION_AT:
        error.path = (_OPTION_AT[error.path],)
    return str(error)


def _warning_text(warning: Warning | str) -> str:
    reworded = warning.command_line if isinstance(warning, CombinatorWarning) else None
    return reworded or str(warning)


def _one_line(text: str) -> str:
    """Another library's message may run over several."""
    return " ".join(filter(None, map(str.strip, text.splitlines())))
