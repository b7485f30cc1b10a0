"""What the core itself registers, through the same hooks as any plugin."""

from typing import Any

from combinator.bundled.boosters.adaboost import AdaBoost
from combinator.bundled.boosters.gradient import Gradient, Newton
from combinator.bundled.combiners.bayesian import Bma
from combinator.bundled.combiners.bmc import Bmc
from combinator.bundled.combiners.fixed_rules import Fixed, Mean, Median, TrimmedMean, Vote
from combinator.bundled.combiners.least_loss import Nnls, Ols, Simplex
from combinator.bundled.combiners.linear_pool import LinearPool
from combinator.bundled.combiners.log_pool import LogPool
from combinator.bundled.combiners.online import Online
from combinator.bundled.combiners.ranking import Best, Greedy, InverseMse
from combinator.bundled.combiners.tree_on_votes import TreeOnVotes
from combinator.bundled.combiners.weighted_median import WeightedMedian
from combinator.bundled.forecast_column import ForecastColumn
from combinator.bundled.losses.classes import Exponential, Log
from combinator.bundled.losses.deviances import Gamma, Poisson, Tweedie
from combinator.bundled.losses.pinball import Pinball
from combinator.bundled.losses.values import Absolute, Huber, Quantile, Squared
from combinator.bundled.metrics.labels import (
    F1,
    Accuracy,
    BalancedAccuracy,
    Precision,
    RecallOfClass,
)
from combinator.bundled.metrics.probabilities import Auc, AveragePrecision, Brier, LogLoss
from combinator.bundled.metrics.quantiles import Coverage, Crps, IntervalScore
from combinator.bundled.metrics.values import R2, Mae, Mape, Rmse
from combinator.contracts.booster import Booster
from combinator.contracts.combiner import Combiner
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.contracts.metric import Metric
from combinator.data.quantiles import ValueQuantiles
from combinator.data.targets import Classes, Target, Values
from combinator.engine.members.constant import Constant
from combinator.engine.registry.hooks import hookimpl
from combinator.ensembles.bag.recipe import Bag
from combinator.ensembles.boost.recipe import Boost
from combinator.ensembles.stack.recipe import Stack
from combinator.ensembles.taught import Taught
from combinator.ensembles.wrappers.by_task import ByTask
from combinator.ensembles.wrappers.recall import Recall
from combinator.ensembles.wrappers.select import Select
from combinator.ensembles.wrappers.transform.recipe import Transform


@hookimpl
def combinator_targets() -> dict[str, type[Target]]:
    return {"classification": Classes, "quantiles": ValueQuantiles, "regression": Values}


@hookimpl
def combinator_learners() -> dict[str, type[Learner]]:
    return {
        "bag": Bag,
        "boost": Boost,
        "by_task": ByTask,
        "column": ForecastColumn,
        "constant": Constant,
        "recall": Recall,
        "select": Select,
        "stack": Stack,
        "taught": Taught,
        "transform": Transform,
    }


@hookimpl
def combinator_combiners() -> dict[str, type[Combiner]]:
    return {
        "best": Best,
        "bma": Bma,
        "bmc": Bmc,
        "fixed": Fixed,
        "greedy": Greedy,
        "inverse_mse": InverseMse,
        "linear_pool": LinearPool,
        "log_pool": LogPool,
        "mean": Mean,
        "median": Median,
        "nnls": Nnls,
        "ols": Ols,
        "online": Online,
        "simplex": Simplex,
        "tree_on_votes": TreeOnVotes,
        "trimmed_mean": TrimmedMean,
        "vote": Vote,
        "weighted_median": WeightedMedian,
    }


@hookimpl
def combinator_boosters() -> dict[str, type[Booster]]:
    return {"adaboost": AdaBoost, "gradient": Gradient, "newton": Newton}


@hookimpl
def combinator_losses() -> dict[str, type[Loss]]:
    return {
        "absolute": Absolute,
        "exponential": Exponential,
        "gamma": Gamma,
        "huber": Huber,
        "log": Log,
        "pinball": Pinball,
        "poisson": Poisson,
        "quantile": Quantile,
        "squared": Squared,
        "tweedie": Tweedie,
    }


@hookimpl
def combinator_metrics() -> dict[str, type[Metric]]:
    return {
        "accuracy": Accuracy,
        "auc": Auc,
        "average_precision": AveragePrecision,
        "balanced_accuracy": BalancedAccuracy,
        "brier": Brier,
        "coverage": Coverage,
        "crps": Crps,
        "f1": F1,
        "interval_score": IntervalScore,
        "log_loss": LogLoss,
        "mae": Mae,
        "mape": Mape,
        "precision": Precision,
        "r2": R2,
        "recall": RecallOfClass,
        "rmse": Rmse,
    }


# Every program loads this module, and few need the report or the packer, so they load on use.


@hookimpl
def combinator_notebook_view(estimator: Any) -> str:
    from combinator.tools.reporting.page import notebook_view

    return notebook_view(estimator)


@hookimpl
def combinator_pack(attributes: dict[str, Any]) -> dict[str, Any]:
    from combinator.saving.plain_state import plain_state

    return plain_state(attributes)


@hookimpl
def combinator_unpack(packed: dict[str, Any]) -> dict[str, Any]:
    from combinator.saving.plain_state import attributes_from

    return attributes_from(packed)
