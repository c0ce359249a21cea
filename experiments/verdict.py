"""Write the tables of docs/replication.md, and the README's headline, from the stored results.

python -m experiments.verdict
"""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from csts_lab.book.replication import marked, tables
from csts_lab.book.replication.panels import gains_over, only
from csts_lab.book.replication.tables import STAND_IN, markdown
from csts_lab.study import statistics
from csts_lab.study.replication.claims import check_claims
from csts_lab.study.replication.parameter_claims import check_readings, check_sensitivity
from csts_lab.study.replication.results import (
    ALL_SEVEN,
    ARTIFICIAL_COSTS,
    PAPER_COSTS,
    PAPER_FIVE,
    REAL_COSTS,
    REPLICATED,
    Results,
    read_stored,
    stored,
)
from csts_lab.study.replication.sensitivity import GRID_FILE, TRIAL_FILE
from csts_lab.study.statistics import HOLDS
from experiments.pages import ROOT, rewrite

SECTIONS = ("4.2.3", "4.2.4", "4.3", "4.4", "4.5")
WHERE = {"4.2.3": " (`reverse_distance`)", "4.2.4": " (`distance`)"}
MAIN = re.compile(
    "best on 8|best sum of ranks|beats CSHS$|strongest near|best on german|best on text"
    "|insensitive|helps strongly"
)


def pages() -> dict[Path, dict[str, str]]:
    """For each page, the text of each of its blocks."""
    results = stored(strategies=REPLICATED)  # thrift has a page of its own
    grid, trial = read_stored(GRID_FILE), read_stored(TRIAL_FILE)
    curves, usual_grid = results.curves, only(grid, reading="default")
    claims = pd.concat([check_claims(curves), check_sensitivity(usual_grid)], ignore_index=True)
    blocks = {f"claims {s}": tables.claim_rows(only(claims, section=s)) for s in SECTIONS}
    for cost in PAPER_COSTS:
        five = only(curves, cost=cost, strategy=PAPER_FIVE)
        blocks[f"areas {cost}"] = tables.areas_and_ranks(five)
    blocks |= {
        "tally": tables.tally(claims),
        "ranks": sums_of_ranks(curves),
        "win tie lose": tables.win_tie_lose(only(curves, cost=PAPER_COSTS[0], strategy=ALL_SEVEN)),
        "gains artificial": gains(curves, "cost", ARTIFICIAL_COSTS),
        "gains real": gains(only(curves, cost=tuple(REAL_COSTS.values())), "dataset", REAL_COSTS),
        "bought": labels_bought(only(curves, strategy=(*ALL_SEVEN, "roi_true_costs"))),
        "spend": spend(results),
        "reading gains": tables.reading_gains(trial, only(curves, strategy="csts")),
        "reading verdicts": reading_verdicts(claims, check_readings(curves, trial, grid)),
    }
    top = {"verdict": headline(claims, curves)}
    return {ROOT / "docs" / "replication.md": blocks, ROOT / "README.md": top}


def wording(claim: pd.Series) -> str:
    return claim["claim"] + WHERE.get(claim["section"], "")


def headline(claims: pd.DataFrame, curves: pd.DataFrame) -> str:
    rows = [
        (wording(claim), tables.unbroken(claim["decisive"]), tables.verdict_of(claim))
        for _, claim in claims[claims["claim"].str.contains(MAIN)].iterrows()
    ]
    rows_of_cost = only(curves, cost=PAPER_COSTS[0])
    gain = gains_over(rows_of_cost, ["csts", "margin"], "random")
    return (
        f"On {rows_of_cost['dataset'].nunique()} UCI sets under the paper's main cost, the "
        f"accuracy of CSTS minus that of random sampling is {gain['csts']} points (the mean over "
        f"the budget, with its 95% interval). For plain margin sampling, which ignores cost, it is "
        f"{gain['margin']}. {tables.tally(claims)} The main ones:\n\n"
        f"{markdown(['claim', 'the deciding figure', 'verdict'], rows)}\n\n"
        f"{STAND_IN} Rests on stand-in data: we lack the paper's list of sets, and its text corpus."
    )


def sums_of_ranks(curves: pd.DataFrame) -> str:
    rows = []
    for cost, part in only(curves, cost=ARTIFICIAL_COSTS).groupby("cost", sort=False):
        for group in (PAPER_FIVE, ALL_SEVEN):
            table = tables.complete_areas(only(part, strategy=group))
            sums = statistics.sum_of_ranks(table)
            cells = {n: f"**{s:g}**" if s == sums.min() else f"{s:g}" for n, s in sums.items()}
            test = ["", ""]
            if len(table) > 1:
                found = statistics.friedman(table)
                test = [f"{found.p:.2g}", f"{found.critical_difference * len(table):.1f}"]
            rows.append((f"`{cost}`", len(table), *(cells.get(n, "") for n in ALL_SEVEN), *test))
    return markdown(["cost", "sets", *ALL_SEVEN, "Friedman's p", "critical gap"], rows, "--:")


def gains(curves: pd.DataFrame, by: str, values: Iterable[str]) -> str:
    """Every strategy's gain over random, in a column for each of these costs or data sets."""
    names = [name for name in curves["strategy"].unique() if name != "random"]
    parts = only(curves, **{by: tuple(values)}).groupby(by, sort=False)
    columns = {key: gains_over(rows, names, "random") for key, rows in parts}

    def cell(gain: statistics.Interval | None) -> str:
        return "" if gain is None else f"**{gain}**" if gain.verdict == HOLDS else str(gain)

    rows = [(marked(n), *(cell(found.get(n)) for found in columns.values())) for n in names]
    return markdown(["over random", *columns], rows, "--:")


def labels_bought(curves: pd.DataFrame) -> str:
    """The labels that the whole budget buys, as a multiple of random's: the median over sets."""
    last = curves[curves["budget"] == curves["budget"].max()]
    counts = last.pivot_table("labelled", ["cost", "dataset"], "strategy", sort=False)
    multiples = counts.div(counts.pop("random"), axis=0).groupby("cost", sort=False).median()
    rows = [
        ("measured times" if cost == "cost" else f"`{cost}`", *(f"{each:.2f}" for each in row))
        for cost, row in multiples.iterrows()
    ]
    return markdown(["cost", *map(marked, multiples)], rows, "--:")


def spend(results: Results) -> str:
    curves = only(results.curves, cost=PAPER_COSTS[0], strategy=ALL_SEVEN)
    table = tables.spend_table(results._replace(curves=curves), 3)
    rows = [
        (name, f"{target:.1%}", *("–" if pd.isna(budget) else f"{budget:.0%}" for budget in row))
        for (name, _, target), row in table.iterrows()
    ]
    return markdown(["data set", "target", *table], rows, "--:")


def reading_verdicts(claims: pd.DataFrame, again: pd.DataFrame) -> str:
    """Each claim about CSTS that did not hold, under each reading."""
    keys, readings = ["section", "claim"], list(again["reading"].unique())
    open_claims = claims[claims["verdict"] != HOLDS]
    about = open_claims["claim"].str.contains("CSTS|assigning")
    open_claims = open_claims[about | (open_claims["section"] == "4.5")]
    rows = []
    for _, part in open_claims[keys].merge(again).groupby(keys, sort=False):
        found = {claim["reading"]: tables.verdict_of(claim) for _, claim in part.iterrows()}
        rows.append((wording(part.iloc[0]), *(found.get(name, "not run") for name in readings)))
    return markdown(["claim", *(f"`{name}`" for name in readings)], rows)


if __name__ == "__main__":
    rewrite(pages())
