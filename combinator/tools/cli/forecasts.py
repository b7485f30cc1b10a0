"""Which of a table's columns are forecasts, and of what."""

import numpy as np
import pandas as pd

from combinator.data.cells import Cells
from combinator.data.targets import Target
from combinator.errors import DataError, suggest, warn
from combinator.tools.cli import inputs
from combinator.tools.cli.data_files.columns import read_levels
from combinator.tools.cli.data_files.written_table import WrittenTable
from combinator.tools.cli.options import Roles

# A column that errs by this many standard deviations of the target may be a year or an identifier.
FAR_OFF = 3
# Nobody means the first of these by a probability.
PLAIN_PAIRS = (["0", "1"], ["0.0", "1.0"], ["false", "true"], ["no", "yes"])
OTHERWISE = "If it is no forecast, give --time or --drop."


def read_forecasts(
    table: WrittenTable, roles: Roles, y: Cells, kind: Target, positive: str | None
) -> pd.DataFrame:
    x = inputs.read_features(table, roles)
    labels = {str(label): label for label in sorted(y.dropna().unique())}
    if positive is not None and not (kind.holds_labels and len(labels) == 2):
        raise DataError("--positive is for --task classification with two classes.")
    if positive is not None and positive not in labels:
        raise DataError(f'--positive: "{positive}" is no class. {suggest(positive, labels)}')
    forecasts = {}
    for name in x.columns:
        if x[name][y.notna()].isna().all():
            warn(f'{table.path}: "{name}" has no forecast of a known target, and is left out.')
            continue
        if kind.is_number:
            cells = _of_values(table, x[name], y)
        else:
            cells = _of_classes(table, x[name], labels, positive)
        if cells is None:
            warn(f'{table.path}: "{name}" holds no forecasts. If it orders the rows, give --time.')
        else:
            forecasts[name] = cells
    if not forecasts:
        raise DataError(f"{table.path} has no column of forecasts.")
    return pd.DataFrame(forecasts)


def _of_values(table: WrittenTable, cells: Cells, y: Cells) -> "Cells | None":
    if cells.dtype.kind != "f":
        return None
    if np.sqrt(((cells - y) ** 2).mean()) > FAR_OFF * y.std(ddof=0) > 0:
        warn(f'{table.path}: "{cells.name}" is far from "{y.name}". {OTHERWISE}')
    return cells


def _of_classes(
    table: WrittenTable, cells: Cells, labels: dict[str, object], positive: str | None
) -> "Cells | None":
    """Labels, or numbers that rise with the second of two classes."""
    text = read_levels(table, str(cells.name)).dropna()
    if (is_label := text.isin(labels)).all():
        return text.map(labels).reindex(cells.index)
    if cells.dtype.kind != "f" or len(labels) != 2:
        if is_label.any():
            raise DataError(f"{table.first(text[~is_label])} is none of the classes. {OTHERWISE}")
        return None
    first, second = labels
    if positive is None and [first.lower(), second.lower()] not in PLAIN_PAIRS:
        warn(
            f'Numbers are taken as forecasts of "{second}". Confirm that with --positive '
            f'"{second}", or give --positive "{first}".'
        )
    return 1 - cells if positive == first else cells
