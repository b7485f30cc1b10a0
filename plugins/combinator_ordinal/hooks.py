"""What the plugin registers. The estimator loads scikit-learn, so it waits for its first use."""

import combinator.plugin as cb
from combinator_ordinal.classifiers import ByCut, Unordered
from combinator_ordinal.on_rank import OnRank
from combinator_ordinal.ordered_logit import OrderedLogit
from combinator_ordinal.pool import CumulativePool
from combinator_ordinal.scores import RankedProbability, RankError
from combinator_ordinal.target import OrderedClasses


@cb.hookimpl
def combinator_targets() -> dict[str, type[cb.Target]]:
    return {"ordinal": OrderedClasses}


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {
        "by_cut": ByCut,
        "on_rank": OnRank,
        "ordered_logit": OrderedLogit,
        "unordered": Unordered,
    }


@cb.hookimpl
def combinator_losses() -> dict[str, type[cb.Loss]]:
    return {"ranked_probability": RankedProbability}


@cb.hookimpl
def combinator_metrics() -> dict[str, type[cb.Metric]]:
    return {"rank_error": RankError}


@cb.hookimpl
def combinator_combiners() -> dict[str, type[cb.Combiner]]:
    return {"cumulative_pool": CumulativePool}
