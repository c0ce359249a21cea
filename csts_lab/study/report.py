"""A study's table and figures, as files for a paper."""

import math
import os
import unicodedata
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from csts_lab.study import statistics as st
from csts_lab.study.entrants import UPPER_BOUNDS, marked

# Names stay text, and fonts are embedded as publishers ask.
STYLE: Any = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42, "font.size": 8}
# Okabe and Ito's colours. The dashes keep the lines apart in black and white.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", "-.", ":")
WIDTH = 6.5  # inches, a page's text

IN_TEXT = {
    **{sign: f"\\{sign}" for sign in "#$%&_"},
    **{"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "},
    **{"[": "{[}", "*": "{*}", '"': "''"},  # after \\, the first two would be its options
}
IN_MATH = {
    **{"\\": r"\backslash", "{": r"\{", "}": r"\}", "<": "<", ">": ">", "|": "|", "−": "-"},
    **{"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∞": r"\infty", "√": r"\surd"},
    **{"ℓ": r"\ell", "ς": r"\varsigma", "ϵ": r"\epsilon", "ϕ": r"\phi", "ο": "o"},
    **{chr(ord("₀") + digit): f"_{digit}" for digit in range(10)},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", (rf"\mathrm{{{c}}}" for c in "ABEZHIKMNOPTX"), strict=True)),
}


def report(
    curves: pd.DataFrame, folder: str | os.PathLike[str], metric: str = "accuracy"
) -> list[Path]:
    """Write `table.tex`, `curves.pdf` and `ranks.pdf` into a folder, and return their paths.

    `curves` are rows of `compare`, and `metric` is a column in which higher is better. The table
    is a `tabular` to `\\input`, which needs no package. Earlier files of these names are replaced.

    >>> from csts_lab import compare, load_dataset
    >>> curves = compare(load_dataset("iris", "wide"), ["random", "margin"], 2, progress=False)
    >>> [path.name for path in report(curves, "paper")]
    ['table.tex', 'curves.pdf', 'ranks.pdf']
    """
    st.check_metric(curves, metric)
    if curves[metric].isna().any():
        row = curves[curves[metric].isna()].iloc[0]
        raise ValueError(f"{row['strategy']} has no {metric} on {row['dataset']} in some runs")
    folder, table = Path(folder).expanduser(), latex_table(curves, metric)
    if folder.is_file():
        raise ValueError(f"a report needs a folder, but {folder} is a file")
    paths = [folder / name for name in ("table.tex", "curves.pdf", "ranks.pdf")]
    with matplotlib.rc_context(STYLE):
        figures = curves_figure(curves, metric), ranks_figure(curves, metric)
        folder.mkdir(parents=True, exist_ok=True)
        paths[0].write_text(table, "utf-8")
        for figure, path in zip(figures, paths[1:], strict=True):
            figure.savefig(path, bbox_inches="tight", metadata={"CreationDate": None})
    return paths


def latex(text: str) -> str:
    """Text that LaTeX prints as it reads."""
    parts = []
    for letter in unicodedata.normalize("NFC", text):
        name = unicodedata.name(letter, "").replace("LAMDA", "LAMBDA").split()
        if letter in IN_MATH:
            parts.append(f"${IN_MATH[letter]}$")
        elif "Α" <= letter <= "Ω" or "α" <= letter <= "ω":
            word = name[3].title() if letter.isupper() else name[3].lower()
            parts.append(f"$\\{word}$")
        else:
            if ord(letter) > 0x17F and letter not in "–—‘’“”…€→←":
                warnings.warn(f"for {text!r}, the table needs XeLaTeX and a font", stacklevel=2)
            parts.append(IN_TEXT.get(letter, letter))
    return "".join(parts).replace("--", "-{}-")


def latex_table(curves: pd.DataFrame, metric: str = "accuracy") -> str:
    """Each strategy's mean score along the budget, on each set, and its mean rank."""
    strategies, mean_ranks = curves["strategy"].unique(), st.ranks(_by_set(curves, metric)).mean()
    in_percent = st.is_share(curves, metric)
    lines = [" & ".join(["data set", *(latex(marked(name)) for name in strategies)])]
    for title, rows in st.cases(curves).items():
        areas = st.areas(rows, metric).droplevel([*st.CASE, "repeat"]) * (100 if in_percent else 1)
        means = areas.groupby("strategy", observed=True).mean()
        best = means.drop(list(UPPER_BOUNDS), errors="ignore").sort_values().index[-1:]
        cells = [latex(title)]
        for name in strategies:
            cell = st.plus_minus(areas[[name]], ".1f" if in_percent else ".3f", st.TEST_TO_POOL)
            cell = cell.replace("−", "$-$").replace("±", r"$\pm$")
            is_bold = name not in UPPER_BOUNDS and (
                name == best[0] or st.paired_difference(rows, name, best[0], metric).high >= 0
            )
            cells.append(rf"\textbf{{{cell}}}" if is_bold else cell)
        lines.append(" & ".join(cells))
    ranks = " & ".join(["mean rank", *(f"{mean_ranks[name]:.2f}" for name in strategies)])
    body = "".join(f"{line} \\\\\n" for line in lines[1:])
    what = " ".join(metric.split()) + (", in percent," if in_percent else "")
    return (
        f"% Mean {what} along the budget, with its 95 percent interval over the splits.\n"
        "% Bold: the best in its row, and those that a paired test cannot tell from it.\n"
        f"\\begin{{tabular}}{{l{'r' * len(strategies)}}}\n"
        f"\\hline\n{lines[0]} \\\\\n\\hline\n{body}\\hline\n{ranks} \\\\\n\\hline\n"
        "\\end{tabular}\n"
    )


def curves_figure(curves: pd.DataFrame, metric: str = "accuracy") -> Figure:
    """A panel for each set, with the lines and bands of `learning_curves`."""
    sets, strategies = st.cases(curves), curves["strategy"].unique()
    columns = 2 if len(sets) == 4 else min(len(sets), 3)
    rows = math.ceil(len(sets) / columns)
    figure = Figure((WIDTH if columns > 1 else WIDTH * 0.6, 0.6 + 2 * rows), layout="constrained")
    styles: dict[str, Any] = {
        name: {"color": COLOURS[i % len(COLOURS)], "linestyle": DASHES[i % len(DASHES)]}
        for i, name in enumerate(strategies)
    }
    for i, (title, part) in enumerate(sets.items()):
        axes = figure.add_subplot(rows, columns, i + 1, title=title)
        for name in part["strategy"].unique():
            x, mean, half = st.mean_curve(part, name, metric)
            ends = (0, 1) if st.is_share(curves, metric) else (-np.inf, np.inf)
            low, high = np.clip([mean - half, mean + half], *ends)
            axes.fill_between(x, low, high, color=styles[name]["color"], alpha=0.12, linewidth=0)
            axes.plot(x, mean, linewidth=1.3, marker="o" if len(x) == 1 else "", **styles[name])
        axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
        if st.budget_unit(curves) == "share":
            axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axes.set_ylabel("" if i % columns else st.title_of(metric, curves))
        axes.set_xlabel("" if i + columns < len(sets) else st.title_of("budget", curves))
        axes.spines[["top", "right"]].set_visible(False)
    # matplotlib leaves out a name that starts with an underscore, so each starts with a space.
    keys = [Line2D([], [], label=f" {marked(name)}", **style) for name, style in styles.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 4), frameon=False)
    return figure


def ranks_figure(curves: pd.DataFrame, metric: str = "accuracy") -> Figure:
    """The critical-difference diagram of Demšar (2006): a bar joins ranks that do not differ."""
    table = _by_set(curves, metric)
    ranks, k = st.ranks(table).mean().sort_values(kind="stable"), table.shape[1]
    words, within = "Ranks alone: a test needs two data sets and two strategies", np.inf
    if min(table.shape) > 1:
        test = st.friedman(table)
        within = test.critical_difference if test.p < 0.05 else np.inf
        words = (
            f"Mean rank over {len(table)} data sets. Friedman p = {test.p:.2g}; critical "
            f"difference {test.critical_difference:.2f}\nA bar joins strategies that cannot be "
            "told apart"
        )
    values = ranks.to_numpy()
    lasts = np.searchsorted(values, values + within) - 1
    bars = [(i, last) for i, last in enumerate(lasts) if last > max(i, lasts[i - 1] if i else 0)]
    bars, half = bars if min(table.shape) > 1 else [], math.ceil(k / 2)
    depth = 0.5 * len(bars) + half + 0.5
    figure = Figure((WIDTH * 0.6, 0.2 + 0.2 * depth))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0.7, k + 0.3), ylim=(depth, 0), yticks=[])
    axes.set_xticks(range(1, k + 1))
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.set_title(words, fontsize="medium")
    for row, (first, last) in enumerate(bars, 1):
        axes.plot([values[first] - 0.03, values[last] + 0.03], [row / 2] * 2, "k", linewidth=3)
    for i, (name, rank) in enumerate(ranks.items()):
        y = 0.5 * len(bars) + 1 + (i if i < half else k - 1 - i)
        end, side = (0.7, "right") if i < half else (k + 0.3, "left")
        axes.plot([rank, rank, end], [0, y, y], "k", linewidth=0.7)
        axes.text(end, y, f" {marked(name)} ({rank:.2f}) ", ha=side, va="center")
    return figure


def _by_set(curves: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Mean areas by data set. Several costs on one set are not independent, so they count once."""
    table = st.area_table(curves, metric)
    st.ranks(table)  # refuses a strategy that is missing from a set
    return table.groupby("dataset", sort=False, observed=True).mean()
