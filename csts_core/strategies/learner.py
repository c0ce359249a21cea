"""The base learner: logistic regression with C tuned by cross-validation, or a user's own."""

import math
import warnings
from typing import Any

import numpy as np
from scipy import special

from csts_core.checks import Matrix
from csts_core.sampler import Sampler
from csts_core.strategies.logistic import Logistic, regularisation_path

C_VALUES = (0.01, 0.1, 1.0, 10.0, 100.0)
FOLDS = 4
RETUNE = 1.25  # tune again whenever the answers have grown by a quarter
ABOUT_CLASSES = ("class_weight", "priors", "class_prior", "pos_label")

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
        X_held, truth = X[held], codes[held]
        for model in regularisation_path(X[train], codes[train], C_VALUES):
            right[model.C] += int(np.count_nonzero(model.predict(X_held) == truth))
    return max(C_VALUES, key=lambda C: (right[C], -round(abs(math.log10(C)))))


def check_estimator(estimator: Any) -> Any:
    """A copy of the user's classifier, or None for our own. `check_learner` also tries it."""
    if estimator is None:
        return None
    if isinstance(estimator, Logistic):
        if not estimator.C > 0:
            raise ValueError(f"C must be above 0, not {estimator.C!r}")
        return Logistic(estimator.C, estimator.tol)
    from sklearn.base import clone
    from sklearn.utils import get_tags

    methods = ("fit", "predict", "get_params", "__sklearn_tags__")
    is_model = not isinstance(estimator, type) and all(hasattr(estimator, m) for m in methods)
    if not is_model or get_tags(estimator).estimator_type not in ("classifier", None):
        raise ValueError(
            "estimator must be a scikit-learn classifier, such as LogisticRegression(), "
            f"not {estimator!r}"
        )
    for part in (estimator, *estimator.get_params().values()):
        if hasattr(part, "_parameter_constraints") and not isinstance(part, type):
            part._validate_params()
    return clone(estimator)


def check_learner(estimator: Any, X: Matrix, classes: Any, first: Any = ()) -> Any:
    """Fit the classifier to enough rows of X, with made-up labels, or say why it cannot work.

    The rows start with `first`. If a fit to those alone fails and this passes, they were too few.
    """
    model, labels = check_estimator(estimator), class_labels(classes)
    if model is None or isinstance(model, Logistic):
        return None
    if len(labels) < 2:  # the classes are not known yet, so settings that name them cannot be tried
        named = [k for k in model.get_params() if k.endswith(ABOUT_CLASSES)]
        model, labels = model.set_params(**dict.fromkeys(named)), np.arange(2)
    order = np.r_[first, np.random.default_rng(0).permutation(X.shape[0])[:5000]].astype(int)
    for size in (2 * len(first) + max(60, 10 * len(labels)), len(order)):
        rows = np.resize(order, size)
        try:
            with warnings.catch_warnings(action="ignore"):  # nothing converges on such labels
                fitted = fit(model, X[rows], np.resize(labels, size), fill_weights=len(first) > 0)
                if not np.isin(fitted.predict(X[rows]), labels).all():
                    raise ValueError("it predicts values that are not labels, so is no classifier")
                return fitted
        except (ValueError, TypeError) as error:
            cause = error
    raise ValueError(f"the estimator {estimator!r} cannot be fitted: {cause}") from cause


def class_labels(classes: Any) -> np.ndarray:
    """The classes as an array. Those that scikit-learn refuses, mixed or like 0.5, become text."""
    is_text = all(isinstance(label, str) for label in classes)
    is_whole = all(not isinstance(label, str) and label % 1 == 0 for label in classes)
    return np.array(classes if is_text or is_whole else [repr(label) for label in classes])


def fit(estimator: Any, X: Matrix, y: np.ndarray, seed: int = 0, fill_weights: bool = True) -> Any:
    """A fitted copy of a classifier. Seeds that its owner left open are set, so runs repeat."""
    if isinstance(estimator, Logistic):
        return Logistic(estimator.C, estimator.tol).fit(X, y)
    if (y == y[0]).all():
        return Logistic().fit(X, y)  # it predicts the one class, which others refuse to do
    from sklearn.base import clone

    model = clone(estimator)
    for name, value in model.get_params().items():
        if name.endswith("random_state") and value is None:
            model.set_params(**{name: seed})
        # scikit-learn refuses a weight for a class that y lacks, unless all of y's have one.
        is_weights = fill_weights and name.endswith("class_weight") and isinstance(value, dict)
        if is_weights and all(isinstance(key, str) == isinstance(y[0], str) for key in value):
            model.set_params(**{name: dict.fromkeys(np.unique(y).tolist(), 1.0) | value})
    with warnings.catch_warnings():  # the first answers are bound to be mostly of different classes
        warnings.filterwarnings("ignore", "The number of unique classes is greater")
        return model.fit(X, y)


def class_probabilities(model: Any, X: Matrix) -> np.ndarray:
    """Each row's probability of each class that the model knows, also for a model like an SVM."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if not hasattr(model, "decision_function"):
        return (model.predict(X)[:, None] == model.classes_) * 1.0
    scores = model.decision_function(X)
    return special.softmax(scores if scores.ndim > 1 else np.c_[-scores, scores] / 2, axis=1)


def margins(chances: np.ndarray) -> np.ndarray:
    """The gap between each row's two likeliest classes, given their probabilities."""
    if chances.shape[1] == 2:
        return np.abs(chances[:, 1] - chances[:, 0])
    top = np.sort(chances, axis=1)
    return top[:, -1] - top[:, -2]


def entropies(chances: np.ndarray) -> np.ndarray:
    return special.entr(chances) @ np.ones(chances.shape[1])


class Learner:
    """A classifier that is refitted to a sampler's answers whenever there are new ones.

    `estimator` is a scikit-learn classifier, or None for logistic regression with C tuned. Given
    the `sampler`, one that cannot work on its pool is refused now, and not after some answers.

    >>> sampler = Sampler([[0.0], [1.0], [1.5]])
    >>> sampler.tell(0, "no", 1)
    >>> sampler.tell(1, "yes", 1)
    >>> Learner().probabilities(sampler, np.array([2])).round(1)
    array([[0.4, 0.6]])
    """

    _columns: Any = slice(None)  # of the model's probabilities, in the order of the sampler's

    def __init__(self, estimator: Any = None, sampler: Sampler | None = None) -> None:
        self.estimator = check_estimator(estimator)
        if sampler is not None:
            check_learner(self.estimator, sampler.X, sampler.classes)
        self.model: Any = None
        self._fitted_on = self._tuned_on = 0
        self._C = 1.0

    def probabilities(self, sampler: Sampler, rows: np.ndarray) -> np.ndarray | None:
        """The rows' probabilities of each class seen, or None while the answers are too few."""
        answered, codes, _ = sampler.known()
        if not len(codes) or (codes == codes[0]).all():
            return None
        # A replay needs no new fit of a user's estimator, as one leaves no trace in the next.
        is_spared = sampler.replaying and self.estimator is not None and self._fitted_on
        try:
            if len(codes) != self._fitted_on and not is_spared:
                self.model = self._fit(sampler.X[answered], codes, sampler.classes)
                self._fitted_on = len(codes)
            if 2 * len(rows) > sampler.X.shape[0]:  # cheaper than copying most of the pool
                return class_probabilities(self.model, sampler.X)[rows][:, self._columns]
            return class_probabilities(self.model, sampler.X[rows])[:, self._columns]
        except ValueError:
            if self.estimator is None or isinstance(self.estimator, Logistic):
                raise
            model = check_learner(self.estimator, sampler.X, sampler.classes, answered)
            class_probabilities(model, sampler.X[rows])  # more answers would mend this too
            return None

    def chances(self, sampler: Sampler, rows: np.ndarray) -> np.ndarray | None:
        """The released name of `probabilities`."""
        return self.probabilities(sampler, rows)

    def _fit(self, X: Matrix, codes: np.ndarray, classes: list[Any]) -> Any:
        if isinstance(self.estimator, Logistic):
            return fit(self.estimator, X, codes)
        if self.estimator is not None:
            labels = class_labels(classes)
            model = fit(self.estimator, X, labels[codes])
            self._columns = labels[np.unique(codes)].argsort().argsort()
            return model
        if len(codes) >= RETUNE * self._tuned_on:
            self._C, self._tuned_on = tune_C(X, codes), len(codes)
        return Logistic(self._C).fit(X, codes, start=self.model)
