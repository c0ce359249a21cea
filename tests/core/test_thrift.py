"""Thrift's parts against their textbook forms, and its behaviour. test_contract.py has the rest."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.gaussian_process.kernels import RBF

from csts_core import Sampler, make_sampler
from csts_core.strategies.cost_process import PARTS, CostProcess
from csts_core.strategies.kernels import Kernels
from csts_core.strategies.logistic import Logistic
from csts_core.strategies.thrift import Round, class_contrasts
from csts_lab import simulate

RNG = np.random.default_rng(0)
X = RNG.normal(size=(500, 5))
Y = (X[:, 0] + X[:, 1] > 0) * 1
TREND = np.exp(X[:, 4])  # says nothing about the label
NOISE = RNG.lognormal(size=500)


def answer(sampler, count, y=Y, costs=TREND):
    for _ in range(count):
        (row,) = sampler.ask()
        sampler.tell(row, y[row], costs[row])
    return sampler.known()[0]


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
@pytest.mark.parametrize("embedding", [0, 40])
def test_kernels_are_those_of_the_centred_pool(form, unit, embedding):
    pool = np.c_[X[:40] * (X[40:80] > 0), np.random.default_rng(0).normal(size=(40, embedding))]
    pool[:, 0] += 1e6
    centred = pool - pool.mean(axis=0)
    centred /= np.sqrt((centred**2).sum(axis=1).mean())
    kernels, a, b = Kernels(form(pool * unit)), np.arange(10), np.arange(5, 40)
    products = kernels.products(a, b)
    np.testing.assert_allclose(products, centred[a] @ centred[b].T, atol=1e-7)
    rbf = RBF(0.3**0.5)(centred[a], centred[b])
    np.testing.assert_allclose(kernels.rbf(products, a, b, 0.3), rbf, atol=1e-7)


def test_a_round_picks_as_a_gaussian_process_refitted_after_each_pick_would():
    kernel, rng = 9 * RBF(2.0)(X[:30]), np.random.default_rng(1)
    taken, shortlist, targets = [0, 1, 2, 3], np.arange(4, 20), np.arange(20, 30)
    noise, multipliers, uncertainty = 1 + rng.random(20), 1 + rng.random(16), rng.random(10)

    def variances(read):
        across = kernel[np.ix_(read, targets)]
        solved = np.linalg.solve(kernel[np.ix_(read, read)] + np.diag(noise[read]), across)
        return 9 - (across * solved).sum(axis=0)

    planned = Round(shortlist, multipliers, kernel[:20], noise, uncertainty, np.full(10, 9.0))
    weights = uncertainty / np.sqrt(variances(taken) + 1)
    for _ in range(5):
        rows = np.setdiff1d(shortlist, taken)
        gains = [(variances(taken) - variances([*taken, row])) @ weights for row in rows]
        np.testing.assert_allclose(planned.gains()[rows - 4], gains)
        taken.append(planned.pick(rows))
        assert taken[-1] == rows[np.argmax(gains * multipliers[rows - 4])]


def test_labels_about_other_classes_have_nothing_in_common():
    contrast = class_contrasts(np.array([[0.6, 0.4, 0, 0], [0.4, 0.6, 0, 0], [0, 0, 0.7, 0.3]]))
    np.testing.assert_allclose(contrast @ contrast[0], [2, -2, 0], atol=1e-12)


def guess(costs, seen=100):
    sampler, model, unseen = Sampler(X), CostProcess(), np.arange(seen, len(X))
    for row in range(seen):
        sampler.tell(row, Y[row], costs[row])
        guesses = model.predict(sampler, unseen)
    return np.log(guesses), PARTS[model.variances.argmax()]


def test_the_cost_model_finds_a_trend():
    logs, part = guess(TREND)
    assert part == "trend"
    assert np.std(logs - X[100:, 4]) < 0.2


def test_the_cost_model_keeps_quiet_about_noise():
    logs, part = guess(NOISE)
    assert part == "noise"
    assert logs.std() < 0.4 * np.log(NOISE).std()


@pytest.mark.parametrize("cost", [None, 0.0, 7.0])
def test_costs_that_say_nothing_are_predicted_equal(cost):
    np.testing.assert_allclose(guess([cost] * len(X), 20)[0], 0, atol=1e-9)


def test_it_buys_cheap_rows_near_the_boundary():
    rows, margins = (
        answer(make_sampler(name, X, estimator=Logistic(), random_state=0), 50)[20:]
        for name in ("thrift", "margin")
    )
    distances = abs(X[:, 0] + X[:, 1])
    assert TREND[rows].mean() < 0.6 * TREND[margins].mean()
    assert distances[rows].mean() < 0.5 * distances.mean()


def test_it_finds_a_dear_class_that_the_classifier_is_certain_of():
    pool, y = X[:, :2].copy(), Y.copy()
    pool[:60], y[:60] = 0.3 * pool[:60] + 5, 2
    costs = np.where(y == 2, 10.0, 1.0)
    for seed in range(5):
        sampler = make_sampler("thrift", pool, estimator=Logistic(), random_state=seed)
        assert 2 in y[answer(sampler, 20, y, costs)]


def test_a_batch_holds_fewer_twins_than_margins():
    pool, distinct = np.repeat(X[:100], 5, axis=0), {}
    for name in ("thrift", "margin"):
        sampler = make_sampler(name, pool, estimator=Logistic(), random_state=0)
        for row in range(20):
            sampler.tell(5 * row, Y[row], 1.0)
        distinct[name] = len(set(sampler.ask(20) // 5))
    assert distinct["thrift"] >= 2 * distinct["margin"]


def test_sparse_text_with_many_classes_beats_random():
    rng = np.random.default_rng(2)
    y = rng.choice(12, 900, p=np.arange(1, 13) / 78)
    words = np.c_[3 * y[:, None] + rng.integers(3, size=(900, 2)), rng.integers(36, 2000, (900, 3))]
    pool = sparse.csr_matrix((np.ones(4500), words.ravel(), np.arange(0, 4501, 5)), (900, 2000))

    def accuracy(name, **options):
        sampler = make_sampler(name, pool, random_state=0, **options)
        rows = simulate(sampler, y, np.ones(900), 0.07)["row"]
        return np.mean(Logistic().fit(pool[rows], y[rows]).predict(pool) == y)

    assert accuracy("thrift", estimator=Logistic()) > accuracy("random")


def test_a_cost_model_of_ones_own_steers_it():
    model = SimpleNamespace(predict=lambda sampler, rows: np.where(rows < 250, 1e6, 1).tolist())
    rows = answer(make_sampler("thrift", X, cost_model=model, random_state=0), 40)
    assert np.mean(rows >= 250) > 0.9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"explore": "no"}, "explore"),
        ({"cost_model": TREND}, r"predict\(sampler, rows\)"),
        ({"cost_model": CostProcess}, r"predict\(sampler, rows\)"),
        ({"cost_model": SimpleNamespace(predict=lambda _, rows: rows * np.nan)}, "finite cost"),
        ({"cost_model": SimpleNamespace(predict=lambda _, rows: -1.0 - rows)}, "finite cost"),
        ({"cost_model": SimpleNamespace(predict=lambda _, rows: [1.0])}, "for each"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        make_sampler("thrift", X, **options).ask()
