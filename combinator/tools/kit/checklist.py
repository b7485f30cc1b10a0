"""Running many checks, and reporting all that failed at once."""

import traceback
import warnings
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from combinator.contracts.fields import conform
from combinator.engine.execution.threads import native_limits
from combinator.errors import NewRowWarning, SpecError, located, suggest, warn
from combinator.tools.kit.case import Case


class Check(NamedTuple):
    """`is_basic` means that the later checks would only repeat its failure."""

    name: str
    advice: str
    run: Callable[[Any], object]
    is_basic: bool


class Unchecked(Exception):
    """The check cannot be made. It says why, in words that follow the recipe's name."""


def check(
    name: str, advice: str, *, is_basic: bool = False
) -> Callable[[Callable[[Any], object]], Check]:
    return lambda run: Check(name, advice, run, is_basic)


def expect(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def is_same(found: Any, wanted: Any, tolerance: float = 1e-6) -> bool:
    return np.shape(found) == np.shape(wanted) and np.allclose(
        found, wanted, rtol=tolerance, atol=tolerance, equal_nan=True
    )


def expect_same(found: Any, wanted: Any, fault: str, tolerance: float = 1e-6) -> None:
    expect_shape(found, np.shape(wanted), f"{fault}: the result")
    if not is_same(found, wanted, tolerance):
        raise AssertionError(f"{fault}, by up to {np.abs(np.subtract(found, wanted)).max():.3g}")


def expect_shape(found: Any, shape: tuple[int, ...], what: str) -> None:
    expect(np.shape(found) == shape, f"{what} has shape {np.shape(found)}, but must have {shape}")


def run_checks(checks: Sequence[Check], cases: Sequence[Case[Any]], skip: Collection[str]) -> None:
    """Each check is reported once, with the first case that it fails on."""
    names = [each.name for each in checks]
    with located("skip"):
        for name in conform(skip, list[str]):
            if name not in names:
                raise SpecError(f'there is no check "{name}". {suggest(name, names)}')
    kind, owner = cases[0].checked
    failures: dict[Check, tuple[str, Exception]] = {}
    unchecked: dict[str, None] = {}
    for case in cases:
        for each in (each for each in checks if each.name not in skip):
            try:
                # The checks predict odd rows on purpose, which is no news to the author.
                with (
                    native_limits(1),
                    warnings.catch_warnings(action="ignore", category=NewRowWarning),
                ):
                    each.run(case)
            except Unchecked as reason:
                unchecked[f'"{kind}" {reason}'] = None
            except Exception as error:
                failures.setdefault(each, (case.sample.name, error))
                if each.is_basic:
                    break
    for message in unchecked:
        warn(message)
    if failures:
        entries = [_entry(each, *failure, owner) for each, failure in failures.items()]
        title = f'"{kind}" failed {len(entries)} {"check" if len(entries) == 1 else "checks"}:'
        errors = ExceptionGroup("what each check raised", [e for _, e in failures.values()])
        raise AssertionError("\n".join([title, *entries])) from errors


def _entry(failed: Check, sample: str, error: Exception, recipe_class: type) -> str:
    fault = str(error) if type(error) is AssertionError else f"{type(error).__name__}: {error}"
    place = _place(error, recipe_class.__module__)
    rest = " Later checks wait for this one." if failed.is_basic else ""
    return f"- {failed.name} (on {sample}): {fault.rstrip('.')}{place}.\n  {failed.advice}{rest}"


def _place(error: BaseException | None, module: str) -> str:
    """The line of the recipe's own module that raised the error, or its cause."""
    if error is None:
        return ""
    own = [
        f", at {Path(frame.f_code.co_filename).name}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == module
    ]
    return _place(error.__cause__, module) or "".join(own[-1:])
