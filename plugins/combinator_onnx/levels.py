"""How a level is spelt in a file's input."""

from collections.abc import Callable, Sequence

import numpy as np

from combinator.plugin import Column, LevelHash, SpecError
from combinator_onnx.graph import TYPE_CODES, Graph

# The second serves a column in which empty text is a level.
MISSING = ("", "<missing>")


def takes_text(column: Column) -> bool:
    return column.kind == "category" or column.pooled


def hashes_among(texts: Sequence[str]) -> dict[int, int]:
    """The position of each hash."""
    return {n: place for place, text in enumerate(texts) if (n := LevelHash.read(text)) is not None}


def by_hash(
    graph: Graph, node: Callable[..., str], cells: str, texts: Sequence[str], otherwise: str
) -> str:
    """The position among `texts` of each cell's hash, unless `otherwise` has found it a place."""
    if not (places := hashes_among(texts)):
        return otherwise
    high_size, low_size, unknown = (
        graph.constant(np.array(n, np.int64))
        for n in (LevelHash.HIGH, LevelHash.LOW, len(texts) + 1)
    )
    high, low = (
        node("Cast", node("MurmurHash3", cells, positive=1, seed=seed), to=TYPE_CODES["int64"])
        for seed in LevelHash.SEEDS
    )
    hashes = node("Add", node("Mul", node("Mod", high, high_size), low_size), low)
    table = {"keys_int64s": [*places], "values_int64s": [*places.values()]}
    found = node("LabelEncoder", hashes, default_int64=len(texts) + 1, **table)
    return node("Where", node("Equal", otherwise, unknown), found, otherwise)


def spellings(column: Column, texts: Sequence[str]) -> dict[str, int]:
    """The position among `texts` that each input stands for. A missing cell's comes after them."""
    places = {text: place for place, text in enumerate(texts)}
    if len(places) < len(texts):
        twice = next(text for place, text in enumerate(texts) if places[text] != place)
        raise SpecError(
            f'column "{column.name}" cannot be exported, for two of its levels are both written '
            f'"{twice}". Convert it to text, and fit again.'
        )
    others = dict.fromkeys(MISSING, len(texts))
    if not any(isinstance(level, str) for level in column.levels):
        for text, place in places.items():  # as other languages write numbers and booleans
            if text.removeprefix("-").isdecimal():
                others[f"{text}.0"] = place
            elif text in ("True", "False"):
                others |= {text.lower(): place, text.upper(): place}
    # A lone surrogate has no bytes, so no input can hold it.
    return {t: p for t, p in (others | places).items() if t.encode(errors="ignore").decode() == t}
