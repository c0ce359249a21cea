"""A sampler that is the sum of its events, so that it can be rebuilt and wound back."""

import base64
import zlib
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from csts_core.checks import Label
from csts_core.sampler import Sampler
from csts_core.strategies.learner import FOLDS, RETUNE, Learner
from csts_lab.labelling.log import Record

UNDOABLE = ("tell", "skip")
LASTING = ("give", "class")  # an undo reaches past these, and leaves them
STRIDE = 32  # events between two copies of the sampler


def undone(events: list[Record]) -> tuple[int, list[Record]]:
    """Where the last answer or skip is, and the later events that outlast its undoing."""
    for at in range(len(events) - 1, -1, -1):
        if events[at]["event"] in UNDOABLE:
            return at, [event for event in events[at:] if event["event"] in LASTING]
    raise ValueError("there is no answer or skip to undo")


class History:
    """`sampler` after `events`. `make(added)` builds a new one, with these classes added."""

    def __init__(self, make: Callable[[list[Label]], Sampler]) -> None:
        self._make = make
        self.events: list[Record] = []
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

    def add(self, event: Record, applied: bool = False) -> None:
        sampler, self._sampler = self.sampler, None
        self.events.append(event)
        if not applied:
            _apply(sampler, event)
        self._sampler = sampler
        if len(self.events) % STRIDE == 0 or event["event"] == "give":
            self._keep_copy(len(self.events), sampler)

    def _replayed(self) -> Sampler:
        start = max(self._copies, default=0)
        added = [event["label"] for event in self.events if event["event"] == "class"]
        sampler = _copy(self._copies[start]) if self._copies else self._make(added)
        for at in range(start, len(self.events) + 1):
            if at % STRIDE == 0 and at > len(self.events) - 2 * STRIDE:
                self._keep_copy(at, sampler)
            if at < len(self.events):
                self.at = at
                _apply(sampler, self.events[at])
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
                _ask_again(sampler, event["rows"])
            generator = sampler.rng.bit_generator
            generator.state = {**generator.state, **_unpacked(event["rng"])}
        case "tell":
            sampler.tell(event["row"], event["label"], event["cost"])
        case "skip":
            sampler.skip(event["row"], event["cost"])
        case "release":
            sampler.release(event["rows"])
        case "give":
            for row, label in zip(event["rows"], event["labels"], strict=True):
                sampler.tell(row, label, None)
        case "class":
            pass  # `make` has seen to it
        case other:
            raise ValueError(f"{other!r} is no event")


def ask_event(sampler: Sampler, rows: np.ndarray, candidates: np.ndarray | None) -> Record:
    """The record of an `ask` that has just returned these rows."""
    event = {"event": "ask", "rows": rows.tolist(), "rng": _packed(sampler)}
    if candidates is not None and _plans_ahead(sampler):
        bits = np.packbits(np.bincount(candidates)).tobytes()
        event["candidates"] = base64.b64encode(zlib.compress(bits)).decode()
    return event


def _plans_ahead(sampler: Sampler) -> bool:
    """Whether a choice leaves a plan behind, which depends on all the rows that were on offer."""
    return type(sampler).__name__ == "ThriftSampler"


def _chooses_again(sampler: Sampler, event: Record) -> bool:
    """Let a sampler that plans ahead do so again, and say whether it took the logged rows."""
    if not _plans_ahead(sampler):
        return False
    candidates = None
    if "candidates" in event:
        bits = zlib.decompress(base64.b64decode(event["candidates"]))
        candidates = np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8)))
    rows = sampler.ask(len(event["rows"]), candidates).tolist()
    if rows != event["rows"]:
        sampler.release(rows)
    return rows == event["rows"]


def _ask_again(sampler: Sampler, rows: list[int]) -> None:
    """The logged rows are the truth, whatever this release would choose.

    Each is put to the sampler as its only candidate, so that a model which sets out from its
    last fit goes the same way again. A fit that would leave no trace is passed off as done.
    """
    spared = [(model, model._fitted_on, count) for model, count in _idle_fits(sampler)]
    for model, _, now in spared:
        model._fitted_on = now
    for row in rows:
        if not len(sampler.ask(1, [row])):
            raise ValueError(f"row {row} was not open to be asked")
    for model, before, _ in spared:
        model._fitted_on = before


def _idle_fits(sampler: Sampler) -> Iterator[tuple[Any, int]]:
    """The models that would start from nothing and tune nothing, and their numbers of answers."""
    for model in vars(sampler).values():
        if not getattr(model, "_fitted_on", 0):
            continue
        from csts_core.strategies.cost_tree import (
            CostTree,  # loads scikit-learn, which csts can do without
        )

        if isinstance(model, Learner) and model.estimator is not None:
            yield model, len(sampler._rows)
        elif isinstance(model, CostTree):
            priced = int(np.count_nonzero(~np.isnan(sampler._cost)))
            if priced < max(RETUNE * model._tuned_on, FOLDS):
                yield model, priced


def _packed(sampler: Sampler) -> str:
    """The state of the sampler's PCG64 generator, as one word."""
    state = sampler.rng.bit_generator.state
    numbers = state["state"]["state"], state["state"]["inc"], state["has_uint32"], state["uinteger"]
    return "-".join(f"{number:x}" for number in numbers)


def _unpacked(word: str) -> dict:
    state, inc, has_uint32, uinteger = (int(part, 16) for part in word.split("-"))
    return {"state": {"state": state, "inc": inc}, "has_uint32": has_uint32, "uinteger": uinteger}
