"""What an ensemble keeps of its held-out rows: for summaries, intervals and plots."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, Mask, known_rows
from combinator.contracts.abilities import ability
from combinator.contracts.forwarding import Ability, forwarded
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.engine.resampling.periods import period_names
from combinator.ensembles.spread import older
from combinator.ensembles.spread.conformal import (
    TooFewErrorsError,
    central_range,
    check_support,
    clusters_of,
    independent_count,
)
from combinator.ensembles.spread.model import Spread, scaled
from combinator.ensembles.spread.pending import Pending, settled
from combinator.errors import warn
from combinator.stateful import Stateful

MOST_STRETCHES = 24
LOOKS_AHEAD = (
    "Out-of-bag predictions use later periods too, so they flatter a forecast. For figures that go "
    "forward in time, put the bag in a Stack."
)


class Losses(NamedTuple):
    """
    own : each on the rows that it predicted; NaN if there are none.
    common : all on the rows that all predicted. Empty if those are the same rows, or none.
    """

    own: dict[str, float]
    common: dict[str, float]

    @property
    def comparable(self) -> dict[str, float]:
        return self.common or self.own


@attrs.frozen(eq=False)
class Record(Stateful):
    """Arrays have one entry for each training row, with NaN where there is no prediction.

    origin : the rows' positions in the table given to `fit`.
    fits : codes shared by rows that the same fits predicted; None if all rows share them.
    row_by_row : the share of `ensemble` that is leave-one-out or out-of-bag.
    predictions : (rows, names) or (rows, names, classes).
    ensemble : the ensemble's own, from a combiner that did not see the row.
    looks_ahead : the rows are in time order, but later ones helped to predict earlier ones.
    allows_asymmetry : intervals need not be centred on the prediction, and may stop at zero.
        Those of format 1 do neither.
    spread : each row's own distribution of errors; None if all rows share one.
    is_partial : a stack's `most_held_out` spared rows that its folds would have held out.
    clusters : codes shared by rows that may err together; None if all are independent.
    stretches : with time, the run of periods that each row is in, numbered in order.
    stretch_starts : the name of each run's first period.
    keeps_older_rules : it was saved in format 1 or 2, and gives the intervals and sets that it did.
    """

    names: tuple[str, ...]
    origin: Ints
    fits: Ints | None = attrs.field(default=None, kw_only=True)
    row_by_row: float = attrs.field(default=0.0, kw_only=True)
    y: Floats
    weight: Floats
    predictions: Floats
    ensemble: Floats
    loss: Loss
    looks_ahead: bool = False
    allows_asymmetry: bool = False
    spread: Spread | Pending | None = attrs.field(default=None, kw_only=True)
    is_partial: bool = attrs.field(default=False, kw_only=True)
    clusters: Ints | None = attrs.field(default=None, kw_only=True)
    stretches: Ints | None = attrs.field(default=None, kw_only=True)
    stretch_starts: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    keeps_older_rules: bool = attrs.field(default=True, kw_only=True)

    @classmethod
    def of(
        cls, data: Data, names: tuple[str, ...], predictions: Floats, ensemble: Floats, loss: Loss
    ) -> "Record":
        y = data.y.copy()  # it may be a view of the user's own array
        fields = names, data.origin, y, data.unit_weight, predictions, ensemble, loss
        stretches, starts = _stretches_of(data)
        return cls(
            *fields,
            allows_asymmetry=True,
            clusters=clusters_of(data),
            stretches=stretches,
            stretch_starts=starts,
            keeps_older_rules=False,
        )

    def revised(self, data: Data, ensemble: Floats) -> "Record":
        """With other predictions of the ensemble for `data`, its rows, and their own spread."""
        return attrs.evolve(self, ensemble=ensemble, spread=Pending.of(data, ensemble))

    def on_all_rows(self, predictions: Floats, n_rows: int) -> Floats:
        """In the order of the table given to `fit`, with NaN on its rows of weight zero."""
        every_row = np.full((n_rows, *predictions.shape[1:]), np.nan)
        every_row[self.origin] = predictions
        return every_row

    def warn_if_ahead(self) -> None:
        if self.looks_ahead:
            warn(LOOKS_AHEAD)

    def warn_if_partial(self, shown: Floats) -> None:
        if self.is_partial:
            held = np.count_nonzero(known_rows(shown))
            warn(
                f"Only {held:,} of the {len(self.y):,} rows were held out, and the others have "
                "NaN. To predict them too, set the stack's most_held_out to None, or use "
                "cb.cross_fit."
            )

    @property
    def by_name(self) -> dict[str, Floats]:
        """Each member's predictions, then those of `ensemble`."""
        members = zip(self.names, self.predictions.swapaxes(0, 1), strict=True)
        return dict(members, ensemble=self.ensemble)

    def loss_of(self, predictions: Floats) -> float:
        """Over the rows that have a prediction."""
        self.warn_if_ahead()
        return self._loss_on(known_rows(predictions), predictions)

    def losses(self, by_name: Mapping[str, Floats]) -> Losses:
        known = {name: known_rows(predictions) for name, predictions in by_name.items()}
        common = np.all(list(known.values()), axis=0)
        differ = common.any() and any((rows != common).any() for rows in known.values())
        return Losses(
            {name: self._loss_on(known[name], p) for name, p in by_name.items()},
            {name: self._loss_on(common, p) for name, p in by_name.items()} if differ else {},
        )

    def _loss_on(self, rows: Mask, predictions: Floats) -> float:
        if not rows.any():
            return np.nan
        return self.loss.measure(self.y[rows], predictions[rows], self.weight[rows])

    def bounds(
        self, x: Features, predictions: Floats, disagreement: Callable[[], Floats]
    ) -> Callable[[float], Floats]:
        """From a level to the (rows, 2) intervals of these new rows."""
        spread = settled(self.spread)
        scales = spread.scales(x, predictions, disagreement()) if spread else np.empty(0)
        floor = 0.0 if self.allows_asymmetry and self.y.min() >= 0 else -np.inf

        def at(level: float) -> Floats:
            if spread is None:
                margins = self.margins(level)
            elif self.keeps_older_rules and not older.supports_both_tails(spread.weight, level):
                own, (down, up) = scales * np.abs(spread.errors).max(), self.margins(level)
                margins = np.clip(own * [-1, 1], [-np.inf, up], [down, np.inf])
            else:
                check_support(level, self.weight[self.judged_rows("intervals")])
                margins = scaled(spread.ends(level), scales)
            return np.maximum(predictions[:, None] + margins, floor)

        return at

    def margins(self, level: float) -> Floats:
        """From a prediction to its lower and upper bounds, if all rows share them."""
        rows = self.judged_rows("intervals")
        weight, errors = self.weight[rows], self.y[rows] - self.ensemble[rows]
        if self.keeps_older_rules:
            is_asymmetric = self.allows_asymmetry and older.is_off_centre(errors, weight, self.loss)
            return older.conformal_range(errors, weight, level, tails=1 + is_asymmetric)
        check_support(level, weight)
        return central_range(errors, weight, self.independent_count(errors, rows), level)

    def judged_rows(self, purpose: str) -> Ints:
        """The rows that the whole ensemble predicted without having seen them."""
        self.warn_if_ahead()
        if not len(rows := np.flatnonzero(known_rows(self.ensemble))):
            raise TooFewErrorsError(
                "there were too few rows, groups or periods to hold any out from the combiner, "
                f"and {purpose} come from those."
            )
        return rows

    def independent_count(self, values: Floats, rows: Ints) -> float:
        """How many independent rows these are worth, which have these `values`."""
        clusters = None if self.clusters is None else self.clusters[rows]
        return independent_count(values, self.weight[rows], clusters)


def _stretches_of(data: Data) -> tuple[Ints | None, tuple[str, ...]]:
    """Enough of the time to plot errors against, without each row's own date."""
    if data.time is None or not len(data):
        return None, ()
    periods, period = np.unique(data.time, return_inverse=True)
    length = max(1, math.ceil(len(periods) / MOST_STRETCHES))
    starts = periods[::length]
    are_named = data.periods is not None and periods[-1] < len(data.periods)
    names = period_names(data.periods[starts]) if are_named else map(str, starts)
    return period // length, tuple(names)


@forwarded(lost_by=())
class HasRecord(Ability):
    """A model that may keep its held-out predictions. A wrapper has them in the target's units."""

    held_out: Record | None


def record_of(model: object) -> Record | None:
    keeper = ability(model, HasRecord)
    return None if keeper is None else keeper.held_out
