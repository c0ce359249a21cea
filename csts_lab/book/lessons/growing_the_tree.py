"""Notebook 04: candidate thresholds, dirty nodes, rebuilds, and the tree that stalls."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from csts_core import equations as eq
from csts_core.strategies.logistic import Logistic
from csts_core.tree_sampler import TreeSampler
from csts_lab.book.lessons import Part, axis, figure, level, line, opening, points
from csts_lab.book.lessons.runs import Scene, at_the_end, now, stepper
from csts_lab.book.lessons.worked_case import MARGIN, Answer, along, strip, told
from csts_lab.study.scoring import accuracy_curve
from csts_lab.views import Panel, Stepper, escape, picker, standard, theme
from csts_lab.views.page import Item

READINGS = {"Eq. 4 as printed": False, "own cost range": True}
SCORE = "score (lower is better)"
RANDOM_ANSWERS = 120
CUT = {"color": theme.INK, "width": 2, "dash": "dash"}

timeline = lru_cache(32)(TreeSampler.timeline)  # of finished runs


def worksheet(sampler: TreeSampler, threshold: float) -> pd.DataFrame:
    """Eqs. 1 to 5 for the two children that a threshold would give the root of a pool on a line."""
    alpha, beta = sampler.settings[:2]
    (rows, codes, costs), x = sampler.known(), sampler.X[:, 0]
    f_root, sheet = sampler.nodes()["f_tilde"][0], {}
    for child, inside in {"left": x <= threshold, "right": x > threshold}.items():
        own = inside[rows]
        s, n = inside.sum(), own.sum()
        f_hat = np.bincount(codes[own], minlength=2) / n
        delta = eq.confidence_interval(f_hat, n, s)
        f = [eq.estimated_fraction(*pair, alpha, delta) for pair in zip(f_hat, f_root, strict=True)]
        G, V = eq.gini(f), eq.scaled_variance(costs[own].var(), np.ptp(costs), 2)
        M = eq.metric(G, V, beta) if eq.is_trusted(alpha, delta) else np.inf
        sheet[child] = s, n, alpha * delta, f_hat[0], f[0], G, V, M
    columns = ["rows s", "answers n", "doubt", "share of a", "estimate of a", "G", "V", "M"]
    return pd.DataFrame.from_dict(sheet, "index", columns=columns).rename_axis("child")


def _digits(value: float, places: int = 3) -> str:
    return f"{value:.{places}f}".replace("inf", "∞")


def cut_panel(answers: Sequence[Answer]) -> Panel:
    """One candidate of the root on its line, among the others, and worked out."""
    root = told(answers, gamma=1)  # which never splits
    cuts, own = root.split_scores(0), root.nodes()["metric"][0]

    def draw(threshold: float) -> list[Item]:
        sheet, pool = worksheet(root, threshold), strip(root, f"A cut at x ≤ {threshold:g}")
        pool["layout"]["shapes"].append(now(threshold, **CUT))
        pool["layout"]["shapes"][-1]["layer"] = "below"
        sizes, total = sheet["rows s"], sheet["rows s"].sum()
        score = sizes @ sheet["M"] / total
        terms = [f"{s}/{total} × {_digits(M)}" for s, M in zip(sizes, sheet["M"], strict=True)]
        if np.isinf(score):
            verdict = (
                "A child with a doubt of 1 or more is not trusted, and that rules the cut out."
            )
        else:
            verdict = f"That {'beats' if score < own else 'does not beat'} the root's {own:.3f}."
        return [
            pool,
            _candidates(cuts, own, threshold),
            sheet.reset_index().replace(np.inf, "∞"),
            f"Score = {' + '.join(terms)} = **{_digits(score)}**. {verdict}",
        ]

    choices = {f"{threshold:g}": threshold for threshold in cuts["threshold"]}
    best = cuts["threshold"][cuts["score"].idxmin()]
    return Panel(draw, threshold=picker("threshold", best, choices, "the candidate to work out"))


def _candidates(cuts: pd.DataFrame, own: float, chosen: float) -> Part:
    at, heights = cuts["threshold"], cuts["score"].clip(upper=0.7)
    colours = np.where(at == chosen, theme.INK, theme.MUTED)
    shapes = np.where(np.isinf(cuts["score"]), "x", "square")
    marks = points(at, heights, "", color=colours, symbol=shapes, size=10)
    marks |= {"mode": "markers+text", "textposition": "bottom center"}
    marks["text"] = [_digits(score) for score in cuts["score"]]
    x, y = along(12, "threshold"), axis(SCORE, range=[0, 0.75], dtick=0.25, showgrid=False)
    bar = level(own, f"to beat: the root's own M, {own:.3f}", textposition="middle")
    more = {"shapes": [bar], "margin": MARGIN, "hovermode": False}
    return figure("The score of each candidate", [marks], x, y, 240, **more)


def _gamma_test(history: pd.DataFrame, query: int, gamma: float) -> str:
    dirty, leaves, rebuilt, after = history.loc[query]
    then = f"**rebuilds**, and now has {after} clean leaves" if rebuilt else "**waits**"
    return (
        f"Dirty leaves: **{dirty} of {leaves}**. That is {'more' if rebuilt else 'not more'} than "
        f"γ × {leaves} = {gamma * leaves:.4g}, so the tree {then}."
    )


def dirty_panel(answers: Sequence[Answer]) -> Panel:
    """The twelve rows, one answer at a time."""

    def draw(count: int, gamma: float) -> list[Item]:
        sampler, (row, label, cost) = told(answers[:count], gamma=gamma), answers[count - 1]
        nodes = sampler.nodes()
        leaf = nodes.loc[sampler.apply([[row]])[0]]
        cuts = sampler.split_scores(leaf.name).sort_values("score")
        if count in sampler.rebuilds:
            why = "This answer leaves its leaf dirty, and the picture shows what came of it."
        elif not leaf["trusted"]:
            why = "Its leaf is not trusted, so it cannot be split."
        elif not np.isfinite(cuts["score"]).any():
            why = "No cut gives its leaf two trusted children."
        else:
            _, at, score = cuts.iloc[0]
            why = (
                f"Its leaf's best cut, at {at:g}, scores {score:.3f} against the leaf's M of "
                f"{leaf['metric']:.3f}: {'dirty' if leaf['flagged'] else 'clean'}."
            )
        title = f"Answer {count}: row {row} is class {label}, and costs {cost:g}"
        pool = strip(sampler, title, lambda leaf: "dirty" if leaf.dirty else "", mark_dirty=True)
        return [pool, f"{why}\n\n{_gamma_test(sampler.timeline(), count, gamma)}"]

    count = Stepper("answers", 1, 1, len(answers), "step through the answers", interval=2500)
    return Panel(draw, gamma=standard("gamma"), count=count)


def worked_table(answers: Sequence[Answer]) -> pd.DataFrame:
    """The root and the leaves after each answer."""
    rows = []
    for count, (row, label, cost) in enumerate(answers, 1):
        sampler = told(answers[:count])
        nodes = sampler.nodes()
        leaves = nodes[nodes["leaf"]]
        values = {
            "root's doubt": [sampler.settings.alpha * nodes["delta"][0]],
            "root's estimate of a": [nodes["f_tilde"][0][0]],
            "root's M": nodes["metric"][:1],
            "leaves' G": leaves["gini"],
            "leaves' M": leaves["metric"],
        }
        words = {name: ", ".join(_digits(v, 4) for v in vs) for name, vs in values.items()}
        rows.append({"answer": count, "row, label, cost": f"{row}, {label}, {cost:g}"} | words)
    return pd.DataFrame(rows)


def beta_panel(scene: Scene) -> Panel:
    """One fixed set of answers: the root's candidates, and the best of them."""
    pool = scene.pool
    rows = np.arange(min(RANDOM_ANSWERS, len(pool)))  # the pool is already shuffled

    def draw(beta: float) -> list[Item]:
        root = TreeSampler(pool.X, pool.classes, **scene.but(beta=beta, gamma=1).settings)
        for row in rows.tolist():
            root.tell(row, pool.y[row], pool.costs[row])
        cuts, own = root.split_scores(0), root.nodes()["metric"][0]
        cuts = cuts[np.isfinite(cuts["score"])].sort_values("score", kind="stable")
        curves, shapes, verdict = [], [], "No candidate has two trusted children."
        for column, dash in zip(
            sorted(cuts["column"].unique()[:2]), ("solid", "dot"), strict=False
        ):
            part = cuts[cuts["column"] == column].sort_values("threshold")
            x, name = pool.to_units(column, part["threshold"]), pool.feature_names[column]
            curves.append(line(x, part["score"], f"cuts on {escape(name)}", dash=dash))
        for column, threshold, score in cuts.head(1).itertuples(index=False):
            at = float(pool.to_units(column, threshold))
            curves.append(points([at], [score], "best", color=theme.INK, symbol="star", size=14))
            shapes = [(level if column else now)(at) | {"line": CUT}] if scene.plane.exact else []
            passes = np.ravel(pool.X[rows][:, [column]].sum(axis=1)) <= threshold
            verdict = (
                f"The best of {len(cuts)} allowed cuts is "
                f"**{escape(pool.describe(column, -np.inf, threshold))}**. The answers on that "
                f"side are {_mix(scene, rows[passes])}. "
                f"The others are {_mix(scene, rows[~passes])}."
            )
        bar = [level(own, "the root's own M", textposition="middle")] if len(cuts) else []
        y = axis(SCORE, range=[0, 1.15 * max(own, *cuts["score"]) if len(cuts) else 1])
        scores = figure("The score of every candidate", curves, axis("threshold"), y, shapes=bar)
        return [(_sized_by_cost(scene, rows, shapes), scores), verdict]

    return Panel(draw, beta=standard("beta", 0.0))


def _sized_by_cost(scene: Scene, rows: np.ndarray, shapes: list[Part]) -> Part:
    pool, plane, dots = scene.pool, scene.plane, []
    sizes = 3 + 17 * np.sqrt(pool.costs / (pool.costs[rows].max() or 1))
    for code, label in enumerate(pool.classes):
        of = rows[pool.y[rows] == label]
        look = {"color": theme.class_colour(code), "symbol": theme.class_symbol(code)}
        look["line"] = {"color": theme.PAPER, "width": 0.5}  # type: ignore[assignment]
        dots.append(points(plane.x[of], plane.y[of], escape(label), size=sizes[of], **look))
    x, y = (axis(escape(title), showgrid=False) for title in plane.titles)
    title = f"{len(rows)} answers: bigger is dearer"
    return figure(title, dots, x, y, shapes=shapes, hovermode=False)


def _mix(scene: Scene, rows: np.ndarray) -> str:
    labels = pd.Series(scene.pool.y[rows]).value_counts(normalize=True)
    cost = scene.pool.costs[rows].mean()
    return f"{labels.iloc[0]:.0%} {escape(labels.index[0])}, at a mean cost of {cost:.2f}"


def timeline_figure(history: pd.DataFrame, gamma: float, query: int) -> Part:
    """Each query is drawn twice: as the γ test saw it, and after any rebuild."""
    x, rebuilt = np.repeat(history.index, 2), history["rebuilt"]
    leaves = history[["leaves", "leaves_after"]].to_numpy().ravel()
    dirty = np.c_[history["dirty"], history["dirty"].mask(rebuilt, 0)].ravel()
    filled = {"fill": "tozeroy", "fillcolor": theme.translucent(theme.DIRTY, 0.25)}
    mark = {"color": theme.INK, "symbol": "triangle-down", "size": 8}
    data = [
        line(x, leaves, "all leaves", theme.MUTED),
        line(x, gamma * leaves, "γ × leaves", dash="dot"),
        line(x, dirty, "dirty leaves", theme.DIRTY) | filled,
        points(history.index[rebuilt], history["dirty"][rebuilt], "rebuild", **mark),
    ]
    for trace in data:
        trace["hoverinfo"] = "none"  # which, unlike "skip", can still be clicked
    return figure(
        opening("The whole run: click to jump", "The whole run"),
        data,
        axis("queries answered", range=[0, len(history)]),
        axis("leaves", rangemode="tozero"),
        250,
        shapes=[now(query)],
        hovermode="x",
    )


def run_panel(scene: Scene) -> Panel:
    """A run to play: partition, tree and timeline. It opens just before a rebuild."""
    rebuilds = scene.finished().rebuilds
    player = stepper(rebuilds[len(rebuilds) // 2] - 1 if rebuilds else 0, len(scene))

    def draw(query: int, beta: float, gamma: float) -> list[Item]:
        run = scene.but(beta=beta, gamma=gamma)
        player.max, query = len(run), min(query, len(run))
        view, history = run.view(query), timeline(run.finished())
        return [
            (view.partition("impurity", height=340), view.diagram(height=340)),
            timeline_figure(history, gamma, query),
            f"Query {query}. {_gamma_test(history, query, gamma)} "
            f"Rebuilds in the whole run: **{history['rebuilt'].sum()}**.",
        ]

    sliders = {name: standard(name, scene.settings[name]) for name in ("gamma", "beta")}
    panel = Panel(draw, **sliders, query=player)
    panel.on_click(lambda point: panel.set(query=int(point["x"])), figure=2)
    return panel


def stall_panel(scene: Scene) -> Panel:
    """The end of a run, under each reading of Eq. 4."""

    def draw(beta: float, seed: int) -> list[Item]:
        figures = []
        for name, own in READINGS.items():
            view = scene.but(beta=beta, seed=seed, own_cost_range=own).view()
            title = f"{name[0].upper()}{name[1:]}: {len(view.leaves)} leaves"
            figures.append(at_the_end(view.partition("cost", height=350), title))
            figures[-1]["layout"]["meta"].pop("outlines")  # the two trees' ids are unrelated
        shades = [figure["data"][0]["marker"] for figure in figures]
        shades[0]["cmax"] = shades[1]["cmax"] = max(shade["cmax"] for shade in shades)
        return [tuple(figures)]

    return Panel(draw, beta=standard("beta", 1.0), seed=standard("seed", scene.split.seed))


def readings(scene: Scene, repeats: int) -> pd.DataFrame:
    """Leaves and test accuracy at the end of many runs, for three β and both readings."""
    rows = []
    for repeat in range(repeats):
        for beta in (0.0, 0.5, 1.0):
            for name, own in READINGS.items():
                run = scene.but(seed=scene.split.seed + repeat, beta=beta, own_cost_range=own)
                sampler = run.finished()
                end = accuracy_curve(sampler, run.pool, run.test, [run.budget], Logistic(1.0))
                leaves = len(np.unique(sampler.apply(run.pool.X)))
                rows.append((beta, name, repeat, leaves, end["accuracy"][0]))
    return pd.DataFrame(rows, columns=["beta", "reading", "repeat", "leaves", "accuracy"])


def readings_figure(runs: pd.DataFrame) -> Part:
    data = []
    looks = [(-0.05, theme.INK, "circle"), (0.05, theme.MUTED, "square-open")]
    for name, (shift, colour, symbol) in zip(READINGS, looks, strict=True):
        own = runs[runs["reading"] == name]
        x = own["beta"] + shift + 0.05 * (own["repeat"] / (own["repeat"].max() or 1) - 0.5)
        dots = points(x, own["leaves"], name, color=colour, symbol=symbol, size=7)
        data.append(dots | {"hoverinfo": "y+name", "cliponaxis": False})
    x = axis("β", tickvals=[0, 0.5, 1], ticktext=["0: labels only", "0.5", "1: costs only"])
    y = axis("leaves at the end", rangemode="tozero")
    return figure("One mark for each run", data, x | {"showgrid": False}, y, 300)
