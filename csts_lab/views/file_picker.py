"""Choosing a file and its label, cost and text columns, and seeing what was read."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets
import pandas as pd

from csts_lab.datasets.dataset import Dataset, dataset_from
from csts_lab.study.advice import FEWEST_ROWS
from csts_lab.tables.reader import TableReader
from csts_lab.views import parameters as rules
from csts_lab.views.controls import control_grid, picker
from csts_lab.views.figure import load_library
from csts_lab.views.page import Item, is_static, static_html, to_html
from csts_lab.views.theme import escape

USUAL_NAMES = {"label": ("label", "class", "target"), "cost": ("seconds", "cost", "time")}
UNCHOSEN = ""  # no heading is empty
MOST_COLUMNS = 60  # on show; the saved table has them all


def optional(rule: rules.Rule) -> rules.Rule:
    return lambda value: None if value is None else rule(value)


def _columns(value: Any) -> list:
    return [] if value in ([], "", "[]") else rules.list_of(rules.text)(value)


FILE_PARAMETERS: dict[str, rules.Rule] = {  # of each notebook that reads a user's file
    **dict.fromkeys(["path", "label", "encoding", "sheet"], rules.text),
    "text": optional(_columns),
    "decimal": optional(rules.one_of(".,")),
    "dayfirst": optional(rules.flag),
}


class FilePicker(widgets.VBox):
    """A path or an upload, read as `Dataset.from_table` would with the columns picked.

    A fault in the file is shown here, where the reader can mend it, and raised by `data`.
    """

    def __init__(
        self,
        path: Any,
        label: str = "label",
        cost: str | None = "seconds",
        text: Sequence[str] | None = None,
        *,
        encoding: str | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
    ) -> None:
        load_library()
        self.listeners: dict[object, Callable[[], None]] = {}
        self.problem: Exception | None = None
        self._source, self._held = path, False
        self._reader: TableReader | None = None
        shown = "" if isinstance(path, pd.DataFrame) else path
        marks = {"as the file shows": None, "point: 1.5": ".", "comma: 1,5": ","}
        orders = {"as the file shows": None, "day first": True, "month first": False}
        self.controls = {
            "upload": widgets.FileUpload(
                description="Upload", tooltip="up to 10 MB; give a larger file by its path"
            ),
            "path": _field("path", shown, "or type a path, and press Enter"),
            "label": picker("label", UNCHOSEN, [UNCHOSEN], "the column to learn"),
            "cost": picker("cost", UNCHOSEN, [UNCHOSEN], "what each label cost to get"),
            "text": widgets.SelectMultiple(
                description="text", rows=3, tooltip="free text; Ctrl or ⌘ adds or removes one"
            ),
            "encoding": _field("encoding", encoding, "if letters look wrong: cp1250, say"),
            "sheet": _field("sheet", sheet, "a workbook's sheet, by name"),
            "decimal": picker("decimal", decimal, marks, "is 1,234 about one, or a thousand?"),
            "dayfirst": picker("dates", dayfirst, orders, "is 01/02/2024 in February?"),
        }
        self.error, self.account = widgets.HTML(), widgets.HTML()
        controls = list(self.controls.values())
        more = widgets.Accordion([control_grid(controls[5:])], titles=["If the file is misread"])
        super().__init__([control_grid(controls[:5]), more, self.error, self.account])
        self.add_class("csts-panel")
        with self._reading():
            self._open(label, cost, text)
            self._make(label, cost, text)
        for name, control in self.controls.items():
            control.observe(lambda _, name=name: self._changed(name), "value")

    @property
    def data(self) -> Dataset:
        """The data set as now picked."""
        if self.problem:
            raise self.problem
        return self._data

    def _changed(self, name: str) -> None:
        if self._held:
            return
        values = {name: control.value for name, control in self.controls.items()}
        with self._reading():
            if name in ("upload", "path"):
                self._take_new_file(values["upload"] if name == "upload" else ())
            if name not in ("label", "cost", "text") or self._reader is None:
                is_new = name in ("upload", "path") or self._reader is None
                self._open(values["label"], values["cost"], None, guess=is_new)
            label, cost, text = (self.controls[key].value for key in ("label", "cost", "text"))
            for role, column in (("label", label), ("cost", cost)):
                if column == UNCHOSEN:
                    raise ValueError(f"Pick the {role} column.")
            self._text_is_picked |= name == "text"
            self._make(label, cost, text if self._text_is_picked else None)

    def _take_new_file(self, uploads: tuple) -> None:
        self._source = self.controls["path"].value.strip().strip('"')
        if uploads:
            self._source = io.BytesIO(uploads[0]["content"])
            self._source.name = uploads[0]["name"]
            self.controls["path"].value = ""
        self.controls["sheet"].value = ""

    def _open(self, label: str, cost: str | None, text: Any, guess: bool = False) -> None:
        """Read the file, and offer its columns."""
        self._reader, self._text_is_picked = None, text is not None
        if isinstance(self._source, io.BytesIO):
            self._source.seek(0)
        elif isinstance(self._source, str) and not self._source:
            raise ValueError("Upload a file, or type its path.")
        asked = ("encoding", "sheet", "decimal", "dayfirst")
        encoding, sheet, decimal, dayfirst = (self.controls[name].value for name in asked)
        reader = TableReader.open(self._source, encoding or None, sheet or None, decimal, dayfirst)
        self._reader = reader
        columns = [(name, name) for name in reader.cells]
        self.controls["text"].options = columns
        self.controls["label"].options = [("(pick one)", UNCHOSEN), *columns]
        self.controls["cost"].options = [("(pick one)", UNCHOSEN), *columns, ("(all equal)", None)]
        for role, wanted in (("label", label), ("cost", cost)):
            names = filter(None, [wanted, *(USUAL_NAMES[role] if guess else ())])
            absent = None if wanted is None else UNCHOSEN
            self.controls[role].value = next(filter(None, map(reader.find, names)), absent)

    def _make(self, label: str, cost: str | None, text: Sequence[str] | None) -> None:
        assert self._reader
        self._data = data = dataset_from(self._reader, label, cost, text)
        self.controls["text"].value = data.text
        if len(data) < FEWEST_ROWS:
            raise ValueError(
                f"Only {len(data)} rows have a label and a cost. A comparison needs at least "
                f"{FEWEST_ROWS}, and some hundreds to tell strategies apart."
            )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Move the controls without answering them, then show the outcome and pass it on."""
        self._held, self.problem = True, None
        self.error.value = '<div class="csts-help">Reading…</div>'
        try:
            yield
        except (ValueError, OSError) as problem:
            self.problem = problem
        finally:
            self._held = False
        message = f'<div class="csts-error" role="alert">{escape(self.problem)}</div>'
        self.error.value = message if self.problem else ""
        self.account.value = "" if self.problem else "".join(map(to_html, account(self._data)))
        for listener in self.listeners.values():
            listener()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        if is_static():
            return {"text/html": static_html({"": account(self.data)})}
        return super()._repr_mimebundle_(**options)


def _field(label: str, value: Any, help: str) -> widgets.Text:
    return widgets.Text(str(value or ""), description=label, tooltip=help, continuous_update=False)


def warnings_on(data: Dataset) -> str:
    """The reading's warnings, as markdown."""
    found = data.reading.warnings if data.reading else []
    return "".join(f"> ⚠ **{escape(warning)}**\n\n" for warning in found)


def account(data: Dataset) -> list[Item]:
    """What was read: the rows, the classes, each column, and what was left out and why."""
    reading = data.reading
    assert reading
    counts = pd.Series(data.y).value_counts()
    classes = ", ".join(f"{escape(name)} ({n:,})" for name, n in counts.head(12).items())
    lines = [f"Classes: {classes}{f' and {len(counts) - 12} more' * (len(counts) > 12)}."]
    if reading.rows_left_out:
        reasons = (f"{escape(why)} ({n:,})" for why, n in reading.rows_left_out.items())
        lines.append(f"Rows left out: {'; '.join(reasons)}.")
    lines += map(escape, reading.notes)
    columns = reading.columns.head(MOST_COLUMNS)
    if len(reading.columns) > MOST_COLUMNS:
        columns = pd.concat([columns, reading.columns[MOST_COLUMNS:].query("use != 'feature'")])
        lines.append(f"Of {len(reading.columns):,} columns, the later features are not listed.")
    examples = [_examples(data, name, use) for name, use in columns[["column", "use"]].to_numpy()]
    head = f"**{escape(data.name)}**: {len(data):,} of its {reading.rows:,} rows are used.\n\n"
    text = head + warnings_on(data) + "".join(f"- {line}\n" for line in lines)
    return [text, columns.assign(**{"read as": examples})]


def _examples(data: Dataset, name: str, use: str) -> str:
    """A column's range or first values, by which a reader can spot a misreading."""
    values = {"feature": data.table.get(name), "label": data.y, "cost": data.costs}.get(use)
    if values is None:
        return ""
    values = pd.Series(values).dropna()
    if use != "label" and values.dtype.kind in "iufmM":
        ends = values.min(), values.max()
        shown = (f"{end:,.10g}" if values.dtype.kind in "iuf" else str(end) for end in ends)
        return " to ".join(end.removesuffix(" 00:00:00").removeprefix("0 days ") for end in shown)
    text = ", ".join(map(str, values.unique()[:20]))
    return text if len(text) <= 45 else f"{text[:44]}…"
