"""The labelling widget: a `Desk` with buttons, keys, a clock and the live tree."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
import traitlets
from IPython import get_ipython
from IPython.display import display as ipython_display
from ipywidgets.widgets.interaction import show_inline_matplotlib_plots

from csts_core.checks import check_positive
from csts_core.tree_sampler import TreeSampler
from csts_lab.labelling.desk import IDLE_SECONDS, Desk
from csts_lab.views import theme
from csts_lab.views.controls import standard
from csts_lab.views.figure import Carried, LiveFigure, asset, to_json
from csts_lab.views.icicle import icicle
from csts_lab.views.page import is_static, static_html, to_html
from csts_lab.views.panel import Panel
from csts_lab.views.theme import escape

MORE_MINUTES = 5


def is_headless() -> bool:
    """Whether a program such as papermill is running the notebook, and no person."""
    kernel = getattr(get_ipython(), "kernel", None)
    takes_input = kernel is not None and kernel.get_parent()["content"].get("allow_stdin")
    return not takes_input and not os.environ.get("SERVER_SOFTWARE", "").startswith("voila")


class Front(Carried):
    """The item and its buttons. Timing is done here, so that no delay on the way counts."""

    _esm = asset("clock.js") + asset("desk.js")
    _css = asset("desk.css")
    state = traitlets.Dict()
    idle_seconds = traitlets.Float().tag(sync=True)

    def __init__(self, idle_seconds: float) -> None:
        super().__init__("{}", idle_seconds=idle_seconds)

    @traitlets.observe("state")
    def _send_state(self, _change: object) -> None:
        self._carrier.value = to_json(self.state)


class DeskWidget(widgets.VBox):
    """`display(row)` may draw an item itself, from its row of the table, or return what to show."""

    def __init__(
        self,
        desk: Desk,
        display: Callable[[pd.Series], Any] | None = None,
        idle_seconds: float = IDLE_SECONDS,
    ) -> None:
        self.desk, self._display, self._turn = desk, display, 0
        self._drawn: int | None = None
        self.front = Front(idle_seconds=check_positive("idle_seconds", idle_seconds))
        self.own = widgets.Output().add_class("csts-desk-own")
        self.estimate, self.tree = widgets.HTML(), LiveFigure()
        super().__init__([self.front, self.own, self.estimate, self.tree])
        self.add_class("csts-desk").add_class("csts-panel")
        if display:
            self.add_class("csts-desk-drawn")
        self.front.on_msg(lambda _widget, request, _buffers: self.handle(request))
        self.refresh()

    def handle(self, request: dict[str, Any]) -> None:
        """Do what the browser asks, unless it was looking at an earlier turn."""
        error = ""
        try:
            if request["turn"] == self._turn:
                self._act(request)
        except (ValueError, OSError) as refusal:
            error = f"Not recorded: {refusal}"
        finally:
            self.refresh(error)

    def refresh(self, error: str = "") -> None:
        """Show the desk as it stands: the item first, since the annotator waits for that."""
        self._turn += 1
        try:
            row = self.desk.row
        except (ValueError, OSError) as refusal:  # a full disk, say: a key press tries again
            stale = self._state(self.front.state.get("row"))
            self.front.state = stale | {"turn": -self._turn, "error": f"No next item: {refusal}"}
            return
        error = self._draw_own(row) or error
        self.front.state = self._state(row) | {"turn": self._turn, "error": error}
        nodes = self.desk.nodes()
        self.estimate.value = to_html(estimate(self.desk, nodes))
        self.tree.figure = tree_figure(self.desk, nodes)

    def _act(self, request: dict[str, Any]) -> None:
        desk, action = self.desk, request["action"]
        if action in ("answer", "skip") and desk.row != self.front.state["row"]:
            raise ValueError("that item was dealt with elsewhere.")
        if action == "answer":
            desk.answer(desk.session.classes[request["index"]], request["seconds"])
        elif action == "skip":
            desk.skip(request["seconds"])
        elif action == "undo":
            desk.undo()
        elif action == "add_class":
            desk.add_class(request["name"])
        elif action == "extend":
            desk.minutes = max(desk.minutes, desk.session.spent // 60) + MORE_MINUTES

    def _state(self, row: int | None) -> dict[str, Any]:
        desk, session = self.desk, self.desk.session
        cells = {} if row is None or self._display else desk.item(row, as_written=True)
        shown = [(str(name), _as_typed(cell)) for name, cell in cells.items()]
        answered = len(session.known()[0]) - len(session.given)
        last = session.last
        return {
            "row": row,
            "texts": [item for item in shown if item[0] in desk.data.text],
            "fields": [item for item in shown if item[0] not in desk.data.text],
            "classes": [(str(y), theme.class_colour(i)) for i, y in enumerate(session.classes)],
            "share": min(1, session.spent / 60 / desk.minutes),
            "spent": f"{_clock(session.spent)} of {_clock(60 * desk.minutes)} · "
            f"{answered:,} answered · {len(session.skipped):,} skipped",
            "over": desk.is_over_budget,
            "extension": f"{MORE_MINUTES} more minutes",
            "last": f"Last: {last.get('label', 'skipped')}, {last['cost'] or 0:.1f} s"
            if last
            else "",
        }

    def _draw_own(self, row: int | None) -> str:
        """Run the user's display function, and return its error, if any."""
        if self._display is None or row is None or row == self._drawn:
            return ""
        self._drawn = row
        with self.own:  # which would swallow the error
            self.own.clear_output(wait=True)
            try:
                drawn = self._display(self.desk.item(row))
                show_inline_matplotlib_plots()
            except Exception as error:
                self.own.clear_output()
                return f"The display function failed on row {row}: {error!r}"
            if drawn is not None:
                print(drawn) if isinstance(drawn, str) else ipython_display(drawn)
        return ""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        if not is_static():
            return super()._repr_mimebundle_(**options)
        state = self.front.state
        items = [
            "*In a live notebook, here are the item, a button for each class and the clock.*",
            f"**{state['spent']}.** Next item:",
            pd.DataFrame([dict(state["texts"] + state["fields"])]),
            estimate(self.desk, self.desk.nodes()),
            self.tree.figure,
        ]
        return {"text/html": static_html({"": items})}


def estimate(desk: Desk, nodes: pd.DataFrame) -> str:
    left, seconds = int(nodes["waiting"].sum()), desk.rest(nodes)
    if not left:
        return "No row is left to label."
    if np.isnan(seconds):
        return f"Rows left: {left:,}. Your first answer gives an estimate of their cost."
    amount, unit = (seconds / 3600, "hours") if seconds > 7200 else (seconds / 60, "minutes")
    return (
        f"Rows left: {left:,}. At each leaf's pace so far, **about {amount:,.1f} {unit}** of work."
    )


def tree_figure(desk: Desk, nodes: pd.DataFrame) -> dict[str, Any]:
    whose = "The tree" if isinstance(desk.session.sampler, TreeSampler) else "A tree of the answers"
    return icicle(nodes, desk.data, desk.session.classes, "{:.1f} s each".format, whose)


class Finish(widgets.VBox):
    """Fits the model and saves the table beside the log, again at the press of a button."""

    def __init__(self, desk: Desk, t: float) -> None:
        self.desk = desk
        self.panel = Panel(self._draw, t=standard("t", t, continuous_update=False))
        self.button = widgets.Button(description="Fit and save", button_style="primary")
        self.button.on_click(self.panel.refresh)
        super().__init__([self.button, self.panel])

    def _draw(self, t: float) -> list[Any]:
        self.result = result = self.desk.finish(t)
        if result.model is None:
            return ["There are no labels yet. Answer a few items, then press the button.", ""]
        learnt = int((result.table["label_source"] != "predicted").sum())
        said = f"The model learnt from {learnt:,} rows and predicts {len(result.table) - learnt:,}."
        if self.desk.is_kept and self.desk.session.last:
            result.save(path := export_path(self.desk.session.path))
            said += f" The table is saved beside the log, as **{escape(path.name)}**."
        return [said, result.counts]

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        if is_static():
            return self.panel._repr_mimebundle_(**options)
        return super()._repr_mimebundle_(**options)


def export_path(log: Path) -> Path:
    return log.with_name(f"{log.stem.removesuffix('.answers')}.labelled.csv")


def _as_typed(cell: Any) -> str:
    if np.ndim(cell) == 0 and pd.isna(cell):
        return ""
    if isinstance(cell, float | pd.Timestamp):  # a column with gaps holds 3 as 3.0
        return str(cell).removesuffix(".0").removesuffix(" 00:00:00")
    return str(cell)


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))
