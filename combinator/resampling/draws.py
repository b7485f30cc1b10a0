"""Bootstrap draws, as a count for each row."""

import numpy as np

from combinator.arrays import Floats, Ints


def draw_clusters(clusters: Ints, fraction: float, rng: np.random.Generator) -> Ints:
    """Draw whole clusters with replacement. `clusters` holds each row's code from 0."""
    total = int(clusters.max()) + 1
    drawn = rng.integers(total, size=max(1, round(fraction * total)))
    return np.bincount(drawn, minlength=total)[clusters]


def draw_blocks(time: Ints, block: int | None, fraction: float, rng: np.random.Generator) -> Ints:
    """Draw runs of `block` periods. Runs wrap around, so that every period is as likely."""
    periods, period_of = np.unique(time, return_inverse=True)
    total = len(periods)
    block = min(total, block or max(1, round(total ** (1 / 3))))
    wanted = max(1, round(fraction * total))
    starts = rng.integers(total, size=-(-wanted // block))
    drawn = (starts[:, None] + np.arange(block)).ravel()[:wanted] % total
    return np.bincount(drawn, minlength=total)[period_of]


def draw_by_weight(weight: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Counts within one of `size` times each row's share: equal weights draw every row once."""
    order = rng.permutation(len(weight))
    reached = np.cumsum(weight[order])
    marks = np.floor(reached * (size / reached[-1]) + rng.uniform(1e-6, 1 - 1e-6)).astype(np.intp)
    counts = np.empty(len(weight), dtype=np.intp)
    counts[order] = np.diff(marks, prepend=0)
    return counts
