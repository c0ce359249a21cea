"""The base learner: logistic regression with C tuned by cross-validation, or a user's own."""

import math
from typing import Any

import numpy as np
from scipy import special

from csts_core.checks import Matrix
from csts_core.sampler import Sampler
from csts_core.strategies.logistic import Logistic

C_VALUES = (0.01, 0.1, 1.0, 10.0, 100.0)
FOLDS = 4
RETUNE = 1.25  # tune again whenever the answers have grown by a quarter

Fold = tuple[np.ndarray, np.ndarray]  # the places to train on, and those held out


def stratified_folds(codes: np.ndarray) -> list[Fold]:
    """Four folds, dealt class by class like cards; none until two classes have two answers each.

    A class with fewer than four answers is simply missing from some held-out folds.
    """
    if np.count_nonzero(np.bincount(codes) >= 2) < 2:
        return []
    fold = np.empty(len(codes), int)
    fold[np.argsort(codes, kind="stable")] = np.arange(len(codes)) % FOLDS
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(FOLDS)]


def tune_C(X: Matrix, codes: np.ndarray) -> float:
    """The C that gets most held-out answers right. A tie goes to the one nearest 1."""
    right = dict.fromkeys(C_VALUES, 0)
    for train, held in stratified_folds(codes):
        X_train, X_held, model = X[train], X[held], None
        for C in C_VALUES:
            model = Logistic(C).fit(X_train, codes[train], start=model)
            right[C] += int(np.count_nonzero(model.predict(X_held) == codes[held]))
    return max(C_VALUES, key=lambda C: (right[C], -round(abs(math.log10(C)))))


def check_estimator(estimator: Any) -> Any:
    """A copy of the user's classifier, or None for our own."""
    if estimator is None:
        return None
    from sklearn.base import clone, is_regressor

    if isinstance(estimator, Logistic):
        return Logistic(estimator.C, estimator.tol)
    methods = all(hasattr(estimator, name) for name in ("fit", "predict", "get_params"))
    if isinstance(estimator, type) or not methods or is_regressor(estimator):
        raise ValueError(
            "estimator must be a scikit-learn classifier, such as LogisticRegression(), "
            f"not {estimator!r}"
        )
    return clone(estimator)


def fit(estimator: Any, X: Matrix, codes: np.ndarray, seed: int = 0) -> Any:
    """A fitted copy of a classifier. Seeds that its owner left open are set, so runs repeat."""
    if isinstance(estimator, Logistic):
        return Logistic(estimator.C, estimator.tol).fit(X, codes)
    if (codes == codes[0]).all():
        return Logistic().fit(X, codes)  # it predicts the one class, which others refuse to do
    model = check_estimator(estimator)
    unset = [k for k, v in model.get_params().items() if k.endswith("random_state") and v is None]
    return model.set_params(**dict.fromkeys(unset, seed)).fit(X, codes)


def class_probabilities(model: Any, X: Matrix) -> np.ndarray:
    """Each row's chance of each class that the model knows, also for a model like an SVM."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if not hasattr(model, "decision_function"):
        return (model.predict(X)[:, None] == model.classes_) * 1.0
    scores = model.decision_function(X)
    return special.softmax(scores if scores.ndim > 1 else np.c_[-scores, scores] / 2, axis=1)


def margins(probabilities: np.ndarray) -> np.ndarray:
    """The gap between each row's two likeliest classes."""
    if probabilities.shape[1] == 2:
        return np.abs(probabilities[:, 1] - probabilities[:, 0])
    top = np.sort(probabilities, axis=1)
    return top[:, -1] - top[:, -2]


def entropies(probabilities: np.ndarray) -> np.ndarray:
    return special.entr(probabilities) @ np.ones(probabilities.shape[1])


class Learner:
    """A classifier that is refitted to a sampler's answers whenever there are new ones."""

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = check_estimator(estimator)
        self.model: Any = None
        self._fitted_on = self._tuned_on = 0
        self._C = 1.0

    def probabilities(self, sampler: Sampler, rows: np.ndarray) -> np.ndarray | None:
        """The rows' probabilities of each class seen, or None while no model can be fitted."""
        answered, codes, _ = sampler.known()
        if not len(codes) or (codes == codes[0]).all():
            return None
        try:
            if len(codes) != self._fitted_on:
                self.model, self._fitted_on = self._fit(sampler.X[answered], codes), len(codes)
            if 2 * len(rows) > sampler.X.shape[0]:  # cheaper than copying most of the pool
                return class_probabilities(self.model, sampler.X)[rows]
            return class_probabilities(self.model, sampler.X[rows])
        except ValueError:
            if too_few_for(codes):
                return None
            raise

    def _fit(self, X: Matrix, codes: np.ndarray) -> Any:
        if self.estimator is not None:
            return fit(self.estimator, X, codes)
        if len(codes) >= RETUNE * self._tuned_on:
            self._C, self._tuned_on = tune_C(X, codes), len(codes)
        return Logistic(self._C).fit(X, codes, start=self.model)


def too_few_for(codes: np.ndarray) -> bool:
    """Whether a classifier's refusal can be put down to too few answers.

    Nearest neighbours need k rows, and a calibrated model needs some of each class.
    """
    counts = np.bincount(codes)
    return len(codes) < 30 or (len(codes) < 300 and counts[counts > 0].min() < 5)
