"""Sending items to Label Studio as tasks, and taking its answers back."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import pandas as pd

from csts_core import checks
from csts_lab.labelling.classes import class_named
from csts_lab.labelling.items import Items
from csts_lab.labelling.session import Session
from csts_lab.tables.reader import TableReader

KEY = "csts_item"  # the field of a task by which its answer finds the way back


class Imported(NamedTuple):
    """How many of an export's annotated tasks met each fate."""

    answered: int = 0
    skipped: int = 0
    corrected: int = 0  # imported before, and changed in Label Studio since
    unchanged: int = 0
    overruled: int = 0  # the item has another label from the desk or the file, which stands
    not_found: int = 0  # no item of the file is this task's


def task_key(session: Session, row: int) -> str:
    assert session.items is not None
    return "k" + hashlib.sha256(json.dumps([row, session.items[row]]).encode()).hexdigest()[:16]


def claim(path: Path) -> None:
    """Fail before any item is out if the path cannot be written, or holds other than tasks."""
    path.touch()
    with path.open("rb") as file:
        start = b"".join(file.read(100).split())
    if start not in (b"", b"[]") and not start.startswith(b'[{"data":{"%s"' % KEY.encode()):
        raise ValueError(f"{path} exists, and is not an earlier batch of tasks. Name another file.")


def write_tasks(cells: pd.DataFrame, keys: list[str], path: Path) -> None:
    records = cells.astype(object).where(cells.notna(), "").map(str).to_dict("records")
    tasks = [{"data": {KEY: key} | record} for record, key in zip(records, keys, strict=True)]
    path.write_text(json.dumps(tasks, indent=1))


def label_config(texts: list[str], images: list[str], classes: list[Any]) -> str:
    """A labelling set-up that shows these columns, and offers the classes."""
    view = ElementTree.Element("View")
    shown = [("Image", name) for name in images] + [("Text", name) for name in texts]
    for i, (tag, name) in enumerate(shown):
        ElementTree.SubElement(view, tag, name=f"text{i or ''}", value=f"${name}")
    choices = ElementTree.SubElement(view, "Choices", name="label", toName="text")
    for label in classes:
        ElementTree.SubElement(choices, "Choice", value=str(label))
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode")


def import_answers(session: Session, export: Any, label: str = "label") -> Imported:
    reader = TableReader.open(export, wanted=[label])
    if (tasks := reader.sheet.tasks) is None:
        raise ValueError(f"{export} is not an export of Label Studio. Export as JSON or CSV.")
    tasks = tasks.assign(row=pd.Series(_rows(session, reader.cells), dtype=object))
    tasks = tasks[tasks["label"].notna() | tasks["skipped"]]
    counts = dict.fromkeys(Imported._fields, 0) | {"not_found": int(tasks["row"].isna().sum())}
    latest = {}  # where an item went out twice, a class beats a skip, and then the later task wins
    for task in (
        tasks[tasks["row"].notna()]
        .sort_values(["skipped", "task"], ascending=[False, True])
        .itertuples()
    ):
        name = None if task.skipped else class_named(session, task.label)
        cost = checks.check_cost(None if pd.isna(task.seconds) else task.seconds)
        latest[task.row] = task.label if name is None and not task.skipped else name, cost

    answers = {e["row"]: e for e in session.events if e["event"] in ("tell", "give")}
    corrections = {}
    for row, (name, cost) in latest.items():
        before = answers.get(row)
        if before is None and name is not None:
            session.tell(row, name, cost, imported=True)
            counts["answered"] += 1
        elif before is None and row not in session.skipped:
            session.skip(row, cost, imported=True)
            counts["skipped"] += 1
        elif before is None or name in (None, before["label"]):
            counts["unchanged"] += 1
        elif before.get("imported"):
            corrections[id(before)] = before | {"label": name, "cost": cost}
        else:
            counts["overruled"] += 1
    if corrections:
        session.revise([corrections.get(id(event), event) for event in session.events])
    return Imported(**counts | {"corrected": len(corrections)})


def _rows(session: Session, cells: pd.DataFrame) -> list[int | None]:
    """Each task's row: by its key if this log sent it, and otherwise as any item is known."""
    assert session.items is not None
    sent = {event["key"]: event["row"] for event in session.events if event["event"] == "send"}
    rows = [sent.get(key) for key in cells.get(KEY, [None] * len(cells))]
    others = [i for i, row in enumerate(rows) if row is None]
    shared = [name for name in cells if name in session.items.cells]
    if others and (session.items.id in shared or len(shared) == session.items.cells.shape[1]):
        theirs = Items(cells[shared], None)
        found = session.items.find([theirs[i] for i in others], others, session.items.id)
        for i, row in zip(others, found, strict=True):
            rows[i] = row
    return rows
