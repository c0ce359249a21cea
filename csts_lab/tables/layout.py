"""Find the table in a file: its separator, its header, and the lines around it that are no data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from csts_lab.tables.sheet import Sheet, check_size, key, tidy
from csts_lab.tables.spellings import NOTHING, amount, is_gap, is_value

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
    if re.search(r'" +[\r\n]', text) and not options.get("quoting"):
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
        no_header = first or SENTENCE_END.search(cut[0][-1]) or len(cut[0]) != width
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


def find_table(written: list[list], lines: list[int], separator: str, names: Collection) -> Sheet:
    """The table among rows of cells. `names` are the keys of headings that it is likely to have."""
    rows = [list(map(tidy, row)) for row in written]
    kept = [i for i, row in enumerate(rows) if row.count(None) < len(row)]
    written, rows, lines = ([every[i] for i in kept] for every in (written, rows, lines))
    if len(rows) < 2:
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
    end = start + _data_rows(rows[start:], numeric) if len(kinds) > 1 else len(rows)
    repeats = {i for i in range(start, end) if len(kinds) > 1 and rows[i] == rows[top]}
    if not (body := [i for i in range(start, end) if i not in repeats]):
        raise ValueError("It has a header but no rows.")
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


def _own_words(row: list, others: list[list]) -> list[str]:
    """A row's words, unless one of them recurs in its column, as data does and headings do not."""
    words = {j: str(cell) for j, cell in _filled(row).items() if not is_value(cell)}
    recurs = any(words[j] in other[j : j + 1] for other in others if other != row for j in words)
    return [] if recurs else list(words.values())


def _heading_of_lines(lines: list[str], names: Collection) -> int:
    """Where a single column of text has its heading, or -1 if all its lines are alike."""
    sizes = [99 if SENTENCE_END.search(line) else len(line.split()) for line in lines]
    for i, line in enumerate(lines[:5]):
        is_shortest = sizes[i] < min(sizes[:i] + sizes[i + 1 :], default=0)
        if key(line) in names or (i == 0 and sizes[i] == 1):
            return i
        if is_shortest and (i == 0 or (sizes[i] == 1 and 99 not in sizes[:i] and lines[i + 1 :])):
            return i
    return -1


def _header_row(rows: list[list], lines: list[int], kinds: dict, names: Collection) -> int:
    """The first row that spans the table, unless enough signs point to a later one."""
    cells = list(map(_filled, rows))
    sizes, usual = list(map(len, cells)), Counter(map(len, rows)).most_common(1)[0][0]
    width = sorted(sizes)[int(0.75 * len(sizes))]
    top = next(i for i, size in enumerate(sizes) if size > width / 2)
    numeric = {j for j, kind in kinds.items() if kind == "number"}
    named = [sum(key(cell) in names for cell in row.values()) for row in cells[: top + 30]]
    for i in range(top + 1, min(len(rows) - 1, top + 30)):
        if len(_own_words(rows[i], rows[i + 1 :])) < max(sizes[i], width) or rows[i] == rows[top]:
            continue
        if any(is_gap(cells[i].get(j)) for j in numeric) or named[i] < named[top]:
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
        if signs >= 3 or named[i] > named[top]:
            top = i
    tops = [str(cells[top].get(j)) for j in sorted(numeric)]
    whole = [int(heading) for heading in tops if heading.isdecimal()]  # 0, 1, 2 or 2021, 2022
    is_fair = len(whole) == len(tops) and whole == sorted(set(whole))
    is_fair &= len(_own_words(rows[top], rows[top + 1 :])) >= sizes[top] - len(tops)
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


def _data_rows(rows: list[list], numeric: list[int]) -> int:
    """How many rows stand above the totals and remarks at a table's foot."""
    end = len(rows)
    while end > 1 and _is_remark(rows[end - 1], rows[: end - 1][-LOOK_AHEAD:], numeric):
        end -= 1
    for first in range(max(2, end - 4), end):
        data, foot = rows[:first], rows[first:end]
        if all(_adds_up(row, data, numeric) or _is_remark(row, data, numeric) for row in foot):
            return first
    return end


def _is_remark(row: list, above: list[list], numeric: list[int]) -> bool:
    """Words where only numbers can be, alone or before the figures of a total; or a comment."""
    (j, first), *others = _filled(row).items()
    if is_gap(first) or _own_words(row, above[-LOOK_AHEAD:]) != [first]:
        return False
    if others:
        return j in numeric and bool(TOTAL.fullmatch(first.rstrip(": ")))
    return j in numeric or (len(row) == 1 and first[:2] in ("# ", "``"))


def _adds_up(row: list, data: list[list], numeric: list[int]) -> bool:
    """Whether at least half of a row's figures are their columns' sums or, if it says so, means."""
    figures = {j: amount(cell) for j, cell in _filled(row).items() if j in numeric}
    words = _own_words(row, data[-LOOK_AHEAD:])
    if not words and not all(map(is_value, _filled(row).values())):
        return False
    says_so, fits = any(len(word) < 30 and TOTAL.search(word) for word in words), []

    def column(j: int, rows: list[list]) -> np.ndarray:  # by either decimal mark
        values = np.array([(amount(r[j]) or NOTHING)[:2] for r in rows if r[j:]] or [(0, 0)])
        return np.where(np.isnan(values), values[:, ::-1], values)

    for j, figure in ((j, figure[:2]) for j, figure in figures.items() if figure):
        largest = np.abs(np.nan_to_num(column(j, data[-LOOK_AHEAD:]))).max()
        if not says_so and not np.nanmax(np.abs(figure)) / 2 > largest > 0:
            fits.append(False)  # an ordinary value may equal a sum by chance
            continue
        values = column(j, data)
        sums, count = np.nansum(values, axis=0), max(np.isfinite(values[:, 0]).sum(), 1)
        totals = [np.round(t, d) for t in (sums, sums / count)[: 1 + says_so] for d in range(7)]
        fits.append(bool(np.isclose(totals, figure, rtol=1e-3 if says_so else 1e-6).any()))
    return any(fits) and 2 * sum(fits) >= len(fits)
