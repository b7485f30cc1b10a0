"""The hooks through which combinator finds this package's recipes."""

import combinator as cb
from combinator_catboost.booster import LineSearch
from combinator_catboost.combiner import TopMean
from combinator_catboost.learner import CatBoost


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {"catboost": CatBoost}


@cb.hookimpl
def combinator_combiners() -> dict[str, type[cb.Combiner]]:
    return {"top_mean": TopMean}


@cb.hookimpl
def combinator_boosters() -> dict[str, type[cb.Booster]]:
    return {"line_search": LineSearch}
