"""The quantiles that a model and its members give for rows that they have not seen."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.contracts.abilities import HasIntervals, Repeats, ability
from combinator.contracts.context import Context
from combinator.contracts.metric import Metric
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.training import Training
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import guarded
from combinator.engine.members.proxy import Proxy
from combinator.engine.specs.building import kind_of
from combinator.ensembles.merged import Merged
from combinator.ensembles.spread.conformal import TooFewErrorsError
from combinator.errors import SpecError
from combinator.estimators.bounds import NO_SPREAD, quantiles_from, with_bounds
from combinator.estimators.result import Result


def levels_of(metrics: Iterable[Metric]) -> tuple[float, ...]:
    """Every level that one of them needs, rising."""
    return tuple(sorted({level for metric in metrics for level in metric.quantile_levels}))


def fold_quantiles(
    fitted: Fitted, training: Training, new: Data, levels: Sequence[float], context: Context
) -> dict[str, Floats]:
    """(rows, levels) by rival, as a user would get them; none if the fit held out too few rows."""
    if ability(fitted, HasIntervals) is None:
        raise SpecError(f'"{kind_of(fitted.learner)}" {NO_SPREAD}', "metrics")
    result = with_bounds(Result.of(fitted, training, None, None), training, context)
    exposure = training.exposed.exposure[new.origin] if training.exposed else None
    return quantiles_by_rival(result, new.x, exposure, levels)


def quantiles_by_rival(
    result: Result, x: Features, exposure: Floats | None, levels: Sequence[float]
) -> dict[str, Floats]:
    """(rows, levels) of a model that has intervals, and of each member that has its own."""
    found, asked = {}, np.array(levels)
    with guarded("predicting"):
        with suppress(TooFewErrorsError):
            found["ensemble"] = quantiles_from(result, x, exposure, asked)
        # The spread of amounts was learnt from the ensemble's errors, and holds for no member.
        for name, member in (members_of(result.fitted) if exposure is None else {}).items():
            if ability(member, HasIntervals) is not None:
                with suppress(TooFewErrorsError, SpecError):  # it may have held nothing out
                    own = attrs.evolve(result, fitted=member)
                    found[name] = quantiles_from(own, x, None, asked)
    return found


def members_of(model: Any) -> dict[str, Any]:
    """Each inside the wrappers that stand around its ensemble."""
    if isinstance(model, Proxy):
        return {name: model.around(own) for name, own in members_of(model.model).items()}
    is_stack = isinstance(model, Merged) and not ability(model, Repeats)
    return dict(model.fitted_members) if is_stack else {}
