"""Compile the inner loops ahead of their first use: python -m csts_lab.warm_up [tree | models]"""

import sys

import numpy as np

from csts_core import make_sampler

STRATEGY_OF = {"tree": "csts", "models": "roi"}


def warm_up(part: str) -> None:
    """Make a short run, whose machine code stays in the cache."""
    X = np.random.default_rng(0).normal(size=(100, 2))
    sampler = make_sampler(STRATEGY_OF[part], X, random_state=0)
    for _ in range(60):
        [row] = sampler.ask()
        sampler.tell(row, X[row, 0] * X[row, 1] > 0, np.exp(X[row, 1]))
    if part == "tree":
        sampler.nodes()
        sampler.split_scores()
        sampler.row_probabilities()


if __name__ == "__main__":
    for name in sys.argv[1:] or STRATEGY_OF:
        warm_up(name)
