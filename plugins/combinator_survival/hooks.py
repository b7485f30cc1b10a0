"""What the plugin registers. The estimator loads scikit-learn, so it waits for its first use."""

import combinator.plugin as cb
from combinator_survival.brier import CensoredBrier, IntegratedBrier
from combinator_survival.concordance import Concordance
from combinator_survival.cox import Cox
from combinator_survival.cox_loss import CoxLoss
from combinator_survival.hazards import Hazards
from combinator_survival.scikit_survival import ScikitSurvival, is_scikit_survival
from combinator_survival.target import Durations


@cb.hookimpl
def combinator_targets() -> dict[str, type[cb.Target]]:
    return {"survival": Durations}


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {"cox": Cox, "hazards": Hazards}


@cb.hookimpl
def combinator_losses() -> dict[str, type[cb.Loss]]:
    return {"censored_brier": CensoredBrier, "cox": CoxLoss}


@cb.hookimpl
def combinator_metrics() -> dict[str, type[cb.Metric]]:
    return {"concordance": Concordance, "integrated_brier": IntegratedBrier}


@cb.hookimpl
def combinator_adapt(obj: object) -> cb.Learner | None:
    return ScikitSurvival(snapshot=obj) if is_scikit_survival(obj) else None
