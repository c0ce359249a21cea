"""Cost-sensitive tree sampling (Tsou and Lin, 2019)."""

from importlib import import_module
from typing import Any

from .sampler import Sampler
from .strategies import STRATEGIES, make_sampler
from .tree_sampler import TreeSampler

# Imported on first use: a program that only asks and tells need not wait for scikit-learn.
_LAZY = {
    "Dataset": "study.dataset",
    "Session": "labelling.session",
    "compare": "study.comparison",
    "load_dataset": "study.datasets",
    "read_speculative_corpus": "study.speculative",
    "read_table": "study.tables",
    "simulate": "study.simulation",
}

__all__ = ["STRATEGIES", "Sampler", "TreeSampler", "make_sampler"]
__all__ += list(_LAZY)


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
