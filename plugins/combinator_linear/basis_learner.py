"""What `spline` and `kernel` share: a penalised fit on a basis that is made once for the table."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import ClassVar, Literal, TypeAlias

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_linear.basis import (
    Basis,
    BasisClassifier,
    BasisModel,
    BasisRegressor,
    design_of,
    scores_of,
)
from combinator_linear.glm import Newton
from combinator_linear.log_link import LogLinkModel, check_loss, log_link_of, means
from combinator_linear.models import probabilities
from combinator_linear.penalty_search import row_weight, sample_rows
from combinator_linear.solution import Solution
from combinator_linear.solvers import (
    Penalty,
    can_hold_out,
    solve,
    solve_holding_out,
)
from combinator_linear.streamed_ridge import StreamedRidge

# No design matrix with more cells is formed. Fitting one takes about three times its memory.
MOST_CELLS = 2**23
# Each step over a table too long for that makes its design anew, so such a fit stops sooner.
STREAMED_TOLERANCE = 1e-10

PositivePenalty: TypeAlias = Literal["auto"] | cb.Positive
Solved: TypeAlias = Solution | StreamedRidge


class BasisLearner(cb.Learner):
    """least_penalty : "auto" goes no lower, since held-out error says little about rare rows."""

    penalty: PositivePenalty
    loss: cb.Loss | None
    least_penalty: ClassVar[float]

    @property
    def traits(self) -> cb.Traits:
        tasks = self.loss.tasks if self.loss else cb.Traits().tasks
        return cb.Traits(
            tasks=tasks, weights=True, counts=True, missing=True, categories=True, fold_cells=True
        )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        log_link_of(self.loss)

    def check(self, data: cb.Data) -> None:
        check_loss(self.loss, data)

    @abstractmethod
    def basis(self, x: cb.Features, n_classes: int) -> Basis:
        """For the whole table."""

    @abstractmethod
    def restore_basis(self, state: cb.State) -> Basis: ...

    def fit(self, data: cb.Data, context: cb.Context) -> BasisModel | LogLinkModel:
        model = _model(self._basis(data), self._solve(data, self.penalty, context), data)
        return self._linked(model)

    def hold_out(
        self, data: cb.Data, request: cb.Request, context: cb.Context
    ) -> cb.HeldOutFit | None:
        loss = log_link_of(self.loss)
        basis, is_cheap = self._basis(data), can_hold_out(data, request, loss) and not request.cells
        solution: Solved
        if is_cheap and _fits(len(data), basis):
            solution, scores = solve_holding_out(
                self._design(data), data, self.penalty, request, context, self.least_penalty, loss
            )
        elif is_cheap and not (data.n_classes or loss):
            solution = self._stream(data, self.penalty, context)
            scores = solution.left_out()
        elif request.splits:
            solution = self._solve(data, self.penalty, context)
            scores = self._refit_folds(data, solution.penalty, request, context)
        else:
            return None
        model = self._linked(_model(basis, solution, data))
        if data.n_classes:
            return cb.HeldOutFit(probabilities(scores), model, scores)
        if loss:
            return cb.HeldOutFit(means(scores), model)
        return cb.HeldOutFit(scores, model, row_by_row=is_cheap)

    def restore(self, state: cb.State) -> BasisModel | LogLinkModel:
        kind = BasisClassifier if state["n_classes"] else BasisRegressor
        fields = {name: state[name] for name in attrs.fields_dict(kind) if name != "basis"}
        model = kind(basis=self.restore_basis(state), **fields)
        return LogLinkModel(model) if "link" in state else model

    def _linked(self, model: BasisModel) -> BasisModel | LogLinkModel:
        return LogLinkModel(model) if log_link_of(self.loss) else model

    def _refit_folds(
        self, data: cb.Data, penalty: float, request: cb.Request, context: cb.Context
    ) -> cb.Floats:
        parts = []
        for number, (train, test) in enumerate(request.splits):
            context.report((number + 1) / (len(request.splits) + 1))
            own = request.data_for(data, number)
            fold, x = self._solve(own.take(train), penalty, context), own.x.take(test)
            parts.append(scores_of(self._basis(own), x, fold.coefficients, fold.intercept))
        return cb.average_over_folds(parts, request.splits, len(data))

    def _solve(self, data: cb.Data, penalty: Penalty, context: cb.Context) -> Solved:
        if loss := log_link_of(self.loss):
            return self._solve_log_link(data, penalty, loss, context)
        # For values at a known penalty, inner products are the quickest way at any size.
        if data.n_classes or (penalty == "auto" and _fits(len(data), self._basis(data))):
            return self._solve_sample(data, penalty, context)
        return self._stream(data, penalty, context)

    def _solve_log_link(
        self, data: cb.Data, penalty: Penalty, loss: cb.Loss, context: cb.Context
    ) -> Solution:
        """A long table's sample gives the penalty. Rare counts need every row for the fit."""
        basis = self._basis(data)
        if _fits(len(data), basis):
            return self._solve_sample(data, penalty, context)
        if penalty == "auto":
            penalty = self._solve_sample(data, penalty, context).penalty
        positions = np.arange(len(data))

        def block(rows: slice) -> cb.Floats:
            design = design_of(basis, data.x.take(positions[rows]))
            return np.column_stack([np.ones(len(design)), design])

        newton = Newton(block, data.y, row_weight(data), loss, context)
        newton.descend(np.r_[0.0, np.full(basis.width, penalty)], STREAMED_TOLERANCE)
        return Solution(newton.parameters[0], newton.parameters[1:], penalty, 0.0, 0.0)

    def _stream(self, data: cb.Data, penalty: Penalty, context: cb.Context) -> StreamedRidge:
        if penalty == "auto":
            penalty = self._solve_sample(data, penalty, context).penalty
        return StreamedRidge(self._basis(data), data, penalty, context)

    def _solve_sample(self, data: cb.Data, penalty: Penalty, context: cb.Context) -> Solution:
        """The fit of all rows, or of as many as a design matrix may hold."""
        rows = sample_rows(data, MOST_CELLS // self._basis(data).width, context)
        sample = data if len(rows) == len(data) else data.take(rows)
        loss = log_link_of(self.loss)
        return solve(self._design(sample), sample, penalty, context, self.least_penalty, loss)

    def _key(self, data: cb.Data) -> Hashable:
        return self.replace(penalty="auto", loss=None), data.n_classes

    def _basis(self, data: cb.Data) -> Basis:
        return data.x.prepared(("basis", self._key(data)), lambda x: self.basis(x, data.n_classes))

    def _design(self, data: cb.Data) -> cb.Floats:
        basis, x = self._basis(data), data.x
        if not _fits(len(x.whole()), basis):
            return design_of(basis, x)
        whole = x.prepared(("design", self._key(data)), lambda table: design_of(basis, table))
        return whole if x.rows is None else whole[x.rows]


def _fits(n_rows: int, basis: Basis) -> bool:
    return n_rows * basis.width <= MOST_CELLS


def _model(basis: Basis, solution: Solved, data: cb.Data) -> BasisModel:
    intercept = solution.intercept if data.n_classes > 2 else float(solution.intercept)
    kind = BasisClassifier if data.n_classes else BasisRegressor
    return kind(basis, intercept, solution.coefficients, float(solution.penalty), data.n_classes)
