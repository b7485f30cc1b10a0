"""`data`: the rows that a learner is fitted on."""

from typing import Any

import attrs
import numpy as np

from combinator.arrays import Array, Floats, Ints
from combinator.data.features import Features
from combinator.data.targets import Target, Task, values_or_classes


@attrs.frozen(eq=False)
class Problem:
    """A new target for rows that stay the same: one round of a boost, or one draw of a bag.

    y : (rows,) floats, or class codes when `n_classes` is not 0.
    weight : (rows,) with a mean near 1, or None.
    counts : (rows,) how often each row was drawn, 0 to leave it out; None means once each.
    target : the kind of `y`. By default it follows from `n_classes`.
    """

    y: Array
    weight: Floats | None = None
    counts: Ints | None = None
    n_classes: int = 0
    target: Target = attrs.field(
        default=attrs.Factory(lambda own: values_or_classes(own.n_classes), True), kw_only=True
    )


@attrs.frozen(eq=False)
class Data:
    """Training rows. Every array has one entry a row.

    y : as `target` read it: floats, class codes from 0, or a plugin's own array. A fold may lack
        some of the `n_classes`, which is 0 unless there are classes.
    target : the kind of `y`, which answers whatever depends on it. By default it follows from
        `n_classes` and `labels`.
    weight : the user's weights as given, all above zero. Most learners want `unit_weight`.
    groups : codes from 0.
    time : periods, numbered in order from 0.
    counts : how often each row was drawn, at least once; only for a learner that takes counts.
    origin : each row's position in the table given to `fit`. Copies of a drawn row share it.
    gap : how many periods every split leaves between training and held-out rows.
    labels : the user's label for each class code, to translate parameters that mention labels.
    n_given : how many rows the table given to `fit` had, those of weight zero too.
    copies : the `origin` of the first row that each row is a copy of; None if the table has none.
    periods : a pandas index of the user's own value for each period; None if rows are the periods.
    positive : of two classes, the code of the one that metrics are about.
    blocks : codes from 0, by which shuffled folds are dealt if they are shared with other targets.
    """

    x: Features
    y: Array
    n_classes: int = 0
    weight: Floats | None = None
    groups: Ints | None = None
    time: Ints | None = None
    counts: Ints | None = None
    origin: Ints = attrs.field(default=attrs.Factory(lambda d: np.arange(len(d.y)), True))
    gap: int = 0
    labels: tuple[Any, ...] = ()
    weight_unit: float = attrs.field(
        default=attrs.Factory(lambda d: 1.0 if d.weight is None else float(d.weight.mean()), True)
    )
    n_given: int = attrs.field(default=attrs.Factory(lambda d: d.x.table.n_rows, True))
    copies: Ints | None = None
    periods: Any = attrs.field(default=None, kw_only=True)
    positive: int | None = attrs.field(default=None, kw_only=True)
    blocks: Ints | None = attrs.field(default=None, kw_only=True)
    target: Target = attrs.field(
        default=attrs.Factory(lambda d: values_or_classes(d.n_classes, d.labels), True),
        kw_only=True,
    )

    def __len__(self) -> int:
        return len(self.y)

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def prediction_shape(self) -> tuple[int, ...]:
        """The shape of one row's prediction."""
        return self.target.prediction.shape

    @property
    def strata(self) -> Ints | None:
        """Codes from 0, such as the classes, of which every fold should get its share; or None."""
        return self.target.strata(self.y)

    @property
    def unit_weight(self) -> Floats:
        """Weights with mean 1 over the whole table, so a penalty means the same in any fold."""
        return np.ones(len(self)) if self.weight is None else self.weight / self.weight_unit

    @property
    def is_weighted(self) -> bool:
        """Whether some rows weigh more than others."""
        return self.weight is not None and bool(np.ptp(self.weight) > 0)

    @property
    def units(self) -> Ints:
        """A number for each row, shared by rows that are not independent of one another."""
        return next(each for each in (self.groups, self.copies, self.origin) if each is not None)

    @property
    def clusters(self) -> Ints | None:
        """Codes from 0 for rows that must stay together: groups, or copies of one row."""
        units = self.units
        if (units[1:] > units[:-1]).all():  # the usual case needs no sorting
            return None
        distinct, codes = np.unique(units, return_inverse=True)
        return codes if len(distinct) < len(self) else None

    @property
    def is_independent(self) -> bool:
        """Whether single rows may be held out: no time order, no groups, no copies."""
        return self.time is None and self.clusters is None

    def replace(self, **changes: Any) -> "Data":
        """A changed copy. Another number of classes makes another kind of target."""
        n_classes = changes.get("n_classes", self.n_classes)
        if n_classes != self.n_classes and "target" not in changes:
            changes["target"] = values_or_classes(n_classes, changes.get("labels", ()))
        return attrs.evolve(self, **changes)

    def posed(self, y: Array, target: Target) -> "Data":
        """The same rows with another target, of any kind."""
        labels = tuple(np.asarray(target.names).tolist()) if target.n_classes else ()
        return self.replace(y=y, target=target, n_classes=target.n_classes, labels=labels)

    def take(self, rows: Ints) -> "Data":
        """These rows, given as positions."""
        arrays = {
            name: array[rows]
            for name in ("y", "weight", "groups", "time", "counts", "origin", "copies", "blocks")
            if (array := getattr(self, name)) is not None
        }
        x = self.x.take(rows)
        if self.origin is self.x.rows and x.rows is not None:  # one array goes on serving both
            arrays["origin"] = x.rows
        return self.replace(x=x, **arrays)
