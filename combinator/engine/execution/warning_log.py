"""The warnings of one piece of work, kept so that they can be given again elsewhere or later."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from combinator.engine.execution.process_wide import ProcessWide


class LoggedWarning(NamedTuple):
    text: str
    category: type[Warning]
    file: str
    line: int


_logs: ContextVar[tuple[list[LoggedWarning], ...]] = ContextVar("logs", default=())
_is_relayed: ContextVar[bool] = ContextVar("is_relayed", default=False)
_already_shown: dict[Any, Any] = {}


class _Hook:
    """Stands in for Python's one hook for the warnings of all threads."""

    def __init__(self) -> None:
        self._show = warnings.showwarning

    @contextmanager
    def installed(self) -> Iterator[None]:
        with warnings.catch_warnings():
            if warnings.showwarning is not self:  # another thread may have put it back
                self._show, warnings.showwarning = warnings.showwarning, self
            yield

    def __call__(
        self, message: Any, category: Any, filename: str, lineno: int, *rest: Any, **named: Any
    ) -> None:
        for logged in _logs.get():
            logged.append(LoggedWarning(str(message), category, filename, lineno))
        if not _is_relayed.get():
            self._show(message, category, filename, lineno, *rest, **named)


_hook = ProcessWide(_Hook().installed)


@contextmanager
def logged_warnings(*, relayed: bool = False) -> Iterator[list[LoggedWarning]]:
    """The warnings shown in the block. If `relayed`, all are kept and none is shown here."""
    logged: list[LoggedWarning] = []
    with _hook, ExitStack() as undo:
        undo.callback(_logs.reset, _logs.set((*_logs.get(), logged)))
        undo.callback(_is_relayed.reset, _is_relayed.set(relayed))
        if relayed:
            warnings.simplefilter("always")
        yield logged


def repeat(logged: Sequence[LoggedWarning]) -> None:
    for warning in dict.fromkeys(logged):
        warnings.warn_explicit(*warning, registry=_already_shown)
