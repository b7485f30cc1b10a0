"""Models that are linear in the columns, or in a basis made from them."""

import combinator.plugin as cb
from combinator_linear.bma.learner import LinearBMA
from combinator_linear.componentwise import Componentwise
from combinator_linear.kernel import Kernel
from combinator_linear.lasso.learner import Lasso
from combinator_linear.linear import Linear
from combinator_linear.spline import Spline


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {
        "componentwise": Componentwise,
        "kernel": Kernel,
        "lasso": Lasso,
        "linear": Linear,
        "spline": Spline,
        "linear_bma": LinearBMA,
    }
