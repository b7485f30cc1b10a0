"""Numbers, names and recipes as short text."""

import math
import numbers
import reprlib
from typing import Any

from combinator.bundled.losses.choosing import loss_label
from combinator.contracts.abilities import ability
from combinator.contracts.loss import Loss
from combinator.contracts.recipe import Adapted, Recipe
from combinator.engine.members.parts import learners_of
from combinator.engine.specs.building import kind_of

LOSS_NAMES = {
    "squared": "RMSE",
    "absolute": "mean absolute error",
    "pinball": "mean pinball loss",
    "poisson": "Poisson deviance",
    "gamma": "gamma deviance",
}


def short(name: object, limit: int = 80) -> str:
    """Printable, and cut in the middle, since the names of a grid differ at their ends."""
    text = str(name)
    if len(text) > limit:
        text = f"{text[: limit // 2]}…{text[-((limit - 1) // 2) :]}"
    return "".join(letter if letter.isprintable() else " " for letter in text)


def number(value: Any) -> str:
    """Four significant digits, and nothing for a missing value."""
    if isinstance(value, numbers.Integral):
        return f"{int(value):,}"
    if not isinstance(value, numbers.Real):
        return "" if value is None else short(value)
    if math.isnan(real := float(value)):
        return ""
    text = f"{real:,.0f}" if 999.95 <= abs(real) < 1e9 else f"{real:#.4g}" if real else "0"
    return text.replace("-", "−")


def weight(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.3f}".replace("-", "−") if 0 < abs(value) < 1000 else number(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def loss_name(loss: Loss, changed: bool = False) -> str:
    kind, bracket, settings = loss_label(loss).partition("(")
    in_words = f"{kind.replace('_', ' ')}{bracket}{settings} loss"
    return LOSS_NAMES.get(kind_of(loss), in_words) + units(changed)


def of_rows(name: str, rows: str) -> str:
    if rows == "held-out":
        return f"Held-out {name}"
    return f"{name[:1].upper()}{name[1:]} on the {rows} rows"


def units(changed: bool) -> str:
    return " (changed units)" if changed else ""


def kind(recipe: Recipe) -> str:
    """The registry's name, or the class of an object that has none."""
    adapted = ability(recipe, Adapted)
    return type(adapted.original()).__name__ if adapted and not recipe.kind else kind_of(recipe)


def call(recipe: Recipe) -> str:
    own = settings(recipe)
    return f"{kind(recipe)}({own})" if own else kind(recipe)


def settings(recipe: Recipe, in_words: bool = False) -> str:
    """The parameters that are not at their defaults, but for those that the tree shows."""
    if (adapted := ability(recipe, Adapted)) and not recipe.kind:
        return short(" ".join(repr(adapted.original()).split()), 160)
    signature, shown = recipe.signature(), {"combiner", *(key for key, *_ in learners_of(recipe))}
    changed = [
        f"{name}: {listed(value)}" if in_words else f"{name}={spelt(value)}"
        for name, value in recipe.parameters().items()
        if name not in shown
        if name not in signature or spelt(value) != spelt(signature[name].default)
    ]
    return short(", ".join(changed), 240)


def listed(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else spelt(value)


def spelt(value: Any) -> str:
    if isinstance(value, Recipe):
        return call(value)
    return reprlib.repr(list(value) if isinstance(value, tuple) else value)
