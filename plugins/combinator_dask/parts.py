"""A Dask frame's rows, dealt at random into parts that one worker can fit."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.utils import get_default_shuffle_method

import combinator.plugin as cb
from combinator_dask.holding_out import Rule
from combinator_dask.merging import gathered, one_by_one
from combinator_dask.rows import Layout, chances, positions_of, stacked
from combinator_dask.shared_copies import keys_across_groups, without_shared
from combinator_dask.survey import Survey

PART_BYTES = 100_000_000
PART_ROWS = 1_000_000
LEAST_CELL_BYTES = 4
# Dask joins partitions before it deals them, and holds three copies meanwhile. So a part is dealt
# in several shares.
MOST_SHARES = 3


def count_parts(survey: Survey) -> int:
    """It depends on the table alone, so the workers do not change the numbers."""
    size = max(survey.n_bytes, LEAST_CELL_BYTES * survey.n_rows * survey.sample.shape[1])
    count = math.ceil(max(size / PART_BYTES, survey.n_rows / PART_ROWS))
    return count + count % 2 if count > 1 else 1  # two workers then end together


@attrs.frozen(eq=False)
class Reader:
    """Reads some of the rows as the whole table was read."""

    layout: Layout
    reading: cb.Reading
    lengths: Sequence[int]

    def data(self, rows: pd.DataFrame) -> cb.Data:
        roles = (self.layout.cells(rows, role) for role in ("weight", "groups", "time"))
        positions = positions_of(rows.index, self.lengths)
        return self.reading.data(self.layout.features(rows), rows["y"], positions, *roles)

    def placed(self, rows: pd.DataFrame) -> cb.Data:
        """With each row's position in the whole table."""
        data, positions = self.data(rows), positions_of(rows.index, self.lengths)
        copies = None if data.copies is None else positions[data.copies]
        return data.replace(origin=positions, copies=copies, n_given=sum(self.lengths))


@attrs.frozen(eq=False)
class DaskParts:
    """The contract `Parts`, with Dask to move the rows and to run the work."""

    partitions: Sequence[Any]
    survey: Survey
    reader: Reader
    sample: cb.Data
    extent: cb.Data
    rules: Sequence[Rule]
    count: int
    context: cb.Context

    @property
    def n_rows(self) -> int:
        return self.survey.n_rows

    def hold_out(self, work: Any, merge: Any) -> tuple[list[Any], cb.Data, cb.Ints, bool]:
        layout, seed = self.reader.layout, self.context.child("judged").seed
        judged = functools.partial(_judged, layout, self.rules, seed)
        # They are gathered first, so that no partition stays in memory for their sake.
        pieces = [dask.delayed(judged)(partition) for partition in self.partitions]
        rows = gathered(pieces, stacked)
        if not len(rows):
            raise cb.DataError("no rows can be held out from so few. Give more.", "cv")
        if keys := keys_across_groups(self.survey.sample, self.sample, layout):
            rows = without_shared(rows, keys, self.rules, layout, self.partitions)
        held, folds = self.reader.placed(rows), rows["fold"].to_numpy()
        results = [self._run(work, merge, rule, dask.delayed(rows)) for rule in self.rules]
        spares_rows = bool(keys) or len(self.rules) > 1 or self.rules[0].spares_rows
        return results, held, folds, spares_rows or self._holds_a_class(rows)

    def on_all_rows(self, work: Any, merge: Any) -> Any:
        return self._run(work, merge, None)

    def _holds_a_class(self, held: pd.DataFrame) -> bool:
        """Whether most rows of some class are held out, as may befall a rare one."""
        if not self.sample.n_classes:
            return False
        counts = self.survey.levels["y"]["count"]
        return any(
            2 * own > counts.get(label, 0) for label, own in held["y"].value_counts().items() if own
        )

    def _run(self, work: Any, merge: Any, rule: Rule | None, *held: Any) -> Any:
        dealt = functools.partial(_dealt, self.reader.layout, rule, self.context.child("deal").seed)
        pieces = [dask.delayed(dealt)(partition) for partition in self.partitions]
        # The peer-to-peer shuffle starts all over when a worker is lost.
        method = get_default_shuffle_method().replace("p2p", "tasks")
        with dask.config.set({"dataframe.convert-string": False}):
            meta = dealt(self.survey.sample.iloc[:1]).iloc[:0]
            frame = dd.from_delayed(pieces, meta=meta, verify_meta=False)
            shares = self.count * min(math.ceil(frame.npartitions / self.count), MOST_SHARES)
            frame = frame.shuffle("chance", npartitions=shares, shuffle_method=method)
            parts = frame.repartition(npartitions=self.count).to_delayed()
        on_part = functools.partial(cb.FitInParts.with_warnings, _on_part, work, self.reader)
        results = [dask.delayed(on_part)(number, part, *held) for number, part in enumerate(parts)]
        result, warnings = one_by_one(results, functools.partial(_with_warnings, merge))
        cb.FitInParts.show(warnings)
        return result


def _judged(
    layout: Layout, rules: Sequence[Rule], seed: int, partition: pd.DataFrame
) -> pd.DataFrame:
    """With the number of the rule that holds each out, as its `fold`."""
    rows = layout.weighed(partition)
    is_held = np.array([rule.sides(rows)[1] for rule in rules])
    judges = is_held.any(axis=0) & (chances(rows.index, seed) < rules[0].judged)
    return pd.DataFrame(rows[judges]).assign(fold=is_held.argmax(axis=0)[judges])


def _dealt(layout: Layout, rule: Rule | None, seed: int, partition: pd.DataFrame) -> pd.DataFrame:
    rows = layout.weighed(partition)
    rows = rows[rule.sides(rows)[0]] if rule else rows
    return rows.assign(chance=chances(rows.index, seed))


def _on_part(
    work: Callable[..., Any], reader: Reader, number: int, rows: pd.DataFrame, *held: pd.DataFrame
) -> Any:
    rows = rows if rows.index.is_monotonic_increasing else rows.sort_index()
    return work(number, reader.data(rows), *map(reader.data, held))


def _with_warnings(merge: Any, results: Sequence[tuple[Any, list[Any]]]) -> tuple[Any, list[Any]]:
    warnings = dict.fromkeys(warning for _, own in results for warning in own)
    return merge([result for result, _ in results]), list(warnings)
