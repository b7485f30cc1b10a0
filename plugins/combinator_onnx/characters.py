"""Python's rules for characters as tables, so that a file needs no locale to follow them."""

import functools
import re
import sys
import unicodedata
from collections.abc import Callable

from combinator.plugin import Terms


@functools.cache
def lower_cases() -> dict[str, str]:
    return {each: each.lower() for each in _characters() if each != each.lower()}


@functools.cache
def spaces() -> tuple[str, ...]:
    return tuple(filter(str.isspace, _characters()))


@functools.cache
def word_pattern(keeps_marks: bool) -> str:
    is_letter = re.compile(r"\w").match
    if not keeps_marks:
        return _pattern(is_letter) + "+"
    return _pattern(is_letter) + _pattern(lambda c: is_letter(c) or Terms.is_mark(c)) + "*"


@functools.cache
def cased_pattern() -> str:
    """The characters after which a sigma ends a word."""
    return _pattern(_ends_in_final_sigma)


@functools.cache
def skipped_pattern() -> str:
    """The characters that a sigma looks past, such as accents."""
    return _pattern(lambda c: _ends_in_final_sigma("A" + c) and not _ends_in_final_sigma(c))


def _ends_in_final_sigma(before: str) -> bool:
    return (before + "Σ").lower().endswith("ς")


@functools.cache
def _characters() -> str:
    every = map(chr, range(sys.maxunicode + 1))
    return "".join(each for each in every if unicodedata.category(each) not in ("Cn", "Co", "Cs"))


def _pattern(holds: Callable[[str], object]) -> str:
    """A class of characters in RE2's syntax."""
    codes = {ord(each) for each in _characters() if holds(each)}
    firsts, lasts = (sorted(c for c in codes if c + step not in codes) for step in (-1, 1))
    return (
        "[" + "".join(rf"\x{{{a:x}}}-\x{{{b:x}}}" for a, b in zip(firsts, lasts, strict=True)) + "]"
    )
