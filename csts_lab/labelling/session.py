"""A sampler whose answers are kept on disk."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from csts_core import checks
from csts_core.checks import Label
from csts_core.sampler import Sampler
from csts_core.strategies import make_sampler
from csts_lab.labelling.changes import ANSWERS, State, carry_over
from csts_lab.labelling.history import UNDOABLE, History, ask_event, undone
from csts_lab.labelling.items import Items
from csts_lab.labelling.log import VERSION, Log, Record
from csts_lab.labelling.settings import fingerprint, merge_settings


class Session:
    """A sampler that writes each step to a log, and goes on from a log that exists.

    Args:
        path: the log.
        X: a pool or a `Dataset`. If that was read from a table, the answers follow their items
            when the table changes, and `changes` says how. Any other pool must stay the same.
        strategy, classes, random_state, params: as for `make_sampler`. One that is left out comes
            from the log. A new log has `default_strategy` and a seed drawn at random.

    Whatever the sampler offers for reading, such as `answers` or `leaves()`, is here too.

    >>> with Session("doctest.jsonl", [[0], [1], [2]]) as session:
    ...     session.tell(1, "yes", 4.5)
    >>> Session("doctest.jsonl", [[0], [1], [2]]).spent
    4.5
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        X: Any,
        strategy: str | None = None,
        classes: Any = None,
        *,
        random_state: Any = None,
        default_strategy: str = "csts",
        **params: Any,
    ) -> None:
        # A table is the steadier thing to recognise: its encoding may differ in the last digit.
        data = X if isinstance(getattr(X, "table", None), pd.DataFrame) else None
        X = X if data is None else data.X
        values = checks.check_pool(X)
        self.items = Items.of(data)
        pool = fingerprint(values if data is None else data.table)
        pool |= self.items.summary() if self.items else {}
        X = pd.DataFrame(values, columns=X.columns) if isinstance(X, pd.DataFrame) else values
        given = {"strategy": strategy, "classes": classes, "random_state": random_state, **params}

        with Log(path) as log:
            header = log.lines[0][1] if log.lines else None
            self.changes: list[str] = []
            if header:
                logged, numbers = _read(log)
                self._state, self.changes = carry_over(logged, pool, data, self.items)
                _allow_for_added_classes(given, header["settings"], logged.events)
            else:
                logged = self._state = State(pool)
                given["strategy"] = strategy or default_strategy
            self.settings, arguments = merge_settings(header and header["settings"], given)
            name, fixed = arguments.pop("strategy"), arguments.pop("classes", None)

            def make(added: list[Label]) -> Sampler:
                return make_sampler(name, X, fixed and fixed + added, **arguments)

            self._make, self._history = make, History(make, self._state.events)
            try:
                sent = {event["row"] for event in self.events if event["event"] == "send"}
                self._unasked = [row for row in self.pending.tolist() if row not in sent]
            except (ValueError, KeyError, TypeError) as error:
                if self._history.at is None or self._state is not logged:  # no line is at fault
                    raise
                raise log.damaged(numbers[id(self.events[self._history.at])], error) from error
            if not header:
                log.start({"pool": pool, "settings": self.settings})
        self._log = log
        if self._state is not logged:
            self._write_state(self._state)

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
            self._history.add([event], applied=True)
        self._asked(again.tolist())
        return np.r_[again, rows]

    def tell(self, row: int, label: Label, cost: float | None, **marks: Any) -> None:
        """Record an answer, also for a skipped row. It is on disk when this returns.

        `marks`, such as `audit=True`, are kept with it in the log.
        """
        row, label, cost = self._checked(row, label, cost)
        self._record(self._event("tell", row, label=label, cost=cost, **marks))

    def skip(self, row: int, cost: float | None = 0, **marks: Any) -> None:
        """Pass over a row: its cost is spent, and it is not asked again."""
        row, cost = checks.check_count("row", row), checks.check_cost(cost)
        if row not in self.skipped:
            self.sampler.check_skip(row, cost)
        self._record(self._event("skip", row, cost=cost, **marks))

    def send(self, row: int, **marks: Any) -> None:
        """Note that a row is labelled elsewhere. It stays pending through undo and changes."""
        row, _ = self.sampler.check_skip(row, 0)
        self._record(self._event("send", row, **marks))
        self._asked([row])

    def release(self, rows: Any) -> None:
        """Put pending rows back in the pool."""
        rows = checks.check_rows("rows", rows, self.X.shape[0]).tolist()
        if len(others := np.setdiff1d(rows, self.pending)):
            raise ValueError(f"row {others[0]} is not pending, so it cannot be released")
        if rows:
            self._record({"event": "release", "rows": rows})
            self._asked(rows)

    def undo(self) -> int:
        """Go back to just before the last `tell` or `skip`, and return its row.

        If that row had been asked, it is pending again. Rows asked since are back in the pool.
        """
        at, lasting = undone(self.events)
        row = self.events[at]["row"]
        self._log.append({"event": "undo"})
        self._history.wind_back(at, lasting)
        if any(event["event"] == "skip" and event["row"] == row for event in self.events):
            self._history.rebuild()  # that skip counts again
        return row

    def give(self, rows: Any, labels: Any, costs: Any = None, *, from_file: bool = False) -> None:
        """Record labels that you already had. They cannot be undone.

        The sampler learns from their `costs`, where known, but those do not count as `spent`.
        Labels `from_file` are dropped when the file changes, to be given again as it has them.
        """
        rows, labels = list(rows), list(labels)
        costs = [None] * len(rows) if costs is None else list(costs)
        if not len(rows) == len(labels) == len(costs):
            raise ValueError(
                f"there are {len(rows)} rows but {len(labels)} labels and {len(costs)} costs"
            )
        for i, cost in enumerate(costs):
            cost = None if pd.isna(cost) else cost
            rows[i], labels[i], costs[i] = self._checked(rows[i], labels[i], cost)
        if len(set(rows)) < len(rows):
            raise ValueError("a row is given more than once")
        if rows:
            checks.check_classes(dict.fromkeys(self.classes + labels))
            line: Record = {"event": "give", "rows": rows, "labels": labels, "costs": costs}
            if from_file:
                line["file"] = True
            elif self.items:
                line["items"] = [self.items[row] for row in rows]
            self._record(line)

    def add_class(self, label: Label) -> None:
        """Add a class, also where `classes` were given. One that is there already is left."""
        label = checks.check_label(label)
        if label not in self.classes:
            checks.check_classes([*self.classes, label])
            self._record({"event": "class", "label": label})
            if self.settings.get("classes"):  # their number is in Eq. 1, so the tree starts anew
                self._history.rebuild()

    def revise(self, events: list[Record], lost: list[Record] | None = None, **notes: Any) -> None:
        """Let these `events` stand in place of today's, whose lines stay in the log."""
        history = History(self._make, events)
        _ = history.sampler  # raises before anything is written
        lost = self.lost if lost is None else lost
        state = replace(self._state, events=events, lost=lost, notes=self.notes | notes)
        self._write_state(state)
        self._state, self._history = state, history

    def note(self, **notes: Any) -> None:
        """Keep values in the log, to be found in `notes` when it is opened again."""
        self._log.append({"event": "note", "notes": notes})
        self.notes.update(notes)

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
    def events(self) -> list[Record]:
        """The log's events that stand, with one `give` for each given row. Only to be read."""
        return self._history.events

    @property
    def lost(self) -> list[Record]:
        """The events whose items are not in the file now. They count again if those come back."""
        return self._state.lost

    @property
    def notes(self) -> Record:
        return self._state.notes

    @property
    def spent(self) -> float:
        """The total of the known costs of answers and skips."""
        return sum((e["cost"] or 0 for e in self.events if e["event"] in UNDOABLE), 0.0)

    @property
    def classes(self) -> list[Label]:
        """The classes given, then the others in the order in which they were added or seen."""
        seen = (event["label"] for event in self.events if "label" in event)
        return list(dict.fromkeys([*(self.settings.get("classes") or []), *seen]))

    @property
    def given(self) -> np.ndarray:
        """The rows whose labels came from `give`."""
        return np.array([e["row"] for e in self.events if e["event"] == "give"], dtype=np.int64)

    @property
    def audit(self) -> np.ndarray:
        """The rows that were drawn at random for an audit."""
        return np.unique([event["row"] for event in self.events if event.get("audit")]).astype(int)

    @property
    def last(self) -> Record | None:
        """The `tell` or `skip` that `undo` would take back, as it stands in the log."""
        events = reversed(self.events)
        return next((dict(event) for event in events if event["event"] in UNDOABLE), None)

    def _checked(self, row: Any, label: Any, cost: Any) -> tuple[int, Label, float | None]:
        if checks.check_count("row", row) not in self.skipped:
            return self.sampler.check_answer(row, label, cost)
        return int(row), checks.check_label(label), checks.check_cost(cost)

    def _event(self, kind: str, row: int, **fields: Any) -> Record:
        item = {"item": self.items[row]} if self.items else {}
        return {"event": kind, "row": row, **fields, **item}

    def _record(self, line: Record) -> None:
        events, skipped = _events_of(line), set(self.skipped.tolist())
        if any(event["event"] in ANSWERS and event["row"] in skipped for event in events):
            history = History(self._make, self.events + events)
            _ = history.sampler  # raises before anything is written
            self._log.append(line)
            self._history = history
        else:
            self._log.append(line)
            self._history.add(events)

    def _write_state(self, state: State) -> None:
        self._log.append({"event": "state", "version": VERSION, **vars(state)})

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


def _read(log: Log) -> tuple[State, dict[int, int]]:
    """What the log comes to, and the line number of each event, by its `id`."""
    state = State(log.lines[0][1]["pool"])
    numbers: dict[int, int] = {}
    for number, line in log.lines[1:]:
        try:
            added = []
            if line["event"] == "undo":
                at, lasting = undone(state.events)
                state.events[at:] = lasting
            elif line["event"] == "note":
                state.notes |= line["notes"]
            elif line["event"] == "state":
                state, added = State(line["pool"], [], line["lost"], line["notes"]), line["events"]
            else:
                added = _events_of(line)
        except (ValueError, KeyError) as error:
            raise log.damaged(number, error) from None
        state.events += added
        numbers |= dict.fromkeys(map(id, added), number)
    return state, numbers


def _events_of(line: Record) -> list[Record]:
    """A `give` is one line, to be written whole or not at all, but an event for each row."""
    if line["event"] != "give":
        return [line]
    lists = {key: line[f"{key}s"] for key in ("row", "label", "cost", "item") if f"{key}s" in line}
    common = {key: line[key] for key in ("event", "file") if key in line}
    return [
        common | dict(zip(lists, one, strict=True)) for one in zip(*lists.values(), strict=True)
    ]


def _allow_for_added_classes(given: dict[str, Any], logged: Record, events: list[Record]) -> None:
    """A log may be opened with the classes it began with, or with those it has by now."""
    if given["classes"] is not None and logged.get("classes"):
        given["classes"] = checks.check_classes(given["classes"])
        added = [event["label"] for event in events if event["event"] == "class"]
        if given["classes"] == logged["classes"] + added:
            given["classes"] = None
