"""Sound recipes pass, and each fault put into one fails the check that is named after it."""

import re
import threading

import attrs
import numpy as np
import pytest

import combinator as cb

pytestmark = pytest.mark.filterwarnings("ignore:.*was not checked", "ignore::RuntimeWarning")
VALUES = ("regression",)


@attrs.frozen(eq=False)
class Line(cb.Model):
    slopes: np.ndarray

    def predict(self, x):
        return self.slopes[0] + x.values @ self.slopes[1:]


@attrs.frozen(eq=False)
class Locked(Line):
    lock: object


@attrs.frozen(eq=False)
class SortsLevels(Line, cb.plugin.HasQuantiles):
    def quantiles(self, x, levels):
        return self.predict(x)[:, None] + np.sort(levels)


@attrs.frozen(eq=False)
class SharesEqually(Line, cb.Additive):
    def by_column(self, x):
        return np.tile(self.predict(x)[:, None], len(x.columns)) / len(x.columns)


@attrs.frozen
class LeastSquares(cb.Learner):
    traits = cb.Traits(tasks=VALUES, weights=True)

    def fit(self, data, context) -> Line:
        design = np.column_stack([np.ones(len(data)), data.x.values])
        weighted = design.T * self.weight(data)
        return Line(np.linalg.solve(weighted @ design + np.eye(len(weighted)), weighted @ data.y))

    def weight(self, data):
        return data.unit_weight


@attrs.frozen
class InverseLoss(cb.Combiner):
    traits = cb.CombinerTraits(non_negative=True)

    def fit(self, held_out, context):
        shares = 1 / np.maximum(self.losses(held_out), 1e-100)
        return cb.Weighted(shares / shares.sum())

    def losses(self, held_out):
        return held_out.mean_errors()


@attrs.frozen
class HalfStep(cb.Booster):
    traits = cb.BoosterTraits(tasks=VALUES)

    def pose(self, round):
        return [cb.Problem(-round.gradients[0], round.weight)]

    def step(self, round, models):
        return cb.Stage(models, [0.5])


@attrs.frozen
class Square(cb.Loss):
    def value(self, y, scores):
        return (scores - y) ** 2

    def gradient(self, y, scores):
        return 2 * (scores - y)

    def curvature(self, y, scores):
        return np.full(len(y), 2.0)

    def best_constant(self, data):
        return np.average(data.y, weights=data.weight)


@attrs.frozen
class Asinh(cb.plugin.Wrapper):
    learner: cb.Learner = LeastSquares()

    def target(self, y):
        return np.arcsinh(y)

    def output(self, values):
        return np.sinh(values)


@attrs.frozen(eq=False)
class Shift(cb.plugin.Change):
    means: np.ndarray

    def features(self, x):
        return x.encoded(missing=True).values - self.means


@attrs.frozen
class Centred(cb.plugin.Wrapper):
    learner: cb.Learner = LeastSquares()

    def learn(self, data, context):
        return Shift(np.nanmean(data.x.encoded(missing=True).values, axis=0))


CHECK = {
    Asinh: cb.testing.check_learner,
    Centred: cb.testing.check_learner,
    LeastSquares: cb.testing.check_learner,
    InverseLoss: cb.testing.check_combiner,
    HalfStep: cb.testing.check_booster,
    Square: cb.testing.check_loss,
}
FAULTS = []


def fault(sound, check, words, **members):
    FAULTS.append(pytest.param(sound, members, check, words, id=f"{sound.__name__}: {check}"))


def fit_with_model(**members):
    model = type("Faulty", (Line,), members)
    return lambda self, data, context: model(LeastSquares().fit(data, context).slopes)


def fit_by_length(self, data, context):
    if data.x.columns[3].pooled:
        data = data.replace(y=data.y + [len(cell) for cell in data.x.text(3)])
    return LeastSquares().fit(data, context)


def fit_with_noise(self, data, context):
    noise = np.random.default_rng().normal(size=len(data))
    return LeastSquares().fit(data.replace(y=data.y + noise), context)


def fit_standardised(self, data, context):
    spread = np.append(1, data.x.values.std(axis=0))
    return Line(LeastSquares().fit(data, context).slopes / spread)


def fit_in_place(self, data, context):
    data.y[:] -= 1
    return LeastSquares().fit(data, context)


def hold_nothing_out(self, data, request, context):
    model = self.fit(data, context)
    return cb.plugin.HeldOutFit(model.predict(data.x), model)


def centred(self, x):
    return self.slopes[0] + (x.values - x.values.mean(axis=0)) @ self.slopes[1:]


def fit_with_lock(self, data, context):
    return Locked(LeastSquares().fit(data, context).slopes, threading.Lock())


def free_weights(self, held_out, context):
    return cb.Weighted([1.5, -1, 0.5])


def from_a_column(self, x):
    return x.values[:, :1]


def negated(self, values):
    return -values


def fit_directly(self, data, context):
    return self.learner.fit(data, context)


def fit_bare(self, data, context):
    return LeastSquares().fit(data.replace(x=data.x.encoded()), context)


def learn_with_nan(self, data, context):
    return Shift(data.x.encoded(missing=True).values.mean(axis=0))


def learn_rounded(self, data, context):
    rounded = type("Rounded", (Shift,), {"state": lambda self: {"means": self.means.round(1)}})
    return rounded(Centred().learn(data, context).means)


fault(Asinh, "inverse", "misses y", output=lambda self, values: np.exp(values))
fault(Asinh, "increasing", "output falls", target=negated, output=negated)
fault(Asinh, "cells passed on", "codes reached its learner", features=lambda self, x: x.values)
fault(Asinh, "cells passed on", "NaN reached", fit=fit_directly)
fault(Asinh, "abilities kept", "HasSummary", fit=fit_bare)
fault(Centred, "cells passed on", "a few missing cells", learn=learn_with_nan)
fault(Centred, "state of the change", "moved the features", learn=learn_rounded)
fault(LeastSquares, "shapes", "shape (25, 1)", fit=fit_with_model(predict=from_a_column))
fault(LeastSquares, "rows", "change with the other rows", fit=fit_with_model(predict=centred))
fault(LeastSquares, "weights", "heavier rows", weight=lambda self, data: 1.0)
fault(
    LeastSquares,
    "relative weights",
    "unit_weight",
    weight=lambda self, data: 1.0 if data.weight is None else data.weight,
)
fault(LeastSquares, "counts", "copies", traits=cb.Traits(tasks=VALUES, counts=True))
fault(LeastSquares, "missing cells", "NaN", traits=cb.Traits(tasks=VALUES, missing=True))
fault(
    LeastSquares,
    "text",
    "None for a missing cell",
    traits=cb.Traits(tasks=VALUES, text=True),
    fit=fit_by_length,
)
fault(LeastSquares, "constant column", "spread of 0", fit=fit_standardised)
fault(LeastSquares, "shapes", "at test_broken.py:", weight=lambda self, data: data.weight.copy())
fault(LeastSquares, "seeds", "context.rng()", fit=fit_with_noise)
fault(LeastSquares, "input", "it changed y", fit=fit_in_place)
fault(LeastSquares, "held-out predictions", "own target", hold_out=hold_nothing_out)
fault(
    LeastSquares,
    "state",
    "restoring its state",
    fit=fit_with_model(state=lambda self: {"slopes": self.slopes.round(2)}),
)
fault(
    LeastSquares,
    "quantiles",
    "cross",
    fit=lambda *given: SortsLevels(LeastSquares.fit(*given).slopes),
)
fault(
    LeastSquares,
    "contributions",
    "differ from the definition",
    fit=lambda *given: SharesEqually(LeastSquares.fit(*given).slopes),
)
fault(LeastSquares, "pickling", "lock", fit=fit_with_lock)
fault(LeastSquares, "value", "not equal", __eq__=lambda self, other: self is other)
fault(InverseLoss, "shapes", "cb.Combination", fit=lambda self, held_out, context: [1, 0, 0])
fault(InverseLoss, "non_negative", '"b" rises', fit=free_weights)
fault(InverseLoss, "weights", "row weights", losses=lambda self, held: held.errors().mean(axis=0))
fault(InverseLoss, "better member", '"a" is far', losses=lambda _, h: -np.sort(-h.mean_errors()))
fault(InverseLoss, "units", "rescaling", losses=lambda _, held: 1 + held.mean_errors())
fault(InverseLoss, "needs_held_out", "learns", traits=cb.CombinerTraits(needs_held_out=False))
fault(HalfStep, "progress", "negative", step=lambda self, round, models: cb.Stage(models, [-1.0]))
fault(HalfStep, "weights", "round.weight", pose=lambda _, round: [cb.Problem(-round.gradients[0])])
fault(HalfStep, "descent", '"gradient"', traits=cb.BoosterTraits(tasks=VALUES, descent="gradient"))
fault(Square, "gradient", "numerical derivative", gradient=lambda _, y, scores: 2 * (y - scores))
fault(Square, "curvature", "numerical derivative", curvature=lambda _, y, scores: np.ones(len(y)))
fault(Square, "best constant", "with weights", best_constant=lambda _, data: data.y.mean())
fault(Square, "link", "inverse", inverse_link=lambda _, scores: np.exp(scores))
fault(Square, "form", '"squared" loss', form="squared")


@pytest.mark.parametrize("sound", CHECK)
def test_a_sound_recipe_passes_and_is_told_to_register(sound):
    with pytest.warns(cb.CombinatorWarning, match=f"Return {sound.__name__} from the hook"):
        CHECK[sound](sound())


@pytest.mark.parametrize(("sound", "members", "check", "words"), FAULTS)
def test_a_fault_is_named(sound, members, check, words):
    with pytest.raises(AssertionError) as failure:
        CHECK[sound](type("Faulty", (sound,), members | {"__module__": __name__})())
    entries = dict(re.findall(r"^- (.*?) \(on (.*\n.*)", str(failure.value), re.MULTILINE))
    assert words in entries[check]


def test_a_learner_that_declares_no_weights_is_given_none():
    members = {"traits": cb.Traits(tasks=VALUES), "weight": lambda self, data: 1.0}
    cb.testing.check_learner(type("Plain", (LeastSquares,), members)())


def test_a_check_can_be_skipped_by_its_name():
    unweighted = type("Faulty", (LeastSquares,), {"weight": lambda self, data: 1.0})()
    cb.testing.check_learner(unweighted, skip=["weights"])
    with pytest.raises(cb.SpecError, match='Did you mean "weights"'):
        cb.testing.check_learner(unweighted, skip=["wieghts"])
