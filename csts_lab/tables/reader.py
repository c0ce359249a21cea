"""`read_table`: a user's file as a DataFrame, each column with the type that its cells spell."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from csts_lab.tables.files import open_table
from csts_lab.tables.sheet import Number, Sheet, key
from csts_lab.tables.spellings import (
    CLOCK,
    CURRENCIES,
    NOTHING,
    SECONDS_IN,
    Amount,
    amount,
    date_match,
    is_gap,
)

PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
GROUPED = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")  # 1.234 may be above a thousand
CODE = re.compile(r"0[0-9]+|[0-9]{16,}")  # as a number, it would lose digits
# An export puts this before text that a spreadsheet would run as a formula.
GUARD = re.compile(r"^'(?=\s*[=+\-@]|[\t\r])")
USUAL_HEADINGS = ("label", "text")


def read_table(
    path: Any,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, Excel, Parquet or JSON Lines, gzipped or not, or tidy a DataFrame.

    `path` may also be an open file. The options are for what a file leaves open: its `encoding`,
    a workbook's `sheet`, whether 1,234 has a `decimal` "," and whether 01/02/2024 has its day
    first. Returns a DataFrame without titles and totals, and with durations in seconds.

    >>> import io
    >>> read_table(io.StringIO("Parcels\\nkg;wait\\n1,5;1:23\\n2;0:40\\n")).to_dict("list")
    {'kg': [1.5, 2.0], 'wait': [83.0, 40.0]}
    """
    return TableReader.open(path, encoding, sheet, decimal, dayfirst).table()


class Column(NamedTuple):
    """A column's values, and the rows whose cells could not be read as such and became gaps."""

    values: pd.Series
    unread: np.ndarray = np.empty(0, dtype=int)


class TableReader:
    """Reads the columns of a sheet. Where one leaves a spelling open, the others may decide it."""

    def __init__(self, sheet: Sheet, decimal: str | None = None, dayfirst: bool | None = None):
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
        if dayfirst not in (None, True, False):
            raise ValueError(f"dayfirst must be True or False, not {dayfirst!r}.")
        self.sheet, self.cells, self.decimal, self.dayfirst = sheet, sheet.cells, decimal, dayfirst
        if self.find("label_source"):
            self.cells = self.cells.apply(_unguarded).rename(columns=lambda n: GUARD.sub("", n))

    @classmethod
    def open(
        cls,
        source: Any,
        encoding: str | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
        wanted: Any = (),
    ) -> TableReader:
        """`wanted` has the caller's columns, alone or in lists. They show the header and sheet."""
        names = {
            key(name) for part in [*wanted, *USUAL_HEADINGS] for name in np.ravel(part) if name
        }
        return cls(open_table(source, encoding, sheet, names), decimal, dayfirst)

    def as_written(self, without: Any = ()) -> pd.DataFrame:
        """The user's own cells and headings, for an export. `without` names columns of `cells`."""

        def plain(cell: Any) -> Any:
            if isinstance(cell, Number | list | np.ndarray):
                return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)
            return None if isinstance(cell, str) and not cell else cell

        table = self.sheet.written.iloc[
            :, [name not in without for name in self.sheet.names]
        ].copy()
        for j in np.flatnonzero([kind == np.dtype(object) for kind in table.dtypes]):
            table.isetitem(j, pd.Series(list(map(plain, table.iloc[:, j])), dtype=object))
        return table

    def table(self) -> pd.DataFrame:
        """Every column, with durations in seconds."""
        table = pd.DataFrame({name: self.column(name).values for name in self.cells})
        for name, spans in table.select_dtypes("timedelta").items():
            table[name] = spans.dt.total_seconds()
        return table

    def find(self, wanted: Any) -> str | None:
        """The heading that is `wanted`, give or take case, spaces and underscores."""
        alike = [name for name in self.cells if key(name) in (key(wanted), f"{key(wanted)} (2)")]
        if str(wanted) in alike and f"{wanted} (2)" not in alike:
            return str(wanted)
        if len(alike) > 1:
            raise ValueError(f"More than one column is called {wanted!r}. Rename one of them.")
        return alike[0] if alike else None

    def column(self, name: str, with_strays: bool = False) -> Column:
        """Numbers, durations or dates if all cells are, or `with_strays` most; else the cells."""
        cells = self.cells[name]
        if cells.dtype != object:
            return Column(cells)
        written = [cell for cell in cells.unique() if not is_gap(cell)]
        if written and all(str(cell).lower() in ("true", "false") for cell in written):
            truth = cells.astype("string").str.lower().map({"true": True, "false": False})
            if truth.count() == cells.count():
                return Column(truth.astype(bool if truth.notna().all() else "boolean"))
        sample = written[:: len(written) // 100 + 1]
        is_code = any(isinstance(cell, str) and CODE.fullmatch(cell) for cell in written)
        for spelt_so, read in ((amount, self.numbers), (date_match, self._dates)):
            likely = sum(spelt_so(cell) is not None for cell in sample) > len(sample) / 2
            if likely and not (is_code and read == self.numbers):
                found = read(name)
                if with_strays or not len(found.unread):
                    return found
        return Column(self.words(name))

    def words(self, name: str) -> pd.Series:
        """A column's cells as strings."""
        cells = self.cells[name]
        strings = cells.astype(object).map(str, na_action="ignore").where(cells.notna(), np.nan)
        return strings.infer_objects()

    def numbers(self, name: str) -> Column:
        """A column as numbers, or as durations if some are written like 1:23."""
        cells = self.cells[name]
        if cells.dtype.kind in "iufm":
            return Column(cells)
        codes, distinct = pd.factorize(cells.astype(object))
        written = distinct.tolist()
        if _are_plain(written):
            values, is_duration = np.array(written, dtype=float), False
        else:
            amounts = [amount(cell) or NOTHING for cell in written]
            values = self._choose_decimals(name, amounts, codes)
            factors, is_duration = _unit_factors(name, amounts)
            values = values * factors
        numbers = pd.Series(np.append(values, np.nan)[codes])
        unread = _unread(written, codes, np.isnan(values))
        if is_duration and (numbers.dropna().abs() < 9e9).all():
            return Column(pd.to_timedelta((numbers * 1e6).round(), unit="us"), unread)
        is_whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return Column(numbers.astype("int64") if is_whole else numbers, unread)

    def _choose_decimals(self, name: str, amounts: list[Amount], codes: np.ndarray) -> np.ndarray:
        point, comma = (np.array([a[i] for a in amounts], dtype=float) for i in (0, 1))
        if (ambiguous := (point < comma) | (point > comma)).any():
            first = ambiguous.argmax()
            row = int(np.argmax(codes == first))
            cell = self.cells[name].iloc[row]
            marks = _decimal_marks(amounts) or self._decimal_marks or self._usual_mark(cell)
            if not self.decimal and len(marks) != 1:
                raise ValueError(
                    f"In the column {name!r}, {self.sheet.where(row)} has {cell!r}, which may be "
                    f"{point[first]:g} or {comma[first]:g}. "
                    "Say which sign is the decimal mark: decimal='.' or decimal=','."
                )
            if (self.decimal or min(marks)) == ",":
                point, comma = comma, point
        return np.where(np.isnan(point), comma, point)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The decimal marks that the file's columns of numbers show for certain."""
        marks: set[str] = set()
        for cells in self._samples:
            amounts = [found for found in map(amount, cells) if found]
            marks |= _decimal_marks(amounts) if len(amounts) > len(cells) / 2 else set()
        return marks

    def _usual_mark(self, cell: str) -> set[str]:
        """Semicolons go with decimal commas, and every other format with points."""
        usual = "," if self.sheet.separator == ";" else "."
        return {usual} if usual in cell else set()

    @cached_property
    def _samples(self) -> list[list[str]]:
        columns = (self.cells[name].dropna().unique()[:2000] for name in self.cells)
        return [[c for c in cells if isinstance(c, str) and not is_gap(c)] for cells in columns]

    def _dates(self, name: str) -> Column:
        codes, distinct = pd.factorize(self.cells[name])
        matches = [date_match(cell) for cell in distinct]
        dayfirst = self._choose_day_order(name, matches, codes)
        spelt = pd.Series([m and _month_first(m, dayfirst) for m in matches] + [None], dtype=object)
        dates = pd.to_datetime(spelt, format="mixed", errors="coerce", utc=True)
        values = dates.dt.tz_localize(None).dt.as_unit("us").take(codes).reset_index(drop=True)
        return Column(values, _unread(distinct.tolist(), codes, dates.isna().to_numpy()[:-1]))

    def _choose_day_order(self, name: str, matches: list, codes: np.ndarray) -> bool:
        if self.dayfirst is not None:
            return self.dayfirst
        orders = _day_orders(matches)
        for i, match in enumerate(matches):
            if len(orders) != 1 and match and len({*_day_and_month(match)}) == 2:
                everywhere = (date_match(cell) for cells in self._samples for cell in cells)
                orders = orders or _day_orders(everywhere)
                if len(orders) != 1:
                    raise ValueError(
                        f"In the column {name!r}, {self.sheet.where(int(np.argmax(codes == i)))} "
                        f"has {match.string!r}, and the file does not show whether the day or "
                        "the month comes first. Give dayfirst=True or dayfirst=False."
                    )
        return True in orders


def _are_plain(cells: list) -> bool:
    """Whether numpy may read these cells, which is many times faster than one by one."""
    if not all(type(c) in (int, float) or (type(c) is str and PLAIN.fullmatch(c)) for c in cells):
        return False
    dotted = [cell for cell in cells if type(cell) is str and "." in cell]
    return not dotted or not all(map(GROUPED.fullmatch, dotted))


def _unguarded(cells: pd.Series) -> pd.Series:
    if cells.dtype != object:
        return cells
    return pd.Series([GUARD.sub("", c) if isinstance(c, str) else c for c in cells], dtype=object)


def _unread(written: list, codes: np.ndarray, failed: np.ndarray) -> np.ndarray:
    strays = [i for i in np.flatnonzero(failed) if not is_gap(written[i])]
    return np.flatnonzero(np.isin(codes, strays))


def _decimal_marks(amounts: list[Amount]) -> set[str]:
    sure = {(a.point == a.point, a.comma == a.comma) for a in amounts}  # NaN is not itself
    return {mark for mark, only in ((".", (True, False)), (",", (False, True))) if only in sure}


def _unit_factors(name: str, amounts: list[Amount]) -> tuple[np.ndarray, bool]:
    """What brings each amount to the column's unit (NaN if nothing does); whether it is time."""
    units = pd.Series([a.unit for a in amounts if a is not NOTHING], dtype=object).value_counts()
    factors = dict.fromkeys(units.index[:1], 1.0)
    times = [unit for unit in units.index if unit in SECONDS_IN]
    # Alone, m may be metres and s a plural.
    is_duration = CLOCK in units or len(times) > 1 or ("" not in units and {*times} - {"m", "s"})
    if is_duration:
        factors = {CLOCK: 1, **SECONDS_IN}
        # A bare 45 beside 1:23 is seconds, unless the heading hints at another unit.
        if not re.search(r"(?<![a-z])(min|minutes?|mins|hours?|hrs?|h|ms)(?![a-z])", name.lower()):
            factors[""] = 1
    elif "" in units:
        harmless = [u for u in units.index if u and (u in CURRENCIES or SECONDS_IN.get(u) == 1)]
        factors = dict.fromkeys(["", *harmless[:1]], 1.0)
    return np.array([factors.get(a.unit, np.nan) for a in amounts]), bool(is_duration)


def _day_and_month(match: re.Match) -> list[int]:
    return [int(part) for part in match.group("first", "second") if part]


def _day_orders(matches: Any) -> set[bool]:
    """For dates that can be read only one way, whether the day comes first."""
    orders = set()
    for match in matches:
        if match and match["first"]:
            first, second = _day_and_month(match)
            if (first > 12) != (second > 12) or match["mark"] == ".":
                orders.add(second <= 12)
    return orders


def _month_first(match: re.Match, dayfirst: bool) -> str | None:
    """A date in a spelling that pandas reads only one way."""
    if not match["first"]:
        return match.string
    month, day = _day_and_month(match)[:: -1 if dayfirst else 1]
    return f"{month}/{day}/{match.string[match.end('second') + 1 :]}" if month <= 12 else None
