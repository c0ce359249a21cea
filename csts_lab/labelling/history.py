"""Replaying a log's events into a sampler, to reopen a session or to undo an answer."""

import base64
import zlib
from collections.abc import Callable, Sequence
from copy import deepcopy

import numpy as np

from csts_core.checks import Label
from csts_core.sampler import Sampler
from csts_lab.labelling.log import Record

UNDOABLE = ("tell", "skip")
LASTING = ("give", "class", "send")  # an undo reaches past these, and leaves them
STRIDE = 32  # events between two copies of the sampler


def undone(events: list[Record]) -> tuple[int, list[Record]]:
    """Where the last answer or skip is, and the later events that outlast its undoing."""
    for at in range(len(events) - 1, -1, -1):
        if events[at]["event"] in UNDOABLE:
            return at, [event for event in events[at:] if event["event"] in LASTING]
    raise ValueError("there is no answer or skip to undo")


class History:
    """`sampler` after `events`. `make(added)` builds a new one, with these classes added."""

    def __init__(self, make: Callable[[list[Label]], Sampler], events: list[Record]) -> None:
        self._make, self.events = make, events
        self.at: int | None = None  # the event last replayed, to name it if it fails
        self._sampler: Sampler | None = None  # None while half changed, as after an interrupt
        self._copies: dict[int, Sampler] = {}  # by the number of events behind them

    @property
    def sampler(self) -> Sampler:
        if self._sampler is None:
            self._sampler = self._replayed()
        return self._sampler

    def wind_back(self, keep: int, more: Sequence[Record] = ()) -> None:
        """Keep the first so many events, and add `more`."""
        self._sampler = None
        self._copies = {at: copy for at, copy in self._copies.items() if at <= keep}
        self.events[keep:] = more

    def rebuild(self) -> None:
        self._sampler, self._copies = None, {}

    def add(self, events: list[Record], applied: bool = False) -> None:
        sampler, self._sampler = self.sampler, None
        self.events += events
        if not applied:
            for event in events:
                _apply(sampler, event)
        self._sampler = sampler
        if len(self.events) % STRIDE < len(events):
            self._keep_copy(len(self.events), sampler)

    def _replayed(self) -> Sampler:
        start = max(self._copies, default=0)
        added = [event["label"] for event in self.events if event["event"] == "class"]
        sampler = _copy(self._copies[start]) if self._copies else self._make(added)
        answered = {event["row"] for event in self.events if event["event"] in ("tell", "give")}
        for at in range(start, len(self.events) + 1):
            if at % STRIDE == 0 and at > len(self.events) - 2 * STRIDE:
                self._keep_copy(at, sampler)
            if at < len(self.events):
                self.at, event = at, self.events[at]
                if event["event"] == "skip" and event["row"] in answered:
                    _hold(sampler, event["row"])  # a sampler takes no answer after a skip
                else:
                    _apply(sampler, event)
        return sampler

    def _keep_copy(self, at: int, sampler: Sampler) -> None:
        if at not in self._copies:
            self._copies = dict([*self._copies.items()][-1:]) | {at: _copy(sampler)}


def _copy(sampler: Sampler) -> Sampler:
    return deepcopy(sampler, {id(sampler.X): sampler.X})


def _apply(sampler: Sampler, event: Record) -> None:
    match event["event"]:
        case "ask":
            if not _chooses_again(sampler, event):
                sampler.repeat_ask(event["rows"])
            generator = sampler.rng.bit_generator
            generator.state = {**generator.state, **_unpacked(event["rng"])}
        case "tell" | "give":
            sampler.tell(event["row"], event["label"], event.get("cost"))
        case "skip":
            if event["row"] not in sampler.skipped:
                sampler.skip(event["row"], event["cost"])
        case "send":
            _hold(sampler, event["row"])
        case "release":
            sampler.release(event["rows"])
        case "class":
            pass  # `make` has seen to it
        case other:
            raise ValueError(f"{other!r} is no event")


def _hold(sampler: Sampler, row: int) -> None:
    """Make a row pending, if it is open."""
    if row in sampler.open_rows():
        sampler.repeat_ask([row])


def ask_event(sampler: Sampler, rows: np.ndarray, candidates: np.ndarray | None) -> Record:
    """The record of an `ask` that has just returned these rows."""
    event = {"event": "ask", "rows": rows.tolist(), "rng": _packed(sampler)}
    if candidates is not None and sampler.plans_ahead:
        bits = np.packbits(np.bincount(candidates)).tobytes()
        event["candidates"] = base64.b64encode(zlib.compress(bits)).decode()
    return event


def _chooses_again(sampler: Sampler, event: Record) -> bool:
    """Let a sampler that plans ahead do so again, and say whether it took the logged rows."""
    if not sampler.plans_ahead:
        return False
    candidates = None
    if "candidates" in event:
        bits = zlib.decompress(base64.b64decode(event["candidates"]))
        candidates = np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8)))
    rows = sampler.ask(len(event["rows"]), candidates).tolist()
    if rows != event["rows"]:
        sampler.release(rows)
    return rows == event["rows"]


def _packed(sampler: Sampler) -> str:
    """The state of the sampler's PCG64 generator, as one word."""
    state = sampler.rng.bit_generator.state
    numbers = state["state"]["state"], state["state"]["inc"], state["has_uint32"], state["uinteger"]
    return "-".join(f"{number:x}" for number in numbers)


def _unpacked(word: str) -> dict:
    state, inc, has_uint32, uinteger = (int(part, 16) for part in word.split("-"))
    return {"state": {"state": state, "inc": inc}, "has_uint32": has_uint32, "uinteger": uinteger}
