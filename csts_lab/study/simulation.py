"""Play the annotator, for a pool whose labels and costs are all known."""

from typing import Any

import numpy as np
import pandas as pd

from csts_core.checks import check_costs, check_range
from csts_core.sampler import Sampler


def allowance(costs: np.ndarray, budget: float) -> float:
    """What may be spent. The slack keeps rounding from refusing a query that fits exactly."""
    return budget * float(np.sum(costs)) * (1 + 1e-12)


def simulate(sampler: Sampler, y: Any, costs: Any, budget: float = 0.3) -> pd.DataFrame:
    """Answer the sampler's queries until one no longer fits, and return its `answers`.

    `budget` is a share of the pool's total cost. The query that would overshoot is released.
    """
    budget, size = check_range("budget", budget), sampler.X.shape[0]
    labels = y.tolist() if hasattr(y, "tolist") else list(y)
    costs = check_costs(costs, size)
    if len(labels) != size:
        raise ValueError(f"the pool has {size} rows, but there are {len(labels)} labels")
    limit = allowance(costs, budget)
    while len(asked := sampler.ask()):
        row = int(asked[0])
        if sampler.spent + costs[row] > limit:
            sampler.release(asked)
            break
        try:
            sampler.tell(row, labels[row], costs[row])
        except ValueError:
            sampler.release(asked)
            raise
    return sampler.answers
