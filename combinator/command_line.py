"""What a plugin's command is written with. It imports nothing heavy, so that help stays quick.

A plugin names a click command in the entry-point group `combinator.commands`.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import click

from combinator.tools.cli import options
from combinator.tools.cli.options import LEVEL, OUTPUT, TABLE

if TYPE_CHECKING:
    from combinator.tools.cli.data_files.dialect import Dialect
    from combinator.tools.cli.job import Job as Job

__all__ = ["LEVEL", "OUTPUT", "TABLE", "fitting"]


def fitting(task: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the table and the options of `combinator fit`, as its first argument.

    Parameters
    ----------
    task : str
        The kind of target that the command fits, which a spec must have too.

    Returns
    -------
    callable
        A decorator for a function whose first argument is a `Job`.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @click.argument("data", type=TABLE)
        @options.roles
        @options.setup_without_task
        @options.dialect_and_types
        @functools.wraps(command)
        def with_job(
            data: Path, roles: options.Roles, setup: options.Setup, dialect: "Dialect", **own: Any
        ) -> None:
            from combinator.tools.cli.job import Job

            command(Job.of(data, roles, attrs.evolve(setup, task=task), dialect), **own)

        return with_job

    return decorate
