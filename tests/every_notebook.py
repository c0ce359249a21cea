"""Run each notebook, for `make lowest`. In the usual run, each notebook's own tests do that."""

import pytest

from csts_lab.resources import NOTEBOOKS

from notebook_tools import run_cells


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_runs_and_writes_its_output(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_cells(path, output="out")
    assert any((tmp_path / "out").iterdir())
