"""The cells of a large table, column by column, in the type and memory that they came in."""

from collections.abc import Iterator

# A table of more cells than this is never made into one matrix unless a learner asks for it.
MOST_CELLS = 2**22
BLOCK_CELLS = 2**20


def spans(n_rows: int, n_columns: int) -> Iterator[slice]:
    """The rows of each block."""
    step = max(1, BLOCK_CELLS // n_columns)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))
