"""CSTS as a query strategy of scikit-activeml, which is the optional extra `skactiveml`."""

from typing import Any

import joblib
import numpy as np

from csts_core import checks
from csts_core.tree_sampler import TreeSampler

try:
    from skactiveml.base import SingleAnnotatorPoolQueryStrategy
    from skactiveml.utils import MISSING_LABEL, is_labeled
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "This adapter needs scikit-activeml: pip install scikit-activeml", name=error.name
    ) from error

Answer = tuple[checks.Label, float | None]


class CostSensitiveTreeSampling(SingleAnnotatorPoolQueryStrategy):
    """The arguments are those of `TreeSampler`, and scikit-activeml's `missing_label`.

    The tree depends on the order of the answers, which `y` does not hold. So it is kept from one
    query to the next, and takes in new labels by row. Any other change starts a new tree.
    """

    def __init__(
        self,
        classes: Any = None,
        alpha: float = 2.0,
        beta: float = 0.5,
        gamma: float = 0.5,
        within_leaf: str = "random",
        estimator: Any = None,
        missing_label: Any = MISSING_LABEL,
        random_state: Any = None,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.classes, self.alpha, self.beta, self.gamma = classes, alpha, beta, gamma
        self.within_leaf, self.estimator = within_leaf, estimator

    def query(
        self,
        X: Any,
        y: Any,
        costs: Any = None,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The samples to label next and, if wanted, each sample's chance at each draw.

        `costs` has an entry for each row of X. Only those of labelled rows are read, and NaN or
        None is an unknown cost. `candidates` are unlabelled rows of X, or new samples.
        """
        X, y, candidates, batch_size, return_utilities = self._validate_data(
            X, y, candidates, batch_size, return_utilities
        )
        answers, first = self._answers(y, costs), 0
        _, rows = self._transform_candidates(candidates, X, y, allow_only_unlabeled=True)
        if rows is None:  # new samples join the pool, after its own rows
            first = X.shape[0]
            X = np.r_[X, candidates]
            rows = np.arange(first, X.shape[0])
        sampler = self._sampler_after(checks.check_pool(X), answers)

        utilities = np.full((batch_size, X.shape[0] - first), np.nan)
        drawn = np.empty(batch_size, dtype=int)
        for i in range(batch_size):
            utilities[i, rows - first] = chances = sampler.row_probabilities(rows)[rows]
            drawn[i] = self.random_state_.choice(rows, p=chances)
            rows = rows[rows != drawn[i]]
        return (drawn - first, utilities) if return_utilities else drawn - first

    def _answers(self, y: np.ndarray, costs: Any) -> dict[int, Answer]:
        costs = np.full(len(y), None) if costs is None else np.asarray(costs)
        if costs.shape != y.shape:
            raise ValueError(f"costs must have one entry for each of {len(y)} rows: {costs.shape}")
        rows = np.flatnonzero(is_labeled(y, self.missing_label_)).tolist()
        return {
            row: (checks.check_label(y[row]), checks.check_cost(cost if cost == cost else None))
            for row, cost in zip(rows, costs[rows].tolist(), strict=True)
        }

    def _sampler_after(self, X: checks.Matrix, answers: dict[int, Answer]) -> TreeSampler:
        settings = self.get_params(deep=False)
        del settings["missing_label"], settings["random_state"]
        key = joblib.hash((X, settings))
        sampler, old_key, told = self.__dict__.pop("_kept", (None, None, {}))
        if key != old_key or not told.items() <= answers.items():
            sampler, told = TreeSampler(X, random_state=0, **settings), {}
        for row, answer in answers.items():
            if row not in told:
                sampler.tell(row, *answer)
        self._kept = sampler, key, answers
        return sampler
