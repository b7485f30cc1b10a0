"""A bar for explanations that take a while."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

Step = TypeVar("Step")

QUIET_SECONDS = 2


def with_progress(steps: Sequence[Step], title: str, verbose: bool | None) -> Iterable[Step]:
    """With `verbose` None, the bar appears in a terminal or a notebook once the run is long."""
    from tqdm.auto import tqdm  # in a notebook this loads the widgets

    shown = {"leave": False, "delay": QUIET_SECONDS} if verbose is None else {}
    bar: Iterable[Step] = tqdm(
        steps, title, disable=None if verbose is None else not verbose, **shown
    )
    return bar
