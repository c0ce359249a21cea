"""The adapter, against the real scikit-activeml."""

import numpy as np
import pytest
from sklearn.base import clone

from csts_core import TreeSampler

base = pytest.importorskip("skactiveml.base")
from csts_lab.skactiveml import CostSensitiveTreeSampling  # noqa: E402

X = np.arange(12.0).reshape(-1, 1)
ANSWERS = [(0, 0, 1), (11, 1, 4), (2, 0, 1), (9, 1, 5), (4, 0, 2), (7, 1, 6)]
ROWS, CODES, PAID = map(list, zip(*ANSWERS, strict=True))


def known(labels=(0, 1), missing=np.nan):
    y, costs = [missing] * 12, np.full(12, np.nan)
    for row, code, cost in ANSWERS:
        y[row], costs[row] = labels[code], cost
    return np.array(y), costs


def test_utilities_are_the_chances_of_eq_6():
    strategy = CostSensitiveTreeSampling(random_state=0)
    assert isinstance(strategy, base.SingleAnnotatorPoolQueryStrategy)
    y, costs = np.full(12, np.nan), np.full(12, -1.0)  # an unlabelled row's cost is never read
    for row, code, cost in ANSWERS:
        y[row], costs[row] = code, cost
        _, (utilities,) = strategy.query(X, y, costs=costs, return_utilities=True)
    assert np.isnan(utilities[ROWS]).all()
    assert utilities[[1, 3, 5]] == pytest.approx([0.7895 / 3] * 3, abs=1e-4)
    assert utilities[[6, 8, 10]] == pytest.approx([0.2105 / 3] * 3, abs=1e-4)


def test_rows_are_drawn_by_their_utilities():
    y, costs = known()
    strategy, drawn = CostSensitiveTreeSampling(), []
    for seed in range(200):
        rows, utilities = strategy.set_params(random_state=seed).query(X, y, costs, None, 1, True)
        drawn += list(rows)
    assert np.bincount(drawn, minlength=12) / 200 == pytest.approx(
        np.nan_to_num(utilities[0]), abs=0.1
    )


@pytest.mark.parametrize(
    ("labels", "missing"), [((5, 7), -1), (("a", "b"), None), (("a", "b"), "?"), ((-1, 1), np.nan)]
)
def test_missing_label_is_honoured(labels, missing):
    expected = CostSensitiveTreeSampling(random_state=1).query(X, *known(), batch_size=4)
    strategy = clone(CostSensitiveTreeSampling(missing_label=missing, random_state=1))
    for pool in (X, X.tolist()):
        assert (strategy.query(pool, *known(labels, missing), batch_size=4) == expected).all()


def test_a_batch_among_candidates():
    y, costs = known()
    with pytest.warns(UserWarning, match="batch_size"):
        rows, utilities = CostSensitiveTreeSampling().query(
            X, y, costs=costs, candidates=[10, 1, 3], batch_size=5, return_utilities=True
        )
    assert sorted(rows) == [1, 3, 10]
    assert (~np.isnan(utilities)).sum(axis=1).tolist() == [3, 2, 1]
    assert np.nansum(utilities, axis=1) == pytest.approx([1, 1, 1])


def test_candidates_may_be_new_samples():
    new = [[1.5], [9.5], [10.5]]
    rows, utilities = CostSensitiveTreeSampling().query(X, *known(), new, 2, True)
    assert utilities.shape == (2, 3)
    assert set(rows) < {0, 1, 2}


def test_it_starts_with_no_labels_and_no_costs_and_ends_with_no_rows():
    strategy, y = CostSensitiveTreeSampling(classes=[0, 1]), np.full(12, np.nan)
    for _ in range(4):
        rows = strategy.query(X, y, batch_size=3)
        y[rows] = rows > 5
    assert not np.isnan(y).any()
    with pytest.warns(UserWarning, match="batch_size"):
        assert len(strategy.query(X, y)) == 0


def test_a_changed_label_pool_or_setting_starts_a_new_tree():
    y, costs = known()
    strategy = CostSensitiveTreeSampling()
    strategy.query(X, y, costs)
    for pool, labels, alpha in [(X, np.r_[1, y[1:]], 2), (X % 5, y, 2), (X % 5, y, 1)]:
        sampler = TreeSampler(pool, alpha=alpha)
        for row in sorted(ROWS):
            sampler.tell(row, labels[row], costs[row])
        _, utilities = strategy.set_params(alpha=alpha).query(pool, labels, costs, None, 1, True)
        assert np.nan_to_num(utilities[0]) == pytest.approx(sampler.row_probabilities())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"costs": [1]}, "each of 12"),
        ({"costs": [-1] * 12}, "cost"),
        ({"candidates": [0]}, "label"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        CostSensitiveTreeSampling().query(X, known()[0], **arguments)
