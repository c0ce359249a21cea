"""L2 logistic regression without the set-up cost of scikit-learn's.

A study fits millions of tiny models, where that set-up is most of the time. This minimises the
same objective by L-BFGS, and the tests hold it to scikit-learn's solution.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse, special

from .checks import Matrix
from .compiling import compiled

MEMORY, MAX_STEPS = 10, 500


class Logistic:
    """Fits like `sklearn.linear_model.LogisticRegression(C)`, and also fits a single class."""

    def __init__(self, C: float = 1.0, tol: float = 1e-4) -> None:
        self.C, self.tol = C, tol

    def fit(self, X: Matrix, y: Any, start: "Logistic | None" = None) -> "Logistic":
        """`start` is a fitted model to set out from, if it has the same classes."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        K = len(self.classes_) if len(self.classes_) > 2 else 1
        warm = start is not None and np.array_equal(start.classes_, self.classes_)
        self._weights: np.ndarray = (
            start._weights.copy() if start and warm else np.zeros((X.shape[1] + 1, K))
        )
        if len(self.classes_) > 1:
            X = X if isinstance(X, sparse.csr_matrix) else sparse.csr_matrix(X)
            rows = X.indptr.view(f"u{X.indptr.itemsize}"), X.indices.view(f"u{X.indices.itemsize}")
            problem = (*rows, X.data.astype(float, copy=False), codes, 1 / self.C)
            _minimise(problem, self._weights.reshape(-1), K, self.tol)
        self.coef_, self.intercept_ = self._weights[:-1].T, self._weights[-1]
        return self

    def decision_function(self, X: Matrix) -> np.ndarray:
        scores = X @ self._weights[:-1] + self.intercept_
        return scores if len(self.classes_) > 2 else scores[:, 0]

    def predict_proba(self, X: Matrix) -> np.ndarray:
        scores = self.decision_function(X)
        if len(self.classes_) > 2:
            return special.softmax(scores, axis=1)
        if len(self.classes_) == 1:
            return np.ones((len(scores), 1))
        second = special.expit(scores)
        return np.column_stack([1 - second, second])

    def predict(self, X: Matrix) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0) * 1]


@compiled
def _loss(problem: Any, w: np.ndarray, K: int, gradient: np.ndarray) -> float:
    """The mean penalised log loss. w holds K weights for each column, and then K intercepts."""
    indptr, indices, data, codes, penalty = problem
    last, loss, z = len(w) - K, 0.0, np.empty(K)
    W, G = w.reshape(-1, K), gradient.reshape(-1, K)
    for j in range(len(w)):
        gradient[j] = penalty * w[j] if j < last else 0.0
        loss += gradient[j] * w[j] / 2
    for i in range(len(codes)):
        cells = range(indptr[i], indptr[i + 1])
        if K == 1:
            score, sign = w[last], 2 * codes[i] - 1
            for c in cells:
                score += data[c] * w[indices[c]]
            odds = math.exp(-abs(score))
            loss += math.log(1 + odds) + max(-sign * score, 0.0)
            error = (1.0 if score > 0 else odds) / (1 + odds) - codes[i]
            for c in cells:
                gradient[indices[c]] += data[c] * error
            gradient[last] += error
            continue
        top, total = -np.inf, 0.0
        for k in range(K):
            score = w[last + k]
            for c in cells:
                score += data[c] * W[indices[c], k]
            z[k], top = score, max(top, score)
        loss += top - z[codes[i]]
        for k in range(K):
            z[k] = math.exp(z[k] - top)
            total += z[k]
        loss += math.log(total)
        for k in range(K):
            error = z[k] / total - (k == codes[i])
            for c in cells:
                G[indices[c], k] += data[c] * error
            gradient[last + k] += error
    for j in range(len(w)):
        gradient[j] /= len(codes)
    return loss / len(codes)


@compiled
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    """In a fixed order, unlike BLAS, so that results are the same on every machine."""
    even = odd = 0.0
    for j in range(len(a) // 2):
        even += a[2 * j] * b[2 * j]
        odd += a[2 * j + 1] * b[2 * j + 1]
    return even + odd + (a[-1] * b[-1] if len(a) % 2 else 0.0)


@compiled
def _add(out: np.ndarray, a: np.ndarray, times: float, b: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = a[j] + times * b[j]


@compiled
def _minimise(problem: Any, w: np.ndarray, K: int, tol: float) -> None:
    """L-BFGS with backtracking (Nocedal and Wright, algorithms 7.4 and 7.5), in place."""
    size, kept, scale = len(w), 0, 1.0
    gradient, trial_gradient, trial, slope = np.empty(size), np.empty(size), w.copy(), w.copy()
    moves, changes = np.empty((MEMORY, size)), np.empty((MEMORY, size))
    curvature, weight = np.empty(MEMORY), np.empty(MEMORY)
    loss = _loss(problem, w, K, gradient)
    for _ in range(MAX_STEPS):
        steepest = 0.0
        for j in range(size):
            slope[j], steepest = gradient[j], max(steepest, abs(gradient[j]))
        if steepest <= tol:
            return
        for age in range(kept - 1, max(kept - MEMORY, 0) - 1, -1):
            m = age % MEMORY
            weight[m] = _dot(moves[m], slope) / curvature[m]
            _add(slope, slope, -weight[m], changes[m])
        for j in range(size):
            slope[j] *= scale
        for age in range(max(kept - MEMORY, 0), kept):
            m = age % MEMORY
            _add(slope, slope, weight[m] - _dot(changes[m], slope) / curvature[m], moves[m])
        step, descent = 1.0 if kept else min(1.0, 1 / steepest), _dot(slope, gradient)
        while True:
            _add(trial, w, -step, slope)
            trial_loss = _loss(problem, trial, K, trial_gradient)
            if trial_loss <= loss - 1e-4 * step * descent:
                break
            step /= 3
            if step < 1e-30:
                return
        m = kept % MEMORY
        _add(moves[m], trial, -1.0, w)
        _add(changes[m], trial_gradient, -1.0, gradient)
        for j in range(size):
            w[j], gradient[j] = trial[j], trial_gradient[j]
        curvature[m] = _dot(moves[m], changes[m])
        if not curvature[m] > 0:  # the loss is convex, so only rounding is left
            return
        loss, kept, scale = trial_loss, kept + 1, curvature[m] / _dot(changes[m], changes[m])
