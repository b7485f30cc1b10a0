"""The arguments of `fit`, read into `Data`."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from combinator.arrays import Floats, Ints
from combinator.data import vectors
from combinator.data.cells import describe_groups, describe_time, readable
from combinator.data.copies import with_copies
from combinator.data.dataset import Data
from combinator.data.exposure import Exposed
from combinator.data.features import Features
from combinator.data.new_targets import read_new_targets
from combinator.data.roles import RoleColumns, read_roles
from combinator.data.schema import Schema, read_training_table
from combinator.data.source import Source
from combinator.data.targets import Target
from combinator.errors import DataError, Place

Read = TypeVar("Read")
_DESCRIBERS = {"groups": describe_groups, "time": describe_time}


class Training(NamedTuple):
    """
    data : lacks the rows of weight zero; its `n_given` counts them too.
    exposed : with an exposure, the target of `data` is a rate, and its weights include it.
    """

    data: Data
    schema: Schema
    roles: RoleColumns
    exposed: Exposed | None


def read_training(
    table: Any,
    y: Any,
    kind: Target,
    weight: Any = None,
    groups: Any = None,
    time: Any = None,
    roles: Any = None,
) -> Training:
    if y is None:
        raise DataError("Fitting requires y to be passed, but the target y is None.")
    source = Source(table)
    if source.n_rows == 0:
        raise DataError("X has zero rows, so there is nothing to fit.")
    for name, values in {"y": y, "sample_weight": weight, "groups": groups, "time": time}.items():
        vectors.warn_if_reordered(name, values, table)
    found = RoleColumns.find(read_roles(roles, kind), source, is_timed=time is not None)
    columns = found.columns(source)
    passed = {"weight": weight, "groups": groups, "time": time, "exposure": None}
    parts = {role: found.argument(role, columns.get(role), own) for role, own in passed.items()}
    taken = found.taken
    names = [name for at, name in enumerate(source.names_or_numbered()) if at not in taken]
    with found.naming_columns():
        return _read(found.learnt(source), names, found, y, kind, **parts)


def read_outcomes(
    x: Features, y: Any, kind: Target, names: tuple[str, ...], weight: Any
) -> tuple[Ints, Data]:
    """The new rows that have any weight, and their targets as the fitted `kind` reads them."""
    kept, weight = _weighed_rows(weight, len(x))
    with readable(Place("y")):
        cells = _kept_cells("y", y, kept, len(x), kind.n_columns)
    y = read_new_targets(cells, kind, names)
    return kept, Data(x.take(kept), y, weight=weight).posed(y, kind)


def _weighed_rows(weight: Any, n_rows: int) -> tuple[Ints, Floats | None]:
    if weight is None:
        return np.arange(n_rows), None
    with readable(Place("sample_weight")):
        weight = vectors.read_weights(vectors.read_vector("sample_weight", weight, n_rows))
    kept = np.flatnonzero(weight)
    return kept, weight[kept]


def _kept_cells(name: str, values: Any, kept: Ints, n_rows: int, width: int | None) -> Any:
    every = (
        vectors.read_vector(name, values, n_rows)
        if width == 1
        else vectors.read_columns(name, values, n_rows, width)
    )
    return every.iloc[kept] if len(kept) < n_rows else every


def _read(
    source: Source,
    names: list[str],
    roles: RoleColumns,
    y: Any,
    kind: Target,
    *,
    weight: Any,
    groups: Any,
    time: Any,
    exposure: Any,
) -> Training:
    n_rows = source.n_rows
    kept, weight = _weighed_rows(weight, n_rows)

    def read(name: str, values: Any, reader: Callable[[Any], Read], width: int | None = 1) -> Read:
        with readable(Place(name)):
            return reader(_kept_cells(name, values, kept, n_rows, width))

    exposed = None
    if exposure is not None:
        exposure = read("exposure", exposure, vectors.read_exposure)
        exposed = Exposed.of(exposure, read("y", y, vectors.read_target), weight, kept, n_rows)
        kept, y, weight = exposed.rates()
    groups = None if groups is None else read("groups", groups, vectors.read_groups)
    time, periods = (None, None) if time is None else read("time", time, vectors.read_periods)
    describers = {roles.names[role]: _DESCRIBERS[role] for role in roles.features}
    some = kept if len(kept) < n_rows else None
    schema, x = read_training_table(source, some, names, describers, time)
    if exposed is None:
        kind, y = read("y", y, kind.read, kind.n_columns)
    structure = {"weight": weight, "groups": groups, "time": time, "periods": periods}
    data = Data(x, y, origin=kept, n_given=n_rows, **structure).posed(y, kind)
    if kind.holds_labels and y.ndim == 1 and groups is not None and time is None:
        vectors.warn_of_classes_in_one_group(kind.names, y, groups)
    return Training(with_copies(data), schema, roles, exposed)
