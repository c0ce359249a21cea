"""A tree grown by the reader's cells, which the figures can draw as they do a `TreeSampler`."""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from csts_core import equations as eq
from csts_core._engine.explaining import Bounds, Describe, condition
from csts_core.checks import Label
from csts_core.reference import Node, PlainTreeSampler
from csts_core.sampler import Sampler
from csts_lab.book.lessons.method import (
    ANYTHING,
    NUMBER,
    TRUTH,
    WEIGHT,
    Function,
    Result,
    method_of,
)

SPLIT = Result("(column, threshold) or None", lambda cut, _: cut is None or np.shape(cut) == (2,))


class Shape(NamedTuple):
    """All that must be kept of a tree to draw it again, given its answers."""

    split: tuple[int, float] | None = None
    dirty: bool = False
    children: tuple["Shape", ...] = ()

    @classmethod
    def of(cls, node: Any) -> "Shape":
        if node.children and node.split is None:
            raise ValueError("a node with children needs the (column, threshold) in `split`")
        return cls(node.split, bool(node.dirty), tuple(map(cls.of, node.children)))


def _is_dirty(node: Node) -> bool:
    node.mark()
    return node.dirty


class CellTree(PlainTreeSampler):
    """The plain tree, with the reader's functions in `method` in place of its own."""

    def __init__(
        self, X: Any, classes: Any, method: Sequence[Function] = (), **settings: Any
    ) -> None:
        self._readers = method
        self.method = own = method_of(
            method,
            score=(Node.score, NUMBER),
            best_split=(Node.best_split, SPLIT),
            is_dirty=(_is_dirty, TRUTH),
            must_rebuild=(lambda dirty, leaves, gamma: dirty > gamma * leaves, TRUTH),
            rebuild=(Node.rebuild, ANYTHING),
            leaf_weight=(eq.leaf_weight, WEIGHT),
        )
        methods = {"score": own.score, "best_split": own.best_split}
        self.node_type: Any = type("Node", (Node,), methods)
        super().__init__(X, classes, **settings)
        self.settings = SimpleNamespace(alpha=self.alpha, beta=self.beta, gamma=self.gamma)
        self._shapes, self._steps = [Shape()], [(0, 1, False, 1)]  # after 0, 1, 2, … answers

    def tell(self, row: int, label: Label, cost: float | None) -> None:
        self._record(row, label, cost)
        self.root.update()
        for node in self.root.walk():
            if row in node.labelled:
                node.dirty = self.method.is_dirty(node)
        dirty, leaves = self.root.dirty_leaves(), len(self.root.leaves())
        if rebuilt := bool(self.method.must_rebuild(dirty, leaves, self.gamma)):
            self.method.rebuild(self.root)
        self._shapes.append(Shape.of(self.root))
        self._steps.append((dirty, leaves, rebuilt, len(self.root.leaves())))

    def _record(self, row: int, label: Label, cost: float | None) -> None:
        Sampler.tell(self, row, label, cost)
        self.codes[row], self.costs[row] = self.classes.index(label), cost

    def restore(self, answers: Any, shape: Shape) -> "CellTree":
        """Take in (row, label, cost) answers, and this shape, with no search for splits."""

        def split(node: Node, shape: Shape) -> None:
            node.split, node.dirty = shape.split, shape.dirty
            node.children = node.cut(*shape.split) if shape.split and shape.children else []
            for child, below in zip(node.children, shape.children, strict=True):
                split(child, below)

        for answer in answers:
            self._record(*answer)
        self.root.update()
        split(self.root, shape)
        return self

    def replay(self, answers: int | None = None) -> "CellTree":
        """The tree as it was after so many answers."""
        rows = self.known()[0][:answers].tolist()
        past = CellTree(self.X, self.classes, self._readers, **vars(self.settings))
        told = [(row, self.classes[self.codes[row]], self.costs[row]) for row in rows]
        past._shapes, past._steps = self._shapes[: len(rows) + 1], self._steps[: len(rows) + 1]
        return past.restore(told, self._shapes[len(rows)])

    def timeline(self) -> pd.DataFrame:
        columns = ["dirty", "leaves", "rebuilt", "leaves_after"]
        return pd.DataFrame(self._steps, columns=columns).rename_axis("query")

    @property
    def rebuilds(self) -> list[int]:
        return [count for count, (_, _, rebuilt, _) in enumerate(self._steps) if rebuilt]

    def _numbered(self) -> dict[Node, int]:
        """Each node's id: parents first, and siblings side by side."""
        nodes = [self.root]
        for node in nodes:
            nodes += node.children
        return {node: number for number, node in enumerate(nodes)}

    def split_scores(self, node: int = 0) -> pd.DataFrame:
        own = list(self._numbered())[node]
        scores = [(*split, own.score(own.cut(*split))) for split in own.candidates()]
        return pd.DataFrame(scores, columns=["column", "threshold", "score"])

    def apply(self, X: Any) -> np.ndarray:
        X, ids = np.asarray(X), self._numbered()
        at = np.zeros(len(X), int)
        for node, number in ids.items():
            if node.split and node.children:
                (column, threshold), here = node.split, at == number
                at[here] = ids[node.children[0]] + (X[here, column] > threshold)
        return at

    def nodes(self, describe: Describe | None = None) -> pd.DataFrame:
        """The table of `TreeSampler.nodes`."""
        describe = describe or (lambda column, low, high: condition(f"x{column}", low, high))
        ids, table = self._numbered(), {}

        def visit(node: Node, bounds: Bounds, depth: int, under_dirty: bool) -> dict[str, Any]:
            column, threshold = node.split if node.split and node.children else (-1, math.nan)
            low, high = bounds.get(column, (-math.inf, math.inf))
            dirty, n = under_dirty or node.dirty, len(node.labelled)
            below = [
                visit(child, bounds | {column: ends}, depth + 1, dirty)
                for child, ends in zip(
                    node.children, [(low, threshold), (threshold, high)], strict=False
                )
            ]
            cost, unlabelled = node.costs.mean() if n else math.nan, len(node.rows) - n
            weight = sum(child["weight"] for child in below)
            if unlabelled and not below:
                weight = self.method.leaf_weight(node.G, unlabelled, cost if cost > 0 else 1.0)
            left, right = [ids[child] for child in node.children] or (-1, -1)
            rule = " and ".join(describe(j, *ends) for j, ends in bounds.items())
            table[ids[node]] = row = {
                **{"parent": ids[node.parent] if node.parent else -1, "left": left, "right": right},
                **{"depth": depth, "leaf": not below, "column": column, "threshold": threshold},
                **{"size": len(node.rows), "labelled": n, "open": unlabelled, "delta": node.delta},
                **{"trusted": node.trusted, "f_tilde": tuple(node.f_tilde), "gini": node.G},
                **{"variance": node.V, "metric": node.M, "cost": cost, "weight": weight},
                **{"flagged": node.dirty, "dirty": dirty, "bounds": bounds},
                "counts": tuple(round(f * n) for f in node.f_hat.tolist()),
                "majority": self.classes[node.f_hat.argmax()] if n else None,
                "rule": rule or "all rows",
            }
            return row

        total = visit(self.root, {}, 0, False)["weight"] or 1
        nodes = pd.DataFrame([row for _, row in sorted(table.items())]).rename_axis("node")
        return nodes.assign(probability=nodes["weight"] / total)
