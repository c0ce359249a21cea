"""The figures and panels of notebooks 01 to 06, a module for each, and the look they share."""

from typing import Any

from csts_lab.study.statistics import plus_minus as plus_minus
from csts_lab.views import theme
from csts_lab.views.linked import heading

Part = dict[str, Any]  # a figure, a trace or a piece of layout, as plotly reads it

# Under the axis title, where it can wrap on a narrow page without covering anything.
LEGEND: Part = {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"}
LEGEND["tracegroupgap"] = 0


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
