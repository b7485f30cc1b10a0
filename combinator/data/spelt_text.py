"""Amounts and dates that are written as text, such as `$1,200.50` and `31/12/2024`."""

import re
from typing import Any, TypeAlias

import pandas as pd

from combinator.data.column import Column, Level
from combinator.errors import warn

Cells: TypeAlias = "pd.Series[Any]"

# So few are learnt as well as levels, and could fit a spelling by chance.
FEW_VALUES = 10

_UNIT = re.compile(r"[$€£¥₹%]")
_AMOUNT = r"[-+]?(?:[$€£¥₹] ?)?-?(?:[1-9]\d{{0,2}}(?:[{1}]\d{{3}})+|\d+)(?:[{0}]\d+)?\s?[$€£¥₹%]?"
# By its decimal mark.
_AMOUNTS = {
    ".": re.compile(_AMOUNT.format(".", ","), re.ASCII),
    ",": re.compile(_AMOUNT.format(",", ". "), re.ASCII),
}
_DATE = re.compile(r"(\d\d?[/.-]\d\d?[/.-]([12]\d)?\d\d|[12]\d{3}[/.]\d\d?[/.]\d\d?)( .*)?")
_DAYS = [
    *(mark.join(parts) for mark in "/.-" for parts in [("%d", "%m", "%Y"), ("%m", "%d", "%Y")]),
    *("%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"),
]
_HOURS = "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"
_YEAR = re.compile(r"\b[12]\d{3}\b")


def spelt_column(name: str, values: list[Level]) -> Column | None:
    """A column of numbers or dates, if just one spelling reads all of these distinct texts."""
    if len(values) <= FEW_VALUES:
        return None
    texts = list(map(str, values))
    marks = [mark for mark, amount in _AMOUNTS.items() if all(map(amount.fullmatch, texts))]
    units = {"".join(_UNIT.findall(text)) for text in texts} - {""} if marks else set()
    # Bare digits may be codes, and amounts in several currencies have no one scale.
    if len(units) == 1 or (marks and not units and any("," in t and "." in t for t in texts)):
        # Three digits after the only mark are thousands in $1,200, but may be either in €1.200.
        is_unsure = any("." in text or ("," in text and units & {"€", "%"}) for text in texts)
        return None if len(marks) > 1 and is_unsure else Column(name, spelling=marks[0])
    if not (len(texts[0]) < 40 and _YEAR.search(texts[0])):
        return None
    layouts = [day + hour for day in _DAYS for hour in _HOURS]
    for some in (texts[:1], texts):
        layouts = [layout for layout in layouts if _dates(pd.Series(some), layout).notna().all()]
    return Column(name, "date", zoned=False, spelling=layouts[0]) if len(layouts) == 1 else None


def respelt(column: Column, cells: Cells) -> Cells:
    """Text in the column's spelling becomes numbers or dates, and other cells stay as they are."""
    assert column.spelling is not None
    texts = [cell for cell in set(cells.dropna()) if isinstance(cell, str)]
    read: dict[Any, Any]
    if column.kind == "date":
        dates = _dates(pd.Series(texts, texts, dtype=object), column.spelling).dropna()
        read = dates.to_dict()
    else:
        mark = column.spelling
        amounts = filter(_AMOUNTS[mark].fullmatch, texts)
        digits = {text: re.sub(rf"[^\d{mark}]", "", text).replace(",", ".") for text in amounts}
        read = {text: (-1) ** ("-" in text) * float(own) for text, own in digits.items()}
    return pd.Series([read.get(cell, cell) for cell in cells.tolist()], cells.index, dtype=object)


def warn_if_spelt(name: str, values: list[Level]) -> None:
    """For a column that stays levels: day first or month first is for the user to say."""
    texts = [value for value in values if isinstance(value, str)]
    amounts = [
        t for t in texts if not t.isdigit() and any(a.fullmatch(t) for a in _AMOUNTS.values())
    ]
    for kind, alike in {"dates": list(filter(_DATE.fullmatch, texts)), "numbers": amounts}.items():
        if len(alike) > 0.9 * len(values):
            form = ", or to text such as 2024-12-31" * (kind == "dates")
            warn(
                f'Column "{name}" is read as levels, most of them too rare to learn from. Its '
                f"cells look like {kind}, such as {alike[0]!r}, but not all in one plain "
                f"spelling. Convert it to {kind}{form}."
            )
            return


def _dates(texts: Cells, layout: str) -> Cells:
    dates: Cells = pd.to_datetime(texts, format=layout, errors="coerce")
    return dates
