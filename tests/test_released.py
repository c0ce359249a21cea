"""What release 0.1 (d63ea99) gave its users still works: names, notebooks and pickled samplers.

The samples were made by that release. The list holds each of its modules, and each name that its
docs or notebooks use, with the parameters. The archive holds its notebooks, and a pickle of each
sampler with the queries that it went on to make.
"""

import inspect
import json
import pickle
import pkgutil
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import csts_core
from csts_core import _moved, sampler
from csts_lab.resources import ROOT

from notebook_tools import run_cells

SAMPLES = Path(__file__).with_name("samples")
ARCHIVE = zipfile.Path(SAMPLES / "release-0.1.zip")
QUERIES = json.loads((ARCHIVE / "samplers" / "queries.json").read_text())
pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning:csts")


def fault(line):
    name, _, parameters = line.removesuffix(")").partition("(")
    try:
        found = pkgutil.resolve_name(name if ":" in name else f"{name}:")
    except (ImportError, AttributeError) as error:
        return f"{name}: {error}"
    if not parameters or name.endswith("own_score"):  # that one was only shown, as source
        return None
    positional, _, keywords = (re.findall(r"\w+", part) for part in parameters.partition("*"))
    now = list(inspect.signature(found).parameters)
    if now[: len(positional)] != positional or not set(keywords) <= set(now):
        return f"{line} now takes {now}"
    return None


def test_each_released_name_is_there_with_its_parameters():
    lines = (SAMPLES / "release-0.1-names.txt").read_text().splitlines()
    assert list(filter(None, map(fault, lines))) == []


def test_each_moved_name_is_the_object_in_its_new_place():
    for old, new in _moved.MOVED.items():
        if ":" in old:
            old = "csts_core" + ("" if old[0] == ":" else ".") + old
            assert pkgutil.resolve_name(old) is pkgutil.resolve_name(new)


def test_an_old_module_acts_as_one(monkeypatch):
    from csts_core.study import store as old

    from csts_lab.study import store as new

    everything = {}
    exec("from csts_core import *\nfrom csts_core.study.results import *", everything)
    assert {"TreeSampler", "compare", "stored", "measure"} <= set(everything)
    assert "read_store" in dir(old) and "compare" in dir(csts_core)
    monkeypatch.setattr(old, "read_store", len)
    assert new.read_store is len
    for code in ("import csts_core.study.nothing", "from csts_core.views import nothing"):
        with pytest.raises(ImportError):
            exec(code)


def test_an_old_module_runs_as_a_command():
    command = [sys.executable, "-m", "csts_core.cli", "--help"]
    assert "init" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_docs_and_notebooks_use_only_new_paths():
    old = "|".join(re.escape(name) for name in _moved.MOVED if ":" not in name)
    names = "|".join(_moved.names_of("csts_core"))
    pattern = re.compile(rf"csts_core\.({old})\b|from csts_core import [\w, ]*\b({names})\b")
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("notebooks/*.ipynb")]
    assert [page.name for page in pages if pattern.search(page.read_text("utf-8"))] == []


@pytest.mark.parametrize("name", QUERIES["runs"])
def test_a_pickled_sampler_carries_on_with_the_same_queries(name):
    run, y, costs = QUERIES["runs"][name], QUERIES["y"], QUERIES["costs"]
    loaded = pickle.loads((ARCHIVE / "samplers" / f"{name}.pickle").read_bytes())
    assert loaded.answers["row"].tolist() == run["before"]
    assert len(loaded.pending) == len(loaded.skipped) == 1
    for step, expected in enumerate(run["after"]):
        [row] = loaded.ask()
        assert row == expected
        loaded.tell(row, y[row], costs[row])
        if step == 10:
            loaded = pickle.loads(pickle.dumps(loaded))
    if run["strategy"] == "csts":
        assert loaded.leaves()["size"].equals(loaded.replay().leaves()["size"])


@pytest.mark.parametrize("name", csts_core.STRATEGIES)
def test_a_seed_gives_the_released_queries(name):
    fresh = csts_core.make_sampler(name, QUERIES["X"], random_state=0)
    for expected in QUERIES["runs"][name]["before"]:
        assert fresh.ask().tolist() == [expected]
        fresh.tell(expected, QUERIES["y"][expected], QUERIES["costs"][expected])


def test_a_pickle_from_a_later_release_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(sampler, "PICKLE_FORMAT", 99)
        stored = pickle.dumps(csts_core.make_sampler("random", [[0]]))
    with pytest.raises(ValueError, match="later release"):
        pickle.loads(stored)


@pytest.mark.parametrize("notebook", list((ARCHIVE / "notebooks").iterdir()), ids=lambda n: n.stem)
def test_a_released_notebook_runs(notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy = tmp_path / notebook.name
    copy.write_bytes(notebook.read_bytes())
    run_cells(copy, output="out")
    assert any((tmp_path / "out").iterdir())
