"""Tables and tests over rows shaped like `compare`'s.

Accuracies and areas are shares. Differences are in points, which are hundredths of accuracy.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "cannot tell"
LEAST_GAIN = 0.5  # points: a gain that is surely smaller than this is not worth the name
TOLERANCE = 1.0  # points: what "insensitive" and "comparable" allow
TEST_TO_POOL = 0.25  # the 80/20 split
CASE = ["dataset", "cost"]
RUN = [*CASE, "strategy", "repeat"]
DIGITS = 12  # beyond these, two equal areas may differ by the order of a sum
TITLES = {
    "budget": "cost spent (share of the pool's total)",
    "labelled": "labels bought",
    "accuracy": "test accuracy",
    "balanced_accuracy": "balanced test accuracy",
}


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


def half_width(deviation: Any, n: Any, overlap: float = 0.0) -> Any:
    """Half the 95% t interval of a mean of n values. Arrays work too; one value gives NaN."""
    return special.stdtrit(n - 1, 0.975) * deviation * np.sqrt(1 / n + overlap)


def interval(values: Any, overlap: float = 0.0) -> Interval:
    """The mean of `values`, with its 95% t interval.

    `overlap` is 0 for independent values. For splits of one set it is the test rows over the
    training rows, `TEST_TO_POOL`, which gives the correction of Nadeau and Bengio (2003).

    >>> print(interval([1, 2, 3]))
    +2.00 [−0.48, +4.48]
    """
    values = np.asarray(values, dtype=float)
    n, mean = len(values), float(values.mean())
    half = float(half_width(values.std(ddof=1), n, overlap)) if n > 1 else math.inf
    return Interval(mean, mean - half, mean + half)


def plus_minus(values: Any, form: str = "+.1f", overlap: float = 0.0) -> str:
    """An `Interval`, or the `interval` of some values, as text in the format `form`.

    >>> plus_minus([-1, -2, -3]), plus_minus(Interval(0.5, 0.4, 0.6), ".0%"), plus_minus([4])
    ('−2.0 ± 2.5', '50% ± 10%', '+4.0')
    """
    mean, _, high = values if isinstance(values, Interval) else interval(values, overlap)
    sign, digits = "+" * form.startswith("+"), form.lstrip("+z")
    text = f"{mean:{sign}z{digits}}".replace("-", "−")
    return f"{text} ± {high - mean:{digits}}" if math.isfinite(high) else text


def who_wins(gain: Interval, strategy: str, baseline: str, unit: str = "points") -> str:
    """A sentence on the `gain` of `strategy` over `baseline`, as `paired_difference` gives it.

    One of them wins if the interval leaves out 0.

    >>> who_wins(Interval(-3.0, -5.0, -1.0), "csts", "random")
    'random beats csts by 3.0 ± 2.0 points.'
    >>> who_wins(Interval(1.0, -1.0, 3.0), "csts", "random")
    'We cannot tell csts from random: +1.0 ± 2.0 points.'
    """
    if not math.isfinite(gain.high):
        return f"We cannot tell {strategy} from {baseline} by one run: {plus_minus(gain)} {unit}."
    size, half = abs(gain.mean), gain.high - gain.mean
    # "3.2 ± 3.2" would not show which way the verdict went.
    form = next((f for f in (".1f", ".2f", ".3f") if f"{size:{f}}" != f"{half:{f}}"), ".1f")
    if gain.low <= 0 <= gain.high:
        return f"We cannot tell {strategy} from {baseline}: {plus_minus(gain, '+' + form)} {unit}."
    winner, loser = (strategy, baseline) if gain.low > 0 else (baseline, strategy)
    lead = Interval(size, size - half, size + half)
    return f"{winner} beats {loser} by {plus_minus(lead, form)} {unit}."


def mean_curve(
    curves: pd.DataFrame,
    strategy: str,
    metric: str = "accuracy",
    baseline: str | None = None,
    overlap: float = TEST_TO_POOL,
    x: str = "budget",
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One strategy's line on one set: the means of `x` and `metric`, and the band's half width.

    The band follows the rule of `paired_difference`. It is the interval of the mean or, given a
    `baseline`, of the paired difference from it. It is NaN where there is no interval.
    """
    by, own = "budget" if "budget" in curves else x, (curves["strategy"] == strategy).to_numpy()
    steps, step = np.unique(curves[by].to_numpy()[own], return_inverse=True)

    def average(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n = np.bincount(step, ~np.isnan(values), len(steps))
        return np.bincount(step, np.nan_to_num(values), len(steps)) / n, n

    xs, scores = (curves[column].to_numpy(float)[own] for column in (x, metric))
    values = scores
    if baseline is not None:
        theirs, pairs, values = rows_of(curves, baseline), ["repeat", by], scores * np.nan
        if strategy != baseline and len(scores) > len(steps):  # one repeat has no band
            paired = curves.loc[own, pairs].merge(theirs, "left", pairs)
            values = scores - paired[metric].to_numpy(float)
    with np.errstate(divide="ignore", invalid="ignore"):  # a step with one value, or none
        mean, n = average(values)
        deviation = np.sqrt(average((values - mean[step]) ** 2)[0] * n / (n - 1))
        xs = steps if x == by else average(xs)[0]
        return xs, average(scores)[0], half_width(deviation, n, overlap)


def rows_of(curves: pd.DataFrame, strategy: str) -> pd.DataFrame:
    """One strategy's rows, which must exist."""
    rows = curves[curves["strategy"] == strategy]
    if rows.empty:
        names = ", ".join(map(str, curves["strategy"].unique()))
        raise ValueError(f"there are no curves for the strategy {strategy!r}, only for {names}")
    return rows


def cases(curves: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of each data set and cost, by a title that names the cost only where it must."""
    keys = [key for key in CASE if key in curves]
    if all(curves[key].nunique() <= 1 for key in keys):  # the common case, on a slider's path
        return {"".join(map(str, curves["dataset"][:1])) if "dataset" in keys else "": curves}
    groups = dict(iter(curves.groupby(keys, sort=False, observed=True, dropna=False)))
    shown = 1 if len({key[0] for key in groups}) == len(groups) else 2
    return {", ".join(map(str, key[:shown])): rows for key, rows in groups.items()}


def check_metric(curves: pd.DataFrame, metric: str) -> None:
    if metric not in curves:
        raise ValueError(f"the curves have no {metric!r}; ask compare for metrics=[{metric!r}]")


def is_share(curves: pd.DataFrame, metric: str) -> bool:
    """Whether a metric lies between 0 and 1, as an accuracy does."""
    return bool(curves[metric].between(0, 1).all())


def budget_unit(curves: pd.DataFrame) -> str:
    """What the `budget` column counts: "share", "labels" or "cost"."""
    units = sorted(curves["unit"].fillna("share").unique()) if "unit" in curves else ["share"]
    if len(units) > 1:
        raise ValueError(f"the curves mix budgets in {' and '.join(units)}; take one unit's rows")
    return units[0]


def title_of(column: str, curves: pd.DataFrame) -> str:
    """An axis title for a column."""
    if column == "budget" and (unit := budget_unit(curves)) != "share":
        return TITLES["labelled"] if unit == "labels" else "cost spent"
    return TITLES.get(column, column)


def areas(curves: pd.DataFrame, metric: str = "accuracy") -> pd.Series:
    """Each run's area under the cost/accuracy curve, indexed by dataset, cost, strategy, repeat.

    The trapezoid rule, divided by the span of budgets, so that it reads as a mean accuracy.
    Pass only the rows of some budgets for a stage of the run, or of one for the accuracy there.
    """
    if curves.empty:
        raise ValueError("there are no curves")
    check_metric(curves, metric)
    budget_unit(curves)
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
    means = np.divide(total, span, out=y[first].astype(float), where=span > 0)
    return pd.Series(means, pd.MultiIndex.from_frame(curves[RUN].iloc[order[first]]), name="area")


def area_table(curves: pd.DataFrame, metric: str = "accuracy") -> pd.DataFrame:
    """The mean area, with a row for each data set and cost and a column for each strategy."""
    means = areas(curves, metric).groupby([*CASE, "strategy"], sort=False, observed=True).mean()
    order = means.index.droplevel("strategy").unique()
    return means.unstack("strategy").reindex(order, columns=list(curves["strategy"].unique()))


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
    ours, theirs = (
        areas(rows_of(curves, name), metric).droplevel("strategy") for name in (strategy, baseline)
    )
    gains = (100 * (ours - theirs)).dropna().round(DIGITS)
    if gains.empty:
        raise ValueError(f"{strategy!r} and {baseline!r} have no split in common")
    return gains


def pooled(gains: pd.Series, overlap: float = TEST_TO_POOL) -> Interval:
    """The interval for `paired_gains`: corrected within one set, else with the set as the unit.

    Several costs on one set are not independent, so they are averaged.
    """
    by_set = gains.groupby(CASE, observed=True).mean().groupby("dataset", observed=True).mean()
    if len(by_set) > 1:
        return interval(by_set)
    return interval(gains.groupby("repeat").mean(), overlap)


def paired_difference(
    curves: pd.DataFrame,
    strategy: str,
    baseline: str,
    metric: str = "accuracy",
    overlap: float = TEST_TO_POOL,
) -> Interval:
    """By how many points of area `strategy` is above `baseline`. `overlap` is as in `interval`."""
    return pooled(paired_gains(curves, strategy, baseline, metric), overlap)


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
    rows_of(curves, strategy)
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
    order = first.index.droplevel("strategy").unique()
    return first.unstack("strategy").reindex(order, columns=list(curves["strategy"].unique()))
