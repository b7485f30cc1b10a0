"""How numbers, dates and missing values are written as text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_lowercase

import pandas as pd

from combinator.data.cells import Cells, moments_of
from combinator.errors import DataError
from combinator.tools.cli.data_files.dialect import Dialect

MISSING = ("na", "n/a", "#n/a", "n.a.", "<na>", "nan", "nat", "null", "\\n", ".")
SHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!")
# Among words, each of these may well be a level.
NO_VALUE = ("none", "--", *"-–—?", *SHEET_ERRORS, *(f".{letter}" for letter in ascii_lowercase))
CODE = r"0[0-9]+"
WHOLE = r"0|-?[1-9][0-9]{0,14}"
YEAR_DOT_MONTH = r"[0-9]{4}\.(1[0-2]|[1-9])"
MAY_BE_GROUPED = r"-?(0|[1-9][0-9]{0,2}(\.[0-9]{3})?)"
# No mark of thousands could stand where this point does.
SURELY_A_FRACTION = r"[-+]?(0?\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,}))"

TRUTHS = {"true": 1.0, "false": 0.0}
_ISO_DATE = r"[0-9]{4}-[0-9]{2}(-[0-9]{2}([T ].+)?)?"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_ANY_DATE = (
    r"([0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}|[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]"
    rf"|([0-9]{{1,2}}[-. ]+)?{_MONTH}[-., ]+([0-9]{{1,2}},? )?[0-9]{{2,4}})([t ].+)?"
)
_DIGITS = r"[-+−]?[0-9]([0-9.,'’ ]*[0-9])?([eE][-+]?[0-9]+)?"
_AMOUNT = r"([A-Z]{3} |[A-Z]{0,2}[-+(<>~$€£¥₹ ]{1,3})?0[^0-9]{0,12}"
_VARYING = r"[-+()*]| ?([kKmM]|bn)$"  # within one column: signs, stars, thousands and millions


def tidy(text: Cells) -> Cells:
    """Without the differences that nobody sees."""
    if text.str.contains("[^ -~]").any():
        text = text.str.normalize("NFC").str.replace("[\xa0\u202f\u2009]", " ", regex=True)
    return text.str.strip().astype("string")


def to_numbers(text: Cells, dialect: Dialect) -> Cells:
    """NaN for a cell that is no number."""
    decimal, thousands = dialect.decimal or ".", dialect.thousands
    whole, point = "[0-9]+", re.escape(decimal)
    if thousands:
        whole = f"([0-9]+|[1-9][0-9]{{0,2}}({re.escape(thousands)}[0-9]{{3}})+)"
    text = text.str.replace("−", "-")
    pattern = rf"[-+]?({whole}({point}[0-9]*)?|{point}[0-9]+)([eE][-+]?[0-9]+)?"
    plain = text[text.str.fullmatch(pattern)]
    if thousands:
        plain = plain.str.replace(thousands, "")
    return plain.str.replace(decimal, ".").astype(float).reindex(text.index)


def show_points(cells: pd.DataFrame) -> bool:
    text: pd.DataFrame = cells.select_dtypes("string")
    return any(text[name].str.strip().str.fullmatch(SURELY_A_FRACTION).any() for name in text)


def numbers_among(marks: Sequence[str], dialect: Dialect) -> list[float]:
    return to_numbers(pd.Series(marks, dtype="string"), dialect).dropna().tolist()


def to_truths(text: Cells) -> Cells:
    return text.str.lower().map(TRUTHS).astype(float)


def to_dates(text: Cells, dialect: Dialect) -> Cells:
    """In UTC; NaT for a cell that is no date."""
    iso = text.where(text.str.fullmatch(_ISO_DATE))
    dates: Cells = moments_of(iso).dt.as_unit("us")
    if dialect.dates:
        try:
            given = pd.to_datetime(text, format=dialect.dates, errors="coerce", utc=True)
        except (ValueError, re.error) as error:
            raise DataError(
                f'--dates "{dialect.dates}" is no layout. Use each of %d, %m or %b, and %Y or %y '
                "once, and %H, %M and %S for a time."
            ) from error
        dates = given.dt.as_unit("us").fillna(dates)
    return dates.dt.tz_localize(None)


def may_be_dates(numbers: Cells, dialect: Dialect) -> bool:
    """Whether the text of some numbers leaves open that they are dates, as 20241231 may be."""
    if not dialect.dates:
        return False
    some = tidy(numbers.drop_duplicates().head(20 + len(dialect.na)))
    some = some[~some.isin(dialect.na)]
    return bool(some.empty or to_dates(some, dialect).notna().any())


def to_iso_text(dates: Cells, dialect: Dialect) -> Cells:
    """The one form in which a column can hold several offsets. Every cell must be a date."""

    def moment(cell: str) -> pd.Timestamp:
        if dialect.dates:
            with suppress(ValueError):
                return pd.to_datetime(cell, format=dialect.dates)
        return pd.Timestamp(cell)

    def written(at: pd.Timestamp) -> str:
        # ISO 8601 has no seconds in an offset, as some zones had long ago.
        has_seconds = (offset := at.utcoffset()) is not None and offset.seconds % 60
        return str(at.tz_convert("UTC") if has_seconds else at)

    return dates.map({cell: written(moment(cell)) for cell in dates.unique()}).astype(object)


def look_like_dates(values: Cells) -> bool:
    return bool(values.str.lower().str.fullmatch(_ANY_DATE).mean() > 0.5)


def look_like_amounts(values: Cells) -> bool:
    """Whether most of these distinct values are a number in one dress: 1,5 or $3 or 12 kg."""
    shapes = values.str.replace(_DIGITS, "0", regex=True)
    amounts = shapes[shapes.str.fullmatch(_AMOUNT)].str.replace(_VARYING, "", regex=True)
    return bool(len(amounts) > 1 and amounts.value_counts().max() > len(values) / 2)


def option_for_number(cell: str) -> str | None:
    """The options under which this cell would be a number, in words."""
    text = pd.Series([cell], dtype="string")
    options = [
        f'--decimal "{decimal}"' + f' --thousands "{mark}"' * bool(mark)
        for mark in ("", *sorted(set(cell) & set(",. '’")))
        for decimal in ".,".replace(mark, "")
        if to_numbers(text, Dialect(decimal=decimal, thousands=mark)).notna().all()
    ]
    return ", or ".join(options[:2]) or None
