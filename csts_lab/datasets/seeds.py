"""One seed, and a separate stream of random numbers for each use of it."""

from typing import Any

import numpy as np


def check_seed(seed: Any) -> int:
    """`seed` as a plain integer."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"A seed must be a whole number, 0 or more, not {seed!r}.")
    return int(seed)


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator for one purpose, so that one seed gives unrelated splits, points and costs."""
    return np.random.default_rng([check_seed(seed), *purpose.encode()])
