"""Tables and tests over rows shaped like `compare`'s.

Accuracies and areas are shares. Differences are in points, which are hundredths of accuracy.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "cannot tell"
LEAST_GAIN = 0.5  # points: a gain that is surely smaller than this is not worth the name
TOLERANCE = 1.0  # points: what "insensitive" and "comparable" allow
TEST_TO_POOL = 0.25  # the 80/20 split
CASE = ["dataset", "cost"]
RUN = [*CASE, "strategy", "repeat"]
DIGITS = 12  # beyond these, two equal areas may differ by the order of a sum


class Interval(NamedTuple):
    """A mean and its 95% interval. One observation gives no interval: its ends are infinite."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        mean, low, high = (f"{value:+z.2f}".replace("-", "−") for value in self)
        return f"{mean} [{low}, {high}]" if math.isfinite(self.low) else f"{mean} (no interval)"

    @property
    def verdict(self) -> str:
        """On the claim that this is a gain."""
        return HOLDS if self.low > 0 else FAILS if self.high < LEAST_GAIN else UNCLEAR

    @property
    def sameness(self) -> str:
        """The verdict on the claim that this difference is within ±1 point."""
        if self.low >= -TOLERANCE and self.high <= TOLERANCE:
            return HOLDS
        return FAILS if self.low > TOLERANCE or self.high < -TOLERANCE else UNCLEAR


def interval(values: Any, overlap: float = 0.0) -> Interval:
    """The t interval of a mean.

    For splits of one set, `overlap` is the test rows over the training rows, which gives the
    correction of Nadeau and Bengio (2003).
    """
    values = np.asarray(values, dtype=float)
    n, mean = len(values), float(values.mean())
    if n < 2:
        return Interval(mean, -math.inf, math.inf)
    half = float(stats.t.ppf(0.975, n - 1) * math.sqrt((1 / n + overlap) * values.var(ddof=1)))
    return Interval(mean, mean - half, mean + half)


def areas(curves: pd.DataFrame, metric: str = "accuracy") -> pd.Series:
    """Each run's area under the cost/accuracy curve, indexed by dataset, cost, strategy, repeat.

    The trapezoid rule, divided by the span of budgets, so that it reads as a mean accuracy.
    Pass only the rows of some budgets for a stage of the run, or of one for the accuracy there.
    """
    if curves.empty:
        raise ValueError("there are no curves")
    run = curves.groupby(RUN, sort=False, observed=True, dropna=False).ngroup().to_numpy()
    order = np.lexsort((curves["budget"], run))
    run, x, y = run[order], curves["budget"].to_numpy()[order], curves[metric].to_numpy()[order]
    inside = run[1:] == run[:-1]
    widths = np.where(inside, np.diff(x), 0)
    if (widths[inside] == 0).any():
        raise ValueError("a run has two rows for one budget; were the same curves joined twice?")
    first = np.flatnonzero(np.r_[True, ~inside])
    span = np.bincount(run[1:], widths, len(first))
    total = np.bincount(run[1:], widths * np.where(inside, y[1:] + y[:-1], 0) / 2, len(first))
    heights = np.divide(total, span, out=y[first].astype(float), where=span > 0)
    return pd.Series(heights, pd.MultiIndex.from_frame(curves[RUN].iloc[order[first]]), name="area")


def area_table(curves: pd.DataFrame, metric: str = "accuracy") -> pd.DataFrame:
    """The mean area, with a row for each data set and cost and a column for each strategy."""
    means = areas(curves, metric).groupby([*CASE, "strategy"], sort=False, observed=True).mean()
    cases = means.index.droplevel("strategy").unique()
    return means.unstack("strategy").reindex(cases, columns=list(curves["strategy"].unique()))


def ranks(table: pd.DataFrame) -> pd.DataFrame:
    """Ranks within each row of an `area_table`: 1 is best, and ties share their ranks."""
    if table.isna().any(axis=None):
        strategy = table.isna().any().idxmax()
        case = table[strategy].isna().idxmax()
        raise ValueError(f"ranks need every strategy on every set, but {case} lacks {strategy!r}")
    return table.round(DIGITS).rank(axis=1, ascending=False)


def sum_of_ranks(table: pd.DataFrame) -> pd.Series:
    return ranks(table).sum()


def paired_gains(
    curves: pd.DataFrame, strategy: str, baseline: str, metric: str = "accuracy"
) -> pd.Series:
    """The difference of two strategies' areas on each split that both were run on, in points."""
    both = curves[curves["strategy"].isin([strategy, baseline])]
    for name in {strategy, baseline} - set(both["strategy"].unique()):
        raise ValueError(f"there are no curves for the strategy {name!r}")
    area = areas(both, metric)
    ours, theirs = (area.xs(name, level="strategy") for name in (strategy, baseline))
    gains = (100 * (ours - theirs)).dropna().round(DIGITS)
    if gains.empty:
        raise ValueError(f"{strategy!r} and {baseline!r} have no split in common")
    return gains


def pooled(gains: pd.Series) -> Interval:
    """The interval for `paired_gains`: corrected within one set, else with the set as the unit.

    Several costs on one set are not independent, so they are averaged.
    """
    by_set = gains.groupby(CASE, observed=True).mean().groupby("dataset", observed=True).mean()
    if len(by_set) > 1:
        return interval(by_set)
    return interval(gains.groupby("repeat").mean(), TEST_TO_POOL)


def paired_difference(
    curves: pd.DataFrame, strategy: str, baseline: str, metric: str = "accuracy"
) -> Interval:
    """By how many points of area `strategy` is above `baseline`."""
    return pooled(paired_gains(curves, strategy, baseline, metric))


def paired_differences(
    curves: pd.DataFrame, baseline: str = "random", metric: str = "accuracy"
) -> pd.DataFrame:
    """`mean, low, high, verdict` for each other strategy's gain over `baseline`."""
    others = pd.Index([s for s in curves["strategy"].unique() if s != baseline], name="strategy")
    gains = [paired_difference(curves, strategy, baseline, metric) for strategy in others]
    return pd.DataFrame([(*g, g.verdict) for g in gains], others, [*Interval._fields, "verdict"])


def win_tie_lose(
    curves: pd.DataFrame,
    strategy: str = "csts",
    budgets: Iterable[float] = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3),
    metric: str = "accuracy",
) -> pd.DataFrame:
    """On how many sets `strategy` wins, ties and loses, for each budget and rival (Table 4).

    The paper's test: Student's two-sample t-test at 95%, which ignores the pairing.
    """
    if strategy not in curves["strategy"].unique():
        raise ValueError(f"there are no curves for the strategy {strategy!r}")
    rows = curves[curves["budget"].round(DIGITS).isin(np.round(list(budgets), DIGITS))]
    cells = rows.groupby([*CASE, "budget", "strategy"], sort=False, observed=True)[metric]
    cells = cells.agg(["mean", "std", "size"]).round(DIGITS).reset_index()
    own = cells["strategy"] == strategy
    pairs = cells[~own].merge(cells[own], on=[*CASE, "budget"], suffixes=("", "_own"))
    ours, theirs = pairs[["mean_own", "std_own", "size_own"]], pairs[["mean", "std", "size"]]
    with np.errstate(divide="ignore", invalid="ignore"):  # no spread, or a single repeat
        test = stats.ttest_ind_from_stats(*ours.to_numpy(float).T, *theirs.to_numpy(float).T)
    sign = np.where(test.pvalue < 0.05, np.sign(test.statistic), 0)
    outcomes = pd.DataFrame({"win": sign > 0, "tie": sign == 0, "lose": sign < 0})
    keys = [pairs["budget"], pairs["strategy"].rename("rival")]
    return outcomes.groupby(keys, sort=False, observed=True).sum()


class Friedman(NamedTuple):
    statistic: float
    p: float
    mean_ranks: pd.Series
    critical_difference: float  # Nemenyi's, at 95%: mean ranks closer than this are not told apart


def friedman(table: pd.DataFrame) -> Friedman:
    """Whether the strategies of an `area_table` rank alike over its sets (Demšar 2006)."""
    n, k = table.shape
    if n < 2 or k < 2:
        raise ValueError("a Friedman test needs at least two data sets and two strategies")
    centred = ranks(table) - (k + 1) / 2
    spread = float((centred**2).to_numpy().sum())  # this form allows for ties
    statistic = (k - 1) * float((centred.sum() ** 2).sum()) / spread if spread else 0.0
    critical = stats.studentized_range.ppf(0.95, k, np.inf) * math.sqrt(k * (k + 1) / (12 * n))
    p = float(stats.chi2.sf(statistic, k - 1))
    return Friedman(statistic, p, ranks(table).mean().sort_values(kind="stable"), float(critical))


def spend_to_reach(
    curves: pd.DataFrame, target: float | Mapping[str, float], metric: str = "accuracy"
) -> pd.DataFrame:
    """The first budget at which the mean curve reaches `target`, laid out like `area_table`.

    `target` is an accuracy, or maps each data set to one. NaN means that it was never reached.
    """
    keys = [*CASE, "strategy"]
    means = curves.groupby([*keys, "budget"], sort=False, observed=True)[metric].mean()
    rows = means.reset_index()
    wanted = rows["dataset"].map(target).astype(float) if hasattr(target, "keys") else target
    budgets = rows["budget"].where(rows[metric] >= wanted - 10.0**-DIGITS)
    first = budgets.groupby([rows[key] for key in keys], sort=False, observed=True).min()
    cases = first.index.droplevel("strategy").unique()
    return first.unstack("strategy").reindex(cases, columns=list(curves["strategy"].unique()))
