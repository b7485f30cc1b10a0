"""The estimators of scikit-survival as learners, alone or at the end of a pipeline or search."""

from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_survival.baseline import Baseline
from combinator_survival.cox_solver import solve
from combinator_survival.partial_likelihood import RiskSets
from combinator_survival.target import timeline_of

# It gives each row's curve at every time of its fit, so it is asked for this many cells at once.
BLOCK_CELLS = 4_000_000


def is_scikit_survival(estimator: Any) -> bool:
    last = _last_step(estimator)[1]
    is_theirs = any(kind.__module__.startswith("sksurv.") for kind in type(last).__mro__)
    return is_theirs and hasattr(last, "predict")


@attrs.frozen(eq=False)
class ScikitSurvivalModel(cb.Model):
    """
    native : the fitted estimator.
    as_frame : it takes the user's own frame.
    n_times : how many distinct times it was fitted on.
    slope, baseline : for one that gives only scores, Cox's model of them.
    """

    native: Any
    as_frame: bool
    times: cb.Floats
    n_times: int
    slope: float = 0.0
    baseline: Baseline | None = None

    def predict(self, x: cb.Features) -> cb.Floats:
        if self.baseline is not None:
            return self.baseline.predictions(self.slope * self.scores(x))
        curves, size = np.empty((len(x), len(self.times))), max(1, BLOCK_CELLS // self.n_times)
        for start in range(0, len(x), size):
            rows = np.arange(start, min(start + size, len(x)))
            own = self.native.predict_survival_function(_table(x.take(rows), self.as_frame))
            steps = np.searchsorted(own[0].x, self.times, side="right")
            chances = np.array([curve.a * curve.y[steps - 1] + curve.b for curve in own])
            curves[rows] = np.where(steps > 0, chances, 1.0)
        return curves

    def scores(self, x: cb.Features) -> cb.Floats:
        return np.asarray(self.native.predict(_table(x, self.as_frame)), dtype=np.float64)


class ScikitSurvival(cb.LibraryLearner):
    """A snapshot of an estimator. If it gives no curves, Cox's model of its scores does."""

    library = "sksurv"
    requirement = "scikit-survival"

    @classmethod
    def signature(cls) -> Mapping[str, cb.Parameter]:
        return {"snapshot": cb.Parameter()}

    @property
    def traits(self) -> cb.Traits:
        frames, weights = self._reads_frames, self._weight_keyword is not None
        return cb.Traits(tasks=("survival",), weights=weights, missing=frames, text=frames)

    def parameters(self) -> dict[str, Any]:
        """The estimator's own, to any depth, which `replace` takes."""
        return dict(self.snapshot.get_params(deep=True))

    def original(self) -> Any:
        return self.snapshot

    def replace(self, **changes: Any) -> Self:
        for key in changes.keys() - (known := self.parameters()).keys():
            raise cb.SpecError(f'unknown parameter "{key}". {cb.suggest(key, known)}', key)
        return type(self)(snapshot=self._fresh().set_params(**changes))

    def __repr__(self) -> str:
        return repr(self.snapshot)

    def check(self, data: cb.Data) -> None:
        has_folds = any(key.rpartition("__")[2] == "cv" for key in self.parameters())
        if has_folds and not data.is_independent:
            cb.warn(
                f"This {type(self.snapshot).__name__} makes folds of its own, which ignore groups, "
                "time and copies of a row. Make each setting a member of a stack instead."
            )

    def fit(self, data: cb.Data, context: cb.Context) -> ScikitSurvivalModel:
        seeds = [
            key
            for key, value in self.parameters().items()
            if key.endswith("random_state") and value is None
        ]
        native = self._fresh().set_params(**dict.fromkeys(seeds, context.seed))
        y = np.empty(len(data), [("event", bool), ("time", float)])
        y["time"], y["event"] = data.y.T
        weights = {} if data.weight is None else {str(self._weight_keyword): data.weight}
        native.fit(_table(data.x, self._reads_frames), y, **weights)
        times, n_times = timeline_of(data).times, len(np.unique(y["time"]))
        model = ScikitSurvivalModel(native, self._reads_frames, times, n_times)
        try:
            model.predict(data.x.take(np.arange(1)))
        except (AttributeError, ValueError):  # by these it says that it has no curves
            scores = model.scores(data.x)
            spread = float(scores.std()) or 1.0
            design = (scores - scores.mean())[:, None] / spread
            slope = float(solve(RiskSets(data.y, data.unit_weight), design, 1.0, context)[0])
            baseline = Baseline.of(data, slope / spread * scores)
            return attrs.evolve(model, slope=slope / spread, baseline=baseline)
        return model

    def _fresh(self) -> Any:
        from sklearn.base import clone

        return clone(self.snapshot)

    @property
    def _weight_keyword(self) -> str | None:
        from sklearn.utils.validation import has_fit_parameter

        prefix, last = _last_step(self.snapshot)
        return f"{prefix}sample_weight" if has_fit_parameter(last, "sample_weight") else None

    @property
    def _reads_frames(self) -> bool:
        """Whether a step picks columns by name, or is scikit-survival's encoder of frames."""
        return any(
            hasattr(part, "transformers") or type(part).__module__ == "sksurv.preprocessing"
            for part in self.parameters().values()
        )


def _last_step(estimator: Any) -> tuple[str, Any]:
    """The estimator that reads the target, and the prefix of the arguments of its `fit`."""
    if isinstance(steps := getattr(estimator, "steps", None), list) and steps:
        prefix, last = _last_step(steps[-1][1])
        return f"{steps[-1][0]}__{prefix}", last
    if (inner := getattr(estimator, "estimator", None)) is not None and hasattr(estimator, "cv"):
        return _last_step(inner)
    return "", estimator


def _table(x: cb.Features, as_frame: bool) -> Any:
    return x.frame() if as_frame else x.values.copy()
