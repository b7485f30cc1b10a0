"""Pooled columns with a code for every level, for a learner that asks for them."""

import attrs
import numpy as np
import pandas as pd

from combinator.data.column import Column
from combinator.data.features import Features, Table
from combinator.data.schema import measured_columns


@attrs.frozen(eq=False)
class AllLevels:
    """The columns at `positions` become `columns`, which have a level for every text."""

    positions: tuple[int, ...]
    columns: tuple[Column, ...]

    @classmethod
    def of(cls, x: Features) -> "AllLevels | None":
        """One for the whole table, so that all folds share the codes. None if nothing is pooled."""
        if not (positions := tuple(p for p, column in enumerate(x.columns) if column.pooled)):
            return None

        def learn(x: Features) -> AllLevels:
            levels = [tuple(sorted(set(x.text(position)) - {None})) for position in positions]
            names = [x.columns[position].name for position in positions]
            columns = tuple(
                Column(n, "category", own) for n, own in zip(names, levels, strict=True)
            )
            coded = Features(cls(positions, columns)._table(x)).select(positions)
            pairs = zip(measured_columns(coded), coded.each_column(), strict=True)
            return cls(positions, tuple(c.without_private_text(v, pooled=True) for c, v in pairs))

        return x.prepared("all levels", learn)

    def features(self, x: Features) -> Features:
        return Features(x.prepared(self, self._table), x.rows)

    def _table(self, x: Features) -> Table:
        columns, coded = list(x.columns), {}
        for position, column in zip(self.positions, self.columns, strict=True):
            codes, texts = pd.factorize(x.text(position))
            known = [*(column.codes.get(text, np.nan) for text in texts), np.nan]
            columns[position], coded[position] = column, np.array(known)[codes]
        lineage = x.table.lineage.then(self)
        frame = x.whole().frame if x.has_frame else None
        cells = x.replacing(coded).cells
        return Table(tuple(columns), cells, frame, lineage, originals=x.table.originals)
