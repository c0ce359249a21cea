"""Knowing an item again after its file has changed: by its id, or else by its content."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from csts_lab.datasets.from_table import RECORD
from csts_lab.labelling.log import Record

Item = dict[str, str]  # a row's cells, by column
LONGEST = 60  # of a longer cell, the log keeps this many characters and a hash
SAMPLE = 8  # items by which a file is still known when no answered one is left in it


class Items:
    """A pool's cells, without its labels and times. `id` names the column of ids, if any."""

    def __init__(self, cells: pd.DataFrame, id: str | None, sheet: str = "") -> None:
        self.cells, self.id, self.sheet = cells, id, sheet

    @classmethod
    def of(cls, data: Any) -> "Items | None":
        """The items of a `Dataset` that was read from a table. Other pools have none."""
        reading = getattr(data, "reading", None)
        if reading is None or reading.cells is None or getattr(data, "is_part", False):
            return None
        content = ~reading.columns["use"].isin(["label", "cost", RECORD])
        cells = reading.cells[reading.columns["column"][content]].iloc[data.rows]
        return cls(cells, reading.id, reading.origin[0].sheet.title)

    def __getitem__(self, row: int) -> Item:
        return {name: _logged(cells[row]) for name, cells in self._arrays.items()}

    def summary(self) -> Record:
        """What the log keeps of the whole file."""
        digest = hashlib.sha256()
        for name, cells in self._arrays.items():
            digest.update(json.dumps([name, *map(str, cells)]).encode())
        rows = np.unique(np.linspace(0, len(self.cells) - 1, SAMPLE).astype(int))
        sample = [self[row] for row in rows]
        return {"cells": digest.hexdigest(), "id": self.id, "sheet": self.sheet, "sample": sample}

    def find(
        self,
        items: Sequence[Item],
        rows: Sequence[int],
        id: str | None,
        sample: Sequence[Item] = (),
    ) -> list[int | None]:
        """Where items are now that were at `rows`, under the id column `id`. None if nowhere.

        No two get the same row, and where there is doubt an item gets none. A `sample` of other
        items of the old file shows whether its rows were numbered anew.
        """
        renumbered = bool(sample) and _Search(self, [*sample], [-1] * len(sample), set()).run(id)
        found: list[int | None] = [None] * len(items)
        by_columns = defaultdict(list)
        for i, item in enumerate(items):
            by_columns[tuple(item)].append(i)
        taken: set[int] = set()
        for places in by_columns.values():
            search = _Search(self, [items[i] for i in places], [rows[i] for i in places], taken)
            search.run(id, renumbered)
            for j, row in search.found.items():
                found[places[j]] = row
        return found

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """Every cell as the log would hold it."""
        return {name: list(map(_logged, cells)) for name, cells in self._arrays.items()}

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return {
            str(name): cells.to_numpy(object, na_value="") for name, cells in self.cells.items()
        }


class _Search:
    """Looks for items that have the same columns, by the surest evidence first."""

    def __init__(self, pool: Items, items: list[Item], rows: list[int], taken: set[int]) -> None:
        self.pool, self.items, self.rows, self.taken = pool, items, rows, taken
        self.found: dict[int, int] = {}
        self.now = {name: pool.columns[name] for name in items[0] if name in pool.columns}
        added = [cells for name, cells in pool.columns.items() if name not in items[0]]
        for name in (name for name in items[0] if name not in pool.columns):
            values = {item[name] for item in items}
            renamed = [
                cells for cells in added if 2 * len(values.intersection(cells)) > len(values)
            ]
            if len(renamed) == 1:
                self.now[name] = renamed[0]

    def run(self, id: str | None, renumbered: bool = False) -> bool:
        """Fill `found`, and return whether ids such as 1, 2, 3 now stand on other items."""
        names, width = list(self.now), len(self.items[0])
        id = next((name for name in (id, self.pool.id) if name in self.now), None)
        counters = [name for name in names if _counts_rows(self.now[name])]
        content = [name for name in names if name not in counters]
        if 2 * len(names) >= width:
            self._match(names, str, among_twins=len(names) == width)
            self._match(names, _tidied, among_twins=len(names) == width)
            if counters and content and (id is None or id in counters):
                before = len(self.found)
                self._match(content, _tidied, among_twins=False)
                renumbered |= len(self.found) > before
        renumbered = id in counters and (renumbered or self._mostly_differ(str(id), content))
        if id and not renumbered:
            self._match([id], str, among_twins=False)
        return renumbered

    def _match(self, names: list[str], form: Callable[[str], str], among_twins: bool) -> None:
        """`among_twins`: of rows whose cells are all the same, any will do."""
        missing = [i for i in range(len(self.items)) if i not in self.found]
        if not missing:
            return
        index = defaultdict(list)
        for row, key in enumerate(zip(*(map(form, self.now[name]) for name in names), strict=True)):
            index[key].append(row)
        wanted = defaultdict(list)
        for i in missing:
            wanted[tuple(form(self.items[i][name]) for name in names)].append(i)
        for key, places in wanted.items():
            rows = index[key]
            kinds = {tuple(self.now[name][row] for name in names) for row in rows}
            if not (len(kinds) == 1 if among_twins else len(rows) == len(places) == 1):
                continue
            free = dict.fromkeys(row for row in rows if row not in self.taken)
            for i in sorted(places, key=lambda i: self.rows[i] not in free)[: len(free)]:
                self.found[i] = row = self.rows[i] if self.rows[i] in free else next(iter(free))
                self.taken.add(row)
                del free[row]

    def _mostly_differ(self, id: str, content: list[str]) -> bool:
        row_of, differ = {value: row for row, value in enumerate(self.now[id])}, []
        for item in self.items:
            if (row := row_of.get(item[id])) is not None:
                changed = sum(_tidied(item[n]) != _tidied(self.now[n][row]) for n in content)
                differ.append(2 * changed >= len(content) > 0)
        return sum(differ) > max(2, len(differ) / 3)


def _logged(cell: Any) -> str:
    text = str(cell)
    if len(text) <= LONGEST:
        return text
    text = " ".join(text.split())  # editors change line ends
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
    return f"{text[:LONGEST]}…{digest[:16]}"


def _tidied(cell: str) -> str:
    """A cell apart from what saving it again may change: 3.0 for 3, or TRUE for True."""
    with suppress(ValueError):
        if abs(number := float(cell)) < 1e12:
            return f"{number:.12g}"
    return " ".join(cell.casefold().split())


def _counts_rows(cells: list[str]) -> bool:
    if not cells[0].isdecimal():
        return False
    return all(cell == str(number) for number, cell in enumerate(cells, int(cells[0])))
