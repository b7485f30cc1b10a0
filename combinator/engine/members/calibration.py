"""Probabilities from votes."""

import numpy as np
from scipy.optimize import minimize

from combinator.arrays import Floats, one_hot, softmax
from combinator.data.dataset import Data


def calibrate(votes: Floats, data: Data) -> Floats:
    """Platt scaling for any number of classes: one slope, never negative, and an offset a class.

    votes : (rows, classes). Returns (classes + 1, classes): the slopes, then the offsets.
    """
    n_classes, weight = data.n_classes, data.unit_weight / data.unit_weight.sum()
    scale = float(votes.std()) or 1.0
    scaled = votes / scale
    # Platt's softened targets keep the slope finite when the votes separate the classes.
    doubt = (1 / (np.bincount(data.y, minlength=n_classes) + 2))[data.y, None]
    marks = one_hot(data.y, n_classes)
    target = marks * (1 - doubt) + (1 - marks) * doubt / (n_classes - 1)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        chances = softmax(parameters[0] * scaled + parameters[1:])
        excess = weight[:, None] * (chances - target)
        loss = -weight @ (target * np.log(np.maximum(chances, 1e-300))).sum(axis=1)
        return float(loss), np.r_[(excess * scaled).sum(), excess.sum(axis=0)]

    best = minimize(
        loss_and_gradient,
        np.r_[1.0, np.zeros(n_classes)],
        jac=True,
        bounds=[(0, None)] + [(None, None)] * n_classes,
        options={"ftol": 1e-14, "gtol": 1e-9},
    ).x
    return np.vstack([np.eye(n_classes) * best[0] / scale, best[1:]])


def calibrated(votes: Floats, calibration: Floats) -> Floats:
    return softmax(votes @ calibration[:-1] + calibration[-1])
