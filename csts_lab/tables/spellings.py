"""How people write one number, duration, date or gap."""

from __future__ import annotations

import datetime as dt
import math
import re
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

# Gaps only among numbers and dates. Anywhere else, NA and None are words like any other.
GAPS = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "nil", "missing", "\\n", "?", "."}
    | {"-", "--", "–", "—", "#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
SECONDS_IN = {
    unit: seconds
    for seconds, units in {
        0.001: "ms msec",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
    }.items()
    for unit in units.split()
}
CURRENCIES = "$€£¥₹"
CLOCK = "clock"  # the unit of 1:23 and its like, which are read as seconds

# Full-width digits and signs, and the dashes that stand for a minus.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: 45, 0x2013: 45}
_AMOUNT = re.compile(
    rf"(?P<before>[{CURRENCIES}]?)\s?(?P<sign>[-+]?)(?P<inside>[{CURRENCIES}]?)\s?"
    r"(?P<digits>[.,]?\d(?:[\d.,\s'’]*\d)?\.?)(?P<power>e[-+]?\d+)?"
    rf"(?:\s?(?P<symbol>[%{CURRENCIES}]|{'|'.join(SECONDS_IN)})\.?|\s(?P<word>[^\W\d]{{1,8}}))?",
    re.IGNORECASE,
)
_DIGITS = {  # by decimal mark; the other mark may group the thousands
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d\d)*([,\s'’]\d{3})+)(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.\s'’]\d{3})+)(,\d*)?"),
}
_CLOCK = re.compile(r"(-?)(?:(\d+) days?,? )?(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)")
_PART = re.compile(rf"(?i)(\d+(?:\.\d+)?)\s?({'|'.join(SECONDS_IN)})(?![a-z])\.?(?:,? and |,? )?")
_SPAN = re.compile(rf"(?i)(PT|(?=\d+\D+\d))(?:{_PART.pattern[4:]})+")  # 1m 23s, or PT1M23S
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:"
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|[12]\d{3}-(?:0\d|1[0-2])"
    rf"|(?P<first>\d\d?)(?P<mark>[-/]|\.(?=\d\d?\.\d{{4}}|\d\d\.))(?P<second>\d\d?)(?P=mark){_YEAR}"
    rf"|{_DAY}\.?[- /]?{_MONTH},?[- /]?{_YEAR}|{_MONTH} {_DAY},? {_YEAR}|{_MONTH}[- ]\d{{4}}"
    r")(?:(?:T|,? +)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[ap]m)?\s?(?:Z|UTC|GMT|[-+]\d\d:?\d*)?)?",
    re.IGNORECASE,
)


class Amount(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; else NaN."""

    point: float
    comma: float
    unit: str = ""


NOTHING = Amount(math.nan, math.nan)


def is_gap(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.lower() in GAPS)


def is_value(cell: Any) -> bool:
    """Whether a cell holds a number, a duration or a date, and not words."""
    if (found := amount(cell)) is None:
        return date_match(cell) is not None
    return not found.unit.isalpha() or found.unit in (CLOCK, *SECONDS_IN)


def date_match(cell: Any) -> re.Match | None:
    """The match of a cell that is spelt like a date. Its groups are the two of 01/02/2024."""
    if isinstance(cell, dt.date | np.datetime64):
        cell = str(cell)
    return _DATE.fullmatch(cell) if isinstance(cell, str) and len(cell) < 60 else None


def amount(cell: Any) -> Amount | None:
    """A cell as a number or a duration, or None if it is neither."""
    if isinstance(cell, dt.time | dt.timedelta | np.timedelta64):
        seconds = pd.Timedelta(str(cell) if isinstance(cell, dt.time) else cell).total_seconds()
        return Amount(seconds, seconds, CLOCK)
    if isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
        return Amount(float(cell), float(cell))
    if not isinstance(cell, str) or len(cell) > 60:
        return None
    cell = cell.translate(_TO_ASCII)
    if cell.startswith("(") and cell.endswith(")"):  # an accountant's negative
        cell = "-" + cell[1:-1]
    elif cell.endswith("-"):  # and a ledger's
        cell = "-" + cell[:-1]
    if cell.lower() in ("inf", "+inf", "-inf", "infinity", "-infinity"):
        return Amount(float(cell), float(cell))
    return _number(cell) or _duration(cell)


def _number(cell: str) -> Amount | None:
    match = _AMOUNT.fullmatch(cell)
    if not match:
        return None

    def value(mark: str) -> float:
        if not _DIGITS[mark].fullmatch(match["digits"]):
            return math.nan
        digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
        return float(match["sign"] + digits + (match["power"] or ""))

    point, comma = value("."), value(",")
    unit = match["before"] or match["inside"] or match["symbol"] or match["word"] or ""
    return None if math.isnan(point) and math.isnan(comma) else Amount(point, comma, unit.lower())


def _duration(cell: str) -> Amount | None:
    if match := _CLOCK.fullmatch(cell):
        days, hours, minutes = (int(part or 0) for part in match.groups()[1:4])
        whole = 60 * (60 * (24 * days + hours) + minutes)
        seconds = float(whole + Decimal(match[5].replace(",", "."))) * (-1 if match[1] else 1)
    elif _SPAN.fullmatch(cell):
        seconds = sum(float(n) * SECONDS_IN[unit.lower()] for n, unit in _PART.findall(cell))
    else:
        return None
    return Amount(seconds, seconds, CLOCK)
