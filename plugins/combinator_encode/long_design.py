"""The design of the scores of a long table, which holds the terms of each distinct cell once."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from combinator.plugin import Array, Features, Floats, Ints
from combinator_encode.terms import Sparse, Vocabulary

# A sparse design, with its copies for the folds, takes about 100 bytes for each term and control.
LONG_ROWS = 40_000
# The steps in which 16 bits span the controls, which lie within ±5.
STEP = 2.0**-12
BLOCK_CELLS = 2**16


def in_fixed_point(controls: Floats) -> Array:
    return np.rint(controls / STEP).astype(np.int16)


@attrs.frozen(eq=False)
class LongDesign:
    """Stands for a sparse matrix, with the few operations that a ridge regression asks of one.

    parts : side by side, the terms of the distinct cells, and which of those each row holds.
    controls : (rows, controls) the last columns, in fixed point.
    rows : those that it stands for, without repeats. Their products are cut from those of all.
    """

    parts: Sequence[tuple[Sparse, Ints]]
    controls: Array
    rows: Ints | slice = attrs.field(factory=lambda: slice(None))

    @classmethod
    def of(
        cls, x: Features, vocabularies: Sequence[Vocabulary], controls: Array | None = None
    ) -> "LongDesign":
        controls = np.empty((len(x), 0), np.int16) if controls is None else controls
        return cls([own.by_cell(x) for own in vocabularies], controls)

    @property
    def shape(self) -> tuple[int, int]:
        n_rows = len(self.controls) if isinstance(self.rows, slice) else len(self.rows)
        return n_rows, sum(terms.shape[1] for terms, _ in self.parts) + self.controls.shape[1]

    @property
    def T(self) -> "_Transposed":
        return _Transposed(self)

    def __getitem__(self, rows: Ints) -> "LongDesign":
        return attrs.evolve(self, rows=rows if isinstance(self.rows, slice) else self.rows[rows])

    def __matmul__(self, vectors: Floats) -> Floats:
        *own, slopes = np.split(vectors, np.cumsum([terms.shape[1] for terms, _ in self.parts]))
        product = np.zeros((len(self.controls), vectors.shape[1]))
        if slopes.any():
            for rows, block in self.blocks():
                product[rows] = block @ (STEP * slopes)
        for (terms, codes), coefficients in zip(self.parts, own, strict=True):
            product += (terms @ coefficients).take(codes, axis=0)
        return product[self.rows]

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """The controls as floats, in steps."""
        n_rows, width = self.controls.shape
        step = BLOCK_CELLS // max(width, 1)
        for start in range(0, n_rows if width else 0, step):
            rows = slice(start, start + step)
            yield rows, self.controls[rows].astype(np.float64)


@attrs.frozen(eq=False)
class _Transposed:
    design: LongDesign
    exponent: int = 1

    def power(self, exponent: int) -> "_Transposed":
        return _Transposed(self.design, exponent)

    def __matmul__(self, vectors: Floats) -> Floats:
        design, exponent = self.design, self.exponent
        on_all = np.zeros((len(design.controls), vectors.shape[1]))
        on_all[design.rows] = vectors
        products = []
        for terms, codes in design.parts:
            by_cell = np.zeros((terms.shape[0], vectors.shape[1]))
            for total, own in zip(by_cell.T, on_all.T, strict=True):
                np.add.at(total, codes, own)
            products.append((terms if exponent == 1 else terms.power(exponent)).T @ by_cell)
        last = np.zeros((design.controls.shape[1], vectors.shape[1]))
        for rows, block in design.blocks():
            last += (block if exponent == 1 else block**exponent).T @ on_all[rows]
        return np.vstack([*products, STEP**exponent * last])
