"""A model for each series."""

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_forecast.panel import Panel, Rows
from combinator_forecast.series import SeriesLearner, SeriesModel

# So many series make one piece of work for a thread, the cache or a cluster.
BATCH = 50


@attrs.frozen(eq=False)
class LocalModels(cb.Stateful):
    """models : by series; None for one that had no outcome yet."""

    models: list[SeriesModel | None]

    @classmethod
    def of(cls, learner: SeriesLearner, panel: Panel, context: cb.Context) -> "LocalModels":
        started = np.unique(panel.series[panel.observed])

        def fit(batch: cb.Ints) -> list[SeriesModel]:
            histories = [panel.history(series, panel.latest[series]) for series in batch]
            y, groups = np.concatenate(histories), np.repeat(batch, [*map(len, histories)])
            data = cb.Data(cb.Features.of(np.zeros((len(y), 1))), y, groups=groups - batch[0])
            models: list[SeriesModel] = context.fit(_Each(learner, panel.season), data).model.models
            return models

        batches = context.map(fit, np.split(started, range(BATCH, len(started), BATCH)))
        fitted = dict(zip(started, (model for batch in batches for model in batch), strict=True))
        return cls([fitted.get(series) for series in range(panel.n_series)])

    def forecast(self, panel: Panel, rows: Rows) -> cb.Floats:
        forecasts, origins = np.empty(len(rows)), panel.cells(rows.series, rows.origin)
        order = np.argsort(origins, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(origins[order])) + 1):
            series, steps = rows.series[own[0]], rows.step[own]
            model, horizon = self.models[series], int(steps.max())
            assert model is not None
            path = np.asarray(
                model.forecast(_from_first(panel.history(series, rows.origin[own[0]])), horizon)
            )
            if path.shape != (horizon,) or not np.isfinite(path).all():
                raise cb.FitError(f"it must forecast {horizon} finite numbers, but gave {path}.")
            forecasts[own] = path[steps - 1]
        return forecasts


def _from_first(history: cb.Floats) -> cb.Floats:
    """A copy that starts with an outcome."""
    return history[np.isnan(history).argmin() :].copy()


@attrs.frozen(eq=False)
class _Batch(cb.Model):
    models: list[SeriesModel]

    def predict(self, x: cb.Features) -> cb.Floats:
        raise cb.SpecError("these models forecast from histories, and read no columns.")


@attrs.frozen
class _Each(cb.Learner):
    """Poses a batch of series as one fit, which the engine guards, caches and sends out."""

    learner: SeriesLearner
    season: int

    def fit(self, data: cb.Data, context: cb.Context) -> _Batch:
        assert data.groups is not None
        models = []
        for history in np.split(data.y, np.flatnonzero(np.diff(data.groups)) + 1):
            context.report()
            models.append(self.learner.fit_series(_from_first(history), self.season))
        return _Batch(models)
