"""TabICL predicts from training rows that it is shown, so its model is those rows."""

import functools
import hashlib
import sys
import threading
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import combinator.plugin as cb
from combinator import learner

_PASSED_ON = {
    "n_estimators": cb.Parameter(cb.Count, 8),
    "batch_size": cb.Parameter(cb.Count, 8),
    "device": cb.Parameter(str | None, None),
    "checkpoint_version": cb.Parameter(str | None, None),
    "model_path": cb.Parameter(str | None, None),
    "allow_auto_download": cb.Parameter(bool, True),
}
# The largest tables on which its authors report good results.
_LIMITS = {
    "max_rows": cb.Parameter(cb.Count, 100_000),
    "max_columns": cb.Parameter(cb.Count, 2000),
}
# One thread downloads while the others wait, and one at a time redirects the library's notices.
_LOADING = threading.Lock()


@attrs.frozen(eq=False)
class TabICLModel(cb.Model):
    """cells, targets : the training rows, with values as `(y - centre) / scale`, or class codes.

    settings : the arguments of the library's estimator, among them the checkpoint's name.
    digest : the SHA-256 of that checkpoint.
    origins, units : of each column; `cells` and new rows are shown in these.
    """

    cells: cb.Floats = attrs.field(repr=False)
    targets: cb.Array = attrs.field(repr=False)
    centre: float
    scale: float
    n_classes: int
    settings: Mapping[str, Any]
    digest: str
    origins: cb.Floats = attrs.field(repr=False)
    units: cb.Floats = attrs.field(repr=False)

    @functools.cached_property
    def native(self) -> Any:
        """The library's estimator, which has loaded the checkpoint and been shown the rows."""
        estimator = _fitted(self.settings, self.cells, self.targets, self.n_classes)
        if _digest(estimator) != self.digest:
            raise cb.FitError(
                f"the checkpoint {estimator.model_path_} is not the one that this model was "
                "fitted with. Put that one back, or fit again."
            )
        return estimator

    def predict(self, x: cb.Features) -> cb.Floats:
        if not len(x):
            return np.zeros((0, self.n_classes) if self.n_classes else 0)
        cells = (_cells(x) - self.origins) / self.units
        if not self.n_classes:
            return self.centre + self.scale * np.asarray(self.native.predict(cells), np.float64)
        probabilities = np.zeros((len(x), self.n_classes))
        probabilities[:, self.native.classes_] = self.native.predict_proba(cells)
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


class TabICL(cb.LibraryLearner):
    """The pretrained transformer TabICL, which needs the extra `pretrained`.

    It learns nothing at `fit`, and reads the training rows anew for every prediction. A saved model
    therefore holds those rows, and the name of the checkpoint. It takes no row weights.

    Parameters
    ----------
    n_estimators : int, default 8
        How many views of the table, with shuffled columns and classes, are averaged.
    batch_size : int, default 8
        How many of those views are read at once. Fewer need less memory.
    device : str, optional
        PyTorch's name for where it runs, such as "cpu" or "cuda". By default the library chooses.
    checkpoint_version : str, optional
        One of the library's checkpoints. By default, its latest for the task.
    model_path : str, optional
        A checkpoint file to use instead. Nothing is then downloaded.
    allow_auto_download : bool, default True
        Whether a checkpoint that is not in Hugging Face's cache is fetched.
    max_rows, max_columns : int, default 100000 and 2000
        A larger table is refused.

    Examples
    --------
    >>> import combinator as cb
    >>> member = cb.learner("tabicl", device="cpu")  # doctest: +SKIP
    """

    kind = library = "tabicl"
    requirement = "combinator-ml[pretrained]"
    traits = cb.Traits(missing=True, categories=True)

    @classmethod
    def signature(cls) -> Mapping[str, cb.Parameter]:
        return _PASSED_ON | _LIMITS

    def check(self, data: cb.Data) -> None:
        for unit, count in (("rows", len(data)), ("columns", len(data.x.columns))):
            if count > (most := getattr(self, f"max_{unit}")):
                raise cb.SpecError(
                    f"the table has {count:,} {unit}, and TabICL takes {most:,}. Give it fewer, "
                    "or raise this limit if you have the time and memory.",
                    f"max_{unit}",
                )
        if self.model_path and not Path(self.model_path).is_file():
            raise cb.SpecError(f'there is no file "{self.model_path}".', "model_path")

    def fit(self, data: cb.Data, context: cb.Context) -> cb.Model:
        cells, centre, scale, targets = _cells(data.x), 0.0, 1.0, data.y
        if not (np.fmax.reduce(cells) > np.fmin.reduce(cells)).any():  # it drops such columns
            constant: cb.Model = context.fit(learner("constant"), data)
            return constant
        # The library adds 1e-6 to each spread, which would flatten a column in small units.
        origins = np.nan_to_num(np.fmin.reduce(cells))
        spans = np.fmax.reduce(cells) - origins
        units = np.where(spans > 0, spans, 1.0)
        cells = (cells - origins) / units
        if not data.n_classes:  # the library rounds the target to float32
            centre, scale = float(data.y.mean()), float(data.y.std()) or 1.0
            targets = (data.y - centre) / scale
        settings = {name: own for name in _PASSED_ON if (own := getattr(self, name)) is not None}
        settings["random_state"] = context.seed % 2**32
        estimator = _fitted(settings, cells, targets, data.n_classes)
        settings["checkpoint_version"] = estimator.checkpoint_version
        return TabICLModel(
            cells,
            targets,
            centre,
            scale,
            data.n_classes,
            settings,
            _digest(estimator),
            origins,
            units,
        )

    def restore(self, state: cb.State) -> TabICLModel:
        return TabICLModel(**state)


def _fitted(settings: Mapping[str, Any], cells: cb.Floats, y: cb.Array, n_classes: int) -> Any:
    import tabicl
    from huggingface_hub.errors import LocalEntryNotFoundError

    arguments = {name: settings[name] for name in (*_PASSED_ON, "random_state") if name in settings}
    if "model_path" in arguments:  # or the library would write a download there
        arguments["allow_auto_download"] = False
    estimator = (tabicl.TabICLClassifier if n_classes else tabicl.TabICLRegressor)(**arguments)
    try:
        with _LOADING, redirect_stdout(sys.stderr):
            return estimator.fit(cells.copy(), y.copy())
    except LocalEntryNotFoundError as error:
        raise cb.FitError(
            f'the checkpoint "{estimator.checkpoint_version}" cannot be fetched from Hugging '
            "Face. Check the connection, or give a copy of the file as model_path."
        ) from error


def _digest(estimator: Any) -> str:
    with open(estimator.model_path_, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _cells(x: cb.Features) -> cb.Floats:
    """As the library codes a frame, with −1 for a missing or unknown level."""
    has_levels = np.array([levels is not None for levels in x.categories], dtype=bool)
    return np.where(np.isnan(x.values) & has_levels, -1.0, x.values)
