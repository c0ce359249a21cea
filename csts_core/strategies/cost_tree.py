"""The paper's cost model for its baselines: a regression tree on the answered rows."""

from typing import Any, Protocol

import numpy as np

from csts_core.checks import check_costs
from csts_core.sampler import Sampler
from csts_core.strategies.learner import FOLDS, RETUNE
from csts_core.strategies.regression_tree import RegressionTree

DEPTHS = (5, 10, 15, 20, 25)


class CostModel(Protocol):
    def predict(self, sampler: Sampler, rows: np.ndarray) -> np.ndarray:
        """The rows' likely costs, in any one unit, from what the sampler has been told."""


class CostTree:
    """Refitted after every answer. Its depth is tuned whenever the answers grow by a quarter."""

    def __init__(self) -> None:
        self.depth, self._fitted_on, self._tuned_on = DEPTHS[0], 0, 0
        self._tree: RegressionTree | None = None

    def predict(self, sampler: Sampler, rows: np.ndarray) -> np.ndarray:
        answered, _, costs = sampler.known()
        answered, costs = answered[~np.isnan(costs)], costs[~np.isnan(costs)]
        if not costs.any():
            return np.ones(len(rows))
        tree = self._tree = self._tree or RegressionTree(sampler.X)
        if len(costs) != self._fitted_on:
            # As whole numbers, costs add up exactly: their unit cannot decide between tied splits.
            costs = np.round(costs / costs.max() * 2**30)
            if len(costs) >= max(RETUNE * self._tuned_on, FOLDS):
                self.depth, self._tuned_on = _best_depth(tree, answered, costs), len(costs)
            tree.fit(answered, costs, self.depth)
            self._fitted_on = len(costs)
        return tree.predict(rows, self.depth)


class TrueCosts:
    """Every row's real cost. Only an upper bound may use this."""

    def __init__(self, costs: Any, size: int) -> None:
        self.costs = check_costs(costs, size)

    def predict(self, sampler: Sampler, rows: np.ndarray) -> np.ndarray:
        return self.costs[rows]


def above_zero(costs: np.ndarray) -> np.ndarray:
    """Costs to divide by: as in Eq. 6, a 0 counts as the smallest positive one."""
    positive = costs[costs > 0]
    return np.maximum(costs, positive.min()) if len(positive) else np.ones(len(costs))


def _best_depth(tree: RegressionTree, rows: np.ndarray, costs: np.ndarray) -> int:
    """The depth with the least squared error in cross-validation; on a tie, the shallowest."""
    errors = np.zeros(len(DEPTHS))
    for fold in range(FOLDS):
        held = np.arange(len(rows)) % FOLDS == fold
        tree.fit(rows[~held], costs[~held], max(DEPTHS))
        errors += [np.sum((tree.predict(rows[held], d) - costs[held]) ** 2) for d in DEPTHS]
    return DEPTHS[errors.argmin()]
