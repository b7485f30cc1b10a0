"""Small seeded tables, and learners that tell what they were shown."""

import attrs
import numpy as np
import pandas as pd

import combinator as cb
from combinator.engine.registry.plugins import installed


def table_learners():
    """The bundled learners' names, less those that serve neither values nor classes."""
    others = (
        "combinator_forecast",
        "combinator_ordinal",
        "combinator_several",
        "combinator_survival",
    )
    names = [name for name in installed().names(cb.Learner) if "." not in name]
    return [
        n for n in names if not installed().find(n, (cb.Learner,)).__module__.startswith(others)
    ]


def values(rows=200, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + noise * rng.normal(size=rows)


def classes(rows=200, n_classes=2, seed=0, noise=0.5):
    X, y = values(rows, seed, noise)
    return X, np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))


def homes(rows=80):
    """A number, a category and a date, with a missing cell in the first two."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "area": rng.uniform(40, 200, rows),
            "town": rng.choice(["Bude", "Ely", "Rye"], rows),
            "sold": pd.date_range("2024-01-01", periods=rows, freq="3D"),
        }
    )
    y = X["area"] + 60 * X["town"].eq("Ely") + 30 * (X["sold"].dt.day_of_week > 4)
    X.loc[3, "area"] = X.loc[7, "town"] = np.nan
    return X, y + rng.normal(size=rows)


def regress(learner, X, y, n_jobs=None, **structure):
    return cb.Regressor(learner, random_state=0, n_jobs=n_jobs).fit(X, y, **structure)


def classify(learner, X, y, n_jobs=None, **structure):
    return cb.Classifier(learner, random_state=0, n_jobs=n_jobs).fit(X, y, **structure)


def tree(**parameters):
    return cb.learner("tree", **parameters)


def held_out(predictions, y, weight=None, loss=None, time=None):
    """What a combiner is shown, from bare predictions."""
    predictions = np.asarray(predictions, dtype=float)
    n_classes = predictions.shape[2] if predictions.ndim == 3 else 0
    x = cb.Features.of(np.zeros((len(y), 1)))
    data = cb.Data(x, np.asarray(y), n_classes, weight, time=time)
    names = tuple(f"m{number}" for number in range(predictions.shape[1]))
    loss = loss or cb.loss("log" if n_classes else "squared")
    return cb.HeldOut(names, predictions, x, data, loss)


@attrs.frozen(eq=False)
class SpyModel(cb.Model):
    data: cb.Data
    log: list

    def predict(self, x):
        self.log.append((self.data, x.values[:, 0].astype(int)))
        return np.full(len(x), self.data.y.mean()) + 1e-3 * np.sin(x.values[:, 0])


@attrs.frozen(eq=False)
class Spy(cb.Learner):
    """Declares nothing. Column 0 must hold each row's number.

    fits : the data of each fit.
    asked : for each prediction, the training data and the numbers of the rows predicted.
    """

    fits: object = attrs.field(factory=list)
    asked: object = attrs.field(factory=list)

    def fit(self, data, context):
        self.fits.append(data)
        return SpyModel(data, self.asked)


def numbered(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    return np.column_stack([np.arange(rows), rng.normal(size=rows)]), rng.normal(size=rows)
