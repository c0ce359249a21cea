"""Controls, and a function that draws what they mean."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets
import numpy as np

from csts_lab.views.controls import Stepper, control_grid
from csts_lab.views.figure import LiveFigure
from csts_lab.views.page import Item, flatten, is_static, static_html, to_html, to_widget
from csts_lab.views.theme import escape

STATIC_FRAMES = 40


class Panel(widgets.VBox):
    """Calls `draw(**values)` whenever a control changes, and shows what it returns.

    `draw` returns an item or a list of items (see `page`), of the same kinds each time.
    """

    def __init__(self, draw: Callable[..., Any], /, **controls: widgets.Widget) -> None:
        self.draw, self.controls = draw, controls
        self.error = widgets.HTML()
        self._held = False
        self.items = self._draw()
        views = [to_widget(item) for item in self.items]
        self._slots = [slot for view in views for slot in _slots(view)]
        self.figures = [slot for slot in self._slots if isinstance(slot, LiveFigure)]
        super().__init__([control_grid(controls.values()), self.error, *views])
        self.add_class("csts-panel")
        # Plain `observe`, since `interact` and `Output` would hide errors from papermill.
        for control in controls.values():
            control.observe(self._moved, "value")

    @property
    def values(self) -> dict[str, Any]:
        return {name: _tidy(control.value) for name, control in self.controls.items()}

    @property
    def text(self) -> str:
        """The markdown now on show."""
        return "\n".join(item for item in flatten(self.items) if isinstance(item, str))

    def set(self, **values: Any) -> None:
        """Move several controls, and draw once."""
        with self._hold():
            for name, value in values.items():
                self.controls[name].value = value
        self.refresh()

    def _moved(self, change: Any) -> None:
        if not isinstance(change.new, float) or _tidy(change.new) != _tidy(change.old):
            self.refresh()

    def refresh(self, _change: object = None) -> None:
        if self._held:
            return
        with self.reporting(), self._hold():
            self.items = self._draw()
            for slot, item in zip(self._slots, flatten(self.items), strict=True):
                if isinstance(slot, LiveFigure):
                    slot.figure = item
                else:
                    slot.value = to_html(item)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show an error to the reader, who would not see it otherwise, and raise it too."""
        self.error.value = ""
        try:
            yield
        except Exception as error:
            message = escape(f"{type(error).__name__}: {error}")
            self.error.value = f'<div class="csts-error" role="alert">{message}</div>'
            raise

    def on_click(self, callback: Callable[[dict[str, Any]], object], figure: int = 0) -> None:
        """Call back with the point clicked in one of the figures, then draw again."""

        def clicked(point: dict[str, Any]) -> None:
            with self.reporting():
                callback(point)
            self.refresh()

        self.figures[figure].on("click", clicked)

    @contextmanager
    def _hold(self) -> Iterator[None]:
        """Let controls move without drawing, as when `draw` itself sets a stepper's `max`."""
        self._held = True
        try:
            yield
        finally:
            self._held = False

    def _draw(self, **changes: Any) -> list[Item]:
        items = self.draw(**self.values | changes)
        return items if isinstance(items, list) else [items]

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        if is_static():
            return {"text/html": self._static_html()}
        return super()._repr_mimebundle_(**options)

    def _static_html(self) -> str:
        """The panel as it stands. A stepper still plays, through frames drawn now."""
        frames, player, fixed = {"": self.items}, "", []
        for name, control in self.controls.items():
            label = escape(control.description)
            if not isinstance(control, Stepper) or player:
                fixed.append(f"{label} = {escape(getattr(control, 'label', control.value))}")
                continue
            spaced = np.linspace(control.min, control.max, STATIC_FRAMES).round().astype(int)
            steps = sorted({*spaced.tolist(), control.value})
            frames = {str(step): self._draw(**{name: step}) for step in steps}
            player = (
                f'<p><button>Play</button> <label>{label} <input type="range" style="width:50%" '
                f'max="{len(steps) - 1}" value="{steps.index(control.value)}"></label> '
                "<output></output></p>"
            )
        note = f"Drawn with {', '.join(fixed)}. Run the notebook to change that." if fixed else ""
        page = static_html(frames, f'<p class="csts-help">{note}</p>{player}')
        return f'<div class="{" ".join(self._dom_classes)}">{page}</div>'


def _tidy(value: Any) -> Any:
    """A browser reports 0.15 as 0.15000000000000002, even for a slider that no one has moved."""
    return float(f"{value:.12g}") if isinstance(value, float) else value


def _slots(view: widgets.Widget) -> list[widgets.Widget]:
    if not isinstance(view, widgets.Box):
        return [view]
    return [slot for child in view.children for slot in _slots(child)]
