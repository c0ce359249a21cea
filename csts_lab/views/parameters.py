"""Checking a notebook's parameters, which papermill passes on unchecked and often as strings.

A *rule* takes a value and returns it as the right type, or raises ValueError("must be ...").
"""

import ast
import difflib
import math
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any

Rule = Callable[[Any], Any]
_BRACKETS = {"(": ")", "[": "]"}
_QUOTED = re.compile(r"""(?<![^\s,(\[])('[^']*'|"[^"]*")(?=\s*(?:[,)\]]|$))""")  # no apostrophe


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
    """A whole number from `low` to `high`."""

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
    """One of these values, or its spelling as a string."""
    known = {str(choice): choice for choice in choices}

    def rule(value: Any) -> Any:
        if str(value) not in known:
            raise ValueError(f"must be one of {', '.join(known)}")
        return known[str(value)]

    return rule


def flag(value: Any) -> bool:
    """True or False, in any case."""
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
    """A list that is not empty: also one value, or a string such as "[1, 2]" or "a,b".

    A comma within brackets or quotes belongs to its value.

    >>> list_of(text)("Comment (free), Size (cm, rounded), 'Age, years'")
    ['Comment (free)', 'Size (cm, rounded)', 'Age, years']
    """

    def rule(value: Any) -> list[Any]:
        if isinstance(value, str):
            value = _split(value.strip())
        values = list(value) if isinstance(value, Iterable) else [value]
        if not values:
            raise ValueError("must list at least one value")
        try:
            return [each(item) for item in values]
        except ValueError as error:
            raise ValueError(f"is a list, and each value {error}") from None

    return rule


def _split(value: str) -> list[str]:
    """The values in a string. Only marks that enclose the whole list, or a whole value, go."""
    parts, start, closers, enclosed = [], 0, [], value[:1] in ("(", "[")
    position = 0
    while position < len(value):
        letter = value[position]
        if quoted := _QUOTED.match(value, position):
            position = quoted.end() - 1
        elif letter in _BRACKETS and _BRACKETS[letter] in value[position:]:
            closers.append(_BRACKETS[letter])
        elif closers and letter == closers[-1]:
            closers.pop()
        elif letter == "," and not closers:
            parts.append(value[start:position].strip())
            start = position + 1
        position += 1
        enclosed = enclosed and bool(closers) == (position < len(value))
    # As in Python, "(a,)" is a list and "(none)" is not. "(3)" can only mean 3.
    if enclosed and (value[0] == "[" or "," in value or re.fullmatch(r"\([-+.\d ]*\)", value)):
        return _split(value[1:-1].strip())
    parts = [part for part in (*parts, value[start:].strip()) if part]
    return [part[1:-1] if _QUOTED.fullmatch(part) else part for part in parts]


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
    """Check and convert a notebook's parameters in place, and refuse misspelt ones.

    `namespace` is `globals()`. Each keyword gives a parameter's rule; those in STANDARD need none.

    >>> namespace = {"alpha": "1e-3", "sizes": "3,4"}
    >>> check_parameters(namespace, sizes=list_of(whole(1)))
    >>> namespace
    {'alpha': 0.001, 'sizes': [3, 4]}
    """
    declared, injected = _names(namespace.get("In", []))
    if unknown := injected - declared:
        name = min(unknown)
        close = difflib.get_close_matches(name.lower(), declared, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        known = ", ".join(sorted(declared))
        raise ValueError(f"Unknown parameter {name!r}. {hint}This notebook takes: {known}.")
    usual = {name: rule for name, rule in STANDARD.items() if name in namespace}
    for name, rule in (usual | rules).items():
        given = namespace[name]
        try:
            namespace[name] = rule(given)
        except ValueError as error:
            raise ValueError(f"Parameter {name} {error}; got {given!r}.") from None
        as_text = namespace[name] in (str(given), [str(given)])
        if name in injected and isinstance(given, int | float) and as_text:
            print(
                f"Parameter {name} is read as {str(given)!r}. papermill's -p takes 007 for 7 and "
                "1.10 for 1.1; to keep a name as you typed it, pass it with -r.",
                file=sys.stderr,
            )


def _names(history: list[str]) -> tuple[set[str], set[str]]:
    """The names that the parameters cell sets, and those in the cell papermill put after it."""
    for before, cell in pairwise(history[1:]):
        if cell.startswith("# Parameters\n"):
            return _assigned(before), _assigned(cell)
    return set(), set()


def _assigned(code: str) -> set[str]:
    names = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
