"""The check that notebook 05 of release 0.1 makes of its loop. Users hold copies that call it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from csts_core.tree_sampler import TreeSampler
from csts_lab.datasets.dataset import Dataset
from csts_lab.study.simulation import simulate


class LoadedDice:
    """Stands in for a generator: draws what a sampler asks, and compares the odds it is given."""

    def __init__(self, sampler: TreeSampler, pool: Dataset) -> None:
        self.sampler, self.pool = sampler, pool
        self.gap = 0.0  # the largest difference so far in any row's probability

    def choice(self, options: Any, p: Any = None) -> int:
        """With `p` it draws a leaf, and without it a row of that leaf."""
        if p is not None:
            self._probabilities = self.sampler.row_probabilities()
            self._leaf_of = self.sampler.apply(self.pool.X)
            by_leaf = np.bincount(self._leaf_of, self._probabilities)[options]
            self.gap = max(self.gap, np.abs(by_leaf - np.asarray(p)).max())
            (self._row,) = self.sampler.ask()
            return self._leaf_of[self._row]
        leaf = self._probabilities * (self._leaf_of == self._leaf_of[self._row])
        offered = np.bincount(options, minlength=len(leaf)) / len(options)
        self.gap = max(self.gap, np.abs(leaf / leaf.sum() - offered).max())
        self.sampler.tell(self._row, self.pool.y[self._row], self.pool.costs[self._row])
        return self._row


def check_against_simulate(
    csts: Callable[..., Any], pool: Dataset, budget: float, seed: int
) -> int:
    """The number of queries in which `csts` gave every row the same probability as the library did.

    Raises AssertionError unless that is all of them, and both stop at the same one.
    """
    library, twin = (TreeSampler(pool.X, pool.classes, random_state=seed) for _ in range(2))
    expected, dice = simulate(library, pool.y, pool.costs, budget), LoadedDice(twin, pool)
    answers = csts(pool.X, pool.y, pool.costs, budget, dice)
    if not dice.gap < 1e-9:
        raise AssertionError(f"a probability differs from the library's by {dice.gap:.3g}")
    if not answers.equals(expected):
        raise AssertionError(f"its {len(answers)} answers are not simulate's {len(expected)}")
    return len(expected)
