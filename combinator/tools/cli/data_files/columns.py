"""A file's columns as numbers, dates or levels. What is in doubt is refused, with its place."""

import re
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from combinator.data.cells import Cells, have_zones
from combinator.data.column import Column, zone_named
from combinator.data.private_text import LevelHash
from combinator.data.time_names import first_day_of, hour_of
from combinator.data.vector_cells import is_vector
from combinator.errors import CombinatorWarning, DataError, warn
from combinator.tools.cli.data_files import spellings
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.written_table import WrittenTable

LONGEST_CODE = 20


class PointWarning(CombinatorWarning):
    """A point may mark thousands."""


def read_column(table: WrittenTable, name: str, *, codes: bool = True) -> Cells:
    """As the type that its cells show. With `codes`, a column that holds 007 is text."""
    cells, dialect = table.cells[name], table.dialect
    if table.among(name, dialect.text):
        return read_levels(table, name).astype("category")
    if cells.dtype.kind in "fiub" or table.among(name, dialect.number):
        return read_numbers(table, name)
    if name in table.stored:
        return _read_labelled(table, name)
    if cells.dtype == object and any(map(is_vector, cells.dropna().head(1))):
        return cells
    if _holds_times(cells):
        return _as_stored(table, name)
    if codes and isinstance(cells.dtype, pd.CategoricalDtype):
        return read_levels(table, name).astype("category")
    text = _present(table, name, spellings.NO_VALUE)
    values = text.drop_duplicates()
    is_text = codes and table.is_typed and pd.api.types.infer_dtype(cells) == "string"
    if not is_text and values.str.lower().isin(spellings.TRUTHS).all():
        return read_numbers(table, name)
    if dialect.dates and spellings.to_dates(values, dialect).notna().all():
        return read_dates(table, name)
    if values.size and not any(np.isnan(hour_of(value)) for value in values):
        return text.astype(object).reindex(cells.index)
    is_date = spellings.to_dates(values, dialect).notna()
    if is_text and not (values.size and (is_date.all() or spellings.look_like_dates(values))):
        return read_levels(table, name)
    if codes and (padded := values[values.str.fullmatch(spellings.CODE)]).size:
        warn(
            f"{table.first(padded)} starts with 0, so the column is read as codes. Confirm that "
            f'with --text "{name}", or give --number "{name}".'
        )
        return read_levels(table, name)
    numbers = spellings.to_numbers(text, dialect)
    if numbers[values.index].notna().mean() >= 0.5 or numbers.notna().mean() >= 0.5:
        return _all_numbers(table, text, numbers, may_be_text=True)
    if is_date.mean() >= 0.5 or spellings.look_like_dates(values):
        return read_dates(table, name, may_be_text=True)
    if spellings.look_like_amounts(values):
        return _all_numbers(table, text, numbers, may_be_text=True)
    return read_levels(table, name)


def read_as(table: WrittenTable, name: str, column: Column) -> Cells:
    """As the type that the column had at fit."""
    cells = table.cells[name]
    if column.length and table.is_typed:
        return cells
    if column.kind == "category":
        return _known_levels(table, name, column)
    if _holds_times(cells) or (column.order and isinstance(cells.dtype, pd.CategoricalDtype)):
        return _as_stored(table, name)
    is_told = column.kind == "date" and table.dialect.dates
    if column.spelling and cells.dtype.kind not in "fiub" and not is_told:
        return _left_to_model(table, name, column)
    if column.kind == "number" and not column.order:
        return read_numbers(table, name)
    if column.kind == "date":
        return read_dates(table, name)
    no_value = () if column.kind == "empty" else spellings.NO_VALUE
    return _present(table, name, no_value).reindex(cells.index)


def read_numbers(table: WrittenTable, name: str) -> Cells:
    cells = table.unlabelled(name)
    if cells.dtype.kind in "fiub":
        return _unmarked(table, cells.astype(float))
    text = _present(table, name, spellings.NO_VALUE)
    return _all_numbers(table, text, spellings.to_numbers(text, table.dialect), may_be_text=False)


def plain_numbers(table: WrittenTable, name: str) -> "Cells | None":
    """A column's numbers, unless its text may tell more: codes, dates, or a doubt to point out."""
    if (cells := table.cells[name]).dtype.kind in "fi":
        return cells
    text = _present(table, name, spellings.NO_VALUE)
    numbers = spellings.to_numbers(text, table.dialect)
    is_coded = text.str.fullmatch(spellings.CODE).any()
    if numbers.isna().any() or spellings.may_be_dates(text, table.dialect):
        return None
    if (is_coded and not table.among(name, table.dialect.number)) or _doubts(table, text).size:
        return None
    return numbers.reindex(cells.index)


def read_dates(table: WrittenTable, name: str, *, may_be_text: bool = False) -> Cells:
    """They keep their zone or their offsets, since the calendar goes by the local clock."""
    text = _present(table, name, spellings.NO_VALUE)
    dates = spellings.to_dates(text, table.dialect)
    if not may_be_text and dates.isna().all() and text.map(first_day_of).notna().all():
        return text.reindex(table.cells.index)  # periods such as 2024Q1, which the model reads
    if (strays := text[dates.isna()]).size:
        advice = 'Give the layout of the dates, such as --dates "%d/%m/%Y" or "%m/%d/%Y".'
        if dates.notna().any() and (table.dialect.dates or not spellings.look_like_dates(strays)):
            advice = _correct_or_skip(strays)
        layout = table.dialect.dates or "2024-12-31"
        _refuse(table, strays, f"is not a date like {layout}. {advice}", may_be_text)
    if have_zones(text.drop_duplicates()).any() or "%z" in (table.dialect.dates or "").lower():
        dates = spellings.to_iso_text(text, table.dialect)
    return dates.reindex(table.cells.index)


def read_levels(table: WrittenTable, name: str) -> Cells:
    text = _words(table, name)
    counts = text.value_counts()
    plain = pd.Series(counts.index).str.normalize("NFKC").str.casefold().str.rstrip(".")
    if (again := plain.duplicated()).any() and not table.among(name, table.dialect.text):
        rare = int(again.argmax())
        usual = counts.index[int(plain.eq(plain[rare]).argmax())]
        warn(f"{table.first(text[text == counts.index[rare]])} counts as other than {usual!r}.")
    # The rows of a level share one string.
    codes, levels = pd.factorize(text)
    shared = pd.Series(levels.to_numpy(object)[codes], text.index, object, name)
    return shared.reindex(table.cells.index)


def read_names(table: WrittenTable, name: str) -> Cells:
    """Levels that are written back as they came: whole numbers if that is so, or else text."""
    text = (names := read_levels(table, name)).dropna().astype("string")
    is_whole = text.str.fullmatch(spellings.WHOLE).all()
    return text.astype("Int64").astype(object).reindex(names.index) if is_whole else names


def read_labels(table: WrittenTable, name: str) -> Cells:
    text = (labels := read_names(table, name)).dropna().astype("string")
    if not table.among(name, table.dialect.text):
        if (marks := text.drop(_present(table, name).index)).size:
            warn(
                f'{table.first(marks)} is read as a class. Confirm that with --text "{name}", or '
                f"give --na={marks.iloc[0]!r}."
            )
        numbers = spellings.to_numbers(text, table.dialect)
        if numbers.notna().all() and (fractions := text[numbers % 1 != 0]).size:
            _refuse(table, fractions, "is no class. For values, give --task regression.", True)
        if numbers.notna().all() and numbers.nunique() < text.nunique():
            again = text.drop_duplicates()[lambda values: numbers[values.index].duplicated()]
            _refuse(table, again, "is a second spelling of a class. Use only one.", True)
    return labels


def read_times(table: WrittenTable, name: str) -> Cells:
    cells = table.cells[name]
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        return cells
    text, dialect = _present(table, name), table.dialect
    is_settled = dialect.dates or table.among(name, dialect.number)
    may_be_months = not is_settled and text.str.fullmatch(spellings.YEAR_DOT_MONTH).all()
    if may_be_months and (late := text[text.str.len() == len("2000.10")]).size:
        raise DataError(
            f'{table.first(late)} may be a month or a fraction. Give --dates "%Y.%m", or '
            f'--number "{name}".'
        )
    times = read_column(table, name, codes=False)
    return times.astype(object) if isinstance(times.dtype, pd.CategoricalDtype) else times


def _left_to_model(table: WrittenTable, name: str, column: Column) -> Cells:
    """Text that the model reads itself, but for numbers whose marks are known."""
    text = _present(table, name, spellings.NO_VALUE).astype(object)
    if column.kind == "number" and (table.dialect.decimal or table.dialect.thousands):
        numbers = spellings.to_numbers(text.astype("string"), table.dialect)
        text = text.where(numbers.isna(), numbers)
    return text.reindex(table.cells.index)


def _all_numbers(table: WrittenTable, text: Cells, numbers: Cells, may_be_text: bool) -> Cells:
    """The `numbers` read from the text, with true and false. Any other word is refused."""
    numbers = numbers.fillna(spellings.to_truths(text[numbers.isna()]))
    if (strays := text[numbers.isna()]).size:
        option = spellings.option_for_number(strays.iloc[0])
        advice = f"Give {option}." if option else _correct_or_skip(strays)
        _refuse(table, strays, f"is not a number. {advice}", may_be_text)
    if (doubts := _doubts(table, text)).size:
        warn(
            f'{table.first(doubts)} is read as a fraction. Confirm that with --decimal ".", '
            'or give --decimal "," --thousands ".".',
            PointWarning,
        )
    return _unmarked(table, numbers)


def _unmarked(table: WrittenTable, numbers: Cells) -> Cells:
    """On every row of the table, with NaN for a number that marks a missing value."""
    marks = spellings.numbers_among(table.dialect.na, table.dialect)
    return (numbers.mask(numbers.isin(marks)) if marks else numbers).reindex(table.cells.index)


def _read_labelled(table: WrittenTable, name: str) -> Cells:
    """Stata's labels are categories if every value has one. Otherwise they annotate numbers."""
    cells = table.cells[name].dropna().astype(object)
    labelled = cells[cells.map(lambda cell: isinstance(cell, str)).astype(bool)]
    if len(labelled) == len(cells):
        return read_levels(table, name)
    if labelled.size:
        number = table.unlabelled(name)[labelled.index[0]]
        warn(
            f"{table.first(labelled)} is read as the number {number:g}, since not every value has "
            f'a label. Confirm that with --number "{name}", or give --na={number:g} or '
            f'--text "{name}".'
        )
    return read_numbers(table, name)


def _present(table: WrittenTable, name: str, also_missing: tuple[str, ...] = ()) -> Cells:
    """The text of the cells that are not missing."""
    text = spellings.tidy(table.written(name))
    missing = text.isin(["", *table.dialect.na])
    if not table.among(name, table.dialect.text):
        missing |= text.str.lower().isin([*spellings.MISSING, *also_missing])
    return text[~missing]


def _words(table: WrittenTable, name: str) -> Cells:
    """As `_present`, but NA is a word among codes such as EU, or where a file has its own nulls."""
    text, written = _present(table, name), spellings.tidy(table.written(name))
    if table.is_typed and table.cells[name].dtype.kind != "f":
        return written[~written.isin(["", *table.dialect.na])]
    if text.size and text.str.fullmatch("[A-Z]{2,}").all() and "NA" not in table.dialect.na:
        return written[written.index.isin(text.index) | written.eq("NA")]
    return text


def _holds_times(cells: Cells) -> bool:
    return cells.dtype.kind in "mM" or isinstance(cells.dtype, pd.PeriodDtype)


def _as_stored(table: WrittenTable, name: str) -> Cells:
    cells = table.cells[name]
    if zone := getattr(getattr(cells.dtype, "tz", None), "zone", None):
        cells = cells.dt.tz_convert(zone_named(zone))
    return cells.mask(table.written(name).isin(table.dialect.na)) if table.dialect.na else cells


def _known_levels(table: WrittenTable, name: str, column: Column) -> Cells:
    """A cell is the level that it spells, or else the only level that is the same number."""
    text = _present(table, name).drop_duplicates()
    numbers = spellings.to_numbers(text, table.dialect).fillna(spellings.to_truths(text))
    named = [*column.levels, *_hashed_levels(column, table.written(name))]
    spelt = spellings.tidy(pd.Series(list(map(str, named)), dtype="string"))
    by_value: dict[Any, Any] = {level: level for level in column.levels}
    if any(isinstance(level, str) for level in column.levels):
        # A spreadsheet makes 7 of the code 007. But 1.10 is not the code 1.1.
        values = spellings.to_numbers(spelt, Dialect()).dropna().drop_duplicates(keep=False)
        by_value |= {values[at]: named[at] for at in values.index}
        numbers = numbers.where(text.str.removesuffix(".0").str.fullmatch(spellings.WHOLE))
    else:
        by_value |= {number: by_value.get(number, number) for number in numbers.dropna()}
    # A new level stays as it is written, for the model to point out.
    known = {cell: by_value.get(n, cell) for cell, n in zip(text, numbers, strict=True)}
    known |= dict(zip(spelt, named, strict=True))
    cells = spellings.tidy(table.written(name))
    return pd.Series([known.get(cell, np.nan) for cell in cells], cells.index, dtype=object)


def _hashed_levels(column: Column, written: Cells) -> list[str]:
    """Those levels that are kept as hashes, of which a cell may be a spelling."""
    if all(LevelHash.read(level) is None for level in column.levels):
        return []
    texts = set(written.dropna())
    codes = {m[1] for text in texts if (m := re.fullmatch(r"\s*0*([0-9]+)(\.0)?\s*", text))}
    texts |= {code.zfill(width) for code in codes for width in range(LONGEST_CODE + 1)}
    texts |= {f"{code}.0" for code in codes}
    return sorted(text for text in texts - set(column.levels) if text in column.codes)


def _doubts(table: WrittenTable, text: Cells) -> Cells:
    """Cells such as 1.234, which may have no fraction unless the file shows what points mean."""
    dialect = table.dialect
    if dialect.sep is None or dialect.decimal or dialect.thousands or table.shows_points:
        return text.head(0)
    pointed = text[text.str.contains(".", regex=False)]
    if not pointed.size or not text.str.fullmatch(spellings.MAY_BE_GROUPED).all():
        return text.head(0)
    # Between commas, the doubt takes 950 beside 1.200, since no writer of fractions gives both.
    is_odd = len(pointed) < len(text) and pointed.str.endswith("0").any()
    return pointed if dialect.sep != "," or is_odd else text.head(0)


def _correct_or_skip(strays: Cells) -> str:
    if strays.nunique() > 3:
        # A file that is read in blocks may have more further down.
        return f"Correct it and at least {len(strays) - 1:,} others, with any unit in the header."
    return f"Correct it, or if it marks a missing value, give --na={strays.iloc[0][:60]!r}."


def _refuse(table: WrittenTable, cells: Cells, problem: str, may_be_text: bool) -> NoReturn:
    otherwise = f' If the column holds categories, give --text "{cells.name}".'
    raise DataError(f"{table.first(cells)} {problem}{otherwise * may_be_text}")
