"""One seed, and a separate stream of random numbers for each use of it."""

from typing import Any

import numpy as np

from csts_core.checks import check_count


def check_seed(seed: Any) -> int:
    """`seed` as a plain integer."""
    return check_count("A seed", seed)


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator for one purpose, so that one seed gives unrelated splits, points and costs."""
    return np.random.default_rng([check_seed(seed), *purpose.encode()])
