"""What a word is, in any script."""

import functools
import unicodedata

JOINERS = "\u200c\u200d"
# Unicode's other planes hold no marks.
PLANES = range(0x20000), range(0xE0000, 0xE1000)


def is_mark(character: str) -> bool:
    """Whether it belongs to the letter before it, as an accent or an Indic vowel sign does."""
    return unicodedata.category(character)[0] == "M" or character in JOINERS


@functools.cache
def word_pattern() -> str:
    """For Python's `re`, whose own class of letters leaves the marks out."""
    codes = {code for plane in PLANES for code in plane if is_mark(chr(code))}
    firsts, lasts = (sorted(c for c in codes if c + step not in codes) for step in (-1, 1))
    marks = "".join(f"{chr(a)}-{chr(b)}" for a, b in zip(firsts, lasts, strict=True))
    # Looking ahead spares the long class its test at each plain space or stop.
    return rf"\w+(?:(?![ -~])[{marks}]\w*)*"
