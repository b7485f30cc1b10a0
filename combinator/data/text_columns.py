"""The columns whose text says more than their codes do."""

from combinator.data.features import Features
from combinator.data.identifiers import are_identifiers
from combinator.data.private_text import MOST_WORDS, word_count

SOME_LEVELS, MANY_LEVELS = 40, 100


def text_columns(x: Features) -> list[int]:
    """The positions of the columns that are pooled or have over 40 levels, but for identifiers."""

    def is_text(x: Features, position: int) -> bool:
        column = x.columns[position]
        if not column.pooled and len(column.levels) <= SOME_LEVELS:
            return False
        return not are_identifiers(*x.factorized(position))

    return x.prepared("text", lambda x: [p for p in range(len(x.columns)) if is_text(x, p)])


def has_rich_text(x: Features) -> bool:
    """Whether one of `text_columns` is pooled, has over 100 levels or holds sentences."""

    def is_rich(x: Features, position: int) -> bool:
        distinct = x.factorized(position)[1]
        if x.columns[position].pooled or len(distinct) > MANY_LEVELS:
            return True
        return sum(map(word_count, distinct)) > MOST_WORDS * len(distinct)

    return x.prepared("rich text", lambda x: any(is_rich(x, p) for p in text_columns(x)))
