"""The functions that a reader writes in a lesson's `method` cells, made ready for a panel.

A panel takes them as its last arguments and knows each by its name. Where one is not given, it
uses the library's.
"""

import math
import reprlib
from collections.abc import Callable, Iterable
from functools import wraps
from numbers import Real
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from csts_lab.views.mistakes import short_errors

Function = Callable[..., Any]


class Result(NamedTuple):
    """What a function must return: in words, and as a test of its result and its arguments."""

    words: str
    test: Callable[..., Any]


ANYTHING = Result("anything", lambda value, *_: True)
NUMBER = Result("a number", lambda value, *_: isinstance(value, Real) and not math.isnan(value))
FINITE = Result(
    "a finite number", lambda value, *_: isinstance(value, Real) and math.isfinite(value)
)
TRUTH = Result("True or False", lambda value, *_: isinstance(value, bool | np.bool_))
WEIGHT = Result("a finite number, 0 or more", lambda value, *_: FINITE.test(value) and value >= 0)


def checked(function: Function, result: Result) -> Function:
    """The function, but any mistake in it gives a short error that points at its cell."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            value = function(*arguments)
            if not result.test(value, *arguments):
                raise ValueError(
                    f"{function.__name__}, at line {function.__code__.co_firstlineno} of its cell, "
                    f"must return {result.words}, not {reprlib.repr(value)}"
                )
        except Exception:
            with short_errors(function):
                raise
        return value

    return call


def method_of(readers: Iterable[Function], **library: tuple[Function, Result]) -> SimpleNamespace:
    """Each function of `library` by name, or in its place the reader's of that name."""
    functions = {name: function for name, (function, _) in library.items()}
    for function in readers:
        name = getattr(function, "__name__", None)
        if name not in library:
            with short_errors(function):
                raise ValueError(f"this takes functions named {', '.join(library)}, not {name}")
        is_class = isinstance(function, type)
        functions[name] = function if is_class else checked(function, library[name][1])
    return SimpleNamespace(**functions)


class Replaced:
    """A sampler with some of its methods replaced."""

    def __init__(self, sampler: Any, **methods: Function) -> None:
        vars(self).update(methods, _sampler=sampler)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sampler, name)
