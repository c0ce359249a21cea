"""Cost-sensitive tree sampling (Tsou and Lin, 2019). Read `reference.py` first."""

from csts_core import _moved
from csts_core.sampler import Sampler
from csts_core.strategies import STRATEGIES, make_sampler
from csts_core.tree_sampler import TreeSampler

__version__ = "0.2.0"
__all__ = ["STRATEGIES", "Sampler", "TreeSampler", "make_sampler"]
__all__ += _moved.names_of(__name__)  # `import *` gave these too

__getattr__ = _moved.getattr_of(__name__)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
