"""Keep slow results in memory and in the user's cache folder, keyed by their inputs' content."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import sklearn
from platformdirs import user_cache_path
from scipy import sparse
from threadpoolctl import threadpool_limits

VERSION = 1  # raise it when a cached function's result changes
KEPT_IN_MEMORY = 64
_memory: dict[str, np.ndarray] = {}


def cached(function: Callable[..., np.ndarray], *inputs: Any) -> np.ndarray:
    """`function(*inputs)`, computed once, and on one thread so that its sums always agree."""
    key = _key(function.__name__, inputs)
    result = _memory.get(key)
    if result is None:
        if len(_memory) >= KEPT_IN_MEMORY:
            _memory.clear()
        result = _memory[key] = _load_or_compute(key, function, inputs)
    return result.copy()


def _load_or_compute(key: str, function: Callable[..., np.ndarray], inputs: tuple) -> np.ndarray:
    path = user_cache_path("csts") / "costs" / f"{key}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(path)
    with threadpool_limits(1):
        result = function(*inputs)
    with suppress(OSError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{uuid.uuid4().hex}.npy")
        np.save(draft, result)
        draft.replace(path)
    return result


def _key(name: str, inputs: tuple) -> str:
    digest = hashlib.sha256(f"{VERSION} {sklearn.__version__} {name}".encode())
    for value in inputs:
        parts = [value]
        if sparse.issparse(value):
            value = value.tocsr()
            parts = [value.shape, value.data, value.indices, value.indptr]
        for part in map(np.asarray, parts):
            digest.update(f"{part.dtype} {part.shape}".encode() + part.tobytes())
    return digest.hexdigest()[:32]
