"""Random sampling: the baseline that heeds neither labels nor costs."""

import numpy as np

from csts_core.sampler import Sampler


class RandomSampler(Sampler):
    def choose(self, rows: np.ndarray) -> int:
        return self.random_row(rows)

    def _next_row(self, rows: np.ndarray | None) -> int:
        return self.random_row(range(len(self._open)) if rows is None else rows)
