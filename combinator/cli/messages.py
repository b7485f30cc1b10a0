"""Errors and warnings as plain lines on stderr, in the command line's own terms."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click

from combinator.errors import CombinatorError, CombinatorWarning

_AS_OPTIONS = {
    "For classes, use Classifier": "For classes, give --task classification",
    "Pass time= to fit": "Give --time",
    "without sample_weight": "without --weights",
    "sample_weight": "weight",
    "cb.load will need": "give",
    "pass trusted=": "give trusted=",
}
_SETTINGS = {"random_state": "--seed", "n_jobs": "--jobs"}


def say(message: str) -> None:
    click.echo(message, err=True)


@contextmanager
def plain_messages() -> Iterator[None]:
    said: set[str] = set()

    def show(message: Warning | str, *source: object, **more: object) -> None:
        if (line := _line(message)) not in said:
            said.add(line)
            say(f"Warning: {line}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", CombinatorWarning)
        warnings.showwarning = show
        try:
            yield
        except CombinatorError as error:
            raise click.ClickException(_line(error)) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Try fewer rows, or --jobs 1.") from error


def _line(message: object) -> str:
    text = re.sub(r"\s*\n\s*", " ", str(message)).strip()
    place, colon, problem = text.partition(":")
    text = _SETTINGS.get(place, place) + colon + problem
    for python, option in _AS_OPTIONS.items():
        text = re.sub(rf'(?<![\w".]){re.escape(python)}', option, text)
    return re.sub(
        r"trusted=\[(.*?)\]",
        lambda listed: " ".join(f"--trust {name}" for name in re.findall("'(.*?)'", listed[1])),
        text,
    )
