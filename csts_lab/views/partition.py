"""The leaves over the points: as rectangles where that is exact, and otherwise as colours."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from csts_lab.views import theme
from csts_lab.views.linked import BELOW, LEGEND, Trace, box, linked_figure, markers, rings
from csts_lab.views.plane import MOST_POINTS
from csts_lab.views.theme import escape

if TYPE_CHECKING:
    from csts_lab.views.tree import TreeView

# What a partition can be shaded by: (column of `nodes`, words, number format)
SHADES = {
    "probability": ("probability", "selection probability", ".1~%"),
    "cost": ("cost", "estimated cost", ".3~r"),
    "impurity": ("gini", "impurity G", ".2f"),
}
MOST_IN_LEGEND = 4


def partition(view: TreeView, shade: str, t: float, y: Any, height: int) -> dict[str, Any]:
    plane = view.plane
    column, words, form = SHADES[shade]
    values = np.nan_to_num(view.nodes[column].to_numpy()) * view.nodes["leaf"].to_numpy()
    most_impure = 1 - 1 / max(2, len(view.sampler.classes))
    shading = {
        "cmin": 0,
        "cmax": most_impure if shade == "impurity" else values.max() or 1,
        "colorscale": theme.scale(shade, 0.0, 0.5 if plane.exact else 0.4),
        "colorbar": {
            **{"thickness": 8, "outlinewidth": 0, "xpad": 4, "ypad": 0, "tickformat": form},
            "title": {"text": words, "side": "right", "font": {"size": 11}},
            "tickfont": {"size": 10},
        },
    }
    leaves, meta = (_rectangles if plane.exact else _halos)(view, values, shading)
    xaxis, yaxis = (
        {"title": {"text": escape(title)}, "range": ends, "showgrid": False}
        for title, ends in zip(plane.titles, plane.ranges, strict=True)
    )
    layout = {
        "height": height,
        "xaxis": xaxis,
        "yaxis": yaxis | {"showticklabels": plane.columns > 1},
        "margin": {"l": 40, "r": 10, "t": 24, "b": 36},
        "barmode": "overlay",
        "showlegend": True,
        "legend": LEGEND | BELOW | {"itemclick": False, "itemdoubleclick": False},
    }
    title = "The partition" if plane.exact else "A projection, coloured by leaf"
    return linked_figure([leaves, *_points(view, t, y)], title, layout, **meta)


def _rectangles(view: TreeView, values: np.ndarray, shading: Trace) -> tuple[Trace, Trace]:
    """Bars, since one trace of them can have a colour and a hover text for each."""
    boxes, ids = [view.plane.rectangle(bounds) for bounds in view.nodes["bounds"]], view.leaf_ids
    left, right, bottom, top = np.array(boxes)[ids].T
    dirty = view.leaves["dirty"].to_numpy()
    line = {"color": np.where(dirty, theme.DIRTY, theme.MUTED), "width": np.where(dirty, 1.5, 0.7)}
    bars = {"type": "bar", "x": (left + right) / 2, "width": right - left, "showlegend": False}
    bars |= {"base": bottom, "y": top - bottom, **view.hover(ids)}
    bars["marker"] = shading | {"color": values[ids], "line": line}
    return bars, {"outlines": {node: box(*edges) for node, edges in enumerate(boxes)}}


def _halos(view: TreeView, values: np.ndarray, shading: Trace) -> tuple[Trace, Trace]:
    """Each point's glow is its leaf's shade."""
    x, y, leaf_of = (each[view.plane.shown] for each in (view.plane.x, view.plane.y, view.leaf_of))
    halos = markers(x, y, shading | {"color": values[leaf_of].round(6), "size": 12})
    halos |= {"customdata": leaf_of, "meta": "notes", "hoverinfo": "text"}
    members = {leaf: leaf_of == leaf for leaf in view.leaf_ids.tolist()}
    outlines = {leaf: rings(x[rows], y[rows], 5) for leaf, rows in members.items()}
    return halos, {"outlines": outlines, "notes": view.notes}


def _points(view: TreeView, t: float, y: Any) -> list[Trace]:
    plane, classes = view.plane, view.sampler.classes
    answered, codes, _ = view.sampler.known()
    assigned, labels = view.sampler.assigned(t)
    code_of = {label: code for code, label in enumerate(classes)}
    given = np.array([code_of[label] for label in labels.tolist()], int)
    rest = plane.shown.copy()
    rest[answered] = rest[assigned] = False
    shown = plane.shown[answered] | (len(answered) <= MOST_POINTS)

    def dots(rows: np.ndarray, colour: str, **marker: Any) -> Trace:
        tint = colour if plane.exact else [theme.leaf_colour(v) for v in view.leaf_of[rows]]
        return markers(plane.x[rows], plane.y[rows], {"color": tint, **marker})

    def key(name: str, symbol: str, colour: str = theme.MUTED, size: float = 8) -> Trace:
        return markers([None], [None], {"symbol": symbol, "color": colour, "size": size}, name)

    small = 3.5 if len(rest) > 100 else 6
    below, above, keys = [dots(np.flatnonzero(rest), theme.MUTED, size=small)], [], []
    for code, label in enumerate(classes):
        symbol, colour = theme.class_symbol(code), theme.class_colour(code)
        filled, asked = assigned[(given == code) & plane.shown[assigned]], (codes == code) & shown
        rim = {"color": theme.INK, "width": 0.6}
        below.append(dots(filled, colour, symbol=f"{symbol}-open", size=small + 0.5, opacity=0.8))
        above.append(dots(answered[asked], colour, symbol=symbol, size=small + 4, line=rim))
        if len(classes) <= MOST_IN_LEGEND:
            keys.append(key(escape(label), symbol, colour if plane.exact else theme.MUTED))
    keys += [key("answered", "circle"), key("unasked", "circle", size=small)]
    if t > 0:
        keys.append(key("assigned", "circle-open", size=small + 1.5))
    marks = []
    if y is not None:
        wrong = assigned[(np.asarray(y)[assigned] != labels) & plane.shown[assigned]]
        cross = {"symbol": "x-thin-open", "size": 6, "color": theme.WRONG, "line": {"width": 1.6}}
        marks.append(markers(plane.x[wrong], plane.y[wrong], cross, "wrong"))
    ring = {"symbol": "circle-open", "size": 16, "color": theme.INK, "line": {"width": 2}}
    marks.append(markers(plane.x[answered[-1:]], plane.y[answered[-1:]], ring, "latest"))
    return [*below, *above, *keys, *marks]
