"""What a store reuses, and what it must not."""

import os
import shutil
import signal
import sys
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor

from csts_core import Sampler, make_sampler
from csts_lab import compare, load_dataset
from csts_lab.study import comparison
from csts_lab.study.fingerprint import Fingerprint
from csts_lab.study.store import read_queries, read_settings, read_store

SAMPLES = Path(__file__).parents[1] / "samples"
IRIS = load_dataset("iris", cost="wide")
QUICK = {"repeats": 1, "budget": 0.1, "progress": False}
LOCAL = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
MINE = """
from csts_core import Sampler
class Mine(Sampler):
    def choose(self, rows):
        {}
        return rows[place()]
"""


def forbid_queries(monkeypatch):
    monkeypatch.setattr(comparison, "simulate", lambda *_: pytest.fail("a run was made again"))


@pytest.mark.parametrize(
    "change",
    [{"metrics": ["f1_macro"]}, {"budget": 0.05}, {"budget": 4, "unit": "labels"}, {"t": 0}],
)
def test_another_scoring_asks_nothing_again(change, tmp_path, monkeypatch):
    strategies, options = ["csts", "margin", "cshs_propagated"], QUICK | {"batch_size": 2}
    expected = compare(IRIS, strategies, **options | change)
    compare(IRIS, strategies, store=tmp_path, **options | {"budget": 0.2})
    forbid_queries(monkeypatch)
    for _ in range(2):
        found = compare(IRIS, strategies, store=tmp_path, **options | change)
        pd.testing.assert_frame_equal(found, expected)


def test_format_1_is_reused_until_a_new_metric_is_asked_for(tmp_path, monkeypatch):
    # An artificial cost's last digit, and so a run's key, can differ from one processor to another.
    study = IRIS.with_costs(1 + np.arange(150) % 4), ["csts", "csts_t0", "random"]
    shutil.copytree(SAMPLES / "store-v1-whole-costs", tmp_path, dirs_exist_ok=True)
    before = read_store(tmp_path)
    with monkeypatch.context() as patch:
        forbid_queries(patch)
        reused = compare(*study, store=tmp_path, **QUICK)
    scored = compare(*study, store=tmp_path, metrics=["f1_macro"], **QUICK)
    pd.testing.assert_frame_equal(scored.drop(columns="f1_macro"), reused)
    assert set(before["key"]) < set(read_store(tmp_path)["key"])


def test_the_sample_of_format_2_opens_whole():
    store = SAMPLES / "store-v2"
    assert read_store(store).groupby("strategy")["f1_macro"].count().tolist() == [3, 3]
    assert read_settings(store)["batch_size"].tolist() == [2, 2]
    queries = read_queries(store)
    assert len(queries) == 12 and queries["label"].tolist() == IRIS.y[queries["row"]].tolist()


@pytest.mark.parametrize(
    ("top", "inside"),
    [
        ("import pkg.helper; place = lambda: pkg.helper.place()", "pass"),
        ("", "from pkg.helper import place"),
        ("from pkg.middle import place", "pass"),
        ("import importlib", "place = importlib.import_module('pkg.' + 'helper').place"),
    ],
)
def test_an_edit_in_any_imported_file_runs_again(top, inside, tmp_path, monkeypatch):
    (tmp_path / "pkg").mkdir()
    (tmp_path / "pkg" / "__init__.py").touch()
    middle = "def place():\n    from . import helper\n    return helper.place()"
    (tmp_path / "pkg" / "middle.py").write_text(middle)
    (tmp_path / "pkg" / "mine.py").write_text(top + MINE.format(inside))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for place in (0, 1):
        (tmp_path / "pkg" / "helper.py").write_text(f"place = lambda: {place}")
        compare(IRIS, ["pkg.mine:Mine"], store=tmp_path / "runs", **QUICK)
        for name in [name for name in sys.modules if name.split(".")[0] == "pkg"]:
            del sys.modules[name]  # as in a new process
    first = read_queries(tmp_path / "runs").query("query == 1")["row"]
    assert sorted(first) == sorted(IRIS.split(0)[0].rows[:2])


def test_ordinary_code_is_stored_and_reused(tmp_path, monkeypatch):
    class Mine(Sampler):
        @cached_property
        def lengths(self):
            return abs(self.X).sum(axis=1)

        def choose(self, rows):
            return self.lowest(rows, self.lengths[rows])

    first = compare(IRIS, [Mine], estimator=GaussianNB(), store=tmp_path, **QUICK)
    forbid_queries(monkeypatch)
    assert compare(IRIS, [Mine], estimator=GaussianNB(), store=tmp_path, **QUICK).equals(first)


def test_a_library_in_the_users_own_site_counts_as_a_library(tmp_path, monkeypatch):
    site = tmp_path / ".local" / "lib" / "python3" / "site-packages"
    site.mkdir(parents=True)
    (site / "users_library.py").write_text("LAZY = (i for i in [])\ndef fit(): return LAZY")
    monkeypatch.syspath_prepend(site)
    found = Fingerprint(__import__("users_library").fit)
    assert not found.fault and not found.modules


def test_a_cluster_gets_the_users_module_and_survives_a_killed_worker(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    calls = tmp_path / "calls"
    (tmp_path / "far_helper.py").write_text(
        "import os\ndef place():\n"
        f"    with open({str(calls)!r}, 'a') as file: file.write('x')\n"
        f"    if os.path.getsize({str(calls)!r}) == 25 and os.getpid() != {os.getpid()}:\n"
        f"        os.kill(os.getpid(), {int(signal.SIGKILL)})\n"
        "    return 1"
    )
    (tmp_path / "far_mine.py").write_text(MINE.format("from far_helper import place"))
    options = {"repeats": 3, "budget": 20, "unit": "labels", "batch_size": 5, "initial": 5}
    options |= {"metrics": ["f1_macro"], "estimator": GaussianNB(), "progress": False}
    options |= {"cost_model": KNeighborsRegressor()}
    made_here = []

    def factory(X, classes, seed):
        made_here.append(seed)
        return make_sampler("csts", X, classes, random_state=seed)

    study = [IRIS, load_dataset("wine", cost="wide")], ["far_mine:Mine", "roi", factory]
    with distributed.LocalCluster(n_workers=2, **LOCAL) as cluster:
        monkeypatch.syspath_prepend(tmp_path)  # which the workers were started without
        address = cluster.scheduler_address
        curves = compare(*study, scheduler=address, store=tmp_path / "runs", **options)
    assert calls.stat().st_size > 2 * 3 * 15 and not made_here  # one ran twice, and none here
    pd.testing.assert_frame_equal(curves, compare(*study, **options))
    assert len(read_store(tmp_path / "runs")) == len(curves)


def test_a_cluster_of_one_thread_is_used():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOCAL) as cluster:
        compare(IRIS, ["random"], scheduler=cluster.scheduler_address, **QUICK)
        assert cluster.workers[0].state.executed_count == 1
