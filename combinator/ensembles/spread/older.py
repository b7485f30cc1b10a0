"""The margins of models that were saved in formats 1 and 2, which keep the intervals they had."""

import numpy as np

from combinator.arrays import Floats, weighted_quantile
from combinator.contracts.loss import Loss
from combinator.ensembles.spread.conformal import check_support, effective_count


def conformal_range(errors: Floats, weight: Floats, level: float, tails: int) -> Floats:
    """From the signed errors if there are two `tails`, and from their sizes if there is one."""
    check_support(level, weight, tails)
    count = effective_count(weight)
    share = min(1.0, (level + tails - 1) / tails * (count + 1) / count)
    below, above = (-errors, errors) if tails == 2 else (np.abs(errors),) * 2
    down, up = (weighted_quantile(side, share, weight) for side in (below, above))
    return np.array([-down, up])


def supports_both_tails(weight: Floats, level: float) -> bool:
    return (1 + level) / 2 * (1 + 1 / effective_count(weight)) <= 1 + 1e-9


def is_off_centre(errors: Floats, weight: Floats, loss: Loss) -> bool:
    """By its loss, or by its errors, which also show a member that aims at a quantile."""
    if loss.form == "pinball" and loss.pinball_level != 0.5:
        return True
    bias = np.average(errors, weights=weight)
    spread = np.sqrt(np.average(np.square(errors - bias), weights=weight))
    return bool(abs(bias) > spread * max(0.5, 4 / np.sqrt(effective_count(weight))))
