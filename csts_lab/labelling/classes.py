"""A session's classes as a person names them, and the labels that come from the file."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from csts_core.checks import Label
from csts_lab.datasets.dataset import Dataset
from csts_lab.labelling.log import Record
from csts_lab.labelling.session import Session


def class_named(session: Session, name: Any, others: Iterable[Label] = ()) -> Label | None:
    """The class that a name from outside stands for, after any renaming. None if it was removed."""
    classes = session.classes
    if known := [label for label in classes if str(label) == str(name)]:
        return known[0]
    if str(name) in (renamed := session.notes.get("renamed", {})):
        return renamed[str(name)]
    return typed_like(list(others) or classes, name)


def typed_like(others: list[Label], name: Any) -> Label:
    """Where the other classes are numbers, a typed "3" is one too."""
    if {type(y) for y in others} == {int} and re.fullmatch(r"0|-?[1-9][0-9]*", str(name)):
        return int(name)
    return next((y for y in others if str(y) == str(name)), name)


def replace_class(session: Session, old: Label, new: Label | None) -> None:
    """Give a class another name, which may be that of another class, or with None remove it."""
    if old in (session.settings.get("classes") or []):
        raise ValueError(f"The log was started with the fixed class {old}, which cannot change.")
    users = [e for e in session.events + session.lost if e.get("label") == old and "row" in e]
    if new is None and users:
        raise ValueError(
            f"The class {old} has {len(users):,} of the labels. Rename it, or undo those first."
        )

    def renamed(events: list[Record]) -> list[Record]:
        events = [e | {"label": new} if "label" in e and e["label"] == old else e for e in events]
        return [event for event in events if event.get("label", "") is not None]

    names = {k: new if v == old else v for k, v in session.notes.get("renamed", {}).items()}
    session.revise(renamed(session.events), renamed(session.lost), renamed=names | {str(old): new})


def take_given(session: Session, data: Dataset) -> list[str]:
    """Make the session's given labels those of the file, and say what that changed.

    Where an item was answered at the desk, the answer stands.
    """
    classes = {y: class_named(session, y) for y in data.classes}
    in_file = {}
    for row in np.flatnonzero(pd.notna(data.y)).tolist():
        y, cost = data.y[row], float(data.costs[row])
        label = y if classes[y] is None else classes[y]
        in_file[row] = {"label": label, "cost": None if np.isnan(cost) else cost}
    events, corrected, withdrawn, overruled = [], 0, 0, 0
    for event in session.events:
        now = in_file.pop(event["row"], None) if event["event"] in ("give", "tell") else None
        if event["event"] == "tell":
            overruled += now is not None and now["label"] != event["label"]
        elif now:
            corrected += now["label"] != event["label"]
            event = {"event": "give", "file": True, "row": event["row"], **now}
        elif "file" in event:
            withdrawn += 1
            continue
        events.append(event)
    if events != session.events:
        session.revise(events)
    labels, costs = ([one[key] for one in in_file.values()] for key in ("label", "cost"))
    session.give(in_file, labels, costs, from_file=True)
    counts = {
        "Given labels that were corrected in the file": corrected,
        "Given labels that are no longer in the file": withdrawn,
        "Answers that differ from the file's label, and stand": overruled,
    }
    return [f"{words}: {count:,}." for words, count in counts.items() if count]
