"""Test scores along a finished run, with the paper's tuning of C and t (§4.1)."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer

from csts_core.checks import check_range
from csts_core.reference import PlainTreeSampler
from csts_core.sampler import Sampler
from csts_core.strategies.learner import (
    check_estimator,
    check_learner,
    class_labels,
    class_probabilities,
    fit,
    stratified_folds,
    tune_C,
)
from csts_core.strategies.logistic import Logistic
from csts_core.tree_sampler import TreeSampler
from csts_lab.datasets.dataset import Dataset
from csts_lab.study.simulation import allowance
from csts_lab.study.statistics import RUN

T_VALUES = (0.0, 0.1, 0.2, 0.3)
COLUMNS = ["budget", "labelled", "accuracy", "balanced_accuracy"]

Labelled = tuple[np.ndarray, np.ndarray]  # rows of the pool, and their labels' places in `classes`
Metrics = dict[str, str | Callable[..., float]]


def check_t(t: Any) -> float | str:
    if isinstance(t, str) and t not in ("cv", "optimal"):
        raise ValueError(f"t must be a number from 0 to 1, 'cv' or 'optimal', not {t!r}")
    return t if isinstance(t, str) else check_range("t", t)


def check_metrics(metrics: Any) -> Metrics:
    """The metrics by column, but for the two accuracies, which are always there."""
    if metrics is None or isinstance(metrics, str) or callable(metrics):
        metrics = [] if metrics is None else [metrics]
    pairs = metrics.items() if isinstance(metrics, Mapping) else [(m, m) for m in metrics]
    checked = {}
    for name, metric in pairs:
        if not isinstance(name, str):
            raise ValueError(f"give {name!r} a name: metrics={{'mine': scorer}}")
        if name in COLUMNS[2:] and metric == name:
            continue
        if name in (*RUN, *COLUMNS, "unit", "key"):
            raise ValueError(f"a metric cannot be called {name!r}, which is a column already")
        if not callable(get_scorer(metric)):
            raise ValueError(f"the metric {name!r} must be a scorer or its name, not {metric!r}")
        checked[name] = metric
    return checked


def assigns_labels(sampler: Any) -> bool:
    """Whether a sampler's training set can hold more than its answers."""
    return isinstance(sampler, TreeSampler | PlainTreeSampler) or hasattr(sampler, "propagate")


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

    def __init__(
        self, pool: Dataset, test: Dataset, estimator: Any = None, metrics: Metrics | None = None
    ) -> None:
        self.pool, self.test, self.estimator = pool, test, check_estimator(estimator)
        self.metrics = {name: get_scorer(metric) for name, metric in (metrics or {}).items()}
        self._codes = {label: code for code, label in enumerate(pool.classes)}
        self._labels = class_labels(pool.classes)
        # What a model is fitted on: our own takes the codes, and a user's the user's labels.
        is_ours = self.estimator is None or isinstance(self.estimator, Logistic)
        self._targets = np.arange(len(self._labels)) if is_ours else self._labels
        self._truth = self._encode(test.y)
        self._tuned: dict[bytes, float] = {}
        self._scores: dict[bytes, tuple[float, ...]] = {}

    def check(self) -> None:
        """Refuse a classifier or a metric that cannot work on this split, before any query."""
        model = check_learner(self.estimator, self.pool.X, self.pool.classes)
        self._metrics(self._guess() if model is None else model)

    def curve(
        self,
        sampler: Any,
        budgets: Iterable[float],
        t: float | str,
        propagate: bool = False,
        unit: str = "share",
    ) -> pd.DataFrame:
        """A row of scores for each budget, in the `unit` of `compare`."""
        t, answers = check_t(t), sampler.answers
        rows, codes = answers["row"].to_numpy(), self._encode(answers["label"])
        propagate = propagate or getattr(sampler, "propagate", False)
        assigns = propagate or (isinstance(sampler, TreeSampler | PlainTreeSampler) and t != 0)
        past = sampler.replay(0) if assigns else None
        told = list(zip(rows, answers["label"], answers["cost"], strict=True)) if assigns else []
        spent = np.arange(1, len(rows) + 1) if unit == "labels" else answers["spent"].to_numpy()
        points, done = [], 0
        for budget in sorted(budgets):
            count = int(np.count_nonzero(spent <= allowance(self.pool.costs, budget, unit)))
            options = [(rows[:0], codes[:0])]
            if past is not None:
                for row, label, cost in told[done:count]:
                    past.tell(row, label, None if np.isnan(cost) else cost)
                ts = T_VALUES if isinstance(t, str) else [t]
                found = [past.assigned()] if propagate else [past.assigned(each) for each in ts]
                # A larger t only adds rows, so equal counts mean equal sets.
                distinct = {len(r): (r, y) for r, y in found}.values()
                options = [(r, self._encode(y)) for r, y in distinct]
            done = count
            points.append((budget, count, *self._best((rows[:count], codes[:count]), options, t)))
        return pd.DataFrame(points, columns=[*COLUMNS, *self.metrics])

    def _best(self, answered: Labelled, options: list[Labelled], t: Any) -> tuple[float, ...]:
        """The scores with one of the options for assigned labels. A tie goes to the smallest t."""
        if not len(answered[0]):
            return (1 / len(self.pool.classes),) * 2 + self._metrics(self._guess())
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
            kept, X = (rows[train], codes[train]), self.pool.X[rows[held]]
            for i, assigned in enumerate(options):
                _, predicted = self._fit_predict(estimator, kept, assigned, X)
                right[i] += np.count_nonzero(predicted == self._targets[codes[held]])
        return right

    def _score(self, estimator: Any, answered: Labelled, assigned: Labelled) -> tuple[float, ...]:
        key = b"|".join(part.tobytes() for part in (answered[0], *assigned))
        if key not in self._scores:
            model, predicted = self._fit_predict(estimator, answered, assigned, self.test.X)
            right, sizes = predicted == self._targets[self._truth], np.bincount(self._truth)
            recalls = np.bincount(self._truth, right)[sizes > 0] / sizes[sizes > 0]
            self._scores[key] = float(right.mean()), float(recalls.mean()), *self._metrics(model)
        return self._scores[key]

    def _fit_predict(
        self, estimator: Any, answered: Labelled, assigned: Labelled, X: Any
    ) -> tuple[Any, np.ndarray]:
        rows, codes = map(np.concatenate, zip(answered, assigned, strict=True))
        try:
            model = fit(estimator, self.pool.X[rows], self._targets[codes])
            return model, model.predict(X)
        except ValueError:
            if isinstance(estimator, Logistic):
                raise
            check_learner(estimator, self.pool.X, self.pool.classes, rows).predict(X)
        majority = DummyClassifier().fit(rows, self._targets[codes])  # the rows were too few
        return majority, majority.predict(X)

    def _guess(self) -> Any:
        """The model when there are no answers."""
        return DummyClassifier(strategy="uniform", random_state=0).fit(self._targets, self._targets)

    def _metrics(self, model: Any) -> tuple[float, ...]:
        if not self.metrics:
            return ()
        if not (isinstance(model, type(self.estimator)) and self._is_complete(model)):
            model = _WithAllClasses(model, self._targets, self._labels)
        scores = []
        for name, scorer in self.metrics.items():
            try:
                # Early models predict only some classes, and each would warn of it.
                with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
                    scores.append(float(scorer(model, self.test.X, self._labels[self._truth])))
            except (ValueError, TypeError, AttributeError) as error:
                raise ValueError(
                    f"the metric {name!r} fails on {self.pool.name}: {error}\nA function of the "
                    "labels, or a metric with options such as pos_label, goes through "
                    "sklearn.metrics.make_scorer."
                ) from error
        return tuple(scores)

    def _is_complete(self, model: Any) -> bool:
        return not isinstance(model, Logistic) and len(model.classes_) == len(self._labels)

    def _encode(self, labels: Any) -> np.ndarray:
        return np.array([self._codes[label] for label in labels.tolist()], dtype=np.int64)


class _WithAllClasses(ClassifierMixin, BaseEstimator):
    """A fitted model as scorers need it: with the user's labels, and 0 for a class not yet seen."""

    def __init__(self, model: Any, targets: np.ndarray, labels: np.ndarray) -> None:
        self.model, self.targets, self.labels = model, targets, labels
        self.classes_ = np.sort(labels)

    def predict(self, X: Any) -> np.ndarray:
        return self._as_labels(self.model.predict(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = np.zeros((X.shape[0], len(self.labels)))
        seen = self.classes_.searchsorted(self._as_labels(self.model.classes_))
        probabilities[:, seen] = class_probabilities(self.model, X)
        return probabilities

    def _as_labels(self, targets: np.ndarray) -> np.ndarray:
        order = self.targets.argsort()
        return self.labels[order[self.targets.searchsorted(targets, sorter=order)]]


def reference_accuracies(pool: Dataset, test: Dataset, estimator: Any = None) -> dict[str, float]:
    """What no answers and all answers would give: `majority` and `whole_pool`."""
    scorer = Scorer(pool, test, estimator)
    rows, codes = np.arange(len(pool)), scorer._encode(pool.y)
    return {
        "majority": float(np.mean(scorer._truth == np.bincount(codes).argmax())),
        "whole_pool": scorer._best((rows, codes), [(rows[:0], codes[:0])], 0)[0],
    }
