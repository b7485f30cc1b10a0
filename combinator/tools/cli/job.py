"""The files and the estimator of a plugin's command, handled as the core's commands handle them."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from combinator.errors import DataError
from combinator.estimators.base import Estimator
from combinator.tools.cli import fit_and_evaluate, inputs, new_rows, output
from combinator.tools.cli.data_files.csv_text import to_csv
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.written_table import WrittenTable
from combinator.tools.cli.options import Roles, Setup

_OTHER_ENDINGS = {".csv": (".zip",), ".zip": (".csv", ".toml"), ".html": (".csv", ".zip")}


@attrs.frozen(eq=False)
class Rows:
    """Some rows of a file. `y` is missing where the target is blank, and None for new rows."""

    X: pd.DataFrame
    y: Any
    table: WrittenTable
    roles: Roles | None = None

    def take(self, mask: Any) -> "Rows":
        """Those where the mask is true."""
        y = None if self.y is None else self.y[mask]
        return Rows(self.X[mask], y, self.table.take(mask), self.roles)

    def placed(self) -> AbstractContextManager[None]:
        """Within it, an error or a warning about these rows names the file's line."""
        return inputs.placed_in(self.table, self.roles)


@attrs.frozen(eq=False)
class Job:
    """What the options of `combinator.command_line.fitting` ask for.

    estimator : from the spec or the preset, and not yet fitted.
    """

    estimator: Estimator
    data: Path
    roles: Roles
    setup: Setup
    dialect: Dialect

    @classmethod
    def of(cls, data: Path, roles: Roles, setup: Setup, dialect: Dialect) -> "Job":
        return cls(fit_and_evaluate.estimator_to_fit(setup), data, roles, setup, dialect)

    def check_outputs(
        self, outputs: dict[str, tuple[Path | None, str]], *read: Path | None
    ) -> None:
        """Refuse before the work is done. By option, each output has a path and a proper ending.

        read : the command's other inputs, which no output may overwrite.
        """
        taken: dict[Path, str] = {}
        for option, (path, ending) in outputs.items():
            output.check_destination(path, self.data, self.setup.spec, *read, option=option)
            others = *_OTHER_ENDINGS.get(ending, ()), *output.TABLE_ENDINGS
            output.check_ending(path, ending, *others, option=option)
            if path and (first := taken.setdefault(path.resolve(), option)) != option:
                raise DataError(f"{first} and {option} are both {path}. Name them apart.")

    def read(self) -> Rows:
        """Every row of the table. The estimator is told the columns' roles."""
        table = fit_and_evaluate.read_to_fit(self.data, self.dialect, self.roles, self.estimator)
        table, roles, x, y = fit_and_evaluate.training(table, self.roles, self.estimator, True)
        return Rows(x, y, table, roles)

    def read_new(self, path: Path) -> Rows:
        """Another file that is written like the first, as the fitted estimator needs it."""
        result = self.estimator.result_
        # It need not have the columns that the options name, such as the target.
        dialect = attrs.evolve(self.dialect, number=(), text=(), sheet=None, skip=0, footer=0)
        table = new_rows.read_table_for(result, path, dialect)
        return Rows(new_rows.features(table, result), None, table)

    def save(self, rows: Rows, out: Path) -> None:
        """The fitted estimator, which remembers how these rows were read."""
        fit_and_evaluate.save(self.estimator, rows.table, out)

    def write(self, content: str | pd.DataFrame, out: Path | None = None) -> None:
        """Text, or a frame as CSV; to standard output if there is no path."""
        output.write(content if isinstance(content, str) else to_csv(content), out)
