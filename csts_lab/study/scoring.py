"""Test accuracy along a finished run, with the paper's tuning of C and t (§4.1)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from csts_core.checks import check_range
from csts_core.sampler import Sampler
from csts_core.strategies.learner import check_estimator, fit, stratified_folds, too_few_for, tune_C
from csts_core.strategies.logistic import Logistic
from csts_core.tree_sampler import TreeSampler
from csts_lab.datasets.dataset import Dataset
from csts_lab.study.simulation import allowance

T_VALUES = (0.0, 0.1, 0.2, 0.3)
COLUMNS = ["budget", "labelled", "accuracy", "balanced_accuracy"]

Labelled = tuple[np.ndarray, np.ndarray]  # rows of the pool, and their labels' places in `classes`


def check_t(t: Any) -> float | str:
    if isinstance(t, str) and t not in ("cv", "optimal"):
        raise ValueError(f"t must be a number from 0 to 1, 'cv' or 'optimal', not {t!r}")
    return t if isinstance(t, str) else check_range("t", t)


def accuracy_curve(
    sampler: Sampler,
    pool: Dataset,
    test: Dataset,
    budgets: Iterable[float],
    estimator: Any = None,
    t: float | str = 0.0,
) -> pd.DataFrame:
    """`budget, labelled, accuracy, balanced_accuracy` for a finished run, at rising budgets.

    With no `estimator`, C is tuned at each budget. `t` is a number, "cv", or "optimal", which
    picks by the test rows and is therefore an upper bound.
    """
    return Scorer(pool, test, estimator).curve(sampler, budgets, t)


class Scorer:
    """Scores training sets of one split, each distinct one once."""

    def __init__(self, pool: Dataset, test: Dataset, estimator: Any = None) -> None:
        self.pool, self.test, self.estimator = pool, test, check_estimator(estimator)
        self._codes = {label: code for code, label in enumerate(pool.classes)}
        self._truth = self._encode(test.y)
        self._tuned: dict[bytes, float] = {}
        self._scores: dict[bytes, tuple[float, float]] = {}

    def curve(
        self, sampler: Any, budgets: Iterable[float], t: float | str, propagate: bool = False
    ) -> pd.DataFrame:
        t, answers = check_t(t), sampler.answers
        rows, codes = answers["row"].to_numpy(), self._encode(answers["label"])
        propagate = propagate or getattr(sampler, "propagate", False)
        assigns = propagate or (isinstance(sampler, TreeSampler) and t != 0)
        past = sampler.replay(0) if assigns else None
        told = list(zip(rows, answers["label"], answers["cost"], strict=True))
        points, done = [], 0
        for budget in sorted(budgets):
            count = int((answers["spent"] <= allowance(self.pool.costs, budget)).sum())
            options = [(rows[:0], codes[:0])]
            if past is not None:
                for row, label, cost in told[done:count]:
                    past.tell(row, label, None if np.isnan(cost) else cost)
                ts = T_VALUES if isinstance(t, str) else [t]
                found = [past.assigned()] if propagate else [past.assigned(each) for each in ts]
                # A larger t only adds rows, so equal counts mean equal sets.
                options = list({len(r): (r, self._encode(y)) for r, y in found}.values())
            done = count
            points.append((budget, count, *self._best((rows[:count], codes[:count]), options, t)))
        return pd.DataFrame(points, columns=COLUMNS)

    def _best(self, answered: Labelled, options: list[Labelled], t: Any) -> tuple[float, float]:
        """The score with one of the options for assigned labels. A tie goes to the smallest t."""
        if not len(answered[0]):
            return (1 / len(self.pool.classes),) * 2
        estimator = self.estimator if self.estimator is not None else Logistic(self._C(answered))
        if t == "cv" and len(options) > 1:
            options = [options[int(self._held_out_right(estimator, answered, options).argmax())]]
        scores = [self._score(estimator, answered, assigned) for assigned in options]
        return max(scores, key=lambda score: score[0])

    def _C(self, answered: Labelled) -> float:
        if (key := answered[0].tobytes()) not in self._tuned:
            self._tuned[key] = tune_C(self.pool.X[answered[0]], answered[1])
        return self._tuned[key]

    def _held_out_right(
        self, estimator: Any, answered: Labelled, options: list[Labelled]
    ) -> np.ndarray:
        """For each option, how many held-out answers come out right. One tree serves all folds."""
        (rows, codes), right = answered, np.zeros(len(options))
        for train, held in stratified_folds(codes):
            for i, assigned in enumerate(options):
                kept = rows[train], codes[train]
                predicted = self._predict(estimator, kept, assigned, self.pool.X[rows[held]])
                right[i] += np.count_nonzero(predicted == codes[held])
        return right

    def _score(self, estimator: Any, answered: Labelled, assigned: Labelled) -> tuple[float, float]:
        key = b"|".join(part.tobytes() for part in (answered[0], *assigned))
        if key not in self._scores:
            right = self._predict(estimator, answered, assigned, self.test.X) == self._truth
            recalls = [right[self._truth == code].mean() for code in np.unique(self._truth)]
            self._scores[key] = float(right.mean()), float(np.mean(recalls))
        return self._scores[key]

    def _predict(self, estimator: Any, answered: Labelled, assigned: Labelled, X: Any) -> Any:
        rows, codes = np.r_[answered[0], assigned[0]], np.r_[answered[1], assigned[1]]
        try:
            return fit(estimator, self.pool.X[rows], codes).predict(X)
        except ValueError:
            if too_few_for(codes):
                return np.bincount(codes).argmax()
            raise

    def _encode(self, labels: Any) -> np.ndarray:
        return np.array([self._codes[label] for label in labels.tolist()], dtype=np.int64)


def reference_accuracies(pool: Dataset, test: Dataset, estimator: Any = None) -> dict[str, float]:
    """What no answers and all answers would give: `majority` and `whole_pool`."""
    scorer = Scorer(pool, test, estimator)
    rows, codes = np.arange(len(pool)), scorer._encode(pool.y)
    return {
        "majority": float(np.mean(scorer._truth == np.bincount(codes).argmax())),
        "whole_pool": scorer._best((rows, codes), [(rows[:0], codes[:0])], 0)[0],
    }
