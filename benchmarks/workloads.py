"""The pools that the benchmarks run on, and the loops that are timed."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from csts_core import make_sampler


class Pool(NamedTuple):
    X: Any
    y: np.ndarray
    costs: np.ndarray


def oblique(size: int, seed: int = 0) -> Pool:
    """Labels and log costs follow two random directions, so the tree keeps growing."""
    rng = np.random.default_rng(seed)
    X, directions = rng.standard_normal((size, 20)), rng.standard_normal((20, 2))
    label, cost = (X @ (directions / np.linalg.norm(directions, axis=0))).T
    return Pool(X, (label + rng.normal(0, 0.3, size) > 0) * 1, np.exp(cost.clip(-2.5, 2.5)))


def stalling(size: int, seed: int = 0) -> Pool:
    """Costs follow one column, so Eq. 4 stalls the tree, and its leaves grow large."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((size, 20))
    return Pool(X, (X[:, 0] + X[:, 1] + rng.normal(0, 0.5, size) > 0) * 1, np.exp(X[:, 2]))


def text(size: int = 100_000, vocabulary: int = 50_000, terms: int = 50) -> Pool:
    """Counts of terms drawn by Zipf's law. Each row has `terms` distinct ones."""
    rng = np.random.default_rng(0)
    drawn = (vocabulary ** rng.random((size, 2 * terms))).astype(np.int32)
    columns, counts = np.empty((size, terms), np.int32), np.empty((size, terms))
    for i, row in enumerate(drawn):
        distinct, times = np.unique(row, return_counts=True)
        kept = np.sort(rng.choice(len(distinct), terms, replace=False))
        columns[i], counts[i] = distinct[kept], times[kept]
    starts = np.arange(0, size * terms + 1, terms)
    X = sparse.csr_matrix((counts.ravel(), columns.ravel(), starts), (size, vocabulary))
    label = X @ rng.standard_normal(vocabulary)
    return Pool(X, (label > np.median(label)) * 1, counts.sum(axis=1) * rng.lognormal(0, 0.3, size))


def ask_and_tell(
    pool: Pool, marks: Iterable[int], name: str = "csts", seed: int = 0
) -> list[float]:
    """Seconds from before construction until each of so many queries is answered."""
    start, done, times = time.perf_counter(), 0, []
    sampler = make_sampler(name, pool.X, random_state=seed)
    for mark in marks:
        for _ in range(mark - done):
            row = sampler.ask()[0]
            sampler.tell(row, pool.y[row], pool.costs[row])
        done = mark
        times.append(time.perf_counter() - start)
    return times


def margin_loop(pool: Pool, queries: int) -> float:
    """Seconds for margin sampling in bare scikit-learn, from one row of each class."""
    from sklearn.linear_model import LogisticRegression

    answered = np.unique(pool.y, return_index=True)[1].tolist()
    start = time.perf_counter()
    for _ in range(queries):
        model = LogisticRegression().fit(pool.X[answered], pool.y[answered])
        margins = np.abs(model.predict_proba(pool.X)[:, 0] - 0.5)
        margins[answered] = np.inf
        answered.append(margins.argmin())
    return time.perf_counter() - start


def skactiveml_loop(pool: Pool, queries: int) -> float:
    """Seconds for the same in scikit-activeml."""
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling
    from sklearn.linear_model import LogisticRegression

    y, first = np.full(len(pool.y), np.nan), np.unique(pool.y, return_index=True)[1]
    y[first] = pool.y[first]
    start = time.perf_counter()
    strategy = UncertaintySampling("margin_sampling", random_state=0)
    model = SklearnClassifier(LogisticRegression(), classes=[0, 1])
    for _ in range(queries):
        rows = strategy.query(pool.X, y, model)
        y[rows] = pool.y[rows]
    return time.perf_counter() - start
