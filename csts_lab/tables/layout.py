"""Find the table in a file: its separator, its header, and the lines around it that are no data."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from csts_lab.tables.spellings import is_gap, is_value

MAX_ROWS, MAX_CELLS = 2_000_000, 40_000_000
SEPARATORS = "\t;|,"
LOOK_AHEAD = 200  # rows that decide the layout
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean)\s*:?", re.IGNORECASE)


@dataclass
class Sheet:
    """A table's cells as written, with None for an empty one, and what is known of their file."""

    cells: pd.DataFrame
    lines: list[int] | None = None  # each row's line in the file
    separator: str | None = None
    has_types: bool = False  # whether the source tells the string "1" from the number 1
    name: str = "table"
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Sheet:
        check_size(len(frame), frame.size)
        if frame.empty:
            raise ValueError("The table is empty: it has no rows or no columns.")
        named = [name for name in frame.index.names if name is not None and name not in frame]
        frame = (frame.reset_index(named) if named else frame).reset_index(drop=True)
        cells: dict[str, pd.Series] = {}
        for name, (_, column) in zip(_headings(frame.columns), frame.items(), strict=True):
            cells |= _vector_parts(name, column) or {name: _tidy(column)}
        return cls(pd.DataFrame(cells), has_types=True)

    def where(self, row: int) -> str:
        """Name a row, given by its position, so that a person can find it."""
        if self.lines is None:
            return f"row {row} (counting from 0)"
        return f"row {row + 1} (line {self.lines[row]} of the file)"


def composed(text: str) -> str:
    """Text with one spelling of each accented letter: macOS stores é as e and an accent."""
    return unicodedata.normalize("NFC", text)


def check_size(rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise ValueError(
            f"The table is too large: the limits are {MAX_ROWS:,} rows and {MAX_CELLS:,} cells. "
            "Use a sample of its rows."
        )


def split_text(text: str, separator: str | None = None) -> tuple[list[list[str]], list[int], str]:
    """Delimited text as rows of cells, with each row's line number and the separator."""
    check_size(max(text.count("\n"), text.count("\r")) - LOOK_AHEAD, 0)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    declared = re.match(r'"?sep=(.)"?[ \t,;]*(?=[\r\n])', text, re.IGNORECASE)  # Excel's hint
    if declared:
        text = text[declared.end() :]
    separator = declared[1] if declared else separator or _separator(text)
    check_size(0, text.count(separator))
    if separator == "\t" and _quotes_are_text(text):
        rows = [[cell.strip() for cell in line.split("\t")] for line in _lines(text)]
        return rows, list(range(1, len(rows) + 1)), separator
    rows, lines = [], [1]
    reader = _reader(re.sub(r'" +(?=[\r\n]|$)', '"', text), separator or ",", strict=True)
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row] if separator else [", ".join(row).strip()])
            lines.append(reader.line_num + 1)
    except csv.Error:
        raise ValueError(
            f'A quote (") on line {lines[-1]} does not close at the end of its cell. '
            'Put such a cell in quotes, and write a quote inside it as "".'
        ) from None
    _mend_title(rows, lines, text, separator)
    return rows, lines[:-1], separator


def _lines(text: str) -> io.StringIO:
    return io.StringIO(text, newline="")


def _reader(text: str, separator: str, strict: bool = False) -> Any:
    return csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(text: str) -> str:
    """The separator that cuts most rows alike and leaves the fewest others inside the cells."""
    start, scores = text[:1_000_000], {"": 0.0}
    for separator in SEPARATORS:
        rows = [row for row in islice(_reader(start, separator), LOOK_AHEAD) if any(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        first = next(i for i, row in enumerate(rows) if len(row) > 1)
        # Lines of prose under a single heading have their commas here and there.
        cells = [cell for row in rows if len(row) == width for cell in row]
        is_prose = start.count(separator) == start.count(f"{separator} ")
        is_prose = is_prose and not any(map(is_value, cells))
        if first and (is_prose or count < max(2, 0.6 * (len(rows) - first))):
            continue
        clean = sum(is_value(cell) or not re.search(r"\t|[;|,]\S", cell) for cell in cells)
        scores[separator] = count / len(rows) * (0.1 + clean / len(cells))
    return max(scores, key=scores.__getitem__)


def _quotes_are_text(text: str) -> bool:
    """Whether tab-separated text is of the kind that never quotes its cells."""
    try:
        cells = (cell for row in _reader(text, "\t", strict=True) for cell in row)
        # A stray quote swallows whole lines, tabs and all, up to the next stray quote.
        swallowed = any("\t" in cell and "\n" in cell for cell in cells)
    except csv.Error:
        return True
    return swallowed and len({line.count("\t") for line in _lines(text) if line.strip()}) == 1


def _mend_title(rows: list[list[str]], lines: list[int], text: str, separator: str) -> None:
    """Make one cell again of a title that was cut at the commas of its prose."""
    raw = list(islice(_lines(text), LOOK_AHEAD))
    prose = [
        separator in line and line.count(separator) == line.count(f"{separator} ") for line in raw
    ]
    if not separator or separator == "\t" or sum(prose) > len(raw) / 2:
        return
    for i, line in enumerate(lines[: min(len(rows) - 1, 20)]):
        if sum(map(bool, rows[i])) < 2:
            continue
        below = next((row for row in rows[i + 1 : i + 20] if sum(map(bool, row)) > 1), [])
        is_comment = raw[line - 1].startswith("# ") if line <= len(raw) else False
        is_title = line <= len(raw) and prose[line - 1] and not any(map(is_value, below))
        widths = Counter(map(len, rows[i:LOOK_AHEAD]))
        has_values = any(is_value(cell) for row in rows[i + 1 : LOOK_AHEAD] for cell in row)
        odd_width = len(rows[i]) != widths.most_common(1)[0][0]
        if not ((is_comment and odd_width) or (is_title and (odd_width or has_values))):
            return
        rows[i] = [raw[line - 1].strip()]


def find_table(rows: list[list], lines: list[int], separator: str | None) -> Sheet:
    """The table among rows of cells, in which "" is an empty cell."""
    kept = [i for i, row in enumerate(rows) if row.count("") < len(row)]
    rows, lines = [rows[i] for i in kept], [lines[i] for i in kept]
    if len(rows) < 2:
        raise ValueError("It has a header but no rows." if rows else "It is empty.")
    numeric = _numeric_columns(rows[:LOOK_AHEAD])
    top, end = _header_row(rows[:LOOK_AHEAD], lines, numeric), len(rows)
    header = rows[top]
    while end > top + 2 and len(header) > 1 and _is_footer(rows[end - 1], numeric, separator):
        end -= 1
    start = top + 1 + (end > top + 2 and _is_units(rows[top + 1], rows[top + 2], numeric))
    body = [i for i in range(start, end) if rows[i] != header or len(header) == 1]
    if not body:
        raise ValueError("It has a header but no rows.")
    skipped = {
        "above the header": lines[:top],
        "of units": lines[top + 1 : start],
        "that repeat the header": [lines[i] for i in sorted({*range(start, end)} - {*body})],
        "below the table": lines[end:],
    }
    rows, lines = [rows[i] for i in body], [lines[i] for i in body]
    if separator:
        header = _fit_header(header, rows, lines, separator)
    width = max(map(len, [header, *rows]))
    check_size(len(rows), len(rows) * width)
    grid = np.array([row + [""] * (width - len(row)) for row in [header, *rows]], dtype=object)
    empty = grid == ""
    grid[empty] = None
    grid = grid[:, ~empty.all(axis=0)]
    cells = pd.DataFrame(grid[1:], columns=_headings(grid[0]), dtype=object)
    notes = [
        f"Skipped lines {place}: {', '.join(map(str, numbers[:10]))}{' …' * (len(numbers) > 10)}."
        for place, numbers in skipped.items()
        if numbers
    ]
    return Sheet(cells, lines, separator, notes=notes)


def _filled(row: Sequence) -> list[int]:
    return [j for j, cell in enumerate(row) if cell != ""]


def _numeric_columns(rows: list[list]) -> list[int]:
    """The columns that hold numbers, times or dates, judged well below any title."""
    values, words = Counter[int](), Counter[int]()
    wide = [row for row in rows if len(_filled(row)) > 1] or rows
    for row in wide[max(1, len(wide) // 3) :]:
        for j in _filled(row):
            if not is_gap(row[j]):
                (values if is_value(row[j]) else words)[j] += 1
    return sorted(j for j in values if values[j] >= 2 * words[j])


def _header_row(rows: list[list], lines: list[int], numeric: list[int]) -> int:
    """The first row that spans the table, unless a row after it is plainly the header."""
    sizes = [len(_filled(row)) for row in rows]
    width = sorted(sizes)[int(0.75 * len(sizes))]
    top = next(i for i, size in enumerate(sizes) if size > width / 2)

    def names_every_column(i: int) -> bool:
        row = rows[i]
        named = all(j < len(row) and row[j] != "" and not is_gap(row[j]) for j in numeric)
        return named and not any(map(is_value, row))

    for i in range(top + 1, min(len(rows) - 1, top + 30)):
        after_gap, fuller = lines[i] > lines[i - 1] + 1, sizes[i] > max(sizes[:i])
        if numeric:
            stands_out = fuller or (after_gap and i < top + 5 and sizes[i] == max(sizes))
            stands_out &= rows[i] != rows[top] and sum(size >= sizes[i] for size in sizes[:i]) < 2
        else:
            stands_out = fuller and (after_gap or len(rows[i]) > len(rows[top]))
        if stands_out and names_every_column(i):
            return i
    headings = [rows[top][j] if j < len(rows[top]) else "" for j in numeric]
    # Whole numbers in order are fair headings: 0, 1, 2 or 2021, 2022.
    whole = [int(heading) for heading in map(str, headings) if heading.isdecimal()]
    in_order = len(whole) == len(headings) and whole == sorted(set(whole))
    is_name = [rows[top][j] not in {row[j] for row in rows[top + 1 :] if j < len(row)}
               for j in _filled(rows[top]) if j not in numeric]  # fmt: skip
    if numeric and all(map(is_value, headings)) and not (in_order and all(is_name)):
        raise ValueError(f"It has no header: line {lines[top]} holds data. Add a row of headings.")
    return top


def _is_units(row: list, below: list, numeric: list[int]) -> bool:
    """A row such as "kg, s" under the header: words over the numbers, and nothing like data."""
    filled = _filled(row)
    if len(filled) > 1 and not any(str(row[j]).strip("-=") for j in filled):
        return True
    named = [j for j in numeric if j in filled and not is_gap(row[j])]
    is_words = all(isinstance(cell, str) and not is_value(cell) for cell in row)
    if not named or not is_words or not any(map(is_value, below)):
        return False
    in_brackets = all(row[j][0] + row[j][-1] in ("()", "[]") for j in named)
    return in_brackets or len(named) > 1 or set(filled) <= set(numeric)


def _is_footer(row: list, numeric: list[int], separator: str | None) -> bool:
    """A total, or a remark where no data could be."""
    first, *others = _filled(row)
    word = row[first]
    if not isinstance(word, str) or is_value(word) or is_gap(word):
        return False
    if others:
        return bool(TOTAL.fullmatch(word)) and all(is_value(row[j]) for j in others)
    return first in numeric or (bool(separator) and len(row) == 1 and word[:2] in ("# ", "``"))


def _fit_header(header: list, rows: list[list], lines: list[int], separator: str) -> list:
    """Refuse a row with too many cells, because its values sit under the wrong headings."""
    size = len(header)
    one_more = all(len(row) == size + 1 for row in rows) and any(row[-1] for row in rows)
    if one_more and [row[0] for row in rows] == [str(i + 1) for i in range(len(rows))]:
        return ["", *header]  # R writes its row numbers without a heading
    for row, line in zip(rows, lines, strict=True):
        if len(row) > size and any(row[size:]):
            raise ValueError(
                f"Line {line} has {len(row)} cells but the header has {size}. "
                f"A cell that contains {separator!r} must be in double quotes."
            )
    return header


def _headings(cells: Iterable) -> list[str]:
    """Distinct names without stray spaces."""
    names: dict[str, None] = {}
    for j, cell in enumerate(cells, 1):
        parts = cell if isinstance(cell, tuple) else ["" if cell is None else cell]
        name = " ".join(" ".join(map(str, parts)).replace("\ufeff", "").split()) or f"unnamed {j}"
        copies = (name if k == 1 else f"{name} ({k})" for k in range(1, j + 1))
        names[next(copy for copy in copies if copy not in names)] = None
    return list(names)


def _vector_parts(name: str, column: pd.Series) -> dict[str, pd.Series]:
    """A column of vectors such as embeddings, as name[0], name[1], …; nothing for any other."""
    vectors = column.dropna()
    if not all(isinstance(cell, list | tuple | np.ndarray) for cell in vectors):
        return {}
    lengths = set(map(len, vectors))
    if len(lengths) != 1 or (length := lengths.pop()) < 2:
        return {}
    check_size(len(column), len(column) * length)
    parts = pd.DataFrame(map(list, vectors), vectors.index).reindex(column.index)
    is_numbers = all(dtype.kind in "iuf" for dtype in parts.dtypes)
    return dict(parts.rename(columns=lambda j: f"{name}[{j}]").items()) if is_numbers else {}


def _tidy(column: pd.Series) -> pd.Series:
    """A DataFrame's column with a dtype of its own, or else as cells like a file's."""
    if column.dtype.kind in "biufmM":
        return column
    if isinstance(column.dtype, pd.CategoricalDtype) and all(map(is_value, column.cat.categories)):
        return column  # codes, which would otherwise pass for amounts

    def tidy(cell: Any) -> Any:
        if isinstance(cell, list | tuple | dict | set | np.ndarray):
            cell = ", ".join(map(str, cell.items() if isinstance(cell, dict) else cell))
        if isinstance(cell, str):
            return composed(cell).strip() or None
        return None if pd.isna(cell) else cell

    return pd.Series([tidy(cell) for cell in column.tolist()], dtype=object)
