"""The hooks through which combinator finds this package's recipes."""

import combinator as cb
from combinator_steps.booster import LineSearch
from combinator_steps.combiner import TopMean


@cb.hookimpl
def combinator_combiners() -> dict[str, type[cb.Combiner]]:
    return {"top_mean": TopMean}


@cb.hookimpl
def combinator_boosters() -> dict[str, type[cb.Booster]]:
    return {"line_search": LineSearch}
