"""Penalised linear models: the learner `linear`."""

import combinator as cb
from combinator_linear.componentwise import Componentwise
from combinator_linear.linear import Linear


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {"componentwise": Componentwise, "linear": Linear}
