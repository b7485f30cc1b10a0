"""The commands that read a saved model, such as `predict`, `report` and `export`."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click
import pandas as pd

import combinator as cb
from combinator.data.cells import Cells
from combinator.errors import DataError, located, warning_once
from combinator.evaluation.combine import Combined
from combinator.tools.cli import inputs, new_rows, output
from combinator.tools.cli.block_warnings import BlockWarnings
from combinator.tools.cli.contributions import contributions
from combinator.tools.cli.costs import fitted_classes, set_costs, set_positive
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.written_table import WrittenTable


def predict(
    model: Path,
    data: Path,
    dialect: Dialect,
    interval: float | None,
    quantiles: list[float],
    set_level: float | None,
    by_class: bool | None,
    at: tuple[str, ...],
    costs: list[tuple[str, float]],
    explain: bool,
    background: Path | None,
    of: str | None,
    keep: tuple[str, ...],
    out: Path | None,
    trust: tuple[str, ...],
) -> None:
    output.check_destination(out, model, data, background)
    if not (as_parquet := output.is_parquet(out)):
        output.check_ending(out, ".csv or .parquet", ".zip", *output.TABLE_ENDINGS)
    estimator = _estimator_of(_load(model, costs, trust))
    for option, given, method, purpose in (
        ("--interval", interval, "predict_interval", "values"),
        ("--quantiles", quantiles, "predict_quantiles", "values"),
        ("--set", set_level, "predict_set", "classes"),
    ):
        if given and not hasattr(estimator, method):
            raise click.UsageError(f"{option} is for {purpose}, and not for {estimator.task}.")
    if by_class is not None and not set_level:
        raise click.UsageError(f"--{'' if by_class else 'no-'}by-class needs --set.")
    if (background or of is not None) and not explain:
        raise click.UsageError(f"{'--background' if background else '--of'} needs --explain.")
    result = estimator.result_
    with located("--at"):
        readouts = [own for point in at if (own := result.kind.readout(point))]
    if len(readouts) < len(at):
        raise click.UsageError(f"--at is for curves, and not for {estimator.task}.")
    said = BlockWarnings()

    def predicted(table: WrittenTable) -> pd.DataFrame:
        kept = {name: _kept(table, table.find(name), as_parquet) for name in keep}
        with said.noting():
            x = new_rows.features(table, result)
            said.note_empty(table, x[result.schema.names].isna().all(axis=1))
            with inputs.placed_in(table):
                results = _predictions(estimator, x, interval, quantiles, set_level, by_class)
                for own in readouts:
                    results[own.quantity.replace(" ", "_")] = own.read(estimator.predict_raw(x))
        if explain:
            results |= contributions(estimator, x, background, dialect, of)
        if clashes := [name for name in kept if name in results]:
            raise DataError(f'--keep: the output has its own "{clashes[0]}". Rename that column.')
        return pd.DataFrame(kept | results, index=x.index)

    at_once = explain or getattr(estimator, "needs_all_rows", False)
    blocks = new_rows.read_blocks_for(result, data, dialect, keep, at_once=at_once)
    try:
        output.write_blocks(map(predicted, blocks), out)
    finally:
        said.show()


def _kept(table: WrittenTable, name: str, as_parquet: bool) -> Cells:
    """As it was written. From one typed file to another, it keeps its type."""
    if not as_parquet:
        return table.written(name)
    cells = table.cells[name]
    if (stored := table.arrow_types.get(name)) is not None:
        own = import_module("pyarrow").array(cells, stored, from_pandas=True)
        return pd.Series(own.cast(stored), cells.index, pd.ArrowDtype(stored))
    if table.is_typed and cells.dtype.kind in "fiubmM":
        return cells
    return (text := table.written(name)).mask(text == "")


def drift(model: Path, data: Path, dialect: Dialect, as_json: bool, trust: tuple[str, ...]) -> None:
    estimator = _estimator_of(cb.load(model, trusted=trust))
    table = new_rows.read_table_for(estimator.result_, data, dialect)
    with inputs.placed_in(table):
        found = cb.drift(estimator, new_rows.features(table, estimator.result_))
    if as_json:
        output.write_json(output.records(found))
    else:
        output.write(output.readable(found))


def report(
    model: Path,
    out: Path,
    data: Path | None,
    target: tuple[str, ...],
    dialect: Dialect,
    costs: list[tuple[str, float]],
    positive: str | None,
    trust: tuple[str, ...],
) -> None:
    if data is None and (target or dialect != Dialect()):
        raise click.UsageError("--target and the options for reading a table need --data.")
    output.check_destination(out, model, data)
    estimator = _estimator_of(loaded := _load(model, costs, trust))
    set_positive(estimator, positive, fitted_classes(estimator))
    if data is None:
        output.write(cb.report(loaded), out)
        return
    result = estimator.result_
    target = target or ((result.target,) if result.target else result.target_columns)
    if not target:
        raise click.UsageError("The model does not know its target's name. Give --target.")
    table = new_rows.read_table_for(result, data, dialect)
    table, roles, x, y = new_rows.with_targets(table, estimator, target)
    with inputs.placed_in(table, roles, predicts=True):
        page = cb.report(loaded, X=x, y=y)
    output.write(page, out)


def export(model: Path, out: Path, costs: list[tuple[str, float]], trust: tuple[str, ...]) -> None:
    output.check_destination(out, model)
    cb.to_onnx(_load(model, costs, trust), out)


def _load(model: Path, costs: list[tuple[str, float]], trust: tuple[str, ...]) -> Any:
    loaded = cb.load(model, trusted=trust)
    estimator = _estimator_of(loaded)
    set_costs(estimator, costs, fitted_classes(estimator))
    return loaded


def _estimator_of(loaded: Any) -> Any:
    return loaded.estimator if isinstance(loaded, Combined) else loaded


def _predictions(
    estimator: Any,
    x: pd.DataFrame,
    interval: float | None,
    levels: list[float],
    set_level: float | None,
    by_class: bool | None,
) -> dict[str, Any]:
    if stand_in := estimator.stand_in():
        asked = interval, levels, set_level, by_class
        with warning_once():
            each = {
                name: _predictions(own, x, *asked) for name, own in stand_in.estimators().items()
            }
        return {f"{name}_{key}": cells for name in each for key, cells in each[name].items()}
    kind, decisions = estimator.result_.kind, estimator.predict(x)
    raw = estimator.predict_raw(x) if kind.prediction.shape else decisions
    results: dict[str, Any] = kind.columns(decisions, raw)
    if set_level is not None:
        sets = estimator.predict_set(x, set_level, by_class).to_numpy()
        results |= {f"set_{name}": cells for name, cells in zip(kind.names, sets.T, strict=True)}
    if interval is not None:
        results["lower"], results["upper"] = estimator.predict_interval(x, interval).T
    if levels:
        by_level = zip(levels, estimator.predict_quantiles(x, levels).T, strict=True)
        results |= {f"quantile_{level}": cells for level, cells in by_level}
    return results
