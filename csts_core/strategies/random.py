"""Random sampling: the baseline that ignores labels and costs."""

import numpy as np

from csts_core.sampler import Sampler


class RandomSampler(Sampler):
    """Asks for any open row. The arguments are `Sampler`'s.

    >>> RandomSampler([[0], [1], [9]], random_state=0).ask()
    array([1])
    """

    def choose(self, rows: np.ndarray) -> int:
        return self.random_row(rows)

    def _next_row(self, rows: np.ndarray | None) -> int:
        return self.random_row(range(len(self._open)) if rows is None else rows)
