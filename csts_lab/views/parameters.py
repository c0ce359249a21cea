"""Checking a notebook's parameters, which papermill passes on unchecked and often as strings.

A *rule* takes a value and returns it as the right type, or raises ValueError("must be ...").
"""

import ast
import difflib
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any

Rule = Callable[[Any], Any]


def number(low: float = -math.inf, high: float = math.inf, *, above: bool = False) -> Rule:
    """A finite number from `low` (or, with `above`, beyond it) to `high`."""

    def rule(value: Any) -> float:
        with suppress(TypeError, ValueError):
            x = math.nan if isinstance(value, bool) else float(value)
            if math.isfinite(x) and low <= x <= high and not (above and x == low):
                return x
        raise ValueError(f"must be a number{_limits(low, high, above)}")

    return rule


def whole(low: float = 0, high: float = math.inf) -> Rule:
    def rule(value: Any) -> int:
        with suppress(ValueError):
            if (x := number(low, high)(value)).is_integer():
                return value if isinstance(value, int) else int(x)
        raise ValueError(f"must be a whole number{_limits(low, high, False)}")

    return rule


def _limits(low: float, high: float, above: bool) -> str:
    limits = [f"{'above' if above else 'at least'} {low}"] if math.isfinite(low) else []
    limits += [f"at most {high}"] if math.isfinite(high) else []
    return ", " + " and ".join(limits) if limits else ""


def one_of(choices: Iterable[Any]) -> Rule:
    known = {str(choice): choice for choice in choices}

    def rule(value: Any) -> Any:
        if str(value) not in known:
            raise ValueError(f"must be one of {', '.join(known)}")
        return known[str(value)]

    return rule


def flag(value: Any) -> bool:
    return one_of(["true", "false"])(str(value).lower()) == "true"


def text(value: Any) -> str | None:
    """A name or a path, or None. papermill turns one such as 2024 into a number."""
    return None if value is None else str(value)


def either(*rules: Rule) -> Rule:
    """For instance `either(number(0, 1), one_of(["cv", None]))`."""

    def rule(value: Any) -> Any:
        wants = []
        for one in rules:
            try:
                return one(value)
            except ValueError as error:
                wants.append(str(error))
        raise ValueError(", or ".join(wants))

    return rule


def list_of(each: Rule) -> Rule:
    """A list that is not empty: also one value, or a string such as "[1, 2]" or "a,b"."""

    def rule(value: Any) -> list[Any]:
        if isinstance(value, str):
            parts = value.strip().strip("[]()").split(",")
            value = [part.strip().strip("'\"") for part in parts if part.strip()]
        values = list(value) if isinstance(value, Iterable) else [value]
        if not values:
            raise ValueError("must list at least one value")
        try:
            return [each(item) for item in values]
        except ValueError as error:
            raise ValueError(f"is a list, and each value {error}") from None

    return rule


STANDARD: dict[str, Rule] = {
    "alpha": number(0, above=True),
    "beta": number(0, 1),
    "gamma": number(0, 1),
    "t": number(0, 1),
    "budget": number(0, 1, above=True),
    "repeats": whole(1),
    "seed": whole(0, 2**32 - 1),
    "dataset": text,
    "cost": text,
    "output": text,
}


def check_parameters(namespace: dict[str, Any], /, **rules: Rule) -> None:
    """Check and convert the parameters in `globals()`, by `rules` and else by STANDARD."""
    declared, injected = _names(namespace.get("In", []))
    for name in sorted(injected - declared):
        close = difflib.get_close_matches(name.lower(), declared, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        known = ", ".join(sorted(declared))
        raise ValueError(f"Unknown parameter {name!r}. {hint}This notebook takes: {known}.")
    usual = {name: rule for name, rule in STANDARD.items() if name in namespace}
    for name, rule in (usual | rules).items():
        try:
            namespace[name] = rule(namespace[name])
        except ValueError as error:
            raise ValueError(f"Parameter {name} {error}; got {namespace[name]!r}.") from None


def _names(history: list[str]) -> tuple[set[str], set[str]]:
    """The names that the parameters cell sets, and those in the cell papermill put after it."""
    for before, cell in pairwise(history[1:]):
        if cell.startswith("# Parameters\n"):
            return _assigned(before), _assigned(cell)
    return set(), set()


def _assigned(code: str) -> set[str]:
    names = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
