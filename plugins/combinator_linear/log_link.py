"""What `loss=` adds to a linear learner: its checks, and models that predict e to a score."""

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_linear.basis import BasisModel
from combinator_linear.models import LinearModel

# Within this, a prediction and its square are above 0 and finite.
LARGEST_SCORE = 300


def log_link_of(loss: cb.Loss | None) -> cb.Loss | None:
    """The loss if it has a log link, and None if it is the one that is minimised anyway."""
    if loss is None or loss.form in ("squared", "log"):
        return None
    if not loss.has_log_link:
        raise cb.SpecError(
            'it takes "squared", "log", or a loss with a log link, such as "poisson", "gamma" or '
            '"tweedie". For any other, give the loss to a boost of this learner.',
            "loss",
        )
    return loss


def check_loss(loss: cb.Loss | None, data: cb.Data) -> None:
    if loss is not None:
        if data.task not in loss.tasks:
            raise cb.SpecError(f"this loss does not serve {data.task}.", "loss")
        loss.check_targets(data)


def means(scores: cb.Floats) -> cb.Floats:
    return np.exp(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE))


@attrs.frozen(eq=False)
class LogLinkModel(cb.Model, cb.Exports):
    """logarithm : the model of the prediction's logarithm."""

    logarithm: LinearModel | BasisModel

    def predict(self, x: cb.Features) -> cb.Floats:
        return means(self.logarithm.predict(x))

    def export(self, x: cb.Traced) -> cb.Floats:
        return means(x.predict(self.logarithm))

    def state(self) -> cb.State:
        return {**self.logarithm.state(), "link": "log"}


@attrs.frozen(eq=False)
class LogLinearModel(LogLinkModel):
    logarithm: LinearModel

    def summary(self) -> pd.DataFrame:
        """The intercept, then a row for each column, on the log scale."""
        return self.logarithm.summary()
