"""A learner on one sample."""

from contextlib import suppress
from functools import cached_property

import attrs

from combinator.arrays import Floats
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import check
from combinator.tools.kit.case import Case
from combinator.tools.kit.checklist import is_same
from combinator.tools.kit.samples import Sample


class LearnerCase(Case[Learner]):
    def admit(self) -> None:
        check(self.recipe, self.sample.data)

    def host(self) -> Learner:
        return self.recipe

    def fit(self, data: Data, context: Context | None = None) -> Fitted:
        """As an ensemble would, with the data in the form that the traits ask for."""
        fitted: Fitted = (context or Context()).fit(self.recipe, data)
        return fitted

    def predict(self, data: Data, context: Context | None = None) -> Floats:
        return self.fit(data, context).predict(self.sample.new_x)

    @cached_property
    def fitted(self) -> Fitted:
        return self.fit(self.sample.data)

    @cached_property
    def predictions(self) -> Floats:
        return self.fitted.predict(self.sample.new_x).copy()

    @cached_property
    def learns(self) -> bool:
        """Whether the target matters at all. It does not to a forecast that is passed through."""
        data = self.sample.data
        other = data.replace(y=self.sample.other_y(data.y)).take(data.origin[10:])
        return not is_same(self.predict(other), self.predictions, 0)

    @cached_property
    def untidy(self) -> tuple[Sample, Fitted]:
        """A fit on missing cells and categories, or the plain one if it cannot predict there."""
        sample = attrs.evolve(self.sample, missing=True, categories=True)
        with suppress(Exception):  # other checks report that
            fitted = self.fit(sample.data)
            if not fitted.abstains:
                fitted.predict(sample.new_x)
                return sample, fitted
        return self.sample, self.fitted
