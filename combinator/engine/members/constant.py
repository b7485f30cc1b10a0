"""The learner that ignores every column."""

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.contracts.abilities import Evidence, HeldOutFit, Request
from combinator.contracts.context import Context
from combinator.contracts.explaining import Additive
from combinator.contracts.exporting import Exports, Traced
from combinator.contracts.learner import Learner, Model, Traits
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.targets import EVERY_TASK


@attrs.frozen(eq=False)
class ConstantModel(Model, Additive, Exports):
    value: Floats
    log_likelihood: float
    n_parameters: int

    def predict(self, x: Features) -> Floats:
        return np.full((len(x), *np.shape(self.value)), self.value)

    def export(self, x: Traced) -> Floats:
        return x.repeated(self.value)

    def by_column(self, x: Features) -> Floats:
        return np.zeros((len(x), len(x.columns), *np.shape(self.value)))

    def evidence(self) -> Evidence:
        return Evidence(self.log_likelihood, self.n_parameters)


@attrs.frozen
class Constant(Learner):
    """The weighted mean of the right predictions: the mean target, or each class's share."""

    traits = Traits(tasks=EVERY_TASK, weights=True, missing=True, text=True, row_by_row=False)

    def fit(self, data: Data, context: Context) -> ConstantModel:
        weight = data.unit_weight / data.unit_weight.mean()
        return ConstantModel(*data.target.constant(data.y, weight))

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        if not (data.target.is_number and request.leave_one_out):
            return None
        model, weight = self.fit(data, context), data.unit_weight
        pull = weight * (data.y - model.value) / (weight.sum() - weight)
        return HeldOutFit(model.value - pull, model, row_by_row=True)
