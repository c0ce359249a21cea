"""Bargain hunting alone: it shows how much of a gain needs no thought about labels."""

from typing import Any

import numpy as np

from csts_core.sampler import Sampler
from csts_core.strategies.cost_tree import CostTree


class CheapestSampler(Sampler):
    """Asks for the lowest predicted cost, once it has seen two classes."""

    def __init__(self, X: Any, classes: Any = None, *, random_state: Any = None) -> None:
        super().__init__(X, classes, random_state=random_state)
        self.cost_model = CostTree()

    def choose(self, rows: np.ndarray) -> int:
        if len(np.unique(self.known()[1])) < 2:
            return self.random_row(rows)
        return self.lowest(rows, self.cost_model.predict(self, rows))
