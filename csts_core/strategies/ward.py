"""A bottom-up Ward tree over a pool, or over a summary of a large one."""

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from sklearn import config_context
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_chunked

from csts_core.checks import Matrix

MAX_EXACT = 8_000  # Ward's method keeps every pair's distance: 0.5 GiB at this size
SUMMARY = 4_000


class WardTree:
    """Clusters numbered as scipy does: the tips first, the root last.

    Up to MAX_EXACT rows, each row is a tip. Above that, the tips are a random SUMMARY rows, and
    every other row joins its nearest tip.
    """

    def __init__(self, X: Matrix) -> None:
        self.tip_of = np.arange(X.shape[0])
        if X.shape[0] > MAX_EXACT:
            tips = X[np.random.default_rng(0).choice(X.shape[0], SUMMARY, replace=False)]
            with config_context(working_memory=128):
                self.tip_of, X = pairwise_distances_argmin(X, tips), tips
        count = X.shape[0]
        merges = hierarchy.ward(_distances(X))[:, :2].astype(int).tolist() if count > 1 else []
        self.children: list[list[int]] = [[]] * count + merges
        self.parent = np.full(2 * count - 1, -1)
        self.size = np.bincount(self.tip_of, minlength=2 * count - 1)
        for v, pair in enumerate(merges, count):
            self.parent[pair], self.size[v] = v, self.size[pair].sum()
        self._start = np.zeros(2 * count - 1, int)  # each cluster is one slice of `_order`
        for v in range(2 * count - 2, count - 1, -1):
            left, right = self.children[v]
            self._start[left], self._start[right] = self._start[v], self._start[v] + self.size[left]
        self._order = np.argsort(self._start[self.tip_of], kind="stable")

    def rows(self, cluster: int) -> np.ndarray:
        return self._order[self._start[cluster] :][: self.size[cluster]]

    def path(self, row: int) -> list[int]:
        """The clusters that hold a row, from its tip to the root."""
        path = [self.tip_of.item(row)]
        while (parent := self.parent.item(path[-1])) >= 0:
            path.append(parent)
        return path


def _distances(X: Matrix) -> np.ndarray:
    if not sparse.issparse(X):
        return pdist(X)
    rows = (row for chunk in pairwise_distances_chunked(X, working_memory=64) for row in chunk)
    return np.concatenate([row[i + 1 :].copy() for i, row in enumerate(rows)])
