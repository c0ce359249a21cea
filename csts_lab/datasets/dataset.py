"""A table with a label and a cost for each row."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from csts_lab.datasets.costs import artificial_costs
from csts_lab.datasets.encoding import Encoder
from csts_lab.datasets.from_table import Reading, read_parts, warn
from csts_lab.datasets.seeds import random_stream
from csts_lab.tables.reader import TableReader

TEST_SHARE = 0.2


class Dataset:
    """Raw features in `table`, labels as written in `y`, and each row's cost in `costs`.

    `X` is the table encoded and scaled, and `text` names its free-text columns. A part made by
    `split` or `sample` keeps the whole set's `classes`, and `rows` gives its positions there.
    """

    reading: Reading | None = None  # what `from_table` read, and what it left out

    def __init__(
        self,
        table: pd.DataFrame,
        y: Any,
        costs: Any,
        *,
        name: str = "table",
        cost_name: str = "cost",
        text: Sequence[str] = (),
    ) -> None:
        self.name, self.cost_name, self.text = name, cost_name, tuple(text)
        self.table = pd.DataFrame(table).rename(columns=str).reset_index(drop=True)
        # Left to infer, pandas would turn None, a missing label, into NaN.
        self.y = pd.Series(y, dtype=object if np.any(pd.isna(y)) else None).to_numpy(copy=True)
        if len(self.y) != len(self.table):
            raise ValueError(f"There are {len(self.y)} labels for {len(self.table)} rows.")
        self.costs = _checked_costs(costs, len(self.table))
        self.rows = np.arange(len(self.table))
        labels = pd.Series(self.y).dropna().drop_duplicates().tolist()
        self.classes = sorted(labels, key=lambda label: (isinstance(label, str), label))

    @staticmethod
    def from_table(
        path_or_frame: Any,
        label: str | None = "label",
        cost: str | None = "seconds",
        text: str | Sequence[str] | None = None,
        *,
        keep_unlabelled: bool = False,
        encoding: str | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
    ) -> Dataset:
        """A data set from a DataFrame, or from a file that `read_table` reads with these options.

        `label`, `cost` and `text` name columns. `cost=None` makes every row cost 1, and
        `text=None` finds the free text by itself. Ids and rows with no label or no cost are left
        out, and `reading` says so. With `keep_unlabelled`, every row stays in its place, with None
        for a missing label and NaN for a missing cost: a pool to label.
        """
        reader = TableReader.open(path_or_frame, encoding, sheet, decimal, dayfirst)
        data = dataset_from(reader, label, cost, text, keep_unlabelled)
        warn(data.reading)
        return data

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return (
            f"Dataset({self.name!r}: {len(self):,} rows, {self.table.shape[1]} columns, "
            f"{len(self.classes)} classes, cost {self.cost_name!r})"
        )

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.table, self.text)

    @cached_property
    def X(self) -> Any:
        """The encoded features: a float64 array, or a CSR matrix when there is text."""
        return self._encoder.transform(self.table)

    @property
    def feature_names(self) -> list[str]:
        """A name for each column of `X`."""
        return self._encoder.feature_names

    def describe(self, column: int, low: float, high: float) -> str:
        """Word low < X[:, column] <= high in the table's names and units: "duration ≤ 24"."""
        return self._encoder.describe(column, low, high)

    def to_units(self, column: int, values: Any) -> np.ndarray:
        """Values of X[:, column] in the table's units (for a date, seconds since 1970)."""
        return self._encoder.to_units(column, values)

    def split(self, seed: int) -> tuple[Dataset, Dataset]:
        """A shuffled 80/20 split into (pool, test), both encoded as the pool alone dictates."""
        if len(self) < 2:
            raise ValueError("A split needs at least two rows.")
        order = random_stream(seed, "split").permutation(len(self))
        held_out = max(1, round(TEST_SHARE * len(self)))
        pool, test = self._take(order[held_out:]), self._take(order[:held_out])
        test._encoder = pool._encoder
        return pool, test

    def sample(self, n: int, random_state: int = 0) -> Dataset:
        """`n` random rows (all, if there are no more), in their order here, encoded afresh."""
        if n < 1:
            raise ValueError(f"A sample needs at least one row, not {n}.")
        return self._take(np.sort(random_stream(random_state, "sample").permutation(len(self))[:n]))

    def with_costs(self, costs: Any, name: str = "cost") -> Dataset:
        """The same rows at other costs."""
        other = copy.copy(self)
        other.costs, other.cost_name = _checked_costs(costs, len(self)), name
        return other

    def _take(self, rows: np.ndarray) -> Dataset:
        part = copy.copy(self)
        for fitted in ("X", "_encoder"):
            vars(part).pop(fitted, None)
        part.table = self.table.take(rows).reset_index(drop=True)
        part.y, part.costs, part.rows = self.y[rows], self.costs[rows], rows
        return part


def dataset_from(
    reader: TableReader,
    label: str | None,
    cost: str | None,
    text: str | Sequence[str] | None,
    keep_unlabelled: bool = False,
) -> Dataset:
    """`Dataset.from_table` for a table that is open. Warnings are left in its `reading`."""
    parts = read_parts(reader, label, cost, text, keep_unlabelled)
    names = {"name": reader.sheet.name, "cost_name": parts.cost_name}
    data = Dataset(parts.table, parts.y, parts.costs, text=parts.text, **names)
    data.rows, data.reading = parts.rows, parts.reading
    if kind := parts.artificial:
        return data.with_costs(artificial_costs(kind, data.X, data.y), kind)
    return data


def _checked_costs(costs: Any, size: int) -> np.ndarray:
    costs = np.array(costs, dtype=float)
    if costs.shape != (size,):
        raise ValueError(f"There must be one cost for each of {size} rows, not {costs.shape}.")
    for row in np.flatnonzero((costs < 0) | np.isinf(costs))[:1]:  # NaN is an unknown cost
        raise ValueError(f"A cost must be finite and not negative, but row {row} has {costs[row]}.")
    return costs
