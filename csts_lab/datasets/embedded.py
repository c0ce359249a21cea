"""The features of an embedded column, and words for a rule on them."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from csts_lab.datasets.embedding import Embedder

LENGTH = 3.0  # of a typical row's embedding, beside standardised numbers


class EmbeddedColumn:
    """A column's vectors on their principal axes, scaled together.

    Turning the axes changes nothing for a linear model or a distance, but lets a tree, which cuts
    one feature at a time, cut where the items differ most.
    """

    def __init__(self, embedder: Embedder, items: Sequence[str]) -> None:
        self.embedder, self.items = embedder, list(items)
        vectors = self._unit_vectors([item for item in items if item])
        with threadpool_limits(1):  # so that the last bits, which key a stored run, always agree
            self.pca = PCA(svd_solver="full").fit(vectors)
        self.size = int((self.pca.explained_variance_ratio_ > 1e-10).sum())
        self.scale = LENGTH / np.sqrt(self.pca.explained_variance_.sum())

    def _unit_vectors(self, items: Sequence[str]) -> np.ndarray:
        return normalize(self.embedder(items))

    def transform(self, items: Sequence[str]) -> np.ndarray:
        """A row for each item. An empty item lies at the mean."""
        features = np.zeros((len(items), self.size))
        if filled := [row for row, item in enumerate(items) if item]:
            with threadpool_limits(1):
                turned = self.pca.transform(self._unit_vectors([items[row] for row in filled]))
            features[filled] = self.scale * turned[:, : self.size]
        return features

    @cached_property
    def _features(self) -> np.ndarray:
        return self.transform(self.items)

    def describe(self, name: str, axis: int, low: float, high: float) -> str:
        """Word low < axis <= high by an item typical of those rows, and one of the others."""
        features = self._features
        inside = (low < features[:, axis]) & (features[:, axis] <= high)
        if not inside.any():
            return f"{name} is like no item here"
        like = self._typical(inside)
        if inside.all():
            return f"{name} is like {like}"
        return f"{name} is like {like}, not {self._typical(~inside)}"

    def _typical(self, inside: np.ndarray) -> str:
        item = self.items[np.flatnonzero(inside)[typical_row(self._features[inside])]]
        return PurePath(item).name if self.embedder.images else f'"{shorten(item)}"'


def typical_row(X: Any) -> int:
    """The row that points most nearly as the rows' mean does."""
    return int(np.argmax(normalize(X) @ np.asarray(X.mean(axis=0)).ravel()))


def shorten(text: str, width: int = 40) -> str:
    """The start of a text, on one line."""
    lines = textwrap.wrap(" ".join(text.split()), width) or [""]
    return lines[0] + "…" * (len(lines) > 1)
