"""A panel with no kernel: its controls step through frames that were drawn beforehand."""

import itertools
import math
from typing import Any

import ipywidgets as widgets

from csts_lab.views.controls import Stepper
from csts_lab.views.theme import escape

FRAMES = 40  # the most that one control gets, and the most for every combination to be stored

Position = tuple[int, ...]  # for each control, an index into its stops


def stops(control: widgets.Widget, alone: bool) -> list[Any]:
    """The values at which a control's frames are drawn. Its present value is one of them."""
    if isinstance(control, widgets.Checkbox):
        return [False, True]
    if hasattr(control, "options"):
        return [option[1] if isinstance(option, tuple) else option for option in control.options]
    if isinstance(control, Stepper):
        step, most = 1, FRAMES
    else:  # a slider that waits to be let go is a slow one
        step, most = control.step, 5 if not control.continuous_update else 21 if alone else 11
    steps = round((control.max - control.min) / step)
    stride = max(1, math.ceil(steps / (min(most, FRAMES) - 1)))
    values = [control.min + step * k for k in range(0, steps, stride)]
    return sorted({tidy(value) for value in (*values, control.max, control.value)})


def positions(counts: list[int], opening: Position, together: list[int]) -> list[Position]:
    """Every combination if they are few. Otherwise each control alone, and these `together`."""
    everything = range(len(counts))
    groups = [everything] if math.prod(counts) <= FRAMES else [together, *zip(everything)]
    moved = (
        itertools.product(*(range(counts[i]) if i in group else [opening[i]] for i in everything))
        for group in groups
    )
    return list(dict.fromkeys(itertools.chain([opening], *moved)))


def offers(control: widgets.Widget, value: Any) -> bool:
    """False if a picker has lost this choice, as when its options follow another control."""
    return not hasattr(control, "options") or value in stops(control, alone=False)


def label(control: widgets.Widget) -> str:
    value = getattr(control, "label", control.value)
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def control_html(control: widgets.Widget, values: list[Any]) -> str:
    """The HTML input that stands in for a control. static.js gives it its value."""
    if isinstance(control, widgets.Checkbox):
        field = '<input type="checkbox">'
    elif hasattr(control, "options"):
        names = (o[0] if isinstance(o, tuple) else o for o in control.options)
        field = f"<select>{''.join(f'<option>{escape(name)}</option>' for name in names)}</select>"
    else:
        field = f'<input type="range" max="{len(values) - 1}"><output></output>'
    play = "<button>Play</button>" if isinstance(control, Stepper) else ""
    return (
        f'<div class="csts-stored">{play}<label><b>{escape(control.description)}</b>{field}</label>'
        f'<div class="csts-help">{escape(control.tooltip or "")}</div></div>'
    )


def tidy(value: Any) -> Any:
    """A browser reports 0.15 as 0.15000000000000002, even for a slider that no one has moved."""
    return float(f"{value:.12g}") if isinstance(value, float) else value
