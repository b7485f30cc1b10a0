"""What an ensemble keeps of its held-out rows: for summaries, intervals and plots."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, Mask, known_rows, weighted_quantile
from combinator.contracts.loss import Loss
from combinator.contracts.recipe import Stateful
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.ensembles.spread.model import Spread, effective_count
from combinator.ensembles.spread.pending import Pending, settled
from combinator.errors import DataError, warn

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
    may_lean : intervals need not be centred on the prediction, and may stop at zero. Those of
        older files do neither.
    spread : each row's own distribution of errors; None if all rows share one.
    is_partial : a stack's `most_held_out` spared rows that its folds would have held out.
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
    may_lean: bool = False
    spread: Spread | Pending | None = attrs.field(default=None, kw_only=True)
    is_partial: bool = attrs.field(default=False, kw_only=True)

    @classmethod
    def of(
        cls, data: Data, names: tuple[str, ...], predictions: Floats, ensemble: Floats, loss: Loss
    ) -> "Record":
        y = data.y.copy()  # it may be a view of the user's own array
        return cls(
            names, data.origin, y, data.unit_weight, predictions, ensemble, loss, may_lean=True
        )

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
        floor = 0.0 if self.may_lean and self.y.min() >= 0 else -np.inf

        def at(level: float) -> Floats:
            if spread is None:
                margins = self.margins(level)
            elif spread.supports(level):
                self.warn_if_ahead()
                margins = spread.margins(scales, level)
            else:  # further out than its own errors reach, so no narrower than the shared width
                own, (down, up) = spread.margins(scales, level), self.margins(level)
                margins = np.clip(own, [-np.inf, up], [down, np.inf])
            return np.maximum(predictions[:, None] + margins, floor)

        return at

    def margins(self, level: float) -> Floats:
        """From a prediction to its lower and upper bounds: conformal quantiles of the residuals."""
        self.warn_if_ahead()
        rows = known_rows(self.ensemble)
        if not rows.any():
            raise DataError(
                "there were too few rows, groups or periods to hold any out from the combiner, "
                "and intervals come from those."
            )
        weight, errors = self.weight[rows], self.y[rows] - self.ensemble[rows]
        count = effective_count(weight)
        tails = 2 if self.may_lean and self._is_off_centre(errors, weight, count) else 1
        share = (level + tails - 1) / tails * (count + 1) / count
        if share > 1 + 1e-9:
            most = np.floor(1000 * max(0.0, count + 1 - tails) / (count + 1)) / 1000
            raise DataError(
                f"{count:.0f} held-out rows support a level of at most {most:.3f}, "
                f"not {level}. Lower the level, or fit more rows."
            )
        below, above = (-errors, errors) if tails == 2 else (np.abs(errors),) * 2
        down, up = (weighted_quantile(side, min(1.0, share), weight) for side in (below, above))
        return np.array([-down, up])

    def _is_off_centre(self, errors: Floats, weight: Floats, count: float) -> bool:
        """By its loss, or by its errors, which also show a member that aims at a quantile."""
        if self.loss.form == "pinball" and self.loss.pinball_level != 0.5:
            return True
        bias = np.average(errors, weights=weight)
        spread = np.sqrt(np.average(np.square(errors - bias), weights=weight))
        return bool(abs(bias) > spread * max(0.5, 4 / np.sqrt(count)))
