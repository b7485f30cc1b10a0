"""The arguments of `fit`, read into `Data`."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from combinator.arrays import Array
from combinator.data import vectors
from combinator.data.cells import Cells, describe_groups, describe_time, readable
from combinator.data.copies import with_copies
from combinator.data.dataset import Data, Task
from combinator.data.exposure import Exposed
from combinator.data.roles import RoleColumns, read_roles
from combinator.data.schema import Schema, read_training_table
from combinator.data.source import Source
from combinator.errors import DataError, Place

Read = TypeVar("Read")
_DESCRIBERS = {"groups": describe_groups, "time": describe_time}


class Training(NamedTuple):
    """`data` lacks the rows of weight zero; its `n_given` counts them too."""

    data: Data
    schema: Schema
    classes: Array | None


def read_training(
    table: Any, y: Any, task: Task, weight: Any = None, groups: Any = None, time: Any = None
) -> Training:
    return read_with_roles(table, y, task, weight, groups, time, None)[0]


def read_with_roles(
    table: Any, y: Any, task: Task, weight: Any, groups: Any, time: Any, roles: Any
) -> tuple[Training, RoleColumns, Exposed | None]:
    """With an exposure, the target of `data` is a rate, and its weights include the exposure."""
    if y is None:
        raise DataError("Fitting requires y to be passed, but the target y is None.")
    source = Source(table)
    if source.n_rows == 0:
        raise DataError("X has zero rows, so there is nothing to fit.")
    for name, values in {"y": y, "sample_weight": weight, "groups": groups, "time": time}.items():
        vectors.warn_if_reordered(name, values, table)
    found = RoleColumns.find(read_roles(roles, task), source, is_timed=time is not None)
    columns = found.columns(source)
    passed = {"weight": weight, "groups": groups, "time": time, "exposure": None}
    parts = {role: found.argument(role, columns.get(role), own) for role, own in passed.items()}
    taken = found.taken
    names = [name for at, name in enumerate(source.names_or_numbered()) if at not in taken]
    with found.naming_columns():
        training, exposed = _read(found.learnt(source), names, found, y, task, **parts)
    return training, found, exposed


def _read(
    source: Source,
    names: list[str],
    roles: RoleColumns,
    y: Any,
    task: Task,
    *,
    weight: Any,
    groups: Any,
    time: Any,
    exposure: Any,
) -> tuple[Training, Exposed | None]:
    n_rows = source.n_rows
    kept = np.arange(n_rows)
    if weight is not None:
        with readable(Place("sample_weight")):
            weight = vectors.read_weights(vectors.read_vector("sample_weight", weight, n_rows))
        kept = np.flatnonzero(weight)
        weight = weight[kept]

    def read(name: str, values: Any, reader: Callable[[Cells], Read]) -> Read:
        with readable(Place(name)):
            every = vectors.read_vector(name, values, n_rows)
            return reader(every.iloc[kept] if len(kept) < n_rows else every)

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
    classes: Array | None = None
    if task == "classification":
        classes, y = read("y", y, vectors.read_labels)
    elif exposed is None:
        y = read("y", y, vectors.read_target)
    labels = () if classes is None else tuple(classes.tolist())
    data = Data(
        x,
        y,
        n_classes=len(labels),
        weight=weight,
        groups=groups,
        time=time,
        origin=kept,
        labels=labels,
        n_given=n_rows,
        periods=periods,
    )
    if classes is not None and data.groups is not None and data.time is None:
        vectors.warn_of_classes_in_one_group(classes, y, data.groups)
    return Training(with_copies(data), schema, classes), exposed
