"""The file on a desk: its pool, its cells as written, and the labels that it came with."""

from typing import Any

import numpy as np
import pandas as pd

from csts_lab.datasets.dataset import dataset_from
from csts_lab.datasets.from_table import RECORD, read_parts
from csts_lab.labelling.result import COLUMNS, SOURCES
from csts_lab.tables.reader import TableReader


class Source:
    """`data` is the pool. `table` and `cells` are the columns to show, as values and as text."""

    def __init__(self, reader: TableReader, label: Any, cost: Any, text: Any, embed: Any) -> None:
        self.reader = reader
        if cost is None and (seconds := reader.find("seconds")):
            # Seconds that only the labelled rows have are times of labelling, and no feature.
            labels = read_parts(reader, label, None, text, True, bool(embed)).y
            untimed = reader.column(seconds).values[pd.isna(labels)].isna()
            cost = seconds if untimed.all() or reader.sheet.tasks is not None else None
        self.data = dataset_from(reader, label, cost, text, True, embed)
        assert self.data.reading is not None
        self._uses = self.data.reading.columns.set_index("column")["use"]
        hidden = self._uses.index[self._uses.isin(["label", "cost", RECORD])]
        self.table, self.cells = (
            one.drop(columns=hidden) for one in (reader.table(), reader.cells)
        )

    def for_export(self) -> pd.DataFrame:
        """The user's cells. A column is numbers only if those are written out just as they came."""
        # A start and an end are more than their difference, so those two stay.
        rewritten = [*filter(None, map(self._only, ("label", "cost"))), *self._earlier_export()]
        table = self.reader.as_written(without=rewritten)
        for j in np.flatnonzero(table.dtypes == "object"):
            cells = table.iloc[:, j]
            if self.reader.sheet.has_types and any(isinstance(cell, str) for cell in cells):
                continue
            filled, numbers = cells.notna(), pd.to_numeric(cells, errors="coerce")
            if list(map(str, numbers.dropna().tolist())) == list(map(str, cells[filled])):
                table.isetitem(j, numbers)
        return table

    def add_originals(self, export: pd.DataFrame) -> None:
        """Add the file's own labels and times to an export that does not repeat them."""
        is_own = pd.notna(self.data.y) | (not self._earlier_export())
        for use, new in (("label", "label"), ("cost", "seconds")):
            if (name := self._only(use)) is None:
                continue
            cells = self.reader.cells[name].where(is_own)
            old, now = (list(map(_plain, one[cells.notna()])) for one in (cells, export[new]))
            if old != now:
                export.insert(export.shape[1], f"{new}_in_file", cells, allow_duplicates=True)

    def _only(self, use: str) -> str | None:
        names = self._uses.index[self._uses == use]
        return names[0] if len(names) == 1 else None

    def _earlier_export(self) -> list[str]:
        """The columns that a desk wrote, if the file is its export, and not a user's namesakes."""
        names, found = list(self.reader.cells), list(map(self.reader.find, COLUMNS[:4]))
        if None in found or not self.reader.cells[found[2]].dropna().isin(SOURCES).all():
            return []
        after = names[names.index(found[3]) + 1 :][:1]
        return [*map(str, found), *(name for name in after if name == "confidence")]


def _plain(cell: Any) -> str:
    return str(cell).removesuffix(".0")
