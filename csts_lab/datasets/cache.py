"""Keep slow results in the user's cache folder, keyed by their inputs' content."""

import warnings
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
    try:
        memory = joblib.Memory(folder, verbose=0)
    except OSError as error:
        warnings.warn(f"Costs cannot be cached, which only costs time: {error}", stacklevel=2)
        memory = joblib.Memory(None)
    with threadpool_limits(1):
        return memory.cache(function)(*inputs)
