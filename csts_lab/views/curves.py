"""Learning curves: each strategy's mean over the repeats, with its interval."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from csts_lab.study.statistics import (
    TEST_TO_POOL,
    TITLES,
    budget_unit,
    cases,
    is_share,
    mean_curve,
    title_of,
)
from csts_lab.views import theme

__all__ = ["TITLES", "curve_traces", "learning_curves"]
SHARES = ("budget", "accuracy", "balanced_accuracy")
PANEL_HEIGHT = 270


def curve_traces(
    curves: pd.DataFrame,
    x: str = "budget",
    y: str = "accuracy",
    names: Mapping[str, str] | None = None,
    *,
    baseline: str | None = None,
    overlap: float | None = None,
    among: Sequence[str] = (),
    **extra: Any,
) -> list[dict[str, Any]]:
    """The bands and then the lines of one panel of `learning_curves`. `extra` goes into each line.

    Repeats are matched by `budget` (by `x` if there is no such column). `among` names the
    strategies of all panels, so that each keeps one colour.
    """
    are_splits = "dataset" in curves and "repeat" in curves
    if are_splits and len(sets := cases(curves)) > 1:
        raise ValueError(f"one panel shows one data set and cost, not {' and '.join(sets)}")
    if overlap is None:
        overlap = TEST_TO_POOL if are_splits else 0.0
    bands, lines = [], []
    axes: dict[str, Any] = {key: extra[key] for key in ("xaxis", "yaxis") if key in extra}
    strategies = curves["strategy"].unique().tolist()
    among = among or list(map(str, strategies))
    for strategy in strategies:
        xs, mean, half = mean_curve(curves, strategy, y, baseline, overlap, x)
        line = theme.strategy_line(str(strategy), among)
        name = theme.escape((names or {}).get(strategy, strategy))
        shared = {"type": "scatter", "mode": "lines", "legendgroup": name, **axes}
        lines.append({**shared, "x": xs, "y": mean, "name": name, "line": line, **extra})
        if not np.isnan(half).all():
            edge = np.r_[mean + np.nan_to_num(half), (mean - np.nan_to_num(half))[::-1]]
            bands.append(
                {
                    **shared,
                    "x": np.r_[xs, xs[::-1]],
                    "y": edge.clip(0, 1) if y in SHARES or is_share(curves, y) else edge,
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
    *,
    baseline: str | None = None,
    overlap: float | None = None,
    **layout: Any,
) -> dict[str, Any]:
    """A plotly figure of `compare`'s rows, with a panel for each data set and cost.

    `x` and `y` are columns, `names` maps a strategy to its name in the legend, and `layout`
    overrides plotly's layout keys.

    A band is a 95% interval by the rule of `paired_difference`, so two bands part only where that
    rule names a winner. Bands that overlap may still hide one. Given a `baseline`, a band is the
    interval of the paired difference: it leaves out the baseline's line exactly at the budgets
    where one of the two wins. Pass `overlap=0` if each repeat had fresh data; that is the default
    for rows with no `dataset` or no `repeat` column.

    >>> from csts_lab import compare, load_dataset
    >>> curves = compare(load_dataset("iris", "wide"), ["random", "margin"], 2, progress=False)
    >>> figure = learning_curves(curves, baseline="random")
    """

    def axis(column: str) -> dict[str, Any]:
        in_percent = column in SHARES and (column != "budget" or budget_unit(curves) == "share")
        percent = {"tickformat": ".1~%", "hoverformat": ".1%"} if in_percent else {}
        return {"title": {"text": theme.escape(title_of(column, curves))}, **percent}

    sets = cases(curves)
    rule: dict[str, Any] = {"baseline": baseline, "overlap": overlap}
    base: dict[str, Any] = {"hovermode": "x unified", "showlegend": True}
    if len(sets) <= 1:
        data = curve_traces(curves, x, y, names, **rule)
        return {"data": data, "layout": base | {"xaxis": axis(x), "yaxis": axis(y)} | layout}

    columns = 2 if len(sets) in (2, 4) else 3
    rows = math.ceil(len(sets) / columns)
    grid = {"rows": rows, "columns": columns, "pattern": "independent", "xgap": 0.15, "ygap": 0.35}
    base |= {"grid": grid, "height": 50 + rows * PANEL_HEIGHT, "annotations": []}
    rule["among"] = list(map(str, curves["strategy"].unique()))
    data, in_legend = [], set()
    for i, (title, part) in enumerate(sets.items()):
        n = str(i + 1) if i else ""
        for trace in curve_traces(part, x, y, names, **rule, xaxis=f"x{n}", yaxis=f"y{n}"):
            if "name" in trace:
                trace["showlegend"] = trace["name"] not in in_legend
                in_legend.add(trace["name"])
            data.append(trace)
        base[f"xaxis{n}"] = axis(x) | ({"title": {}} if i + columns < len(sets) else {})
        base[f"yaxis{n}"] = axis(y) | ({"title": {}} if i % columns else {})
        above = {"xref": f"x{n} domain", "yref": f"y{n} domain", "x": 0.5, "y": 1}
        words = {"text": theme.escape(title), "showarrow": False, "yanchor": "bottom"}
        base["annotations"].append(above | words)
    return {"data": data, "layout": base | layout}
