"""The time of a query by `thrift`, against one by `margin`: `python benchmarks/thrift.py`."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from csts_core import make_sampler

QUERIES = 200


def pools() -> Iterator[tuple[str, Any, int]]:
    """A name, the rows, and the number of classes."""
    rng = np.random.default_rng(0)
    yield "1,000 × 20", rng.normal(size=(1_000, 20)), 2
    yield "1,000 × 16, 26 classes", rng.normal(size=(1_000, 16)), 26
    yield "1,000 × 300, one-hot", np.hstack(np.eye(10)[rng.integers(10, size=(30, 1_000))]), 2
    words = rng.zipf(1.2, (3_000, 25)) % 5_000
    counts = np.ones(words.size), words.ravel(), np.arange(0, words.size + 1, 25)
    yield "3,000 × 5,000, sparse text", sparse.csr_matrix(counts, (3_000, 5_000)), 2
    yield "100,000 × 20", rng.normal(size=(100_000, 20)), 2


def query_times(name: str, X: Any, classes: int, estimator: Any) -> np.ndarray:
    """The milliseconds of CPU time that each ask and tell takes."""
    rng = np.random.default_rng(1)
    logits = X @ rng.normal(size=(X.shape[1], classes))
    logits = 3 * (logits - logits.mean(axis=0)) / logits.std(axis=0)
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    costs = rng.lognormal(size=len(y))
    sampler = make_sampler(name, X, estimator=estimator, random_state=0)
    clock = [time.process_time()]
    for _ in range(QUERIES):
        row = sampler.ask()[0]
        sampler.tell(row, y[row], costs[row])
        clock.append(time.process_time())
    return 1000 * np.diff(clock)


def main() -> None:
    print("| pool | learner | margin, ms | thrift, ms | ratio | first 50 | thrift's slowest, ms |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    learners = {"default": None, "scikit-learn's": LogisticRegression()}
    with threadpool_limits(1):
        query_times("thrift", *next(pools())[1:], None)  # loads the compiled code
        for pool, X, classes in pools():
            for learner, estimator in learners.items():
                margin, thrift = (
                    query_times(s, X, classes, estimator) for s in ("margin", "thrift")
                )
                print(
                    f"| {pool} | {learner} | {margin.mean():.2f} | {thrift.mean():.2f} "
                    f"| {thrift.sum() / margin.sum():.1f} "
                    f"| {thrift[:50].sum() / margin[:50].sum():.1f} | {thrift.max():.0f} |"
                )


if __name__ == "__main__":
    main()
