"""The audit, and what the desk makes of it. experiments/audit.py measures the coverage."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier

from csts_lab import Desk
from csts_lab.labelling.estimates import wilson
from csts_lab.labelling.scripted import EXAMPLE
from csts_lab.resources import DATA
from csts_lab.views.desk import DeskWidget, Finish

from notebook_tools import run_cells

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(600, 3)).round(4), columns=list("abc"))
Y = np.where(TABLE["a"] + rng.normal(size=600) / 2 > 0, "yes", "no")
SECONDS = np.exp(1 + TABLE["b"] / 2 + rng.normal(size=600) / 4)


def worked(count, y=Y, log=None, **options):
    desk = Desk(TABLE, log, **{"audit": 0.25, "random_state": 0} | options)
    for _ in range(count):
        desk.answer(y[desk.row], SECONDS[desk.row])
    return desk


def test_the_binomial_interval_is_scipys():
    expected = stats.binomtest(7, 20).proportion_ci(method="wilson")
    assert wilson(0.35, 20) == pytest.approx((0.35, *expected))


@pytest.mark.parametrize("strategy", ["csts", "thrift"])
def test_the_intervals_hold_the_truth(strategy):
    desk = worked(120, strategy=strategy)
    found, table = desk.progress(), desk.finish().table
    left = (table["label_source"] == "predicted").to_numpy()
    assert (found.audited, found.left) == (30, 480)
    assert found.accuracy.low < (table["label"] == Y)[left].mean() < found.accuracy.high
    assert np.ptp(found.accuracy) <= np.ptp(found.on_audit) + 1e-12
    assert found.rest.low < SECONDS[left].sum() < found.rest.high < 1.5 * found.rest.low
    assert table["confidence"][left].between(0.5, 1).all() and table["confidence"].count() == 480


def test_no_audit_item_is_scored_by_a_model_that_saw_its_answer():
    desk = worked(160, y=rng.choice(list("abcd"), 600))
    for t in (0, 1):
        assert desk.progress(t, KNeighborsClassifier(1)).on_audit.high < 0.6


def test_one_answer_gives_no_figures():
    desk = worked(1)
    assert math.isnan(desk.progress().rest.estimate) and desk.progress().accuracy[1:] == (0, 1)
    assert "not known" in DeskWidget(desk).estimate.value


def test_the_audit_is_the_same_after_an_undo_and_a_restart(tmp_path):
    desk = worked(8, log=tmp_path / "log")
    desk.undo()
    again = worked(4 + 1, log=tmp_path / "log")
    assert again.session.audit.tolist() == worked(12).session.audit.tolist()
    assert len(again.session.audit) == 3


def test_raising_t_shows_what_the_audit_says():
    finish = Finish(worked(60), 0)
    assert "at t = 0" not in finish.panel.text
    finish.panel.set(t=0.3)
    assert "at t = 0" in finish.panel.text


@pytest.mark.parametrize(("parameters", "strategy"), [({}, "thrift"), ({"beta": 0.3}, "csts")])
def test_the_notebooks_strategy_and_an_old_logs_own(parameters, strategy, tmp_path):
    new = run_cells("12_label_for_real", log=str(tmp_path / "a"), scripted=False, **parameters)
    assert new["desk"].session.settings["strategy"] == strategy and new["t"] == 0
    Desk(EXAMPLE, tmp_path / "b", random_state=0, **parameters).answer("billing", 1)
    old = run_cells("12_label_for_real", log=str(tmp_path / "b"), **parameters)
    assert old["desk"].session.settings["strategy"] == "csts"


def test_the_stored_jobs_cover_the_truth():
    runs = pd.read_csv(DATA / "results" / "audit.csv.gz").query("audit > 0")
    covers = runs.groupby("strategy")[["accuracy_covers", "rest_covers"]].mean()
    assert runs["set"].nunique() >= 6 and (covers >= 0.9).all(axis=None)
    assert (runs["accuracy_half"] <= runs["binomial_half"]).all()
