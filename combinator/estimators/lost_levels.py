"""Which columns a recipe reads in full, and one warning of those that it wastes."""

from collections.abc import Iterator, Sequence

import attrs

from combinator.contracts.abilities import WrapsMembers, ability
from combinator.contracts.learner import Learner, Traits
from combinator.data.column import Column
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.text_columns import free_text_columns, has_rich_text, text_columns
from combinator.data.training import Training
from combinator.engine.members.constant import Constant
from combinator.engine.members.parts import learners_of, walk
from combinator.engine.specs.building import kind_of
from combinator.ensembles.wrappers.select import Select
from combinator.errors import Worded, warn

MOST_NAMED = 10


def warn_of_lost_levels(learner: Learner, data: Data) -> None:
    """One warning, for the columns that no member uses and those that `Encode` would use better."""
    if not any(column.pooled or column.kind == "empty" for column in data.x.columns):
        return
    learner = learner.for_task(data.task)
    if problems := [*_lost_levels(learner, data), *_unused(learner, data)]:
        python, command_line = (" ".join(wordings) for wordings in zip(*problems, strict=True))
        warn(Worded(python, command_line))


def _lost_levels(learner: Learner, data: Data) -> Iterator[tuple[str, str]]:
    x, unread = data.x, _unread(learner, data.x, data)
    if lost := [p for p in text_columns(x) if x.columns[p].pooled and x.names[p] in unread]:
        count = len(x.factorized(lost[0])[1])
        rare = count - len(x.columns[lost[0]].levels)
        which = "All" if rare == count else f"The {rare:,} rarest"
        problem = (
            f'Column "{x.columns[lost[0]].name}" has {count:,} levels. '
            f"{which} are pooled with its missing cells"
        )
        if others := [x.columns[position] for position in lost[1:]]:
            problem += f", as are the rare levels of {_listed(others)}"
        problem += ". To learn from them, "
        yield (
            problem + "wrap the learner in cb.Encode.",
            problem + 'make the spec\'s ensemble the learner of a kind = "encode".',
        )


def _unused(learner: Learner, data: Data) -> Iterator[tuple[str, str]]:
    """A column that the user left out by a selection is no surprise, and is not named."""
    x, scored = data.x, text_columns(data.x)
    readers = list(_readers(learner, x, data))
    # A forecaster may be absent throughout, and a learner that reads text has its own rules.
    idle = {name for own, names in readers if not own.abstains for name in names}
    idle -= {name for own, names in readers if own.text for name in names}
    columns = [c for p, c in enumerate(x.columns) if c.name in idle and p not in scored]
    vectors = [column for column in columns if column.length]
    if vectors and (lost := [c for c in vectors if c.name in _unread(learner, x, data)]):
        problem = f"Nothing is learnt from {_listed(lost)}, whose cells are vectors. To use them, "
        yield (
            problem + "wrap the learner in cb.Encode.",
            problem + 'make the spec\'s ensemble the learner of a kind = "encode".',
        )
    columns = [column for column in columns if not column.length]
    for unused, reason, otherwise in (
        (
            [column for column in columns if column.pooled],
            "nearly every row has a code of its own, as in an identifier",
            "convert {} to numbers, dates or fewer levels",
        ),
        (
            [column for column in columns if column.kind == "empty" and not column.pooled],
            "every cell is missing",
            "fill {} in",
        ),
    ):
        if unused:
            noun, it = ("column", "it") if len(unused) == 1 else ("columns", "them")
            problem = f"Nothing is learnt from the {noun} {_listed(unused)}, where {reason}."
            advice = otherwise.format(it)
            yield (
                f"{problem} Drop {it} from X, or {advice}.",
                f"{problem} Leave {it} out with --drop, or {advice}.",
            )


def _listed(columns: Sequence[Column]) -> str:
    names = [f'"{column.name}"' for column in columns[:MOST_NAMED]]
    return ", ".join(names) + ", ..." * (len(columns) > MOST_NAMED)


def _readers(learner: Learner, x: Features, data: Data) -> Iterator[tuple[Traits, Sequence[str]]]:
    """The traits of each learner that reads columns itself, and the columns that reach it."""
    if isinstance(learner, Constant):
        return
    if isinstance(learner, Select) and learner.finds_all(x):
        x = learner.features(x)
    parts = learners_of(learner).values()
    # Text that is read only by `Encode` leaves identifiers out.
    may_encode = kind_of(learner) == "encode" or ability(learner, WrapsMembers) is not None
    adds_text = learner.traits.text and not all(part.traits.text for part in parts)
    if not parts or (adds_text and not may_encode):
        yield learner.traits, x.names
    for part in parts:
        yield from _readers(part.for_task(data.task), x, data)


def expecting_new_levels(training: Training, learner: Learner) -> Training:
    """Tell the schema of the columns whose new levels are read by their text."""
    data, x = training.data, training.data.x
    if not any(column.levels for column in x.columns):
        return training
    learner = learner.for_task(data.task)
    texts = set(text_columns(x) if has_rich_text(x) else ())
    if any(kind_of(part) == "encode" and part.parameters()["embed"] for _, part in walk(learner)):
        texts.update(free_text_columns(x))
    unread = _unread(learner, x, data) if texts else set()
    read = [p for p in sorted(texts) if not x.columns[p].pooled and x.names[p] not in unread]
    schema = attrs.evolve(training.schema, read_as_text=tuple(read)) if read else training.schema
    return training._replace(schema=schema)


def _unread(learner: Learner, x: Features, data: Data) -> set[str]:
    """The columns that reach some learner which takes only their codes."""
    if learner.traits.text:
        return set()
    if isinstance(learner, Select) and learner.finds_all(x):
        x = learner.features(x)
    if not (parts := learners_of(learner).values()):
        return set(x.names)
    return {name for part in parts for name in _unread(part.for_task(data.task), x, data)}
