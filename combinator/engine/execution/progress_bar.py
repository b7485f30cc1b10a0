"""One bar for a whole fit, in a terminal or a notebook."""

from collections.abc import Iterator
from contextlib import contextmanager

from combinator.contracts.context import Progress

STEPS = 100
LAYOUT = "{l_bar}{bar}| {elapsed}<{remaining}"


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from tqdm.auto import tqdm  # in a notebook this loads the widgets

    # Parts differ widely in pace, so the time left is judged from the whole fit so far.
    with tqdm(desc="Fitting", total=STEPS, bar_format=LAYOUT, miniters=0, smoothing=0) as bar:
        yield Progress(listener=lambda done: bar.update(int(done * STEPS) - bar.n))
        bar.update(STEPS - bar.n)
