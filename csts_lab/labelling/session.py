"""A sampler whose answers are kept on disk."""

import os
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from csts_core import checks
from csts_core.checks import Label
from csts_core.sampler import Sampler
from csts_core.strategies import make_sampler
from csts_lab.labelling.history import UNDOABLE, History, ask_event, undone
from csts_lab.labelling.log import Log, Record
from csts_lab.labelling.settings import check_same_pool, fingerprint, settle


class Session:
    """A sampler that writes each step to the log at `path`, and goes on from an existing log.

    `X` is a pool or a `Dataset`. The other arguments are those of `make_sampler`. One that is
    left out comes from the log; a new log has the strategy "csts" and a seed drawn at random.
    Whatever the sampler offers for reading, such as `answers`, `spent` or `leaves()`, is here too.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        X: Any,
        strategy: str | None = None,
        classes: Any = None,
        *,
        random_state: Any = None,
        **params: Any,
    ) -> None:
        # A table is the steadier thing to recognise: its encoding may differ in the last digit.
        table = X.table if isinstance(getattr(X, "table", None), pd.DataFrame) else None
        X = X if table is None else X.X
        values = checks.check_pool(X)
        pool = fingerprint(values if table is None else table)
        X = pd.DataFrame(values, columns=X.columns) if isinstance(X, pd.DataFrame) else values
        given = {"strategy": strategy, "classes": classes, "random_state": random_state, **params}

        with Log(path) as log:
            header = log.lines[0][1] if log.lines else None
            numbers, events = _standing(log)
            if header:
                check_same_pool(header["pool"], pool)
                _allow_for_added_classes(given, header["settings"], events)
            self.settings, arguments = settle(header and header["settings"], given)
            name, fixed = arguments.pop("strategy"), arguments.pop("classes", None)

            def make(added: list[Label]) -> Sampler:
                return make_sampler(name, X, fixed and fixed + added, **arguments)

            self._history = History(make)
            self._history.events = events
            try:
                self._unasked: list[int] = self.pending.tolist()  # left by an earlier session
            except (ValueError, KeyError, TypeError) as error:
                if self._history.at is None:  # the settings are at fault
                    raise
                raise log.damaged(numbers[self._history.at], error) from error
            if not header:
                log.start({"pool": pool, "settings": self.settings})
        self._log = log

    def ask(self, n: int = 1, candidates: Any = None) -> np.ndarray:
        """Up to n rows to label. Those that were pending when the log was opened come first."""
        self._log.check_open()
        n, sampler = checks.check_count("n", n), self.sampler
        again = np.array(self._unasked, dtype=np.int64)
        again = again[np.isin(again, sampler.pending)]
        if candidates is not None:
            candidates = checks.check_rows("candidates", candidates, sampler.X.shape[0])
            again = again[np.isin(again, candidates)]
        again = again[:n]
        try:
            rows = sampler.ask(n - len(again), candidates)
            if len(rows):
                event = ask_event(sampler, rows, candidates)
                self._log.append(event, sync=False)  # were it lost, the same rows would be drawn
        except BaseException:
            self._history.wind_back(len(self._history.events))
            raise
        if len(rows):
            self._history.add(event, applied=True)
        self._asked(again.tolist())
        return np.r_[again, rows]

    def tell(self, row: int, label: Label, cost: float | None) -> None:
        """Record an answer. It is on disk when this returns."""
        row, label, cost = self.sampler.check_answer(row, label, cost)
        self._record({"event": "tell", "row": row, "label": label, "cost": cost})

    def skip(self, row: int, cost: float | None = 0) -> None:
        """Give up on a row: its cost is spent, and it is never asked again."""
        row, cost = self.sampler.check_skip(row, cost)
        self._record({"event": "skip", "row": row, "cost": cost})

    def release(self, rows: Any) -> None:
        """Put pending rows back in the pool."""
        rows = checks.check_rows("rows", rows, self.X.shape[0]).tolist()
        for row in np.setdiff1d(rows, self.pending)[:1]:
            raise ValueError(f"row {row} is not pending, so it cannot be released")
        if rows:
            self._record({"event": "release", "rows": rows})
            self._asked(rows)

    def undo(self) -> int:
        """Go back to just before the last `tell` or `skip`, and return its row.

        If that row had been asked, it is pending again. Rows asked since are back in the pool.
        """
        at, lasting = undone(self._history.events)
        row = self._history.events[at]["row"]
        self._log.append({"event": "undo"})
        self._history.wind_back(at, lasting)
        return row

    def give(self, rows: Any, labels: Any) -> None:
        """Record labels that you already had, at unknown cost. They cannot be undone."""
        rows, labels = list(rows), list(labels)
        if len(rows) != len(labels):
            raise ValueError(f"there are {len(rows)} rows but {len(labels)} labels")
        for i, (row, label) in enumerate(zip(rows, labels, strict=True)):
            rows[i], labels[i], _ = self.sampler.check_answer(row, label, None)
        if len(set(rows)) < len(rows):
            raise ValueError("a row is given more than once")
        if rows:
            checks.check_classes(dict.fromkeys(self.classes + labels))
            self._record({"event": "give", "rows": rows, "labels": labels})

    def add_class(self, label: Label) -> None:
        """Add a class, also where `classes` were given. One that is there already is left."""
        label = checks.check_label(label)
        if label not in self.classes:
            checks.check_classes([*self.classes, label])
            self._record({"event": "class", "label": label})
            if self.settings.get("classes"):  # their number is in Eq. 1, so the tree starts anew
                self._history.rebuild()

    def close(self) -> None:
        """Let another process open the log. Nothing is lost without this."""
        self._log.close()

    @property
    def path(self) -> Path:
        return self._log.path

    @property
    def sampler(self) -> Sampler:
        """The sampler as it is now. What it is told directly does not reach the log."""
        return self._history.sampler

    @property
    def classes(self) -> list[Label]:
        """The classes given, then the others in the order in which they were added or seen."""
        labels = list(self.settings.get("classes") or [])
        for event in self._history.events:
            labels += [event["label"]] if "label" in event else event.get("labels", [])
        return list(dict.fromkeys(labels))

    @property
    def given(self) -> np.ndarray:
        """The rows whose labels came from `give`."""
        events = (event for event in self._history.events if event["event"] == "give")
        return np.array([row for event in events for row in event["rows"]], dtype=np.int64)

    @property
    def last(self) -> Record | None:
        """The `tell` or `skip` that `undo` would take back, as it stands in the log."""
        events = reversed(self._history.events)
        return next((dict(event) for event in events if event["event"] in UNDOABLE), None)

    def _record(self, event: Record) -> None:
        self._log.append(event)
        self._history.add(event)

    def _asked(self, rows: list[int]) -> None:
        done = set(rows)
        self._unasked = [row for row in self._unasked if row not in done]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.sampler, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name in dir(self.sampler) if name[0] != "_")]

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Session is saved in its log: open that again, or pickle its .sampler")

    def __repr__(self) -> str:
        count = len(self.sampler.known()[0])
        return f"Session({str(self.path)!r}: {count:,} answers, {self.spent:g} spent)"


def _standing(log: Log) -> tuple[list[int], list[Record]]:
    """The events that were not undone, and their line numbers."""
    events: list[Record] = []
    for number, event in log.lines[1:]:
        try:
            if event["event"] == "undo":
                at, lasting = undone(events)
                events[at:] = lasting
            else:
                events.append(event)
        except (ValueError, KeyError) as error:
            raise log.damaged(number, error) from None
    numbers = {id(event): number for number, event in log.lines}
    return [numbers[id(event)] for event in events], events


def _allow_for_added_classes(given: dict[str, Any], logged: Record, events: list[Record]) -> None:
    """A log may be opened with the classes it began with, or with those it has by now."""
    if given["classes"] is not None and logged.get("classes"):
        given["classes"] = checks.check_classes(given["classes"])
        added = [event["label"] for event in events if event["event"] == "class"]
        if given["classes"] == logged["classes"] + added:
            given["classes"] = None
