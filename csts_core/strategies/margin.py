"""Margin sampling: what a practitioner would use. It is blind to cost."""

from typing import Any

import numpy as np

from ..learner import Learner, margins
from ..sampler import Sampler


class MarginSampler(Sampler):
    """Asks for the row whose two likeliest classes are closest."""

    def __init__(
        self, X: Any, classes: Any = None, *, estimator: Any = None, random_state: Any = None
    ) -> None:
        self.learner = Learner(estimator)
        super().__init__(X, classes, random_state=random_state)

    def choose(self, rows: np.ndarray) -> int:
        chances = self.learner.chances(self, rows)
        return self._any_open(rows) if chances is None else self.lowest(rows, margins(chances))
