"""Notebook 06: the library's tree, with labels assigned by the reader's function."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from csts_core.checks import Label
from csts_core.sampler import label_array
from csts_core.tree_sampler import TreeSampler
from csts_lab.book.lessons.method import Function, Replaced, Result, method_of


class Leaf(NamedTuple):
    """What a reader's `assign` sees of a leaf."""

    G: float
    trusted: bool
    counts: dict[Label, int]  # its answers of each class
    unlabelled: list[int]


def leaves_of(sampler: TreeSampler) -> list[Leaf]:
    """The tree's leaves, as `assign` takes them."""
    nodes, rows = sampler.nodes(), sampler.open_rows()
    leaf_of = sampler.apply(sampler.X)[rows]
    return [
        Leaf(
            leaf.gini,
            leaf.trusted,
            dict(zip(sampler.classes, leaf.counts, strict=True)),
            rows[leaf_of == leaf.Index].tolist(),
        )
        for leaf in nodes[nodes["leaf"]].itertuples()
    ]


def _are_labels(labels: Any, leaves: list[Leaf], _t: float) -> bool:
    rows = set().union(*(leaf.unlabelled for leaf in leaves))
    is_dict = isinstance(labels, dict)
    return is_dict and labels.keys() <= rows and set(labels.values()) <= leaves[0].counts.keys()


def assigning(sampler: TreeSampler, method: Sequence[Function]) -> Any:
    """The sampler, whose `assigned` is the reader's `assign` if `method` holds one."""
    if not method:
        return sampler
    result = Result("a dict from unlabelled rows to their classes", _are_labels)
    assign, leaves = method_of(method, assign=(sampler.assigned, result)).assign, leaves_of(sampler)

    def assigned(t: float) -> tuple[np.ndarray, np.ndarray]:
        labels = assign(leaves, t)
        rows = sorted(labels)
        codes = [sampler.classes.index(labels[row]) for row in rows]
        return np.array(rows, int), label_array(sampler.classes)[np.array(codes, int)]

    return Replaced(sampler, assigned=assigned)
