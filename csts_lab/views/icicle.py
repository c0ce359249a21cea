"""A tree as nested boxes, each worded in the table's own names and units."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from csts_lab.datasets.dataset import Dataset
from csts_lab.views import theme
from csts_lab.views.theme import escape

DEPTH_SHOWN = 5


def icicle(
    nodes: pd.DataFrame,
    data: Dataset,
    classes: Sequence[Any],
    word_cost: Callable[[float], str],
    title: str = "The tree",
) -> dict[str, Any]:
    """The top of `TreeSampler.nodes`, root on the left. A box is as tall as its share of rows.

    Only the rules that are drawn get worded, from `bounds`, so `nodes` needs no `describe`.
    """
    colours = {label: theme.class_colour(i) for i, label in enumerate(classes)}
    shown = nodes[(nodes["depth"] <= DEPTH_SHOWN) & (nodes["size"] >= len(data) / 200)]
    labels, notes, fills = [], [], []
    describe = cache(data.describe)  # a node repeats its parent's conditions
    for node in shown.itertuples():
        column = nodes.at[node.parent, "column"] if node.Index else 0
        conditions = [describe(j, *ends) for j, ends in node.bounds.items()] or ["all rows"]
        words = describe(column, *node.bounds[column]) if node.Index else conditions[0]
        cost = "no cost yet" if np.isnan(node.cost) else word_cost(node.cost)
        share = max(node.counts) / max(node.labelled, 1)
        most = f"{share:.0%} {escape(node.majority)}" if node.labelled else "no labels"
        labels.append(f"<b>{escape(words)}</b><br>{most}<br>{cost}")
        rule = "<br>and ".join(map(escape, conditions))
        counts = f"{node.labelled:,} of {node.size:,} rows labelled"
        notes.append(f"<b>{rule}</b><br>{counts}: {most}<br>{cost}")
        fills.append(theme.translucent(colours.get(node.majority, theme.MUTED), 0.1 + share**2 / 2))
    trace = {
        **{"type": "icicle", "branchvalues": "total", "sort": False, "hoverinfo": "text"},
        **{"ids": list(map(str, shown.index)), "labels": labels, "hovertext": notes},
        "parents": ["" if parent < 0 else str(parent) for parent in shown["parent"]],
        "values": shown["size"].tolist(),
        "marker": {"colors": fills, "line": {"color": theme.PAPER, "width": 2}},
        "textfont": {"color": theme.INK, "size": 12},
        "leaf": {"opacity": 1},
        "pathbar": {"visible": False},
    }
    leaves = int(nodes["leaf"].sum())
    title += f": {leaves:,} {'leaf' if leaves == 1 else 'leaves'}"
    title += " (its top is shown)" * (len(shown) < len(nodes))
    layout = {
        "title": {"text": title},
        "height": 340,
        "margin": {"l": 0, "r": 0, "t": 28, "b": 4},
        "uniformtext": {"minsize": 9, "mode": "hide"},
    }
    return {"data": [trace], "layout": layout}
