"""Bootstrap draws, as a count for each row."""

import numpy as np

from combinator.arrays import Floats, Ints


def draw_runs(total: int, run: int, fraction: float, numbers: range, seed: int) -> Ints:
    """(draws, total): how often each unit is drawn with replacement, in runs of `run` units.

    Runs wrap around, so that every unit is as likely. Each draw has its own stretch of one random
    stream, and so depends on nothing but the seed and its number.
    """
    wanted = max(1, round(fraction * total))
    n_runs = -(-wanted // run)
    stream = np.random.Generator(np.random.PCG64(seed).advance(numbers.start * n_runs))
    drawn = (stream.random((len(numbers), n_runs)) * total).astype(np.intp)
    if run > 1:
        drawn = (drawn[..., None] + np.arange(run)).reshape(len(numbers), -1)[:, :wanted] % total
    drawn += total * np.arange(len(numbers))[:, None]
    return np.bincount(drawn.ravel(), minlength=len(numbers) * total).reshape(-1, total)


def draw_by_weight(weight: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Counts within one of `size` times each row's share: equal weights draw every row once."""
    order = rng.permutation(len(weight))
    reached = np.cumsum(weight[order])
    marks = np.floor(reached * (size / reached[-1]) + rng.uniform(1e-6, 1 - 1e-6)).astype(np.intp)
    counts = np.empty(len(weight), dtype=np.intp)
    counts[order] = np.diff(marks, prepend=0)
    return counts
