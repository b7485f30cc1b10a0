"""Tables as CSV in which no text can become a spreadsheet's formula."""

import re

import pandas as pd

_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|\t")
_SIGNED_NUMBER = re.compile(r"\s*[-+][0-9.,]*[0-9]([eE][-+]?[0-9]+)?%?\s*")


def to_csv(frame: pd.DataFrame, has_header: bool = True) -> str:
    """Numbers keep every digit."""
    safe = frame.apply(lambda cells: cells if cells.dtype.kind in "fiub" else cells.map(_inert))
    header = [str(_inert(name)) for name in frame.columns]
    return str(safe.to_csv(index=False, header=has_header and header, lineterminator="\n"))


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    cell = re.sub(r"\r\n?", "\n", cell)  # a bare return would go unquoted, and start a row
    return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
