"""Labelling a file one item at a time, against a budget in minutes. No widget is needed."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from csts_core import checks
from csts_core.checks import Label
from csts_core.tree_sampler import TreeSampler
from csts_lab.datasets.dataset import Dataset, dataset_from
from csts_lab.datasets.from_table import RECORD, warn
from csts_lab.labelling.result import Result, finish
from csts_lab.labelling.session import Session
from csts_lab.tables.reader import TableReader

IDLE_SECONDS = 60


class Desk:
    """The next `row` of a file or a DataFrame to label, and what can be done about it.

    Answers go to the `Session` at `log`; with `log=None` they are not kept. `label` and `text`
    name columns, and `classes` adds to those in the file. With `given`, the file's labels count
    as answers of unknown cost. `reading` holds options of `read_table`. The rest is for `Session`.
    """

    def __init__(
        self,
        source: Any,
        log: str | os.PathLike[str] | None,
        *,
        label: str | None = "label",
        text: str | Sequence[str] | None = None,
        classes: Iterable[Label] | None = None,
        minutes: float = 10,
        given: bool = True,
        reading: dict[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        self.minutes = checks.check_positive("minutes", minutes)
        classes = checks.check_classes(classes) if classes is not None else []
        reader = TableReader.open(source, **reading or {})
        self.data, self.table = _read(reader, label, text)
        self._written = reader.cells[self.table.columns]
        self.is_kept = log is not None
        if log is None:
            log = Path(tempfile.mkdtemp(), "answers.jsonl")
            weakref.finalize(self, shutil.rmtree, log.parent, ignore_errors=True)
        self.session = Session(log, self.data, **settings)
        for name in [*classes, *self.data.classes]:
            if str(name) not in map(str, self.session.classes):
                self.session.add_class(self._like_the_others(name))
        self._stand_in: TreeSampler | None = None
        if given:
            self.take_given()
        _load_compiled_code()

    @property
    def row(self) -> int | None:
        """The row to label now, or None when none is left."""
        waiting = self.session.pending
        rows = waiting if len(waiting) else self.session.ask()
        return int(rows[0]) if len(rows) else None

    @property
    def is_over_budget(self) -> bool:
        return self.session.spent >= 60 * self.minutes

    def item(self, row: int, as_written: bool = False) -> pd.Series:
        """A row without a label it may hold. `as_written` gives "$5" and "1:23", not 5 and 83."""
        return (self._written if as_written else self.table).iloc[[row]].astype(object).iloc[0]

    def answer(self, label: Label, seconds: float) -> None:
        self.session.tell(self._current(), label, seconds)

    def skip(self, seconds: float) -> None:
        self.session.skip(self._current(), seconds)

    def undo(self) -> None:
        self.session.undo()

    def add_class(self, name: str) -> None:
        """Add a class as it was typed."""
        name = " ".join(name.split())
        if not name:
            raise ValueError("A class needs a name.")
        for label in self.session.classes:
            if str(label).casefold() == name.casefold():
                raise ValueError(f"There is a class called {label} already.")
        self.session.add_class(self._like_the_others(name))

    def take_given(self) -> None:
        """Take in the file's labels. Where the log has dealt with a row, the log stands."""
        is_new = pd.notna(self.data.y)
        is_new[np.r_[self.session.known()[0], self.session.skipped]] = False
        known = {str(label): label for label in self.session.classes}
        rows = np.flatnonzero(is_new)
        self.session.give(rows, [known.get(str(y), y) for y in self.data.y[rows].tolist()])

    def tree(self) -> TreeSampler:
        """The session's tree or, where its strategy has none, one grown on the same answers."""
        sampler = self.session.sampler
        if isinstance(sampler, TreeSampler):
            return sampler
        answers, tree = sampler.answers[["row", "label", "cost"]], self._stand_in
        told = 0 if tree is None else len(tree.known()[0])
        if tree is None or not _starts_with(sampler, tree):
            told, tree = 0, TreeSampler(sampler.X, random_state=0)
        for row, label, cost in answers[told:].itertuples(index=False):
            tree.tell(row, label, None if np.isnan(cost) else cost)
        for row in sampler.skipped[len(tree.skipped) :]:
            tree.skip(row)
        self._stand_in = tree
        return tree

    def nodes(self) -> pd.DataFrame:
        """The tree's nodes in the file's terms, with each leaf's rows `waiting` for a label."""
        tree = self.tree()
        nodes = tree.nodes(self.data.describe)
        pending = tree.apply(tree.X[tree.pending]) if len(tree.pending) else np.empty(0, int)
        waiting = nodes["open"] + np.bincount(pending, minlength=len(nodes))
        return nodes.assign(waiting=waiting.where(nodes["leaf"], 0))

    def rest(self, nodes: pd.DataFrame | None = None) -> float:
        """Seconds to label all that is left, at each leaf's mean so far. NaN until one is timed."""
        nodes = self.nodes() if nodes is None else nodes
        return float((nodes["waiting"] * nodes["cost"]).sum(skipna=False))

    def finish(self, t: float = 0.0, estimator: Any = None) -> Result:
        """The model and the labelled table as they stand. Labelling may go on afterwards."""
        return finish(self.table, self.session, self.tree().assigned(t), self.data.costs, estimator)

    def _current(self) -> int:
        if (row := self.row) is None:
            raise ValueError("No item is left to label.")
        return row

    def _like_the_others(self, name: Label) -> Label:
        """Where the file's labels are numbers, a typed "3" is one too."""
        others = self.data.classes or self.session.classes
        if {type(y) for y in others} == {int} and re.fullmatch(r"0|-?[1-9][0-9]*", str(name)):
            return int(name)
        return next((y for y in others if str(y) == str(name)), name)


def log_name(source: str | os.PathLike[str]) -> str:
    """The usual name of a file's log."""
    return Path(re.sub(r"(?i)\.gz$", "", Path(source).name)).stem + ".answers.jsonl"


def _read(reader: TableReader, label: Any, text: Any) -> tuple[Dataset, pd.DataFrame]:
    """The pool, and the file's columns without those that the export writes anew."""
    table, data = reader.table(), dataset_from(reader, label, None, text, keep_unlabelled=True)
    seconds = reader.find("seconds")
    # Seconds that only the labelled rows have are times of labelling, and no feature.
    if seconds and table[seconds][pd.isna(data.y)].isna().all():
        data = dataset_from(reader, label, seconds, text, keep_unlabelled=True)
    assert data.reading is not None
    warn(data.reading)
    replaced = data.reading.columns["use"].isin(["label", "cost", RECORD])
    return data, table.loc[:, ~replaced.to_numpy()]


def _starts_with(sampler: Any, tree: TreeSampler) -> bool:
    """Whether nothing that the tree was told has been undone since."""
    told, columns = tree.answers, ["row", "label", "cost"]
    now = sampler.answers[: len(told)]
    same = told[columns].astype(object).equals(now[columns].astype(object))
    return same and np.array_equal(sampler.skipped[: len(tree.skipped)], tree.skipped)


@cache
def _load_compiled_code() -> None:
    """Grow a toy tree now, so that no item has to wait for the first split's code."""
    toy = TreeSampler(np.arange(60.0).reshape(-1, 1), gamma=0, random_state=0)
    for _ in range(40):
        (row,) = toy.ask()
        toy.tell(row, row // 10 % 2, 1.0)
    toy.ask(1, range(60))
    toy.nodes()
