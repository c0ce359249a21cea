"""Pictures of one tree: its partition, its diagram and its leaves. Hovering links them."""

from typing import Any

import numpy as np
import pandas as pd

from csts_core.tree_sampler import TreeSampler
from csts_lab.views import theme
from csts_lab.views.linked import LEGEND, Trace, box, linked_figure, markers, rings
from csts_lab.views.partition import partition
from csts_lab.views.plane import Plane
from csts_lab.views.theme import escape


class TreeView:
    """The figures of a sampler as it stands. Make `plane` once for a pool, and reuse it."""

    def __init__(self, sampler: TreeSampler, plane: Plane | None = None) -> None:
        self.sampler, self.plane = sampler, plane or Plane(sampler.X)
        self.nodes = sampler.nodes(self.plane.describe)
        self._rows = list(self.nodes.itertuples())
        self.notes = np.array([self._note(node) for node in self._rows], dtype=object)
        self._below = self._leaves_below()
        self.leaves = self.nodes.iloc[self._below[0]]  # from left to right
        self.leaf_ids = self.leaves.index.to_numpy()
        self.leaf_of = sampler.apply(sampler.X)

    def partition(
        self, shade: str = "probability", t: float = 0.0, y: Any = None, height: int = 420
    ) -> dict[str, Any]:
        """The leaves over the points. With the true labels `y`, wrong assigned ones are marked."""
        return partition(self, shade, t, y, height)

    def diagram(self, height: int = 300) -> dict[str, Any]:
        """The tree, root on top. A leaf has its majority's colour; dirty nodes have a ring."""
        nodes, count = self.nodes, len(self.leaf_ids)
        x = np.zeros(len(nodes))
        x[self.leaf_ids] = np.arange(count)
        for node in reversed(self._rows):
            if not node.leaf:
                x[node.Index] = (x[node.left] + x[node.right]) / 2
        depth, parents = nodes["depth"].to_numpy(), nodes["parent"].to_numpy()[1:]
        gaps = [None] * len(parents)
        edges = {
            "x": np.c_[x[parents], x[1:], x[1:], gaps].ravel(),
            "y": np.c_[depth[parents], depth[parents], depth[1:], gaps].ravel(),
            "line": {"color": theme.MUTED, "width": 1},
        }
        size = float(np.clip(220 / count, 5, 13))
        marker = {
            "color": [self._colour(node) if node.leaf else theme.MUTED for node in self._rows],
            "symbol": [self._symbol(node) for node in self._rows],
            "size": np.where(nodes["leaf"], size, min(size, 7)),
            "opacity": 1,
            "line": {"width": 0},
        }
        labels = [
            escape(self.plane.describe(node.column, -np.inf, node.threshold))
            if not node.leaf and (node.depth == 0 or count <= 3)
            else ""
            for node in self._rows
        ]
        data = [{"type": "scatter", "mode": "lines", "hoverinfo": "skip", "showlegend": False}]
        data[0] |= edges
        flagged, dirty = nodes["flagged"].to_numpy(), nodes["dirty"].to_numpy()
        for which, width in [(flagged, 2.5), (dirty & ~flagged, 1)]:  # thin: dirty from above
            ring = {"symbol": "circle-open", "color": theme.DIRTY, "size": size + 6}
            data.append(markers(x[which], depth[which], ring | {"line": {"width": width}}))
        data.append(
            markers(x, depth, marker)
            | self.hover(nodes.index.to_numpy())
            | {"mode": "markers+text", "text": labels, "textposition": "top center"}
            | {"textfont": {"size": 10}, "cliponaxis": False}
        )
        deepest = max(int(depth.max()), 1)
        layout = {
            "height": height,
            "xaxis": {"visible": False, "range": [-0.5 - count / 40, count - 0.5 + count / 40]},
            "yaxis": {
                "title": {"text": "depth"},
                "range": [deepest * 1.08, -deepest * 0.14],
                "dtick": 1 + deepest // 6,
                "showgrid": False,
            },
            "margin": {"l": 40, "r": 6, "t": 24, "b": 22},
            "showlegend": False,
            "annotations": [self._dirt()],
        }
        outlines = {v: rings([x[v]], [depth[v]], 11) for v in range(len(nodes))}
        title = f"The tree: {count} {'leaf' if count == 1 else 'leaves'}"
        return linked_figure(data, title, layout, outlines=outlines)

    def true_costs(self, costs: Any) -> pd.Series:
        """Each leaf's mean cost over all its rows, which the sampler cannot know."""
        totals = np.bincount(self.leaf_of, costs, len(self.nodes))[self.leaf_ids]
        return totals / self.leaves["size"]

    def leaf_bars(self, costs: Any = None, height: int = 300) -> dict[str, Any]:
        """Each leaf's probability, over its estimated cost and the true mean of `costs`."""
        places = np.arange(len(self.leaf_ids))
        chances = self.leaves["probability"].to_numpy()
        bars = {"type": "bar", "x": places, **self.hover(self.leaf_ids)}
        cost_bars = {"y": self.leaves["cost"].to_numpy(), "yaxis": "y2", "name": "estimated"}
        data = [
            bars | {"y": chances, "marker": {"color": theme.QUANTITIES["probability"]}},
            bars | cost_bars | {"marker": {"color": theme.QUANTITIES["cost"]}},
        ]
        data[0]["showlegend"] = False
        if costs is not None:
            size = float(np.clip(200 / len(places), 3, 14))
            dash = {"symbol": "line-ew-open", "color": theme.INK, "size": size}
            true = self.true_costs(costs).to_numpy()
            marks = markers(places, true, dash | {"line": {"width": 2}}, "true mean")
            data.append(marks | {"yaxis": "y2"})
        every = slice(None, None, 1 + len(places) // 13)
        top = 1.1 * chances.max() or 1
        layout = {
            "height": height,
            "xaxis": {
                "title": {"text": "leaf, in the tree's order"},
                "anchor": "y2",
                "range": [-0.7, len(places) - 0.3],
                "tickvals": places[every],
                "ticktext": self.leaf_ids[every],
                "tickfont": {"size": 10},
                "tickangle": 0,
            },
            "yaxis": {"title": {"text": "probability"}, "domain": [0.58, 1], "range": [0, top]}
            | {"tickformat": ".1~%", "nticks": 3},
            "yaxis2": {"title": {"text": "cost"}, "domain": [0, 0.42], "nticks": 3}
            | {"rangemode": "tozero"},
            "margin": {"l": 40, "r": 6, "t": 24, "b": 36},
            "legend": LEGEND | {"x": 1, "xanchor": "right", "y": 0.49, "yanchor": "middle"},
        }
        place = dict(zip(self.leaf_ids.tolist(), places.tolist(), strict=True))
        outlines = {
            v: box(place[leaves[0]] - 0.5, place[leaves[-1]] + 0.5, 0, top)
            for v, leaves in enumerate(self._below)
        }
        return linked_figure(data, "Where the next query goes", layout, outlines=outlines)

    def _dirt(self) -> dict[str, Any]:
        gamma, dirty = self.sampler.settings.gamma, self.leaves["dirty"]
        text = (
            f'<span style="color:{theme.DIRTY}"><b>◯</b></span> {dirty.sum()} dirty; '
            f"rebuilds above γ × {len(dirty)} = {gamma * len(dirty):.4g}"
        )
        place = {"xref": "paper", "yref": "paper", "x": 0.5, "y": 0, "yanchor": "top"}
        return {"text": text, "showarrow": False, "font": {"size": 11}, **place}

    def _leaves_below(self) -> list[list[int]]:
        below = [[v] for v in range(len(self._rows))]
        for node in reversed(self._rows):
            if not node.leaf:
                below[node.Index] = below[node.left] + below[node.right]
        return below

    def _note(self, node: Any) -> str:
        """A node's rule, and its values of Eqs. 1 to 6."""
        shares = ", ".join(f"{share:.2f}" for share in node.f_tilde[:5])
        lines = [
            f"<b>{'Leaf' if node.leaf else 'Node'} {node.Index}</b>{' (dirty)' * node.dirty}: "
            f"{node.labelled} of {node.size} rows labelled",
            escape(node.rule).replace(" and ", "<br>and "),
            f"Eq. 1  Δ̂ = {node.delta:.3f}, {'trusted' if node.trusted else 'not trusted'}",
            f"Eq. 2  f̃ = ({shares}{', …' * (len(node.f_tilde) > 5)})",
            f"Eq. 3  G = {node.gini:.3f}",
            f"Eq. 4  V = {node.variance:.3f}",
            f"Eq. 5  M = {node.metric:.3f}",
            f"Eq. 6  p = {node.probability:.1%}, at mean cost {node.cost:.3g}",
        ]
        return "<br>".join(lines).replace("= inf", "= ∞").replace("cost nan", "cost unknown")

    def hover(self, ids: np.ndarray) -> Trace:
        return {"customdata": ids, "hovertext": self.notes[ids], "hoverinfo": "text"}

    def _colour(self, leaf: Any) -> str:
        if not self.plane.exact:
            return theme.leaf_colour(leaf.Index)
        return theme.class_colour(int(np.argmax(leaf.counts))) if leaf.labelled else theme.MUTED

    def _symbol(self, node: Any) -> str:
        if not (node.leaf and node.labelled):
            return "circle"
        return theme.class_symbol(int(np.argmax(node.counts)))
