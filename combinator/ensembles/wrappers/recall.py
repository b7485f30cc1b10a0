"""`recall`: a new row that equals some training rows also learns from their targets."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Array, Floats, Ints, known_rows
from combinator.contracts.abilities import HasParts, Names
from combinator.contracts.context import Context
from combinator.contracts.exporting import Exports, Traced
from combinator.contracts.forwarding import Aspect
from combinator.contracts.learner import Model
from combinator.data.copies import looks_multiplied
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.lineage import Lineage
from combinator.data.schema import lineage_of
from combinator.data.text_columns import text_columns
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import check
from combinator.engine.members.proxy import Proxy
from combinator.ensembles.record import Record, record_of
from combinator.ensembles.wrappers.wrapper import Wrapper

STRENGTHS = 2.0 ** np.arange(-5, 8)
LEAST_GAIN = 0.01
# Keys are of size 1. Sums of equal cells in another order differ by far less than this.
SAME_KEY = 1e-13
MISSING = math.e  # in units of the largest cell, so that no real cell has it


@attrs.frozen(eq=False)
class Recalled(Proxy, HasParts, Exports):
    """A model, and the mean target of each distinct training row.

    scales : for each column, the size of its largest cell. They turn a row into its key.
    keys, means : of each distinct row, in the order of the keys.
    shares : the share of a prediction that each mean makes up.
    """

    stored_name = "combinator.Recalled"

    model: Fitted
    lineage: Lineage
    scales: Floats
    keys: Floats
    means: Floats
    shares: Floats

    @property
    def inner(self) -> Any:
        return self.model.for_users

    @property
    def changes(self) -> frozenset[Aspect]:
        return frozenset(["target", "learnt"])

    def offers(self, protocol: type) -> bool:
        return protocol is HasParts or super().offers(protocol)

    def parts(self) -> Mapping[Names, Fitted]:
        return {("learner",): self.model}

    def view(self, x: Any) -> Features:
        return x if isinstance(x, Features) else self.lineage.read(x)

    def predict(self, x: Features) -> Floats:
        x = self.view(x)
        return self._blended(x, self.model.predict(x), np.ndarray.__getitem__)

    def export(self, x: Traced) -> Floats:
        return self._blended(x, x.predict(self.model), x.lookup)

    def quantiles(self, x: Features, levels: Floats) -> Floats:
        return self._moved(self.view(x), self.model.quantiles(x, levels))

    def interval(self, x: Features, level: float) -> Floats:
        return self._moved(self.view(x), self.model.interval(x, level))

    def _moved(self, x: Features, bounds: Floats) -> Floats:
        """Bounds follow the prediction, but do not thereby leave the range of the targets."""
        own = self.model.predict(x)
        moved = bounds + (self._blended(x, own, np.ndarray.__getitem__) - own)[:, None]
        low, high = np.minimum(bounds, self.means.min()), np.maximum(bounds, self.means.max())
        return np.clip(moved, low, high)

    def _blended(self, x: Any, own: Floats, lookup: Callable[[Array, Ints], Array]) -> Floats:
        keys = _keys(x, self.scales)
        places = np.minimum(np.searchsorted(self.keys, keys - SAME_KEY), len(self.keys) - 1)
        is_known = np.abs(lookup(self.keys, places) - keys) <= SAME_KEY
        shares = np.where(is_known, lookup(self.shares, places), 0.0)
        return own + _by_row(shares, own) * (lookup(self.means, places) - own)


@attrs.frozen
class Recall(Wrapper):
    """Moves the prediction for a row that recurs towards the mean target of its training rows.

    Copies of a row are held out together, so an ensemble is tuned for rows that it has not seen.
    This wrapper adds what is known of those that it has. After n equal rows, their mean makes up
    n / (n + s) of the prediction, where s is chosen by leaving out one row at a time. It changes
    nothing unless the table has copies, and no groups or time, and the loss falls by a hundredth.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        An ensemble that keeps held-out predictions, such as a stack or a bag.
    """

    @property
    def keeps_columns(self) -> bool:
        return True

    def check(self, data: Data) -> None:
        check(self.learner, data)

    def learn(self, data: Data, context: Context) -> "Recall":
        return self

    def fit(self, data: Data, context: Context) -> Model:
        model: Fitted = context.fit(self.learner, data)
        record = record_of(model)
        recurs = data.copies is not None and data.groups is None and data.time is None
        if record is None or not recurs or looks_multiplied(data):
            return model
        # Rare levels and free text have no codes, so rows that differ in them would pass for one.
        if any(data.x.columns[position].pooled for position in text_columns(data.x)):
            return model
        return _recalled(model, record, data) or model


def _recalled(model: Fitted, record: Record, data: Data) -> Recalled | None:
    scales = np.array([np.nanmax(np.abs(cells), initial=0) or 1 for cells in data.x.each_column()])
    keys = np.concatenate([_keys(block, scales) for _, block in data.x.blocks()])
    distinct = np.sort(keys)
    distinct = distinct[np.diff(distinct, prepend=-np.inf) > SAME_KEY]
    places, weight = np.searchsorted(distinct, keys, "right") - 1, data.unit_weight
    targets = data.target.ideal(data.y)
    weighted = _by_row(weight, targets) * targets
    counts, totals = np.bincount(places, weight), np.zeros((len(distinct), *targets.shape[1:]))
    np.add.at(totals, places, weighted)
    rows = known_rows(record.ensemble)
    if not rows.any():
        return None
    own = record.ensemble[rows]
    others = (totals[places] - weighted)[rows]
    n_others = _by_row((counts[places] - weight)[rows], own)

    def loss(predictions: Floats) -> float:
        return record.loss.measure(data.y[rows], predictions, weight[rows])

    least, strength = min((loss((others + s * own) / (n_others + s)), s) for s in STRENGTHS)
    if not least < (1 - LEAST_GAIN) * loss(own):
        return None
    means, shares = totals / _by_row(counts, totals), counts / (counts + strength)
    return Recalled(model, lineage_of(data.x), scales, distinct, means, shares)


def _keys(x: Any, scales: Floats) -> Floats:
    """One number a row. Irrational factors keep unlike rows from adding up alike."""
    roots = np.sqrt(np.arange(len(scales)) + np.pi)
    factors = roots / roots.sum() / scales
    if x.is_sparse:
        cells = x.sparse
        cells.data = np.where(np.isnan(cells.data), MISSING * scales[cells.indices], cells.data)
    else:
        cells = np.where(np.isnan(x.values), MISSING * scales, x.values)
    keys: Floats = cells @ factors
    return keys


def _by_row(values: Array, like: Floats) -> Floats:
    return values[(slice(None), *[None] * (like.ndim - 1))]
