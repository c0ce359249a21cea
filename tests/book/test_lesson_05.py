import numpy as np
import pandas as pd
import pytest

from csts_lab import load_dataset
from csts_lab.book.lessons import choosing_a_query as lesson
from csts_lab.book.lessons.two_clusters import G_A, G_B, SIZE, on_paper
from csts_lab.book.lessons.worked_case import ANSWERS, told

from lesson_tools import check_controls, moved, run_solutions
from notebook_tools import markdown_outputs, run_cells, run_papermill

NAME = "05_choosing_a_query"


@pytest.fixture(scope="module")
def cells():
    return run_cells(NAME, repeats=2)


def chances(panel):
    return np.array(panel.figures[1].figure["data"][-1]["x"])


def test_solutions_hold(cells):
    run_solutions(NAME, cells)


def test_with_its_defaults_it_shows_what_the_text_says(tmp_path):
    prose = markdown_outputs(run_papermill(NAME, output=str(tmp_path)))
    in_b = pd.read_csv(tmp_path / "attention.csv").set_index("query")["share_in_b"]
    assert in_b.iloc[0] < 0.65 < in_b.max()
    assert in_b.loc[in_b.idxmax() :].lt(0.5).idxmax() == pytest.approx(239, abs=30)
    assert f"{in_b.loc[:200].mean():.0%} went to B" in prose

    errors = pd.read_csv(tmp_path / "cost_errors.csv").iloc[-1]
    assert errors["leaf's mean"] < errors["mean of all answers"]

    rules = pd.read_csv(tmp_path / "within_leaf.csv").set_index("rule")
    assert rules["labels bought"].idxmax() == "least_cost"
    assert rules["accuracy"].str.rstrip("%").astype(float).idxmin() == "least_cost"


def test_the_odds_worked_in_the_text():
    leaves = told(ANSWERS[:6]).nodes().query("leaf")
    assert leaves["cost"].tolist() == pytest.approx([4 / 3, 5])
    assert leaves["weight"].round(3).tolist() == [0.625, 0.167]
    assert round(leaves["probability"].iloc[0], 2) == 0.79


def test_the_bars_are_the_librarys_chances_until_a_factor_is_left_out(cells):
    panel = cells["factors"]
    leaves = cells["scene"].view(panel.values["query"]).leaves
    assert chances(panel) == pytest.approx(leaves["probability"])
    with moved(panel, cost=False):
        assert chances(panel) @ leaves["cost"] > leaves["probability"] @ leaves["cost"]
    with moved(panel, cost=False, gini=False):  # random sampling
        assert chances(panel) == pytest.approx(leaves["open"] / leaves["open"].sum())


def test_on_paper_attention_moves_when_b_has_19_percent_as_many_rows_left():
    to_b = on_paper()
    before = to_b[: np.argmax(to_b < 0.5)]
    assert (G_A, G_B, round(to_b[0], 2)) == pytest.approx((0.095, 0.5, 0.84))
    left_in_b, left_in_a = SIZE / 2 - before.sum(), SIZE / 2 - (1 - before).sum()
    assert left_in_b / left_in_a == pytest.approx(0.19, abs=0.005)
    assert before.sum() == pytest.approx(175, abs=2)


def test_the_clusters_are_the_papers(cells):
    clusters = cells["clusters"]
    a, b = (pd.Series(clusters.pool.y[clusters.in_b == side]) for side in (False, True))
    assert len(a) == len(b) == 200
    assert a.value_counts(normalize=True).min() == pytest.approx(0.05, abs=0.02)
    assert b.value_counts(normalize=True).min() == pytest.approx(0.5, abs=0.07)


def test_rough_costs_are_harder_to_guess(cells):
    smooth, rough = (
        lesson.cost_errors(cells["scene"].but(cost=cost))["leaf's mean"].iloc[-1]
        for cost in ("wide", "rough")
    )
    assert rough > 1.5 * smooth


@pytest.mark.parametrize(
    ("dataset", "cost", "budget", "seed"), [("moons", "rough", 0.15, 1), ("iris", "wide", 1, 2)]
)
def test_the_short_algorithm_is_simulate(cells, dataset, cost, budget, seed):
    pool = load_dataset(dataset, cost).split(seed)[0]
    assert lesson.check_against_simulate(cells["csts"], pool, budget, seed) > 50


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (' / leaves["cost"].fillna(1)', ""),
        (' - leaves["labelled"]', ""),
        ("unasked & ", ""),
        ("tree.spent + costs[row]", "tree.spent"),
    ],
)
def test_a_slip_in_the_short_algorithm_is_caught(cells, right, wrong):
    (code,) = [cell for cell in cells["In"] if cell.startswith("def csts(")]
    assert right in code and len(code.splitlines()) <= 13
    exec(code.replace(right, wrong), slipped := dict(cells))
    with pytest.raises(AssertionError, match=r"library's|simulate's"):
        lesson.check_against_simulate(slipped["csts"], cells["moons"], 0.1, 0)


@pytest.mark.parametrize(("delay", "left"), [(0, "79%"), (11, "50%")])
def test_a_break_of_eleven_minutes_levels_the_odds(cells, delay, left):
    with moved(cells["coffee"], delay=delay) as panel:
        assert left in panel.figures[0].figure["layout"]["shapes"][0]["label"]["text"]


def test_every_control_changes_its_picture(cells):
    for name in ("factors", "attention", "rules", "coffee"):
        check_controls(cells[name])
    with moved(cells["guesses"], query=20) as panel:
        check_controls(panel)


def test_in_jupyterlab(lab):
    with lab.open(NAME, repeats=2) as notebook:
        notebook.drag("query", 0.9)
        notebook.pick("rule", "least_cost")
