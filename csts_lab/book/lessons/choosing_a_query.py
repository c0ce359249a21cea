"""Notebook 05: Eq. 6 factor by factor, the leaves' guesses at cost, and the pick within a leaf."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from csts_core.equations import leaf_weight
from csts_core.strategies.logistic import Logistic
from csts_core.tree_sampler import WITHIN_LEAF, TreeSampler
from csts_lab.book.lessons import Part, axis, figure, line, points
from csts_lab.book.lessons.runs import Scene, at_the_end, now, over_splits, retitled, stepper
from csts_lab.book.lessons.worked_case import Answer, strip, told
from csts_lab.book.playground_runs import data_of
from csts_lab.datasets.dataset import Dataset
from csts_lab.study.comparison import compare
from csts_lab.study.simulation import simulate
from csts_lab.study.statistics import areas
from csts_lab.views import Panel, picker, slider, theme, toggle
from csts_lab.views.linked import box, linked_figure
from csts_lab.views.page import Item
from csts_lab.views.tree import TreeView

# column of `nodes`: (heading, colour, number format)
FACTORS = {
    "gini": ("impurity G", theme.QUANTITIES["impurity"], ".2f"),
    "open": ("× unlabelled", theme.MUTED, "d"),
    "cost": ("÷ mean cost", theme.QUANTITIES["cost"], ".2f"),
    "probability": ("→ chance", theme.QUANTITIES["probability"], ".0%"),
}
MOST_NUMBERED = 16  # leaves whose numbers still fit
CHECKPOINTS = 20


def odds(answers: Sequence[Answer], title: str) -> Part:
    """The twelve rows, with Eq. 6 worked out in each leaf."""

    def note(leaf: Any) -> str:
        weight = f"{leaf.gini:.3f} × {leaf.open} ÷ {leaf.cost:.3g} = {leaf.weight:.3f}"
        chance = f"<b>{leaf.probability:.0%}</b>"
        return f"{weight}: {chance}" if leaf.size > 4 else chance

    return strip(told(answers), title, note)


def factors_panel(scene: Scene) -> Panel:
    """Each leaf's three factors, any of which can be left out."""
    rebuilds = scene.finished().rebuilds

    def draw(query: int, **used: bool) -> list[Item]:
        view = scene.view(query)
        leaves = view.leaves.fillna({"cost": 0})
        costs = leaves["cost"].mask(leaves["cost"] == 0)  # free counts as the cheapest
        factors = leaves.assign(cost=costs.fillna(costs.min()).fillna(1))
        weights = leaf_weight(*(factors[name] if on else 1 for name, on in used.items()))
        weights = weights * (leaves["open"] > 0)
        leaves["probability"] = view.nodes["probability"] = weights / (weights.sum() or 1)
        partition = retitled(view.partition("probability", height=380), "The leaves")
        partition["layout"]["annotations"] = _numbers(view)
        top = leaves.loc[leaves["probability"].idxmax()]
        return [
            (partition, _factor_bars(view, leaves, used)),
            f"The favourite is **leaf {top.name}**, with a chance of "
            f"**{top['probability']:.0%}**. It holds {top['open']} of the "
            f"{leaves['open'].sum()} unlabelled rows.",
        ]

    return Panel(
        draw,
        gini=toggle("impurity", True, "prefer leaves whose labels are mixed"),
        open=toggle("unlabelled", True, "prefer leaves with much left to learn"),
        cost=toggle("cost", True, "prefer cheap leaves"),
        query=stepper(rebuilds[len(rebuilds) // 2] if rebuilds else 0, len(scene)),
    )


def _numbers(view: TreeView) -> list[Part]:
    """Each leaf's id, where its rectangle has room."""
    if not view.plane.exact:
        return []
    (width, height), notes = np.ptp(view.plane.ranges, axis=1), []
    for leaf, bounds in view.leaves["bounds"].items():
        left, right, bottom, top = view.plane.rectangle(bounds)
        if right - left > 0.07 * width and top - bottom > 0.06 * height:
            place = {"x": left, "y": top, "xanchor": "left", "yanchor": "top", "showarrow": False}
            notes.append(place | {"text": f"<b>{leaf}</b>", "bgcolor": theme.PAPER, "borderpad": 0})
    return notes


def _factor_bars(view: TreeView, leaves: pd.DataFrame, used: dict[str, bool]) -> Part:
    """A row for each leaf, which reads like the equation."""
    places, numbered = np.arange(len(leaves)), len(leaves) <= MOST_NUMBERED
    every = slice(None, None, 1 + (len(leaves) - 1) // MOST_NUMBERED)
    ticks = {"tickvals": places[every], "ticktext": view.leaf_ids[every], "showgrid": False}
    layout: Part = {"height": 380, "showlegend": False, "annotations": []}
    layout["yaxis"] = axis("leaf", range=[max(len(leaves), 4) - 0.4, -0.6], **ticks)
    layout["margin"] = {"l": 40, "r": 4, "t": 48, "b": 10}
    data = []
    for i, (column, (heading, colour, form)) in enumerate(FACTORS.items()):
        on, values, suffix = used.get(column, True), leaves[column], f"{i + 1}" if i else ""
        bars = {"type": "bar", "orientation": "h", "x": values, "y": places, "xaxis": f"x{suffix}"}
        bars |= {"marker": {"color": colour}, "opacity": 1 if on else 0.2, "cliponaxis": False}
        text = [format(value, form) if numbered else "" for value in values]
        bars |= {"text": text, "textposition": "outside", "textfont": {"size": 11}}
        data.append(bars | view.hover(view.leaf_ids) | {"constraintext": "none"})
        ends = [0, (1.8 if numbered else 1.1) * (values.max() or 1)]
        layout[f"xaxis{suffix}"] = {"domain": [i / 4, (i + 1) / 4], "range": ends, "visible": False}
        place = {"x": i / 4, "y": 1, "xanchor": "left", "yanchor": "bottom", "borderpad": 0}
        words = {"text": heading if on else "(left out)", "font": {"size": 11}, "showarrow": False}
        layout["annotations"].append(place | words | {"xref": "paper", "yref": "paper"})
    across = 4 * layout["xaxis"]["range"][1]
    outlines = {
        int(leaf): box(0, across, place - 0.5, place + 0.5)
        for place, leaf in enumerate(view.leaf_ids)
    }
    return linked_figure(data, "Eq. 6 for each leaf", layout, outlines=outlines)


def cost_errors(scene: Scene) -> pd.DataFrame:
    """Along a run, how far off a guess at an unlabelled row's cost is: the median, as a share."""
    answers, costs, errors = scene.finished().answers, scene.pool.costs, []
    sampler, done = scene.finished().replay(0), 0
    for query in np.unique(np.linspace(0, min(len(answers), len(costs) - 1), CHECKPOINTS + 1) // 1):
        for answer in answers[done : int(query)].itertuples():
            sampler.tell(answer.row, answer.label, answer.cost)
        if done := int(query):
            rest = np.delete(np.arange(len(costs)), answers["row"][:done])
            means = sampler.nodes()["cost"].to_numpy()
            guesses = means[sampler.apply(scene.pool.X[rest])], means[0]
            errors.append((done, *(np.median(abs(g / costs[rest] - 1)) for g in guesses)))
    return pd.DataFrame(errors, columns=["query", "leaf's mean", "mean of all answers"])


def costs_panel(scene: Scene) -> Panel:
    """The guess against the truth, for smooth costs and for rough ones."""
    runs = {cost: scene.but(cost=cost) for cost in ("wide", "rough")}
    errors = {cost: cost_errors(run) for cost, run in runs.items()}
    player = stepper(len(runs["wide"]), len(runs["wide"]))

    def draw(cost: str, query: int) -> list[Item]:
        run, error = runs[cost], errors[cost]
        player.max, query = len(run), min(query, len(run))
        curves = [
            line(error["query"], error.iloc[:, 1], "by its leaf's mean", theme.QUANTITIES["cost"]),
            line(error["query"], error.iloc[:, 2], "by the mean of all", theme.MUTED, "dash"),
        ]
        x = axis("queries answered", rangemode="tozero")
        y = axis("median error (share of true cost)", tickformat=".0%", rangemode="tozero")
        title = "How far off is a row's estimate?"
        return [(_guesses(run, query), figure(title, curves, x, y, 360, shapes=[now(query)]))]

    kinds = {"smooth": "wide", "rough": "rough"}
    return Panel(
        draw, cost=picker("costs", "wide", kinds, "how alike neighbours are"), query=player
    )


def _guesses(scene: Scene, query: int) -> Part:
    view, costs = scene.view(query), scene.pool.costs
    rows = np.setdiff1d(np.flatnonzero(view.plane.shown), view.sampler.known()[0])
    guesses, ends = view.nodes["cost"].to_numpy(), np.array([0.8 * costs.min(), 1.25 * costs.max()])
    dots = {"color": theme.MUTED, "size": 3, "opacity": 0.5}
    marks = {"color": theme.QUANTITIES["cost"], "line": {"color": theme.INK, "width": 1}}
    marks["size"] = 6 + 20 * np.sqrt(view.leaves["size"] / len(costs))
    data = [
        line(ends, ends, "perfect", theme.MUTED, "dot"),
        points(costs[rows].round(4), guesses[view.leaf_of[rows]].round(4), "row", **dots),
        points(view.true_costs(costs), view.leaves["cost"], "leaf", **marks),
    ]
    data[1]["hoverinfo"] = "skip"
    data[2] |= view.hover(view.leaf_ids)
    log = {"type": "log", "range": np.log10(ends), "tickvals": [0.1, 0.3, 1, 3, 10]}
    x, y = axis("true cost", **log), axis("estimated cost", **log)
    return figure(
        f"After {query} {'query' if query == 1 else 'queries'}", data, x, y, 360, showlegend=True
    )


def within_leaf_curves(scene: Scene, repeats: int) -> pd.DataFrame:
    """`compare`'s rows for the four rules, with no labels assigned."""

    def make(rule: str, X: Any, classes: Any, seed: int) -> TreeSampler:
        how: dict[str, Any] = {
            "within_leaf": rule,
            "estimator": Logistic(1.0),
            "random_state": seed,
        }
        return TreeSampler(X, classes, **scene.settings, **how)

    dataset, cost, seed = scene.split
    rules: dict[str, Any] = {rule: partial(make, rule) for rule in WITHIN_LEAF}
    data = data_of(dataset, cost)
    return compare(data, rules, repeats, scene.budget, Logistic(1.0), 0, seed, progress=False)


def mean_accuracies(curves: pd.DataFrame) -> pd.DataFrame:
    """The mean height of each curve, as a share: a row for each split, a column for each rule."""
    means = areas(curves).droplevel(["dataset", "cost"]).unstack("strategy")
    return means[list(WITHIN_LEAF)]


def within_leaf_table(curves: pd.DataFrame) -> pd.DataFrame:
    means, end = mean_accuracies(curves), curves[curves["budget"] == curves["budget"].max()]
    bought = end.groupby("strategy")["labelled"].mean()
    rows = [
        (
            rule,
            f"{bought[rule]:.0f}",
            f"{means[rule].mean():.1%}",
            "" if rule == "random" else over_splits(means[rule] - means["random"]),
        )
        for rule in WITHIN_LEAF
    ]
    return pd.DataFrame(rows, columns=["rule", "labels bought", "accuracy", "points over random"])


def within_leaf_panel(scene: Scene, curves: pd.DataFrame) -> Panel:
    """What one run asked under a rule, beside the scores of all runs."""
    means = mean_accuracies(curves)
    jitter = np.linspace(-0.2, 0.2, len(means))

    @cache
    def partition(rule: str) -> Part:
        view = scene.but(within_leaf=rule, estimator=Logistic(1.0)).view()
        return at_the_end(view.partition("cost", height=360), f"What {rule} bought in one run")

    def draw(rule: str) -> list[Item]:
        data = []
        for place, name in enumerate(WITHIN_LEAF):
            colour = theme.strategy_line("csts")["color"] if name == rule else theme.MUTED
            data.append(points(means[name], place + jitter, "", color=colour, size=6))
            data.append(line([means[name].mean()] * 2, [place - 0.3, place + 0.3], ""))
        data[-1] |= {"name": "mean", "showlegend": True}
        x = axis("test accuracy, mean along the run", tickformat=".0%")
        y = {"tickvals": [0, 1, 2, 3], "ticktext": WITHIN_LEAF, "showgrid": False}
        y["autorange"] = "reversed"
        scores = figure("One dot for each run", data, x, y, 360, hovermode=False)
        return [(partition(rule), scores)]

    for rule in WITHIN_LEAF:
        partition(rule)
    return Panel(draw, rule=picker("rule", "random", WITHIN_LEAF, "which row of a leaf to ask"))


class LoadedDice:
    """Stands in for a generator: draws what a sampler asks, and compares the odds it is given."""

    def __init__(self, sampler: TreeSampler, pool: Dataset) -> None:
        self.sampler, self.pool = sampler, pool
        self.gap = 0.0  # the largest difference so far in any row's chance

    def choice(self, options: Any, p: Any = None) -> int:
        """With `p` it draws a leaf, and without it a row of that leaf."""
        if p is not None:
            self._chances = self.sampler.row_probabilities()
            self._leaf_of = self.sampler.apply(self.pool.X)
            by_leaf = np.bincount(self._leaf_of, self._chances)[options]
            self.gap = max(self.gap, np.abs(by_leaf - np.asarray(p)).max())
            (self._row,) = self.sampler.ask()
            return self._leaf_of[self._row]
        leaf = self._chances * (self._leaf_of == self._leaf_of[self._row])
        offered = np.bincount(options, minlength=len(leaf)) / len(options)
        self.gap = max(self.gap, np.abs(leaf / leaf.sum() - offered).max())
        self.sampler.tell(self._row, self.pool.y[self._row], self.pool.costs[self._row])
        return self._row


def check_against_simulate(
    csts: Callable[..., Any], pool: Dataset, budget: float, seed: int
) -> int:
    """The number of queries in which `csts` gave every row the same chance as the library did.

    Raises AssertionError unless that is all of them, and both stop at the same one.
    """
    library, twin = (TreeSampler(pool.X, pool.classes, random_state=seed) for _ in range(2))
    expected, dice = simulate(library, pool.y, pool.costs, budget), LoadedDice(twin, pool)
    answers = csts(pool.X, pool.y, pool.costs, budget, dice)
    if not dice.gap < 1e-9:
        raise AssertionError(f"a chance differs from the library's by {dice.gap:.3g}")
    if not answers.equals(expected):
        raise AssertionError(f"its {len(answers)} answers are not simulate's {len(expected)}")
    return len(expected)


def coffee_panel(answers: Sequence[Answer]) -> Panel:
    """The twelve rows, when the first answer takes longer than it should have."""
    (row, label, cost), *rest = answers

    def draw(delay: int) -> Part:
        return odds([(row, label, cost + delay), *rest], f"Row {row} costs {cost:g} + {delay}")

    return Panel(
        draw, delay=slider("break", 0, 0, 60, 1, f"minutes added to the cost of row {row}")
    )
