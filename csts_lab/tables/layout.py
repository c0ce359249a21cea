"""Find the table in a file: its separator, its header, and the lines around it that are no data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence, Set
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from csts_lab.tables.sheet import Sheet, check_size, key, tidy
from csts_lab.tables.spellings import amount, is_gap, is_value

LOOK_AHEAD = 200  # rows that decide the layout
WHOLE_LINE = "\x1f"  # the separator of a file with one column
SENTENCE_END = re.compile(r"[.!?。…][\"”']?$|\w\.[a-zA-Z]\w{1,3}$")  # or a file name's
TOTAL = re.compile(r"(?i)\b(totals?|sum|summe|gesamt|average|mean)\b")


def split_text(text: str, separator: str | None = None) -> tuple[list[list[str]], list[int], str]:
    """Delimited text as rows of cells, with each row's line number and the separator."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if declared := re.match(r'(?i)"?sep=(.)"?[ \t,;]*(?=[\r\n])', text):  # Excel's hint
        text, separator = text[declared.end() :], declared[1]
    separator = separator or _separator(text[:1_000_000])
    unquoted = re.sub(r'"[^"]*"', "", text)
    check_size(max(map(unquoted.count, "\r\n")) - LOOK_AHEAD, unquoted.count(separator))
    is_plain = separator in ("\t", WHOLE_LINE) and _quotes_are_text(text, separator)
    rows, lines = [], [1]
    reader = _reader(text, separator, strict=True, quoting=csv.QUOTE_NONE if is_plain else 0)
    try:
        for row in reader:
            rows.append(row)
            lines.append(reader.line_num + 1)
    except csv.Error:
        raise ValueError(
            f'A quote (") on line {lines[-1]} does not close at the end of its cell. '
            'Put such a cell in quotes, and write a quote inside it as "".'
        ) from None
    return rows, lines[:-1], separator


def _reader(text: str, separator: str, **options: Any) -> Any:
    """A csv reader that allows spaces around a quoted cell, if the text has such."""
    ends = rf"[\r\n{re.escape(separator)}]"
    is_padded = bool(re.search(rf'{ends} +"(?!")', text)) and not options.get("quoting")
    if re.search(r'" +([\r\n]|$)', text) and not options.get("quoting"):
        text = re.sub(r'("[^"]*") +(?=[\r\n]|$)|("[^"]*")', r"\1\2", text)
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=is_padded, **options)


def _separator(text: str) -> str:
    """The separator that cuts most rows alike and leaves the fewest others inside the cells."""
    scores = {WHOLE_LINE: 0.0}
    for separator in "\t;|,":
        rows = [row for row in islice(_reader(text, separator), LOOK_AHEAD) if "".join(row).strip()]
        if not (cut := [row for row in rows if len(row) > 1]):
            continue
        width, count = Counter(map(len, cut)).most_common(1)[0]
        first = next(i for i, row in enumerate(rows) if len(row) > 1)
        cells = [cell.strip() for row in cut if len(row) == width for cell in row]
        # Prose has its commas here and there, each before a space, and no header among them.
        is_spaced = text.count(f"{separator} ") > 0.9 * text.count(separator)
        is_prose = is_spaced and sum(map(is_value, cells)) <= len(cells) / width / 2
        is_ragged = count < max(2, 0.6 * (len(rows) - first))
        no_header = first or len(cut[0]) != width or _size(cut[0][-1]) + _size(cut[0][0]) > 6
        if (no_header and (is_prose or is_ragged)) or (is_prose and count < 0.9 * len(rows)):
            continue
        clean = sum(is_value(cell) or not re.search(r"\t|[;|,]\S", cell) for cell in cells)
        scores[separator] = count / len(rows) * (0.1 + clean / len(cells))
    return max(scores, key=scores.__getitem__)


def _quotes_are_text(text: str, separator: str) -> bool:
    """Whether text is of the kind that never quotes its cells."""
    try:
        cells = (cell for row in _reader(text, separator, strict=True) for cell in row)
        # A stray quote swallows whole lines, tabs and all, up to the next stray quote.
        swallowed = any("\t" in cell and "\n" in cell for cell in cells)
    except csv.Error:
        return True
    return swallowed and len({line.count("\t") for line in text.split("\n") if line.strip()}) == 1


def find_table(written: list[list], lines: list[int], separator: str, names: Set) -> Sheet:
    """The table among rows of cells. `names` are the keys of headings that it is likely to have."""
    rows = [list(map(tidy, row)) for row in written]
    kept = [i for i, row in enumerate(rows) if row.count(None) < len(row)]
    written, rows = ([every[i] for i in kept] for every in (written, rows))
    lines = [lines[i] for i in kept]
    if all(row == rows[0] for row in rows):
        raise ValueError("It has a header but no rows." if rows else "It is empty.")
    head = rows[:LOOK_AHEAD]
    kinds = _kinds(head)
    numeric = [j for j, kind in kinds.items() if kind == "number"]
    if max(map(len, map(_filled, head))) == 1 and not numeric:
        top = _heading_of_lines([str(*_filled(row).values()) for row in head], names)
    else:
        top = _header_row(head, lines, kinds, names)
    header = written[top] if top >= 0 else [None] * (len(rows[0]) - 1) + ["text"]
    start = top + 1 + (top >= 0 and _is_units(head[top + 1 :], numeric))
    ends = range(max(start + 1, len(rows) - 30 * (len(kinds) > 1)), len(rows))
    feet = (i for i in ends if all(_is_footer(r, rows, rows[start:i], numeric) for r in rows[i:]))
    end = next(feet, len(rows))
    repeats = {i for i in range(start, end) if len(kinds) > 1 and rows[i] == rows[top]}
    body = [i for i in range(start, end) if i not in repeats]
    if all(len(rows[i]) == len(header) + 1 and rows[i][0] == str(n) for n, i in enumerate(body, 1)):
        header = [None, *header]  # R writes its row numbers without a heading
    for i in body if separator else []:
        if any(rows[i][len(header) :]):
            raise ValueError(
                f"Line {lines[i]} has {len(rows[i])} cells but the header has {len(header)}. "
                f"A cell that contains {separator!r} must be in double quotes."
            )
    check_size(len(body), len(body) * max(map(len, rows)))
    grid = pd.DataFrame([header, *(written[i] for i in body)], dtype=object)
    grid = grid.loc[:, [any(tidy(cell) is not None for cell in grid[j]) for j in grid]]
    table = grid[1:].set_axis(["" if cell is None else cell for cell in grid.iloc[0]], axis=1)
    sheet = Sheet(table, [lines[i] for i in body], separator)
    sheet.has_types = False
    if top < 0:
        sheet.notes.append("Line 1 is like the rest, so it is no heading. The column is 'text'.")
    for place, skipped in {
        "above the header": range(top),
        "of units": range(top + 1, start),
        "that repeat the header": sorted(repeats),
        "below the table": range(end, len(rows)),
    }.items():
        if shown := ", ".join(f"{lines[i]} ({_quoted(rows[i])})" for i in skipped[:10]):
            sheet.notes.append(f"Skipped lines {place}: {shown}{' …' * (len(skipped) > 10)}.")
    if any(map(TOTAL.fullmatch, _own_words(rows[end - 1], rows[start : end - 1]))):
        sheet.notes.append(f"The row {_quoted(rows[end - 1])} does not add up, so it is kept.")
    return sheet


def _filled(row: Sequence) -> dict[int, Any]:
    return {j: cell for j, cell in enumerate(row) if cell is not None}


def _size(text: str) -> int:
    """Its words. A whole sentence or a file's name is no heading, and counts as many."""
    return 99 if SENTENCE_END.search(text) else len(text.split())


def _quoted(row: Sequence) -> str:
    text = ", ".join(map(str, _filled(row).values()))
    return repr(text if len(text) <= 40 else f"{text[:39]}…")


def _kinds(rows: list[list]) -> dict[int, str]:
    """What each column holds, well below any title. Times and dates count as numbers."""
    wide = [row for row in rows if len(_filled(row)) > 1] or rows
    kinds = {}
    for j, column in enumerate(zip_longest(*wide[max(1, len(wide) // 3) :] or wide)):
        if cells := [cell for cell in column if not is_gap(cell)]:
            tests = {
                "number": 3 * sum(map(is_value, cells)) >= 2 * len(cells),
                "category": 2 * len(set(cells)) <= len(cells),
                "prose": np.median([len(str(cell).split()) for cell in cells]) >= 4,
            }
            kinds[j] = next((kind for kind, holds in tests.items() if holds), "other")
    return kinds


def _own_words(row: list, others: list[list], copies: bool = False) -> list[str]:
    """A row's words, unless one recurs in its column as data does. A header may have `copies`."""
    words = {j: cell for j, cell in _filled(row).items() if not is_value(cell)}
    others = [other for other in others if other is not row and not (copies and other == row)]
    recurs = any(words[j] in other[j : j + 1] for other in others for j in words)
    return [] if recurs else list(map(str, words.values()))


def _heading_of_lines(lines: list[str], names: Set) -> int:
    """Where a single column of text has its heading, or -1 if all its lines are alike."""
    sizes = list(map(_size, lines))
    for i, line in enumerate(lines[: min(5, len(lines) - 1)]):
        stands_out = sizes[i] == 1 < min(sizes[:i] + sizes[i + 1 :]) and 99 not in sizes[:i]
        if stands_out or (key(line) in names and (i == 0 or np.median(sizes) > 1)):
            return i
    return 0 if sizes[0] == 1 or sizes[0] < min(sizes[1:]) else -1


def _header_row(rows: list[list], lines: list[int], kinds: dict, names: Set) -> int:
    """The first row that spans the table, unless enough signs point to a later one."""
    cells = list(map(_filled, rows))
    sizes, usual = list(map(len, cells)), Counter(map(len, rows)).most_common(1)[0][0]
    width = sorted(sizes)[int(0.75 * len(sizes))]
    top = next(i for i, size in enumerate(sizes) if size > width / 2)
    numeric = {j for j, kind in kinds.items() if kind == "number"}
    named = [sum(key(cell) in names for cell in row.values()) for row in cells[: top + 30]]
    for i in range(top + 1, min(len(rows) - 1, top + 30)):
        is_words = len(_own_words(rows[i], rows[i:], copies=True)) >= max(sizes[i], width)
        if not is_words or rows[i] == rows[top] or any(is_gap(cells[i].get(j)) for j in numeric):
            continue
        odd_values = [is_value(row[j]) for row in cells[top:i] for j in row.keys() - numeric]
        signs = 2 * any(odd_values) + 2 * (len(rows[top]) != usual == len(rows[i]))
        signs += (lines[i] > lines[i - 1] + 1) + (sizes[i] > max(sizes[:i]))
        if signs or len(numeric) < len(kinds):  # else they may be units
            signs += 2 * len(numeric) + list(kinds.values()).count("category")
            signs += sum(kinds.get(j) == "prose" for j in cells[i] if " " not in str(rows[i][j]))
        for k in range(top + 1, i):  # data above it speaks against it
            is_data = bool(numeric) and all(is_value(cells[k].get(j)) for j in numeric)
            signs -= 2 * (is_data or not _own_words(rows[k], rows[i + 1 :]))
        if named[i] >= named[top] and signs + 4 * (named[i] > named[top]) >= 3:
            top = i
    tops = [str(cells[top].get(j)) for j in sorted(numeric)]
    whole = [int(heading) for heading in tops if heading.isdecimal()]  # 0, 1, 2 or 2021, 2022
    is_fair = len(whole) == len(tops) and whole == sorted(set(whole))
    is_fair &= len(_own_words(rows[top], rows[top:], copies=True)) >= sizes[top] - len(tops)
    if numeric and all(map(is_value, tops)) and not is_fair:
        raise ValueError(f"It has no header: line {lines[top]} holds data. Add a row of headings.")
    return top


def _is_units(rows: list[list], numeric: list[int]) -> bool:
    """Whether the first row is a rule, or like "kg, s": words of its own over the numbers."""
    cells = _filled(rows[0]) if len(rows) > 1 else {}
    if len(cells) > 1 and not any(str(cell).strip("-=") for cell in cells.values()):
        return True
    units = [str(cells[j]) for j in numeric if not is_gap(cells.get(j))]
    if not units or len(_own_words(rows[0], rows[1:])) < len(cells):
        return False
    in_brackets = all(unit[0] + unit[-1] in ("()", "[]") for unit in units)
    return in_brackets or len(units) > 1 or set(cells) <= set(numeric)


def _is_footer(row: list, rows: list[list], data: list[list], numeric: list[int]) -> bool:
    """Whether a row adds up `data`, or has words where only numbers can be, or is a comment."""
    (j, first), *others = cells = list(_filled(row).items())
    words = _own_words(row, rows[-LOOK_AHEAD:])
    if not words and not all(is_value(cell) for _, cell in cells):
        return False
    says_so = any(len(word) < 30 and TOTAL.search(word) for word in words)
    is_remark = words == [first] and not is_gap(first) and (says_so or not others)
    if is_remark and (j in numeric or (len(row) == 1 and first[:2] in ("# ", "``"))):
        return True
    fits = [_adds_up(j, cell, data, says_so) for j, cell in cells if j in numeric and amount(cell)]
    return any(fits) and 2 * sum(fits) >= len(fits)


def _adds_up(j: int, cell: Any, data: list[list], says_so: bool) -> bool:
    """Whether a cell is its column's sum or, if its row says so, mean, by either decimal mark."""

    def read(cells: list) -> np.ndarray:
        values = np.array([a[:2] for a in map(amount, cells) if a] or [(0, 0)], dtype=float)
        return np.where(np.isnan(values), values[:, ::-1], values)

    figure, recent = read([cell]), read([row[j] for row in data[-LOOK_AHEAD:] if row[j:]])
    if not says_so and not abs(figure).max() / 2 > abs(recent).max() > 0:
        return False  # an ordinary value may equal a sum by chance
    values = read([row[j] for row in data if row[j:]])
    totals = [values.sum(0), values.mean(0)][: 1 + bool(says_so and np.ptp(values[:, 0]))]
    rounded = [total.round(digits) for total in totals for digits in range(7)]
    return bool(np.isclose(rounded, figure, rtol=1e-3 if says_so else 1e-6).any())
