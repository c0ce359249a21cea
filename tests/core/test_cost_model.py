"""Any scikit-learn regressor predicts costs, and one that cannot is refused before any answer."""

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import BayesianRidge, GammaRegressor, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from csts_core import STRATEGIES, make_sampler
from csts_core.strategies import parameters

X = np.random.default_rng(0).normal(size=(120, 2))
Y, COSTS = (X[:, 0] > 0).tolist(), np.exp(1.5 * X[:, 1])
PREDICT_COST = [name for name in STRATEGIES if "cost_model" in parameters(name)]
REGRESSORS = [
    Ridge(),  # predicts costs below 0
    BayesianRidge(),  # its predict takes a second argument
    KNeighborsRegressor(8),  # refuses the first few answers
    ExtraTreesRegressor(2),  # has no seed
    make_pipeline(StandardScaler(), SVR(kernel="linear")),
]


def run(name, model, costs=COSTS):
    sampler = make_sampler(name, X, cost_model=model, random_state=0)
    for _ in range(25):
        [row] = sampler.ask()
        sampler.tell(row, Y[row], costs[row])
    return sampler


def test_these_strategies_predict_cost():
    assert PREDICT_COST == ["roi", "lrk", "cheapest", "thrift"]


@pytest.mark.parametrize("name", PREDICT_COST)
@pytest.mark.parametrize("model", REGRESSORS, ids=lambda model: type(model).__name__)
def test_a_regressor_learns_the_costs_and_repeats(name, model):
    first, second = run(name, model), run(name, model)
    assert first.answers.equals(second.answers)
    predicted = first.cost_model.predict(first, np.arange(120))
    assert predicted.min() > 0 and stats.spearmanr(predicted, COSTS)[0] > 0.3
    assert not hasattr(model, "n_features_in_")


def test_the_predictions_are_the_regressors():
    sampler, rows = run("cheapest", KNeighborsRegressor(3)), np.arange(120)
    told = sampler.answers["row"]
    expected = KNeighborsRegressor(3).fit(X[told], COSTS[told]).predict(X)
    np.testing.assert_allclose(sampler.cost_model.predict(sampler, rows), expected)


@pytest.mark.parametrize("name", PREDICT_COST)
@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Ridge, "must be a scikit-learn regressor"),
        ("ridge", "must be a scikit-learn regressor"),
        (LogisticRegression(), "is not one"),
        (KMeans(), "is not one"),
        (Ridge(alpha=-1), "alpha"),
        (GaussianProcessRegressor(), "[Ss]parse"),
    ],
)
def test_one_that_cannot_work_is_refused_at_the_start(name, model, cause):
    with pytest.raises(ValueError, match=cause):
        make_sampler(name, sparse.csr_matrix(X), cost_model=model)


def test_a_fault_that_the_costs_cause_is_not_taken_for_too_few_rows():
    with pytest.raises(ValueError, match="range"):
        run("cheapest", GammaRegressor(), costs=np.floor(COSTS))
