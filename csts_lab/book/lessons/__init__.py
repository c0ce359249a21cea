"""The figures and panels of notebooks 01 to 06, a module for each, and the look they share."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from csts_lab.views import theme
from csts_lab.views.linked import heading
from csts_lab.views.page import is_static

Part = dict[str, Any]  # a figure, a trace or a piece of layout, as plotly reads it

# Under the axis title, where it can wrap on a narrow page without covering anything.
LEGEND: Part = {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"}
LEGEND["tracegroupgap"] = 0


def opening(before: Any, after: Any) -> Any:
    """A control's first value: the question, or where it cannot be moved (the site) the answer."""
    return after if is_static() else before


def axis(title: str, **options: Any) -> Part:
    return {"title": {"text": title}, **options}


def figure(title: str, data: list[Part], x: Part, y: Part, height: int = 340, **more: Any) -> Part:
    layout = {"title": heading(title), "xaxis": x, "yaxis": y, "height": height, "legend": LEGEND}
    return {"data": data, "layout": layout | more}


def line(x: Any, y: Any, name: str, colour: str = theme.INK, dash: str = "solid") -> Part:
    """A line, which the legend lists if it has a name."""
    style = {"color": colour, "dash": dash, "width": 2}
    shown = {"name": name, "showlegend": bool(name)}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": style, **shown}


def points(x: Any, y: Any, name: str, **marker: Any) -> Part:
    """Markers, which the legend lists if they have a name."""
    shown = {"name": name, "showlegend": bool(name)}
    return {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker, **shown}


def level(y: float, text: str = "", **label: Any) -> Part:
    """A dotted line across a figure, for its layout's `shapes`."""
    words = {"text": text, "textposition": "end", "yanchor": "bottom", "font": {"size": 11}}
    ends = {"xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
    style = {"color": theme.MUTED, "dash": "dot", "width": 1.5}
    return {"type": "line", **ends, "line": style, "label": words | label}


def plus_minus(values: Any, form: str = "+.1f") -> str:
    """The mean of repeats, with half the width of its 95% t interval if there are several."""
    mean, n = format(np.mean(values), form), len(values)
    if n < 2:
        return mean
    half = stdtrit(n - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(n)
    return f"{mean} ± {half:{form.lstrip('+')}}"
