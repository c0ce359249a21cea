"""Learning curves: each strategy's mean over the repeats, with its interval."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from csts_lab.views import theme

TITLES = {
    "budget": "cost spent (share of the pool's total)",
    "labelled": "labels bought",
    "accuracy": "test accuracy",
    "balanced_accuracy": "balanced test accuracy",
}
SHARES = ("budget", "accuracy", "balanced_accuracy")


def curve_traces(
    curves: pd.DataFrame,
    x: str = "budget",
    y: str = "accuracy",
    names: Mapping[str, str] | None = None,
    **extra: Any,
) -> list[dict[str, Any]]:
    """A line for each strategy, over the 95% t interval of its mean. `extra` goes into each line.

    Repeats are matched by `budget` (by `x` if there is no such column).
    """
    bands, lines = [], []
    axes: dict[str, Any] = {key: extra[key] for key in ("xaxis", "yaxis") if key in extra}
    for strategy, rows in curves.groupby("strategy", sort=False, observed=True):
        groups = rows.groupby("budget" if "budget" in rows else x)
        xs, mean, n = (v.to_numpy() for v in (groups[x].mean(), groups[y].mean(), groups.size()))
        line = theme.strategy_line(str(strategy))
        name = theme.escape((names or {}).get(strategy, strategy))
        shared = {"type": "scatter", "mode": "lines", "legendgroup": name, **axes}
        lines.append({**shared, "x": xs, "y": mean, "name": name, "line": line, **extra})
        if n.max() > 1:
            half = np.nan_to_num(stdtrit(n - 1, 0.975) * groups[y].sem().to_numpy())
            edge = np.r_[mean + half, (mean - half)[::-1]]
            bands.append(
                {
                    **shared,
                    "x": np.r_[xs, xs[::-1]],
                    "y": edge.clip(0, 1) if y in SHARES else edge,
                    "fill": "toself",
                    "fillcolor": theme.translucent(line["color"], 0.15),
                    "line": {"width": 0},
                    "hoverinfo": "skip",
                    "showlegend": False,
                }
            )
    return bands + lines


def learning_curves(
    curves: pd.DataFrame,
    x: str = "budget",
    y: str = "accuracy",
    names: Mapping[str, str] | None = None,
    **layout: Any,
) -> dict[str, Any]:
    """The figure for rows shaped like `compare`'s, of one data set and cost.

    `names` maps a strategy to its name in the legend; `layout` overrides plotly's layout keys.
    """

    def axis(column: str) -> dict[str, Any]:
        shares = {"tickformat": ".1~%", "hoverformat": ".1%"} if column in SHARES else {}
        return {"title": {"text": TITLES.get(column, theme.escape(column))}, **shares}

    base = {"xaxis": axis(x), "yaxis": axis(y), "hovermode": "x unified", "showlegend": True}
    return {"data": curve_traces(curves, x, y, names), "layout": base | layout}
