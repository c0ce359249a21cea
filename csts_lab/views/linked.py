"""Parts shared by the small, linked figures of a tree."""

from typing import Any

Trace = dict[str, Any]
LEGEND = {"orientation": "h", "font": {"size": 11}, "tracegroupgap": 0}
BELOW = {"x": 0, "xref": "container", "y": 0, "yref": "container"}
# Plotly measures no labels on such an axis. The figure's margins must leave them room.
FIXED_AXIS = {"automargin": False, "ticklabeloverflow": "allow", "tickangle": 0}


def heading(text: str) -> dict[str, Any]:
    return {"text": text, "font": {"size": 13, "weight": 600}, "x": 0.01, "xref": "container"}


def caption(text: str, **place: Any) -> dict[str, Any]:
    """An annotation, placed in shares of the plot. As a key, it draws much faster than a legend."""
    style = {"showarrow": False, "font": {"size": 11}, "align": "left"}
    return {"text": text, "xref": "paper", "yref": "paper", **style, **place}


def coloured(text: str, colour: str) -> str:
    return f'<span style="color:{colour}">{text}</span>'


def hover_notes(notes: Any, ids: Any) -> Trace:
    """Makes a trace's points stand for these nodes, and show their notes under the mouse."""
    return {"customdata": ids, "hovertext": notes[ids], "hoverinfo": "text"}


def markers(x: Any, y: Any, marker: Trace, name: str | None = None) -> Trace:
    """Points that are in the legend only if they have a name."""
    trace = {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker}
    return trace | {"hoverinfo": "skip", "name": name or "", "showlegend": name is not None}


def box(left: float, right: float, bottom: float, top: float) -> dict[str, Any]:
    return {"x": [left, right, right, left], "y": [bottom, bottom, top, top]}


def rings(x: Any, y: Any, radius: int) -> dict[str, Any]:
    return {"x": x, "y": y, "ring": radius}


def linked_figure(
    data: list[Trace], title: str, layout: dict[str, Any], **meta: Any
) -> dict[str, Any]:
    """A figure whose traces have node ids as `customdata`.

    While a node is under the mouse in any figure nearby, plot.js draws `outlines[node]` here.
    It gives a trace marked `"meta": "notes"` its hover texts from `notes`, sent once per node.
    """
    shared = {"title": heading(title), "meta": meta, "hoverlabel": {"font": {"size": 11}}}
    return {"data": data, "layout": shared | layout}
