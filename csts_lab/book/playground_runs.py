"""The simulations behind the playground. Each is cached by just what decides it."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from csts_core.checks import Matrix
from csts_core.strategies import make_sampler
from csts_core.strategies.logistic import Logistic
from csts_lab.datasets.dataset import Dataset
from csts_lab.datasets.named import load_dataset
from csts_lab.study.scoring import accuracy_curve
from csts_lab.study.simulation import simulate
from csts_lab.views.plane import Plane

C = 1.0
BUDGETS = 10


class NearestNeighbour(ClassifierMixin, BaseEstimator):
    """`KNeighborsClassifier(1)` without its checks, which would take most of a slider's time."""

    def fit(self, X: Matrix, y: np.ndarray) -> "NearestNeighbour":
        self.X_, self.y_ = X, y
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        products = safe_sparse_dot(X, self.X_.T, dense_output=True)
        return self.y_[(row_norms(self.X_, squared=True) - 2 * products).argmin(axis=1)]


LEARNERS = {
    "logistic": Logistic(C),
    "nearest_neighbour": NearestNeighbour(),
    "decision_tree": DecisionTreeClassifier(),
    "svm": SVC(),
}


class Split(NamedTuple):
    dataset: str
    cost: str
    seed: int


class Run(NamedTuple):
    split: Split
    budget: float
    strategy: str
    parameters: tuple[tuple[str, Any], ...] = ()


data_of = lru_cache(8)(load_dataset)


@lru_cache(32)
def parts_of(split: Split) -> tuple[Dataset, Dataset]:
    """The pool and the test rows."""
    return data_of(split.dataset, split.cost).split(split.seed)


@lru_cache(8)
def plane_of(split: Split) -> Plane:
    return Plane(parts_of(split)[0])


@lru_cache(32)
def sampler_of(run: Run) -> Any:
    """The sampler, once it has spent the budget."""
    pool, _ = parts_of(run.split)
    sampler = make_sampler(
        run.strategy, pool.X, pool.classes, random_state=run.split.seed, **dict(run.parameters)
    )
    simulate(sampler, pool.y, pool.costs, run.budget)
    return sampler


@lru_cache(1024)
def curve_of(run: Run, t: float, learner: str = "logistic") -> pd.DataFrame:
    """Rows shaped like `compare`'s, with the seed as the repeat."""
    budgets = np.linspace(0, run.budget, BUDGETS + 1)[1:].round(12)
    curve = accuracy_curve(sampler_of(run), *parts_of(run.split), budgets, LEARNERS[learner], t)
    dataset, cost, seed = run.split
    which = {"dataset": dataset, "cost": cost, "strategy": run.strategy, "repeat": seed}
    return pd.DataFrame(which | dict(curve.items()))
