"""The paper's cost model for its baselines: a regression tree on the answered rows."""

from typing import Any, Protocol

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from ..checks import Matrix, check_costs
from ..learner import FOLDS, RETUNE
from ..sampler import Sampler

DEPTHS = (5, 10, 15, 20, 25)


class CostModel(Protocol):
    def predict(self, sampler: Sampler, rows: np.ndarray) -> np.ndarray:
        """The rows' likely costs, in any one unit, from what the sampler has been told."""


class CostTree:
    """Refitted after every answer. Its depth is tuned whenever the answers grow by a quarter."""

    def __init__(self) -> None:
        self.depth, self._fitted_on, self._tuned_on = DEPTHS[0], 0, 0
        self._X: Matrix = None
        self._predicted = np.empty(0)

    def predict(self, sampler: Sampler, rows: np.ndarray) -> np.ndarray:
        answered, _, costs = sampler.known()
        answered, costs = answered[~np.isnan(costs)], costs[~np.isnan(costs)]
        if not costs.any():
            return np.ones(len(rows))
        if self._X is None:
            self._X = sampler.X.astype(np.float32)
        if len(costs) != self._fitted_on:
            # As whole numbers, costs add up exactly: their unit cannot decide between tied splits.
            X, costs = self._X[answered], np.round(costs / costs.max() * 2**30)
            if len(costs) >= max(RETUNE * self._tuned_on, FOLDS):
                self.depth, self._tuned_on = _best_depth(X, costs), len(costs)
            self._predicted = _fit_and_predict(self.depth, X, costs, self._X)
            self._fitted_on = len(costs)
        return self._predicted[rows]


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


def _best_depth(X: Matrix, costs: np.ndarray) -> int:
    fold = np.arange(len(costs)) % FOLDS

    def error(depth: int, held: np.ndarray) -> float:
        predicted = _fit_and_predict(depth, X[~held], costs[~held], X[held])
        return float(np.sum((predicted - costs[held]) ** 2))

    return min(DEPTHS, key=lambda depth: sum(error(depth, fold == k) for k in range(FOLDS)))


def _fit_and_predict(depth: int, X: Matrix, costs: np.ndarray, others: Matrix) -> np.ndarray:
    tree, check = DecisionTreeRegressor(max_depth=depth, random_state=0), sparse.issparse(X)
    with config_context(skip_parameter_validation=True, assume_finite=True):
        return tree.fit(X, costs, check_input=check).predict(others, check_input=check)
