"""What a fitted bag and a fitted stack have in common: members, and a way to merge them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NoReturn, cast

import attrs

from combinator.arrays import Floats
from combinator.bundled.combiners.combining import combined, outputs_of, traced_outputs
from combinator.contracts.abilities import HasParts, HasQuantiles, HasTerms, Names, Term, ends_of
from combinator.contracts.combiner import Combination, Weighted, weights_of
from combinator.contracts.exporting import Exports, Traced
from combinator.contracts.forests.forest import Forest
from combinator.contracts.learner import Model
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.predictions import Prediction
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.parts import parts_of
from combinator.ensembles.record import HasRecord
from combinator.ensembles.rejudging import Judge, Rejudged
from combinator.ensembles.spread.model import disagreement_of, disagreement_weights
from combinator.ensembles.summing import Sum
from combinator.errors import SpecError, located


class _Members(dict[str, Any]):
    def __missing__(self, name: str) -> NoReturn:
        raise KeyError(
            f"{name!r} is no fitted member. A stack does not refit a member of weight 0 unless "
            "keep_all=True."
        )


class Merged(Model, HasParts, HasQuantiles, HasRecord, HasTerms, Exports, Rejudged):
    combination: Combination

    @abstractmethod
    def _named(self) -> tuple[tuple[str, ...], Mapping[str, Fitted]]:
        """The names that the combination knows, and the members that are fitted."""

    @property
    def members(self) -> dict[str, Any]:
        """The fitted models by name."""
        return _Members((name, fitted.for_users) for name, fitted in self._named()[1].items())

    @property
    def fitted_members(self) -> Mapping[str, Fitted]:
        """The same, as models of the ensemble's own `Features`."""
        return self._named()[1]

    def parts(self) -> dict[Names, Fitted]:
        members: dict[Names, Fitted] = {(name,): own for name, own in self._named()[1].items()}
        for learnt in parts_of(self.combination).values():
            members.setdefault(("combiner",), learnt)
        return members

    @cached_property
    def weights(self) -> Mapping[str, float] | None:
        return weights_of(self.combination, self._named()[0])

    def rejudged(self, data: Data, judge: Judge) -> Any:
        """Figures for each member cannot be had from the ensemble's predictions."""
        return attrs.evolve(cast(Any, self), held_out=None)

    def _own_terms(self) -> tuple[list[Term], float] | None:
        members, weights = self._named()[1], self.weights or {}
        used = {name: members[name] for name, weight in weights.items() if weight}
        is_sum = type(self.combination).predict is Weighted.predict
        if not (is_sum and used) or any(member.abstains for member in used.values()):
            return None
        terms: list[Term] = [(("members", name), used[name], weights[name]) for name in used]
        return terms, getattr(self.combination, "intercept", 0.0)

    def terms(self) -> tuple[list[Term], float] | None:
        own = self._own_terms()
        is_sum = own and self.prediction.survives([weight for _, _, weight in own[0]], own[1])
        return own if is_sum else None

    @cached_property
    def prediction(self) -> Prediction:
        return next(iter(self._named()[1].values())).prediction

    @cached_property
    def _sum(self) -> Sum | None:
        own = self._own_terms()
        return Sum(*own) if own else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_sum"}

    def predict(self, x: Features) -> Floats:
        if self._sum:
            return self.prediction.repair(self._sum.predict(x))
        names, members = self._named()
        asked = [name for name in members if self.weights is None or self.weights[name]]
        return combined(self.combination, outputs_of(members, names, set(asked), x))

    def export(self, x: Traced) -> Floats:
        if self._sum:
            total = self._sum.export(x)
        else:
            names, members = self._named()
            asked = [name for name in members if self.weights is None or self.weights[name]]
            outputs = traced_outputs(members, names, set(asked), x)
            export = getattr(self.combination, "export", self.combination.predict)
            with located("combiner"):
                total = x.run(lambda: export(outputs))
        return x.run(lambda: self.prediction.repair(total))

    def forest(self) -> Forest | None:
        return self._sum.forest() if self._sum and self.terms() else None

    def predict_members(self, x: Features) -> dict[str, Floats]:
        predictions = {}
        for name, member in self._named()[1].items():
            with located("members", name):
                predictions[name] = member.predict(x)
        return predictions

    def interval(self, x: Features, level: float) -> Floats:
        return self._bounds(x)(level)

    def quantiles(self, x: Features, levels: Floats) -> Floats:
        return ends_of(self._bounds(x), levels)

    def _bounds(self, x: Features) -> Callable[[float], Floats]:
        predictions, (names, members) = self.predict(x), self._named()
        if self.prediction.shape:
            raise SpecError("intervals are for a model that predicts one number for each row.")
        if self.held_out is None:
            raise SpecError(
                "intervals come from held-out predictions, and this fit kept none. If its "
                "combiner learns nothing, set the stack's cv, such as cv=5. Inside cb.Encode, only "
                "the outermost ensemble keeps them, and only if the time limit allows."
            )
        weights = disagreement_weights(self.weights, names).items()
        each = ((weight, members[name].predict(x)) for name, weight in weights)
        return self.held_out.bounds(x, predictions, lambda: disagreement_of(each, predictions))
