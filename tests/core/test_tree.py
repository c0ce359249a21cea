"""The fast tree and the plain one against the worked case, the literal version and each other."""

import math

import numpy as np
import pytest
from scipy import sparse

from csts_core import TreeSampler, equations
from csts_core.reference import Node, PlainTreeSampler

from literal import LiteralTree

READINGS = ["weigh_by_labelled", "own_cost_range", "dirty_if_outscored", "examine_all"]
WORKED = [(0, "a", 1), (11, "b", 4), (2, "a", 1), (9, "b", 5), (4, "a", 2), (7, "b", 6)]


def test_worked_case():
    sampler, steps = TreeSampler(np.arange(12.0)[:, None]), []
    for answer in WORKED:
        sampler.tell(*answer)
        steps.append(sampler.nodes())
    near = lambda values: pytest.approx(values, abs=5e-5)  # noqa: E731
    assert [2 * s.delta[0] for s in steps] == near([1.8333, 1.4226, 0.9082, 0.6667, 0.4889, 0.3708])
    assert [s.metric[0] for s in steps] == near([math.inf, math.inf, 0.472, 0.4492, 0.4124, 0.4022])
    assert [len(s) for s in steps] == [1, 1, 1, 3, 3, 3]
    assert steps[3].threshold[0] == 5.5
    assert list(steps[3].metric[1:]) == near([0.2222, 0.2378])
    assert list(steps[4].gini[1:]) == near([0.2545, 0.4648])
    leaves = sampler.leaves()
    assert list(leaves.gini) == near([0.2778, 0.2778])
    assert list(leaves.probability) == near([0.7895, 0.2105])
    assert list(leaves.rule) == ["x0 ≤ 5.5", "x0 > 5.5"]
    assert dict(zip(*sampler.training_set(0.3), strict=True)) == dict(enumerate("aaaaaabbbbbb"))
    assert len(sampler.training_set(0.2)[0]) == len(sampler.training_set()[0]) == 6
    assert sampler.rebuilds == [4]


def random_case(seed):
    """Ties, zeros, negative values, twin columns, late classes, and costs of every kind."""
    rng = np.random.default_rng(seed)
    size, L = rng.integers(15, 60), rng.integers(2, 6)
    X = rng.normal(size=(size, 3)).round(rng.integers(0, 3)) * (rng.random((size, 3)) > 0.3)
    X = np.c_[X, X[:, 0], np.ones(size)]
    y = np.digitize(X[:, 0] + rng.normal(0, 0.5, size), np.linspace(-1, 1.5, L)[:-1] + 1 / L)
    costs = [np.exp(X[:, 1]), rng.integers(0, 3, size), 1e9 + X[:, 2], np.zeros(size)][seed % 4]
    costs = [None if rng.random() < 0.3 * (seed % 3 == 0) else float(cost) for cost in costs]
    settings = {
        "classes": list(range(L)) if rng.random() < 0.4 else None,
        "alpha": rng.choice([0.5, 1, 2, 2, 4]),
        "beta": rng.choice([0, 0.3, 0.5, 0.5, 1]),
        "gamma": rng.choice([0, 0.2, 0.5, 0.5, 0.8]),
    }
    return X, y.tolist(), costs, settings


def in_walking_order(nodes, v=0):
    children = [] if nodes.leaf[v] else [nodes.left[v], nodes.right[v]]
    return [v] + [w for child in children for w in in_walking_order(nodes, child)]


def assert_same(sampler, literal):
    nodes = sampler.nodes()
    nodes, slow = nodes.loc[in_walking_order(nodes)], list(literal.root.walk())
    splits = [None if n.leaf else (n.column, n.threshold) for n in nodes.itertuples()]
    assert splits == [node.split for node in slow]
    assert list(nodes["size"]) == [len(node.rows) for node in slow]
    assert list(nodes.flagged) == [node.flag for node in slow]
    assert list(nodes.dirty) == [node.dirty() for node in slow]
    values = [[n.delta(), n.G(), n.V(), n.M(), n.mean_cost()] for n in slow]
    np.testing.assert_allclose(
        nodes[["delta", "gini", "variance", "metric", "cost"]], values, atol=1e-10
    )
    closed = [*sampler.pending, *sampler.skipped]
    np.testing.assert_allclose(nodes.probability[nodes.leaf], literal.probabilities(closed))
    assigned = dict(zip(*sampler.assigned(0.31), strict=True))
    assert assigned == literal.assigned(0.31, sampler.skipped)


def follow(seed, **readings):
    X, y, costs, settings = random_case(seed)
    literal = LiteralTree(X, **settings, **readings)
    watched = TreeSampler(X, random_state=seed, **settings, **readings)
    # Nobody looks at this one, so its scans stay put off for as long as they can.
    unwatched = TreeSampler(sparse.csr_array(X), random_state=seed, **settings, **readings)
    step = 0
    while len(rows := watched.ask(1 + (step % 7 == 3))):
        assert list(unwatched.ask(len(rows))) == list(rows)
        row, step = int(rows[0]), step + 1
        for each in (watched, unwatched) if step % 11 == 5 else ():
            each.skip(row)
        for each in (watched, unwatched, literal) if step % 11 != 5 else ():
            each.tell(row, y[row], costs[row])
        assert_same(watched, literal)
    assert_same(unwatched, literal)
    return watched, literal


@pytest.mark.parametrize("seed", range(32))
def test_equals_the_literal_tree_after_every_answer(seed):
    follow(seed)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("readings", [*([name] for name in READINGS), READINGS], ids="+".join)
def test_other_readings_equal_the_literal_tree(readings, seed):
    follow(100 + seed, **dict.fromkeys(readings, True))


@pytest.mark.parametrize("seed", range(24))
def test_the_plain_tree_equals_the_fast_and_the_literal_one_after_every_answer(seed):
    X, y, costs, settings = random_case(200 + seed)
    settings["classes"] = list(range(max(y) + 1))
    plain, fast = PlainTreeSampler(X, random_state=seed, **settings), TreeSampler(X, **settings)
    literal, step = LiteralTree(X, **settings), 0
    while len(rows := plain.ask(1 + (step % 7 == 3))):
        fast.repeat_ask(rows)
        row, step = int(rows[0]), step + 1
        for each in (plain, fast) if step % 11 == 5 else ():
            each.skip(row)
        for each in (plain, fast, literal) if step % 11 != 5 else ():
            each.tell(row, y[row], costs[row] or 0.0)
        nodes = [(node.split, node.dirty) for node in plain.root.walk()]
        assert nodes == [(node.split, node.flag) for node in literal.root.walk()]
        for candidates in (None, range(0, len(X), 3)):
            ours, theirs = (each.row_probabilities(candidates) for each in (plain, fast))
            np.testing.assert_allclose(ours, theirs, atol=1e-12)
        for t in (0, 0.11, 0.31):
            np.testing.assert_array_equal(plain.training_set(t), fast.training_set(t))
    np.testing.assert_array_equal(*(each.replay(9).training_set(0.4) for each in (plain, fast)))


def test_the_plain_tree_says_what_it_does_not_take():
    for X, classes in [(sparse.eye(3), "abc"), (np.eye(3), None)]:
        with pytest.raises(ValueError, match="dense pool and its classes"):
            PlainTreeSampler(X, classes)
    sampler = PlainTreeSampler(np.eye(3), ["a", "b"])
    with pytest.raises(ValueError, match="each answer's cost"):
        sampler.tell(0, "a", None)
    assert sampler.answers.empty


def test_a_changed_node_changes_the_plain_tree():
    class NeverSplits(Node):
        def candidates(self):
            return []

    class Stump(PlainTreeSampler):
        node_type = NeverSplits

    samplers = [kind(np.arange(12)[:, None], ["a", "b"]) for kind in (PlainTreeSampler, Stump)]
    for answer in WORKED:
        for sampler in samplers:
            sampler.tell(*answer)
    assert [len(sampler.root.leaves()) for sampler in samplers] == [2, 1]


def test_split_scores_are_those_of_the_literal_tree():
    sampler, literal = follow(4)
    order = in_walking_order(sampler.nodes())
    assert len(order) > 1
    for v, node in zip(order, literal.root.walk(), strict=True):
        expected = [(*split, score) for split, score in node.candidates()]
        np.testing.assert_allclose(
            sampler.split_scores(v), np.reshape(expected, (-1, 3)), atol=1e-10
        )


def test_a_midpoint_that_rounds_up_falls_back_to_the_lower_value():
    a = np.nextafter(1.0, 2)
    b = np.nextafter(a, 2)
    assert (a + b) / 2 == b
    sampler = TreeSampler([[a]] * 3 + [[b]] * 3)
    for row in range(6):
        sampler.tell(row, row // 3, 1)
    assert sampler.nodes().threshold[0] == a
    assert list(sampler.leaves()["size"]) == [3, 3]


def test_eq_1_does_not_underflow_with_many_classes():
    f, n = 1 / 500, 1000
    expected = 0.5 * (1 / n + math.sqrt(f * (1 - f) / n))
    assert equations.confidence_interval([f] * 500, n, 2 * n) == pytest.approx(expected)
