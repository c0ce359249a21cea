"""Play the annotator, for a pool whose labels and costs are all known."""

from typing import Any

import numpy as np
import pandas as pd

from csts_core.checks import check_costs, check_count, check_positive, check_range
from csts_core.sampler import Sampler

UNITS = ("share", "labels", "cost")


def check_budget(budget: Any, unit: str) -> float:
    if unit not in UNITS:
        raise ValueError(f"unit must be one of {', '.join(UNITS)}, not {unit!r}")
    if unit == "labels":
        return check_count("a budget in labels", budget, 1)
    if unit == "cost":
        return check_positive("a budget in cost", budget)
    return check_range("budget, a share of the pool's cost unless `unit` says otherwise,", budget)


def allowance(costs: np.ndarray, budget: float, unit: str = "share") -> float:
    """What may be spent. The slack keeps rounding from refusing a query that fits exactly."""
    return budget * (float(np.sum(costs)) if unit == "share" else 1) * (1 + 1e-12)


def simulate(
    sampler: Sampler,
    y: Any,
    costs: Any,
    budget: float = 0.3,
    batch_size: int = 1,
    unit: str = "share",
) -> pd.DataFrame:
    """Answer the sampler's queries from `y` and `costs` until one no longer fits in the budget.

    `budget`, `batch_size` and `unit` are as in `compare`. The query that would overshoot is
    released, with the rest of its batch. Returns the sampler's `answers`.

    >>> from csts_core import make_sampler
    >>> sampler = make_sampler("random", [[0], [1], [2], [3]], random_state=0)
    >>> simulate(sampler, ["a", "a", "b", "b"], [2, 2, 2, 2], budget=0.5)["spent"].tolist()
    [2.0, 4.0]
    """
    budget, size = check_budget(budget, unit), sampler.X.shape[0]
    batch_size = check_count("batch_size", batch_size, 1)
    labels = y.tolist() if hasattr(y, "tolist") else list(y)
    costs = check_costs(costs, size)
    if len(labels) != size:
        raise ValueError(f"the pool has {size} rows, but there are {len(labels)} labels")
    limit = np.inf if unit == "labels" else allowance(costs, budget, unit)
    left = budget - len(sampler.answers) if unit == "labels" else np.inf
    # The last batch is asked whole, so that a run is the start of any run with a larger budget.
    while left > 0 and (batch := sampler.ask(batch_size).tolist()):
        for i, row in enumerate(batch):
            if left == 0 or sampler.spent + costs[row] > limit:
                sampler.release(batch[i:])
                return sampler.answers
            try:
                sampler.tell(row, labels[row], costs[row])
            except ValueError:
                sampler.release(batch[i:])
                raise
            left -= 1
    return sampler.answers
