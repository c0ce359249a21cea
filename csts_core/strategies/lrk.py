"""Linear rank combination (Tomanek and Hahn, 2010)."""

from typing import Any

import numpy as np

from ..learner import Learner, entropies
from ..sampler import Sampler
from .cost_tree import CostTree


class RankCombination(Sampler):
    """Asks for the best of 0.5 × rank by entropy + 0.5 × rank by predicted cost."""

    def __init__(
        self, X: Any, classes: Any = None, *, estimator: Any = None, random_state: Any = None
    ) -> None:
        self.learner, self.cost_model = Learner(estimator), CostTree()
        super().__init__(X, classes, random_state=random_state)

    def choose(self, rows: np.ndarray) -> int:
        chances = self.learner.chances(self, rows)
        if chances is None:
            return self._any_open(rows)
        costs = self.cost_model.predict(self, rows)
        return self.lowest(rows, 0.5 * _ranks(-entropies(chances)) + 0.5 * _ranks(costs))


def _ranks(values: np.ndarray) -> np.ndarray:
    """1 for the lowest value. Equal values share the mean of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[which]
