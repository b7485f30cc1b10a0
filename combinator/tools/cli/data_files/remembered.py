"""What a model remembers of how its table was read, and how a new table is read under it."""

from collections.abc import Collection, Mapping
from typing import Any

import attrs

from combinator.errors import DataError
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.spellings import numbers_among, show_points
from combinator.tools.cli.data_files.table_file import TableFile
from combinator.tools.cli.data_files.written_table import WrittenTable, plain_name


def reading_of(table: WrittenTable) -> dict[str, Any]:
    """What the cells mean. Where they stand in a file, and its encoding, are that file's affair."""
    told = {key: getattr(table.dialect, key) for key in ("na", "decimal", "thousands", "dates")}
    told["headless_width"] = table.dialect.no_header and len(table.names)
    return {key: value for key, value in told.items() if value}


def dialect_as_at_fit(
    file: TableFile, given: Dialect, reading: Mapping[str, Any], numbers: Collection[str]
) -> Dialect:
    """Options that are `given` prevail, and marks of missing values add to those of the fit."""
    fit = Dialect(decimal=reading.get("decimal"), thousands=reading.get("thousands"))
    marks = tuple(reading.get("na", ()))
    dialect = attrs.evolve(
        given,
        na=(*given.na, *marks),
        dates=given.dates or reading.get("dates"),
        no_header=given.no_header or "headless_width" in reading,
    )
    # The fit's marks, spelt as this file would spell them without the fit's decimal mark.
    respelt = [str(n).replace(".", given.decimal or ".") for n in numbers_among(marks, fit)]
    own = attrs.evolve(dialect, na=(*dialect.na, *respelt))
    if given.decimal not in (None, fit.decimal or ".") or given.thousands:
        return own
    dialect = attrs.evolve(dialect, decimal=given.decimal or fit.decimal, thousands=fit.thousands)
    is_remembered = dialect.decimal == "," and not given.decimal
    return own if is_remembered and has_points(file, dialect, numbers) else dialect


def has_points(file: TableFile, dialect: Dialect, names: Collection[str]) -> bool:
    """Whether any of these columns, anywhere in the file, has a number such as 1.5."""
    plain = set(map(plain_name, names))
    return any(
        show_points(block.cells.loc[:, block.cells.columns.map(plain_name).isin(plain)])
        for block in file.blocks(dialect)
    )


def names_by_position(
    table: WrittenTable, names: list[str], reading: Mapping[str, Any]
) -> list[str]:
    """Without a header, a table must have the columns of the fit's file, or just the features."""
    if len(table.names) == reading.get("headless_width"):
        return names
    if len(table.names) != len(names):
        raise DataError(
            f"{table.path} has {len(table.names)} columns. The table or the model is without "
            f"column names, so the model needs just its {len(names)}, in their order."
        )
    return table.names
