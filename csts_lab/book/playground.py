"""The playground: every control and every picture, on one screen."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
import traitlets

from csts_core.strategies import STRATEGIES
from csts_core.tree_sampler import WITHIN_LEAF
from csts_lab.book import playground_runs as runs
from csts_lab.datasets.costs import COSTS
from csts_lab.datasets.named import BUNDLED, GENERATED
from csts_lab.study.statistics import areas, paired_difference
from csts_lab.views import theme
from csts_lab.views.controls import Stepper, picker, standard, with_help
from csts_lab.views.curves import learning_curves
from csts_lab.views.linked import BELOW, LEGEND, heading
from csts_lab.views.page import Item
from csts_lab.views.panel import Panel
from csts_lab.views.parameters import one_of
from csts_lab.views.partition import SHADES
from csts_lab.views.tree import TreeView

RIVALS = ("none", *(name for name in STRATEGIES if name not in ("csts", "random")))
RULES = {"within_leaf": one_of(WITHIN_LEAF), "rival": one_of(RIVALS)}
MANY_SEEDS = 20
# The words under a picker tell what its present choice means.
MEANINGS = {
    "dataset": {
        **dict.fromkeys(GENERATED, "made up; the real sets are listed last"),
        "breast_cancer": "real: tumours, by 30 measurements",
        "wine": "real: wines, by 13 measurements",
        "digits": "real: handwriting, in 64 pixels",
        "iris": "real: flowers, by 4 measurements",
    },
    "cost": {
        "reverse_distance": "dear near the class boundary",
        "distance": "dear far from the class boundary",
        "wide": "very unequal, and easy to predict",
        "rough": "very unequal, and hard to predict",
    },
    "within_leaf": {
        "random": "ask for any of its rows",
        "uncertainty": "ask where a classifier is least sure",
        "representative": "ask for the row nearest its centre",
        "least_cost": "ask next to its cheapest answer",
    },
}


class Playground(Panel):
    """`results()` gives its tables and figures as they now stand."""

    def __init__(
        self,
        dataset: str,
        cost: str | None,
        budget: float,
        seed: int,
        repeats: int,
        rival: str,
        *,
        alpha: float,
        beta: float,
        gamma: float,
        t: float,
        within_leaf: str,
    ) -> None:
        cost = runs.data_of(dataset, cost).cost_name
        datasets = dict.fromkeys([*GENERATED, *BUNDLED, dataset])
        costs = dict.fromkeys([*COSTS, cost])
        self._run: runs.Run | None = None
        self._averaged: tuple[dict[str, Any], int] = {}, 1  # for which settings, how many seeds
        super().__init__(
            self._picture,
            dataset=picker("data", dataset, list(datasets), "the rows to be labelled"),
            cost=picker("cost", cost, list(costs), "what each row costs to label"),
            budget=standard("budget", budget),
            seed=standard("seed", seed),
            rival=picker("rival", rival, RIVALS, "one more strategy to compare with"),
            alpha=standard("alpha", alpha),
            beta=standard("beta", beta),
            gamma=standard("gamma", gamma),
            t=standard("t", t),
            within_leaf=picker("in a leaf", within_leaf, WITHIN_LEAF, "which of its rows to ask"),
            query=Stepper("query", 0, 0, 0, "watch the tree grow, one answer at a time", 250),
            shade=picker("shade", "probability", list(SHADES), "what the leaves are tinted by"),
        )
        for name, meanings in MEANINGS.items():
            _explain(self.controls[name], meanings)
        seeds = repeats if repeats > 1 else MANY_SEEDS
        self.button = widgets.Button(
            description=f"Average {seeds} seeds", tooltip="one seed's curve is noisy"
        )
        self.button.on_click(lambda _: self.average(seeds))
        self.add_class("csts-playground")
        self.children[0].children += (with_help(self.button),)
        if repeats > 1:
            self.average(repeats)

    def average(self, repeats: int) -> None:
        """Show the mean curves over this many seeds, until a setting changes."""
        label, settings = self.button.description, self._settings(self.values)
        try:
            with self.reporting():
                for done in range(repeats):
                    self.button.description = f"Seed {done + 1} of {repeats}…"
                    _curves(settings, [settings["seed"] + done])
        finally:
            self.button.description = label
        self._averaged = settings, repeats
        self.refresh()

    def results(self) -> dict[str, Item]:
        assert self._run is not None
        pool, view = runs.parts_of(self._run.split)[0], self.view
        rows, labels = view.sampler.assigned(self.values["t"])

        def per_leaf(rows: np.ndarray) -> np.ndarray:
            return np.bincount(view.leaf_of[rows], minlength=len(view.nodes))[leaves.index]

        leaves = view.sampler.leaves(pool.describe)
        leaves["true_cost"] = view.true_costs(pool.costs)
        leaves["assigned"] = per_leaf(rows)
        leaves["assigned_wrong"] = per_leaf(rows[pool.y[rows] != labels])
        queries = view.sampler.answers
        queries["dataset_row"] = pool.rows[queries["row"]]
        names = ("partition", "tree", "leaf_bars", "accuracy")
        figures = {name: live.figure for name, live in zip(names, self.figures, strict=True)}
        return {"queries": queries, "leaves": leaves, "curve": self.curves, **figures}

    @staticmethod
    def _settings(values: dict[str, Any]) -> dict[str, Any]:
        """The values that decide the curves."""
        return {name: value for name, value in values.items() if name not in ("query", "shade")}

    def _picture(self, query: int, shade: str, **settings: Any) -> list[Item]:
        run, t = _csts_run(settings, settings["seed"]), settings["t"]
        sampler, pool = runs.sampler_of(run), runs.parts_of(run.split)[0]
        asked = len(sampler.known()[0])
        if run != self._run:
            stepper = self.controls["query"]
            query = asked if query == stepper.max else min(query, asked)
            self._run, stepper.max, stepper.value = run, asked, query
        now = sampler if query == asked else sampler.replay(query)
        self.view = view = TreeView(now, runs.plane_of(run.split))
        repeats = self._averaged[1] if self._averaged[0] == settings else 1
        self.curves = _curves(settings, range(run.split.seed, run.split.seed + repeats))
        spent = now.spent / (pool.costs.sum() or 1)
        rows, labels = now.assigned(t)
        counts = {
            f"of {len(pool):,} rows bought": query,
            "more labelled by the tree": len(rows),
            "of those wrongly": int(np.sum(pool.y[rows] != labels)),
        }
        tiles = "".join(f"<span><b>{count:,}</b> {words}</span>" for words, count in counts.items())
        summary = (
            f'<div class="csts-tiles">{tiles}</div>\n\n{_verdict(self.curves)}\n\n'
            f'<p class="csts-help">The curves score logistic regression with C fixed at '
            f"{runs.C:g}, at {runs.BUDGETS} budgets.</p>"
        )
        return [
            (
                view.partition(shade, t, pool.y, height=410),
                [view.diagram(height=205), view.leaf_bars(pool.costs, height=205)],
                [_accuracy(self.curves, t, spent), summary],
            )
        ]


def _explain(control: widgets.Widget, meanings: dict[str, str]) -> None:
    usual = control.tooltip
    traitlets.dlink((control, "value"), (control, "tooltip"), lambda v: meanings.get(v, usual))


def _csts_run(settings: dict[str, Any], seed: int) -> runs.Run:
    split = runs.Split(settings["dataset"], settings["cost"], seed)
    parameters = tuple((name, settings[name]) for name in ("alpha", "beta", "gamma", "within_leaf"))
    return runs.Run(split, settings["budget"], "csts", parameters)


def _curves(settings: dict[str, Any], seeds: Sequence[int]) -> pd.DataFrame:
    others = ["random"] if settings["rival"] == "none" else ["random", settings["rival"]]
    curves = []
    for seed in seeds:
        run = _csts_run(settings, seed)
        curves.append(runs.curve_of(run, settings["t"]))
        if settings["t"] > 0:  # the same queries, to show what the assigned labels add or spoil
            curves.append(runs.curve_of(run, 0.0).assign(strategy="csts_t0"))
        curves += [runs.curve_of(runs.Run(run.split, run.budget, name), 0.0) for name in others]
    return pd.concat(curves, ignore_index=True)


def _verdict(curves: pd.DataFrame) -> str:
    rivals = [name for name in curves["strategy"].unique() if name not in ("csts", "csts_t0")]
    repeats = curves["repeat"].nunique()
    if repeats == 1:
        means = areas(curves).droplevel(["dataset", "cost", "repeat"])
        scores = ", ".join(f"{name} **{means[name]:.1%}**" for name in ["csts", *rivals])
        return f"Mean accuracy: {scores}. That is one seed, so average before you judge."
    gains = []
    for name in rivals:
        mean, _, high = paired_difference(curves, "csts", name)
        gains.append(f"**{mean:+.1f} ± {high - mean:.1f}** against {name}")
    return f"Over {repeats} seeds, csts scores {' and '.join(gains)} (points, paired, 95%)."


def _accuracy(curves: pd.DataFrame, t: float, spent: float) -> dict[str, Any]:
    now = {"type": "line", "x0": spent, "x1": spent, "yref": "paper", "y0": 0, "y1": 1}
    figure = learning_curves(
        curves,
        names={"csts": f"csts, t = {t:g}", "csts_t0": "csts, t = 0"},
        height=265,
        title=heading("What the money buys"),
        margin={"l": 45, "r": 12, "t": 24, "b": 36},
        legend=LEGEND | BELOW,
        shapes=[now | {"line": {"color": theme.MUTED, "width": 1}}],
    )
    # Whole tenths up to 100%: an axis that fitted the curves would blow their noise up.
    lowest = curves.groupby(["strategy", "budget"])["accuracy"].mean().min()
    figure["layout"]["yaxis"]["range"] = [max(0, np.floor(10 * lowest - 0.1) / 10), 1.005]
    figure["layout"]["xaxis"] |= {"range": [0, 1.03 * curves["budget"].max()], "nticks": 6}
    return figure
