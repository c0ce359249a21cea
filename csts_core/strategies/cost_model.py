"""What predicts a row's cost for a strategy: ours, the user's own, or a scikit-learn regressor."""

import inspect
import warnings
from copy import deepcopy
from typing import Any, Protocol

import numpy as np

from csts_core.checks import Matrix, check_costs
from csts_core.sampler import Sampler

TRIAL_ROWS = 30, 300  # a regressor is tried on so many rows, before any answer is paid for
FLOOR = 0.1  # of the cheapest cost paid: strategies divide by the prediction


class CostModel(Protocol):
    def predict(self, sampler: Sampler, rows: np.ndarray) -> np.ndarray:
        """The rows' likely costs, in any one unit, from what the sampler has been told."""


def check_cost_model(model: Any, X: Matrix | None = None) -> CostModel:
    """A sampler's own copy of a `CostModel`, or of a regressor that has worked on the pool X."""
    if not isinstance(model, type):
        if _predicts_for_a_sampler(model):
            return deepcopy(model)
        if all(hasattr(model, name) for name in ("fit", "predict", "get_params")):
            return RegressorCosts(model, X)
    raise ValueError(
        "cost_model must be a scikit-learn regressor, such as KNeighborsRegressor(), or an object "
        f"with predict(sampler, rows), not {model!r}"
    )


def _predicts_for_a_sampler(model: Any) -> bool:
    try:
        signature = inspect.signature(model.predict)
        signature.bind("sampler", "rows")
    except (AttributeError, TypeError):
        return False
    return "X" not in signature.parameters  # a regressor's predict(X, return_std) also takes two


class RegressorCosts:
    """A scikit-learn regressor, refitted to the known costs whenever there are new ones."""

    def __init__(self, regressor: Any, X: Matrix | None = None) -> None:
        from sklearn.base import clone, is_regressor

        if hasattr(regressor, "__sklearn_tags__") and not is_regressor(regressor):
            raise ValueError(f"cost_model must be a regressor, and {regressor!r} is not one")
        self.regressor = clone(regressor)
        settings = self.regressor.get_params()
        seeds = [k for k, v in settings.items() if k.endswith("random_state") and v is None]
        self.regressor.set_params(**dict.fromkeys(seeds, 0))  # so that runs repeat
        self._model: Any = None
        self._fitted_on, self._enough = 0, TRIAL_ROWS[-1]
        if X is not None:
            self._enough = self._rows_needed(X)

    def predict(self, sampler: Sampler, rows: np.ndarray) -> np.ndarray:
        answered, costs = known_costs(sampler)
        if not costs.any() or sampler.replaying:
            return np.ones(len(rows))
        try:
            if len(costs) != self._fitted_on:
                self._model, self._fitted_on = self._fit(sampler.X[answered], costs), len(costs)
            predicted = np.ravel(self._model.predict(sampler.X[rows])).astype(float)
        except (ValueError, IndexError):
            if len(costs) < self._enough and self._fault(sampler.X[answered]):
                return np.ones(len(rows))  # too few rows as yet, as for k neighbours
            raise
        # A linear model may predict 0 or less, and a radius with no neighbour gives NaN.
        predicted = np.where(np.isfinite(predicted), predicted, costs.mean())
        return np.maximum(predicted, FLOOR * costs[costs > 0].min())

    def _fit(self, X: Matrix, costs: np.ndarray) -> Any:
        return deepcopy(self.regressor).fit(X, costs)

    def _fault(self, X: Matrix) -> Exception | None:
        """What goes wrong on these rows with made-up costs, and so is not the costs' doing."""
        try:
            with warnings.catch_warnings(action="ignore"):  # they would be about the made-up costs
                self._fit(X, 1 + np.random.default_rng(0).random(X.shape[0])).predict(X[:1])
        except (ValueError, TypeError, IndexError) as error:
            return error
        return None

    def _rows_needed(self, X: Matrix) -> int:
        for count in TRIAL_ROWS:
            if not (fault := self._fault(X[np.linspace(0, X.shape[0] - 1, count, dtype=int)])):
                return count
        raise ValueError(f"cost_model {self.regressor!r} fails on this pool: {fault}") from fault


class TrueCosts:
    """Every row's real cost. Only an upper bound may use this."""

    def __init__(self, costs: Any, size: int) -> None:
        self.costs = check_costs(costs, size)

    def predict(self, sampler: Sampler, rows: np.ndarray) -> np.ndarray:
        return self.costs[rows]


def known_costs(sampler: Sampler) -> tuple[np.ndarray, np.ndarray]:
    """The answered rows whose costs are known, and those costs."""
    rows, _, costs = sampler.known()
    return rows[~np.isnan(costs)], costs[~np.isnan(costs)]


def above_zero(costs: np.ndarray) -> np.ndarray:
    """Costs to divide by: as in Eq. 6, a 0 counts as the smallest positive one."""
    positive = costs[costs > 0]
    return np.maximum(costs, positive.min()) if len(positive) else np.ones(len(costs))
