"""The learner `net`."""

import math
from collections.abc import Sequence
from typing import Annotated

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_smooth.net_model import NetModel
from combinator_smooth.net_training import Plan, train

FOLDS = 5
# The plan grows with the rows up to this many, and so the cost is bounded.
MOST_ROWS = 32_000
NO_ROWS = np.empty(0, np.intp)


@attrs.frozen
class Net(cb.Learner):
    """A multilayer perceptron that also learns a factor and curves for each column.

    It trains one net for each fold, and predicts their mean.

    Parameters
    ----------
    effort : float, default 1.0
        Multiplies the steps of training, and so the time.
    width : int, optional
        The units in each hidden layer. By default from 32 to 128, growing with the rows.
    depth : int, optional
        The number of hidden layers. By default 2 for values and 3 for classes.

    Examples
    --------
    >>> import combinator as cb
    >>> stack = cb.Stack(["linear", cb.learner("net", effort=2.0)])
    """

    effort: Annotated[float, cb.Bounds(0.01, 100)] = 1.0
    width: Annotated[int, cb.Bounds(1, 1024)] | None = None
    depth: Annotated[int, cb.Bounds(1, 8)] | None = None

    traits = cb.Traits(
        weights=True, missing=True, categories=True, row_by_row=False, fold_cells=True
    )

    def fit(self, data: cb.Data, context: cb.Context) -> NetModel:
        splits = cb.inner_splits(data, FOLDS if data.time is None else 2, context.child("folds"))
        if not splits:
            return train(self._plan(data), data, [_all_rows(data)], context)
        return self._nets(data, splits, context)[1]

    def hold_out(
        self, data: cb.Data, request: cb.Request, context: cb.Context
    ) -> cb.HeldOutFit | None:
        """Each fold's net predicts its held-out rows. One step, shared by all, is tuned."""
        if not (splits := list(request.splits)):
            return None
        tables = [request.data_for(data, at).x for at in range(len(splits))]
        nets, model = self._nets(data, splits, context, tables if request.cells else ())
        parts = [nets.only(at).predict(x.take(splits[at].test)) for at, x in enumerate(tables)]
        return cb.HeldOutFit(cb.average_over_folds(parts, splits, len(data)), model)

    def restore(self, state: cb.State) -> NetModel:
        return NetModel.restore(state)

    def _nets(
        self,
        data: cb.Data,
        splits: list[cb.Split],
        context: cb.Context,
        tables: Sequence[cb.Features] = (),
    ) -> tuple[NetModel, NetModel]:
        """A net for each split, in order, and the model for new rows."""
        if data.time is None:
            nets = train(self._plan(data), data, splits, context, tables)
            return nets, nets
        # The folds' nets have not seen the latest periods, so one more trains beside them.
        nets = train(self._plan(data), data, [*splits, _all_rows(data)], context, tables)
        return nets, nets.only(len(splits))

    def _plan(self, data: cb.Data) -> Plan:
        rows = min(len(data), MOST_ROWS)
        width = self.width or (32 if rows < 500 else 64 if rows < 30_000 else 128)
        depth = self.depth or (3 if data.n_classes else 2)
        steps = min(rows / 2.5, (9 if data.n_classes else 16) * math.sqrt(rows))
        batch = min(rows // 2 + 1, round(4.3 * math.sqrt(rows)), 512)
        return Plan(width, depth, math.ceil(self.effort * max(steps, 20)), batch)


def _all_rows(data: cb.Data) -> cb.Split:
    return cb.Split(np.arange(len(data)), NO_ROWS)
