"""`cb.save` and `cb.load`."""

import json
import numbers
import platform
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from importlib import metadata
from typing import Any

from combinator.engine.registry.plugins import estimator_of, installed
from combinator.errors import CombinatorError, DataError, SpecError, warn
from combinator.estimators.base import Estimator
from combinator.estimators.result import Result
from combinator.evaluation.combine import Combined
from combinator.evaluation.history import History
from combinator.saving.archive import ARRAYS, Archive, read_archive, write_archive
from combinator.saving.arrays import join_arrays, split_arrays
from combinator.saving.foreign import load_foreign, trusting, untrusted_types, warn_of_other_version
from combinator.saving.migration import costs_of_format_2, from_format_1, from_format_2
from combinator.saving.opening import File, name_of, reading, writing
from combinator.saving.packing import Packer
from combinator.saving.spec_file import own_defaults, own_settings, to_toml
from combinator.saving.unpacking import Unpacker

LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy", "skops")
KEPT_SETTINGS = ("random_state", "n_jobs")


def save(model: Estimator | Combined, path: File) -> None:
    """Write a fitted model to a file, without pickle.

    If that fails, any older file at the path stays whole. The file holds the training targets and
    held-out predictions, so share it as you would the data.

    Parameters
    ----------
    model : Estimator or result of combine
        The fitted model.
    path : str, path or binary file
        The file to write, which is a zip archive. An open file is written from where it stands,
        and is left open.

    Raises
    ------
    SpecError
        If the model is not fitted, or has a member that cannot be stored.
    DataError
        If the file cannot be written.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], [2.0 * x + 1 for x in range(20)]
    >>> cb.save(cb.Regressor("linear").fit(X, y), "line.zip")
    """
    archive = _archive_of(model)
    needed = untrusted_types(archive.entries)
    try:
        _model_from(archive, needed)  # a lambda, for one, is written without complaint
    except Exception as error:
        raise SpecError(
            f"this cannot be saved, for it would not load: {getattr(error, 'message', error)}",
            *getattr(error, "path", ()),
        ) from error
    with writing(path) as file:
        write_archive(archive, file)
    if needed:
        warn(trusting(needed, "To open this model, cb.load will need", "To open this model, give"))


def load(path: File, *, trusted: Iterable[str | type] = ()) -> Any:
    """Read a model that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str, path or binary file
        The file. An open one is read from where it stands to its end, and is left open.
    trusted : iterable of type or str, optional
        Types, or their full names, that scikit-learn members may hold besides those that are
        always allowed. Give them only if you trust the file's author.

    Returns
    -------
    Estimator or result of combine
        The fitted model, which predicts exactly what it did before it was saved.

    Raises
    ------
    DataError
        If the file cannot be read, is damaged, or has a newer format.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], [2.0 * x + 1 for x in range(20)]
    >>> cb.save(cb.Regressor("constant").fit(X, y), "mean.zip")
    >>> cb.load("mean.zip").predict([[3]])
    array([20.])
    """
    listed = [trusted] if isinstance(trusted, str | type) else trusted
    names = [t if isinstance(t, str) else f"{t.__module__}.{t.__name__}" for t in listed]
    try:
        return _read(path, names)
    except CombinatorError as error:
        error.file = name_of(path)
        raise


def _read(path: File, trusted: Collection[str]) -> Estimator | Combined:
    with reading(path) as file:
        try:
            return _model_from(read_archive(file), trusted)
        except CombinatorError:
            raise
        except Exception as error:
            problem = f"{type(error).__name__}: {str(error)[:200]}"
            raise DataError(f"the file is damaged ({problem}). Copy or save it again.") from error


def _archive_of(model: Estimator | Combined) -> Archive:
    estimator = model.estimator if isinstance(model, Combined) else model
    if not isinstance(estimator, Estimator) or not estimator.__sklearn_is_fitted__():
        raise SpecError(
            "save takes a fitted estimator, or the result of combine. To keep a recipe "
            "that is not fitted, use to_toml."
        )
    result, packer = estimator.result_, Packer()
    settings: dict[str, Any] = {
        key: int(value)
        for key in KEPT_SETTINGS
        if isinstance(value := getattr(estimator, key), numbers.Integral)
    }
    settings |= own_settings(estimator)
    document = {
        "combined": isinstance(model, Combined),
        "settings": {key: packer.pack(value) for key, value in settings.items()},
        "result": packer.pack(result),
        "history": packer.pack(model.history if isinstance(model, Combined) else None),
        "shared": packer.shared,
        "recipes": [json.loads(text) for text in packer.recipes],
    }
    settings["roles"] = result.roles.given
    index, arrays = join_arrays(packer.arrays, packer.places)
    entries = {"model.json": json.dumps(document | index).encode(), ARRAYS: arrays}
    entries |= {f"{number}.skops": content for number, content in enumerate(packer.foreign)}
    with suppress(SpecError):  # a pipeline has no spec
        spec = to_toml(estimator_of(estimator.task)(result.fitted.learner, **settings))
        entries["spec.toml"] = spec.encode()
    return Archive(entries, _versions(packer.libraries))


def _model_from(archive: Archive, trusted: Collection[str]) -> Estimator | Combined:
    entries, versions, written, size = archive
    document = json.loads(entries["model.json"])
    if written == 1:
        document = from_format_1(document)
    if written <= 2:
        document = from_format_2(document)
    unpacker = Unpacker(
        split_arrays(document, entries[ARRAYS], size or len(entries[ARRAYS])),
        document["recipes"],
        document["shared"],
        lambda number: load_foreign(archive, trusted, number),
    )
    result = unpacker.unpack(document["result"])
    if not isinstance(result, Result):
        raise TypeError("it holds no fitted model")
    for place in sorted(unpacker.places):
        warn_of_other_version(".".join(place) or "The model", versions)
    # A file may set nothing else, such as a cache, which holds pickles.
    keys, stored = (*KEPT_SETTINGS, *own_defaults(result.kind.task)), document["settings"]
    settings = {key: unpacker.unpack(stored[key]) for key in keys if key in stored}
    if written <= 2 and "costs" in document:
        settings["costs"] = costs_of_format_2(document["costs"], result.kind.names)
    settings["roles"] = dict(result.roles.given) or None
    estimator: Estimator = estimator_of(result.kind.task)(result.fitted.learner, **settings)
    estimator.check_settings()
    estimator.adopt(result)
    if not document["combined"]:
        return estimator
    history = unpacker.unpack(document.get("history"))
    if not (
        history is None
        or (isinstance(history, History) and history.suits(estimator.model_.held_out))
    ):
        raise ValueError("its history does not match its rows")
    return Combined(estimator, history)


def _versions(wrapped: Collection[str]) -> dict[str, str]:
    versions = {"python": platform.python_version()}
    versions |= {plugin.package: plugin.version for plugin in installed().plugins}
    versions |= {name: metadata.version(name) for name in LIBRARIES}
    for name in sorted(set(wrapped) & sys.modules.keys() - {"sklearn"}):
        versions[name] = str(getattr(sys.modules[name], "__version__", "?"))
    return versions
