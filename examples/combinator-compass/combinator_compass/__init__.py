"""A compass direction as a kind of target: degrees from north, where 359 is next to 0."""

import attrs
import numpy as np

from combinator import plugin


def arrows(degrees):
    """(rows, 2) the unit vectors that point that way."""
    return np.column_stack([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


@attrs.frozen
class Arrow(plugin.Prediction):
    """The expected unit vector. It is short where the direction is uncertain."""

    names = ("east", "north")

    def decide(self, predictions):
        return np.degrees(np.arctan2(*predictions.T)) % 360


@attrs.frozen(eq=False)
class Direction(plugin.Target):
    task = "direction"
    estimator = "combinator_compass.estimator:Compass"
    report = "combinator_compass.estimator:CompassReport"
    loss = "chord"
    metrics = ("degrees_off",)
    prediction = Arrow()

    def ideal(self, y):
        return arrows(y)

    def reduction(self, tasks):
        return "east_north" if "regression" in tasks else None

    def example(self, values):
        return (30 * values + 210) % 360


@attrs.frozen
class EastNorth(plugin.Reduction):
    """Fits any regressor to each part of the arrow."""

    tasks = ("direction",)

    def pose(self, data):
        parts = zip(Arrow.names, arrows(data.y).T, strict=True)
        return {name: data.posed(part.copy(), plugin.Values()) for name, part in parts}

    def output(self, predictions):
        return np.column_stack([predictions[name] for name in Arrow.names])


@attrs.frozen
class Chord(plugin.Loss):
    """Half the squared distance between the tips of the predicted and the true arrow."""

    tasks = ("direction",)

    def value(self, y, scores):
        return np.square(scores - arrows(y)).sum(axis=1) / 2

    def gradient(self, y, scores):
        return scores - arrows(y)

    def curvature(self, y, scores):
        return np.ones_like(scores)

    def best_constant(self, data):
        return np.average(arrows(data.y), axis=0, weights=data.weight)


@attrs.frozen
class DegreesOff(plugin.Metric):
    """The mean angle between the predicted and the true direction."""

    tasks = ("direction",)
    higher_is_better = False

    def measure(self, y, predictions, weight):
        turns = (Arrow().decide(predictions) - y + 180) % 360 - 180
        return float(np.average(np.abs(turns), weights=weight))


@plugin.hookimpl
def combinator_targets():
    return {"direction": Direction}


@plugin.hookimpl
def combinator_learners():
    return {"east_north": EastNorth}


@plugin.hookimpl
def combinator_losses():
    return {"chord": Chord}


@plugin.hookimpl
def combinator_metrics():
    return {"degrees_off": DegreesOff}
