"""Keep slow results in the user's cache folder, keyed by their inputs' content."""

from collections.abc import Callable
from typing import Any

import joblib
import numpy as np
import sklearn
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits


def cached(function: Callable[..., np.ndarray], *inputs: Any) -> np.ndarray:
    """`function(*inputs)`, computed once, and on one thread so that its sums always agree."""
    folder = user_cache_path("csts") / "costs" / f"scikit-learn-{sklearn.__version__}"
    with threadpool_limits(1):
        return joblib.Memory(folder, verbose=0).cache(function)(*inputs)
