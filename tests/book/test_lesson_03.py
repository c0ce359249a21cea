import math
from itertools import product

import numpy as np
import pandas as pd
import pytest

from csts_core import TreeSampler
from csts_lab.book.lessons import vc_bound as vc
from csts_lab.book.lessons.judging_a_node import Node, with_a_third_class

from lesson_tools import check_controls, run_solutions
from notebook_tools import markdown_outputs, run_cells, run_papermill

NAME = "03_judging_a_node"


@pytest.fixture(scope="module")
def cells():
    return run_cells(NAME)


def test_solutions_hold(cells):
    run_solutions(NAME, cells)


def test_the_real_tree_agrees_with_the_text(tmp_path):
    prose = markdown_outputs(run_papermill(NAME, output=str(tmp_path)))
    assert "It takes 43,014 labels" in prose
    ours = pd.read_csv(tmp_path / "nodes.csv").iloc[1]
    columns = ["size", "labelled", "delta", "gini", "variance", "metric"]
    assert ours[columns].tolist() == pytest.approx([20, 4, 0.2, 0.32, 0.08, 0.2])


@pytest.mark.parametrize("epsilon", [0.05, 0.1, 0.45])
def test_the_bound_rises_then_falls_below_1_where_stated(epsilon):
    N = np.arange(1, 300_000)
    bound = 16 * N * np.exp(-N * epsilon**2 / 32)
    assert vc.labels_needed(epsilon) == N[bound < 1][0]
    assert N[bound.argmax()] == pytest.approx(32 / epsilon**2, abs=1)


@pytest.mark.parametrize("N", [1, 3, 6])
def test_the_best_stump_is_found_and_fits_2n_patterns(N):
    patterns = np.array(list(product([0, 1], repeat=N)))
    stumps = [(np.arange(N) >= cut) == side for cut in range(N + 1) for side in (0, 1)]
    fewest = [min((stump != labels).sum() for stump in stumps) for labels in patterns]
    assert vc.fewest_errors(patterns).tolist() == fewest
    assert fewest.count(0) == 2 * N


@pytest.mark.parametrize(("share", "needed"), [(1.0, 2), (0.5, 4)])
def test_how_many_labels_earn_trust(cells, share, needed):
    for n in range(1, 8):
        cells["trust"].set(n=n, share=share)
        assert ("not trusted" in cells["trust"].text) == (n < needed)


def test_a_pure_looking_node_keeps_some_impurity_until_all_is_labelled():
    G = [node.G for node in Node().along_n()]
    assert G[0] == 0.5 and G[-1] == 0 and (np.diff(G) < 0).all()
    assert Node(parent=1).G == 0


@pytest.mark.parametrize(
    ("moved", "V", "M"),
    [
        ({}, "0.08", "0.2"),
        ({"parent_dearest": 11}, "0.02", "0.17"),
        ({"dearest": 6}, "0.5", "0.41"),
        ({"beta": 0}, "0.08", "0.32"),
        ({"beta": 1}, "0.08", "0.08"),
        ({"n": 1}, "0", "∞"),
    ],
)
def test_the_working_follows_the_sliders(cells, moved, V, M):
    panel = cells["whole"]
    start = panel.values
    panel.set(**moved)
    *_, fourth, fifth = panel.text.split("<br>")
    panel.set(**start)
    assert f"= **{V}**" in fourth and f"= **{M}**" in fifth


def test_the_lessons_node_is_judged_as_the_tree_judges_its_root():
    rng = np.random.default_rng(0)
    for _ in range(40):
        n, s, share = int(rng.integers(2, 21)), int(rng.integers(20, 200)), rng.random()
        settings = {"alpha": rng.uniform(0.5, 8), "beta": rng.random()}
        node = Node(n, s, share, dearest=6, **settings).rounded()
        sampler = TreeSampler(np.zeros((s, 1)), ["a", "b"], **settings)
        for row, cost in enumerate(node.costs):
            sampler.tell(row, "ab"[row >= round(share * n)], cost)
        root = sampler.nodes().loc[0, ["delta", "gini", "variance", "metric"]].tolist()
        assert root == pytest.approx([node.delta, node.G, node.V, node.M])


def test_an_absent_class_makes_a_mixed_node_look_as_sure_as_a_pure_one():
    doubt = with_a_third_class(2.0)["doubt"]
    assert doubt[0] == doubt[12] == pytest.approx(2 * (1 - 12 / 1000) / 12)
    assert doubt[4] == pytest.approx(2 * (1 - 12 / 1000) * (1 / 12 + math.sqrt(2 / 9 / 12)))


def test_every_control_changes_its_picture(cells):
    for name in ("bound", "trust", "inheritance", "whole", "absent"):
        check_controls(cells[name])


def test_in_jupyterlab(lab):
    with lab.open(NAME) as notebook:
        notebook.drag("n", 0.5)
        notebook.drag("β", 0.9)
