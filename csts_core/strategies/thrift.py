"""Thrift: ask for the row that settles most of the decision boundary per unit of predicted cost.

It is not in the paper. docs/thrift.md gives the reasons for each part, and what each one earns.
"""

import inspect
from copy import deepcopy
from typing import Any

import numpy as np
from scipy.linalg import blas

from csts_core.sampler import Sampler
from csts_core.strategies.cost_process import CostProcess
from csts_core.strategies.cost_tree import CostModel, above_zero
from csts_core.strategies.kernels import Kernels
from csts_core.strategies.learner import Learner, margins

START = 6  # the first queries only cover the pool
GROWTH, LONGEST_ROUND = 8, 32  # a round adds an eighth to the answers
PRICED, SHORTLIST, TARGETS, MEMORY = 1000, 100, 100, 256  # rows: these bound a round's time
PRIOR = 25.0  # the prior variance of a typical row's logit
BEND_REACH, COVER_REACH = 0.3, 0.5  # of the RBF kernel, in the two kinds of round


class ThriftSampler(Sampler):
    """Works in rounds: fit the classifier and the cost model, then pick rows one by one.

    `cost_model` replaces the Gaussian process on log cost. With `explore=False` no query is spent
    on covering the pool, and the start is random.
    """

    cover_every: float = 5  # every fifth round covers the pool too, at half length
    bend = 0.2  # the share of an RBF kernel in the belief about the logits, which lets them curve

    def __init__(
        self,
        X: Any,
        classes: Any = None,
        *,
        estimator: Any = None,
        cost_model: CostModel | None = None,
        explore: bool = True,
        random_state: Any = None,
    ) -> None:
        if cost_model is not None:
            _check_cost_model(cost_model)
        if not isinstance(explore, bool | np.bool_):
            raise ValueError(f"explore must be True or False, not {explore!r}")
        self.learner, self.explore = Learner(estimator), explore
        super().__init__(X, classes, random_state=random_state)
        self._likeness = Kernels(self.X)
        self.cost_model = deepcopy(cost_model) or CostProcess(self._likeness)
        self._round: Round | None = None
        self._rounds = self._round_ends = self._offered = 0

    def choose(self, rows: np.ndarray) -> int:
        taken = len(self._rows) + len(self._pending)
        # More rows on offer than last time means other candidates, or a release.
        goes_on = taken < self._round_ends and len(rows) < self._offered
        self._offered = len(rows)
        if self._round and goes_on and (row := self._round.pick(rows)) is not None:
            return row
        self._round = self._plan(rows)
        row = self._round.pick(rows) if self._round else None
        return self.random_row(rows) if row is None else row

    def _plan(self, rows: np.ndarray) -> "Round | None":
        answered, codes, _ = self.known()
        taken = np.concatenate([answered, self.pending])  # a pending row will tell us as much
        self._rounds += 1
        length = min(len(taken) // GROWTH, LONGEST_ROUND)
        covers = self.explore and (len(taken) < START or self._rounds % self.cover_every == 0)
        probabilities = (
            None if covers else self.learner.probabilities(self, np.arange(self.X.shape[0]))
        )
        self._round_ends = len(taken) + (length // 2 if probabilities is None else length)
        if probabilities is not None:
            return self._sharpen(rows, taken, probabilities)
        # Cheap rows may all be of one class, so the search for a second ignores cost.
        stuck = len(codes) >= START and (codes == codes[0]).all()
        return self._cover(rows, taken, 0.0 if stuck else 0.5) if self.explore else None

    def _sharpen(self, rows: np.ndarray, taken: np.ndarray, probabilities: np.ndarray) -> "Round":
        """A round for the boundary, under a Laplace approximation of a logistic model."""
        doubt = np.maximum(1 - margins(probabilities), 1e-6)
        rows = self._best(rows, doubt[rows], PRICED)
        worth = np.zeros(len(doubt))
        worth[rows] = self._worth(rows, doubt[rows], probabilities[rows])
        shortlist = self._best(rows, (doubt * worth)[rows], SHORTLIST)
        targets = self._best(np.arange(len(doubt)), doubt, TARGETS)
        taken = self._best(taken, doubt[taken], MEMORY)

        a, b = np.concatenate([taken, shortlist]), np.concatenate([taken, shortlist, targets])
        kernel = self._likeness.products(a, b)
        kernel += self.bend * self._likeness.nearness(kernel, a, b, BEND_REACH)
        kernel *= PRIOR
        kernel += 1  # the intercept
        own = PRIOR * (self._likeness.lengths[targets] + self.bend) + 1
        if probabilities.shape[1] > 2:
            contest = contests(probabilities[b])
            kernel *= contest[: len(a)] @ contest.T
            own *= (contest[len(a) :] ** 2).sum(axis=1)
        top = probabilities[a].max(axis=1)
        noise = 1 / np.maximum(top * (1 - top), 1e-6)
        return Round(shortlist, worth[shortlist], kernel, noise, doubt[targets], own)

    def _worth(self, rows: np.ndarray, doubt: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """What a row's gain is multiplied by. The square keeps cheap, sure rows from winning."""
        return doubt**2 / self._prices(rows)

    def _cover(self, rows: np.ndarray, taken: np.ndarray, heed: float) -> "Round":
        """A round that ignores labels: it prefers dense regions that have no answer yet."""
        rows = self._any(rows, 3 * SHORTLIST)
        worth = np.zeros(self.X.shape[0])
        worth[rows] = self._prices(rows) ** -heed
        shortlist = self._best(rows, worth[rows] * self.rng.random(len(rows)) ** 2, SHORTLIST)
        targets, taken = self._any(np.arange(len(worth)), TARGETS), self._any(taken, MEMORY)

        a, b = np.concatenate([taken, shortlist]), np.concatenate([taken, shortlist, targets])
        kernel = PRIOR * self._likeness.nearness(self._likeness.products(a, b), a, b, COVER_REACH)
        ones = np.ones(len(targets))
        return Round(shortlist, worth[shortlist], kernel, np.full(len(a), 4.0), ones, PRIOR * ones)

    def _prices(self, rows: np.ndarray) -> np.ndarray:
        costs = np.asarray(self.cost_model.predict(self, rows), dtype=float)
        if costs.shape != rows.shape or not (np.isfinite(costs) & (costs >= 0)).all():
            raise ValueError("cost_model must predict one finite cost ≥ 0 for each of the rows")
        return above_zero(costs)

    def _best(self, rows: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
        """The `count` rows that score highest, in random order. Ties are drawn at random."""
        scores = scores.astype(np.float32)  # so that rounding errors do not break ties
        if len(rows) > count:
            bar = np.partition(scores, -count)[-count]
            above = rows[scores > bar]
            rows = np.concatenate([above, self._any(rows[scores == bar], count - len(above))])
        return self.rng.permutation(rows)

    def _any(self, rows: np.ndarray, count: int) -> np.ndarray:
        return rows if len(rows) <= count else self.rng.choice(rows, count, replace=False)


def _check_cost_model(model: Any) -> None:
    try:
        inspect.signature(model.predict).bind("sampler", "rows")
    except (AttributeError, TypeError):
        raise ValueError(
            f"cost_model must be an object with predict(sampler, rows), not {model!r}"
        ) from None


def contests(probabilities: np.ndarray) -> np.ndarray:
    """Which logits each row's label is about: +1 for its likeliest class, -1 among its rivals."""
    likeliest = np.arange(len(probabilities)), probabilities.argmax(axis=1)
    rivals = probabilities**3 + 1e-100
    rivals[likeliest] = 0
    contest = -rivals / rivals.sum(axis=1, keepdims=True)
    contest[likeliest] = 1
    return contest


class Round:
    """A Gaussian belief about the logits of a shortlist and of some target rows.

    `kernel` is their prior covariance. Its rows are those already taken, then the shortlist; its
    columns go on to the targets, whose prior variances are `own`. A label counts as a reading of
    its row's logit, with the variance `noise`. What a reading does to the covariance does not
    depend on its value, so a whole round can be picked before any answer comes.
    """

    def __init__(
        self,
        shortlist: np.ndarray,
        worth: np.ndarray,
        kernel: np.ndarray,
        noise: np.ndarray,
        doubt: np.ndarray,
        own: np.ndarray,
    ) -> None:
        n = len(kernel) - len(shortlist)
        root = np.linalg.cholesky(kernel[:n, :n] + np.diag(noise[:n]))
        known = blas.dtrsm(1.0, root, kernel[:n, n:], lower=True) if n else kernel[:0]
        self.shortlist, self.worth, self.noise = shortlist, worth, noise[n:]
        self.covariance = kernel[n:, n:] - known[:, : len(shortlist)].T @ known
        variances = own - (known[:, len(shortlist) :] ** 2).sum(axis=0)
        # A target's chance of being wrong falls with its logit's deviation, not with its variance.
        self.weights = doubt / np.sqrt(np.maximum(variances, 0) + 1)

    def gains(self) -> np.ndarray:
        """For each row of the shortlist, how much weighted variance its label would remove."""
        shared = self.covariance[:, len(self.shortlist) :]
        return shared**2 @ self.weights / (self.covariance.diagonal() + self.noise)

    def pick(self, rows: np.ndarray) -> int | None:
        """The best of `rows` on the shortlist, or None once they hold less than half of it."""
        places = np.minimum(np.searchsorted(rows, self.shortlist), len(rows) - 1)
        offered = rows[places] == self.shortlist
        if 2 * offered.sum() < len(offered):
            return None
        scores = np.where(offered, np.maximum(self.gains() * self.worth, 0), -1)
        best = int(np.argmax(scores >= scores.max() * (1 - 1e-7)))
        reading = self.covariance[best] / np.sqrt(self.covariance[best, best] + self.noise[best])
        self.covariance -= reading[: len(offered), None] * reading
        return int(self.shortlist[best])
