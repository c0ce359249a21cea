import numpy as np
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor

from csts_core.strategies.regression_tree import RegressionTree


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_predicts_as_scikit_learns_tree(form, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-8, 9, (400, 5)) / 4 * (rng.random((400, 5)) < [1, 0.7, 0.3, 1, 0])
    X[:, 3] = np.abs(X[:, 3]) + 1 if seed % 2 else -np.abs(X[:, 3]) - 1
    target, rows = X.sum(axis=1) + rng.random(400), rng.permutation(400)[:300]
    ours = RegressionTree(form(X)).fit(rows, target[rows], 25)
    # Deep down, two columns can cut the answered rows alike and the other rows differently.
    for depth, checked in [(2, np.arange(400)), (6, rows), (25, rows)]:
        theirs = DecisionTreeRegressor(max_depth=depth, random_state=0).fit(X[rows], target[rows])
        np.testing.assert_allclose(ours.predict(checked, depth), theirs.predict(X[checked]))
