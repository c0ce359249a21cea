"""Cheapest first: it shows how much of a gain comes from cost alone."""

from typing import Any

import numpy as np

from csts_core.sampler import Sampler
from csts_core.strategies.cost_model import check_cost_model
from csts_core.strategies.cost_tree import CostTree


class CheapestSampler(Sampler):
    """Asks for the lowest predicted cost, once it has seen two classes.

    `cost_model` is as in `ReturnOnInvestment`; the other arguments are `Sampler`'s.

    >>> CheapestSampler([[0], [1], [9]], random_state=0).ask()
    array([1])
    """

    def __init__(
        self, X: Any, classes: Any = None, *, cost_model: Any = None, random_state: Any = None
    ) -> None:
        super().__init__(X, classes, random_state=random_state)
        self.cost_model = CostTree() if cost_model is None else check_cost_model(cost_model, self.X)

    def choose(self, rows: np.ndarray) -> int:
        if len(np.unique(self.known()[1])) < 2:
            return self.random_row(rows)
        return self.lowest(rows, self.cost_model.predict(self, rows))
