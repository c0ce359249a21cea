"""Random sampling: the baseline that heeds neither labels nor costs."""

import numpy as np

from ..sampler import Sampler


class RandomSampler(Sampler):
    def choose(self, rows: np.ndarray) -> int:
        return self._any_open(rows)

    def _next_row(self, rows: np.ndarray | None) -> int:
        return self._any_open(range(len(self._open)) if rows is None else rows)
