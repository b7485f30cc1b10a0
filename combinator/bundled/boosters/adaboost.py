"""AdaBoost.M1 (Freund and Schapire 1997), and SAMME for more classes (Zhu et al. 2009)."""

from collections.abc import Sequence

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.bundled.losses.classes import Exponential
from combinator.contracts.abilities import votes_of
from combinator.contracts.booster import Booster, BoosterTraits, Round, Stage
from combinator.contracts.learner import Model
from combinator.data.dataset import Problem

LEAST_ERROR = 1e-10


@attrs.frozen
class AdaBoost(Booster):
    """Fits the labels, with each row weighted by its exponential loss so far."""

    traits = BoosterTraits(
        tasks=("classification",), classifies=True, loss="exponential", starts_at_zero=True
    )

    def pose(self, round: Round) -> Sequence[Problem]:
        data = round.data
        return [Problem(data.y, _weights(round), n_classes=data.n_classes, target=data.target)]

    def step(self, round: Round, models: Sequence[Model]) -> Stage | None:
        data = round.data
        wrong = votes_of(models[0], data.x).argmax(axis=1) != data.y
        error = max(float(np.average(wrong, weights=_weights(round))), LEAST_ERROR)
        alpha = float(np.log((1 - min(error, 1 - LEAST_ERROR)) / error * (data.n_classes - 1)))
        if alpha < 1e-9:  # no better than guessing
            return None
        step = alpha / 2 if data.n_classes == 2 else alpha  # a lone score moves for both classes
        return Stage(models, [step], voting=True, last=not wrong.any())


def _weights(round: Round) -> Floats:
    margins = Exponential.margins(round.data.y, round.scores)
    weight = np.exp(np.maximum(margins.min() - margins, -200))
    if round.weight is not None:
        weight *= round.weight
    return np.asarray(weight / weight[weight > 0].mean())
